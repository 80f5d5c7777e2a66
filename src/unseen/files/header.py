"""Finding the table in a text file or a sheet: its title, its header and its width."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from unseen.errors import InputError, option
from unseen.files import limits
from unseen.files.options import ReadingOptions
from unseen.files.records import Layout, Record
from unseen.tables.cells import header_names, numbered_names
from unseen.tables.dates import parse_date
from unseen.tables.numbers import parse_number
from unseen.tables.parsing import NO_VALUE

_VOTING_COLUMNS = 200
_ORANGE_TYPES = {"c", "continuous", "d", "discrete", "s", "string", "t", "time"}
_ORANGE_ROLES = {"", "class", "c", "meta", "m", "ignore", "i", "weight", "w"}

HEAD_ROWS = 100
_MOST_TITLE_ROWS = 20
_RULE = re.compile(r":?-{3,}:?")
_TOTAL = re.compile(r"(?:grand )?(?:totals?|sum|summe|gesamt):?", re.IGNORECASE)


def is_header(first: list[str], body: list[list[str]], options: ReadingOptions, suffix: str = "") -> bool | None:
    """Whether the first row names the columns, or None if it could as well be data."""
    if suffix != ".data" and _numbers_the_columns(first, body):
        return True
    gaps = NO_VALUE | options.markers
    votes = Counter(
        _vote(cell, Counter(row[position] for row in body if position < len(row) and row[position] not in gaps))
        for position, cell in enumerate(first[:_VOTING_COLUMNS])
        if cell not in gaps
    )
    data, repeated, above_data, odd = votes["datum"], votes["repeated"], votes["above data"], votes["odd"]
    words = above_data + odd + votes["word"]
    if above_data > repeated and above_data >= data:
        return True
    if suffix != ".data" and not data and _letters_the_columns(first):
        return True
    # A header repeats none of its own cells, and seldom one of the cells below it.
    if suffix == ".data" or not words or (data and (repeated or not body)) or repeated > 2 * words:
        return False
    if repeated > words and len(set(first)) < len(first):
        return False
    return True if (odd and not repeated) or (not data and 3 * repeated <= words) else None


def names_numbers(first: list[str], body: list[list[str]]) -> bool:
    """Whether the row is all words, and one of them stands above numbers or dates: the surest sign of a header."""
    below = [
        Counter(row[position] for row in body if position < len(row))
        for position in range(len(first))[:_VOTING_COLUMNS]
    ]
    votes = set(map(_vote, first, below))
    return "above data" in votes and "datum" not in votes


def _vote(cell: str, below: Counter[str]) -> str:
    """What a cell of the first row looks like, beside the cells below it."""
    if is_datum(cell):
        return "datum"
    if 2 * sum(map(is_datum, below)) > len(below):
        return "above data"
    if cell in below:
        return "repeated"
    # A word that never returns is odd above a few values that do.
    return "odd" if 0 < 5 * len(below) <= below.total() else "word"


def is_datum(cell: str) -> bool:
    """Whether a cell is a number, a code of digits or a date."""
    if cell.isdigit() or any(parse_number(cell, mark) is not None for mark in ".,"):
        return True
    return parse_date(cell, "dmy") is not None or parse_date(cell, "mdy") is not None


def _numbers_the_columns(first: list[str], body: list[list[str]]) -> bool:
    """Whether the row counts up, as in `0,1,2,target` or `country,2020,2021`, and the rows below do not."""
    places = [position for position, cell in enumerate(first) if cell.isascii() and cell.isdigit() and len(cell) < 9]
    if any(is_datum(cell) and not cell.isdigit() for cell in first[:_VOTING_COLUMNS]):
        return False
    if len(places) < 2 or not body or not _counts_up(first, places):
        return False
    start, end = int(first[places[0]]), first[places[-1]]
    last = [row[places[-1]] for row in body if places[-1] < len(row)]
    unlike = not any(cell.isdigit() and len(cell) == len(end) for cell in last)
    if unlike and 1800 < start < 2200:  # Years, whatever the rows below do.
        return True
    # The rows of a Latin square or a list of permutations start in the same way.
    if any(_counts_up(row, places) or sorted(row) == sorted(first) for row in body):
        return False
    if len(places) > 4:
        return end not in last
    # So short a run may be chance, unless it stands above bits or fractions, or the column holds no such numbers.
    columns = [[cell for cell in column if cell] for column in zip(*body, strict=False)]
    bits = all(cell in ("0", "1") for column in columns for cell in column)
    fractions = any(column and all("." in cell for cell in column) for column in columns[: places[-1] + 1])
    if len(places) > 2 and ((start == 0 and (bits or fractions)) or (start == 1 and bits and len(body) > 1)):
        return True
    return unlike and len(last) > 4 and (start == 0 or start > 1800)


def _letters_the_columns(first: list[str]) -> bool:
    """Whether the row starts `a,b,c` or `A,B,C`, which name columns even where they are values too."""
    return [cell.lower() for cell in first[:3]] == list("abc")[: max(2, len(first))] and len(set(first)) == len(first)


def _counts_up(row: list[str], places: list[int]) -> bool:
    cells = [row[position] for position in places if position < len(row)]
    return (
        bool(cells) and cells[0].isdecimal() and cells == [str(int(cells[0][:9]) + step) for step in range(len(places))]
    )


def header_rows(head: list[Record]) -> int:
    """The rows of the header: Orange follows the names with a row of types and a row of roles, which may be blank."""
    if len(head) < 3 or not all(cell in _ORANGE_TYPES or " " in cell for cell in filter(None, head[1][1])):
        return 1
    if any(head[2][1]) and set(head[2][1]) <= _ORANGE_ROLES:
        return 3
    return 2 if head[2][0] == head[1][0] + 2 else 1


def find_table(records: Iterator[Record], layout: Layout, options: ReadingOptions, suffix: str) -> Iterator[Record]:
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
            f"Pass {option('header', True)} or {option('header', False)}."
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
                f"Quote values that contain the separator, pass {option('separator')}, "
                f"or pass {option('skip')} if there is a title."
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
                f"Delete it, or pass {option('skip', 0)} to take every row as data."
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
            f"Delete it, or pass {option('skip', 0)} to take every row as data."
        )
    yield last


def _reach(cells: list[str]) -> int:
    """The number of cells up to the last that is not empty."""
    return next((len(cells) - back for back, cell in enumerate(reversed(cells)) if cell.strip()), 0)


def _title_rows(head: list[Record], options: ReadingOptions) -> int:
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
