"""Writing files whole or not at all, and text that a spreadsheet will not run."""

import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from unseen.errors import InputError

StrPath = str | os.PathLike[str]

_FORMULA = re.compile(r"\s*[-=+@\uff1d\uff0b\uff0d\uff20]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"[-+][0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")


def spreadsheet_safe(text: str) -> str:
    """The text, behind an apostrophe if a spreadsheet would take it for a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def check_output(path: StrPath, inputs: Iterable[StrPath | None] = ()) -> None:
    """Refuses an output path that is an input, lies in an input folder, or cannot be a file."""
    target = Path(path).resolve()
    if target.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {Path(path).parent}.")
    for name in filter(None, inputs):
        source = Path("/dev/stdin" if name == "-" else name)
        if target.is_file() and source.exists() and target.samefile(source):
            raise InputError(f"{path} is also an input. Write to another file.")
        if source.is_dir() and target.suffix == ".parquet" and target.is_relative_to(source.resolve()):
            raise InputError(f"{path} would be part of the input folder {name}. Write to another place.")


@contextmanager
def replacing(path: StrPath, *, inputs: Iterable[StrPath | None] = (), binary: bool = False) -> Iterator[IO[Any]]:
    """Opens a draft that takes the place of `path` only if the block succeeds. Text is UTF-8."""
    check_output(path, inputs)
    # A device or pipe, such as /dev/null, is written to and not replaced.
    in_place = Path(path).exists() and not Path(path).is_file()
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.part")

    def opened(place: Path) -> IO[Any]:
        try:
            return (
                place.open("wb") if binary else place.open("w", encoding="utf-8", newline="", errors="backslashreplace")
            )
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from None

    if in_place:
        with opened(Path(path)) as file:
            yield file
        return
    try:
        with opened(draft) as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        if draft.exists():  # On a read-only disk, even removing a file that is not there fails.
            draft.unlink()
