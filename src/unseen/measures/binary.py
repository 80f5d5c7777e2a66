"""A coded table's bits, for the measures that need binary columns."""

from unseen.measures.levels import CodedTable
from unseen.tables import bits
from unseen.tables.bits import MAX_BITS, BinaryColumns, BinaryTable, most_bits

__all__ = ["MAX_BITS", "BinaryColumns", "binary_table", "most_bits"]


def binary_table(coded: CodedTable) -> BinaryTable:
    return bits.binary_table(coded.table, coded.coding, coded.codes)
