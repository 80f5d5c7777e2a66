"""The core's index over coded rows. Nothing here knows a column's name or a code's value."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unseen import _core
from unseen.arrays import code_type, dense_blocks
from unseen.coding import LATER, MISSING, UNSEEN, Codes
from unseen.coding.options import Missing
from unseen.errors import check_choice, whole_number
from unseen.limits import Limits, kernel
from unseen.search.answers import Answers, Items, RarePairs

SearchGoal = Literal["size", "best", "count"]

_Selection = NDArray[np.intp] | slice
_RowsAndColumns = tuple[_Selection, NDArray[np.bool_] | None]
_Call = tuple[_core.Rows, _core.Run]

_BLOCK_CELLS = 1 << 20
_FIRST_ROUND_STEPS = 20_000
_STEPS_PER_ROW = 10_000
_CELLS_PER_STEP = 16


def _blocks(codes: Codes) -> Iterator[tuple[int, NDArray[np.int32]]]:
    """Blocks of rows as the core takes them, with the number of each one's first."""
    for rows, block in dense_blocks(codes, _BLOCK_CELLS, multiple=64):
        yield rows.start, np.ascontiguousarray(block, dtype=np.int32)


def _by_later_columns(codes: Codes, indexes: int = 1) -> tuple[list[_RowsAndColumns], _Selection]:
    """The rows in parts that are LATER in the same columns, and what puts the results of so many indexes in order."""
    if not isinstance(codes, np.ndarray) or codes.min(initial=0) > LATER:
        return [(slice(None), None)], slice(None)
    later = codes == LATER
    part_of = np.zeros(len(codes), np.intp)
    for column in np.flatnonzero(later.any(axis=0)):
        part_of = np.unique(2 * part_of + later[:, column], return_inverse=True)[1]
    order = np.argsort(part_of, kind="stable")
    parts = np.split(order, np.cumsum(np.bincount(part_of))[:-1])
    back = np.add.outer(np.arange(indexes) * len(codes), np.argsort(order))
    return [(rows, later[rows[0]]) for rows in parts], back.ravel()


