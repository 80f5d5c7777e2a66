"""CSV and its relatives: cells between commas, semicolons, tabs, bars or blanks."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

from unseen.errors import InputError
from unseen.files import limits
from unseen.files.header import HEAD_ROWS, find_table
from unseen.files.options import ReadingOptions
from unseen.files.records import Layout, Record, to_blocks
from unseen.files.source import Source
from unseen.tables.table import Table

# In order of preference: a comma is the likeliest to stand inside a value, after a blank.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "blanks"}
_HEAD_CHARACTERS = 1 << 20
_DIGITS_APART = re.compile(r" *+(?:[0-9](?:\s++|$))++")


def blocks(source: Source, options: ReadingOptions, rows: int | None) -> Iterator[Table]:
    with source.text(options.encoding) as text:
        head = text.readlines(_HEAD_CHARACTERS)
        if any("\0" in line for line in head[:1]):
            raise InputError(f"{source.name} is not a text table: its first line holds NUL bytes.")
        skip = options.skip or 0
        separator = options.separator or _separator([line for line in head[skip:] if line.strip()], source.suffix)
        layout = Layout(source.name, (), notes=source.encoding_notes(options.encoding), separator=separator)
        if not options.separator and separator != ("\t" if source.suffix in (".tsv", ".tab") else ","):
            layout.notes.append(f"{source.name} is read as separated by {_SEPARATORS[separator]}.")
        records = find_table(_records(chain(head, text), separator, source.name, skip), layout, options, source.suffix)
        limits.check_shape(source.survey.lines - 1, len(layout.names), source.name)
        yield from to_blocks(records, layout, options, rows)


def _records(lines: Iterable[str], separator: str, name: str, skip: int = 0) -> Iterator[Record]:
    if skip:
        lines = ("\n" if number < skip else line for number, line in enumerate(lines))
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    pending: list[str] = []

    def remembered() -> Iterator[str]:
        # The added line makes a quote that is open at the end span two lines, like any other open quote.
        for content in chain(lines, ["\n"]):
            pending.append(content)
            yield content

    line = 1
    try:
        for cells in csv.reader(remembered(), delimiter=separator, skipinitialspace=True):
            if len(pending) > 1 and not _is_well_quoted(pending, separator):
                raise InputError(
                    f'{name}, line {line}: a quote is opened and not closed. Write a quote in a cell as "".'
                )
            yield line, cells
            line += len(pending)
            pending.clear()
    except csv.Error:
        raise InputError(
            f"{name}, line {line}: over the limit of {csv.field_size_limit():,} characters in a cell. "
            "Is a quote left open?"
        ) from None


def _is_well_quoted(lines: list[str], separator: str) -> bool:
    """Whether a row of several lines is one on purpose, and not a stray quote swallowing its neighbours.

    Strict parsing tells, but is not used throughout since it refuses a space after a closing quote.
    """
    unpadded = lines if separator == " " else [re.sub(rf'" +(?={re.escape(separator)}|$)', '"', line) for line in lines]
    try:
        list(csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True


def _separator(head: list[str], suffix: str) -> str:
    """The separator under which the first lines agree best on a number of fields above one."""

    def agreement(separator: str) -> float:
        widths: list[int] = []
        with suppress(InputError):
            widths.extend(len(cells) for _, cells in _records(head[:HEAD_ROWS], separator, "") if cells)
        width, times = Counter(widths[::-1]).most_common(1)[0] if widths else (1, 0)
        if separator == " ":  # Words are set off by blanks too, so these win only over a poor rival.
            likely = suffix not in (".csv", ".tsv") or all(map(_DIGITS_APART.fullmatch, head[:HEAD_ROWS]))
            return 0.6 if width > 1 and times > 0.8 * len(widths) and likely else 0
        return times / len(widths) if width > 1 else 0

    best = max(_SEPARATORS, key=agreement)
    return best if agreement(best) else "\t" if suffix in (".tsv", ".tab") else ","
