"""What a history watches in each column, and how it reads the cells. It is settled from the schema."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray

from unseen._core import Texts
from unseen.changes.row_hashes import Hashes, cell_hashes, number_bits
from unseen.coding.column_schema import CHECKS, KEYS, Check, ColumnSchema
from unseen.coding.guess.names import words_of
from unseen.coding.options import ColumnOptions
from unseen.coding.relations import Relation, learn_relations, relation_from_dict
from unseen.coding.schema import Schema
from unseen.errors import InputError, option
from unseen.files.archive import require
from unseen.tables.cells import cell_text
from unseen.tables.column import Column, Reading, factorize
from unseen.tables.dates import DAY, DateOrder
from unseen.tables.locale import Locale
from unseen.tables.parsing import NO_VALUE, CellError, Values, guess, read
from unseen.tables.table import Table

Use = Literal["key", "category", "number", "time", "calendar", "empty"]
"""A key is an identifier, a counter or free text. A column is empty until it shows a value, which settles its use."""

_PART = r"(?:iso ?)?(?:year|quarter|month|week|day|weekday|weekend|dow|doy|yr|mnth|season|holiday)"
_PART_NAME = re.compile(rf"(?:is )?{_PART}(?: ?of ?(?:the )?{_PART})?(?: (?:name|no|num|number))?")
_ENDS_AS_PART = re.compile(rf"(?!.* per ).* {_PART_NAME.pattern}")
_LARGEST_AMOUNT = 1e100  # An infinity, or the greatest float in its place, is a stray cell.
_LONGEST_VALUE = 100
_MOST_PARTS_IN_A_BATCH = 7  # The days of a week. A column such as birth_year has more values in each batch.


@dataclass(frozen=True)
class Cells:
    """A column as read, one entry for each row. `data` holds floats, or else texts, and means nothing unless valid."""

    data: NDArray[Any]
    missing: NDArray[np.bool_]
    stray: NDArray[np.bool_]

    @cached_property
    def valid(self) -> NDArray[np.bool_]:
        return ~(self.missing | self.stray)

    @cached_property
    def values(self) -> NDArray[Any]:
        return self.data[self.valid]

    @cached_property
    def kept(self) -> NDArray[Any]:
        """The data as a snapshot holds it, with long texts cut short."""
        if self.data.dtype != object or max(map(len, set(self.data.tolist())), default=0) <= _LONGEST_VALUE:
            return self.data
        return np.array([text[:_LONGEST_VALUE] for text in self.data.tolist()], object)

    @cached_property
    def distinct(self) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        """The numbers in order, and the rows of each."""
        return np.unique(self.values, return_counts=True)


@dataclass(frozen=True)
class Watched:
    """One column. Where `check` is "off", nothing is kept of it."""

    name: str
    use: Use = "empty"
    reading: Reading = "text"
    locale: Locale = field(default_factory=Locale)
    check: Check = "fail"
    show: bool = False

    @property
    def is_text(self) -> bool:
        return self.reading in ("text", "boolean")

    def cells(self, table: Table) -> Cells:
        column = self.column(table)
        values = self._read(column)
        data = values.data
        if self.reading == "boolean":
            data = np.array(["false", "true"], object)[data.astype(np.intp)]
        elif self.reading != "text":
            data = np.where(values.valid, data, 0).astype(np.float64)
        filler = "" if self.is_text else 0
        return Cells(
            column.spread(data, filler), column.spread(values.missing, True), column.spread(values.stray, False)
        )

    def hashes(self, table: Table) -> tuple[Hashes, NDArray[np.bool_], NDArray[np.bool_]]:
        """A hash of each row's value and the column's name, or 0 for none; and which rows are missing, and stray."""
        column = self.column(table)
        if self.reading == "text":
            hashes, missing = _text_hashes(column)
            stray = np.zeros(len(missing), bool)
        else:
            values = self._read(column)
            hashes, missing, stray = number_bits(values.data), values.missing, values.stray
            if stray.any():
                hashes[stray] = _text_hashes(replace(column, index=None).take(np.flatnonzero(stray)))[0]
        hashes[missing] = 0
        hashes = column.spread(cell_hashes(hashes, self.name), 0)
        strays = column.spread(stray, False) if stray.any() else np.zeros(len(hashes), bool)
        return hashes, hashes == 0, strays

    def column(self, table: Table) -> Column:
        return table.column(table.position(self.name))

    def _read(self, column: Column) -> Values:
        try:
            values = read(column, self.reading, self.locale)
        except CellError:  # Dates or numbers with two readings, where the past had one, are of another kind.
            missing = np.array([text in NO_VALUE for text in column.texts()], bool)
            return Values(np.zeros(len(missing)), missing, ~missing)
        if self.reading != "number" or values.data.dtype.kind not in "fO":
            return values
        return replace(values, stray=values.stray | (np.abs(values.data) > _LARGEST_AMOUNT).astype(bool))


def _text_hashes(column: Column) -> tuple[Hashes, NDArray[np.bool_]]:
    from unseen.tables.arrow_buffers import from_cells, from_texts

    if column.long:
        pieces = list(column.long.pieces)
    else:
        pieces = [from_cells(column.cells) if column.cells.dtype.kind == "S" else from_texts(column.texts())]
    hashes = Texts(pieces).hashes()
    return np.array(hashes), hashes == Texts([from_texts([""])]).hashes()[0]


@dataclass(frozen=True)
class Watch:
    """All the columns that a history has met, and the relations among them.

    Attributes:
        time: The column that dates a batch, if one does.
    """

    columns: dict[str, Watched]
    relations: tuple[Relation, ...] = ()
    time: str | None = None

    @classmethod
    def learn(cls, pooled: Table, batches: Sequence[Table], options: ColumnOptions, time: str | None) -> Self:
        """From some rows of several batches, both pooled and apart."""
        schema = Schema.of(pooled, options, must_compare=False)
        columns = {each.name: _watched(each, pooled) for each in schema}
        times = [each for each in columns.values() if each.use == "time"]
        if time is None and times:  # The column that moves on most from batch to batch, for its spread within them.
            time = min(times, key=lambda each: _spread_within(each, batches)).name
        parts = [part for each in times for part in _calendar_parts(each.cells(pooled))]
        for name, each in columns.items():
            is_guessed = schema[name].why is not None and each.use in ("category", "number")
            if is_guessed and _is_calendar(each, pooled, batches, parts):
                columns[name] = replace(each, use="calendar")
        return cls(columns, tuple(learn_relations(_without_lone_texts(pooled, columns), schema)), time)

    def extended(self, sample: Table, again: Collection[str] = ()) -> Self:
        """With the sample's new columns, those that were empty so far, and those to guess `again`."""
        names = [name for name in sample.names if self[name].use == "empty" or name in again]
        if not (names := [name for name in names if self[name].check != "off"]):
            return self
        table = sample.select(names)
        table = replace(table, store=tuple(replace(table.column(place), reading=None) for place in range(len(names))))
        try:
            guessed = [_watched(each, table) for each in Schema.of(table, ColumnOptions(), must_compare=False)]
        except ValueError:  # Cells that cannot be read without a word from the user are watched as text.
            guessed = [Watched(name, "key") for name in names]
        found = {each.name: replace(each, check=self[each.name].check, show=self[each.name].show) for each in guessed}
        return replace(self, columns=self.columns | found)

    def declaring(self, columns: Iterable[ColumnSchema]) -> Self:
        """With what a schema says of which columns may fail, which may be shown, and which new ones are keys."""
        found = {}
        for each in columns:
            found[each.name] = own = replace(self[each.name], check=_check_of(each), show=each.show)
            if each.role in KEYS and own.use == "empty":
                found[each.name] = replace(own, use="key")
            elif each.role in KEYS and own.use != "key":
                raise InputError(
                    f"The schema says that {each.name!r} is a key, but the history was made with its values and holds "
                    f"some. Make the history again from the past batches, with {option('schema')}."
                )
        return replace(self, columns=self.columns | found)

    def __getitem__(self, name: str) -> Watched:
        return self.columns.get(name) or Watched(name)

    def among(self, names: Iterable[str]) -> list[Watched]:
        """Those of these columns that are checked."""
        return [self[name] for name in names if self[name].check != "off"]

    def row_hashes(self, table: Table, hashes: dict[str, Hashes] | None = None) -> dict[str, Hashes]:
        """Each row's hash: "whole", without its keys ("keyless"), and without its dates as well ("undated").

        They do not depend on the order of the columns. `hashes` are those of the columns, if they are at hand.
        """
        sums = {part: np.zeros(len(table), np.uint64) for part in ("whole", "keyless", "undated")}
        for each in self.among(table.names):
            cells = each.hashes(table)[0] if hashes is None else hashes[each.name]
            # A column with no values yet may turn out to be a key.
            part = {"key": "whole", "empty": "whole", "time": "keyless", "calendar": "keyless"}.get(each.use, "undated")
            sums[part] += cells
        sums["keyless"] += sums["undated"]
        sums["whole"] += sums["keyless"]
        return sums

    def to_dict(self) -> dict[str, Any]:
        columns = [vars(each) | {"locale": each.locale.to_dict()} for each in self.columns.values()]
        return {"columns": columns, "relations": [each.to_dict() for each in self.relations], "time": self.time}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        columns = [Watched(**(each | {"locale": Locale.from_dict(each["locale"])})) for each in data["columns"]]
        for each in columns:
            is_known = each.use in get_args(Use) and each.reading in get_args(Reading) and each.check in CHECKS
            require(is_known and isinstance(each.name, str) and isinstance(each.show, bool), "columns")
            require({"number": "number", "time": "date"}.get(each.use, each.reading) == each.reading, "columns")
            require(
                each.locale.decimal in (None, *".,") and each.locale.date_order in (None, *get_args(DateOrder)),
                "locales",
            )
            require(each.locale.ambiguous_marks in ("", ",", ".,"), "locales")
        require(data["time"] in [None, *(each.name for each in columns)], "columns")
        relations = tuple(map(relation_from_dict, data["relations"]))
        return cls({each.name: each for each in columns}, relations, data["time"])


