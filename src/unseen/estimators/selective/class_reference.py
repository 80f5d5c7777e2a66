"""A reference with labels, which compares a row with each class apart."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unseen.search import Found, Index, Limits, Reference
from unseen.tables import Codes

# Steps for one row and class: about a millisecond, or for a large class, this many passes over one bit per cell.
# Counting every smallest witness is far more work than finding one, and a count that is cut short still tells.
_LEAST_BUDGET = 5_000_000
_PASSES = 100


@dataclass(frozen=True, eq=False)
class Closeness:
    """How close some rows are to each class. The matrices are rows by classes.

    Attributes:
        found: For each class, the rows' smallest witnesses against it, counted.
        distance: The Hamming distance to the nearest row of the class; the number of columns if it has none.
    """

    found: tuple[Found, ...]
    distance: NDArray[np.int32]

    def matrix(self, name: str) -> NDArray[Any]:
        """One attribute of `Found`, such as "similarity", for all the classes."""
        return np.column_stack([getattr(each, name) for each in self.found])

    def margin(self, predicted: NDArray[np.intp]) -> NDArray[np.int64]:
        """The similarity to the predicted class minus that to the best other class."""
        return lead(self.matrix("similarity"), predicted).astype(np.int64)

    def hamming_trust(self, predicted: NDArray[np.intp]) -> NDArray[np.float64]:
        """The logarithm of the distance to the nearest other class over that to the predicted one, each plus 1."""
        return lead(-np.log1p(self.distance), predicted)


def lead(scores: NDArray[Any], predicted: NDArray[np.intp]) -> NDArray[np.float64]:
    """Each row's score for the predicted class minus its highest score for another."""
    others, rows = scores.astype(np.float64), np.arange(len(predicted))
    own = others[rows, predicted]
    others[rows, predicted] = -np.inf
    return np.asarray(own - others.max(axis=1))


class ClassReference:
    """A reference, and an index of each of its classes. A class may have no rows.

    Args:
        labels: Each reference row's class, from 0 to `classes` - 1.
    """

    def __init__(self, reference: Reference, labels: NDArray[np.intp], classes: int) -> None:
        self.whole, self.labels = reference, labels
        codes, levels = reference.codes, reference.coding.levels
        self.indexes = tuple(Index(codes[np.flatnonzero(labels == each)], levels) for each in range(classes))

    def closeness(self, codes: Codes, limits: Limits) -> Closeness:
        """Searches every class. All get the same budget, so that a search cut short favours none."""
        width = codes.shape[1]
        limits = replace(limits, budget=max(_LEAST_BUDGET, _PASSES * len(self.whole) * width // 64))
        found = tuple(index.search(codes, goal="count", limits=limits) for index in self.indexes)
        distance = np.column_stack([index.nearest(codes, limits=limits)[1] for index in self.indexes])
        return Closeness(found, np.where(distance < 0, width, distance))

    def familiar(self, codes: Codes, min_similarity: int, limits: Limits) -> NDArray[np.bool_]:
        """Whether each row's similarity to the whole reference is proven to reach `min_similarity`."""
        if not min_similarity:
            return np.ones(codes.shape[0], bool)
        return self.whole.index.search(codes, limits=limits).similarity >= min_similarity
