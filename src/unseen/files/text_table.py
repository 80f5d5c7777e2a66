"""Where the table lies in a text file, found from its first and last lines alone."""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, chain, islice
from typing import IO

from unseen import _core
from unseen.errors import InputError, option
from unseen.files.aligned import Cuts
from unseen.files.footer import TAIL_ROWS, last_line, opens_note
from unseen.files.header import find_start
from unseen.files.options import ReadingOptions
from unseen.files.records import Layout, Record
from unseen.files.separator import HEAD_LINES, SEPARATORS, choose_separator, cuts_of, usual_separator
from unseen.files.source import Source
from unseen.files.splitting import split_records

_CHUNK = 1 << 20
_HEAD_PARTS = 32
_MOST_STARTS = 10
_TAIL_CHARACTERS = 1 << 16
_LEAST_TAIL_ROWS = 3


@dataclass(frozen=True)
class TextTable:
    """A table's layout, and its first and last line of data, counted from 1. Only aligned text has `cuts`."""

    layout: Layout
    first_line: int
    last_line: int
    cuts: Cuts | None


def find_text_table(source: Source, options: ReadingOptions) -> TextTable:
    """Finds the separator, the names and the lines of data. The lines between head and tail are only counted."""
    skip = options.skip or 0
    with source.text(options.encoding) as text:
        deque(islice(text, skip), maxlen=0)
        lines = _first_lines(text)
        layout, cuts = _empty_layout(lines, source, options)
        ending = _ending(source, options, layout.separator, skip + len(lines))
        tail, end = ending or _last_lines(lines, text, layout.separator, skip)
    # Notes that were asked to be left out are not split, and so may hold anything.
    stop = end - (options.skip_footer or 0) if options.skip_footer else None
    quoted = all(line.startswith('"') for line in islice((line for line in lines if not line.startswith("#")), 2))
    with source.text(options.encoding) as text:
        wanted = islice(text, skip, None if stop is None else max(stop, skip))
        records = split_records(wanted, layout.separator, source.name, skip + 1, cuts)
        head = find_start(records, layout, options, source.suffix, quoted=quoted)
        head = head or list(islice(records, 1))
    guessed = not options.separator and layout.separator != usual_separator(source.suffix)
    if guessed and len(layout.names) == 1 and "," in layout.names[0]:
        raise InputError(
            f"{source.name}: cannot tell what separates the cells, since {SEPARATORS[layout.separator]} leave one "
            f"column. Pass {option('separator')}."
        )
    if not options.separator and _are_quoted_whole(layout.names, head):
        raise InputError(
            f"{source.name}: each line is in quotes as a whole, which leaves one column. Remove those quotes, "
            f"or if it is one column, pass {option('separator', ',')}."
        )
    if not head:
        return TextTable(layout, end + 1, end, cuts)
    first = head[0][0]
    # The rows of a wide table are slow to split, and notes are short.
    lengths = accumulate(map(len, reversed(tail)))
    tail = tail[-sum(length < _TAIL_CHARACTERS for length in lengths) - _LEAST_TAIL_ROWS :]
    start = end - len(tail) + 1
    below = _tail_records(tail[max(first - start, 0) :], max(first, start), layout, cuts)
    return TextTable(layout, first, last_line(head, below, layout, options, end), cuts)


def _first_lines(text: IO[str]) -> list[str]:
    """Lines enough to choose a separator by, besides the comments above them."""
    lines: list[str] = []
    for _ in range(_HEAD_PARTS):
        if len(lines) < HEAD_LINES or opens_note(lines[-HEAD_LINES]) or lines[-HEAD_LINES].startswith("#"):
            lines += text.readlines(_CHUNK // _HEAD_PARTS)
    return lines


def _are_quoted_whole(names: tuple[str, ...], head: list[Record]) -> bool:
    """Whether the one name and the cells under it are rows, as a spreadsheet saves a CSV that it did not split."""
    if len(names) != 1 or not head or ", " in names[0]:
        return False
    return any(0 < names[0].count(mark) <= min(cells[0].count(mark) for _, cells in head) for mark in ",;\t")


def _empty_layout(lines: list[str], source: Source, options: ReadingOptions) -> tuple[Layout, Cuts | None]:
    """A layout that has its separator and no names yet, and the cuts if the text is aligned."""
    if any("\0" in line for line in lines[:1]):
        raise InputError(f"{source.name} is not a text table: its first line holds NUL bytes.")
    notes = source.encoding_notes(options.encoding)
    if options.separator:
        separator, cuts = options.separator, cuts_of(lines) if options.separator == " " else None
    else:
        separator, cuts = choose_separator(lines, source.name, source.suffix)
    if cuts:
        notes.append(f"{source.name} is read as columns that are lined up with blanks.")
    elif not options.separator and separator != usual_separator(source.suffix):
        notes.append(f"{source.name} is read as separated by {SEPARATORS[separator]}.")
    return Layout(source.name, (), notes=notes, separator=separator), cuts


def _ending(source: Source, options: ReadingOptions, separator: str, read: int) -> tuple[list[str], int] | None:
    """What `_last_lines` gives, if it can be had from the survey's tail, below the lines already `read`."""
    above = source.survey.above_tail
    if above < read or options.encoding:
        return None
    with source.text(None, tail=True) as text:
        tail, end = _last_lines([], text, separator, above)
    return (tail, end) if len(tail) >= TAIL_ROWS else None


def _last_lines(head: list[str], text: IO[str], separator: str, passed: int) -> tuple[list[str], int]:
    """Some lines that end with the last that has content, and its number. `passed` lines stand above `head`."""
    count = TAIL_ROWS
    blank = " \t\n" + separator
    kept: deque[tuple[str, int]] = deque()
    held = 0
    for chunk in chain(["".join(head)], iter(lambda: text.read(_CHUNK) + text.readline(), "")):
        ends = _core.count_bytes(chunk.encode()).line_feeds
        kept.append((chunk, ends))
        held += ends
        # The newest chunk may end in any number of blank lines, so those before it must hold enough by themselves.
        while len(kept) > 2 and held - ends - kept[0][1] > count and chunk.lstrip(blank):
            _, dropped = kept.popleft()
            held -= dropped
            passed += dropped
    rest = "".join(chunk for chunk, _ in kept)
    content = len(rest.rstrip(blank))
    rest = rest[: rest.find("\n", content) + 1 or None] if content else ""
    *whole, last = rest.rsplit("\n", count + 1)[-count - 1 :]
    lines = [f"{line}\n" for line in whole] + [last] * bool(last)
    return lines, passed + _core.count_bytes(rest.encode()).line_feeds + bool(last)


def _tail_records(lines: list[str], start: int, layout: Layout, cuts: Cuts | None) -> list[Record]:
    """The last rows. The first lines may lie inside a quoted cell, and a fault is left to the reader."""
    for offset in range(min(_MOST_STARTS, len(lines))):
        with suppress(InputError):
            return list(split_records(lines[offset:], layout.separator, layout.source, start + offset, cuts))
    return []
