"""Excel workbooks. Cells are taken as they are stored, and then read as a CSV file's would be."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from unseen.errors import InputError, option
from unseen.files import limits
from unseen.files.header import find_table
from unseen.files.options import ReadingOptions
from unseen.files.records import Layout, short_enough, to_blocks
from unseen.files.source import Source
from unseen.tables.cells import cell_text
from unseen.tables.table import Table
from unseen.text import listed

# The place of a cell that has content. An empty cell that only has a style closes its own tag.
_CELL_PLACE = re.compile(rb"""[<:]c\s(?:[^<>]*?\s)??r=["']([A-Z]+)([0-9]+)["'][^<>/]*+>""")
_CHUNK = 1 << 20


def blocks(source: Source, options: ReadingOptions, rows: int | None) -> Iterator[Table]:
    try:
        _check_size(source)
        with source.path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            layout = Layout(source.name, (), separator="\t", unit="row")
            sheet = _sheet(workbook, options.sheet, layout)
    except (CalamineError, zipfile.BadZipFile, zlib.error, NotImplementedError, RuntimeError) as error:
        raise InputError(
            f"{source.name} cannot be read as xlsx ({error}). Save it as xlsx or CSV, with no password."
        ) from None
    if sheet.start is None:
        return
    records = ((line, list(map(cell_text, row))) for line, row in enumerate(sheet.iter_rows(), 1))
    yield from to_blocks(find_table(short_enough(records, layout), layout, options, ".xlsx"), layout, options, rows)


def _check_size(source: Source) -> None:
    """Refuses a workbook that unpacks too far, or whose cells span too large a rectangle, before it is loaded."""
    with zipfile.ZipFile(source.path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(
                f"{source.name} is a zip file, but no xlsx workbook. Unpack it, or save it as xlsx or CSV."
            )
        size = sum(member.file_size for member in archive.infolist())
        limits.check(size, limits.MAX_WORKBOOK_BYTES, "bytes in an unpacked workbook", source.name)
        # Reading every member also proves its stated size, since zipfile stops there and checks the sum.
        for member in archive.infolist():
            with archive.open(member) as file:
                _check_member(file, source.name, is_xml=member.filename.endswith(".xml"))


def _check_member(file: IO[bytes], name: str, *, is_xml: bool) -> None:
    height = width = cells = 0
    tail = b""
    while chunk := file.read(_CHUNK):
        if is_xml and len(chunk) == _CHUNK and b"<" not in chunk:
            limits.check(_CHUNK, limits.MAX_CELL_CHARACTERS, "characters in a cell", name)
        if places := _CELL_PLACE.findall(tail + chunk):
            letters, numbers = map(set, zip(*places, strict=True))
            height, width = max(height, *map(int, numbers)), max(width, *map(_column_number, letters))
        cells += chunk.count(b"</c>")
        limits.check(max(height * width, cells), limits.MAX_SHEET_CELLS, "cells in a sheet", name)
        tail = chunk[-200:]


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _sheet(workbook: CalamineWorkbook, wanted: str | int | None, layout: Layout) -> CalamineSheet:
    names = workbook.sheet_names
    if wanted is not None:
        known = {str(number): name for number, name in enumerate(names, 1)} | {name.casefold(): name for name in names}
        if str(wanted).casefold() not in known:
            raise InputError(f"{layout.source} has no sheet {wanted!r}. Its sheets are {listed(names)}.")
        return workbook.get_sheet_by_name(known[str(wanted).casefold()], load_merged_cells=False)
    shown = [
        workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
        for sheet in workbook.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]
    # A sheet of one row or one column beside a real table is a cover or a note.
    tables = [sheet for sheet in shown if min(sheet.height, sheet.width) > 1] or [s for s in shown if s.height]
    if not tables:
        raise InputError(f"{layout.source} is empty: it has no rows.")
    if len(tables) > 1:
        choices = listed([sheet.name for sheet in tables])
        raise InputError(f"{layout.source} has several sheets: {choices}. Pass {option('sheet')}.")
    if len(names) > 1:
        layout.notes.append(f"{layout.source}: sheet {tables[0].name!r} is read, as the only one with a table.")
    return tables[0]
