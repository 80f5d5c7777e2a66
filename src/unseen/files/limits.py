"""How large a file may be. Each limit is checked before memory is spent on what passes it."""

from unseen.errors import InputError

MAX_ROWS = 50_000_000
MAX_COLUMNS = 200_000
MAX_CELLS = 1_000_000_000
MAX_CELL_CHARACTERS = 131_072  # The csv module's own limit, which is global and so is left alone.
MAX_LINE_BYTES = 16 << 20
MAX_TEXT_BYTES = 4 << 30
# Tables pack about 5 to 50 times. A compressed file that does far better is refused sooner.
MAX_PACKING = 200
MAX_TIGHTLY_PACKED_BYTES = 1 << 30
# A workbook is held in memory whole, at 32 bytes for every cell of a sheet's rectangle.
MAX_WORKBOOK_BYTES = 1 << 30
MAX_SHEET_CELLS = 25_000_000
# So is JSON other than JSON Lines, at about ten times its size.
MAX_JSON_BYTES = 256 << 20

# PICT and ACTS models.
MAX_MODEL_BYTES = 2 << 20
MAX_PARAMETERS = 10_000
MAX_PARAMETER_VALUES = 10_000
MAX_MODEL_VALUES = 200_000
MAX_CONSTRAINT_DEPTH = 100
MAX_COMPARED_PARAMETERS = 20
MAX_COMPARED_COMBINATIONS = 1_000_000
MAX_CONSTRAINT_STEPS = 10_000_000


def check(amount: int, limit: int, what: str, where: str) -> None:
    """Refuses an amount over its limit."""
    if amount > limit:
        raise InputError(f"{where}: over the limit of {limit:,} {what}.")


def check_shape(rows: int, columns: int, where: str) -> None:
    """Refuses a table with too many rows, columns or cells."""
    check(rows, MAX_ROWS, "rows", where)
    check(columns, MAX_COLUMNS, "columns", where)
    check(rows * columns, MAX_CELLS, "cells", where)
