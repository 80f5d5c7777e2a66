"""Finding the table in a text file or a sheet: its title, its header and its width."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from unseen.errors import InputError
from unseen.tables import limits
from unseen.tables.dates import parse_date
from unseen.tables.names import header_names, numbered_names
from unseen.tables.numbers import parse_number
from unseen.tables.options import Options
from unseen.tables.values import NO_VALUE

from .records import Layout, Record

HEAD_ROWS = 100
_MOST_TITLE_ROWS = 20
_VOTING_COLUMNS = 200
_ORANGE_TYPES = {"c", "continuous", "d", "discrete", "s", "string", "t", "time"}
_ORANGE_ROLES = {"", "class", "c", "meta", "m", "ignore", "i", "weight", "w"}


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
    if header is None and suffix == ".tab" and _orange_rows(head) > 1:
        header = True
    if header is None:
        header = _is_header(first[:width], [cells for _, cells in head[1:]], options, suffix)
    if header is None:
        raise InputError(
            f"{layout.source}, {layout.unit} {line}: cannot tell whether this is a header or a row of data. "
            "Pass --header or --no-header."
        )
    layout.named = header
    if header:
        layout.names = header_names(first[:width], layout.source)
        head = head[_orange_rows(head) if suffix == ".tab" else 1 :]
    else:
        width = len(first) if any(first[width:]) or len(head) < 2 else width
        layout.names = numbered_names(width)
        if options.header is None:
            layout.notes.append(f"{layout.source} seems to have no header. Its columns are named x1 to x{width}.")
    return _of_width(chain(head, records), layout)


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
                "Quote values that contain the separator, or pass --skip if a title stands above the table."
            )


def _reach(cells: list[str]) -> int:
    """The number of cells up to the last that is not empty."""
    return next((len(cells) - back for back, cell in enumerate(reversed(cells)) if cell.strip()), 0)


def _title_rows(head: list[Record], options: Options) -> int:
    """How many rows stand above the header: short rows, and only if a header follows them."""
    width = Counter(_reach(cells) for _, cells in head[::-1]).most_common(1)[0][0]
    for count, (_, cells) in enumerate(head[:_MOST_TITLE_ROWS]):
        filled = sum(map(bool, cells))
        set_off = any(
            later - earlier > 1 for (earlier, _), (later, _) in zip(head[count:4], head[count + 1 :], strict=False)
        )
        if _reach(cells) < width and (2 * filled <= width or set_off):
            continue
        body = [row for _, row in head[count + 1 :]]
        return (
            count if count and body and (options.header or _is_header(cells[: _reach(cells)], body, options, "")) else 0
        )
    return 0


def _is_datum(cell: str) -> bool:
    return any(parse_number(cell, mark) is not None for mark in ".,") or cell.isdigit() or _is_date(cell)


def _is_date(cell: str) -> bool:
    return cell[-1:].isalnum() and (parse_date(cell, "dmy") is not None or parse_date(cell, "mdy") is not None)


def _is_header(first: list[str], body: list[list[str]], options: Options, suffix: str) -> bool | None:
    """Whether the first row names the columns, or None if it could as well be data."""
    if len(first) > 2 and first[-3:] == [str(n) for n in range(len(first) - 3, len(first))] and first[0] == "0":
        # As pandas writes a frame without names.
        return not any(row[-1:] == first[-1:] for row in body)
    gaps = NO_VALUE | options.markers
    over_data = data = repeated = new = odd = 0
    for position, cell in enumerate(first[:_VOTING_COLUMNS]):
        below = Counter(row[position] for row in body if position < len(row) and row[position] not in gaps)
        if cell in gaps:
            continue
        if _is_datum(cell):
            data += 1
        elif cell in below:
            repeated += 1
        elif below and 2 * sum(map(_is_datum, below)) > len(below):
            over_data += 1
        else:
            new += 1
            odd += 0 < 5 * len(below) <= below.total()
    if over_data > repeated and (over_data >= data or suffix != ".data"):
        return True if over_data >= data or odd else None
    if not data and repeated <= new and suffix != ".data":
        return new > 0
    if repeated or not new or suffix == ".data":
        return False
    return True if odd else None


def _orange_rows(head: list[Record]) -> int:
    """The rows of the header: Orange follows the names with a row of types and a row of roles, which may be blank."""
    if len(head) < 3 or not all(cell in _ORANGE_TYPES or " " in cell for cell in filter(None, head[1][1])):
        return 1
    if any(head[2][1]) and set(head[2][1]) <= _ORANGE_ROLES:
        return 3
    return 2 if head[2][0] == head[1][0] + 2 else 1