class Index:
    """Coded reference rows, ready to be searched. Where a new row's code is LATER, that column is left out for it.

    Args:
        codes: The reference rows. There may be none.
        levels: How many values each column has.
        missing: "value" makes a missing cell a value of its own. With "unknown", a missing reference cell matches
            nothing, and a missing cell of a new row takes whichever of the column's levels gives the smallest witness.
        min_count: A combination that fewer rows hold counts as unseen.
        groups: Each row's group. A row that is left out then takes its whole group with it.
    """

    def __init__(
        self,
        codes: Codes,
        levels: ArrayLike,
        *,
        missing: Missing = "value",
        min_count: int = 1,
        groups: NDArray[np.int32] | None = None,
    ) -> None:
        check_choice("missing", missing, ("value", "unknown"))
        self.codes, self.missing, self.groups = codes, missing, groups
        self._groups = None if groups is None else _core.Groups(groups)
        self.levels = np.ascontiguousarray(levels, dtype=np.int32)
        self.min_count = whole_number("min_count", min_count, 1)

        # The core has no missing cells: a column that has some gets one more level for them.
        self._has_missing = np.zeros(len(self.levels), dtype=bool)
        if codes.size and codes.min() < 0:
            for _, block in _blocks(codes):
                self._has_missing |= (block == MISSING).any(axis=0)
        self._core = _core.Index(len(self), self.levels + self._has_missing)
        for first, block in _blocks(codes):
            stored = np.where(block == MISSING, self.levels, block) if self._has_missing.any() else block
            self._core.fill(first, stored, kernel())

    def __len__(self) -> int:
        return int(self.codes.shape[0])

    def __getstate__(self) -> dict[str, Any]:
        codes = self.codes.astype(code_type(self.levels.max(initial=0)))  # Mostly a byte per cell.
        return {
            "codes": codes,
            "levels": self.levels,
            "missing": self.missing,
            "min_count": self.min_count,
            "groups": self.groups,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        Index.__init__(self, **state | {"codes": state["codes"].astype(np.int32)})

    def search(
        self,
        codes: Codes,
        *,
        goal: SearchGoal = "size",
        without: ArrayLike | None = None,
        columns: Sequence[int] | None = None,
        limits: Limits | None = None,
        others: Sequence["Index"] = (),
    ) -> Answers:
        """A smallest witness for each row, or bounds on its size where the limits cut the search short.

        Args:
            codes: The new rows.
            goal: "size" takes any smallest witness, "best" the one with the highest expected count, and "count"
                also counts the smallest witnesses.
            without: For each new row, one reference row to leave out.
            columns: The only columns that a witness may use.
            limits: By default, all processors and the default work budget.
            others: Indexes with the same levels and settings, whose answers follow in turn. That saves the cost of a
                call for each, and is for a few rows and no clock.
        """
        limits = limits or Limits()
        if limits.time_limit is None:
            return self._witnesses(codes, goal, 0, without, columns, limits, others)
        assert not others, "Each index needs its own rounds."

        # Against a clock, every row gets a little work before any gets much.
        steps = min(_FIRST_ROUND_STEPS, limits.steps)
        first_round = limits.with_grace().with_budget(steps)
        answers = self._witnesses(codes, goal, 0, without, columns, first_round)
        while steps < limits.steps and not limits.expired and not answers.finished.all():
            steps = min(8 * steps, limits.steps)
            rows = np.flatnonzero(~answers.finished)
            left_out = None if without is None else np.asarray(without)[rows]
            again = self._witnesses(codes[rows], goal, 0, left_out, columns, limits.with_budget(steps))
            answers = answers.improved(rows, again)
        return answers

    def minimal_witnesses(
        self,
        codes: Codes,
        max_size: int,
        *,
        without: ArrayLike | None = None,
        limits: Limits | None = None,
    ) -> Answers:
        """Each row's witnesses of up to `max_size` items from which no item can be dropped, smallest first.

        They are in `.witnesses`, and `.finished` says whether a row's list is complete. Sizes are not bounded.
        """
        max_size = min(whole_number("max_size", max_size, 0), len(self.levels))
        return self._witnesses(codes, "minimal", max_size, without, None, limits or Limits())

    def nearest(
        self,
        codes: Codes,
        *,
        columns: Sequence[int] | None = None,
        limits: Limits | None = None,
        others: Sequence["Index"] = (),
    ) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
        """The first nearest reference row to each row, and its Hamming distance; both -1 where none was found.

        With missing="unknown", a missing cell on either side counts as a difference. `others` is as for `search`.
        """
        parts, back = _by_later_columns(codes, 1 + len(others))
        blocks = self._core_blocks(codes, parts, None, columns, limits or Limits(), choosing=False)
        rows, distances = zip(*(core.nearest(*block) for core, block in self._calls(blocks, others)), strict=True)
        return np.concatenate(rows)[back], np.concatenate(distances)[back]

    def rare_pairs(
        self,
        codes: Codes,
        *,
        floor: float = 1.0,
        min_seen: int = 0,
        without: ArrayLike | None = None,
        columns: Sequence[int] | None = None,
        limits: Limits | None = None,
    ) -> RarePairs:
        """Each row's pair of items with the greatest expected / (seen + 1), if that is above `floor`.

        Pairs that fewer than `min_seen` reference rows hold are passed over.
        """
        parts, back = _by_later_columns(codes)
        blocks = self._core_blocks(codes, parts, without, columns, limits or Limits(), choosing=False)
        found = zip(*(self._pairs.find(rows, floor, min_seen, run) for rows, run in blocks), strict=True)
        pair_columns, pair_codes, seen, expected = (np.concatenate(each) for each in found)
        pair_codes = self._restore(pair_columns, pair_codes)
        return RarePairs(pair_columns.reshape(-1, 2)[back], pair_codes.reshape(-1, 2)[back], seen[back], expected[back])

    def count(self, items: Items) -> int:
        """How many reference rows hold all these items."""
        return int(self.count_each([column for column, _ in items], [[code for _, code in items]])[0])

    def count_each(self, columns: Sequence[int], codes: Sequence[Sequence[int]] | NDArray[Any]) -> NDArray[np.int64]:
        """For each row of codes, how many reference rows hold them in these columns."""
        block = np.zeros((len(codes), len(self.levels)), dtype=np.int32)
        block[:, list(columns)] = codes
        rows = _core.Rows(self._for_core(block, choosing=False), None, self._mask(columns), None)
        return self._core.count(rows, kernel())

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """For each column in turn, how many rows hold each of its levels, and then how many are missing."""
        ends = np.cumsum(self.levels + self._has_missing)
        return np.insert(self._core.item_counts(), ends[~self._has_missing], 0)

    def slots(self, columns: NDArray[np.intp] | int, codes: NDArray[np.integer]) -> NDArray[np.intp]:
        """Where some cells are in `counts`."""
        return np.asarray(self._starts[columns] + np.where(codes == MISSING, self.levels[columns], codes))

    def counts_of(self, column: int) -> NDArray[np.int64]:
        """One column's part of `counts`."""
        return self.counts[self._starts[column] : self._starts[column + 1]]

    def cost(self, answers: Answers) -> int:
        """The steps that a search took. On a tall table, fetching each row's bitsets costs more than its tree."""
        return int(answers.work.sum() + len(answers) * (_STEPS_PER_ROW + self.codes.size // _CELLS_PER_STEP))

    @cached_property
    def _starts(self) -> NDArray[np.intp]:
        return np.append(0, np.cumsum(self.levels + 1))

    @cached_property
    def _pairs(self) -> _core.RarePairs:
        return _core.RarePairs(self._core)

    def _witnesses(
        self,
        codes: Codes,
        goal: str,
        max_size: int,
        without: ArrayLike | None,
        columns: Sequence[int] | None,
        limits: Limits,
        others: Sequence["Index"] = (),
    ) -> Answers:
        width = len(self.levels) if columns is None else len(set(columns))
        parts, back = _by_later_columns(codes, 1 + len(others))
        blocks = self._core_blocks(codes, parts, without, columns, limits, choosing=self.missing == "unknown")
        request = _core.Goal[goal], self.min_count, max_size, limits.steps
        found = [core.witnesses(rows, *request, run) for core, (rows, run) in self._calls(blocks, others)]
        arrays = found[0]
        if len(found) > 1:
            arrays = {name: np.concatenate([each.pop(name) for each in found]) for name in list(arrays)}
        arrays["codes"] = self._restore(arrays["columns"], arrays["codes"])
        answers = Answers.from_core(arrays, width)
        return answers if isinstance(back, slice) else answers.take(back)

    def _calls(self, blocks: Iterator[_Call], others: Sequence["Index"]) -> Iterator[tuple[_core.Index, _Call]]:
        """Each index with each block. Blocks are kept only if another index needs them."""
        kept = list(blocks) if others else blocks
        return ((index._core, block) for index in (self, *others) for block in kept)

    def _core_blocks(
        self,
        codes: Codes,
        parts: list[_RowsAndColumns],
        without: ArrayLike | None,
        columns: Sequence[int] | None,
        limits: Limits,
        *,
        choosing: bool,
    ) -> Iterator[_Call]:
        left_out = None if without is None else np.ascontiguousarray(without, dtype=np.int64)
        choices, done = self.levels if choosing else None, 0
        for chosen, later in parts:
            mask = self._mask(columns)
            if later is not None:
                mask = ~later if mask is None else mask & ~later
            for first, block in _blocks(codes if later is None else np.where(later, 0, codes[chosen])):
                own = None if left_out is None else left_out[chosen][first : first + len(block)]
                rows = _core.Rows(self._for_core(block, choosing=choosing), own, mask, choices, self._groups)
                yield rows, limits.core(codes.shape[0], done)
                done += len(block)

    def _mask(self, columns: Sequence[int] | None) -> NDArray[np.bool_] | None:
        if columns is None:
            return None
        mask = np.zeros(len(self.levels), dtype=bool)
        mask[list(columns)] = True
        return mask

    def _for_core(self, block: NDArray[np.int32], *, choosing: bool) -> NDArray[np.int32]:
        """To the core, -1 is a cell to choose a value for, and a code past the levels is one that no row has."""
        if not block.size or block.min() >= 0:
            return block
        if choosing:  # In a column with no levels, whatever is chosen is a value that no row has.
            return block if self.levels.all() else np.where(self.levels == 0, np.int32(UNSEEN), block)
        return np.where(block == MISSING, self.levels if self.missing == "value" else np.int32(UNSEEN), block)

    def _restore(self, columns: NDArray[np.int32], codes: NDArray[np.int32]) -> NDArray[np.int32]:
        """Codes from the core, with the level that stood for a missing cell turned back into MISSING."""
        return np.where(codes == self.levels[columns], np.int32(MISSING), codes) if len(self.levels) else codes
