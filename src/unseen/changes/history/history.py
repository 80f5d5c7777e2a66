"""The history: the last batches of a feed, by which the next one is judged."""

import copy
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from unseen.changes.history.findings import CheckResult
from unseen.changes.history.judging import Judged, judged
from unseen.changes.history.lone_values import with_batch, with_values_of
from unseen.changes.history.periods import PERIODS, BatchReader, Period, readers_of, times_of
from unseen.changes.history.saving import locked, snapshot_from_dict, snapshot_to_dict
from unseen.changes.history.snapshot import Snapshot
from unseen.changes.history.streaming import tally_of
from unseen.changes.history.tally import Tally
from unseen.changes.history.usual import LIMIT
from unseen.changes.history.watch import Watch
from unseen.coding.options import ColumnOptions, Kinds, Names, SchemaLike
from unseen.coding.schema import Schema
from unseen.errors import InputError, option
from unseen.files.archive import HISTORY, checking, is_saved, read_content, require, write_content
from unseen.tables.frames import TableLike
from unseen.tables.table import Table, concat
from unseen.text import counted, named
from unseen.writing import StrPath

if TYPE_CHECKING:
    from distributed import Client

FEWEST_BATCHES = 7
MOST_BATCHES = 28
_LEARNED_BATCHES, _LEARNED_ROWS = 14, 1000


