"""Measuring the evidence against rows: new ones, and a sample of the reference's own to calibrate them by."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unseen.arrays import Positions
from unseen.limits import Limits
from unseen.search.answers import Answers, RarePairs
from unseen.search.calibration import (
    DISTANCE,
    KINDS,
    LEAST_SHORTFALL,
    NEW_VALUE,
    PAIR,
    WINDOWS,
    Calibration,
    Evidence,
    sample_rows,
)
from unseen.search.contents import Contents
from unseen.search.neighbourhood import MOST_COLUMNS, Neighbourhood
from unseen.search.new_values import NewValues
from unseen.search.rows import CodedRows
from unseen.tables.fine import MOST_CUTS

Columns = tuple[int, ...] | None
"""Positions among the columns that a reference compares, or None for all."""

_LEAST_SAMPLE, _MOST_SAMPLE = 2000, 10_000
_SAMPLED_SHARE = 0.01
_MOST_GROWTH = 0.05
_FIRST_ROWS = 100
_MOST_PAIRED_COLUMNS = 256


@dataclass(frozen=True, eq=False)
class EvidenceFinder:
    """Measures rows against a reference, on some of its columns.

    Attributes:
        calibrations: The finished ones, by the rows that were asked for; 0 for the usual number.
        searched: By budget, the finished searches of the reference's own rows.
        narrower: The finders of fewer columns that have been used.
    """

    contents: Contents
    columns: Columns = None
    calibrations: dict[int, Calibration] = field(default_factory=dict)
    searched: dict[int | None, Answers] = field(default_factory=dict)
    narrower: dict[Columns, "EvidenceFinder"] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        """What lives in the core is built again on first use."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def on(self, columns: Columns) -> "EvidenceFinder":
        return self if columns is None else self.narrower.setdefault(columns, EvidenceFinder(self.contents, columns))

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
        evidence = np.empty((rows.codes.shape[0], len(KINDS)))
        evidence[:, NEW_VALUE] = self.new_values.find(rows)[0]
        pairs, done = self.rare_pairs(rows, limits), 0
        for block in self.neighbourhood.blocks(rows):
            span = slice(done, done + len(block.levels))
            boxes = self.neighbourhood.rarest_pairs(block, limits)
            # Two measurements that move together are seldom on opposite sides of their cuts, but a row just across
            # them has many rows near it.
            near = self.neighbourhood.rows_near(block, pairs.columns[span], limits)
            seen = np.where(np.minimum(pairs.seen[span], near) < 0, -1, np.maximum(pairs.seen[span], near))
            evidence[span, PAIR] = _shortfall(pairs.expected[span], seen)
            evidence[span, WINDOWS] = _shortfall(boxes.expected, boxes.counts)
            evidence[span, DISTANCE] = self.neighbourhood.distances(block, limits)
            done = span.stop
        return evidence

    def _calibrate(self, most: int, limits: Limits) -> Calibration:
        """Measures a sample of the reference's own rows. Against a clock, it takes as many as there is time for."""
        contents, groups = self.contents, self.contents.index.groups
        sample = sample_rows(len(contents), groups, most, contents.seed)
        step = len(sample) if limits.time_limit is None else _FIRST_ROWS
        taken, found = [], []
        for first in range(0, len(sample), step):
            rows = sample[first : first + step]
            rows = rows[np.argsort(contents.groups(rows), kind="stable")]  # The core keeps what it knows of a group.
            evidence = self.evidence(contents.left_out(rows), limits)
            is_measured = ~np.isnan(evidence).any(axis=1)
            taken.append(rows[is_measured])
            found.append(evidence[is_measured])
            if not is_measured.all():
                break
        rows = np.concatenate(taken)
        return Calibration.of(rows, np.concatenate(found), groups, len(contents), len(rows) == len(sample))

    def rare_pairs(self, rows: CodedRows, limits: Limits) -> RarePairs:
        return self.contents.index.rare_pairs(
            rows.codes, floor=LEAST_SHORTFALL, without=rows.own, columns=self._paired, limits=limits
        )

    @cached_property
    def new_values(self) -> NewValues:
        return NewValues(self.contents, self._used)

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
