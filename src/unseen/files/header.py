"""Finding the table in a text file or a sheet: its names, and where its data starts."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise

from unseen.errors import InputError, option
from unseen.files import limits
from unseen.files.body import data_rows, without_blanks
from unseen.files.first_row import SAMPLED_COLUMNS, filled, is_datum, is_header, names_numbers, reach
from unseen.files.footer import TAIL_ROWS, last_line, opens_note
from unseen.files.options import ReadingOptions
from unseen.files.records import Layout, Record, blank_lines_between
from unseen.files.subheader import describing_rows, orange_rows, survey_rows, with_choices
from unseen.files.title import comment_rows, is_comment, title_rows
from unseen.tables.cells import distinct_names, numbered_names

HEAD_ROWS = 100
_MOST_COMMENT_ROWS = 10_000
# The rows of a wide table are slow to split, and fewer tell as much.
_WIDE_HEAD_ROWS = 32


def find_table(records: Iterator[Record], layout: Layout, options: ReadingOptions, suffix: str) -> Iterator[Record]:
    """Fills in the layout's names, and returns the rows of data. This is for rows that are read one by one."""
    head = find_start(records, layout, options, suffix)
    rows = without_blanks(chain(head, records), layout)
    return data_rows(_without_footer(rows, head, layout, options), layout, options)


def find_start(
    records: Iterable[Record], layout: Layout, options: ReadingOptions, suffix: str, *, quoted: bool = False
) -> list[Record]:
    """Fills in the layout's names, and returns the rows of data among those that it took from `records`.

    `quoted` says that each line starts with a quote, as it does where R has written row names.
    """
    head = _head(records, layout, options)
    if options.skip is None:
        head = _without_title(head, layout, options, quoted=quoted)
    header = options.header
    if header is not False and _has_row_names(head, layout, quoted=quoted):
        layout.notes.append(f"{layout.source}: the header lacks a name, so the first column is taken for row names.")
        head[0] = (head[0][0], ["", *head[0][1]])
        header = True
    line, first = head[0]
    width = _width(head)
    known_rows = orange_rows(head) if suffix == ".tab" else survey_rows(head)
    if header is None:
        header = bool(known_rows) or _starts_with_header(head, width, options, suffix)
        if header and any(map(is_datum, first[:HEAD_ROWS])):
            layout.notes.append(
                f"{layout.source}: {layout.unit} {line} is taken for the header, though it has numbers."
            )
            layout.doubts.append(f"{layout.notes[-1]} Pass {option('header', True)} or {option('header', False)}.")
    if header is None:
        raise InputError(
            f"{layout.source}, {layout.unit} {line}: cannot tell whether this is a header or a row of data. "
            f"Pass {option('header', True)} or {option('header', False)}."
        )
    layout.named = header
    if header:
        has_choices = known_rows == 1 and suffix != ".tab"
        layout.names = distinct_names(with_choices(first[:width], head[1][1]) if has_choices else first[:width])
        return _under_header(head, known_rows, layout, options)
    # A file of a few rows may well have a last column that is all missing.
    width = len(first) if len(head) < HEAD_ROWS // 10 else width
    layout.names = numbered_names(width)
    if options.header is None:
        named = f"columns are named x1 to x{width}" if width > 1 else "column is named x1"
        layout.notes.append(f"{layout.source} seems to have no header. Its {named}.")
    return head


def _head(records: Iterable[Record], layout: Layout, options: ReadingOptions) -> list[Record]:
    """The first rows that are not blank, with tidy cells. Comments at the top do not count towards their number."""
    rows = without_blanks((record for record in records if record[0] > (options.skip or 0)), layout)
    head: list[Record] = []
    comments = 0
    for line, cells in rows:
        limits.check(len(cells), limits.MAX_COLUMNS, "columns", layout.source)
        head.append((line, list(map(str.strip, cells))))
        if comments == len(head) - 1 < _MOST_COMMENT_ROWS and is_comment(head[-1]):
            comments += 1
        is_wide = len(cells) > SAMPLED_COLUMNS and cells[-1].strip()
        if len(head) >= (_WIDE_HEAD_ROWS if is_wide else HEAD_ROWS) + comments + (options.skip_after_header or 0):
            break
    if not head:
        raise InputError(f"{layout.source} is empty: it has no rows.")
    return head


