"""Combinations of values in the user's own terms: witnesses, the counts behind them, and rare pairs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self, overload

from unseen.records import rounded
from unseen.search.answers import Items
from unseen.search.index import Index
from unseen.tables import Condition


def show_count(expected: float) -> str:
    """An expected count with as many digits as matter."""
    return f"{expected:,.0f}" if expected >= 10 else f"{expected:.2g}"


@dataclass(frozen=True, slots=True)
class Witness(Sequence[Condition]):
    """Conditions that all hold on a row and never together on a reference row. A seen row's witness is empty.

    Attributes:
        expected: How many reference rows would match if the columns were independent; NaN if it is empty.
        assumed: With missing="unknown", the columns where the row's cell is missing, and the condition gives the
            value that would make the row least familiar.
    """

    conditions: tuple[Condition, ...]
    expected: float
    assumed: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.conditions)

    def __iter__(self) -> Iterator[Condition]:
        return iter(self.conditions)

    @overload
    def __getitem__(self, position: int) -> Condition: ...
    @overload
    def __getitem__(self, position: slice) -> Sequence[Condition]: ...
    def __getitem__(self, position: int | slice) -> Condition | Sequence[Condition]:
        return self.conditions[position]

    def __str__(self) -> str:
        if not self.assumed:
            return " and ".join(map(str, self.conditions))
        return " and ".join(f"{each} (assumed)" if each.column in self.assumed else str(each) for each in self)

    def __repr__(self) -> str:
        return f"<Witness: {self}>" if self else "<no witness>"

    def to_list(self) -> list[dict[str, Any]]:
        """The conditions as JSON data."""
        return [each.to_dict() | ({"assumed": True} if each.column in self.assumed else {}) for each in self]


@dataclass(frozen=True, slots=True)
class RarePair:
    """Two conditions that far fewer reference rows pass than independent columns would give.

    Attributes:
        seen: The reference rows that pass both.
        expected: How many would if the columns were independent.
    """

    conditions: tuple[Condition, ...]
    seen: int
    expected: float

    def __str__(self) -> str:
        return f"{' and '.join(map(str, self.conditions))} ({self.seen:,} seen, {show_count(self.expected)} expected)"

    def __repr__(self) -> str:
        return f"<RarePair: {self}>"

    def to_dict(self) -> dict[str, Any]:
        """The pair as JSON data."""
        conditions = [each.to_dict() for each in self.conditions]
        return {"conditions": conditions, "seen": self.seen, "expected": rounded(self.expected)}


@dataclass(frozen=True)
class WitnessCounts:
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
