"""The result of `unseen uniques` in words. It names the columns that single a row out, and never their values."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from unseen.measures.uniques import Uniques
from unseen.report.blocks import Aside, Grid, Page, Section, TerminalOnly
from unseen.text import counted, percent

_MOST_COLUMNS = 15


def page(result: Uniques, *, top: int) -> Page:
    """It lists the `top` most exposed rows with their identifiers, and so is for a terminal."""
    sections = [Section("", [_sizes(result)])]
    if result.unique.any() and top:
        about = Aside("Minimal: the sets of columns that single the row out, with no column to spare.")
        sections.append(Section("Most exposed rows", [_most_exposed(result, top), about]))
    if total := int(result.minimal.sum()):
        title = f"Each column's share in the {counted(total, 'minimal unique combination')}"
        sections.append(Section(title, [_shares(result)]))
    return Page("What singles out these rows?", list(_finding(result)), [TerminalOnly(*sections)])


def caveats(result: Uniques) -> Iterator[str]:
    """What was left undone."""
    if inexact := int((result.unique & ~result.numbers.exact).sum()):
        yield f"The search was cut short on {counted(inexact, 'row')}: fewer columns than shown may single them out."
    if not result.max_size:
        yield "The minimal unique combinations could not be counted within the limits."
    elif result.max_size < len(result.by_column):
        yield f"Only the minimal unique combinations of up to {counted(result.max_size, 'column')} were counted."


def _finding(result: Uniques) -> Iterator[str]:
    """The result in a few sentences."""
    unique, rows = int(result.unique.sum()), len(result.unique)
    yield (
        f"Of {counted(rows, 'row')}, {counted(unique, 'is', 'are')} unique "
        f"on {counted(len(result.by_column), 'column')}: {percent(unique, rows)}."
    )
    if result.identifiers:
        yield f"That leaves out identifiers, which may single out rows alone: {', '.join(result.identifiers)}."
    yield from caveats(result)


def _sizes(result: Uniques) -> Grid:
    total = len(result.unique)
    repeated = total - int(result.unique.sum())
    counts = [*result.rows_by_size.items(), *([("not unique", repeated)] if repeated else [])]
    rows = [(size, f"{count:,}", percent(count, total)) for size, count in counts]
    return Grid(("columns needed", "rows", "share"), rows)


def _most_exposed(result: Uniques, top: int) -> Grid:
    numbers, identifier = result.numbers, dict(islice(result.identifiers.items(), 1))
    order = np.lexsort((-result.minimal, numbers.upper, ~result.unique))
    rows = []
    for row in order[: min(top, result.unique.sum())].tolist():
        lower, upper = numbers.lower[row], numbers.upper[row]
        carried = (cells[row] for cells in identifier.values())
        needed = upper if lower == upper else f"{lower} to {upper}"
        rows.append((row + 1, *carried, needed, f"{result.minimal[row]:,}", ", ".join(numbers.columns(row))))
    return Grid(("row", *identifier, "needed", "minimal", "columns"), rows, (*identifier, "columns"))


def _shares(result: Uniques) -> Grid:
    shares = islice(result.column_shares.items(), _MOST_COLUMNS)
    rows = [(name, f"{result.by_column[name]:,}", percent(share)) for name, share in shares]
    if (rest := len(result.by_column) - _MOST_COLUMNS) > 0:
        rows.append((f"and {rest:,} more", "", ""))
    return Grid(("column", "combinations", "share"), rows, ("column",), dim={_MOST_COLUMNS})
