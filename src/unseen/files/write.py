"""Writing files and folders whole or not at all."""

import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from unseen.errors import InputError

StrPath = str | os.PathLike[str]

_FORMULA = re.compile(r"\s*[-=+@\uff1d\uff0b\uff0d\uff20]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"[-+][0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")

PART_ROWS = 250_000

_PART = re.compile(r"unseen-\d+\.parquet")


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


def holds_only_parts(path: Path) -> bool:
    """Whether this is a folder with nothing in it but an earlier result."""
    return path.is_dir() and all(_PART.fullmatch(entry.name) and entry.is_file() for entry in path.iterdir())


def check_folder(path: str, inputs: Iterable[str | None] = ()) -> None:
    """Refuses a place where the folder would replace anything but an earlier result, or would mix with an input."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {Path(path).parent}.")
    for name in filter(None, inputs):
        source = Path(name).resolve()
        if name != "-" and (target.is_relative_to(source) or source.is_relative_to(target)):
            raise InputError(f"{path} and the input {name} overlap. Write to another place.")
    if target.exists() and not holds_only_parts(target):
        what = "is a folder that holds other files" if target.is_dir() else "is a file"
        raise InputError(f"{path} {what}. Name a new folder, or that of an earlier result.")
    if target == Path.cwd():
        raise InputError(f"{path} is the current folder, which cannot be replaced. Name a new folder.")


class Parts:
    """The files of a draft folder. Their names sort in the order of the rows."""

    def __init__(self, draft: Path, closing: ExitStack) -> None:
        self.paths: list[Path] = []
        self._draft, self._open, self._rows = draft, closing, PART_ROWS

    def add(self) -> Path:
        """The path of the next file, which someone must then write."""
        self.paths.append(self._draft / f"unseen-{len(self.paths):07}.parquet")
        return self.paths[-1]

    def write(self, table: Any) -> None:
        """Writes a pyarrow table here, in a new file if the last is full."""
        from unseen.files.parquet_writer import parquet_file

        if self._rows >= PART_ROWS:
            self._open.close()
            self._writer, self._rows = self._open.enter_context(parquet_file(self.add())), 0
        self._writer.write(table)
        self._rows += len(table)


@contextmanager
def replacing_folder(path: str, inputs: Iterable[str | None]) -> Iterator[Parts]:
    """Gives the parts of a draft that takes the place of `path` only if the block succeeds."""
    check_folder(path, inputs)
    target = Path(path).resolve()
    draft, old, dropped = (target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.part") for _ in range(3))
    try:
        draft.mkdir()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    try:
        if target.exists():
            shutil.copymode(target, draft)
        with ExitStack() as closing:
            parts = Parts(draft, closing)
            yield parts
        if not all(part.is_file() for part in parts.paths):
            raise InputError(f"Some files that workers wrote are not in {path}. It must be on a shared file system.")
        for stray in set(draft.iterdir()) - set(parts.paths):  # What a worker was writing when it died.
            stray.unlink()
        check_folder(path)
        if target.exists():
            target.rename(old)
        draft.rename(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        if draft.exists():
            draft.rename(dropped)  # Out of the reach of any worker that is still writing.
        shutil.rmtree(old, ignore_errors=True)
        shutil.rmtree(dropped, ignore_errors=True)
