"""Reads a fitted scikit-learn decision tree as terms, or as a list of rules on the columns that it was fitted on."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from unseen.errors import InputError
from unseen.rules.rule_list import RuleList, count_classes, first_holding
from unseen.rules.sample import LiteralRows
from unseen.rules.terms import Term, normal
from unseen.tables import Coding, Table
from unseen.tables.bits import Bit, Bits, columns_with_missing, holds_bits
from unseen.tables.cells import plain
from unseen.tables.labels import positions_among

if TYPE_CHECKING:
    from sklearn.tree import DecisionTreeClassifier


def check_tree(tree: "DecisionTreeClassifier") -> None:
    """Refuses anything but a fitted decision tree that gives one label."""
    if not hasattr(tree, "tree_") or not hasattr(tree, "classes_") or tree.n_outputs_ != 1:
        raise InputError(f"Expected a fitted DecisionTreeClassifier with one output, but got {tree!r}.")


def splits(tree: "DecisionTreeClassifier") -> list[tuple[int, float]]:
    """The column and the cut point of each of the tree's tests."""
    inner = np.flatnonzero(tree.tree_.children_left >= 0)
    return [_split(tree.tree_, node) for node in inner.tolist()]


def leaves(tree: "DecisionTreeClassifier", bit_of: Callable[[int, float], int]) -> Iterator[tuple[Term, int]]:
    """Each leaf's term, and its position among the tree's classes. `bit_of` numbers the test "column > cut point"."""
    nodes = tree.tree_
    paths: list[tuple[int, Term]] = [(0, ())]
    while paths:
        node, term = paths.pop()
        if nodes.children_left[node] < 0:
            yield normal(term), int(nodes.value[node, 0].argmax())
        else:
            bit = bit_of(*_split(nodes, node))
            paths += [(nodes.children_right[node], (*term, (bit, 1))), (nodes.children_left[node], (*term, (bit, 0)))]


def tree_rules(
    tree: "DecisionTreeClassifier", table: Table, classes: NDArray[Any], labels: NDArray[np.intp]
) -> RuleList:
    """One rule for each leaf, but those of the first class, which takes the rows that are left."""
    plain_bits = Bits.of(Coding.learn(table, identifier=None))
    columns = plain_bits.coding.columns
    lacking = columns_with_missing(plain_bits.coding.encode(table))
    if lacking or any(column.reading not in ("number", "boolean") for column in columns):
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


def _split(nodes: Any, node: int) -> tuple[int, float]:
    # The tree rounds a value to 32 bits before it compares, so the last such number that goes left is the true cut.
    threshold = float(nodes.threshold[node])
    last = np.float32(threshold)
    return int(nodes.feature[node]), float(str(last if float(last) <= threshold else np.nextafter(last, -np.inf)))
