"""Surprise: how unusual a row is. It needs no search for witnesses.

Each kind of evidence is measured for new rows and for a sample of the reference's own. It is put on the scale of
its chance in that sample, and the greatest is the surprise. So a column that makes one kind useless hides no other.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, partial

import numpy as np
from numpy.typing import NDArray

from unseen.arrays import Positions
from unseen.coding import MISSING
from unseen.limits import Limits
from unseen.records import Scattered
from unseen.scoring.box_reasons import Box, box_reasons
from unseen.scoring.broken import SOUND, BrokenKind, Cause, breaking_kinds
from unseen.scoring.calibration import (
    DISTANCE,
    LEAST_SHORTFALL,
    NEW_VALUE,
    PAIR,
    RELATION,
    UNUSUAL,
    WINDOWS,
    Calibration,
    EvidenceMatrix,
    ranking,
)
from unseen.scoring.contents import CodedRows
from unseen.scoring.evidence import Evidence, EvidenceFinder
from unseen.scoring.reasons import Reason, ReasonKind, cell_reason, relation_reason

_REASONS_AT_A_TIME = 2048
# Evidence this strong would make a row unusual by itself.
_LEAST_TELLING_EVIDENCE = -math.log(UNUSUAL)
# In a column where under three reference rows have a value of their own, a new value explains the row's distance.
_FEW_LONE_ROWS = 3.5

_Finding = tuple[int, int | Box]
"""The kind of evidence that a reason names, and its column, its box, or the position of its relation."""


@dataclass(frozen=True, eq=False)
class Surprises:
    """The surprise, p-value and reason of some rows, each worked out on first use.

    Attributes:
        limits: Gives the limits for a piece of work, when it begins.
        sample: The calibration to rank the rows in, if not the finder's usual one.
        evidence: The rows' evidence, if it was measured elsewhere.
    """

    finder: EvidenceFinder
    rows: CodedRows
    limits: Callable[[], Limits]
    sample: Calibration | None = None
    evidence: Evidence | None = None
    _known: dict[int, _Finding] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def calibration(self) -> Calibration:
        return self.finder.calibration(self.limits()) if self.sample is None else self.sample

    @cached_property
    def surprise(self) -> NDArray[np.float64]:
        return self.calibration.surprise(self._evidence.amounts, self._groups(self.rows))

    @cached_property
    def p_value(self) -> NDArray[np.float64]:
        return self.calibration.p_values(self.surprise, self._groups(self.rows))

    @cached_property
    def ranking(self) -> Positions:
        return ranking(self.surprise)

    @cached_property
    def measured(self) -> NDArray[np.bool_]:
        """False for a row that the clock kept from being measured in full. Its surprise is then a lower bound."""
        return np.asarray(~np.isnan(self._evidence.amounts).any(axis=1))

    @cached_property
    def broken(self) -> NDArray[np.bool_]:
        """Whether each row does what the reference all but never does."""
        return np.asarray(self._breaking != SOUND)

    @cached_property
    def causes(self) -> dict[int, Cause]:
        """By the position of each broken row, what breaks it."""
        rows, coding, relations = np.flatnonzero(self.broken), self.rows.coding, self.finder.breaches.relations
        found = {}
        for row, (kind, cause), columns in zip(rows.tolist(), self._causes(rows), self.columns(rows), strict=True):
            names = tuple(coding.names[column] for column in columns)
            if kind == RELATION and isinstance(cause, int):
                found[row] = Cause("relation", names, str(relations[cause]))
            else:
                is_far = coding.columns[columns[0]].is_cut and self.rows.code(row, columns[0]) != MISSING
                of_cell: BrokenKind = "far value" if is_far else "new value"
                found[row] = Cause("absent pair" if kind == PAIR else of_cell, names)
        return found

    def measure(self) -> Evidence:
        """Measures the rows now, if that has not been done."""
        return self._evidence

    def reasons(self, rows: Iterable[int]) -> Iterator[Reason]:
        """The reason of each of these rows in turn. Many at once cost far less than one at a time."""
        positions = np.fromiter(rows, np.intp)
        for first in range(0, len(positions), _REASONS_AT_A_TIME):
            yield from self._reasons(positions[first : first + _REASONS_AT_A_TIME])

    def columns(self, rows: Positions) -> Iterator[list[int]]:
        """The columns that the reason of each of these rows names, without the cost of its counts."""
        related = [list(map(self.rows.coding.names.index, each.columns)) for each in self.finder.breaches.relations]
        for kind, cause in self._causes(rows):
            if isinstance(cause, int):
                yield related[cause] if kind == RELATION else [cause]
            else:
                yield [window.column for window in cause]

    def reasons_up_to(self, p_value: float) -> Scattered[Reason]:
        """For every row, its reason if it is broken or its p-value is at most this."""
        is_flagged = (self.p_value <= p_value) | self.broken
        return Scattered(is_flagged, self.reasons(np.flatnonzero(is_flagged)))

    def apart_from(self, name: str) -> "Surprises":
        """The same rows, measured on all the other columns."""
        others = tuple(column for column, each in enumerate(self.rows.coding.names) if each != name)
        return Surprises(self.finder.on(others), self.rows, self.limits)

    @cached_property
    def _evidence(self) -> Evidence:
        return self.finder.evidence(self.rows, self.limits()) if self.evidence is None else self.evidence

    @cached_property
    def _breaking(self) -> Positions:
        return breaking_kinds(self.finder, self._evidence, self.calibration.evidence)

    def _groups(self, rows: CodedRows) -> NDArray[np.int32] | None:
        return None if rows.own is None else self.finder.contents.groups(rows.own)

    def _reasons(self, positions: Positions) -> Iterator[Reason]:
        rows, causes, breaches = self.rows, self._causes(positions), self.finder.breaches
        related = np.array([cause if kind == RELATION else -1 for kind, cause in causes])
        places = np.unique(related[related >= 0]).tolist()
        described = {place: breaches.described(rows.take(positions[related == place]), place) for place in places}
        boxes: dict[int, tuple[ReasonKind, Box]] = {
            row: ("distance" if kind == DISTANCE else "pair", cause)
            for row, (kind, cause) in zip(positions.tolist(), causes, strict=True)
            if not isinstance(cause, int)
        }
        of_boxes = box_reasons(self.finder.contents, rows, boxes, self.limits())
        of_cells: dict[tuple[object, ...], Reason] = {}
        for row, (kind, cause) in zip(positions.tolist(), causes, strict=True):
            if kind == RELATION and isinstance(cause, int):
                yield relation_reason(breaches.relations[cause], next(described[cause]), rows, row)
            elif isinstance(cause, int):
                cell = cause, rows.code(row, cause), rows.value(row, cause), None if rows.own is None else row
                if cell not in of_cells:
                    of_cells[cell] = cell_reason(self.finder.new_values, rows, row, cause)
                yield of_cells[cell]
            else:
                yield of_boxes[row]

    def _causes(self, positions: Positions) -> list[_Finding]:
        """Each is found once, though the verdict and the reasons both ask for it."""
        new = [row for row in positions.tolist() if row not in self._known]
        for first in range(0, len(new), _REASONS_AT_A_TIME):
            some = new[first : first + _REASONS_AT_A_TIME]
            self._known.update(zip(some, self._find_causes(np.array(some, np.intp)), strict=True))
        return [self._known[row] for row in positions.tolist()]

    def _find_causes(self, positions: Positions) -> Iterator[_Finding]:
        rows = self.rows.take(positions)
        finder, around, evidence = self.finder, self.finder.neighbourhood, self._evidence.take(positions)
        scaled, broken = self.calibration.scaled(evidence.amounts, self._groups(rows)), self.broken[positions]
        all_kinds = np.where(
            broken, self._breaking[positions], _plainest(evidence.amounts, scaled, len(finder.contents))
        )
        kinds, columns, related = all_kinds.tolist(), evidence.cell.tolist(), evidence.relation.tolist()
        pair_columns, pair_codes = evidence.pair_columns.tolist(), evidence.pair_codes.tolist()
        is_outside = partial(finder.new_values.is_outside, self.rows)
        first, window = 0, cache(lambda column, code: finder.contents.axis(column).window(code))
        for block in around.blocks(rows):
            span = slice(first, first + len(block.levels))
            outlying = around.outlying(block, evidence.amounts[span, DISTANCE])
            places, widths = evidence.places[span].copy(), evidence.widths[span].copy()
            distant = np.flatnonzero((all_kinds[span] == DISTANCE) & np.array([tail is None for tail in outlying]))
            places[distant], widths[distant], *_ = around.sparsest(block.take(distant), self.limits().without_clock())
            boxes = around.windows(block, places, widths)
            for place, row in enumerate(range(span.start, span.stop)):
                tail, is_around = outlying[place], kinds[row] in (WINDOWS, DISTANCE)
                # A cell that lies further out explains a row better, unless it is the far value that breaks the row.
                is_far = kinds[row] == NEW_VALUE and not broken[row] and rows.coding.columns[columns[row]].is_cut
                if tail and (is_around or is_far) and is_outside(positions[row], tail.column):
                    yield NEW_VALUE, tail.column
                elif tail and (is_far or kinds[row] == DISTANCE):
                    yield DISTANCE, (tail,)
                elif kinds[row] == NEW_VALUE:
                    yield NEW_VALUE, columns[row]
                elif kinds[row] == RELATION:
                    yield RELATION, related[row]
                elif kinds[row] == PAIR:
                    yield PAIR, tuple(map(window, pair_columns[row], pair_codes[row]))
                elif kinds[row] == WINDOWS:
                    yield WINDOWS, boxes[place]
                else:
                    yield DISTANCE, around.narrowed(block, place, boxes[place])
            first = span.stop


def _plainest(evidence: EvidenceMatrix, scaled: EvidenceMatrix, height: int) -> Positions:
    """For each row, the kind of evidence that its reason names.

    A far value also makes a row distant, and so does an impossible pair. The reason should name the cause, so the
    distance comes last: a value or pair is named if it is the strongest evidence, or is telling by itself.
    A far value makes pairs of windows rare too, but a pair of the coding's values is a finding of its own.
    """
    is_there = np.nan_to_num(evidence[:, :DISTANCE]) > [0, LEAST_SHORTFALL, LEAST_SHORTFALL]
    causes = np.where(is_there, scaled[:, :DISTANCE], -np.inf)
    kinds = np.where(
        causes.max(axis=1) >= np.minimum(scaled[:, DISTANCE], _LEAST_TELLING_EVIDENCE), causes.argmax(axis=1), DISTANCE
    )
    is_strained = scaled[:, RELATION] >= np.minimum(scaled.max(axis=1), _LEAST_TELLING_EVIDENCE)
    kinds = np.where(is_strained & (scaled[:, RELATION] >= causes.max(axis=1)), RELATION, kinds)
    is_unheard_of = is_there[:, NEW_VALUE] & (evidence[:, NEW_VALUE] > math.log((height + 1) / _FEW_LONE_ROWS))
    return np.where(is_unheard_of & (kinds != PAIR), NEW_VALUE, kinds)
