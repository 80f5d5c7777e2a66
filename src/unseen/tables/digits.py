"""Text that is mostly plain numbers, held as those numbers and two bytes each that give the exact text back.

A float has up to 22 characters, and parsing them again for each use is slow. The number of decimal places fixes the
text of a float of up to 15 digits. With 16 or 17, the float is within 12 units of the last place, so the text's last
two digits settle the rest. Every other cell is kept as it was written.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

LONGEST_PACKED = 32
# What `places` holds for a cell that is kept as text and has no number. One with an exponent has -1, and its number.
UNREAD = -2


@dataclass(frozen=True, eq=False, slots=True)
class Digits:
    """How an array of numbers was written."""

    mark: str  # The decimal mark, or "" if no number has one.
    places: NDArray[np.int8]
    endings: NDArray[np.uint8]  # The last two digits of each number that has decimal places.
    kept: NDArray[Any]  # The texts of the cells with negative places, in order.

    def texts(self, numbers: NDArray[Any]) -> list[str]:
        """Every cell as it was written."""
        kept = iter(as_strings(self.kept))
        return [
            next(kept) if places < 0 else self._text(number, places, ending) if places else str(int(number))
            for number, places, ending in zip(
                numbers.tolist(), self.places.tolist(), self.endings.tolist(), strict=True
            )
        ]

    def unread(self) -> NDArray[Any]:
        """The texts of the cells that have no number."""
        return self.kept[self.places[self.places < 0] == UNREAD]  # type: ignore[no-any-return]

    def take(self, cells: NDArray[Any]) -> "Digits":
        """The digits of the cells at these positions."""
        places = self.places[cells]
        wanted = cells[places < 0]
        kept = self.kept[np.searchsorted(np.flatnonzero(self.places < 0), wanted)] if len(wanted) else self.kept[:0]
        return replace(self, places=places, endings=self.endings[cells], kept=kept)

    def _text(self, number: float, places: int, ending: int) -> str:
        near = int(f"{abs(number):.{places}f}".replace(".", ""))
        digits = str(near + (ending - near + 50) % 100 - 50).zfill(places + 1)
        return f"{'-' * (number < 0)}{digits[:-places]}{self.mark}{digits[-places:]}"


def can_join(numbers: Sequence[NDArray[Any]], digits: Sequence[Digits]) -> bool:
    """Whether the parts share a decimal mark, and one type holds all their numbers exactly."""
    if len({each.mark for each in digits} - {""}) > 1:
        return False
    whole = [part for part in numbers if part.dtype.kind == "i"]
    return len(whole) == len(numbers) or all(np.abs(part).max(initial=0) < 10**15 for part in whole)


def as_strings(cells: NDArray[Any]) -> list[str]:
    """Text cells, held as bytes or as objects, as Python's strings."""
    texts: list[Any] = cells.tolist()
    return b"\n".join(texts).decode().split("\n") if texts and cells.dtype.kind == "S" else texts
