"""The second opinion: a forest over the table as numbers. It is kept as plain arrays, to be saved without pickle."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from unseen import _core
from unseen.arrays import block_slices, dense
from unseen.coding import MISSING, Codes, Coding
from unseen.files.archive import packed, require, unpacked, within
from unseen.limits import Limits, in_turn
from unseen.tables import Table
from unseen.tables.column import Matrix
from unseen.tables.dates import DAY

_TREES = 100
_LEAST_TREES = 10  # However short the time.
_LEAST_DRAWS = 200  # Of groups, however large they are.
_MOST_CELLS_PER_TREE = 1_000_000  # Of the rows that one tree learns from. With the next, it bounds time and file size.
_MOST_ROWS_PER_TREE = 4000
_BLOCK_CELLS = 1 << 20
_STORED_TYPES = {"roots": "<i4", "column": "<i4", "threshold": "<f4", "right": "<i4"}

_MOST_LEVELS = 100  # Of one category. The rarer ones get no column, so that free text cannot fill the memory.
_LARGEST_CELL = float(np.finfo(np.float32).max)  # Trees work in single precision.


@dataclass(frozen=True, eq=False)
class Bags:
    """The rows that each tree learns from. Whole groups are drawn, so a tree that lacks a group can judge its rows.

    Attributes:
        groups: Each row's group, as a number from 0.
        drawn: Trees by draws: the groups, drawn with replacement.
        most_rows: A bag with more rows than this is thinned.
    """

    groups: NDArray[np.intp]
    drawn: NDArray[np.intp]
    most_rows: int
    seed: int

    @classmethod
    def draw(cls, groups: NDArray[np.intp], cells: int, seed: int) -> Self:
        """For rows in these groups, which have so many cells in all."""
        distinct, numbers = np.unique(groups, return_inverse=True)
        most_rows = max(min(_MOST_ROWS_PER_TREE, _MOST_CELLS_PER_TREE * len(groups) // max(cells, 1)), 500)
        draws = min(len(distinct), max(len(distinct) * most_rows // len(groups), _LEAST_DRAWS))
        return cls(numbers, np.random.default_rng(seed).integers(len(distinct), size=(_TREES, draws)), most_rows, seed)

    def __iter__(self) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        """For each tree, its rows and how often each was drawn."""
        random = np.random.default_rng(self.seed)
        for drawn in self.drawn:
            times = np.bincount(drawn, minlength=len(self.groups))[self.groups]
            rows = np.flatnonzero(times)
            if len(rows) > self.most_rows:
                rows = np.sort(random.choice(rows, self.most_rows, replace=False))
            yield rows, times[rows]

    def lacking(self, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Trees by these rows: whether the tree learned from no row of that group."""
        return np.array([np.isin(self.groups[rows], drawn, invert=True) for drawn in self.drawn])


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
    def grow(cls, matrix: Any, labels: NDArray[np.intp], bags: Bags, limits: Limits | None = None) -> Self:
        """Learns from a matrix of numbers and its rows' classes. If time runs out, the last bags get no tree."""
        trees: list[tuple[NDArray[Any], NDArray[Any], NDArray[Any]]] = []
        roots = [0]
        turns = in_turn(len(bags.drawn), limits or Limits(), _LEAST_TREES)
        # One at a time, since a tree of scikit-learn's holds a number for every node and class.
        for _, model in zip(turns, grown_trees(matrix, labels, bags), strict=False):
            # It builds depth first, which puts each left child straight after its parent.
            tree = model.tree_
            votes = model.classes_[tree.value[:, 0].argmax(axis=1)]
            right = np.where(tree.feature < 0, votes, roots[-1] + tree.children_right)
            trees.append((np.maximum(tree.feature, -1), _rounded_down(tree.threshold), right))
            roots.append(roots[-1] + tree.node_count)
        column, threshold, right = map(np.concatenate, zip(*trees, strict=True))
        return cls(np.array(roots[:-1], np.int32), column.astype(np.int32), threshold, right.astype(np.int32))

    def support(
        self, matrix: Any, classes: NDArray[np.intp], voting: NDArray[np.bool_] | None = None
    ) -> NDArray[np.float64]:
        """For each row, the share of the trees that vote for the class given for it.

        Args:
            voting: Trees by rows: the only votes to count. A row with none gets NaN.
        """
        shares = np.full(len(classes), np.nan)
        for rows in block_slices(len(classes), max(matrix.shape[1], len(self.roots)), _BLOCK_CELLS):
            cells = np.ascontiguousarray(dense(matrix[rows]), np.float32)
            votes = _core.forest_votes(self.roots, self.column, self.threshold, self.right, cells)
            agrees = votes.reshape(len(self.roots), len(cells)) == classes[rows]
            counted = np.ones_like(agrees) if voting is None else voting[:, rows]
            np.divide((agrees & counted).sum(axis=0), counted.sum(axis=0), out=shares[rows], where=counted.any(axis=0))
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


def grown_trees(matrix: Any, labels: NDArray[np.intp], bags: Bags) -> Iterator[Any]:
    """A scikit-learn tree for each bag, of the two kinds in turn. Its forests cannot draw by groups."""
    from sklearn import config_context
    from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

    single = matrix.astype(np.float32)
    random = np.random.RandomState(bags.seed % 2**32)
    for number, (rows, times) in enumerate(bags):
        kind = ExtraTreeClassifier if number % 2 else DecisionTreeClassifier
        tree = kind(max_features="sqrt", random_state=random)
        # On a small table, checking the same input for every tree takes longer than growing it.
        with config_context(skip_parameter_validation=True), warnings.catch_warnings(action="ignore"):
            tree.fit(single[rows], labels[rows], times, check_input=not isinstance(single, np.ndarray))
        yield tree


