"""The result of `unseen shift` in words."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from unseen.errors import option
from unseen.measures.shifting import Shifted, bit_string
from unseen.report.blocks import Aside, Block, Grid, Page, Section, TerminalOnly
from unseen.text import counted

_WIDEST = 32


def page(result: Shifted, *, top: int, steps: bool = False) -> Page:
    """The first `top` rows, and perhaps each column's step. It shows rows, and so is for a terminal."""
    sections = [Section("", [_steps(result, top)])] if steps else []
    if top:
        sections.append(Section("", list(_rows(result, top))))
    return Page("What does shifting leave?", list(finding(result)), [TerminalOnly(*sections)])


def finding(result: Shifted) -> Iterator[str]:
    """The result in a few sentences."""
    rows, width = result.shape
    if not result.complete:
        yield f"The time ran out after {len(result.order):,} of {counted(width, 'column')}: the shift is partial."
        return
    yield f"Shifted {counted(rows, 'distinct row')} of {counted(width, 'bit')}."
    yield f"Each now marks a shattered set, so the VC dimension is at least {result.most_ones}."


def _rows(result: Shifted, top: int) -> Iterator[Block]:
    headers = ("before", "after", "shattered set") if result.complete else ("before", "after")
    rows = []
    for row in range(min(top, result.shape[0])):
        shattered = [f"{{{result.shattered(row)}}}"] if result.complete else []
        rows.append((row + 1, *map(_bits, result.ends(row)), *shattered))
    yield Grid(("row", *headers), rows, headers)
    if not _fits(result, top):
        yield Aside(f"This is part of the table. To write all of it, pass {option('output_format')} or -o.")


def _steps(result: Shifted, top: int) -> Grid:
    afterwards = ["rows afterwards (* moved)"] if _fits(result, top) else []
    names = result.binary_columns.names
    rows = [[names[column], f"{len(moved):,}", f"{len(blocked):,}"] for column, moved, blocked in result.moves()]
    if afterwards:
        for cells, step in zip(rows, result.steps(), strict=True):
            marked = (bit_string(row) + ("*" if number in step.moved else " ") for number, row in enumerate(step.rows))
            cells.append(" ".join(marked))
    return Grid(("column", "moved", "stayed", *afterwards), rows, ("column", *afterwards))


def _fits(result: Shifted, top: int) -> bool:
    return result.shape[0] <= top and len(result.binary_columns) <= _WIDEST


def _bits(row: NDArray[np.uint8]) -> str:
    return bit_string(row[:_WIDEST]) + ("…" if len(row) > _WIDEST else "")
