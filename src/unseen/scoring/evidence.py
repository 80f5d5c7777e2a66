"""Measuring the evidence against rows: new ones, and a sample of the reference's own to calibrate them by.

A new or far value is judged by its own column, as minus the logarithm of its chance. A new value of `sex` counts for
much. A new booking code counts for almost nothing, because the reference's own rows have codes that no other row has.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from unseen.arrays import Positions, dense_blocks
from unseen.coding import LATER, MISSING, UNSEEN
from unseen.coding.far_values import FarEnd, scales_beyond
from unseen.coding.fine_levels import MOST_CUTS
from unseen.limits import Limits
from unseen.scoring.breaches import Breaches
from unseen.scoring.calibration import (
    CROWD,
    DISTANCE,
    KINDS,
    LEAST_SHORTFALL,
    NEW_VALUE,
    PAIR,
    RELATION,
    WINDOWS,
    Calibration,
    EvidenceMatrix,
    sample_rows,
)
from unseen.scoring.contents import CodedRows, Contents
from unseen.scoring.neighbours import MOST_COLUMNS, Neighbourhood
from unseen.search.answers import Answers

_BLOCK_CELLS = 1 << 20
_MOST_SCALES = 1e12
_STRAY_CELL_SCALES = 3.5  # A cell that is no number counts as one that lies this many scales beyond the range.

_CellEvidence = tuple[Positions, Positions, NDArray[np.float64]]
"""The rows, columns and evidence of some cells."""

Columns = tuple[int, ...] | None
"""Positions among the columns that a reference compares, or None for all."""

_LEAST_SAMPLE, _MOST_SAMPLE = 2000, 10_000
_SAMPLED_SHARE = 0.01
_MOST_GROWTH = 0.05
_FIRST_ROWS = 100
_MOST_PAIRED_COLUMNS = 256


class Evidence(NamedTuple):
    """How much evidence of each kind there is against some rows, and what gives it. Every array follows the rows.

    Attributes:
        cell: The column of the newest or farthest value, or -1.
        relation, is_breach: As in `Strains`.
        pair_columns, pair_codes: The rarest pair of values, as in `RarePairs`.
        most_shortfall: No pair of the row's values has a greater shortfall. It is infinite if some were not counted.
        places, widths: The rarest pair of windows, as in `Boxes`.
    """

    amounts: EvidenceMatrix
    cell: Positions
    relation: Positions
    is_breach: NDArray[np.bool_]
    pair_columns: NDArray[np.int32]
    pair_codes: NDArray[np.int32]
    most_shortfall: NDArray[np.float64]
    places: NDArray[np.int32]
    widths: NDArray[np.int32]

    def take(self, rows: Positions) -> "Evidence":
        return Evidence._make(each[rows] for each in self)

    @staticmethod
    def concat(parts: Iterable["Evidence"]) -> "Evidence":
        return Evidence._make(map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True, eq=False)
class NewValues:
    """Judges the cells in some columns of a reference."""

    contents: Contents
    columns: Positions

    def find(self, rows: CodedRows) -> tuple[NDArray[np.float64], Positions]:
        """For each row, the greatest evidence of one cell, and that cell's column. A row with none has 0 and -1."""
        if rows.own is not None:
            evidence, columns = self._own
            return evidence[rows.own], columns[rows.own]
        return _greatest(rows.codes.shape[0], chain(self._new_categories(rows), self._far_numbers(rows)))

    def is_outside(self, rows: CodedRows, row: int, column: int) -> bool:
        """Whether a cell is a wild or far number, or a new row's number beyond the range, however slightly."""
        coding, wild = self.contents.coding.columns[column], self.contents.extremes.wild.get(column)
        if not coding.is_cut:
            return False
        if rows.own is not None:
            return rows.code(row, column) == UNSEEN or (wild is not None and rows.own[row] in wild.rows)
        number = rows.number(row, column)
        is_beyond = math.isfinite(number) and scales_beyond(coding, np.array(number)) > 0
        is_wild = wild is not None and math.isfinite(number) and wild.stretch(coding, number) is not None
        return bool(rows.code(row, column) == UNSEEN or is_beyond or is_wild)

    def category_share(self, rows: CodedRows) -> NDArray[np.float64]:
        """For each row, the share of reference rows with a category as new as its newest. Far numbers do not count."""
        own, ranked = self._own_category_evidence
        height = rows.codes.shape[0]
        evidence = _greatest(height, self._new_categories(rows))[0] if rows.own is None else own[rows.own]
        as_new = np.where(evidence > 0, len(ranked) - np.searchsorted(ranked, evidence), len(own))
        return np.asarray((as_new + 1) / (len(own) + 1))

    @cached_property
    def far_ends(self) -> list[tuple[FarEnd, Positions]]:
        """The ends of ranges that only one group reaches, each with the rows that reach it."""
        contents, found = self.contents, []
        for end in contents.far_ends:
            if end.column in self.columns:
                level = bisect_left(contents.fine[end.column].cuts, end.nearest)
                levels = contents.levels(end.column)
                beyond = levels > level if end.is_high else (levels < level) & (levels != MISSING)
                found.append((end, np.union1d(np.flatnonzero(beyond & ~contents.others(end.row)), [end.row])))
        return found

    def _new_categories(self, rows: CodedRows) -> Iterator[_CellEvidence]:
        index = self.contents.index
        is_used = self._is_used
        for span, block in dense_blocks(rows.codes, _BLOCK_CELLS):
            # Every level has a row, so with the usual least count only a negative code can be new.
            at, columns = np.nonzero((block < 0 if index.min_count == 1 else block != LATER) & is_used)
            if not len(at):
                continue
            codes = block[at, columns]
            is_new = (codes == UNSEEN) | self._is_scarce(columns, codes, index.min_count)
            at, columns, codes = at[is_new], columns[is_new], codes[is_new]
            yield span.start + at, columns, self._chances[(codes == MISSING).astype(int), columns]

    def _far_numbers(self, rows: CodedRows) -> Iterator[_CellEvidence]:
        coding, wild = self.contents.coding, self.contents.extremes.wild
        is_far = np.asarray((rows.codes == UNSEEN).sum(axis=0)).ravel() > 0
        is_far[[column for column, each in wild.items() if len(each.rows)]] = True
        for column in np.flatnonzero(is_far & self._is_used & self._is_cut).tolist():
            assert rows.table is not None
            each, codes, numbers = coding.columns[column], rows.codes_in(column), coding.numbers(rows.table, column)
            company = wild[column].company(each, numbers) * (codes >= 0) if column in wild else np.zeros_like(codes)
            at = np.flatnonzero((codes == UNSEEN) | (company > 0))
            scales = (wild[column].scales if column in wild else scales_beyond)(each, numbers[at])
            yield at, np.full(len(at), column), self._far(np.nan_to_num(scales, nan=_STRAY_CELL_SCALES), company[at])

    def _is_scarce(self, columns: Positions | int, codes: NDArray[np.integer], least: int) -> NDArray[np.bool_]:
        """Whether each cell is a value that fewer than `least` reference rows have. An interval is no value."""
        index = self.contents.index
        is_value = ((codes >= 0) & ~self._is_cut[columns]) | ((codes == MISSING) & (index.missing == "value"))
        return np.asarray(is_value & (index.counts[index.slots(columns, codes.clip(MISSING))] < least))

    def _new(self, lone: NDArray[np.number]) -> NDArray[np.float64]:
        """The evidence of a new value, in a column where so many other rows have a value of their own.

        A few ordinary rows in a hundred lie just beyond some range. They must not outrank, and so hide, the first new
        value of a column that has no lone ones.
        """
        chance = np.log((len(self.contents) + 1) / (lone + 1))
        return np.where(lone == 0, self._far(np.array(_STRAY_CELL_SCALES)), chance)

    def _far(self, scales: NDArray[np.float64], company: NDArray[np.integer] | int = 0) -> NDArray[np.float64]:
        """The evidence of a far number. Wild cells in its `company` make it likelier, and share its distance."""
        chance = math.log(len(self.contents) + 1) - np.log1p(company)
        return np.asarray(chance + 2 * np.log1p(scales.clip(0, _MOST_SCALES)) / (company + 1))

    @cached_property
    def _is_used(self) -> NDArray[np.bool_]:
        return np.isin(np.arange(len(self._is_cut)), self.columns)

    @cached_property
    def _is_cut(self) -> NDArray[np.bool_]:
        return np.array([each.is_cut for each in self.contents.coding.columns])

    @cached_property
    def _lone(self) -> list[tuple[int, Positions, NDArray[np.bool_]]]:
        """For some columns, the rows whose value too few rows of other groups have, and whether that is a gap."""
        contents, index, found = self.contents, self.contents.index, []
        largest = 1 if index.groups is None else int(np.bincount(index.groups).max())
        least = index.min_count + largest
        slot_columns = np.repeat(np.arange(len(index.levels)), index.levels + 1)
        for column in np.intersect1d(slot_columns[(index.counts > 0) & (index.counts < least)], self.columns).tolist():
            codes = contents.codes(column)
            rows = np.flatnonzero(self._is_scarce(column, codes, least))
            slots = index.slots(column, codes[rows])
            _, place, in_group = np.unique(
                slots * len(contents) + contents.groups(rows), return_inverse=True, return_counts=True
            )
            rows = rows[index.counts[slots] - in_group[place] < index.min_count]
            found.append((column, rows, codes[rows] == MISSING))
        return found

    @cached_property
    def _chances(self) -> NDArray[np.float64]:
        """For each column, the evidence of a new value, and under it that of a first missing cell."""
        lone = np.zeros((2, len(self._is_cut)))
        for column, _, is_gap in self._lone:
            lone[:, column] = np.bincount(is_gap, minlength=2)
        chances = self._new(lone)
        chances[0, self._is_cut] = 0  # A far number is judged by its distance alone.
        return chances

    @cached_property
    def _own(self) -> tuple[NDArray[np.float64], Positions]:
        return _greatest(len(self.contents), chain(self._own_categories(), self._own_far_numbers()))

    @cached_property
    def _own_category_evidence(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """That of every reference row, and that of the rows that have any, in order."""
        own = _greatest(len(self.contents), self._own_categories())[0]
        return own, np.sort(own[own > 0])

    def _own_categories(self) -> Iterator[_CellEvidence]:
        for column, rows, is_gap in self._lone:
            # A new row would find the others alone that have such a value, so its own group is not counted.
            alike = 2 * self.contents.groups(rows).astype(np.intp) + is_gap
            _, place, in_group = np.unique(alike, return_inverse=True, return_counts=True)
            others = np.bincount(is_gap, minlength=2)[is_gap.astype(int)] - in_group[place]
            yield rows, np.full(len(rows), column), self._new(others)

    def _own_far_numbers(self) -> Iterator[_CellEvidence]:
        for end, rows in self.far_ends:
            yield rows, np.full(len(rows), end.column), self._far(np.full(len(rows), end.scales))
        for column, wild in self.contents.extremes.wild.items():
            if self._is_used[column]:
                coding = self.contents.coding.columns[column]
                company = wild.own_company(coding, self.contents.groups(wild.rows))
                yield wild.rows, np.full(len(company), column), self._far(wild.scales(coding, wild.numbers), company)


def _greatest(height: int, parts: Iterator[_CellEvidence]) -> tuple[NDArray[np.float64], Positions]:
    greatest, named = np.zeros(height), np.full(height, -1)
    for rows, columns, evidence in parts:
        order = np.lexsort([columns, -evidence, rows])
        best = order[np.unique(rows[order], return_index=True)[1]]
        best = best[evidence[best] > greatest[rows[best]]]
        greatest[rows[best]], named[rows[best]] = evidence[best], columns[best]
    return greatest, named


@dataclass(frozen=True, eq=False)
class EvidenceFinder:
    """Measures rows against a reference, on some of its columns.

    Attributes:
        calibrations: The finished ones, by the rows that were asked for; 0 for the usual number.
        searched: By budget, the finished searches of the reference's own rows.
        narrower: The finders of fewer columns that have been used.
        is_audit: Whether the reference's own rows are in question, so that their neighbours may be wrong too.
    """

    contents: Contents
    columns: Columns = None
    calibrations: dict[int, Calibration] = field(default_factory=dict)
    searched: dict[int | None, Answers] = field(default_factory=dict)
    narrower: dict[Columns, "EvidenceFinder"] = field(default_factory=dict)
    is_audit: bool = False

    def __getstate__(self) -> dict[str, Any]:
        """What lives in the core is built again on first use."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def on(self, columns: Columns) -> "EvidenceFinder":
        if columns is None:
            return self
        return self.narrower.setdefault(columns, EvidenceFinder(self.contents, columns, is_audit=self.is_audit))

    @cached_property
    def audit(self) -> "EvidenceFinder":
        """The finder for an audit of the reference's own rows. It has a calibration of its own."""
        return replace(self, calibrations={}, narrower={}, is_audit=True)

    def extended(self, contents: Contents) -> "EvidenceFinder":
        """The finder of the same rows and more. It keeps the calibration until they have grown by a twentieth.

        That calibration is made now if it has not been, so that no result depends on what was asked for earlier.
        """
        height = self.calibrations[0].height if 0 in self.calibrations else len(self.contents)
        if len(contents) > (1 + _MOST_GROWTH) * height:
            return EvidenceFinder(contents)
        return EvidenceFinder(contents, calibrations={0: self.calibration(Limits())})

    def calibration(self, limits: Limits, least_rows: int = 0) -> Calibration:
        """The sample behind the p-values. It is measured once, unless a clock cuts it short."""
        usual = min(max(int(_SAMPLED_SHARE * len(self.contents)), _LEAST_SAMPLE), _MOST_SAMPLE)
        key = least_rows if usual < min(least_rows, len(self.contents)) else 0
        if key in self.calibrations:
            return self.calibrations[key]
        calibration = self._calibrate(key or usual, limits)
        if calibration.complete:
            self.calibrations[key] = calibration
        return calibration

    def own_answers(self, limits: Limits) -> Answers:
        """The similarities of a sample of the reference's rows. They are kept, unless a clock cut them short."""
        if limits.budget in self.searched:
            return self.searched[limits.budget]
        answers = self.contents.search_sample(self.columns, limits)
        if not limits.expired:
            self.searched[limits.budget] = answers
        return answers

    def evidence(self, rows: CodedRows, limits: Limits) -> Evidence:
        """Reference rows are each left out with their group."""
        amounts = np.zeros((rows.codes.shape[0], len(KINDS)))
        amounts[:, NEW_VALUE], cell = self.new_values.find(rows)
        amounts[:, RELATION], relation, is_breach = self.breaches.find(rows)
        pairs = self.contents.index.rare_pairs(
            rows.codes, floor=LEAST_SHORTFALL, without=rows.own, columns=self._paired, limits=limits
        )
        done, windows = 0, []
        for block in self.neighbourhood.blocks(rows):
            span = slice(done, done + len(block.levels))
            boxes = self.neighbourhood.rarest_pairs(block, limits)
            windows.append((boxes.places, boxes.widths))
            # Two measurements that move together are seldom on opposite sides of their cuts, but a row just across
            # them has many rows near it.
            near = self.neighbourhood.rows_near(block, pairs.columns[span], limits)
            seen = np.where(np.minimum(pairs.seen[span], near) < 0, -1, np.maximum(pairs.seen[span], near))
            amounts[span, PAIR] = _shortfall(pairs.expected[span], seen)
            amounts[span, WINDOWS] = _shortfall(boxes.expected, boxes.counts)
            amounts[span, DISTANCE] = self.neighbourhood.distances(block, limits)
            if self.is_audit:
                amounts[span, CROWD] = self.neighbourhood.crowd_distances(block, limits)
            done = span.stop
        is_counted = (pairs.seen >= 0) & (len(self._paired) == len(self._used))
        most_shortfall = np.where(is_counted, _shortfall(pairs.expected, pairs.seen), np.inf)
        places, widths = map(np.concatenate, zip(*windows, strict=True))
        return Evidence(amounts, cell, relation, is_breach, pairs.columns, pairs.codes, most_shortfall, places, widths)

    def _calibrate(self, most: int, limits: Limits) -> Calibration:
        """Measures a sample of the reference's own rows. Against a clock, it takes as many as there is time for."""
        contents, groups = self.contents, self.contents.index.groups
        sample = sample_rows(len(contents), groups, most, contents.seed)
        step = len(sample) if limits.time_limit is None else _FIRST_ROWS
        taken, found = [], []
        for first in range(0, len(sample), step):
            rows = sample[first : first + step]
            rows = rows[np.argsort(contents.groups(rows), kind="stable")]  # The core keeps what it knows of a group.
            evidence = self.evidence(contents.left_out(rows), limits).amounts
            is_measured = ~np.isnan(evidence).any(axis=1)
            taken.append(rows[is_measured])
            found.append(evidence[is_measured])
            if not is_measured.all():
                break
        rows = np.concatenate(taken)
        return Calibration.of(
            rows, np.concatenate(found), groups, len(contents), contents.method.far_credit, len(rows) == len(sample)
        )

    @cached_property
    def new_values(self) -> NewValues:
        return NewValues(self.contents, self._used)

    @cached_property
    def breaches(self) -> Breaches:
        used = {self.contents.coding.names[column] for column in self._used.tolist()}
        return Breaches(tuple(each for each in self.contents.relations if used.issuperset(each.columns)))

    @cached_property
    def neighbourhood(self) -> Neighbourhood:
        return Neighbourhood(self.contents, self._most_varied(self._used, MOST_COLUMNS))

    @cached_property
    def _used(self) -> Positions:
        return np.arange(len(self.contents.coding.columns)) if self.columns is None else np.array(self.columns, np.intp)

    @cached_property
    def _paired(self) -> list[int]:
        """The columns whose pairs are counted in the whole reference. Their intervals must be runs of fine levels."""
        columns = self.contents.coding.columns
        used = [column for column in self._used.tolist() if len(columns[column].cuts or ()) <= MOST_CUTS]
        return list(self._most_varied(np.array(used, np.intp), _MOST_PAIRED_COLUMNS).tolist())

    def _most_varied(self, columns: Positions, most: int) -> Positions:
        """Of too many columns, those whose commonest value is least common."""
        if len(columns) <= most:
            return columns
        index = self.contents.index
        commonest = np.maximum.reduceat(index.counts, index.slots(np.arange(len(index.levels)), np.array(0)))
        return np.sort(columns[np.argsort(commonest[columns], kind="stable")[:most]])


def _shortfall(expected: NDArray[np.float64], counts: NDArray[np.int64 | np.float64]) -> NDArray[np.float64]:
    return np.where(counts < 0, np.nan, np.maximum(expected / (counts.clip(0) + 1), LEAST_SHORTFALL))
