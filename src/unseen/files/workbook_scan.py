"""A pass over a workbook before it is loaded. The library sets memory aside for a sheet's whole rectangle."""

import re
import zipfile
from collections import defaultdict
from typing import IO, TypeAlias
from xml.parsers import expat

from unseen.files import limits
from unseen.files.source import Source

# The first and last (row, column) of merged cells, from 0.
Merge: TypeAlias = tuple[tuple[int, int], tuple[int, int]]

# The place of a cell that has content. An empty cell that only has a style closes its own tag.
_CELL_PLACE = re.compile(rb"""[<:]c\s(?:[^<>]*?\s)??r=["']([A-Z]+)([0-9]+)["'][^<>/]*+>""")
_CHUNK = 1 << 20
_XLSB_ROW = 0
_XLSB_FILLED_CELLS = range(2, 12)


def scan(source: Source) -> dict[str, list[Merge]] | None:
    """Refuses a workbook that unpacks too far, or whose cells span too large a rectangle.

    Returns:
        For ods, the merged cells of each sheet, which the library does not give. Otherwise None.
    """
    if not source.head.startswith(b"PK"):  # An xls file is not packed, and its sheets end at 65,536 by 256.
        limits.check(source.path.stat().st_size, limits.MAX_WORKBOOK_BYTES, "bytes in a workbook", source.name)
        return None
    merges = None
    with zipfile.ZipFile(source.path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.check(size, limits.MAX_WORKBOOK_BYTES, "bytes in an unpacked workbook", source.name)
        # Reading every member also proves its stated size, since zipfile stops there and checks the sum.
        for member in archive.infolist():
            with archive.open(member) as file:
                if member.filename == "content.xml":
                    merges = _OpenDocument(source.name).scan(file)
                elif re.search(r"(?i)sheets/[^/]*\.bin$", member.filename):
                    _check_xlsb(file.read(), source.name)
                else:
                    _check_xlsx(file, source.name, is_xml=member.filename.endswith(".xml"))
    return merges


def _check_cells(cells: int, name: str) -> None:
    limits.check(cells, limits.MAX_SHEET_CELLS, "cells in a sheet", name)


def _check_xlsx(file: IO[bytes], name: str, *, is_xml: bool) -> None:
    height = width = cells = 0
    tail = b""
    while chunk := file.read(_CHUNK):
        if is_xml and len(chunk) == _CHUNK and b"<" not in chunk:
            limits.check(_CHUNK, limits.MAX_CELL_CHARACTERS, "characters in a cell", name)
        if places := _CELL_PLACE.findall(tail + chunk):
            letters, numbers = map(set, zip(*places, strict=True))
            height, width = max(height, *map(int, numbers)), max(width, *map(_column_number, letters))
        cells += chunk.count(b"</c>")
        _check_cells(max(height * width, cells), name)
        tail = chunk[-200:]


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _check_xlsb(sheet: bytes, name: str) -> None:
    """Each record is a type, a length and a body. The body of a row or a cell starts with its number."""
    position = row = height = width = 0
    while position < len(sheet):
        kind, position = _seven_bit_number(sheet, position)
        length, position = _seven_bit_number(sheet, position)
        number = int.from_bytes(sheet[position : position + 4], "little") + 1
        if kind == _XLSB_ROW:
            row = number
        elif kind in _XLSB_FILLED_CELLS and (row > height or number > width):
            height, width = max(height, row), max(width, number)
            _check_cells(height * width, name)
        position += length


def _seven_bit_number(content: bytes, position: int) -> tuple[int, int]:
    number = 0
    for place, byte in enumerate(content[position : position + 4]):
        number |= (byte & 127) << 7 * place
        if byte < 128:
            return number, position + place + 1
    raise ValueError("a record is cut short")


class _OpenDocument:
    """Follows the rows and cells of an ods file, in which a few bytes may repeat either a million times."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._merges: dict[str, list[Merge]] = defaultdict(list)
        self._sheet = ""
        self._row = self._next_row = self._column = self._width = self._blanks = 0
        self._cells = self._earlier_cells = 0

    def scan(self, file: IO[bytes]) -> dict[str, list[Merge]]:
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._enter
        parser.ParseFile(file)
        return self._merges

    def _enter(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in ("table:table-cell", "table:covered-table-cell"):
            self._enter_cell(attributes)
        elif tag == "table:table-row":
            self._row, self._column = self._next_row, 0
            self._next_row += int(attributes.get("table:number-rows-repeated", 1))
        elif tag == "table:table":
            self._sheet = attributes.get("table:name", "")
            self._next_row = self._width = 0
            self._earlier_cells = self._cells  # All the sheets are loaded at once.
        elif tag == "text:s":
            self._blanks += int(attributes.get("text:c", 1))
            limits.check(self._blanks, limits.MAX_CELL_CHARACTERS, "characters in a cell", self._name)

    def _enter_cell(self, attributes: dict[str, str]) -> None:
        first, self._blanks = self._column, 0
        self._column += int(attributes.get("table:number-columns-repeated", 1))
        if not any(key.startswith("office:") or key == "table:formula" for key in attributes):
            return
        self._width = max(self._width, self._column)
        self._cells = self._earlier_cells + self._next_row * self._width
        _check_cells(self._cells, self._name)
        down = int(attributes.get("table:number-rows-spanned", 1)) - 1
        across = int(attributes.get("table:number-columns-spanned", 1)) - 1
        if down or across:
            self._merges[self._sheet].append(((self._row, first), (self._row + down, first + across)))
