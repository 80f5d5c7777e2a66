"""A page as plain data. Every string in it is text, which the template escapes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

from matplotlib.axes import Axes

from unseen.report.plots.style import SIZE


class Conditions(tuple[str, ...]):
    """Conditions that hold together. In a cell, each is set apart from the others."""

    def __str__(self) -> str:
        return " and ".join(self)


@dataclass(frozen=True)
class Table:
    """A small table. Its columns hold numbers, unless their headers are in `left`."""

    kind: ClassVar = "table"
    headers: Sequence[str]
    rows: Sequence[Sequence[object]]
    left: Sequence[str] = ()


@dataclass(frozen=True)
class Figure:
    """A plot, and the table that says the same to a reader who cannot see it."""

    kind: ClassVar = "figure"
    description: str
    draw: Callable[[Axes], object]
    table: Table | None = None
    size: tuple[float, float] = SIZE


@dataclass(frozen=True)
class Step:
    """A condition, and the reference rows left after it: in words, and as the length of a bar from 0 to 1."""

    condition: str
    left: str
    bar: float


@dataclass(frozen=True)
class Row:
    """A row of results.

    Attributes:
        keys: By header, the number that a cell sorts by. Other cells sort by their text.
        tags: The filters that it passes.
        steps, lines: What it opens to.
    """

    cells: Sequence[object]
    keys: dict[str, float]
    tags: Sequence[str]
    flagged: bool
    steps: Sequence[Step]
    lines: Sequence[str]


@dataclass(frozen=True)
class Rows:
    """A table to sort, filter and search. The page takes as many of `rows` as fit.

    Attributes:
        total: How many rows the command had.
        which: How those on the page were chosen, such as "least familiar".
    """

    kind: ClassVar = "rows"
    headers: Sequence[str]
    rows: Iterable[Row]
    total: int
    which: str
    left: Sequence[str] = ()


Block: TypeAlias = str | Table | Figure | Rows


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    """A report.

    Attributes:
        caveat: What the finding must not be taken for.
        words: The terms that the page uses, from `words.MEANINGS`.
        notes: What the command said of its input. They may quote cells.
    """

    title: str
    finding: Sequence[str]
    caveat: str
    sections: Sequence[Section]
    words: Sequence[str]
    notes: Sequence[str] = ()
