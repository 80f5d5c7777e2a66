"""Reads terms off a fitted scikit-learn decision tree."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from unseen.errors import InputError
from unseen.rules.terms import Term, normal


def check_tree(tree: Any) -> None:
    """Refuses anything but a fitted decision tree that gives one label."""
    if not hasattr(tree, "tree_") or not hasattr(tree, "classes_") or tree.n_outputs_ != 1:
        raise InputError(f"Expected a fitted DecisionTreeClassifier with one output, but got {tree!r}.")


def splits(tree: Any) -> list[tuple[int, float]]:
    """The column and the cut point of each of the tree's tests."""
    inner = np.flatnonzero(tree.tree_.children_left >= 0)
    return [_split(tree.tree_, node) for node in inner.tolist()]


def leaves(tree: Any, bit_of: Callable[[int, float], int]) -> Iterator[tuple[Term, int]]:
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


def _split(nodes: Any, node: int) -> tuple[int, float]:
    # The tree rounds a value to 32 bits before it compares, so the last such number that goes left is the true cut.
    threshold = float(nodes.threshold[node])
    last = np.float32(threshold)
    return int(nodes.feature[node]), float(str(last if float(last) <= threshold else np.nextafter(last, -np.inf)))
