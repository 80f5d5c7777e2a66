"""Between Arrow's arrays and NumPy's, by their buffers. Arrow's own conversions import pandas, which is slow."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike, NDArray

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


def with_nulls(texts: pa.Array, nulls: NDArray[np.bool_]) -> pa.Array:
    """The same texts, not copied, with these as nulls."""
    valid = np.packbits(np.append(np.ones(texts.offset, bool), ~nulls), bitorder="little")
    return pa.Array.from_buffers(
        texts.type, len(texts), [pa.py_buffer(valid), *texts.buffers()[1:]], offset=texts.offset
    )


def to_bytes(texts: pa.Array) -> tuple[NDArray[np.uint8], NDArray[Any]]:
    """The bytes of all the texts, end to end, and the offset of each text and of the end."""
    _, offsets, data = texts.buffers()
    dtype = np.int32 if texts.type == pa.string() else np.int64
    bounds = np.frombuffer(offsets, dtype, texts.offset + len(texts) + 1)[texts.offset :]
    return np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]], np.subtract(bounds, bounds[0], dtype=np.intp)


def from_bytes(data: bytes | NDArray[np.uint8], offsets: NDArray[Any]) -> pa.Array:
    """The inverse of `to_bytes`."""
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def from_texts(texts: Sequence[str]) -> pa.Array:
    """An array of Python's strings."""
    encoded = [text.encode() for text in texts]
    return from_bytes(b"".join(encoded), np.cumsum([0, *map(len, encoded)]))


def to_packed(texts: pa.Array) -> NDArray[np.bytes_] | None:
    """Texts with no nulls as NumPy's bytes, if all are short, printable ASCII."""
    data, offsets = to_bytes(texts)
    longest = int(np.diff(offsets).max(initial=1))
    if longest > LONGEST_PACKED or data.view(np.int8).min(initial=ord(" ")) < ord(" "):
        return None
    if len(data) < longest * len(texts):
        data = to_bytes(pc.ascii_rpad(texts, longest, "\0"))[0]
    return data.copy().view(f"S{longest}")


def to_cells(texts: pa.Array) -> NDArray[Any]:
    """Texts with no nulls as bytes where they can be, and else as objects."""
    if (packed := to_packed(texts)) is not None:
        return packed
    if to_bytes(texts)[0].min(initial=1) == 0:
        return np.array(texts.to_pylist(), object)
    joined = to_bytes(pc.binary_replace_slice(texts, 0, 0, "\0"))[0]
    return np.array(str(joined.data, "utf-8").split("\0")[1:], object)
