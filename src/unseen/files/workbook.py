"""Workbooks: xlsx, xls, xlsb and ods. Cells are taken as they are stored, and then read as a CSV file's would be."""

import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from xml.parsers.expat import ExpatError

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from unseen.errors import InputError, option
from unseen.files import limits
from unseen.files.formats import not_read
from unseen.files.header import find_table
from unseen.files.options import ReadingOptions
from unseen.files.records import Layout, Record, short_enough, to_blocks
from unseen.files.source import Source
from unseen.files.workbook_scan import Merge, scan
from unseen.tables.cells import cell_text
from unseen.tables.table import Table
from unseen.text import listed

_FAILURES = (CalamineError, zipfile.BadZipFile, zlib.error, ExpatError, EOFError, ValueError, RuntimeError)


def blocks(source: Source, options: ReadingOptions, rows: int | None) -> Iterator[Table]:
    layout = Layout(source.name, (), separator="\t", unit="row")
    with _failing_clearly(source):
        scanned = scan(source)
        with source.path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            sheet = _sheet(workbook, options.sheet, layout, merged=scanned is None)
        merges = _within(sheet, sheet.merged_cell_ranges if scanned is None else scanned[sheet.name], source.name)
    if sheet.start is None:
        return
    records = ((line, list(map(cell_text, row))) for line, row in enumerate(sheet.iter_rows(), 1))
    records_of_data = find_table(_filled_down(short_enough(records, layout), merges), layout, options, ".xlsx")
    # Only rows of data are filled across: a title that spans the table would pass for its header.
    yield from to_blocks(_filled_across(records_of_data, merges), layout, options, rows)


@contextmanager
def _failing_clearly(source: Source) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except BaseException as error:
        # A panic in the library's Rust is no Exception, and its class cannot be imported.
        if not isinstance(error, _FAILURES) and type(error).__name__ != "PanicException":
            raise
        # Office's older files, and its encrypted ones, list their parts in UTF-16.
        content = b"" if source.head.startswith(b"PK") else source.path.read_bytes()
        if isinstance(error, PasswordError) or "EncryptedPackage".encode("utf-16-le") in content:
            raise InputError(f"{source.name} is an encrypted workbook. Save it with no password.") from None
        if "WordDocument".encode("utf-16-le") in content:
            raise not_read(source.name, "a Word document") from None
        raise InputError(
            f"{source.name} cannot be read as a workbook ({error}). Save it as xlsx or CSV, with no password."
        ) from None


def _within(sheet: CalamineSheet, merges: list[Merge], name: str) -> list[Merge]:
    """The merges cut to the sheet's rectangle, with columns counted from its left edge as in its rows."""
    if sheet.start is None or sheet.end is None:
        return []
    edge, (last_row, last_column) = sheet.start[1], sheet.end
    merges = [
        ((top, left - edge), (min(bottom, last_row), min(right, last_column) - edge))
        for (top, left), (bottom, right) in merges
        if top <= min(bottom, last_row) and edge <= left <= min(right, last_column)
    ]
    cells = sum((bottom - top + 1) * (right - left + 1) for (top, left), (bottom, right) in merges)
    limits.check(cells, limits.MAX_SHEET_CELLS, "cells in a sheet", name)
    return merges


def _filled_down(records: Iterator[Record], merges: list[Merge]) -> Iterator[Record]:
    """Repeats a merged cell's value in each of its rows. A row that is merged whole with the one above is no row."""
    continued = defaultdict(list)
    for (top, left), (bottom, _) in merges:
        for row in range(top + 1, bottom + 1):
            continued[row + 1].append(left)
    above: list[str] = []
    for line, cells in records:
        filled = cells.copy()
        for column in continued.get(line, ()):
            filled[column] = above[column]
        is_same_row = len(cells) > 1 and filled == above and not any(cells)
        yield line, [] if is_same_row and any(above) else filled.copy()
        above = filled


def _filled_across(records: Iterator[Record], merges: list[Merge]) -> Iterator[Record]:
    """Repeats a merged cell's value in each of its columns."""
    spans = defaultdict(list)
    for (top, left), (bottom, right) in merges:
        for row in range(top, bottom + 1) if right > left else ():
            spans[row + 1].append((left, right))
    for line, cells in records:
        for left, right in spans.get(line, ()):
            for column in range(left + 1, min(right + 1, len(cells))):
                cells[column] = cells[left]
        yield line, cells


def _sheet(workbook: CalamineWorkbook, wanted: str | int | None, layout: Layout, *, merged: bool) -> CalamineSheet:
    names = workbook.sheet_names
    if wanted is not None:
        known = {str(number): name for number, name in enumerate(names, 1)} | {name.casefold(): name for name in names}
        if str(wanted).casefold() not in known:
            raise InputError(f"{layout.source} has no sheet {wanted!r}. Its sheets are {listed(names)}.")
        return workbook.get_sheet_by_name(known[str(wanted).casefold()], load_merged_cells=merged)
    shown = [
        workbook.get_sheet_by_name(sheet.name, load_merged_cells=merged)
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
