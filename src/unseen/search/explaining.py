"""From a row's evidence to its reason. Every count here is of the whole reference, less any rows that are left out."""

import math
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unseen.search.contents import Contents
from unseen.search.new_values import NewValues
from unseen.search.reason import Instead, Reason, ReasonKind
from unseen.search.rows import CodedRows
from unseen.tables import MISSING, UNSEEN, Condition
from unseen.tables.axes import Axis, Window
from unseen.tables.cells import Value
from unseen.tables.conditions import comparable
from unseen.tables.ends import FarEnd

_MOST_NAMED = 3
_MOST_KEPT_LEVELS = 1024


def cell_reason(new_values: NewValues, rows: CodedRows, row: int, column: int) -> Reason:
    """The reason for a new value, or for one that is far beyond the range."""
    contents, value = new_values.contents, rows.value(row, column)
    coding, code = contents.coding.columns[column], rows.code(row, column)
    own = None if rows.own is None else int(rows.own[row])
    if own is not None and coding.is_cut and code != MISSING:
        end = next(end for end, lone in new_values.far_ends if end.column == column and own in lone)
        return _far_end_reason(contents, end, own, value)
    [condition] = rows.conditions(row, ((column, code),))
    counts = contents.index.counts_of(column)
    if own is not None:
        counts = np.bincount(contents.codes(column)[contents.others(own)] % len(counts), minlength=len(counts))
    count = 0 if code == UNSEEN else int(counts[code])
    others = int(counts.sum()) - count
    span = coding.span if code == UNSEEN else None
    if coding.kind == "number" and not coding.is_cut and isinstance(value, int | float):
        held = [comparable(each) for each, n in zip(coding.values, counts, strict=False) if n and each != value]
        span = (min(held), max(held)) if held and not min(held) < value < max(held) else None
    if span is not None:
        instead = Instead(coding.name, others, span=span)
    elif coding.is_cut:
        instead = Instead(coding.name, others)
    else:
        codes = np.append(np.arange(coding.levels), MISSING)
        named = _commonest(np.where(codes == code, 0, counts))
        commonest = tuple((coding.condition(int(codes[place])), int(counts[place])) for place in named)
        instead = Instead(coding.name, others, commonest)
    kind: ReasonKind = "value" if span is None or condition.reading == "text" else "range"
    return Reason(kind, (condition,), count, float(count), (value,), instead, own is not None)


@dataclass(frozen=True, eq=False)
class BoxReasons:
    """Makes the reasons of some rows from their boxes. Many rows share a box, and it is counted only once."""

    contents: Contents
    rows: CodedRows
    _known: dict[tuple[ReasonKind, int | None, tuple[Window, ...]], Reason] = field(default_factory=dict)
    _counted: dict[tuple[int, tuple[Window, ...]], NDArray[np.intp]] = field(default_factory=dict)

    def of(self, kind: ReasonKind, row: int, windows: list[Window]) -> Reason:
        own = None if self.rows.own is None else int(self.rows.own[row])
        key = kind, own, tuple(windows)
        if key not in self._known:
            self._known[key] = self._reason(kind, own, list(windows))
        return replace(self._known[key], values=tuple(self.rows.value(row, each.column) for each in windows))

    def _reason(self, kind: ReasonKind, own: int | None, windows: list[Window]) -> Reason:
        """The reason that a box makes, once each interval is as wide as it can be without taking in another row."""
        left_out = np.flatnonzero(~self.contents.others(own))
        height = len(self.contents) - len(left_out)
        axes = [self.contents.axis(window.column) for window in windows]

        levels = {window.column: self.contents.levels(window.column) for window in windows}
        own_levels = {column: each[left_out] for column, each in levels.items()}

        def counts_beside(place: int) -> NDArray[np.intp]:
            axis, others = axes[place], (*windows[:place], *windows[place + 1 :])
            if (counts := self._counted.get((axis.column, others))) is None:
                counts = _counts(axis, others, levels)
                if axis.levels <= _MOST_KEPT_LEVELS:
                    self._counted[axis.column, others] = counts
            return counts - _counts(axis, others, own_levels) if len(left_out) else counts

        def count(passing: NDArray[np.bool_]) -> int:
            return int(np.count_nonzero(passing) - np.count_nonzero(passing[left_out]))

        for place, axis in enumerate(axes):
            is_one_value = axis.fine is None and windows[place].last == windows[place].first + 1
            if not is_one_value and windows[place].first != MISSING:
                windows[place] = _widened(windows[place], counts_beside(place)[:-1])
        # The box of a distant row only illustrates, so what the reference has in its place would say too much.
        options = [_instead(axes[at], windows[at], counts_beside(at)) for at in range(len(axes)) if kind == "pair"]
        passing = [window.holds(levels[window.column]) for window in windows]
        return Reason(
            kind,
            tuple(axis.condition(window) for axis, window in zip(axes, windows, strict=True)),
            count(reduce(np.logical_and, passing)) if windows else height,
            float(height * math.prod(count(each) / max(height, 1) for each in passing)),
            (),
            # The plainest thing to say is that the other rows nearly all have one thing. On a tie, the later column.
            max(reversed(options), key=_agreement, default=None),
            own is not None,
        )


