"""The second opinion: a forest that is kept as plain arrays, so that it can be saved without pickle."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from unseen.arrays import block_slices, dense
from unseen.files.archive import packed, require, unpacked, within

_TREES = 50  # Of each kind.
_MOST_CELLS = 1_000_000  # Of the rows that one tree learns from. With the next, it bounds time and file size.
_MOST_ROWS = 4000
_BLOCK_CELLS = 1 << 20
_STORED_TYPES = {"roots": "<i4", "column": "<i4", "threshold": "<f4", "right": "<i4"}


@dataclass(frozen=True, eq=False)
class Forest:
    """Trees of two kinds, with the nodes of all in one list.

    Half are those of a random forest. The others are extremely randomized, so that they can disagree with a model
    that is a random forest itself.

    Attributes:
        roots: The first node of each tree.
        column, threshold: Each node's test. A leaf has column -1.
        right: The node to go to if the cell is above the threshold; otherwise it is the next one. At a leaf, the
            class that the tree votes for.
    """

    roots: NDArray[np.int32]
    column: NDArray[np.int32]
    threshold: NDArray[np.float32]
    right: NDArray[np.int32]

    @classmethod
    def grow(cls, matrix: Any, labels: NDArray[np.intp], seed: int) -> Self:
        """Learns from a matrix of numbers and its rows' classes."""
        rows = max(min(_MOST_ROWS, _MOST_CELLS * len(labels) // max(matrix.size, 1)), 500)
        sampling = {"bootstrap": True, "max_samples": rows} if len(labels) > rows else {}
        kinds = (RandomForestClassifier, ExtraTreesClassifier)
        models = [kind(_TREES, random_state=seed, **sampling).fit(matrix, labels) for kind in kinds]
        classes = np.unique(labels)
        # scikit-learn builds depth first, which puts each left child straight after its parent.
        trees = [each.tree_ for model in models for each in model.estimators_]
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        right = [
            np.where(tree.feature < 0, classes[tree.value[:, 0].argmax(axis=1)], root + tree.children_right)
            for root, tree in zip(roots, trees, strict=True)
        ]
        return cls(
            roots.astype(np.int32),
            np.concatenate([np.maximum(tree.feature, -1) for tree in trees]).astype(np.int32),
            _rounded_down(np.concatenate([tree.threshold for tree in trees])),
            np.concatenate(right).astype(np.int32),
        )

    def support(self, matrix: Any, classes: NDArray[np.intp]) -> NDArray[np.float64]:
        """For each row, the share of the trees that vote for the class given for it."""
        shares = np.empty(len(classes))
        for rows in block_slices(len(classes), max(matrix.shape[1], len(self.roots)), _BLOCK_CELLS):
            votes = self._votes(dense(matrix[rows]).astype(np.float32))
            shares[rows] = (votes == classes[rows]).mean(axis=0)
        return shares

    def to_dict(self) -> dict[str, Any]:
        """As JSON data."""
        return {name: packed(getattr(self, name), kind) for name, kind in _STORED_TYPES.items()}

    @classmethod
    def from_dict(cls, data: dict[str, Any], width: int) -> Self:
        """The inverse of `to_dict`. Raises ValueError unless every row of `width` numbers can walk every tree."""
        nodes = data["column"]["shape"][0]
        roots = unpacked(data["roots"], _STORED_TYPES["roots"], (None,))
        column, threshold, right = (
            unpacked(data[name], _STORED_TYPES[name], (nodes,)) for name in ("column", "threshold", "right")
        )
        inner = np.flatnonzero(column >= 0)
        # Every step goes forward, so every walk ends.
        walks_end = within(roots, 0, nodes) and within(right[inner], inner + 1, nodes)
        require(len(roots) and walks_end and within(column, -1, width), "trees")
        return cls(roots, column, threshold, right)

    def _votes(self, block: NDArray[np.float32]) -> NDArray[np.int32]:
        """Trees by rows. Every row walks every tree at once, one level at a time."""
        nodes = np.repeat(self.roots, len(block))
        walking = np.flatnonzero(self.column[nodes] >= 0)
        while len(walking):
            at = nodes[walking]
            above = block[walking % len(block), self.column[at]] > self.threshold[at]
            nodes[walking] = at = np.where(above, self.right[at], at + 1)
            walking = walking[self.column[at] >= 0]
        return self.right[nodes].reshape(len(self.roots), len(block))


def _rounded_down(thresholds: NDArray[np.float64]) -> NDArray[np.float32]:
    """Single-precision thresholds that split single-precision cells in the same way."""
    single = thresholds.astype(np.float32)
    return np.where(single > thresholds, np.nextafter(single, np.float32(-np.inf)), single)
