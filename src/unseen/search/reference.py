"""The reference: the table that rows are compared with."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unseen.errors import InputError, whole_number
from unseen.limits import DEFAULT_BUDGET, Limits, Progress
from unseen.parallel.pickled import Pickled
from unseen.parallel.threads import block_rows, task_rows
from unseen.search.answers import Answers, RarePairs
from unseen.search.calibration import Calibration
from unseen.search.index import Index
from unseen.search.scores import FIELD_TYPES, CodedRows, Scores
from unseen.search.witness import Witness
from unseen.tables import UNSEEN, Codes, Coding, as_table
from unseen.tables.cells import name_key
from unseen.tables.ends import ColumnEnds
from unseen.tables.options import Missing
from unseen.text import listed

if TYPE_CHECKING:
    from distributed import Client

Name = str | int
Columns = tuple[int, ...] | None


def search_on(client: "Client", index: Index, codes: Codes, columns: Sequence[int] | None, limits: Limits) -> Answers:
    """What `index.search` finds for the goal "best", with blocks of rows as tasks."""
    from unseen.parallel.cluster import map_tasks

    rows, width = codes.shape
    step = task_rows(rows, block_rows(width))
    starts = range(0, max(rows, 1), step)
    blocks = (codes[start : start + step] for start in starts)
    parts = []
    with closing(map_tasks(client, partial(_search, columns), index, blocks, limits, len(starts))) as results:
        for start, found in zip(starts, results, strict=True):
            parts.append(found)
            if limits.progress is not None:
                limits.progress(start + len(found), rows)
    return Answers.concat(parts)


def _search(columns: Sequence[int] | None, index: Index, codes: Codes, limits: Limits) -> Answers:
    return index.search(codes, goal="best", columns=columns, limits=limits)


def is_dask_frame(data: object) -> bool:
    """Whoever holds such a frame has imported Dask, so this need not."""
    module = sys.modules.get("dask.dataframe")
    return module is not None and isinstance(data, module.DataFrame)


def score_partitions(reference: "Reference", frame: Any, columns: "Columns", limits: Limits) -> Any:
    """A lazy frame of what `Scores.to_frame` gives, with the partitions and the index of `frame`."""
    from dask.delayed import delayed

    no_rows = frame._meta
    reference.coding.encode(no_rows)  # A missing column shows now, and not once for each partition.
    reference.calibration(limits, columns)  # It travels with the reference.
    # As a key of its own in the graph, the reference moves to a worker once, and is restored if it is lost.
    pickled = delayed(Pickled(reference), pure=False, traverse=False)
    meta = _score(reference, no_rows, columns, limits.budget)
    return frame.map_partitions(_score_partition, pickled, columns, limits.budget, meta=meta)


def _score_partition(partition: Any, pickled: "Pickled[Reference]", columns: "Columns", budget: int | None) -> Any:
    return _score(pickled.open(), partition, columns, budget)


def _score(reference: "Reference", partition: Any, columns: "Columns", budget: int | None) -> Any:
    # Dask runs a partition on each of its threads already.
    limits, rows = Limits(n_jobs=1, budget=budget), CodedRows.encode(reference.coding, partition)
    found = reference.index.search(rows.codes, goal="best", columns=columns, limits=limits)
    scores = reference.scores(rows, found, limits, columns).to_frame().set_axis(partition.index)
    # Without rows, pandas cannot tell that a column holds text.
    return scores.astype({name: "string" for name in scores.columns if FIELD_TYPES.get(name, str) is str})


@dataclass(frozen=True)
class Nearest:
    """For each row, the position of its first nearest reference row, and in how many columns the two differ."""

    row: NDArray[np.int64]
    distance: NDArray[np.int32]


@dataclass(frozen=True)
class MinimalWitnesses:
    """A row's witnesses from which no condition can be dropped, smallest first, then by expected count.

    Attributes:
        complete: False if the limits ended the search before it had found them all.
    """

    witnesses: tuple[Witness, ...]
    complete: bool


class Reference:
    """A table that new rows are compared with.

    Categories are compared by value, numbers and dates with many values are cut into intervals, and identifiers are
    left out. `notes` lists the guesses, and `coding` shows how each column is read.

    Args:
        data: A NumPy array, SciPy sparse matrix, list of rows, data frame or result of `read_table`.
        label: The column to predict, which is never part of a witness.
        columns: The only columns to use.
        ignore: Columns to leave out.
        identifier: The identifier columns, "auto" to guess them, or None for none.
        kinds: By column, "category" to compare it by value, or "number" or "date" to cut it.
        cuts: By column, its cut points.
        bins: How many intervals the other number and date columns get.
        missing: "value" makes a missing cell a value of its own. "unknown" gives the least similarity over all
            ways of filling in the missing cells, on both sides.
        min_count: A combination that fewer reference rows hold counts as unseen.
        seed: Chooses the sample of reference rows behind the p-values.

    >>> train = [{"sex": "female", "pregnant": "yes"}, {"sex": "male", "pregnant": "no"}]
    >>> print(Reference(train).score([{"sex": "male", "pregnant": "yes"}]).witness(0))
    sex = male and pregnant = yes
    """

    def __init__(
        self,
        data: Any,
        *,
        label: Name | None = None,
        columns: Iterable[Name] | None = None,
        ignore: Name | Iterable[Name] = (),
        identifier: Name | Iterable[Name] | None = "auto",
        kinds: Mapping[Any, Any] | None = None,
        cuts: Mapping[Any, Sequence[Any]] | None = None,
        bins: int = 4,
        missing: Missing = "value",
        min_count: int = 1,
        seed: int = 0,
    ) -> None:
        table = as_table(data)
        if not len(table):
            raise InputError(f"{table.source} has no rows to compare with.")
        if whole_number("min_count", min_count, 1) > len(table):
            raise InputError(f"min_count is {min_count:,}, but {table.source} has only {len(table):,} rows.")
        coding = Coding.learn(
            table, label=label, columns=columns, ignore=ignore, identifier=identifier, kinds=kinds, cuts=cuts, bins=bins
        )
        extremes = ColumnEnds({}).extended(coding, table, 0)  # Before the codes exist, for a lower peak of memory.
        index = Index(coding.encode(table), coding.levels, missing=missing, min_count=min_count)
        self._hold(coding, index, extremes, seed, table.notes)

    @classmethod
    def from_codes(
        cls,
        coding: Coding,
        codes: Codes,
        *,
        missing: Missing = "value",
        min_count: int = 1,
        seed: int = 0,
        extremes: ColumnEnds | None = None,
    ) -> Self:
        """A reference of rows that are coded already. Without `extremes`, p-values overlook far-off values."""
        reference = cls.__new__(cls)
        index = Index(codes, coding.levels, missing=missing, min_count=min_count)
        reference._hold(coding, index, extremes or ColumnEnds({}), seed)
        return reference

    def _hold(self, coding: Coding, index: Index, extremes: ColumnEnds, seed: int, notes: tuple[str, ...] = ()) -> None:
        self.coding, self.index, self.seed = coding, index, whole_number("seed", seed, 0)
        self.notes = tuple(dict.fromkeys(notes + coding.notes))
        self.extremes = extremes
        self._calibrations: dict[tuple[Columns, int | None], Calibration] = {}

    @property
    def codes(self) -> Codes:
        return self.index.codes

    def __len__(self) -> int:
        return len(self.index)

    def __repr__(self) -> str:
        return f"<Reference of {len(self):,} rows and {len(self.coding.names):,} columns: {listed(self.coding.names)}>"

    def score(
        self,
        new: Any,
        *,
        columns: Iterable[Name] | None = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        budget: int | None = DEFAULT_BUDGET,
        progress: Progress | None = None,
        client: "Client | None" = None,
    ) -> Scores:
        """The similarity and witness of each new row. A search that is cut short gives proven bounds.

        A Dask data frame gives, in place of `Scores`, a lazy Dask data frame with the columns of `Scores.to_frame`.
        Like any other, it runs wherever it is computed.

        Args:
            new: A table with the reference's columns, in any order. Other columns are ignored.
            columns: Restricts the similarity to these columns.
            time_limit: Seconds for the whole search. P-values and rare pairs get as long again when first used.
            n_jobs: Threads; by default one per processor.
            budget: Steps of work for each row; None for no limit. Unlike a clock, it gives the same result every time.
            progress: Called with the rows done and their total.
            client: A `distributed.Client`, whose workers then search the rows, with the same result.
        """
        limits, chosen = Limits(time_limit, n_jobs, budget, progress), self._positions(columns)
        if is_dask_frame(new):
            if time_limit is not None or progress is not None:
                raise InputError(
                    "A Dask data frame is scored later, so it takes a budget but no time_limit or progress."
                )
            return score_partitions(self, new, chosen, limits)  # type: ignore[no-any-return]
        rows = CodedRows.encode(self.coding, new)
        if client is None:
            found = self.index.search(rows.codes, goal="best", columns=chosen, limits=limits)
        else:
            found = search_on(client, self.index, rows.codes, chosen, limits)
        return self.scores(rows, found, limits, chosen)

    def leave_one_out(
        self,
        rows: ArrayLike | None = None,
        *,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        budget: int | None = DEFAULT_BUDGET,
        progress: Progress | None = None,
    ) -> Scores:
        """Scores each reference row, or those at the positions `rows`, against all the others, as `score` would."""
        limits, sample = Limits(time_limit, n_jobs, budget, progress), np.arange(len(self))
        sample = sample if rows is None else sample.take(np.asarray(rows, np.intp))
        coded = self._left_out(sample)
        found = self.index.search(coded.codes, goal="best", without=sample, limits=limits)
        return self.scores(coded, found, limits, without=sample)

    def scores(
        self,
        rows: CodedRows,
        found: Answers,
        limits: Limits,
        columns: Columns = None,
        without: NDArray[np.intp] | None = None,
    ) -> Scores:
        """Wraps what a search of this reference's index found."""
        # What is computed later must be about the reference as it is now, and must not hold the caller's callback.
        now, limits = copy(self), replace(limits, progress=None)
        calibration = partial(now._calibrate_later, limits, columns)
        rare_pairs = partial(now._rare_pairs_later, rows.codes, limits, without=without, columns=columns)
        return Scores(rows, found, calibration, rare_pairs)

    def calibration(self, limits: Limits | None = None, columns: Columns = None) -> Calibration:
        """The leave-one-out sample behind the p-values. It is searched once, unless a clock cuts it short."""
        limits = limits or Limits()
        if (known := self._calibrations.get((columns, limits.budget))) is not None:
            return known

        def search(sample: NDArray[np.intp], limits: Limits) -> Answers:
            codes = self._left_out(sample).codes
            return self.index.search(codes, goal="best", without=sample, columns=columns, limits=limits)

        calibration = Calibration.sample(len(self), self.seed, search, limits)
        if calibration.complete:
            self._calibrations[columns, limits.budget] = calibration
        return calibration

    def witnesses(
        self,
        new: Any,
        max_size: int,
        *,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        budget: int | None = DEFAULT_BUDGET,
    ) -> list[MinimalWitnesses]:
        """For each new row, all its minimal witnesses of at most `max_size` conditions."""
        rows = CodedRows.encode(self.coding, new)
        found = self.index.minimal_witnesses(rows.codes, max_size, limits=Limits(time_limit, n_jobs, budget))
        flat = found.witnesses
        return [
            MinimalWitnesses(
                tuple(rows.witness(row, flat.items(each), float(flat.expected[each])) for each in flat.numbers(row)),
                bool(found.finished[row]),
            )
            for row in range(len(found))
        ]

    def nearest(self, new: Any, *, n_jobs: int | None = None) -> Nearest:
        """The nearest reference row to each new row, by Hamming distance on the columns as they are cut."""
        return Nearest(*self.index.nearest(self.coding.encode(new), limits=Limits(n_jobs=n_jobs)))

    def add(self, rows: Any) -> None:
        """Adds rows. The cut points stay, so no similarity can fall, and scores made earlier do not change."""
        table = as_table(rows)
        coding = self.coding.extended(table)
        codes = _stacked(self.codes, coding.encode(table))
        index = Index(codes, coding.levels, missing=self.index.missing, min_count=self.index.min_count)
        self._hold(coding, index, self.extremes.extended(coding, table, len(self)), self.seed, self.notes)

    def _positions(self, columns: Name | Iterable[Name] | None) -> Columns:
        """Where the named columns are among those in use. A number is a position in the reference's table."""
        if columns is None:
            return None
        names, header = self.coding.names, self.coding.header
        places = {name_key(name): place for place, name in enumerate(names)} | {n: p for p, n in enumerate(names)}
        positions = set()
        for column in [columns] if isinstance(columns, str | int) else columns:
            by_position = not isinstance(column, str) and str(column) not in header and 0 <= column < len(header)
            name = header[int(column)] if by_position else str(column)
            if (place := places.get(name, places.get(name_key(name)))) is None:
                raise InputError(f"The reference compares no column {name!r}. It compares: {listed(names)}.")
            positions.add(place)
        return tuple(sorted(positions))

    def _left_out(self, sample: NDArray[np.intp]) -> CodedRows:
        """Reference rows as they would be coded if they were new."""
        codes, lone = self.codes[sample], self.extremes.lone_cells(self.coding)
        conditions = {
            (place, column): lone[row, column]
            for row, column in lone
            for place in np.flatnonzero(sample == row).tolist()
        }
        for cell in conditions:
            codes[cell] = UNSEEN
        return CodedRows(self.coding, codes, partial(_look_up, conditions))

    def _calibrate_later(self, limits: Limits, columns: Columns) -> Calibration:
        return self.calibration(replace(limits, started=monotonic()), columns)

    def _rare_pairs_later(
        self, codes: Codes, limits: Limits, floor: float, min_seen: int, *, without: Any, columns: Columns
    ) -> RarePairs:
        limits = replace(limits, started=monotonic())
        return self.index.rare_pairs(
            codes, floor=floor, min_seen=min_seen, without=without, columns=columns, limits=limits
        )


def _look_up(cells: Mapping[tuple[int, int], Any], row: int, column: int) -> Any:
    return cells[row, column]


def _stacked(old: Codes, new: Codes) -> Codes:
    if isinstance(old, np.ndarray) and isinstance(new, np.ndarray):
        return np.concatenate([old, new])
    from scipy import sparse

    return sparse.vstack([sparse.csr_array(old), sparse.csr_array(new)], format="csr")
