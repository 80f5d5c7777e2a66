"""Column names: making, checking and matching them."""

import difflib
from collections import Counter
from collections.abc import Container, Iterable, Sequence

from unseen.errors import InputError

from .cells import tidy


def numbered_names(width: int) -> tuple[str, ...]:
    """The names of columns that have none: x1, x2 and so on."""
    return tuple(f"x{position}" for position in range(1, width + 1))


def header_names(cells: Iterable[object], source: str) -> tuple[str, ...]:
    """Tidy names for a header's cells. A repeated name is refused."""
    names = tuple(tidy(str(cell)) or f"unnamed {position}" for position, cell in enumerate(cells, 1))
    for name, times in Counter(names).items():
        if times > 1:
            raise InputError(f"{source}: the column name {name!r} is repeated. Give each column a name of its own.")
    return names


def free_name(name: str, taken: Container[str]) -> str:
    """The name of an input column in the output, where it must differ from those taken."""
    while name in taken:
        name = f"input_{name}"
    return name


def name_key(name: str) -> str:
    """What is left of a name without letter case, spaces and underscores."""
    return "".join(tidy(name).casefold().replace("_", " ").split())


def no_such_column(name: str, names: Sequence[str], source: str) -> InputError:
    """The error for an unknown name, with the nearest known ones."""
    near = [other for other in names if name_key(other) == name_key(name)] or difflib.get_close_matches(name, names)
    if near:
        return InputError(f"{source} has no column {name!r}. Did you mean {' or '.join(map(repr, near))}?")
    return InputError(f"{source} has no column {name!r}. Its columns are {listed(names)}.")


def listed(items: Sequence[object], most: int = 12) -> str:
    """The first few items, quoted, for a message."""
    shown = ", ".join(repr(str(item)[:60]) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"
