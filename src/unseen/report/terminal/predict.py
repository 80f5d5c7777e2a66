"""The terminal view of `unseen predict`."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Table

from unseen.estimators.assessment import show_confidence
from unseen.privacy import DISCLOSED, Privacy
from unseen.report.terminal import add_row, grid, plain
from unseen.rules.certificates import Outcome
from unseen.search.summary import UNUSUAL
from unseen.text import counted, percent
from unseen.workflows.prediction import Certified, PredictedRow, Predictions


def finding(result: Predictions, privacy: Privacy = DISCLOSED) -> Iterator[str]:
    """The result in a few sentences."""
    answered, goal = result.answered.total(), result.policy.target
    opening, sentences = f"Answered {answered:,} of {counted(result.rows, 'row')}", result.policy.sentences(privacy)
    if goal.max_error is None and not goal.min_similarity:
        next(sentences)  # It says only that every row is answered.
        yield f"{opening}. This model never abstains, since it was fitted without --max-error."
    else:
        yield f"{opening}, and abstained on {result.rows - answered:,}."
    yield from sentences
    if result.inexact:
        yield f"A search was cut short on {counted(result.inexact, 'row')}, whose tiers rest on proven lower bounds."


def promise_lines(certified: Certified) -> Iterator[str]:
    """The promise, and what follows from it."""
    yield f"Promise: {certified.promise}."
    if certified.consistent is False or certified.outcomes[Outcome.REFUTED]:
        yield "No such formula fits the training rows, so the promise is false."
        return
    if certified.consistent is None:
        yield "Whether such a formula fits the training rows was not decided within the budget."
    yield "Rows: " + ", ".join(f"{rows:,} {outcome}" for outcome, rows in certified.outcomes.most_common()) + "."
    if certified.tests:
        tests = ", ".join(f"{test} {rows:,}" for test, rows in certified.tests.most_common())
        yield f"Proved by: {tests}. A certificate is only as good as its promise."
    if certified.against_rules:
        yield f"On {counted(certified.against_rules, 'row')} the certain label is not the one that the rules give."


def view(result: Predictions, top: int) -> RenderableType:
    parts: list[RenderableType] = [*map(plain, finding(result)), "", _labels(result)]
    if result.certified is not None:
        parts += ["", plain("Certificates", "bold"), *map(plain, promise_lines(result.certified))]
    if rows := result.least_confident[:top]:
        parts += ["", plain("Least confident rows", "bold"), _least_confident(rows)]
        parts.append(plain("--format csv gives every row, with its rule and its whole reason."))
    return Group(*parts)


def _labels(result: Predictions) -> Table:
    table = grid("predicted", "rows", "answered", "share", left=("predicted",))
    for label in result.policy.thresholds:
        rows, answered = result.predicted[label], result.answered[label]
        add_row(table, label, f"{rows:,}", f"{answered:,}", percent(answered, rows))
    return table


def _least_confident(rows: list[PredictedRow]) -> Table:
    identifier = list(rows[0].identifiers)[:1]
    headings = ("predicted", "confidence", "answered", "against it")
    table = grid("row", *identifier, *headings, left=(*identifier, "predicted", "answered", "against it"))
    for each in rows:
        verdict = (each.label, show_confidence(each.confidence), "yes" if each.answered else "no")
        add_row(table, each.row, *(each.identifiers[name] for name in identifier), *verdict, _objection(each))
    return table


def _objection(row: PredictedRow) -> str:
    """The one part of the reason that tells most against the prediction."""
    if row.witness and row.p_value <= UNUSUAL:
        return f"No training row had {row.witness} (unusual, p = {row.p_value:.2g})."
    if witness := row.class_witnesses[row.label]:
        return f"No case of {row.label} ever had {witness}."
    return "A case of another class matches it too." if row.margin <= 0 else ""
