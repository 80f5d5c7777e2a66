"""The report of `unseen predict`."""

from collections.abc import Iterator
from dataclasses import replace

from unseen.estimators.assessment import show_confidence
from unseen.privacy import Privacy
from unseen.report.html.blocks import Block, Conditions, Page, Row, Rows, Section, Table
from unseen.report.html.tiers import tier_figure
from unseen.report.html.values import LONGEST_VALUE, Values
from unseen.report.html.witnesses import Witnesses, identifier
from unseen.report.html.words import NO_PROBABILITY, SEEN
from unseen.report.terminal.predict import finding, promise_lines
from unseen.rules.certificates import Outcome
from unseen.rules.rule_list import Rule
from unseen.search import Reference
from unseen.search.summary import UNUSUAL
from unseen.search.witness import WitnessCounts
from unseen.text import clipped, counted, percent
from unseen.workflows.prediction import Certified, PredictedRow, Predictions

_WORDS = ("Reference", "Witness", "Similarity", "Seen", "Margin", "Confidence", "p-value", "Not exact")
_MOST_RULES = 100
_MOST_CLASSES = 4


def page(result: Predictions, reference: Reference, privacy: Privacy) -> Page:
    """`reference` holds the model's training rows."""
    values = Values.of(reference.coding, reference.codes, privacy)
    sections = [
        Section("Answered", [_labels(result)]),
        Section("The rows", list(_rows(result, reference, Witnesses(values, len(reference.calibration()))))),
        Section("The rules", list(_rules(result, values))),
        Section("Rows per tier", [tier_figure(result, privacy)]),
        values.section(),
    ]
    sentences, caveat, words = list(finding(result, privacy)), NO_PROBABILITY, list(_WORDS)
    if strangers := 0 if result.inexact else result.tiers[0]:
        sentences.append(f"{counted(strangers, 'row has', 'rows have')} a value unlike any in the training rows.")
    if result.certified is not None:
        sections.insert(1, Section("Certificates", list(_certificates(result.certified, values))))
        sentences.append(_on_certificates(result.certified, result.rows))
        caveat += " A certificate is only as good as its promise."
        words += ["Promise", "Certificate", "Bit"]
    return Page("Which predictions can be trusted?", sentences, caveat, sections, words, result.notes)


def _labels(result: Predictions) -> Table:
    rows = []
    for label, predicted in result.predicted.most_common(_MOST_RULES):
        answered = result.answered[label]
        counts = f"{predicted:,}", f"{answered:,} ({percent(answered, predicted)})", f"{predicted - answered:,}"
        rows.append((clipped(label, LONGEST_VALUE), *counts))
    return Table(("Predicted", "Rows", "Answered", "Abstained"), rows, ("Predicted",))


def _on_certificates(certified: Certified, rows: int) -> str:
    if certified.consistent is False or certified.outcomes[Outcome.REFUTED]:
        return "The training rows refute the promise, so no label is certified."
    return f"If the promise is true, the label is certain for {certified.tests.total():,} of {counted(rows, 'row')}."


def _certificates(certified: Certified, values: Values) -> Iterator[str]:
    promise = certified.promise
    yield (
        f"A certificate proves a row's label from an assumption: that the label is {clipped(promise.positive, 60)} "
        f"exactly when one of at most {counted(promise.terms, 'rule')} holds, each with at most "
        f"{counted(promise.length, 'condition')}, and that no training label is wrong. "
        "If that is false, the certificates prove nothing."
    )
    yield from promise_lines(
        replace(certified, promise=replace(promise, bits=tuple(map(values.in_text, promise.bits))))
    )


def _when(rule: Rule, values: Values) -> Conditions | str:
    return Conditions(map(values.in_text, rule.conditions)) or "no rule above holds"


def _rules(result: Predictions, values: Values) -> Iterator[Block]:
    rules = result.rules
    tallies = values.privacy.errors([rule.support for rule in rules], [r.support - r.correct for r in rules])
    yield "The first rule that holds gives the label. Its support is the training rows that it decided."
    rows = []
    for number, (rule, (support, wrong)) in enumerate(zip(rules[:_MOST_RULES], tallies, strict=False)):
        counts = support, "–" if support.small else wrong, f"{result.fired[number]:,}"
        rows.append((_when(rule, values), clipped(rule.label, LONGEST_VALUE), *counts))
    yield Table(("If", "Then", "Support", "Of those, wrong", "New rows"), rows, ("If", "Then"))
    if len(rules) > _MOST_RULES:
        yield f"And {counted(len(rules) - _MOST_RULES, 'more rule')}."


def _rows(result: Predictions, reference: Reference, witnesses: Witnesses) -> Iterator[Block]:
    def row(each: PredictedRow) -> Row:
        verdict, label = "answered" if each.answered else "abstained", clipped(each.label, LONGEST_VALUE)
        similarity = (each.similarity if each.witness else "seen") if each.exact else f"≥ {each.similarity}, not exact"
        certificate = [] if result.certified is None else [_certificate(each)]
        cells = (verdict, label, *certificate, show_confidence(each.confidence), similarity, each.margin)
        tags = [verdict, *(["unusual"] * (each.p_value <= UNUSUAL)), *(["not exact"] * (not each.exact))]
        return Row(
            cells=(f"{each.row:,}", *identifier(each.identifiers).values(), *cells),
            keys={"Row": each.row, "Confidence": each.confidence, "Similarity": each.similarity, "Margin": each.margin},
            tags=[*tags, *(["certain"] * (each.certain_label is not None))],
            flagged=not each.answered,
            steps=witnesses.steps(WitnessCounts.of(each.witness, each.items, reference.index)),
            lines=list(_reasons(each, witnesses)),
        )

    yield "Abstentions come first, then the least confident answers. Open a row to see the reasons."
    named = list(identifier(result.least_confident[0].identifiers))
    words = (*named, "Verdict", "Predicted", *([] if result.certified is None else ["Certificate"]))
    headers = ["Row", *words, "Confidence", "Similarity", "Margin"]
    yield Rows(headers, map(row, result.least_confident), result.rows, "least confident", words)


def _certificate(row: PredictedRow) -> str:
    if row.certain_label is None:
        return str(row.certificate)
    return f"{clipped(row.certain_label, LONGEST_VALUE)}: {row.certificate}"


def _reasons(row: PredictedRow, witnesses: Witnesses) -> Iterator[str]:
    values = witnesses.values
    if row.witness:
        rarity = "unusual" if row.p_value <= UNUSUAL else "ordinary"
        yield f"A gap like this is {rarity} (p-value {witnesses.p_value(row.p_value)[1]})."
    else:
        yield SEEN
    yield row.verdict
    rule = f"if {_when(row.rule, values)}" if row.rule.conditions else "if no other rule holds"
    yield f"The rule: {rule}, then {clipped(row.label, LONGEST_VALUE)}."
    # A seen row's values are also those of a reference row.
    if row.witness or values.privacy.disclose:
        closest = sorted(row.class_witnesses.items(), key=lambda pair: (pair[0] != row.label, -len(pair[1])))
        for label, witness in closest[:_MOST_CLASSES]:
            if witness:
                yield f"No case of {clipped(label, LONGEST_VALUE)} ever had {witnesses.text(witness)}."
