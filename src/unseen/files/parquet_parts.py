"""The parts of a table in Parquet: which files of a folder hold it, and what the names of their folders say."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from unseen.errors import InputError
from unseen.files.source import Source
from unseen.tables.data_frames import RangeIndex

_NO_KEY = "__HIVE_DEFAULT_PARTITION__"
# Each of these keeps the files of deleted and rewritten rows, which only its own log tells from the current ones.
_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}


@dataclass(frozen=True)
class Piece:
    """Rows `start` to `stop` of one file, with `before` rows of the table before them.

    Attributes:
        keys: The cells that the file's folders name, as in year=2024/.
        index: The index that pandas describes in the file's footer.
    """

    path: Path
    keys: dict[str, str | None]
    index: RangeIndex | None
    start: int
    stop: int
    before: int

    def __len__(self) -> int:
        return self.stop - self.start


def parts_of(source: Source) -> list[tuple[Path, dict[str, str | None]]]:
    """The files in the order of their rows, each with the cells that its folders name, as text: 007 is not 7."""
    if not source.path.is_dir():
        return [(source.path, {})]
    for folder in _enclosing(source.path.resolve()):
        _refuse_logged(folder, source.name)
    paths = []
    for parent, folders, names in os.walk(source.path, onerror=_raise, followlinks=True):
        _refuse_logged(Path(parent), source.name)
        folders[:] = [name for name in folders if not name.startswith((".", "_")) or "=" in name]
        paths += [Path(parent, name) for name in names if not name.startswith((".", "_"))]
    if not any(map(_is_parquet, paths)):
        raise InputError(f"{source.name} is a folder with no Parquet files. Name a file.")
    # Writers number their parts, and part.10 follows part.9.
    paths.sort(key=lambda path: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)), path))
    return [(path, _keys(path.parent.relative_to(source.path))) for path in paths]


def _raise(error: OSError) -> None:
    raise error


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1" or path.suffix.startswith(".parq")


def _keys(folder: Path) -> dict[str, str | None]:
    pairs = (name.split("=", 1) for name in folder.parts if "=" in name)
    return {unquote(name): None if cell == _NO_KEY else unquote(cell) for name, cell in pairs}


def _enclosing(folder: Path) -> Iterator[Path]:
    """The folders of which this one may be a partition, or the data folder."""
    while "=" in folder.name or folder.name == "data":
        folder = folder.parent
        yield folder


def _refuse_logged(folder: Path, name: str) -> None:
    for pattern, kind in _LOGS.items():
        if any(folder.glob(pattern)):
            raise InputError(
                f"{name} holds files of a table in the {kind} format, which may include deleted rows. "
                f"Read the table with a library for {kind}, and pass the frame or save it as plain Parquet."
            )
