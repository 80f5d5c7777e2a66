"""The reasons that boxes make, counted on the whole reference for many boxes at once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np

from unseen import _core
from unseen.arrays import block_slices
from unseen.coding import Condition
from unseen.coding.fine_levels import Window
from unseen.limits import Limits
from unseen.scoring.contents import CodedRows, Contents
from unseen.scoring.reasons import Instead, Reason, ReasonKind

_BLOCK_CELLS = 1 << 21  # Boxes times reference rows. It bounds the memory of the columns that they name.

Box = tuple[Window, ...]

_Counted = tuple[tuple[Condition, ...], int, float, Instead | None]
"""A box's conditions, count and expected count, and what the reference has in its place."""


def box_reasons(
    contents: Contents, rows: CodedRows, boxes: dict[int, tuple[ReasonKind, Box]], limits: Limits
) -> dict[int, Reason]:
    """By row, the reason of its box. Rows that share a box and its values share the reason."""
    groups = [-1] * len(boxes) if rows.own is None else contents.groups(rows.own[list(boxes)]).tolist()
    cells = iter(rows.values([(row, window.column) for row, (_, box) in boxes.items() for window in box]))
    values = {row: tuple(islice(cells, len(box))) for row, (_, box) in boxes.items()}
    alike: dict[tuple[ReasonKind, int], dict[tuple[Box, int], list[int]]] = defaultdict(dict)
    for (row, (kind, box)), group in zip(boxes.items(), groups, strict=True):
        alike[kind, len(box)].setdefault((box, group), []).append(row)
    reasons = {}
    for (kind, _), sharing in alike.items():
        distinct = list(sharing)
        spans = block_slices(len(distinct), len(contents), _BLOCK_CELLS)
        counted = chain.from_iterable(_count(contents, kind, distinct[span], limits) for span in spans)
        for ((_, group), members), (conditions, count, expected, instead) in zip(sharing.items(), counted, strict=True):
            known: dict[tuple[Any, ...], Reason] = {}
            for row in members:
                if (own := values[row]) not in known:
                    known[own] = Reason(kind, conditions, count, expected, own, instead, group >= 0)
                reasons[row] = known[own]
    return reasons


def _count(
    contents: Contents, kind: ReasonKind, boxes: Sequence[tuple[Box, int]], limits: Limits
) -> Iterator[_Counted]:
    """For boxes of one size, each with the group that it leaves out, or -1."""
    limits.report(0, len(boxes))  # The caller may want to stop.
    shape = len(boxes), len(boxes[0][0]), len(Window._fields)
    windows = np.array([number for box, _ in boxes for window in box for number in window], np.int32).reshape(shape)
    columns = np.unique(windows[..., 0])
    windows[..., 0] = np.searchsorted(columns, windows[..., 0])
    axes = [contents.axis(column) for column in columns.tolist()]
    kinds = [(axis.levels, axis.positions is not None, axis.fine is not None) for axis in axes]
    widened, *counts, commonest = _core.count_boxes(
        np.array([contents.levels(axis.column) for axis in axes], np.int32).reshape(-1, len(contents)),
        np.array(kinds, np.int32).reshape(-1, 3),
        contents.groups(np.arange(len(contents))),
        windows,
        np.array([group for _, group in boxes], np.int32),
        limits.without_clock().without_progress().core(0),
    )
    found = widened.reshape(shape), *counts, commonest.reshape(len(boxes), -1, 3)
    for box, count, expected, other, others, runs in zip(*(each.tolist() for each in found), strict=True):
        instead = None
        # The box of a distant row only illustrates, so what the reference has in its place would say too much.
        if kind == "pair":
            held = [(axes[other].condition(first, last), rows) for first, last, rows in runs if rows]
            instead = Instead(axes[other].coding.name, others, tuple(held))
        yield tuple([axes[place].condition(first, last) for place, first, last in box]), count, expected, instead
