"""A fitted decision tree as a list of rules on the columns that it was fitted on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from unseen.errors import InputError
from unseen.rules.bits import Bit, Bits, holds_bits
from unseen.rules.rowsets import LiteralRows
from unseen.rules.rule_list import RuleList, count_classes, first_holding
from unseen.rules.support import missing_bits
from unseen.rules.trees import leaves, splits
from unseen.tables import Coding, Table
from unseen.tables.cells import plain
from unseen.tables.labels import positions_among


def tree_rules(tree: Any, table: Table, classes: NDArray[Any], labels: NDArray[np.intp]) -> RuleList:
    """One rule for each leaf, but those of the first class, which takes the rows that are left."""
    plain_bits = Bits.of(Coding.learn(table, identifier=None))
    columns = plain_bits.coding.columns
    if missing_bits(plain_bits, table) or any(column.reading not in ("number", "boolean") for column in columns):
        raise InputError("Rules are read off a tree on numbers with no missing cell. Fit it on a Binarizer's bits.")
    own = {bit.column: bit for bit in plain_bits.each if holds_bits(columns[bit.column])}

    def bit_of(column: int, cut: float) -> Bit:
        return own[column] if column in own and 0 <= cut < 1 else Bit(column, "above", plain(cut))

    bits = plain_bits.using([*own.values(), *(bit_of(*split) for split in splits(tree))])
    places = {bit: place for place, bit in enumerate(bits.each)}
    class_of = positions_among(tree.classes_.tolist(), classes).tolist()
    found = [(term, class_of[answer]) for term, answer in leaves(tree, lambda column, cut: places[bit_of(column, cut)])]
    last = min(label for _, label in found)
    rules = sorted((leaf for leaf in found if leaf[1] != last), key=lambda leaf: leaf[1])
    terms, answers = zip(*rules, ((), last), strict=True)
    counts = count_classes(first_holding(LiteralRows(bits.blocks(table)), terms), labels, len(terms), len(classes))
    return RuleList.of(bits, classes, terms, answers, counts)
