"""What stands above a table's header: comments and titles."""

from collections import Counter

from unseen.errors import InputError, option
from unseen.files.first_row import filled, is_datum, is_header, names_numbers, reach
from unseen.files.options import ReadingOptions
from unseen.files.records import Layout, Record, gaps_above

_MOST_TITLE_ROWS = 20


def is_comment(record: Record) -> bool:
    """Whether a row starts with # or //, as a comment does, and as some names and values do."""
    return record[1][0].lstrip().startswith(("#", "//"))


def comment_rows(head: list[Record], layout: Layout) -> int:
    """How many of the first rows are comments. One as wide as the table may be its header, or data."""
    count = next((count for count, record in enumerate(head) if not is_comment(record)), 0)
    if not count:
        return 0
    first, *body = [cells for _, cells in head[count:]]
    width = _usual_reach(head[count:])
    if all(first[1:width]) and head[count - 1][1][0] != "#" and names_numbers(first, body):
        return count
    while count:
        cells = head[count - 1][1]
        # Between blanks, the # before a header is a cell of its own.
        cells = cells[1:] if layout.separator == " " and cells[0] == "#" else cells
        if not cells:
            break
        # A name such as "# of rooms" stands above numbers.
        is_phrase = len(cells[0].split()) > (4 if is_datum(first[0]) else 2)
        is_prose = cells[0].startswith(("# ", "##", "// ")) and (": " in cells[0] or is_phrase or width == 1)
        if is_prose or cells[0].endswith(":") or width not in (len(cells), reach(cells)):
            break
        if 2 * len(filled(cells)) <= width:
            break
        count -= 1
        if not any(map(is_datum, cells)) and width > 1:
            break
    return count


def title_rows(head: list[Record], layout: Layout, options: ReadingOptions) -> int:
    """How many rows stand above the header."""
    count = _short_rows(head, options)
    return _rows_above_full_header(head, count, layout) or count


def _usual_reach(head: list[Record]) -> int:
    """The width of the table: the commonest among rows of several cells, which titles and notes seldom are."""
    reaches = [reach(cells) for _, cells in reversed(head)]
    several = [each for each in reaches if each > 1]
    return Counter(several if len(several) > 2 else reaches).most_common(1)[0][0]


def _short_rows(head: list[Record], options: ReadingOptions) -> int:
    """The rows that end before the table does, and only if a header follows them."""
    width = _usual_reach(head)
    count = next(count for count, (_, cells) in enumerate(head) if reach(cells) >= width)
    titles, first, body = head[:count], head[count][1], [cells for _, cells in head[count + 1 :]]
    if not 0 < count <= _MOST_TITLE_ROWS or not body:
        return 0
    first = first[: reach(first)]
    # A row nearly as wide as the table may be a header that lacks a name. Only a sure header below makes it a title.
    set_off = head[count][0] - head[0][0] > count
    if set_off or all(2 * len(filled(cells)) <= width for _, cells in titles):
        return count if options.header or is_header(first, body, options) else 0
    return count if names_numbers(first, body) else 0


def _rows_above_full_header(head: list[Record], start: int, layout: Layout) -> int:
    """Titles that reach as far as the table, but have gaps or are set off, above a sure header with no gap."""
    width = _usual_reach(head)
    rows = [cells for _, cells in head]
    gaps = gaps_above(head)
    for count in range(start, min(_MOST_TITLE_ROWS + 1, len(rows) - 1)):
        cells, body = rows[count][:width], rows[count + 1 :]
        if reach(rows[count]) != width or not all(cells) or len(set(cells)) < width - 1:
            continue
        above = rows[start:count]
        # The header of pandas lacks only its first name.
        whole = [row for row in above if reach(row) == width and all(row[1:width])]
        set_off = gaps[count] and not any(gaps[count + 1 : count + 3])
        if not above or (whole and not set_off) or cells in above:
            continue
        # Above words alone, the header is sure only where a title is already under way in sentences.
        under_way = start > 0 and all(len(row[0].split()) > 2 for row in above) and not any(map(is_datum, cells))
        if not under_way and not names_numbers(cells, body):
            continue
        if any(cell == other for row in body for cell, other in zip(cells, row, strict=False)):
            break
        has_data = any(2 * len(filled(row)) > width and any(map(is_datum, row)) for row in above)
        if not whole and not has_data:
            return count
        if set_off and whole and all(row[0].endswith(":") or len(row[0].split()) > 2 for row in whole):
            return count
        if set_off:
            raise InputError(
                f"{layout.source}, {layout.unit} {head[count][0]}: this looks like a header, but rows stand above it. "
                f"Pass {option('skip', head[count][0] - 1)} to start here, or {option('skip', 0)} to start at the top."
            )
        break
    return 0
