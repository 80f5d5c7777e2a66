"""The reference: the table that rows are compared with."""

from collections.abc import Callable, Mapping
from copy import copy
from functools import partial
from typing import TYPE_CHECKING, Any, Self, cast, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unseen.errors import InputError, option, whole_number
from unseen.limits import DEFAULT_BUDGET, Limits, Progress
from unseen.parallel.partitions import Partitioned, is_dask_frame, map_partitions
from unseen.search.answers import Answers, RarePairs
from unseen.search.calibration import Calibration
from unseen.search.index import Index
from unseen.search.scores import FIELD_TYPES, CodedRows, Nearest, Scores
from unseen.search.storing import codes_from_data, codes_to_data, ends_from_data, ends_to_data
from unseen.search.witness import MinimalWitnesses
from unseen.tables import UNSEEN, Codes, Coding, ColumnOptions, Condition, Table, TableLike, as_table
from unseen.tables.cells import name_key
from unseen.tables.ends import ColumnEnds
from unseen.tables.learning import cut_note
from unseen.tables.options import Cuts, Kinds, Missing, Name, Names
from unseen.text import listed

if TYPE_CHECKING:
    import dask.dataframe
    import pandas
    from distributed import Client

Columns = tuple[int, ...] | None
"""Positions among the columns that a reference compares, or None for all."""


