"""Everything that is learned from one set of rows, and the evidence that it gives on others."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unseen.estimators.selective.class_reference import ClassReference, Closeness
from unseen.estimators.selective.forest import Forest
from unseen.estimators.selective.model import Model
from unseen.estimators.selective.numeric import NumericCoding
from unseen.estimators.selective.rows import Rows
from unseen.search import Limits, Reference
from unseen.search.rows import CodedRows


@dataclass(frozen=True, eq=False)
class Evidence:
    """What is known of some predictions before their truth is.

    Attributes:
        predicted: Each row's class, as a position.
        probability: The model's own for that class; NaN if it gives none.
        second_opinion: The share of the forest's trees that vote for that class; NaN without a forest.
    """

    rows: CodedRows
    predicted: NDArray[np.intp]
    probability: NDArray[np.float64]
    second_opinion: NDArray[np.float64]
    closeness: Closeness


@dataclass(frozen=True, eq=False)
class Panel:
    """A fitted model, and the two that judge it: its labelled reference, and a forest."""

    model: Model
    reference: ClassReference
    numeric: NumericCoding
    forest: Forest | None

    def matrix(self, rows: Rows) -> Any:
        """The rows as numbers, or None if the model takes them raw."""
        return None if self.model.raw else self.numeric.transform(rows.table, self.numeric.coding.encode(rows.table))

    def examine(self, rows: Rows, limits: Limits) -> Evidence:
        coded = CodedRows.encode(self.numeric.coding, rows.table)
        matrix = self.numeric.transform(rows.table, coded.codes)
        predicted = self.model.predict(rows, matrix)
        return Evidence(
            coded,
            predicted,
            self.model.probability(rows, matrix, predicted),
            self.forest.support(matrix, predicted) if self.forest else np.full(len(rows), np.nan),
            self.reference.closeness(coded.codes, limits),
        )


@dataclass(frozen=True, eq=False)
class Recipe:
    """How to learn a panel, so that each fold's is made just as the final one is.

    Attributes:
        refit: False for a model that came fitted.
        columns: Keyword arguments for `Reference`.
    """

    model: Model
    refit: bool
    columns: Mapping[str, Any]
    second_opinion: bool
    seed: int

    def learn(self, rows: Rows, labels: NDArray[np.intp]) -> Panel:
        reference = Reference(rows.table, seed=self.seed, **self.columns)
        numeric = NumericCoding.learn(reference.coding, rows.table, reference.codes)
        matrix = numeric.transform(rows.table, reference.codes)
        return Panel(
            self.model.fitted(rows, matrix, labels) if self.refit else self.model,
            ClassReference(reference, labels, len(self.model.classes)),
            numeric,
            Forest.grow(matrix, labels, self.seed) if self.second_opinion else None,
        )