def _rounded_down(thresholds: NDArray[np.float64]) -> NDArray[np.float32]:
    """Single-precision thresholds that split single-precision cells in the same way."""
    single = thresholds.astype(np.float32)
    return np.where(single > thresholds, np.nextafter(single, np.float32(-np.inf)), single)


@dataclass(frozen=True, eq=False)
class NumericCoding:
    """Numbers stay as they are, dates become days, and categories become one 0/1 column per value.

    A missing number becomes its column's median. A complete table of numbers comes out as it went in.

    Attributes:
        fills: For each number or date column, in order, what stands in for a missing cell.
        indicators: The (column, code) of each 0/1 column. They follow the numbers, and mark missing cells too.
    """

    coding: Coding
    fills: NDArray[np.float64]
    indicators: NDArray[np.int32]

    @classmethod
    def learn(cls, coding: Coding, table: Table, codes: Codes) -> Self:
        """Learns from a table and its codes."""
        numbers = _numbers(coding, table)
        fills = np.zeros(numbers.shape[1])
        if isinstance(numbers, np.ndarray):
            known = np.isfinite(numbers)
            fills[:] = [np.median(n[k]) if k.any() else 0 for n, k in zip(numbers.T, known.T, strict=True)]
        indicators = [(column, MISSING) for column in np.unique((codes == MISSING).nonzero()[1]).tolist()]
        for column in (column for column, each in enumerate(coding.columns) if each.kind == "category"):
            levels, counts = np.unique(dense(codes[:, [column]]), return_counts=True)
            commonest = levels[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]]
            indicators += [(column, level) for level in commonest.tolist() if level >= 0]
        return cls(coding, fills, np.array(sorted(indicators), np.int32).reshape(-1, 2))

    @property
    def width(self) -> int:
        return len(self.fills) + len(self.indicators)

    def in_place(self, matrix: Any) -> Any:
        """The matrix with each column where the caller had it, for a model whose settings go by position.

        A category's first 0/1 column stands in its place, and zeros in that of a column left out. The rest follow.
        """
        from scipy import sparse

        columns = self.coding.columns
        names = [each.name for each in columns if each.kind != "category"]
        names += [columns[column].name for column in self.indicators[:, 0].tolist()]
        firsts = {name: place for place, name in reversed(list(enumerate(names)))}
        order = [firsts.get(name, self.width) for name in self.coding.header]
        order += sorted(set(range(self.width)) - set(order))
        zeros = np.zeros((matrix.shape[0], 1))
        padded = sparse.hstack([matrix, zeros], format="csr") if sparse.issparse(matrix) else np.hstack([matrix, zeros])
        return padded[:, order]

    def to_dict(self) -> dict[str, Any]:
        """As JSON data, without the coding."""
        return {"fills": packed(self.fills, "<f8"), "indicators": packed(self.indicators, "<i4")}

    @classmethod
    def from_dict(cls, data: dict[str, Any], coding: Coding) -> Self:
        """The inverse of `to_dict`. Raises ValueError if the data does not suit the coding."""
        numbers = sum(column.kind != "category" for column in coding.columns)
        fills = unpacked(data["fills"], "<f8", (numbers,))
        indicators = unpacked(data["indicators"], "<i4", (None, 2))
        require(np.isfinite(fills).all() and within(indicators[:, 0], 0, len(coding.columns)), "forest's columns")
        return cls(coding, fills, indicators)

    def transform(self, table: Table, codes: Codes) -> Any:
        """The matrix for a table and its codes. It is sparse if the table is."""
        numbers = _numbers(self.coding, table)
        cells, fills = (
            (numbers, self.fills) if isinstance(numbers, np.ndarray) else (numbers.data, self.fills[numbers.indices])
        )
        np.clip(np.where(np.isnan(cells), fills, cells), -_LARGEST_CELL, _LARGEST_CELL, out=cells)
        columns, levels = self.indicators.T
        if isinstance(codes, np.ndarray):
            return np.hstack([numbers, codes[:, columns] == levels])
        from scipy import sparse

        # Row by row, a sparse comparison would store every zero.
        marks = [sparse.csc_array(dense(codes[:, [c]]) == level) for c, level in zip(columns, levels, strict=True)]
        matrix = sparse.hstack([sparse.csr_array(numbers), *marks], format="csr", dtype=np.float64)
        # Trees refuse 64-bit indices.
        return sparse.csr_array((matrix.data, *sparse.safely_cast_index_arrays(matrix)), matrix.shape)


def _numbers(coding: Coding, table: Table) -> Any:
    """A new matrix of the number and date columns, with NaN for a missing cell."""
    columns = [column for column, each in enumerate(coding.columns) if each.kind != "category"]
    if isinstance(table.store, Matrix):
        positions = coding.positions(table)
        return table.store.select([positions[column] for column in columns]).array.astype(np.float64)
    numbers = np.empty((len(table), len(columns)))
    for place, column in enumerate(columns):
        unit = DAY if coding.columns[column].kind == "date" else 1
        numbers[:, place] = coding.numbers(table, column) / unit
    return numbers
