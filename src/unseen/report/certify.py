"""The result of `unseen certify` in words, and what `unseen predict` says of a promise."""

from collections import Counter
from collections.abc import Iterator

from unseen.errors import option
from unseen.report.blocks import Block, Grid, Page, Section, TerminalOnly
from unseen.text import counted
from unseen.workflows.certifying import Certified

PROMISE_CAVEAT = "A certificate is only as good as its promise."


def page(certified: Certified) -> Page:
    """It lists rows with their identifiers, and so is for a terminal."""
    fits = fit_line(False if certified.is_refuted else certified.consistent)
    rows = Section("Rows left open", list(_open_rows(certified)))
    return Page("Which labels are certain?", [fits, *result_lines(certified)], [TerminalOnly(rows)])


def fit_line(consistent: bool | None) -> str:
    """Whether the promise fits the training rows."""
    if consistent is None:
        return "Whether the promise fits the training rows was not decided within the budget."
    if consistent:
        return "The promise fits the training rows."
    return "The training rows refute the promise, so no label is certified."


def result_lines(certified: Certified) -> Iterator[str]:
    """What follows `fit_line`."""
    yield from promise_lines(certified)
    if certified.is_refuted:
        yield f"Try more or longer terms, or the other label as {option('positive')}."
    elif certified.labels:
        labels = ", ".join(f"{label} on {counted(rows, 'row')}" for label, rows in certified.labels.most_common())
        yield f"The certain label is {labels}."
    if certified.causes["budget"]:
        yield f"A larger {option('conflicts')} may settle more rows."


def promise_lines(certified: Certified) -> Iterator[str]:
    """The promise, and what follows from it."""
    yield f"Promise: {certified.promise}."
    if certified.is_refuted:
        yield "No such formula fits the training rows, so the promise is false."
        return
    if certified.consistent is None:
        yield "Whether such a formula fits the training rows was not decided within the budget."
    yield "Rows: " + ", ".join(f"{rows:,} {outcome}" for outcome, rows in certified.outcomes.most_common()) + "."
    if certified.tests:
        yield f"Proved by: {_tally(certified.tests)}. {PROMISE_CAVEAT}"
    if certified.causes:
        yield f"Why open: {_tally(certified.causes)}."
    if certified.against_rules:
        yield f"On {counted(certified.against_rules, 'row')} the certain label is not the one that the rules give."


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {rows:,}" for name, rows in counts.most_common())


def _open_rows(certified: Certified) -> Iterator[Block]:
    if certified.is_refuted or not certified.open_rows:
        return
    named = list(certified.open_rows[0].identifiers)[:1]
    cells = [(each.row, *(each.identifiers[name] for name in named), each.why_open) for each in certified.open_rows]
    yield Grid(("row", *named, "why"), cells, (*named, "why"))
    yield f"{option('output_format', 'csv')} gives every row."