def _without_lone_texts(table: Table, columns: dict[str, Watched]) -> Table:
    """A lookup is saved with its values. A text that only one row has shows no relation, and may be private."""
    store = list(map(table.column, range(len(table.names))))
    for place, each in enumerate(map(columns.get, table.names)):
        if each and each.use == "category" and each.reading == "text":
            texts, index = factorize(each.cells(table).data.tolist())
            if (is_lone := np.bincount(index) == 1).any():
                kept = np.where(is_lone, "", np.array(texts, object))
                store[place] = Column(kept, index, each.locale, "text", store[place].declared)
    return replace(table, store=tuple(store))


def _check_of(column: ColumnSchema) -> Check:
    return "off" if column.role == "ignore" else column.check or "fail"


def _watched(column: ColumnSchema, table: Table) -> Watched:
    cells = table.column(table.position(column.name))
    watched = Watched(column.name, "empty", "text", cells.locale, _check_of(column), column.show)
    if watched.check == "off":
        return watched
    if replace(watched, reading=guess(cells)).cells(table).missing.all():
        return replace(watched, use="key") if column.role in KEYS else watched
    is_declared = column.why is None and column.kind in ("number", "date")
    watched = replace(watched, reading=column.kind if is_declared else guess(cells))  # type: ignore[arg-type]
    if column.role == "time" and watched.reading != "date":
        return replace(watched, use="calendar")  # Such as 20240131 or 2024-01.
    if column.role in KEYS or column.kind == "category" or watched.is_text:
        is_plain = watched.reading != "date" and not watched.cells(table).stray.any()
        use: Use = "key" if column.role in KEYS else "category"
        return replace(watched, use=use, reading=watched.reading if is_plain else "text")
    return replace(watched, use="time" if watched.reading == "date" else "number")