class History:
    """The last 28 batches of a feed. A new batch fails if it is further from them than they were from each other.

    Args:
        batches: Tables or their paths, oldest first; a folder, whose files are taken in the order of their names; or
            one table with `time`.
        time: The column of dates by which one table is cut into batches.
        period: "hour", "day", "week", "month" or "year". The default is a day.
        schema: A `Schema` or the path of its file. Its `check` keys exempt a column, or let it only warn.
        columns, ignore, identifier, kinds: As for `Coding.learn`.
        reading: The options of `read_table`, for the batches that are files.

    Attributes:
        notes: The guesses made in reading the past.

    Raises:
        InputError: If fewer than 7 batches have rows.

    >>> history = History("examples/orders")
    >>> print(history.check("examples/orders-tonight.csv"))
    Failed: price is missing in 30% of rows; the last 28 days had 0% to 2.1%.
    """

    def __init__(
        self,
        batches: "Iterable[TableLike | StrPath] | TableLike | StrPath",
        *,
        time: str | None = None,
        period: Period | None = None,
        schema: SchemaLike | None = None,
        columns: Names | None = None,
        ignore: Names | None = None,
        identifier: Names | None = "auto",
        kinds: Kinds | None = None,
        reading: Mapping[str, Any] | None = None,
    ) -> None:
        options = ColumnOptions.among(locals())
        self._reading = dict(reading or {})
        readers, notes = readers_of(batches, time, period, self._reading)
        self.notes = tuple(notes)
        self._period = readers[-1].period if readers else None
        self._batches: list[Snapshot] = []
        self._saved: set[int] = set()
        # The earliest of these only give the others something to be measured against.
        readers = readers[-MOST_BATCHES - FEWEST_BATCHES :]
        self._watch = _learn(readers, options, time)
        for reader in readers:
            self._keep(self._judged(reader), accepted=False)
        check_length(len(self))

    def __len__(self) -> int:
        return len(self._batches)

    def __repr__(self) -> str:
        return f"<History of {len(self)} {self._periods}>"

    def check(
        self, batch: "TableLike | StrPath", *, sensitivity: float = 1, client: "Client | None" = None
    ) -> CheckResult:
        """Judges a batch, and leaves the history as it is.

        Args:
            batch: A table, or the path of one, which is then read in blocks.
            sensitivity: At 2, half the change is a finding. At 0.5, it takes twice the change.
            client: A `distributed.Client`, whose workers then read a Parquet file or folder.

        Returns:
            The result, with `passed` and `findings`.

        >>> History("examples/orders").check("examples/orders-tonight.csv").findings[0].columns
        ('price',)
        """
        return self._judged(BatchReader.of(batch, self._reading), sensitivity, client).result

    def add(self, batch: "TableLike | StrPath", *, client: "Client | None" = None) -> None:
        """Adds a batch as a normal one, so that a lasting change fails only once. The oldest batch then drops out.

        Args:
            batch: As for `check`. If the history holds it already, nothing changes.
            client: As for `check`.

        Raises:
            InputError: If the batch has no rows.

        >>> history = History("examples/orders")
        >>> history.add("examples/orders-tonight.csv")
        """
        reader = BatchReader.of(batch, self._reading)
        self.add_tally(self.tally_of(reader, client), reader)

    def replay(
        self, batches: "Iterable[TableLike | StrPath | BatchReader]", *, sensitivity: float = 1, accept: bool = True
    ) -> Iterator[CheckResult]:
        """Checks each batch and then adds it, as a nightly job does whose every failure is accepted.

        Args:
            batches: Tables or their paths, oldest first.
            sensitivity: As for `check`.
            accept: If False, a failing batch joins as it would in a folder: as an incident, unless the change lasts.

        Returns:
            A result for each batch.

        >>> [result.passed for result in History("examples/orders").replay(["examples/orders-tonight.csv"])]
        [False]
        """
        for batch in batches:
            found = self._judged(BatchReader.of(batch, self._reading), sensitivity)
            self._keep(found, accepted=accept)
            yield found.result

    def save(self, path: StrPath) -> None:
        """Writes the history, whole or not at all. The file holds no value of any identifier.

        If another job has added to the file since this history was loaded from it, those batches are kept too.

        Args:
            path: The file to write.

        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     History("examples/orders").save(pathlib.Path(folder, "orders.history"))
        ...     History.load(pathlib.Path(folder, "orders.history"))
        <History of 28 days>
        """
        with locked(path):
            if self._saved and is_saved(path, HISTORY):
                self._take_in(History.load(path))
            batches = list(map(snapshot_to_dict, self._batches))
            content = {"watch": self._watch.to_dict(), "period": self._period, "batches": batches}
            write_content(content, path, (), HISTORY)
        self._saved = set(map(_digest, self._batches))

    @classmethod
    def load(cls, path: StrPath, *, schema: SchemaLike | None = None, reading: Mapping[str, Any] | None = None) -> Self:
        """Reads a history that `save` wrote.

        Args:
            path: Its file.
            schema: Says anew which of its columns are exempt, only warn, or may be shown.
            reading: The options of `read_table`, for later batches that are files.

        Returns:
            A history that judges as the saved one did.

        Raises:
            InputError: If the file is something else, or is damaged.

        >>> History.load("examples/train.csv")
        Traceback (most recent call last):
        unseen.errors.InputError: examples/train.csv is not a saved history. Make one with: ...
        """
        content, history = read_content(path, HISTORY), cls.__new__(cls)
        with checking(path, HISTORY):
            history._watch, history._period = Watch.from_dict(content["watch"]), content["period"]
            require(history._period in (None, *PERIODS), "periods")
            require(FEWEST_BATCHES <= len(content["batches"]) <= MOST_BATCHES, "batches")
            history._batches = list(map(snapshot_from_dict, content["batches"]))
        history._saved = set(map(_digest, history._batches))
        history._reading, history.notes = dict(reading or {}), ()
        if schema is not None:
            columns = (Schema.load(schema) if isinstance(schema, str | os.PathLike) else schema).columns
            saved, history._watch = history._watch, history._watch.declaring(columns)
            history.notes = tuple(_schema_notes(saved, history._watch))
        return history

    def __copy__(self) -> Self:
        other = type(self).__new__(type(self))
        vars(other).update(vars(self), _batches=copy.copy(self._batches))
        return other

    @property
    def watch(self) -> Watch:
        """What is watched in each column."""
        return self._watch

    def tally_of(self, reader: BatchReader, client: "Client | None" = None) -> Tally:
        """Reads a batch once, for `check_tally` and `add_tally`."""
        return tally_of(reader, self._watch, self._reading, client)

    def check_tally(self, tally: Tally, reader: BatchReader, sensitivity: float = 1) -> CheckResult:
        """As `check`, for a batch that has been read."""
        return self._judge(tally, reader, sensitivity).result

    def add_tally(self, tally: Tally, reader: BatchReader) -> bool:
        """As `add`, for a batch that has been read. Gives False if the history held it already."""
        if not len(tally):
            raise InputError(f"{reader.label or 'The batch'} has no rows, so it cannot join the history.")
        if tally.digests["whole"] in map(_digest, self._batches):
            return False
        self._keep(self._judge(tally, reader, 1), accepted=True)
        return True

    @property
    def _periods(self) -> str:
        days = [each.day for each in self._batches if each.day is not None]
        is_daily = len(days) > 1 and np.median(np.diff(days)) == 1
        return f"{self._period}s" if self._period else "days" if is_daily else "batches"

    def _judged(self, reader: BatchReader, sensitivity: float = 1, client: "Client | None" = None) -> Judged:
        _limit(sensitivity)
        return self._judge(self.tally_of(reader, client), reader, sensitivity)

    def _judge(self, tally: Tally, reader: BatchReader, sensitivity: float) -> Judged:
        if not self._watch.among(self._watch.columns):
            raise InputError("Every column is exempt, so there is nothing to check.")
        past = with_values_of(tally.sample(), self._watch, self._batches) if len(tally) else self._batches
        return judged(tally, reader, self._watch, past, _limit(sensitivity), self._periods)

    def _keep(self, found: Judged, *, accepted: bool) -> None:
        if found.snapshot is not None:
            self._batches = with_batch(self._batches, replace(found.snapshot, accepted=accepted))[-MOST_BATCHES:]
            self._watch = found.watch

    def _take_in(self, stored: "History") -> None:
        """Puts the batches that were added here after those that other jobs have added to the file."""
        theirs = set(map(_digest, stored._batches))
        if theirs & self._saved and theirs - self._saved:
            added = [each for each in self._batches if _digest(each) not in theirs | self._saved]
            batches = stored._batches + added
            if all(each.day is not None for each in batches):
                kept = [each for each in batches if _digest(each) in self._saved]
                batches = kept + sorted((each for each in batches if each not in kept), key=lambda each: each.day or 0)
            self._batches = batches[-MOST_BATCHES:]
            self._watch = replace(self._watch, columns=stored._watch.columns | self._watch.columns)


