"""Evidence from around a row: how far its nearest reference rows are, and how few rows its boxes hold.

Boxes are counted on a seeded sample of the reference, and the nearest rows are sought in all of it through a tree. All
that a cell contributes is looked up by its column and level, in tables that are made once.

A new row has no part in the standard deviation that measures it. A left-out row has, and so would look too near, above
all in a small or skewed table. Its differences are therefore stretched to what they would be without it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unseen import _core
from unseen.arrays import Positions, block_slices, dense, random_keys
from unseen.coding import LATER, MISSING
from unseen.coding.fine_levels import UNIT, Axis, Placing, Window, standard_scores
from unseen.coding.gaps import WILD_SHARE
from unseen.limits import Limits
from unseen.scoring.calibration import LEAST_SHORTFALL
from unseen.scoring.contents import CodedRows, Contents

_PARTS = 32  # The core takes a stretch in these parts of a difference.
_LEAST_VARIANCE = 1e-3

MOST_COLUMNS = 1024
_MOST_ROWS = 4096  # In the sample that boxes are counted on, so that a row's cost does not grow with the reference.
_MOST_CELLS = 1 << 20
_MOST_TREE_CELLS = 1 << 26
# The tree holds every cell of its rows. So that a sparse table stays small, it has at most this many for each cell that
# lacks its column's commonest value. That goes by the values, so a dense copy of the table gives the same distances.
_TREE_CELLS_TO_AN_UNCOMMON_CELL = 16
_MOST_MET = 8192  # The rows that one search of the tree may meet.
# The crowd distance is to the nearest of so many random rows. So few seldom include one of a small clump of wrong rows.
_ROWS_TO_A_DRAW = 16
_PAIRS_TIMES_ROWS = 1 << 19
_MOST_PAIRED_COLUMNS = 128
_BLOCK_CELLS = 1 << 18

_REACHES = np.array([UNIT // 4, UNIT // 2, UNIT, 2 * UNIT])  # Of a row's four windows, to each side of it.
_CATEGORY_DISTANCE = round(1.7 * UNIT)  # The distance between two categories.
_GREATEST_FLIP = 3 * UNIT  # The most that the two values of a column differ, however rare one is.
_MOST_CATEGORIES = 250
# A column has a long tail if its values of under this share each hold more than that share together.
_RARE_VALUE_SHARE, _LEAST_LONG_TAIL_SHARE = 0.01, 0.1
_BINS = 5  # For telling which columns depend on each other.


class Spreads:
    """Made from a sample of a reference's `contents`: its levels on some axes, and its groups."""

    def __init__(
        self, axes: list[Axis], levels: NDArray[np.int32], groups: NDArray[np.int32], contents: Contents
    ) -> None:
        self._height = len(contents)
        self._groups, member_of = np.unique(groups, return_inverse=True)
        self._sizes = np.bincount(member_of) / len(groups)
        # By column and level, the squared standard score. The last is for a missing cell.
        self._squares: dict[int, NDArray[np.float64]] = {}
        # Groups by columns: the share of the variance, where the sample has groups of several rows.
        self._shares = np.zeros((len(self._groups), len(axes)), np.float32)
        for place, axis in enumerate(axes):
            if axis.positions is None:
                continue
            cells = levels[:, place]
            counts = np.bincount(cells[cells >= 0], minlength=axis.levels)
            squares = standard_scores(axis.positions, counts, contents.method.mix) ** 2 * (
                len(cells) / max(counts.sum(), 1)
            )
            self._squares[place] = np.zeros(axis.levels + 1)
            self._squares[place][:-1][axis.bulk] = squares[axis.bulk]  # The other levels have no part in the variance.
            if len(self._groups) < len(groups):
                self._shares[:, place] = np.bincount(member_of, self._squares[place][cells]) / len(cells)

    def stretches(self, levels: NDArray[np.int32], groups: NDArray[np.int32]) -> NDArray[np.uint8]:
        """For some reference rows, how much each cell's differences grow."""
        found = np.searchsorted(self._groups, groups).clip(max=len(self._groups) - 1)
        is_sampled = (self._groups[found] == groups)[:, None]
        shares = self._shares[found] * is_sampled
        for place, squares in self._squares.items():
            shares[:, place] = np.maximum(shares[:, place], squares[levels[:, place]] / self._height)
        other_rows = 1 - self._sizes[found, None] * is_sampled
        factors = np.sqrt(other_rows / np.maximum(1 - shares, _LEAST_VARIANCE))
        return np.asarray(np.rint(_PARTS * (factors - 1)).clip(0, 255), np.uint8)


