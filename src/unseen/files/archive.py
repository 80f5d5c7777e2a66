"""The file that holds a saved model: JSON with a version and a checksum, and arrays packed inside it."""

import base64
import hashlib
import json
import math
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unseen.errors import InputError
from unseen.files.limits import check
from unseen.files.write import StrPath, replacing

FORMAT = "unseen model"
VERSION = 1
NOTICE = "This file contains the coded training rows and their labels. Guard it as you do the training table."

MAX_FILE_BYTES = 256 << 20
MAX_ARRAY_BYTES = 1 << 30

_OPENING = f'{{\n "format": "{FORMAT}"'.encode()


def write_content(content: dict[str, Any], path: StrPath, inputs: Iterable[StrPath | None]) -> None:
    """Writes the file whole or not at all."""
    data = {"format": FORMAT, "version": VERSION, "notice": NOTICE, "sha256": _digest(content), "content": content}
    text = json.dumps(data, indent=1, allow_nan=False) + "\n"
    check(len(text), MAX_FILE_BYTES, "bytes for a model", str(path))
    with replacing(path, inputs=inputs) as file:
        file.write(text)


def read_content(path: StrPath) -> Any:
    """What `write_content` was given, once the file's format, version and checksum have passed."""
    try:
        check(Path(path).stat().st_size, MAX_FILE_BYTES, "bytes for a model", str(path))
        with Path(path).open("rb") as file:
            stored = file.read(MAX_FILE_BYTES)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    try:
        data = json.loads(stored)
    except (ValueError, RecursionError):
        if _OPENING.startswith(stored[: 2 * len(_OPENING)].replace(b"\r", b"")[: len(_OPENING)]):
            raise InputError(f"{path} is cut short or damaged. Copy it again, or fit the model again.") from None
        data = None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise InputError(f"{path} is not a saved model. Make one with: unseen fit TRAIN --label COL -o MODEL")
    version = data.get("version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(f"{path} has the newer format {version}, and this unseen reads {VERSION}. Upgrade unseen.")
    if version != VERSION or data.get("sha256") != _digest(data.get("content")):
        raise InputError(f"{path} is damaged: it has changed since it was saved. Copy it again, or fit it again.")
    return data["content"]


def packed(array: NDArray[Any], dtype: str) -> dict[str, Any]:
    """An array as JSON data. `dtype` is little-endian, such as "<i4"."""
    cells = np.ascontiguousarray(array, dtype)
    check(cells.nbytes, MAX_ARRAY_BYTES, "bytes for an array", "The model")
    return {"type": dtype, "shape": list(array.shape), "data": base64.b64encode(zlib.compress(cells.data)).decode()}


def unpacked(data: dict[str, Any], dtype: str, shape: tuple[int | None, ...]) -> NDArray[Any]:
    """The inverse of `packed`. Raises ValueError unless the array has this type, and this shape where it is given."""
    stated = data["shape"]
    if data["type"] != dtype or any(want not in (None, have) for want, have in zip(shape, stated, strict=True)):
        raise ValueError(f"an array has the wrong type or shape, {data['type']} {stated}")
    size = math.prod(map(int, stated)) * np.dtype(dtype).itemsize
    if not 0 <= size <= MAX_ARRAY_BYTES:
        raise ValueError(f"an array is over the limit of {MAX_ARRAY_BYTES:,} bytes")
    try:
        cells = zlib.decompressobj().decompress(base64.b64decode(data["data"]), size + 1)
    except zlib.error as error:
        raise ValueError(error) from None
    return np.frombuffer(cells, dtype).reshape(stated).astype(dtype[1:])


def require(holds: object, part: str) -> None:
    """Raises ValueError, naming a part of the content in the plural, unless something holds of it."""
    if not holds:
        raise ValueError(f"the {part} are not valid")


def within(numbers: NDArray[Any], least: ArrayLike, limit: ArrayLike) -> bool:
    """Whether every number is at least `least` and under `limit`."""
    return bool(np.all((numbers >= np.asarray(least)) & (numbers < np.asarray(limit))))


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