def _digest(batch: Snapshot) -> int:
    return batch.digests["whole"]


def _schema_notes(saved: Watch, declared: Watch) -> Iterator[str]:
    if unknown := [name for name in declared.columns if name not in saved.columns]:
        yield f"The schema names columns that no batch has had: {named(unknown)}."
    if any((each.check == "off") != (declared[name].check == "off") for name, each in saved.columns.items()):
        yield "The schema changes which columns are exempt, so a replay of the batches so far may go unnoticed."


def _limit(sensitivity: float) -> float:
    if not isinstance(sensitivity, int | float | np.number) or not 0 < sensitivity < np.inf:
        raise InputError(f"{option('sensitivity')} must be a number above 0, but is {sensitivity!r}.")
    return LIMIT / float(sensitivity)


def check_length(batches: int, least: int = FEWEST_BATCHES) -> None:
    if batches < least:
        found = counted(batches, "batch", "batches")
        raise InputError(f"The history has {found} with rows. It takes at least {least} to tell what is usual.")


def _learn(readers: Sequence[BatchReader], options: ColumnOptions, time: str | None) -> Watch:
    """From some rows of the latest batches that have the commonest columns."""
    tables: list[Table] = []
    for reader in reversed(readers):
        if block := reader.first_block():
            tables.insert(0, block.rows_at(np.arange(0, len(block), -(-len(block) // _LEARNED_ROWS))))
        if len(tables) == _LEARNED_BATCHES:
            break
    check_length(len(tables))
    headers = [frozenset(each.names) for each in tables]
    header = max(reversed(headers), key=headers.count)
    tables = [each for each in tables if set(each.names) == header]
    pooled = replace(concat(tables), source=tables[-1].source)
    if time is not None:
        times_of(pooled, time)
    return Watch.learn(pooled, tables, options, None if time is None else pooled.find(time))
