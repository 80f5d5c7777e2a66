"""The rows between a table's header and its footnotes: which to pass over, and which to refuse."""

import re
from collections.abc import Iterable, Iterator

from unseen.errors import InputError, option
from unseen.files.first_row import is_datum, reach
from unseen.files.options import ReadingOptions
from unseen.files.records import Layout, Record
from unseen.tables.cells import header_cell

_COMMENT = re.compile(r"#+ +[^\W\d]")


def data_rows(records: Iterable[Record], layout: Layout, options: ReadingOptions) -> Iterator[Record]:
    """The records that hold data, each with one cell for each name."""
    rows = _of_width(without_blanks(records, layout), layout)
    if len(layout.names) == 1:
        rows = _noting_gaps(rows, layout)
    header = repeats_header(layout, options)
    return _without_second_header(rows, layout, header) if header else rows


def repeats_header(layout: Layout, options: ReadingOptions) -> list[str] | None:
    """The cells of a row that repeats the header, or None if such a row may be data, as A,B,C or 0,1,2 may."""
    if options.skip is not None or not layout.named or len(layout.names) < 2:
        return None
    header = [header_cell(name, position) for position, name in enumerate(layout.names)]
    return header if any(len(cell) > 1 and not is_datum(cell) for cell in header) else None


def without_blanks(records: Iterable[Record], layout: Layout) -> Iterator[Record]:
    """Leaves out blank rows. A lone empty cell in quotes is how a table of one column writes a missing value."""
    for record in records:
        line, cells = record
        if not cells:
            continue
        if cells[0].strip() or "".join(cells).strip() or (cells == [""] and len(layout.names) < 2 and line > 1):
            yield record
        elif len(cells) > 1:
            _note_once(layout, f"{layout.source}: rows with every cell empty are left out, from {layout.unit}", line)


def _note_once(layout: Layout, opening: str, line: int, advice: str = "") -> None:
    if not any(note.startswith(opening) for note in layout.notes):
        layout.notes.append(f"{opening} {line}.{advice}")


def _of_width(records: Iterator[Record], layout: Layout) -> Iterator[Record]:
    width = len(layout.names)
    for record in records:
        line, cells = record
        if len(cells) >= width > 1 and cells[0].startswith("#") and reach(cells) == 1 and _COMMENT.match(cells[0]):
            cells = cells[:1]  # A spreadsheet has padded the comment.
        if len(cells) == width:
            yield record
        elif len(cells) > width and not "".join(cells[width:]).strip():
            yield line, cells[:width]
        elif _COMMENT.match(" ".join(cells[:2]) if layout.separator == " " else cells[0]):
            _note_once(layout, f"{layout.source}: comments after # are left out, from {layout.unit}", line)
        elif cells != [""]:
            model = "the header" if layout.named else "the first row"
            place = f"{layout.source}, {layout.unit} {line}"
            if len(cells) < width:
                raise InputError(
                    f"{place}: {len(cells)} field{'s' * (len(cells) > 1)}, but {model} has {width}. Column "
                    f"{layout.names[len(cells)]!r} has no cell; write a missing value as an empty one. "
                    f"If notes follow the table, pass {option('skip_footer')}."
                )
            if layout.separator == " ":
                raise InputError(
                    f"{place}: {reach(cells)} fields, but {model} has {width}. If there are blanks inside cells, "
                    "put those cells in quotes, or save the table as CSV."
                )
            raise InputError(
                f"{place}: {reach(cells)} fields, but {model} has {width}, ending at column {layout.names[-1]!r}. "
                f"Quote values that contain the separator, pass {option('separator')}, "
                f"or pass {option('skip')} if there is a title."
            )


def _noting_gaps(records: Iterator[Record], layout: Layout) -> Iterator[Record]:
    """Tells of the first blank line between the rows of one column, where it may have been meant as an empty cell."""
    following = None
    for line, cells in records:
        gap = following is not None and line > following
        if gap and following:
            opening = f"{layout.source}: blank lines are left out, from {layout.unit}"
            _note_once(layout, opening, following, " Write a missing value as ?.")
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
