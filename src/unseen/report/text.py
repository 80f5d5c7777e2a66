"""Text for people to read: the user's own text made inert, and numbers in words."""

import re

from rich import box
from rich.table import Table
from rich.text import Text

# Control characters, line separators, the marks that reorder the text around them, and what are no characters.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: object) -> str:
    """The text with each character that a terminal would act on spelled out, as JSON spells it."""
    return _ACTIVE.sub(lambda match: f"\\u{ord(match[0]):04x}", str(text))


def clipped(text: object, longest: int) -> str:
    """The printable text, with its middle left out if it is too long. Long names often differ only at their end."""
    whole, end = printable(text), longest // 3
    return whole if len(whole) <= longest else f"{whole[: longest - end - 1]}…{whole[-end:]}"


def plain(text: object, style: str = "") -> Text:
    """Text that rich shows as it is, markup and escape codes included."""
    return Text(printable(text), style=style)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def percent(part: float, whole: float = 1) -> str:
    """A share, which reads 0% or 100% only when it is."""
    if not whole:
        return "–"
    if part in (0, whole):
        return f"{part / whole:.0%}"
    share = part / whole
    return "<0.1%" if share < 0.0005 else ">99.9%" if share >= 0.9995 else f"{share:.1%}"


def show_p_value(p_value: float) -> str:
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}" if p_value < 0.1 else f"{p_value:.2f}"


def grid(*headers: str, left: tuple[str, ...] = ()) -> Table:
    """An empty table in the house style. Columns hold numbers, set to the right, unless they are named in `left`."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        table.add_column(plain(header), justify="left" if header in left else "right", overflow="fold")
    return table


def add_row(table: Table, *cells: object, style: str = "") -> None:
    table.add_row(*(plain(cell) for cell in cells), style=style)
