"""How a witness rules out the reference, one condition at a time."""

from dataclasses import dataclass
from typing import Self

from unseen.search.found import Items
from unseen.search.index import Index
from unseen.search.witness import Witness


@dataclass(frozen=True)
class Narrowing:
    """The counts behind a witness.

    Attributes:
        rows: How many the reference has.
        alone: For each condition, the reference rows that pass it.
        left: For each condition, those that pass it and all the conditions before it.
    """

    witness: Witness
    rows: int
    alone: tuple[int, ...]
    left: tuple[int, ...]

    @classmethod
    def of(cls, witness: Witness, items: Items, index: Index) -> Self:
        alone = tuple(index.count((item,)) for item in items)
        left = alone[:1] + tuple(index.count(items[:size]) for size in range(2, len(items) + 1))
        return cls(witness, len(index), alone, left)
