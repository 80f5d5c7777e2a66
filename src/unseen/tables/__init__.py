"""Files and frames to columns, codes and conditions."""

from .coding import Codes, Coding
from .column_coding import MISSING, UNSEEN, ColumnCoding
from .conditions import Condition
from .frames import as_table
from .reading import read_blocks, read_table
from .table import Table, concat

__all__ = [
    "MISSING",
    "UNSEEN",
    "Codes",
    "Coding",
    "ColumnCoding",
    "Condition",
    "Table",
    "as_table",
    "concat",
    "read_blocks",
    "read_table",
]
