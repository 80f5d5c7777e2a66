"""--format and -o: every row of a result, as CSV or JSON Lines."""

import csv
import io
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import IO, Any

import click

from unseen.errors import InputError
from unseen.report.text import printable
from unseen.tables.cells import show, to_json
from unseen.tables.writing import check_output, replacing, spreadsheet_safe

Record = Mapping[str, Any]
Write = Callable[[Iterable[Record]], None]

_SUFFIXES = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}
_NOT_TEXT = (".xlsx", ".xls", ".gz", ".zip", ".parquet", ".html")


@dataclass(frozen=True)
class Output:
    """Where a command's rows go, if anywhere."""

    format: str | None
    path: str | None

    @property
    def wants_rows(self) -> bool:
        return self.format is not None

    @property
    def wants_view(self) -> bool:
        """Whether standard output is free for the readable summary."""
        return self.format is None or self.path is not None

    @contextmanager
    def rows(self, inputs: Iterable[str | None], fields: Sequence[str] = ()) -> Iterator[Write]:
        """Gives a function that writes records, as often as it is called. A file appears whole or not at all.

        Enter it before any long work, so that a bad path is refused at once. In a record, an object with `to_list`
        or `to_dict` is that in JSON and its text in CSV. `fields` is the CSV header if there is no record.
        """
        if self.format is None:
            yield lambda records: None
            return
        with _standard_output() if self.path is None else replacing(self.path, inputs=inputs) as file:
            writer = _Writer(file, self.format)
            yield writer.write
            writer.start(fields)


def output_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds --format and -o, and passes them as `output`."""

    @click.option("--format", "format_", type=click.Choice(["csv", "jsonl"]), help="Write every row in this format.")
    @click.option("-o", "--output", "path", metavar="FILE", help="Write every row to this file: CSV, or .jsonl.")
    @wraps(command)
    def gathered(*args: Any, format_: str | None, path: str | None, **kwargs: Any) -> Any:
        if path is not None:
            suffix = Path(path).suffix.lower()
            if format_ is None and suffix in _NOT_TEXT:
                raise InputError(f"Cannot write {suffix} files: name a .csv or .jsonl file.")
            format_ = format_ or _SUFFIXES.get(suffix, "csv")
            if path == "-":
                path = None
            else:
                check_output(path)
        return command(*args, output=Output(format_, path), **kwargs)

    return gathered


@contextmanager
def _standard_output() -> Iterator[IO[str]]:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    yield sys.stdout


class _Writer:
    def __init__(self, file: IO[str], format: str) -> None:
        self.file, self.started = file, False
        self.csv = csv.writer(file, lineterminator="\n") if format == "csv" else None
        self.inert: Callable[[str], str] = printable if file.isatty() else str
        self.json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_json_data)

    def start(self, fields: Iterable[str]) -> None:
        if self.csv and not self.started and (header := [self._cell(name) for name in fields]):
            self.csv.writerow(header)
        self.started = True

    def write(self, records: Iterable[Record]) -> None:
        for record in records:
            if self.csv:
                if not self.started:
                    self.start(record)
                self.csv.writerow(map(self._cell, record.values()))
            else:
                self.file.write(self.inert(self.json.encode(record)) + "\n")
        self.file.flush()

    def _cell(self, value: Any) -> str:
        if value is None:
            return ""
        if isinstance(value, int | float):
            return show(value)
        # The csv module leaves a lone carriage return unquoted, and readers take it for the end of the row.
        return spreadsheet_safe(self.inert(str(value))).replace("\r\n", "\n").replace("\r", "\n")


def _json_data(value: Any) -> Any:
    for method in ("to_list", "to_dict", "item"):
        if hasattr(value, method):
            return getattr(value, method)()
    return to_json(value)
