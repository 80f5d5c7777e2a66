"""The terminal view of `unseen shift`."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from rich.console import Group, RenderableType
from rich.table import Table

from unseen.measures.shifting import Shifted, bit_string
from unseen.report.terminal import add_row, grid, plain
from unseen.text import counted

_WIDEST = 32


def finding(result: Shifted) -> Iterator[str]:
    """The result in a few sentences."""
    rows, width = result.rows.shape
    if not result.complete:
        yield f"The time ran out after {len(result.order):,} of {counted(width, 'column')}: the shift is partial."
        return
    largest = int(result.rows.sum(axis=1).max())
    yield f"Shifted {counted(rows, 'distinct row')} of {counted(width, 'bit')}."
    yield f"Each now marks a shattered set, so the VC dimension is at least {largest}."


def view(result: Shifted, top: int, *, steps: bool) -> RenderableType:
    parts: list[RenderableType] = [*map(plain, finding(result))]
    if steps:
        parts += ["", _steps(result, top)]
    if top:
        parts += ["", _rows(result, top)]
        if len(result.rows) > top or len(result.binary_columns) > _WIDEST:
            parts.append(plain("This is part of the table. To write all of it, pass --format or -o.", "dim"))
    return Group(*parts)


def _rows(result: Shifted, top: int) -> Table:
    headers = ("before", "after", "shattered set") if result.complete else ("before", "after")
    table = grid("row", *headers, left=headers)
    for row in range(min(top, len(result.rows))):
        cells = _bits(result.before[row]), _bits(result.rows[row]), f"{{{result.shattered(row)}}}"
        add_row(table, row + 1, *cells[: len(headers)])
    return table


def _steps(result: Shifted, top: int) -> Table:
    shows_rows = len(result.rows) <= top and len(result.binary_columns) <= _WIDEST
    headers = ("column", "moved", "stayed", *(["rows afterwards (* moved)"] if shows_rows else []))
    table = grid(*headers, left=("column", "rows afterwards (* moved)"))
    for step in result.steps():
        rows = (bit_string(row) + ("*" if number in step.moved else " ") for number, row in enumerate(step.rows))
        counts = f"{len(step.moved):,}", f"{len(step.blocked):,}"
        add_row(table, result.binary_columns.names[step.column], *counts, *([" ".join(rows)] if shows_rows else []))
    return table


def _bits(row: NDArray[np.uint8]) -> str:
    return bit_string(row[:_WIDEST]) + ("…" if len(row) > _WIDEST else "")