class _Slots(NamedTuple):
    """What a cell contributes, for each level from LATER up.

    Attributes:
        cells: The level under which the core holds such a cell.
        windows, widths: The cell's windows on those levels, and how many of them may be used.
        coordinates, caps: Where the cell lies, and the most that it may differ from another.
    """

    cells: NDArray[np.uint8]
    windows: NDArray[np.uint8]
    widths: NDArray[np.uint8]
    coordinates: NDArray[np.int16]
    caps: NDArray[np.int16]


class Boxes(NamedTuple):
    """A box for each row, and what the sample says of it.

    Attributes:
        places, widths: For up to three windows, the column among the neighbourhood's, or -1; and which window it is.
        counts: The rows that pass them; -1 where the clock kept the row from being counted.
    """

    places: NDArray[np.int32]
    widths: NDArray[np.int32]
    counts: NDArray[np.int64]
    expected: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Placed:
    """Some rows on the axes of a neighbourhood. The matrices are rows by its columns."""

    levels: NDArray[np.int32]
    coordinates: NDArray[np.int16]
    groups: NDArray[np.int32]

    def take(self, rows: Positions) -> "Placed":
        return Placed(self.levels[rows], self.coordinates[rows], self.groups[rows])


class Neighbourhood:
    """A reference on up to MOST_COLUMNS of its columns."""

    def __init__(self, contents: Contents, columns: Positions) -> None:
        self._contents, self._columns = contents, columns
        self._axes = [contents.axis(column) for column in columns.tolist()]
        self._placing = Placing(self._axes)
        slots = [_slots_of(axis, contents) for axis in self._axes]
        self._slots = _Slots(*map(np.concatenate, zip(*slots, strict=True)))
        self._starts = np.cumsum([0, *(len(each.cells) for each in slots[:-1])]) - LATER
        # By column of the coding, its place if it is cut. The last is for a row with no pair.
        self._cut_places = np.full(len(contents.coding.columns) + 1, -1, np.int32)
        self._cut_places[columns[self._placing.cut]] = self._placing.cut

        self._size = min(_MOST_ROWS, _MOST_CELLS // len(columns), len(contents))
        sample = self._own(self._sampled(self._size))
        # A missing number lies in the middle, and differs from a present one by a column of its own.
        self._is_number = is_number = np.array([axis.positions is not None for axis in self._axes])
        is_measured = self._slots.caps[self._starts + MISSING] > 0
        self._gaps = np.flatnonzero(is_number & is_measured & (sample.levels == MISSING).any(axis=0))
        cells = np.ascontiguousarray(self._slots.cells[self._starts + sample.levels].T)
        self._spreads = Spreads(self._axes, sample.levels, sample.groups, contents)
        # Where the numbers of each column lie, but for as many at each end as may be wild.
        middles = np.quantile(sample.coordinates, [WILD_SHARE, 1 - WILD_SHARE], axis=0, method="nearest")
        self._middles = np.where(is_number, middles, [[-_core.FARTHEST], [_core.FARTHEST]])
        self._centre_levels = np.where(self._slots.widths > 0, self._slots.cells, np.uint8(_core.NO_LEVEL))
        self._boxes = _core.Boxes(cells, *_by_level(slots), sample.groups, _dependent_pairs(cells, is_number))

    def blocks(self, rows: CodedRows) -> Iterator[Placed]:
        """The rows on the axes, a block at a time."""
        height = rows.codes.shape[0]
        for span in block_slices(height, len(self._columns), _BLOCK_CELLS):
            yield self._own(rows.own[span]) if rows.own is not None else self._new(rows, span)

    def distances(self, rows: Placed, limits: Limits) -> NDArray[np.float64]:
        """How far each row is from its nearest rows, in standard deviations; NaN where the clock ran out."""
        most_met = min(_MOST_MET, _MOST_CELLS // len(self._columns))
        return self._tree.distances(self._points(rows), most_met, limits.core(0)) / UNIT

    def crowd_distances(self, rows: Placed, limits: Limits) -> NDArray[np.float64]:
        """As `distances`, but from the nearest of a few random rows."""
        return self._crowd.distances(self._points(rows), limits.core(0)) / UNIT

    def rarest_pairs(self, rows: Placed, limits: Limits) -> Boxes:
        """Each row's pair of windows that falls shortest of its expected count, if that is evidence."""
        found = self._boxes.rarest_pairs(self._centres(rows), LEAST_SHORTFALL, limits.core(0))
        return Boxes(found[0].reshape(-1, 3), found[1].reshape(-1, 3), *found[2:])

    def rows_near(self, rows: Placed, pairs: NDArray[np.int32], limits: Limits) -> NDArray[np.float64]:
        """About how many reference rows are in each row's narrowest windows on its own pair of cut columns.

        It is 0 where either column is not cut, and negative where the clock ran out.
        """
        places = np.ascontiguousarray(self._cut_places[pairs])
        counts = self._boxes.narrowest(self._centres(rows), places, limits.core(0))[2]
        return np.asarray(counts * (len(self._contents) / self._size), np.float64)

    def sparsest(self, rows: Placed, limits: Limits) -> Boxes:
        """For each row, a box of up to three narrow windows that holds few rows, though it might hold many."""
        found = self._boxes.sparsest(self._centres(rows), limits.core(0))
        return Boxes(found[0].reshape(-1, 3), found[1].reshape(-1, 3), *found[2:])

    def outlying(self, rows: Placed, distances: NDArray[np.float64]) -> list[Window | None]:
        """For each row, the cell that alone makes half of its squared distance, if any, and the levels beyond it."""
        low, high = self._middles
        caps = self._slots.caps[self._starts + rows.levels] * (rows.levels != MISSING)
        beyond = np.minimum(np.maximum(low - rows.coordinates, rows.coordinates - high), caps)
        found: list[Window | None] = [None] * len(beyond)
        for row in np.flatnonzero(beyond.max(axis=1) > distances * UNIT * math.sqrt(0.5)).tolist():
            place = int(beyond[row].argmax())
            axis, level = self._axes[place], int(rows.levels[row, place])
            levels = (0, level + 1) if rows.coordinates[row, place] < low[place] else (level, axis.levels)
            found[row] = Window(axis.column, *levels) if level >= 0 else None
        return found

    def windows(self, rows: Placed, places: NDArray[np.int32], widths: NDArray[np.int32]) -> list[tuple[Window, ...]]:
        """Each row's box, as `Boxes` has it, on the axes of the whole reference."""
        at, step = np.nonzero(places >= 0)
        windows = self._windows(places[at, step], rows.levels[at, places[at, step]], widths[at, step])
        return [tuple(islice(windows, size)) for size in np.bincount(at, minlength=len(rows.levels)).tolist()]

    def narrowed(self, rows: Placed, row: int, windows: tuple[Window, ...]) -> tuple[Window, ...]:
        """A box that is empty in the sample may not be in the reference. Adds the window that leaves fewest rows."""
        contents = self._contents
        if not 0 < len(windows) < 3 or len(contents) == self._size:
            return windows
        passing = np.flatnonzero(np.all([each.holds(contents.levels(each.column)) for each in windows], axis=0))
        passing = passing[contents.groups(passing) != rows.groups[row]][: self._size]
        slots = self._starts + rows.levels[row]
        cells = self._slots.cells[self._starts + self._own(passing).levels]
        first, last = self._slots.windows[slots, 0].T
        left = np.where(self._slots.widths[slots] > 0, ((first <= cells) & (cells < last)).sum(axis=0), len(passing))
        place = int(left.argmin())
        if left[place] == len(passing):
            return windows
        return tuple(sorted([*windows, *self._windows(np.array([place]), rows.levels[row, [place]], 0)]))

    @cached_property
    def _tree(self) -> _core.Neighbours:
        contents, width = self._contents, len(self._columns)
        uncommon = sum(len(contents) - int(contents.index.counts_of(axis.column).max()) for axis in self._axes)
        most = max(min(_MOST_TREE_CELLS, _TREE_CELLS_TO_AN_UNCOMMON_CELL * uncommon) // width, self._size)
        rows = self._sampled(min(len(contents), self._size * contents.method.samples, most))
        cells = np.empty((len(rows), width + len(self._gaps)), np.int16)
        for span in block_slices(len(rows), width, _BLOCK_CELLS):
            cells[span] = self._coordinates(self._own(rows[span]))
        caps = self._caps(np.array([[0 if axis.levels else MISSING for axis in self._axes]], np.int32))[0]
        return _core.Neighbours(cells, contents.groups(rows), caps)

    @cached_property
    def _crowd(self) -> _core.Crowd:
        keys = random_keys(_core.DRAWS * _ROWS_TO_A_DRAW, self._contents.seed + 2)
        drawn = self._own((keys % np.uint64(len(self._contents))).astype(np.intp))
        return _core.Crowd(self._coordinates(drawn), drawn.groups)

    def _sampled(self, size: int) -> Positions:
        if size == len(self._contents):
            return np.arange(size)
        return np.sort(np.argpartition(random_keys(len(self._contents), self._contents.seed), size - 1)[:size])

    def _points(self, rows: Placed) -> _core.Points:
        caps = self._caps(rows.levels)
        stretches = np.zeros(caps.shape, np.uint8)
        if (rows.groups >= 0).any():
            stretches[:, : len(self._axes)] = self._spreads.stretches(rows.levels, rows.groups)
        return _core.Points(self._coordinates(rows), caps, stretches, rows.groups)

    def _caps(self, levels: NDArray[np.int32]) -> NDArray[np.int16]:
        gap_caps = np.full((len(levels), len(self._gaps)), _CATEGORY_DISTANCE, np.int16)
        return np.ascontiguousarray(np.hstack([self._slots.caps[self._starts + levels], gap_caps]))

    def _windows(
        self, places: NDArray[np.integer], levels: NDArray[np.int32], widths: NDArray[np.int32] | int
    ) -> Iterator[Window]:
        first, last = self._slots.windows[self._starts[places] + levels, widths].T
        is_run = self._is_number[places] & (levels != MISSING)
        ends = np.where(is_run, first, levels).tolist(), np.where(is_run, last, levels + 1).tolist()
        return map(Window, self._columns[places].tolist(), *ends)

    def _own(self, rows: Positions) -> Placed:
        levels = self._placing.ranked(dense(self._contents.index.codes[rows][:, self._columns]).astype(np.int32))
        for place, axis in enumerate(self._axes):
            if axis.fine is not None:
                levels[:, place] = axis.fine.codes(len(self._contents), rows)
        return Placed(levels, self._slots.coordinates[self._starts + levels], self._contents.groups(rows))

    def _new(self, rows: CodedRows, span: slice) -> Placed:
        assert rows.table is not None
        at = np.arange(span.start, span.stop)
        table = rows.table if len(at) == len(rows.table) else rows.table.rows_at(at)
        levels = self._placing.ranked(dense(rows.codes[span][:, self._columns]))
        between = self._placing.refine(levels, table, self._contents.coding)
        coordinates = self._slots.coordinates.take(self._starts + levels)
        for at, places, positions in between:
            coordinates[at, places] = np.rint(positions.clip(-_core.FARTHEST, _core.FARTHEST))
        return Placed(levels, coordinates, np.full(len(levels), -1, np.int32))

    def _coordinates(self, rows: Placed) -> NDArray[np.int16]:
        gaps = (rows.levels[:, self._gaps] == MISSING) * np.int16(_CATEGORY_DISTANCE)
        return np.ascontiguousarray(np.hstack([rows.coordinates, gaps]))

    def _centres(self, rows: Placed) -> _core.Centres:
        return _core.Centres(self._centre_levels.take(self._starts + rows.levels), rows.groups)


def _by_level(slots: list[_Slots]) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """By column and the core's level, the windows and how many of them may be used."""
    windows = np.zeros((len(slots), _core.NO_LEVEL + 1, len(_REACHES), 2), np.uint8)
    widths = np.zeros(windows.shape[:2], np.uint8)
    for place, each in enumerate(slots):
        used = each.widths > 0
        windows[place, each.cells[used]], widths[place, each.cells[used]] = each.windows[used], each.widths[used]
    return windows, widths


def _slots_of(axis: Axis, contents: Contents) -> _Slots:
    counts = contents.index.counts_of(axis.column)
    slots = _category_slots(counts) if axis.positions is None else _number_slots(axis.positions)
    unknown = [LATER] if contents.index.missing == "value" else [LATER, MISSING]
    slots.widths[np.subtract(unknown, LATER)] = slots.caps[np.subtract(unknown, LATER)] = 0
    if axis.coding.latest is not None:
        slots.caps[:] = 0  # Most new rows are later, and lack this column. It would set the reference's own apart.
    return slots


def _number_slots(positions: NDArray[np.int16]) -> _Slots:
    levels, centres = len(positions), positions.astype(np.int32)[:, None]
    windows = np.zeros((levels - LATER, len(_REACHES), 2), np.uint8)
    windows[MISSING - LATER] = levels, levels + 1
    windows[-LATER:, :, 0] = np.searchsorted(positions, centres - _REACHES)
    windows[-LATER:, :, 1] = np.searchsorted(positions, centres + _REACHES, "right")
    return _Slots(
        np.array([levels, levels, levels, *range(levels)], np.uint8),
        windows,
        np.array([0, 0, 1] + [len(_REACHES)] * levels, np.uint8),
        np.concatenate([np.zeros(-LATER, np.int16), positions]),
        np.full(len(windows), _core.GREATEST_CAP if levels > 2 else _GREATEST_FLIP, np.int16),
    )


def _category_slots(counts: NDArray[np.int64]) -> _Slots:
    """`counts` ends with the missing cells. The values of a long tail are one to the core, and are in no box."""
    shares = np.concatenate([[0, 0], counts[-1:], counts[:-1]]) / counts.sum()
    has_long_tail = shares[shares < _RARE_VALUE_SHARE].sum() > _LEAST_LONG_TAIL_SHARE
    ranks = np.argsort(np.argsort(-shares, kind="stable"))
    is_own = (ranks < _MOST_CATEGORIES) & (shares >= _RARE_VALUE_SHARE if has_long_tail else shares > 0)
    cells = np.where(is_own, ranks, is_own.sum()).astype(np.uint8)
    windows = np.stack([cells, cells + 1], axis=-1)[:, None].repeat(len(_REACHES), axis=1)
    caps = np.full(len(cells), _CATEGORY_DISTANCE, np.int16)
    return _Slots(cells, windows, is_own.astype(np.uint8), cells * np.int16(_CATEGORY_DISTANCE), caps)


def _dependent_pairs(cells: NDArray[np.uint8], is_number: NDArray[np.bool_]) -> NDArray[np.int32]:
    """The pairs of columns to try windows on: all that can be afforded, and of more, those that depend most.

    Two columns of few values are left to the pairs of the whole reference.
    """
    has_windows = is_number & (cells.max(axis=1) > 1)
    places = np.sort(np.argsort(~has_windows, kind="stable")[:_MOST_PAIRED_COLUMNS])
    firsts, seconds = np.nonzero(np.triu(has_windows[places, None] | has_windows[places], 1))
    rows = cells.shape[1]
    most = _PAIRS_TIMES_ROWS // max(rows, 512)
    if len(firsts) > most:
        bins = np.array([_bins(each) for each in cells[places]])
        members = (bins[:, None] == np.arange(_BINS)[:, None]).reshape(-1, rows).astype(np.float32)
        seen = (members @ members.T).astype(np.int64)  # Whole numbers this small are summed exactly.
        expected = np.outer(seen.diagonal(), seen.diagonal()) // rows
        misfit = (16 * (seen - expected) ** 2 // (expected + 1)).reshape(len(places), _BINS, len(places), _BINS)
        kept = np.sort(np.argsort(-misfit.sum(axis=(1, 3))[firsts, seconds], kind="stable")[:most])
        firsts, seconds = firsts[kept], seconds[kept]
    return np.column_stack([places[firsts], places[seconds]]).astype(np.int32)


def _bins(cells: NDArray[np.uint8]) -> NDArray[np.uint8]:
    counts = np.bincount(cells)
    return np.asarray(((counts.cumsum() - (counts + 1) // 2) * _BINS // len(cells)).astype(np.uint8)[cells])
