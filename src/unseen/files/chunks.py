"""Records as chunks of CSV, JSON Lines or Parquet. A chunk can be made on one machine and written on another."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from unseen.records import Record
from unseen.tables.cells import show, to_json
from unseen.text import printable

Chunk = Any  # `Text`, or a pyarrow table for Parquet.

_FORMULA = re.compile(r"\s*[-=+@\uff1d\uff0b\uff0d\uff20]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"[-+][0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")


def spreadsheet_safe(text: str) -> str:
    """The text, behind an apostrophe if a spreadsheet would take it for a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


class Text(NamedTuple):
    """Some lines, and the header that they need if they come first."""

    header: str
    lines: str


@dataclass(frozen=True)
class Encoder:
    """Makes chunks. An object with `to_list` or `to_dict` is that in JSON, and its text in the other formats.

    Attributes:
        terminal: Whether a terminal will show the text.
        types: For Parquet, the type of each field whose values may not show it: bool, int, float or str.
    """

    format: str | None
    terminal: bool = False
    types: Mapping[str, type] = field(default_factory=dict)

    def chunk(self, records: Iterable[Record], fields: Iterable[str] = ()) -> Chunk:
        """The chunk of these records; `fields` names the columns if there are none."""
        if self.format is None:
            return None
        records = list(records)
        names = list(records[0] if records else fields)
        if self.format == "parquet":
            from unseen.files.parquet_writer import to_arrow

            return to_arrow(records, names, self.types)
        if self.format == "csv":
            return Text(self._csv([names] if names else []), self._csv(record.values() for record in records))
        encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_json_data).encode
        return Text("", "".join([f"{self._inert(encode(_finite(record)))}\n" for record in records]))

    @property
    def _inert(self) -> Callable[[str], str]:
        return printable if self.terminal else str

    def _csv(self, rows: Iterable[Iterable[Any]]) -> str:
        text = io.StringIO()
        columns = map(self._column, zip(*rows, strict=True))
        csv.writer(text, lineterminator="\n").writerows(zip(*columns, strict=True))
        return text.getvalue()

    def _column(self, values: tuple[Any, ...]) -> Iterable[Any]:
        """Plain numbers are left to the csv module. Any other object is turned into text once, however often it is."""
        if set(map(type, values)) <= {int, float, type(None)}:
            return values
        places = list(map(id, values))
        cells = {place: self._cell(value) for place, value in dict(zip(places, values, strict=True)).items()}
        return map(cells.__getitem__, places)

    def _cell(self, value: Any) -> Any:
        if value is None or type(value) in (int, float):
            return value
        if isinstance(value, int | float):
            return show(value)
        # The csv module leaves a lone carriage return unquoted, and readers take it for the end of the row.
        return spreadsheet_safe(self._inert(str(value))).replace("\r\n", "\n").replace("\r", "\n")


def _finite(record: Record) -> Record:
    return {name: to_json(value) if isinstance(value, float) else value for name, value in record.items()}


def _json_data(value: Any) -> Any:
    for method in ("to_list", "to_dict", "item"):
        if hasattr(value, method):
            return getattr(value, method)()
    return to_json(value)
