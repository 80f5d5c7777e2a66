"""What a history keeps of a batch: enough to compare later batches against it, and no value of any key."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from itertools import repeat
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from unseen.changes.history.tally import Tally, lots
from unseen.changes.history.watch import Cells, Watch, Watched
from unseen.changes.row_hashes import Hashes
from unseen.tables.dates import DAY
from unseen.tables.table import Table

Shares: TypeAlias = dict[Any, float]

POINTS = np.array([0, 0.01, *np.arange(1, 20) / 20, 0.99, 1])
LEAST, LOWEST, LOW, MIDDLE, HIGH, HIGHEST, MOST = 0, 1, 3, 11, 19, 21, 22
"""Among the points, the places of the ends and of the 1%, 10%, 50%, 90% and 99% points."""

_NINES = [sign * (10**digits - 1) for digits in range(2, 10) for sign in (1, -1)]
FILLERS = np.sort([0, -1, -9, *_NINES, 99.9, 999.9, 9999.9])
"""The numbers that customarily stand for "none". Their shares are always kept."""

MOST_VALUES = 250
KEPT_HASHES = 1024
NO_LEVEL = 255
RANKS = 8
_MOST_NUMBERS = 32
_PAIRED_ROWS = 512
_MOST_PAIRED_COLUMNS = 32
_FORMED_DATES = 1000
_KEY_GRID = 32
_SERIAL = re.compile(r"[^0-9]*([0-9]{1,15})")
_FORMS = [(re.compile(letters), sign) for letters, sign in (("[a-z]", "a"), ("[A-Z]", "A"), ("[0-9]", "9"))]


@dataclass(frozen=True, eq=False)
class ColumnSnapshot:
    """One column of one batch.

    Attributes:
        count: How many of the sampled cells have a value.
        values, forms: The shares of the commonest values, and of each set of character classes.
        points: For numbers and times, the `POINTS`. For a numbered key, its ends, rounded so that they name no row.
        step: The usual distance between neighbouring numbers.
        hours: For times, the share of each hour of the day.
    """

    reading: str
    count: int
    values: Shares = field(default_factory=dict)
    forms: Shares = field(default_factory=dict)
    points: tuple[float, ...] = ()
    step: float = 0.0
    hours: tuple[float, ...] = ()


@dataclass(eq=False)
class Snapshot:
    """One batch.

    Attributes:
        label: The name of its file or period, if it has one.
        day: Its date, in days since 1970, if it has one.
        hashes: The smallest hashes of its rows, without their keys, and without their dates as well.
        levels: For the pairs, the levels of some rows in each column: an eighth of the batch, or a place in `values`.
        ties: How strongly each pair of the columns in `levels` was tied.
        metrics: The value of each metric, by its key.
        unusual: The keys of the metrics that were out of the usual range.
        accepted: Whether the user took it for normal, whatever was found.
    """

    label: str
    rows: int
    names: tuple[str, ...]
    day: int | None = None
    columns: dict[str, ColumnSnapshot] = field(default_factory=dict)
    digests: dict[str, int] = field(default_factory=dict)
    hashes: dict[str, Hashes] = field(default_factory=dict)
    levels: dict[str, NDArray[np.uint8]] = field(default_factory=dict)
    ties: NDArray[np.float32] = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    metrics: dict[str, float] = field(default_factory=dict)
    unusual: frozenset[str] = frozenset()
    accepted: bool = False


@dataclass(eq=False)
class WatchedBatch:
    """A batch that is at hand: its tally, and its sample as the watch reads it."""

    tally: Tally
    watch: Watch
    sample: Table

    @cached_property
    def watched(self) -> list[Watched]:
        return self.watch.among(self.tally.names)

    @cached_property
    def cells(self) -> dict[str, Cells]:
        return {each.name: each.cells(self.sample) for each in self.watched}

    @cached_property
    def columns(self) -> dict[str, ColumnSnapshot]:
        return {each.name: _column_snapshot(each, self.cells[each.name], self.sample) for each in self.watched}

    @cached_property
    def levels(self) -> dict[str, NDArray[np.uint8]]:
        """The levels of the whole sample. Ranks within the batch are blind to a trend or a unit, as ties should be."""
        varied = [each for each in self.watched if len(self.columns[each.name].values) > 1]
        paired = [each for each in varied if each.use in ("category", "number")][:_MOST_PAIRED_COLUMNS]
        return {each.name: _levels(each, self.cells[each.name], self.columns[each.name]) for each in paired}

    def some_rows(self, most: int) -> NDArray[np.intp]:
        """So many rows of the sample, as if drawn at random and in a random order."""
        return np.argsort(lots(-np.arange(len(self.sample))))[:most]

    def snapshot(self, label: str, day: int | None) -> Snapshot:
        """`day` is for a batch whose columns do not date it."""
        tally, kept = self.tally, self.some_rows(_PAIRED_ROWS)
        if (time := self.columns.get(self.watch.time or "")) and time.hours:
            day = int(time.points[MIDDLE] // DAY)
        hashes = {part: tally.row_sketches[part].hashes[:KEPT_HASHES].copy() for part in ("keyless", "undated")}
        levels = {name: each[kept] for name, each in self.levels.items()}
        return Snapshot(label, len(tally), tally.names, day, self.columns, tally.digests, hashes, levels)

    @classmethod
    def of(cls, tally: Tally, watch: Watch, again: frozenset[str] = frozenset()) -> Self:
        sample = tally.sample()
        return cls(tally, watch.extended(sample, again), sample)


def form_of(text: str) -> str:
    """The character classes of a text: a, A and 9, é for any other letter, and each sign for itself."""
    found = set(text.translate(_CLASSES))
    return "".join(
        sorted(found if text.isascii() else {"é" if each > "~" and each.isalpha() else each for each in found})
    )


_CLASSES = {code: sign for letters, sign in _FORMS for code in range(128) if letters.match(chr(code))}


def written(column: Watched, table: Table, cells: Cells) -> NDArray[Any] | None:
    """The texts of a column of text or of written dates, one for each row."""
    if column.reading == "text":
        return cells.data
    source = column.column(table)
    return source.spread(np.array(source.texts(), object), "") if column.reading == "date" and source.is_text else None


def serial_numbers(column: Watched, cells: Cells) -> NDArray[np.float64] | None:
    """The numbers of a key such as 1007 or INV-1007, sorted and without repeats."""
    if not column.is_text:
        return cells.distinct[0]
    matches = list(map(_SERIAL.fullmatch, set(cells.values.tolist())))
    numbers = [float(match[1]) for match in matches if match]
    return np.unique(numbers) if 2 * len(numbers) > len(matches) else None


def _column_snapshot(column: Watched, cells: Cells, sample: Table) -> ColumnSnapshot:
    count = len(cells.values)
    found: dict[str, Any] = {}
    if not count or column.use in ("calendar", "empty"):
        return ColumnSnapshot(column.reading, count)
    if (texts := written(column, sample, cells)) is not None:
        forms: Counter[str] = Counter()
        some = texts[cells.valid][:: 1 if column.is_text else -(-count // _FORMED_DATES)].tolist()
        for text, times in Counter(some).items():
            forms[form_of(text)] += times
        found["forms"] = _commonest(forms, len(some), MOST_VALUES)
    if column.use == "key":
        if (numbers := serial_numbers(column, cells)) is not None and len(numbers) > 1:
            low, high = np.quantile(numbers, POINTS[[LOWEST, HIGHEST]])
            grid = (high - low) / _KEY_GRID * np.pi  # Its multiples are never whole numbers.
            found["points"] = (float(np.floor(low / grid) * grid), float(np.ceil(high / grid) * grid))
    elif column.is_text:
        found["values"] = _commonest(Counter(cells.kept[cells.valid].tolist()), count, MOST_VALUES)
    else:
        distinct, counts = cells.distinct
        is_category = column.use == "category"
        top = np.argsort(-counts, kind="stable")[: MOST_VALUES if is_category else _MOST_NUMBERS]
        if not is_category:
            top = np.append(top, fillers_among(distinct))
        found["values"] = dict(zip(distinct[top].tolist(), (counts[top] / count).tolist(), strict=True))
        if not is_category:
            found["points"] = tuple(np.quantile(cells.values, POINTS, method="nearest").tolist())
            found["step"] = float(np.median(np.diff(distinct))) if len(distinct) > 1 else 0.0
        if column.use == "time":
            found["hours"] = tuple((np.bincount(hours_of(cells.values), minlength=24) / count).tolist())
    return ColumnSnapshot(column.reading, count, **found)


def fillers_among(distinct: NDArray[np.float64]) -> NDArray[np.intp]:
    """The places of the `FILLERS`."""
    return np.flatnonzero(FILLERS.take(FILLERS.searchsorted(distinct), mode="clip") == distinct)


def hours_of(times: NDArray[np.float64]) -> NDArray[np.intp]:
    return (times % DAY // (DAY // 24)).astype(np.intp)


def _commonest(counts: Counter[str], total: int, most: int) -> Shares:
    ordered = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    return {value: count / total for value, count in ordered[:most]}


def _levels(column: Watched, cells: Cells, snapshot: ColumnSnapshot) -> NDArray[np.uint8]:
    levels = np.full(len(cells.data), NO_LEVEL, np.uint8)
    if column.use == "category":
        places = {value: place for place, value in enumerate(snapshot.values)}
        levels[cells.valid] = list(map(places.get, cells.kept[cells.valid].tolist(), repeat(NO_LEVEL)))
    else:
        _, places_of, counts = np.unique(cells.values, return_inverse=True, return_counts=True)
        levels[cells.valid] = ((counts.cumsum() - (counts + 1) // 2) * RANKS // snapshot.count)[places_of]
    return levels