def _spread_within(column: Watched, batches: Sequence[Table]) -> tuple[bool, float]:
    found = [values for batch in batches if len(values := column.cells(batch).values)]
    moves_on = len(found) == len(batches) and np.median(found[-1]) > np.median(found[0])
    return not moves_on, float(np.median([np.ptp(values) for values in found] or [0]))


def _calendar_parts(times: Cells) -> list[NDArray[np.float64]]:
    """The year, quarter, month, day and hour of each row, its day of the year, and its weekday in four numberings."""
    days = np.where(times.valid, times.data, 0).astype("datetime64[us]").astype("datetime64[D]")
    months, years = days.astype("datetime64[M]"), days.astype("datetime64[Y]")
    month, weekday = (months - years).astype(int), (days.astype(int) + 3) % 7
    parts = [years.astype(int) + 1970, month // 3 + 1, month + 1, (days - months).astype(int) + 1]
    parts += [(days - years).astype(int) + 1, weekday, weekday + 1, (weekday + 1) % 7, (weekday + 1) % 7 + 1]
    parts.append(times.data % DAY // (DAY // 24))
    return [np.where(times.valid, part, np.nan) for part in parts]


def _is_calendar(column: Watched, pooled: Table, batches: Sequence[Table], parts: list[NDArray[np.float64]]) -> bool:
    """Whether it is named as a part of a date, equals one, or is a stamp: one value in a batch, another in the next."""
    words = words_of(column.name)
    if _PART_NAME.fullmatch(words):
        return True
    each = [set(map(cell_text, np.unique(column.cells(batch).values)[:100].tolist())) for batch in batches]
    if _ENDS_AS_PART.fullmatch(words) and np.median(list(map(len, each))) <= _MOST_PARTS_IN_A_BATCH:
        return True
    stamps = [min(values) for values, batch in zip(each, batches, strict=True) if len(values) == 1 < len(batch)]
    if 2 * len(stamps) > len(batches) and len(set(stamps)) > 2:
        return True
    cells = column.cells(pooled)
    varies = not column.is_text and len(set().union(*each)) > 1
    return varies and any(np.array_equal(cells.values, part[cells.valid]) for part in parts)
