"""Between Arrow's arrays and NumPy's, by their buffers. Arrow's own conversions import pandas, which is slow."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from unseen._core import Texts
from unseen.tables.digits import LONGEST_PACKED


def to_numpy(array: pa.Array, dtype: DTypeLike) -> NDArray[Any]:
    """A view of an array of numbers. What stands in the place of a null is arbitrary."""
    return np.frombuffer(array.buffers()[1] or b"", dtype, array.offset + len(array))[array.offset :]


def to_mask(array: pa.Array) -> NDArray[np.bool_]:
    """An array of booleans that has no nulls."""
    bits = np.unpackbits(np.frombuffer(array.buffers()[1] or b"", np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)].view(bool)


def from_mask(mask: NDArray[np.bool_]) -> pa.Array:
    """The inverse of `to_mask`."""
    return pa.Array.from_buffers(pa.bool_(), len(mask), [None, pa.py_buffer(np.packbits(mask, bitorder="little"))])


def to_bytes(texts: pa.Array) -> tuple[NDArray[np.uint8], NDArray[Any]]:
    """The bytes of all the large strings, end to end, and the offset of each text and of the end."""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64, texts.offset + len(texts) + 1)[texts.offset :]
    return np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]], bounds - bounds[0]


def from_bytes(data: bytes, offsets: bytes) -> pa.Array:
    """An array of texts from their bytes, and those of their offsets of 64 bits."""
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) // 8 - 1, buffers)


def from_texts(texts: Sequence[str]) -> pa.Array:
    """An array of Python's strings."""
    encoded = [text.encode() for text in texts]
    return from_bytes(b"".join(encoded), np.cumsum([0, *map(len, encoded)]).tobytes())


def pieces_of(array: pa.Array | pa.ChunkedArray) -> list[pa.Array]:
    """The array's chunks, or else the array itself."""
    return list(array.chunks) if isinstance(array, pa.ChunkedArray) else [array]


def view(texts: pa.Array | pa.ChunkedArray) -> Texts:
    """Large strings with no nulls, for the core's loops."""
    return Texts(pieces_of(texts))


def to_cells(texts: Texts) -> NDArray[Any]:
    """The texts as NumPy's bytes if all are short, printable ASCII, and else as objects."""
    packed = texts.packed(LONGEST_PACKED)
    return np.array(texts.strings(), object) if packed is None else packed
