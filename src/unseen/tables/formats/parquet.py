"""Parquet: one file, or a folder of them as one table."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from unseen.errors import InputError
from unseen.tables import limits
from unseen.tables.frames import from_frame
from unseen.tables.options import Options
from unseen.tables.spelling import Spelling
from unseen.tables.table import Table

from .records import block_rows
from .source import Source


def blocks(source: Source, options: Options, rows: int | None) -> Iterator[Table]:
    if source.path.is_dir() and not any(source.path.rglob("*.parq*")):
        raise InputError(f"{source.name} is a folder with no Parquet files. Name a file.")
    try:
        import pyarrow
    except ImportError:
        raise InputError(f"Reading {source.name} needs pyarrow: pip install 'unseen[parquet]'.") from None
    spelling, done = Spelling(options.decimal, options.date_order), 0
    try:
        for batch in _batches(source, rows):
            table = from_frame(batch, spelling, options.markers)
            yield replace(table, source=source.name, lines=table.lines + done)
            done += len(table)
    except pyarrow.ArrowException as error:
        raise InputError(f"{source.name} cannot be read as Parquet: {str(error).splitlines()[0]}") from None


def _batches(source: Source, rows: int | None) -> Iterator[Any]:
    import pyarrow
    from pyarrow import dataset, parquet

    data = dataset.dataset(source.path, format="parquet", partitioning="hive")
    # Writers number their parts, and part.10 follows part.9.
    parts = sorted(data.get_fragments(), key=lambda part: re.sub(r"\d+", lambda n: n[0].zfill(20), part.path))
    # pandas and Dask store an unnamed row index as a column.
    names = [name for name in data.schema.names if not re.fullmatch(r"__(index_level_\d+|null_dask_index)__", name)]
    for part in parts:
        limits.check_shape(part.metadata.num_rows, len(names), source.name)
        keys = dataset.get_partition_keys(part.partition_expression)
        # The data set's own scanner reads ahead, so that its memory grows with the file.
        with parquet.ParquetFile(part.path, buffer_size=1 << 16, pre_buffer=False) as file:
            if odd := (set(file.schema_arrow.names) ^ set(data.schema.names)) - set(keys):
                raise InputError(f"{part.path}: column {min(odd)!r} is not in every file of {source.name}.")
            for batch in file.iter_batches(block_rows(rows, len(names)), use_threads=False):
                columns = [batch[name] if name in batch.schema.names else [keys[name]] * len(batch) for name in names]
                yield pyarrow.table(columns, names)
