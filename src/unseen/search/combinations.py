"""The witnesses that new rows share, gathered block by block in bounded memory."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from unseen.search.found import Items
from unseen.search.scores import Scores
from unseen.search.witness import Witness

_MOST_KEPT = 20_000


@dataclass
class Combination:
    """A witness, and how many new rows have it. All or none are unusual: that rests on the witness alone."""

    witness: Witness
    items: Items
    unusual: bool
    rows: int


@dataclass
class Combinations:
    """Combinations by their witness.

    Attributes:
        complete: False once some were dropped to save memory. A count of rows is then a lower bound.
    """

    kept: dict[Witness, Combination] = field(default_factory=dict)
    complete: bool = True

    @classmethod
    def of(cls, scores: Scores, unusual: NDArray[np.bool_]) -> Self:
        combinations = cls()
        combinations._add(
            Combination(scores.witness(row), scores.found.witness(row), bool(unusual[row]), 1)
            for row in np.flatnonzero(scores.found.witnesses.per_row).tolist()
        )
        return combinations

    def merge(self, later: "Combinations") -> None:
        self.complete &= later.complete
        self._add(later.kept.values())

    def ranked(self) -> list[Combination]:
        """The unusual ones first; then by the rows that they cover, and by how little chance explains them."""
        return sorted(
            self.kept.values(),
            key=lambda each: (not each.unusual, -each.rows, len(each.witness), -each.witness.expected),
        )

    def _add(self, combinations: Iterable[Combination]) -> None:
        for each in combinations:
            if (known := self.kept.setdefault(each.witness, each)) is not each:
                known.rows += each.rows
        if len(self.kept) > _MOST_KEPT:
            self.kept = {each.witness: each for each in self.ranked()[: _MOST_KEPT // 2]}
            self.complete = False
