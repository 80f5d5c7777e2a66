"""Parquet: one file, or a folder of them as one table, from which any run of rows can be read."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow
from pyarrow import parquet

from unseen.errors import InputError
from unseen.files import limits
from unseen.files.arrow import Batches, declared_in, failing_clearly
from unseen.files.options import ReadingOptions
from unseen.files.parquet_parts import Piece, parts_of
from unseen.files.source import Source
from unseen.tables.data_frames import RangeIndex, stored_columns
from unseen.tables.table import Table

# Text that takes less room than this is stored as codes, and is read fastest as codes.
_CODED_BYTES_A_CELL = 4


def blocks(source: Source, options: ReadingOptions, rows: int | None) -> Iterator[Table]:
    return Dataset.open(source, options).blocks(rows)


@dataclass(frozen=True)
class Dataset:
    """What the files' footers tell.

    Attributes:
        files: In the order of their rows.
        coded: The columns of text with few values.
    """

    batches: Batches
    files: list[Piece]
    coded: list[str]

    @classmethod
    def open(cls, source: Source, options: ReadingOptions) -> Self:
        files: list[Piece] = []
        before = 0
        with failing_clearly(source.name, "Parquet"):
            for path, keys in parts_of(source):
                with parquet.ParquetFile(path) as file:
                    footer, schema = file.metadata, file.schema_arrow
                # polars writes a folder's key into the files as well, and there it has its type.
                keys = {name: cell for name, cell in keys.items() if name not in schema.names}
                index = None if keys else RangeIndex.of(schema, footer.num_rows)
                added = [pyarrow.field(name, "string") for name in keys]
                added += [pyarrow.field(index.name, "int64")] if index else []
                schema = pyarrow.schema([*map(schema.field, stored_columns(schema)), *added], schema.metadata)
                limits.check_shape(footer.num_rows, len(schema), source.name)
                if not files:
                    whole, folder_keys, coded = schema, keys, _coded_columns(footer)
                elif schema != whole:
                    whole = _merged(whole, schema, path, source.name)
                files.append(Piece(path.absolute(), keys, index, 0, footer.num_rows, before))
                before += footer.num_rows
        return cls(Batches(source.name, whole.names, declared_in(whole, folder_keys), options), files, coded)

    def blocks(self, rows: int | None) -> Iterator[Table]:
        """All the rows, in tables of at most `rows` rows."""
        return self._blocks(self.files, rows)

    def blocks_of(self, piece: Piece, rows: int | None) -> Iterator[Table]:
        """The rows of one piece, in tables of at most `rows` rows."""
        return self._blocks([piece], rows)

    def _blocks(self, pieces: list[Piece], rows: int | None) -> Iterator[Table]:
        size = self.batches.block_rows(rows)
        with failing_clearly(self.batches.source, "Parquet"):
            parts = (part for piece in pieces for part in self._read(piece, size))
            yield from self.batches.blocks(parts, size, pieces[0].before)

    def _read(self, piece: Piece, rows: int) -> Iterator[pyarrow.Table]:
        """The piece's rows, with the columns that its file does not store."""
        start = piece.start
        for batch in _batches(piece, rows, self.coded):
            part = pyarrow.Table.from_batches([batch]).select(stored_columns(batch.schema))
            for name, cell in piece.keys.items():
                codes = np.zeros(len(part), np.int8)
                part = part.append_column(name, pyarrow.DictionaryArray.from_arrays(codes, [cell or ""]))
            if piece.index:
                part = part.append_column(piece.index.name, [piece.index.values(start, start + len(part))])
            start += len(part)
            yield part if part.column_names == self.batches.names else part.select(self.batches.names)


def _merged(whole: pyarrow.Schema, own: pyarrow.Schema, path: Path, source: str) -> pyarrow.Schema:
    """The schema of the files so far, and of one more. A column that has been empty takes its type from this file."""
    if odd := set(own.names) ^ set(whole.names):
        raise InputError(f"{path}: column {min(odd)!r} is not in every file of {source}.")
    if own.names != whole.names and max(len(own), len(whole)) > len(set(whole.names)):
        raise InputError(f"{path}: a column name is repeated, and the files of {source} differ in their columns.")
    typed = {field.name: field for field in own}
    fields = [typed[field.name] if pyarrow.types.is_null(field.type) else field for field in whole]
    return pyarrow.schema(fields, whole.metadata)


def _batches(piece: Piece, rows: int, coded: list[str]) -> Iterator[pyarrow.RecordBatch]:
    # A data set's scanner reads ahead, so that its memory grows with the file. In nanoseconds, which are the default
    # for Spark's timestamps, 9999-12-31 wraps around to 1816.
    with parquet.ParquetFile(
        piece.path, read_dictionary=coded, buffer_size=1 << 16, pre_buffer=False, coerce_int96_timestamp_unit="us"
    ) as file:
        position = 0
        for group in range(file.num_row_groups):
            size = file.metadata.row_group(group).num_rows
            if position + size <= piece.start:
                position += size
                continue
            for batch in file.iter_batches(rows, [group], use_threads=False):
                if position + len(batch) > piece.start:
                    yield batch[max(piece.start - position, 0) : piece.stop - position]
                position += len(batch)
                if position >= piece.stop:
                    return


def _coded_columns(footer: parquet.FileMetaData) -> list[str]:
    if not footer.num_row_groups:
        return []
    group = footer.row_group(0)
    return [
        column.path_in_schema
        for column in map(group.column, range(group.num_columns))
        if column.physical_type == "BYTE_ARRAY"
        and "." not in column.path_in_schema  # It may be a part of a nested column.
        and column.total_uncompressed_size < _CODED_BYTES_A_CELL * column.num_values
    ]
