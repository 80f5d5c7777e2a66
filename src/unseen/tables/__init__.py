"""What cells mean: columns, codes and conditions."""

from unseen.tables.coding import Coding
from unseen.tables.column_coding import LATER, MISSING, UNSEEN, ColumnCoding
from unseen.tables.conditions import Condition
from unseen.tables.encoding import Codes
from unseen.tables.frames import TableLike, as_table
from unseen.tables.options import ColumnOptions
from unseen.tables.table import Table, concat

__all__ = [
    "LATER",
    "MISSING",
    "UNSEEN",
    "Codes",
    "Coding",
    "ColumnCoding",
    "ColumnOptions",
    "Condition",
    "Table",
    "TableLike",
    "as_table",
    "concat",
]