def _counts(axis: Axis, windows: tuple[Window, ...], levels: dict[int, NDArray[np.integer]]) -> NDArray[np.intp]:
    """By level of an axis, with the missing cells last, the rows in all the windows. `levels` has them by column."""
    chosen = levels[axis.column]
    if windows:
        chosen = chosen.compress(reduce(np.logical_and, (window.holds(levels[window.column]) for window in windows)))
    counts = np.bincount(chosen + 1, minlength=axis.levels + 1)
    return np.concatenate([counts[1:], counts[:1]])


def _widened(window: Window, counts: NDArray[np.intp]) -> Window:
    below, above = np.flatnonzero(counts[: window.first]), np.flatnonzero(counts[window.last :])
    first = int(below[-1]) + 1 if len(below) else 0
    last = window.last + int(above[0]) if len(above) else len(counts)
    # A window of all the levels would say nothing of the row's value.
    return window if last - first == len(counts) else Window(window.column, first, last)


def _instead(axis: Axis, window: Window, counts: NDArray[np.intp]) -> Instead:
    levels = np.append(np.arange(axis.levels), MISSING)
    outside = np.where(window.holds(levels), 0, counts)
    if axis.positions is None:
        runs = [(level, level + 1) for level in levels[_commonest(outside)].tolist()]
    else:
        filled = np.flatnonzero(outside[:-1])
        sides = (filled[filled < window.first], filled[filled >= window.last])
        runs = [(int(side[0]), int(side[-1]) + 1) for side in sides if len(side)] + [(MISSING, 0)] * bool(outside[-1])
    windows = [Window(axis.column, *run) for run in runs]
    commonest = [(axis.condition(each), int(outside[each.holds(levels)].sum())) for each in windows]
    return Instead(axis.coding.name, int(outside.sum()), tuple(sorted(commonest, key=lambda each: -each[1])))


def _agreement(instead: Instead) -> float:
    return instead.commonest[0][1] / instead.rows if instead.commonest else 0


def _commonest(counts: NDArray[Any]) -> list[int]:
    return [place for place in np.argsort(-counts, kind="stable")[:_MOST_NAMED].tolist() if counts[place]]


def _far_end_reason(contents: Contents, end: FarEnd, own: int, value: Value | None) -> Reason:
    """For a reference row of the one group that reaches an end of the range."""
    coding, cuts = contents.coding.columns[end.column], contents.fine[end.column].cuts
    beyond = Condition(coding.name, reading=coding.reading, locale=coding.locale)
    if end.is_high:
        condition = replace(beyond, above=coding.value_of(end.nearest))
    else:
        bound = max([end.value, *(cut for cut in cuts if cut < end.nearest)])
        condition = replace(beyond, at_most=coding.value_of(bound))
    if value is None and own == end.row:
        value = coding.value_of(end.value)
    others, (rows, values) = contents.others(own), contents.extremes.ends[end.column]
    low, high = map(coding.value_of, values[others[rows]][[0, -1]])
    instead = Instead(coding.name, int(np.count_nonzero(others)), span=(low, high))
    return Reason("range", (condition,), 0, 0.0, (value,), instead, left_out=True)