def _width(head: list[Record]) -> int:
    """The number of columns. Separators at the end of every row make none, nor do the words of a note."""
    rows = list(head)
    if len(rows) > 2 and any(map(is_datum, rows[1][1])):
        while not any(map(is_datum, rows[-1][1])):
            rows.pop()
    return min(len(head[0][1]), max(reach(cells) for _, cells in rows)) or 1


def _starts_with_header(head: list[Record], width: int, options: ReadingOptions, suffix: str) -> bool | None:
    """As `is_header`. In a short table, units, notes or the header again may outvote the numbers."""
    first, *body = [cells for _, cells in head]
    header = is_header(first[:width], body, options, suffix)
    may_be_outvoted = header is None or (first in body and suffix != ".data")
    if may_be_outvoted and names_numbers(first[:width], [cells for cells in body if any(map(is_datum, cells))]):
        return True
    return header


def _without_title(head: list[Record], layout: Layout, options: ReadingOptions, *, quoted: bool) -> list[Record]:
    kept = head[comment_rows(head, layout) :]
    line, first = kept[0]
    if layout.separator == " " and first[0] == "#" and len(kept) > 1 and len(first) > len(kept[1][1]):
        kept[0] = (line, first[1:])
    if options.header is not False and not survey_rows(kept) and not _has_row_names(kept, layout, quoted=quoted):
        kept = kept[title_rows(kept, layout, options) :]
    if len(kept) < len(head):
        layout.notes.append(f"{layout.source}: what stands above {layout.unit} {kept[0][0]} is taken for a title.")
    return kept


def _has_row_names(head: list[Record], layout: Layout, *, quoted: bool) -> bool:
    """Whether each row starts with a name of its own, for which the header has no cell, as R writes a table."""
    if len({len(cells) for _, cells in head}) == 1:
        return False
    first, *rows = [cells for _, cells in head if not opens_note(cells[0])] or [[]]
    if not rows or not all(first) or any(len(row) != len(first) + 1 for row in rows):
        return False
    labels = [row[0] for row in rows]
    if len(set(filled(labels))) < len(labels) or not any(row[-1] for row in rows) or names_numbers(rows[0], rows[1:]):
        return False
    if quoted:
        return True
    if any(map(is_datum, first)):
        return False
    if len(rows) > 2 and labels == [str(number) for number in range(1, len(rows) + 1)] and len(first) > 1:
        return True
    # Between commas, one field too many may as well be a comma in a value.
    if layout.separator not in ("\t", " ") or not any(map(is_datum, rows[0])) or len(first) < 2:
        return False
    if all(label.isdecimal() and len(label) < 10 for label in labels):
        return all(int(above) < int(below) for above, below in pairwise(labels))
    # Between blanks, two words in a row may be one name.
    two_words = layout.separator == " " and not is_datum(rows[0][1])
    return not two_words and not any(map(is_datum, labels))


def _under_header(head: list[Record], known_rows: int, layout: Layout, options: ReadingOptions) -> list[Record]:
    """The rows of data, without those that say more about the columns."""
    if options.skip_after_header is not None:
        count = _rows_within(head, options.skip_after_header)
    else:
        count = known_rows or describing_rows(head, layout)
    if count:
        first, last = head[1][0], head[count][0]
        rows = f"{layout.unit} {first} is" if count == 1 else f"{layout.unit}s {first} to {last} are"
        layout.notes.append(f"{layout.source}: {rows} taken for part of the header, and passed over.")
        if options.skip_after_header is None and not known_rows:
            choices = f"{option('skip_after_header', last - first + 1)} or {option('skip_after_header', 0)}"
            layout.doubts.append(f"{layout.notes[-1]} Pass {choices}.")
    return head[count + 1 :]


def _rows_within(head: list[Record], wanted: int) -> int:
    """How many of the head's rows are among so many under the header, where blank rows count too."""
    passed = 0
    for count, (above, below) in enumerate(pairwise(head)):
        passed += 1 + blank_lines_between(above, below)
        if passed > wanted:
            return count
    return len(head) - 1


def _without_footer(
    records: Iterator[Record], head: list[Record], layout: Layout, options: ReadingOptions
) -> Iterator[Record]:
    """Holds the last rows back until it is known which of them are data."""
    tail = deque(islice(records, TAIL_ROWS + (options.skip_footer or 0)))
    for record in records:
        yield tail.popleft()
        tail.append(record)
    if tail:
        last = last_line(head, list(tail), layout, options, tail[-1][0])
        yield from (record for record in tail if record[0] <= last)
