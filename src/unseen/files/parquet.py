"""Parquet: one file, or a folder of them as one table, from which any run of rows can be read."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from unseen.errors import InputError
from unseen.files import limits
from unseen.files.options import ReadingOptions
from unseen.files.records import block_rows
from unseen.files.source import Source
from unseen.tables.frames import from_frame
from unseen.tables.locale import Locale
from unseen.tables.table import Table


def blocks(source: Source, options: ReadingOptions, rows: int | None) -> Iterator[Table]:
    return Dataset.open(source, options).blocks(rows)


@dataclass(frozen=True)
class Piece:
    """Rows `start` to `stop` of one file, with `before` rows of the table before them.

    Attributes:
        keys: The cells that the file's folders name, as in year=2024/.
    """

    path: Path
    keys: dict[str, Any]
    start: int
    stop: int
    before: int

    def __len__(self) -> int:
        return self.stop - self.start


@dataclass(frozen=True)
class Dataset:
    """What the files' footers tell. `name` is for messages, and `files` are in the order of their rows."""

    name: str
    names: list[str]
    files: list[Piece]
    options: ReadingOptions

    @classmethod
    def open(cls, source: Source, options: ReadingOptions) -> Self:
        if source.path.is_dir() and not any(source.path.rglob("*.parq*")):
            raise InputError(f"{source.name} is a folder with no Parquet files. Name a file.")
        with _failing_clearly(source.name):
            from pyarrow import dataset, parquet

            data = dataset.dataset(source.path, format="parquet", partitioning="hive")
            # pandas and Dask store an unnamed row index as a column.
            names = [n for n in data.schema.names if not re.fullmatch(r"__(index_level_\d+|null_dask_index)__", n)]
            files, before = [], 0
            # Writers number their parts, and part.10 follows part.9.
            for part in sorted(data.get_fragments(), key=lambda p: re.sub(r"\d+", lambda n: n[0].zfill(20), p.path)):
                keys = dataset.get_partition_keys(part.partition_expression)
                with parquet.ParquetFile(part.path) as file:
                    rows, own = file.metadata.num_rows, file.schema_arrow.names
                limits.check_shape(rows, len(names), source.name)
                if odd := (set(own) ^ set(data.schema.names)) - set(keys):
                    raise InputError(f"{part.path}: column {min(odd)!r} is not in every file of {source.name}.")
                files.append(Piece(Path(part.path).absolute(), keys, 0, rows, before))
                before += rows
        return cls(source.name, names, files, options)

    def blocks(self, rows: int | None) -> Iterator[Table]:
        """All the rows, in tables of at most `rows` rows."""
        for file in self.files:
            yield from self.blocks_of(file, rows)

    def blocks_of(self, piece: Piece, rows: int | None) -> Iterator[Table]:
        locale, done = Locale(self.options.decimal, self.options.date_order), piece.before
        with _failing_clearly(self.name):
            import pyarrow

            for batch in _batches(piece, block_rows(rows, len(self.names))):
                own = batch.schema.names
                columns = [batch[name] if name in own else [piece.keys[name]] * len(batch) for name in self.names]
                table = from_frame(pyarrow.table(columns, self.names), locale, self.options.markers)
                yield replace(table, source=self.name, lines=table.lines + done)
                done += len(table)


def _batches(piece: Piece, rows: int) -> Iterator[Any]:
    from pyarrow import parquet

    # The data set's own scanner reads ahead, so that its memory grows with the file.
    with parquet.ParquetFile(piece.path, buffer_size=1 << 16, pre_buffer=False) as file:
        group, groups, position = 0, file.num_row_groups, 0
        while group < groups and position + (size := file.metadata.row_group(group).num_rows) <= piece.start:
            group, position = group + 1, position + size
        for batch in file.iter_batches(rows, range(group, groups), use_threads=False) if group < groups else ():
            if position + len(batch) > piece.start:
                yield batch[max(piece.start - position, 0) : piece.stop - position]
            position += len(batch)
            if position >= piece.stop:
                return


@contextmanager
def _failing_clearly(name: str) -> Iterator[None]:
    try:
        import pyarrow
    except ImportError:
        raise InputError(f"Reading {name} needs pyarrow: pip install pyarrow.") from None
    try:
        yield
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{name} cannot be read as Parquet: {str(error).splitlines()[0]}") from None
