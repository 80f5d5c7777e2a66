"""What each command shows in a terminal."""

from rich import box
from rich.table import Table
from rich.text import Text

from unseen.text import printable


def plain(text: object, style: str = "") -> Text:
    """Text that rich shows as it is, markup and escape codes included."""
    return Text(printable(text), style=style)


def grid(*headers: str, left: tuple[str, ...] = ()) -> Table:
    """An empty table in the house style. Columns hold numbers, set to the right, unless they are named in `left`."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        table.add_column(plain(header), justify="left" if header in left else "right", overflow="fold")
    return table


def add_row(table: Table, *cells: object, style: str = "") -> None:
    table.add_row(*(plain(cell) for cell in cells), style=style)
