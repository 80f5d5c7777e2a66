"""Finding the table in a text file or a sheet: its title, its header and its width."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from unseen.errors import InputError
from unseen.tables import limits
from unseen.tables.names import header_names, numbered_names
from unseen.tables.options import Options

from .header import header_rows, is_datum, is_header, names_numbers
from .records import Layout, Record

HEAD_ROWS = 100
_MOST_TITLE_ROWS = 20
_RULE = re.compile(r":?-{3,}:?")
_TOTAL = re.compile(r"(?:grand )?(?:totals?|sum|summe|gesamt):?", re.IGNORECASE)


def find_table(records: Iterator[Record], layout: Layout, options: Options, suffix: str) -> Iterator[Record]:
    """Fills in the layout's names, and returns the rows of data."""
    records = _filled(records, layout, options.skip or 0)
    head = []
    for line, cells in islice(records, HEAD_ROWS):
        limits.check(len(cells), limits.MAX_COLUMNS, "columns", layout.source)
        head.append((line, [cell.strip() for cell in cells]))
    if not head:
        raise InputError(f"{layout.source} is empty: it has no rows.")
    titles = _title_rows(head, options) if options.skip is None and options.header is not False else 0
    if titles:
        layout.notes.append(f"{layout.source}: what stands above {layout.unit} {head[titles][0]} is taken for a title.")
    head = head[titles:]
    line, first = head[0]
    # Separators at the end of every row make no column.
    width = min(len(first), max(_reach(cells) for _, cells in head)) or 1
    header = options.header
    if header is None and suffix == ".tab" and header_rows(head) > 1:
        header = True
    if header is None:
        header = is_header(first[:width], [cells for _, cells in head[1:]], options, suffix)
    if header is None:
        raise InputError(
            f"{layout.source}, {layout.unit} {line}: cannot tell whether this is a header or a row of data. "
            "Pass --header or --no-header."
        )
    layout.named = header
    if header:
        layout.names = header_names(first[:width], layout.source)
        if options.header is None and any(map(is_datum, first[:HEAD_ROWS])):
            layout.notes.append(
                f"{layout.source}: {layout.unit} {line} is taken for the header, though it has numbers."
            )
        head = head[header_rows(head) if suffix == ".tab" else 1 :]
        if head and width > 1 and all(map(_RULE.fullmatch, filter(None, head[0][1]))):
            layout.notes.append(
                f"{layout.source}: {layout.unit} {head.pop(0)[0]} is taken for a rule under the header."
            )
    else:
        # A file of a few rows may well have a last column that is all missing.
        width = len(first) if len(head) < HEAD_ROWS // 10 else width
        layout.names = numbered_names(width)
        if options.header is None:
            named = f"columns are named x1 to x{width}" if width > 1 else "column is named x1"
            layout.notes.append(f"{layout.source} seems to have no header. Its {named}.")
    rows = _of_width(chain(head, records), layout)
    if width == 1:
        rows = _noting_gaps(rows, layout)
    if options.skip is not None:
        return rows
    # A row of data may well equal a header such as A,B,C or 0,1,2.
    if header and width > 1 and any(len(cell) > 1 and not is_datum(cell) for cell in first):
        rows = _without_second_header(rows, layout, first[:width])
    return _without_totals(rows, layout, head)


def _filled(records: Iterator[Record], layout: Layout, skip: int) -> Iterator[Record]:
    """Leaves out blank rows. A lone empty cell in quotes is how a table of one column writes a missing value."""
    noted = False
    for record in records:
        line, cells = record
        if line <= skip or not cells:
            continue
        if cells[0].strip() or "".join(cells).strip() or (cells == [""] and len(layout.names) < 2 and line > 1):
            yield record
        elif len(cells) > 1 and not noted:
            layout.notes.append(f"{layout.source}: rows with every cell empty are left out, from {layout.unit} {line}.")
            noted = True


def _of_width(records: Iterator[Record], layout: Layout) -> Iterator[Record]:
    width = len(layout.names)
    for record in records:
        line, cells = record
        if len(cells) == width:
            yield record
        elif len(cells) > width and not "".join(cells[width:]).strip():
            yield line, cells[:width]
        elif cells != [""]:
            model = "the header" if layout.named else "the first row"
            place = f"{layout.source}, {layout.unit} {line}"
            if len(cells) < width:
                raise InputError(
                    f"{place}: {len(cells)} field{'s' * (len(cells) > 1)}, but {model} has {width}. Column "
                    f"{layout.names[len(cells)]!r} has no cell; write a missing value as an empty one."
                )
            raise InputError(
                f"{place}: {_reach(cells)} fields, but {model} has {width}, ending at column {layout.names[-1]!r}. "
                "Quote values that contain the separator, pass --separator, or pass --skip if there is a title."
            )


def _noting_gaps(records: Iterator[Record], layout: Layout) -> Iterator[Record]:
    """Tells of the first blank line between the rows of one column, where it may have been meant as an empty cell."""
    following = None
    for line, cells in records:
        gap = following is not None and line > following
        if gap:
            layout.notes.append(
                f"{layout.source}: blank lines are left out, from {layout.unit} {following}. "
                "Write a missing value as ?."
            )
        yield line, cells
        if gap:
            break
        following = line + 1 + cells[0].count("\n")
    yield from records


def _without_second_header(records: Iterator[Record], layout: Layout, header: list[str]) -> Iterator[Record]:
    """Refuses the header of a file that was appended whole, whose names would pass for values."""
    for record in records:
        line, cells = record
        if cells[-1].strip() == header[-1] and [cell.strip("\ufeff ") for cell in cells] == header:
            raise InputError(
                f"{layout.source}, {layout.unit} {line}: this repeats the header. "
                "Delete it, or pass --skip 0 to take every row as data."
            )
        yield record


def _without_totals(records: Iterator[Record], layout: Layout, head: list[Record]) -> Iterator[Record]:
    """Refuses a last row of totals, which would pass for an extreme row and stretch every range."""
    last = next(records, None)
    if last is None:
        return
    for record in records:
        yield last
        last = record
    label, *rest = [cell.strip() for cell in last[1] if cell.strip()] or [""]
    is_value = any(label in cells for line, cells in head if line != last[0])
    if _TOTAL.fullmatch(label) and not is_value and rest and all(map(is_datum, rest)):
        raise InputError(
            f"{layout.source}, {layout.unit} {last[0]}: this looks like a row of totals. "
            "Delete it, or pass --skip 0 to take every row as data."
        )
    yield last


def _reach(cells: list[str]) -> int:
    """The number of cells up to the last that is not empty."""
    return next((len(cells) - back for back, cell in enumerate(reversed(cells)) if cell.strip()), 0)


def _title_rows(head: list[Record], options: Options) -> int:
    """How many rows stand above the header: short rows, and only if a header follows them."""
    width = Counter(_reach(cells) for _, cells in head[::-1]).most_common(1)[0][0]
    count = next(count for count, (_, cells) in enumerate(head) if _reach(cells) >= width)
    titles, first, body = head[:count], head[count][1], [cells for _, cells in head[count + 1 :]]
    if not 0 < count <= _MOST_TITLE_ROWS or not body:
        return 0
    first = first[: _reach(first)]
    # A row nearly as wide as the table may be a header that lacks a name. Only a sure header below makes it a title.
    set_off = head[count][0] - head[0][0] > count
    if set_off or all(2 * sum(map(bool, cells)) <= width for _, cells in titles):
        return count if options.header or is_header(first, body, options) else 0
    return count if names_numbers(first, body) else 0
