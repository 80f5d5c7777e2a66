"""Combinations of values in the user's own terms: witnesses, the counts behind them, and rare pairs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np
from numpy.typing import NDArray

from unseen.coding import Condition
from unseen.records import Fields, Phrases, Tabular, rounded
from unseen.search.answers import Items
from unseen.search.index import Index
from unseen.text import show_count

if TYPE_CHECKING:
    import pyarrow

_AND = " and "


@dataclass(frozen=True, slots=True)
class Assumed:
    """A witness's condition on a cell that is missing."""

    condition: Condition

    def __str__(self) -> str:
        return f"{self.condition} (assumed)"

    def to_dict(self) -> dict[str, Any]:
        return self.condition.to_dict() | {"assumed": True}


@dataclass(frozen=True, slots=True)
class Witness(Sequence[Condition]):
    """Conditions that all hold on a row and never together on a reference row. A seen row's witness is empty.

    It is a sequence of `Condition`s, and prints as a phrase.

    Attributes:
        conditions: The conditions, in the order of the columns.
        expected: How many reference rows would match if the columns were independent; NaN if it is empty.
        assumed: With missing="unknown", the columns where the row's cell is missing, and the condition gives the
            value that would make the row least familiar.

    >>> import unseen
    >>> witness = unseen.Reference(["00", "11"]).score(["01"]).witness(0)
    >>> witness, witness[0].column, witness.expected
    (<Witness: x1 = 0 and x2 = 1>, 'x1', 0.5)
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
        return _AND.join(map(str, self._parts()))

    def __repr__(self) -> str:
        return f"<Witness: {self}>" if self else "<no witness>"

    def to_list(self) -> list[dict[str, Any]]:
        """The conditions as JSON data."""
        return [each.to_dict() for each in self._parts()]

    def _parts(self) -> Sequence[Condition | Assumed]:
        return [Assumed(each) if each.column in self.assumed else each for each in self.conditions]


@dataclass(frozen=True, eq=False)
class WitnessField(Phrases):
    """The witness of each row.

    Attributes:
        parts: The distinct conditions.
        places, sizes: The position among them of each condition of each witness in turn, and each witness's size.
    """

    parts: Sequence[Condition | Assumed]
    places: NDArray[np.intp]
    sizes: NDArray[np.integer]
    expected: NDArray[np.float64]

    def __iter__(self) -> Iterator[Witness]:
        conditions = [each.condition if isinstance(each, Assumed) else each for each in self.parts]
        assumed = {place for place, each in enumerate(self.parts) if isinstance(each, Assumed)}
        places = iter(self.places.tolist())
        for size, expected in zip(self.sizes.tolist(), self.expected.tolist(), strict=True):
            own = list(islice(places, size))
            columns = tuple(conditions[place].column for place in own if place in assumed) if assumed else ()
            yield Witness(tuple([conditions[place] for place in own]), expected, columns)

    def joined(self, word: Callable[[Any], str], between: str) -> "pyarrow.Array":
        return self._joined(list(map(word, self.parts)), self.places, between)

    def texts(self, opening: Callable[[str], str] = str) -> "pyarrow.Array":
        words, places = list(map(str, self.parts)), self.places.copy()
        places[(self.sizes.cumsum() - self.sizes)[self.sizes > 0]] += len(words)
        return self._joined([*words, *map(opening, words)], places, _AND)

    def _joined(self, words: list[str], places: NDArray[np.intp], between: str) -> "pyarrow.Array":
        from pyarrow import LargeListArray, compute

        from unseen.tables.arrow_buffers import from_integers, from_texts

        ends = from_integers(np.append(0, self.sizes.cumsum()))
        lists = LargeListArray.from_arrays(ends, from_texts(words).take(from_integers(places)))
        return compute.binary_join(lists, from_texts([between])[0])


@dataclass(frozen=True)
class MinimalWitnesses(Tabular):
    """A row's witnesses from which no condition can be dropped, from `Reference.witnesses`.

    Attributes:
        witnesses: Smallest first, then by expected count.
        complete: False if the limits ended the search before it had found them all.

    >>> import unseen
    >>> [minimal] = unseen.Reference(["000", "111"]).witnesses(["011"], max_size=2)
    >>> minimal.to_frame()
       size  expected            witness
    0     2       0.5  x1 = 0 and x2 = 1
    1     2       0.5  x1 = 0 and x3 = 1
    """

    witnesses: tuple[Witness, ...]
    complete: bool

    def fields(self) -> Fields:
        """For each witness, its size, its expected count and itself."""
        return {
            "size": np.array([len(witness) for witness in self.witnesses], np.int64),
            "expected": np.array([witness.expected for witness in self.witnesses], np.float64),
            "witness": self.witnesses,
        }


@dataclass(frozen=True, slots=True)
class RarePair:
    """Two conditions that far fewer reference rows pass than independent columns would give.

    Attributes:
        conditions: The two conditions.
        seen: The reference rows that pass both.
        expected: How many would if the columns were independent.

    >>> import unseen
    >>> unseen.Reference(["00"] * 50 + ["11"] * 49 + ["01"]).score(["01"]).rare_pair(0)
    <RarePair: x1 = 0 and x2 = 1 (1 seen, 26 expected)>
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
