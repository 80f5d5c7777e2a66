"""A page as text for a terminal."""

from collections.abc import Iterable, Iterator

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from unseen.report.blocks import Aside, Block, Figure, Grid, Page, Section, TerminalOnly, drawn
from unseen.text import printable


def render(page: Page) -> Group:
    """The finding and the sections, for a rich console to print."""
    return Group(*_parts(drawn([*page.finding, *page.sections], TerminalOnly)))


def _parts(blocks: Iterable[Block]) -> Iterator[Text | Table]:
    for position, block in enumerate(blocks):
        match block:
            case Section():
                if position:
                    yield Text()
                if heading := block.title if block.heading is None else block.heading:
                    yield _plain(heading, "bold")
                yield from _parts(block.blocks)
            case Aside():
                yield _plain(block, "dim")
            case str():
                yield _plain(block)
            case Grid():
                yield _table(block)
            case Figure(grid=Grid() as grid):
                yield _table(grid)


def _table(grid: Grid) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in grid.headers:
        table.add_column(_plain(header), justify="left" if header in grid.left else "right", overflow="fold")
    for position, cells in enumerate(grid.rows):
        table.add_row(*map(_plain, cells), style="dim" if position in grid.dim else "")
    return table


def _plain(text: object, style: str = "") -> Text:
    """Text that rich shows as it is, markup and escape codes included."""
    return Text(printable(text), style=style)
