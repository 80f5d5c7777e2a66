"""The terminal view of `unseen uniques`. It names the columns that single a row out, and never their values."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from rich.console import Group, RenderableType
from rich.table import Table

from unseen.measures.uniques import Uniques
from unseen.report.terminal import add_row, grid, plain
from unseen.text import counted, percent

_MOST_COLUMNS = 15


def caveats(result: Uniques) -> Iterator[str]:
    """What was left undone."""
    if inexact := int((result.unique & ~result.numbers.exact).sum()):
        yield f"The search was cut short on {counted(inexact, 'row')}: fewer columns than shown may single them out."
    if not result.max_size:
        yield "The minimal unique combinations could not be counted within the limits."
    elif result.max_size < len(result.by_column):
        yield f"Only the minimal unique combinations of up to {counted(result.max_size, 'column')} were counted."


def finding(result: Uniques) -> Iterator[str]:
    """The result in a few sentences."""
    unique, rows = int(result.unique.sum()), len(result.unique)
    yield (
        f"Of {counted(rows, 'row')}, {counted(unique, 'is', 'are')} unique "
        f"on {counted(len(result.by_column), 'column')}: {percent(unique, rows)}."
    )
    if result.identifiers:
        yield f"That leaves out identifiers, which may single out rows alone: {', '.join(result.identifiers)}."
    yield from caveats(result)


def view(result: Uniques, top: int) -> RenderableType:
    parts: list[RenderableType] = [*map(plain, finding(result)), "", _sizes(result)]
    if result.unique.any() and top:
        parts += ["", plain("Most exposed rows", "bold"), _most_exposed(result, top)]
        parts.append(plain("Minimal: the sets of columns that single the row out, with no column to spare.", "dim"))
    if total := int(result.minimal.sum()):
        parts += ["", plain(f"Each column's share in the {counted(total, 'minimal unique combination')}", "bold")]
        parts.append(_shares(result))
    return Group(*parts)


def _sizes(result: Uniques) -> Table:
    table, rows = grid("columns needed", "rows", "share"), len(result.unique)
    repeated = rows - int(result.unique.sum())
    for size, count in [*result.rows_by_size.items(), *([("not unique", repeated)] if repeated else [])]:
        add_row(table, size, f"{count:,}", percent(count, rows))
    return table


def _most_exposed(result: Uniques, top: int) -> Table:
    numbers, identifier = result.numbers, dict(islice(result.identifiers.items(), 1))
    table = grid("row", *identifier, "needed", "minimal", "columns", left=(*identifier, "columns"))
    for row in np.lexsort((-result.minimal, numbers.upper, ~result.unique))[: min(top, result.unique.sum())].tolist():
        lower, upper = numbers.lower[row], numbers.upper[row]
        carried = (cells[row] for cells in identifier.values())
        needed = upper if lower == upper else f"{lower} to {upper}"
        add_row(table, row + 1, *carried, needed, f"{result.minimal[row]:,}", ", ".join(numbers.columns(row)))
    return table


def _shares(result: Uniques) -> Table:
    table = grid("column", "combinations", "share", left=("column",))
    for name, share in islice(result.column_shares.items(), _MOST_COLUMNS):
        add_row(table, name, f"{result.by_column[name]:,}", percent(share))
    if len(result.by_column) > _MOST_COLUMNS:
        add_row(table, f"and {len(result.by_column) - _MOST_COLUMNS:,} more", "", "", style="dim")
    return table
