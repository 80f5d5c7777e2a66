"""The report of `unseen evaluate`."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unseen.estimators.assessment import show_confidence
from unseen.estimators.error_counts import ErrorCount, shown_errors
from unseen.estimators.evaluation import Evaluation, TestedRow
from unseen.privacy import FEWEST, Privacy
from unseen.report.html.blocks import Block, Figure, Page, Row, Rows, Section, Table
from unseen.report.html.values import LONGEST_VALUE, Values
from unseen.report.html.witnesses import Witnesses, identifier
from unseen.report.html.words import NO_PROBABILITY
from unseen.report.plots.errors import error_by_share, error_by_tier
from unseen.text import clipped, percent

WORDS = ("Reference", "Witness", "Similarity", "Seen", "Margin", "Confidence", "AUROC", "Not exact")
_SHARES = (0.5, 0.75, 0.9)
_MOST_GROUPS = 200


def page(evaluation: Evaluation, privacy: Privacy) -> Page:
    def codes(position: int) -> NDArray[Any]:
        column, table = evaluation.coding.columns[position], evaluation.reference
        assert table is not None
        return column.encode(table.column(table.position(column.name)))

    values = Values(evaluation.coding, codes, privacy)
    parts = [*sections(evaluation, privacy), Section("The rows", list(_rows(evaluation, values))), values.section()]
    finding = list(evaluation.findings(evaluation.privacy(privacy.disclose), by_class=False))
    return Page("When can this model be trusted?", finding, NO_PROBABILITY, parts, WORDS, evaluation.notes)


def sections(evaluation: Evaluation, privacy: Privacy) -> Iterator[Section]:
    """The error by tier, by the share answered and by class."""
    disclose = privacy.disclose
    privacy = evaluation.privacy(disclose)
    for by, tiers, about in (
        ("similarity", evaluation.similarity_tiers, "If similarity helps, the error falls from left to right."),
        ("margin", evaluation.margin_tiers, "Below 0, a row is more like another class than the predicted one."),
    ):
        table = _errors(by.capitalize(), {tier.name: tier.errors.overall for tier in tiers}, privacy)
        draw = partial(error_by_tier, evaluation, by=by, disclose=disclose)  # type: ignore[arg-type]
        yield Section(f"Error by {by}", [about, Figure(f"Error at each {by}", draw, table)])
    about = (
        "A model can answer only the rows that it is surest of, and pass the others to a person. "
        "Each line ranks the rows by one score, and lower is better. The broken lines are simpler baselines."
    )
    draw = partial(error_by_share, evaluation, disclose=disclose)
    figure = Figure("Error against the share of rows answered", draw, _rankings(evaluation, privacy), (4.8, 3.8))
    yield Section("Error against share answered", [about, figure])
    by_class = _errors("Predicted", evaluation.errors.by_class, privacy)
    yield Section("Error by class", ["A low error overall can hide a high one in one predicted class.", by_class])


def _errors(header: str, tallies: dict[Any, ErrorCount], privacy: Privacy) -> Table:
    rows = []
    for name, tally in zip(tallies, shown_errors(list(tallies.values()), privacy), strict=True):
        known = tally.rows.high and not tally.rows.small
        interval = " to ".join(map(percent, tally.interval)) if known else "–"
        errors = (tally.errors, tally.errors.share(tally.rows)) if known else ("–", "–")
        rows.append((clipped(name, LONGEST_VALUE), tally.rows, *errors, interval))
    return Table((header, "Rows", "Errors", "Error", "95% interval"), rows[:_MOST_GROUPS])


def _rankings(evaluation: Evaluation, privacy: Privacy) -> Table:
    def error(error: float, share: float) -> str:
        answered = share * len(evaluation.outcomes.wrong)
        if privacy.disclose or not error:
            return percent(error)
        if error * answered < FEWEST:
            return f"under {percent(min(FEWEST / answered, 1))}"
        return f"about {percent(min(round(error * answered / FEWEST) * FEWEST / answered, 1))}"

    rows = [
        (
            name + " (baseline)" * name.is_baseline,
            *(error(ranking.error_at(share), share) for share in _SHARES),
            "–" if math.isnan(ranking.auroc) else f"{ranking.auroc:.2f}",
        )
        for name, ranking in evaluation.rankings.items()
    ]
    return Table(("Ranked by", *(f"Error at {share:.0%}" for share in _SHARES), "AUROC"), rows, ("Ranked by",))


def _rows(evaluation: Evaluation, values: Values) -> Iterator[Block]:
    if evaluation.own_rows and not values.privacy.disclose:
        yield "The rows that were tested are the reference's own, so they are not listed."
        return
    outcomes, witnesses = evaluation.outcomes, Witnesses(values, 0)
    if not evaluation.least_familiar:
        yield "Every row is seen, so none has a witness to show."
        return

    def identifiers(row: int) -> dict[str, str]:
        return identifier({name: cells[row] for name, cells in evaluation.identifiers.items()})

    def row(tested: TestedRow) -> Row:
        at = int(np.searchsorted(outcomes.row, tested.row))
        similarity, margin, exact = int(outcomes.similarity[at]), int(outcomes.margin[at]), bool(outcomes.exact[at])
        verdict, confidence = "wrong" if outcomes.wrong[at] else "right", float(outcomes.confidence[at])
        predicted, truth = (
            clipped(label, LONGEST_VALUE)
            for label in (evaluation.classes[outcomes.predicted[at]], evaluation.truth[tested.row])
        )
        cells = (
            verdict,
            witnesses.text(tested.narrowing.witness),
            similarity if exact else f"≥ {similarity}, not exact",
        )
        return Row(
            cells=(
                f"{tested.row + 1:,}",
                *identifiers(tested.row).values(),
                *cells,
                margin,
                show_confidence(confidence),
            ),
            keys={"Row": tested.row, "Similarity": similarity, "Margin": margin, "Confidence": confidence},
            tags=[verdict, f"similarity: {similarity}", *([] if exact else ["not exact"])],
            flagged=verdict == "wrong",
            steps=witnesses.steps(tested.narrowing),
            lines=[f"The prediction is {predicted}, and the truth is {truth}."],
        )

    yield "The least familiar come first. Seen rows have no witness to show, and are not listed."
    named = list(identifiers(0))
    headers = ["Row", *named, "Verdict", "Witness", "Similarity", "Margin", "Confidence"]
    rows, total = map(row, evaluation.least_familiar), evaluation.unseen.overall.rows
    yield Rows(headers, rows, total, "least familiar", (*named, "Verdict", "Witness"))
