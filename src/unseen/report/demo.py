"""The result of `unseen demo` in words: those of `score` and `evaluate`, and in a terminal two more steps."""

from collections.abc import Iterator
from functools import partial

from unseen.privacy import DISCLOSED, Privacy
from unseen.report import evaluate, score
from unseen.report.blocks import Page, PageOnly, Section, TerminalOnly
from unseen.report.wording import NO_PROBABILITY
from unseen.text import p_equals
from unseen.workflows.demo import Demonstration


def page(demo: Demonstration, privacy: Privacy = DISCLOSED) -> Page:
    wording = score.wording_for(demo.summary, privacy)
    scored = score.finding(demo.summary, wording)
    sections = score.sections(demo.summary, wording, top=3)
    opening = "Every fifth patient in scikit-learn's breast cancer table plays a new row, and the others the reference."
    first_step = "1. What is new? Every fifth row of scikit-learn's breast cancer table, against the others."
    return Page(
        "What is new in these patients?",
        [PageOnly(opening, *scored, partial(_evaluated, demo, privacy))],
        [
            TerminalOnly(Section(first_step, [*scored, *sections]), partial(_later_steps, demo)),
            PageOnly(*sections, partial(evaluate.sections, demo.evaluation, privacy), wording.columns),
        ],
        NO_PROBABILITY,
        list(dict.fromkeys(score.WORDS + evaluate.WORDS)),
    )


def _evaluated(demo: Demonstration, privacy: Privacy) -> str:
    findings = demo.evaluation.findings(privacy, by_class=False)
    return " ".join(filter(None, (findings.error, findings.seen, findings.similarity, findings.baseline)))


def _later_steps(demo: Demonstration) -> Iterator[Section]:
    evaluation, assessed, planted = demo.evaluation, demo.assessed, demo.planted
    alarms = planted.false_alarms
    by_similarity = evaluate.tier_grid("similarity", evaluation.similarity_tiers)
    by_margin = evaluate.tier_grid("margin", evaluation.margin_tiers)
    yield Section(
        "2. Where does a model go wrong?",
        [*evaluation.findings(), "", by_similarity, "", by_margin, evaluate.ABOUT_MARGIN],
    )
    yield Section(
        "3. When should it abstain?",
        [
            *assessed.policy.sentences(),
            f"It answers {assessed.accept.sum()} of the {len(assessed)} new rows.",
            f"Row {demo.abstention + 1}: {assessed.reason(demo.abstention)}",
        ],
    )
    yield Section(
        "4. Is an impossible record caught?",
        [
            f"Planted for this demo: {planted.fault}. Each value alone is ordinary.",
            f"Caught ({p_equals(planted.p_value)}): {planted.reason}." if planted.reason else "It was not caught.",
            f"At a false-alarm rate of 5%, {alarms} of the {len(assessed)} real new rows are flagged too.",
        ],
    )