class Reference:
    """A table that new rows are compared with.

    Categories are compared by value, numbers and dates with many values are cut into intervals, and identifiers are
    left out.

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

    Attributes:
        notes: The guesses that were made.
        coding: How each column is read.

    >>> train = [{"sex": "female", "pregnant": "yes"}, {"sex": "male", "pregnant": "no"}]
    >>> print(Reference(train).score([{"sex": "male", "pregnant": "yes"}]).witness(0))
    sex = male and pregnant = yes
    """

    def __init__(
        self,
        data: TableLike,
        *,
        label: Name | None = None,
        columns: Names | None = None,
        ignore: Names | None = (),
        identifier: Names | None = "auto",
        kinds: Kinds | None = None,
        cuts: Cuts | None = None,
        bins: int = 4,
        missing: Missing = "value",
        min_count: int = 1,
        seed: int = 0,
    ) -> None:
        options = ColumnOptions.among(locals())
        table = as_table(data)
        if not len(table):
            raise InputError(f"{table.source} has no rows to compare with.")
        if whole_number("min_count", min_count, 1) > len(table):
            raise InputError(
                f"{option('min_count')} is {min_count:,}, but {table.source} has only {len(table):,} rows."
            )
        coding = Coding.of(table, options)
        extremes = ColumnEnds({}).extended(coding, table, 0)  # Before the codes exist, for a lower peak of memory.
        index = Index(coding.encode_narrow(table), coding.levels, missing=missing, min_count=min_count)
        self._hold(coding, index, extremes, seed, table.notes)
        if coding.cut_whole_numbers:
            self.notes += (cut_note(coding.cut_whole_numbers),)

    def to_dict(self) -> dict[str, Any]:
        """The reference as JSON data. It contains the coded rows, so guard it as you do the table.

        Returns:
            What `from_dict` takes.

        >>> Reference.from_dict(Reference(["00", "11"]).to_dict())
        <Reference of 2 rows and 2 columns: 'x1', 'x2'>
        """
        return {
            "coding": self.coding.to_dict(),
            "extremes": ends_to_data(self.extremes),
            "codes": codes_to_data(self.index.codes),
            "missing": self.index.missing,
            "min_count": self.index.min_count,
            "seed": self.seed,
            "notes": list(self.notes),
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """The inverse of `to_dict`, which has an example.

        Args:
            data: What `to_dict` gave. A saved model keeps only the coding, extremes and codes; the rest have defaults.

        Returns:
            A reference that gives the same scores.

        Raises:
            ValueError: If the codes or the extremes do not fit the coding.
        """
        coding = Coding.from_dict(data["coding"])
        codes = codes_from_data(data["codes"], coding.levels)
        extremes = ends_from_data(data["extremes"], coding, codes.shape[0])
        index = Index(codes, coding.levels, missing=data.get("missing", "value"), min_count=data.get("min_count", 1))
        reference = cls.__new__(cls)
        reference._hold(coding, index, extremes, data.get("seed", 0), tuple(data.get("notes", ())))
        return reference

    def _hold(self, coding: Coding, index: Index, extremes: ColumnEnds, seed: int, notes: tuple[str, ...] = ()) -> None:
        self.coding, self.index, self.seed = coding, index, whole_number("seed", seed, 0)
        self.notes = tuple(dict.fromkeys(notes + coding.notes))
        self.extremes = extremes
        self._calibrations: dict[tuple[Columns, int | None], Calibration] = {}

    @property
    def codes(self) -> Codes:
        """The coded rows as int32. `index.codes` holds them in what may be a narrower type."""
        return self.index.codes.astype(np.int32, copy=False)

    def __len__(self) -> int:
        return len(self.index)

    def __repr__(self) -> str:
        return f"<Reference of {len(self):,} rows and {len(self.coding.names):,} columns: {listed(self.coding.names)}>"

    @overload
    def score(
        self,
        new: Partitioned,
        *,
        columns: Names | None = None,
        n_jobs: int | None = None,
        budget: int | None = DEFAULT_BUDGET,
    ) -> "dask.dataframe.DataFrame": ...
    @overload
    def score(
        self,
        new: TableLike,
        *,
        columns: Names | None = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        budget: int | None = DEFAULT_BUDGET,
        progress: Progress | None = None,
        client: "Client | None" = None,
    ) -> Scores: ...
    def score(
        self,
        new: TableLike,
        *,
        columns: Names | None = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        budget: int | None = DEFAULT_BUDGET,
        progress: Progress | None = None,
        client: "Client | None" = None,
    ) -> "Scores | dask.dataframe.DataFrame":
        """The similarity and witness of each new row. A search that is cut short gives proven bounds.

        Args:
            new: A table with the reference's columns, in any order. Other columns are ignored.
            columns: Restricts the similarity to these columns.
            time_limit: Seconds for the whole search. P-values and rare pairs get as long again when first used.
            n_jobs: Threads; by default one per processor.
            budget: Steps of work for each row; None for no limit. Unlike a clock, it gives the same result every time.
            progress: Called with the rows done and their total.
            client: A `distributed.Client`, whose workers then search the rows, with the same result.

        Returns:
            `Scores`. A Dask data frame gives a lazy Dask data frame, with its partitions and index and the columns of
            `Scores.to_frame`. Like any other, that runs wherever it is computed.

        >>> Reference(["00", "11"]).score(["11", "01"]).similarity.tolist()
        [2, 1]
        """
        limits = Limits(time_limit, n_jobs, budget, progress)
        chosen = self._positions(columns)
        if not is_dask_frame(new):
            return self.score_block(self._checked(new), limits, chosen, client=client)
        if time_limit is not None or progress is not None:
            raise InputError("A Dask data frame is scored later, so it takes a budget but no time_limit or progress.")
        self.coding.encode(new._meta)  # A missing column shows before any long work.
        self.calibration(limits, chosen)  # It travels with the reference.
        return map_partitions(partial(_score_partition, chosen, budget), self, new)

    def score_block(
        self,
        block: TableLike,
        limits: Limits,
        columns: Columns = None,
        *,
        client: "Client | None" = None,
        calibration: Calibration | None = None,
    ) -> Scores:
        """The one call behind `score`, each partition of a Dask data frame, and each block of `unseen score`.

        Args:
            calibration: For a block of a longer table, the sample that all blocks share. Their time limit is shared
                too, so the rare pairs get no clock of their own.
        """
        rows = CodedRows.encode(self.coding, block)
        answers = self.index.best_witnesses(rows.codes, columns, limits, client)
        if calibration is None:
            return self.scores(rows, answers, limits, columns)
        rare_pairs = partial(self._rare_pairs, rows.codes, limits.with_grace, None, columns)
        return Scores(rows, answers, lambda: calibration, rare_pairs)

    def leave_one_out(
        self,
        rows: ArrayLike | None = None,
        *,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        budget: int | None = DEFAULT_BUDGET,
        progress: Progress | None = None,
    ) -> Scores:
        """Scores each reference row against all the others, as `score` would if it were new.

        Args:
            rows: The positions of the rows to score; by default all.
            time_limit: Seconds for the whole search.
            n_jobs: Threads; by default one per processor.
            budget: Steps of work for each row; None for no limit.
            progress: Called with the rows done and their total.

        Returns:
            `Scores`, in the order of `rows`.

        >>> Reference(["00", "00", "11"]).leave_one_out().seen.tolist()
        [True, True, False]
        """
        limits = Limits(time_limit, n_jobs, budget, progress)
        sample = np.arange(len(self))
        sample = sample if rows is None else sample.take(np.asarray(rows, np.intp))
        coded = self._left_out(sample)
        answers = self.index.search(coded.codes, goal="best", without=sample, limits=limits)
        return self.scores(coded, answers, limits, without=sample)

    def scores(
        self,
        rows: CodedRows,
        answers: Answers,
        limits: Limits,
        columns: Columns = None,
        without: NDArray[np.intp] | None = None,
    ) -> Scores:
        """Wraps what a search of this reference's index found."""
        # What is computed later must be about the reference as it is now, and must not hold the caller's callback.
        now, limits = copy(self), limits.without_progress()
        calibration = partial(now._calibrate_later, limits, columns)
        rare_pairs = partial(now._rare_pairs, rows.codes, limits.restarted, without, columns)
        return Scores(rows, answers, calibration, rare_pairs)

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
        new: TableLike,
        max_size: int,
        *,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        budget: int | None = DEFAULT_BUDGET,
    ) -> list[MinimalWitnesses]:
        """For each new row, all its minimal witnesses of at most `max_size` conditions.

        Args:
            new: A table with the reference's columns.
            max_size: The most conditions that a witness may have.
            time_limit: Seconds for the whole search.
            n_jobs: Threads; by default one per processor.
            budget: Steps of work for each row; None for no limit.

        Returns:
            A `MinimalWitnesses` for each row.

        >>> Reference(["000", "111"]).witnesses(["011"], max_size=2)[0].witnesses
        (<Witness: x1 = 0 and x2 = 1>, <Witness: x1 = 0 and x3 = 1>)
        """
        rows = CodedRows.encode(self.coding, self._checked(new))
        answers = self.index.minimal_witnesses(rows.codes, max_size, limits=Limits(time_limit, n_jobs, budget))
        flat = answers.witnesses
        return [
            MinimalWitnesses(
                tuple(rows.witness(row, flat.items(each), float(flat.expected[each])) for each in flat.numbers(row)),
                bool(answers.finished[row]),
            )
            for row in range(len(answers))
        ]

    def nearest(self, new: TableLike, *, n_jobs: int | None = None) -> Nearest:
        """The nearest reference row to each new row, by Hamming distance on the columns as they are cut.

        Args:
            new: A table with the reference's columns.
            n_jobs: Threads; by default one per processor.

        Returns:
            The position of each row's first nearest reference row, and its distance.

        >>> Reference(["000", "111"]).nearest(["011"]).distance.tolist()
        [1]
        """
        codes = self.coding.encode(self._checked(new), mark_later=True)
        return Nearest(*self.index.nearest(codes, limits=Limits(n_jobs=n_jobs)))

    def add(self, rows: TableLike) -> None:
        """Adds rows. The cut points stay, so no similarity can fall, and scores made earlier do not change.

        Args:
            rows: A table with the reference's columns.

        >>> reference = Reference(["00", "11"])
        >>> reference.add(["01"])
        >>> reference.score(["01"]).seen.tolist()
        [True]
        """
        table = as_table(rows)
        coding = self.coding.extended(table)
        codes = _stacked(self.codes, coding.encode(table))
        index = Index(codes, coding.levels, missing=self.index.missing, min_count=self.index.min_count)
        self._hold(coding, index, self.extremes.extended(coding, table, len(self)), self.seed, self.notes)

    def _checked(self, new: TableLike) -> Table:
        table = as_table(new)
        self.coding.check_kinds(table)
        return table

    def _positions(self, columns: Names | None) -> Columns:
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
        codes, lone = self.index.codes[sample].astype(np.int32), self.extremes.lone_cells(self.coding)
        conditions = {
            (place, column): lone[row, column]
            for row, column in lone
            for place in np.flatnonzero(sample == row).tolist()
        }
        for cell in conditions:
            codes[cell] = UNSEEN
        return CodedRows(self.coding, codes, partial(_look_up, conditions))

    def _calibrate_later(self, limits: Limits, columns: Columns) -> Calibration:
        return self.calibration(limits.restarted(), columns)

    def _rare_pairs(
        self,
        codes: Codes,
        limits: Callable[[], Limits],
        without: NDArray[np.intp] | None,
        columns: Columns,
        floor: float,
        min_seen: int,
    ) -> RarePairs:
        return self.index.rare_pairs(
            codes, floor=floor, min_seen=min_seen, without=without, columns=columns, limits=limits()
        )


def _score_partition(
    columns: Columns, budget: int | None, reference: Reference, partition: "pandas.DataFrame"
) -> "pandas.DataFrame":
    limits = Limits(n_jobs=1, budget=budget)  # Dask runs a partition on each of its threads already.
    frame = cast("pandas.DataFrame", reference.score_block(partition, limits, columns).to_frame())
    # Without rows, pandas cannot tell that a column holds text.
    text = {name: "string" for name in frame.columns if FIELD_TYPES.get(name, str) is str}
    return frame.set_axis(partition.index).astype(text)


def _look_up(cells: Mapping[tuple[int, int], Condition], row: int, column: int) -> Condition:
    return cells[row, column]


def _stacked(old: Codes, new: Codes) -> Codes:
    if isinstance(old, np.ndarray) and isinstance(new, np.ndarray):
        return np.concatenate([old, new])
    from scipy import sparse

    return sparse.vstack([sparse.csr_array(old), sparse.csr_array(new)], format="csr")
