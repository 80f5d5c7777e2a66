"""One module per file format. Each turns a source into blocks of cells, and none decides what a cell means."""

from collections.abc import Iterator
from importlib import import_module

from unseen.tables.options import Options
from unseen.tables.table import Table

from .source import Source


def blocks_of(source: Source, options: Options, rows: int | None) -> Iterator[Table]:
    """The source's rows, in tables of at most `rows` rows."""
    name = options.format or source.format(options.encoding)
    module = import_module(f"{__name__}.{'delimited' if name == 'csv' else name}")
    with source.failing_clearly():
        yield from module.blocks(source, options, rows)
