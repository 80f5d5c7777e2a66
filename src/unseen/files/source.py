"""A file or standard input, as bytes or as text, which can be read more than once."""

import codecs
import gzip
import io
import os
import re
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO, cast

from unseen.errors import InputError, option
from unseen.files import limits
from unseen.files.options import Format
from unseen.files.write import StrPath

_CHUNK = 1 << 16
_MAGIC: dict[bytes, Format] = {b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx", b"PAR1": "parquet"}
_SUFFIXES: dict[str, Format] = {".arff": "arff", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}


@dataclass(frozen=True)
class Survey:
    """What a quick pass over the bytes finds."""

    lines: int
    sample: bytes  # The first stretch that is not plain ASCII: all that can tell the encoding.


@dataclass
class Source:
    """`name` is for messages, and `path` holds the bytes."""

    name: str
    path: Path

    @property
    def suffix(self) -> str:
        return Path(self.name.lower().removesuffix(".gz")).suffix

    def open(self) -> IO[bytes]:
        """The bytes, unpacked if they are gzipped."""
        with self.path.open("rb") as file:
            packed = file.read(2) == b"\x1f\x8b"
        return cast(IO[bytes], gzip.open(self.path)) if packed else self.path.open("rb")

    def format(self, encoding: str | None) -> Format:
        """The format, by the first bytes, the name, and then the first lines."""
        if self.path.is_dir():
            return "parquet"
        with self.failing_clearly():
            with self.open() as file:
                known = _MAGIC.get(file.read(4)) or _SUFFIXES.get(self.suffix)
            if known:
                return known
            with self.text(encoding) as text:
                head = [line[:_CHUNK].strip() for line in islice(filter(str.strip, text), 200)]
        first = next((line for line in head if not line.startswith(("%", "# "))), "")
        if first.lower().startswith("@relation"):
            return "arff"
        if re.match(r'\{\s*"', first):
            return "jsonl"
        bits = [line for line in head if re.fullmatch(r"[01?]+", line)]
        # Most lines, not all: a slip in one bit string should be reported, not turn the rest into codes.
        return "bits" if first in bits and len(first) > 1 and 2 * len(bits) > len(head) else "csv"

    @cached_property
    def survey(self) -> Survey:
        """Checks the limits at the speed of unpacking, before any parsing."""
        size = lines = line_bytes = 0
        sample = b""
        limits.check(self.path.stat().st_size, limits.MAX_TEXT_BYTES, "bytes of text", self.name)
        with self.open() as file:
            while chunk := file.read(_CHUNK):
                if b"\0" not in chunk:  # End on a whole character. UTF-16 does so at any even length.
                    chunk += file.readline(_CHUNK)
                if not sample and (not chunk.isascii() or b"\0" in chunk):
                    sample = chunk
                ends = chunk.count(b"\n") or chunk.count(b"\r")
                size, lines, line_bytes = size + len(chunk), lines + ends, 0 if ends else line_bytes + len(chunk)
                limits.check(line_bytes, limits.MAX_LINE_BYTES, "bytes in a line", f"{self.name}, line {lines + 1}")
                limits.check(lines - 1, limits.MAX_ROWS, "rows", self.name)
                limits.check(size, limits.MAX_TEXT_BYTES, "bytes of text", self.name)
                if size > limits.MAX_PACKING * os.lseek(file.fileno(), 0, os.SEEK_CUR):
                    limits.check(size, limits.MAX_TIGHTLY_PACKED_BYTES, "bytes of tightly packed text", self.name)
        return Survey(lines, sample)

    @cached_property
    def encoding(self) -> str:
        """The encoding, where none is given."""
        if not self.survey.sample:
            return "utf-8"
        from charset_normalizer import from_bytes

        wide = ["utf_16", "utf_16_le", "utf_16_be"] if b"\0" in self.survey.sample else []
        # The high threshold lets in any text that decodes, however odd.
        matches = from_bytes(
            self.survey.sample, cp_isolation=["utf_8", "cp1252", *wide], threshold=100, preemptive_behaviour=False
        )
        # Bytes are not valid UTF-8 by chance, but on a short file the library ranks `°C` below `Â°C`.
        if not wide and any("utf_8" in match.could_be_from_charset for match in matches):
            return "utf-8"
        match = matches.best()
        if match is None:
            raise InputError(
                f"{self.name} is not text in UTF-8, UTF-16 or Windows-1252. Pass {option('encoding')} if it is text."
            )
        return codecs.lookup(match.encoding).name

    def encoding_notes(self, encoding: str | None) -> list[str]:
        """The guess at the encoding, unless it is the usual one."""
        return [] if encoding or self.encoding == "utf-8" else [f"{self.name} is read as {self.encoding}."]

    @contextmanager
    def text(self, encoding: str | None) -> Iterator[IO[str]]:
        """The text without a byte-order mark, with every kind of line end as a line feed."""
        _ = self.survey
        name = codecs.lookup(encoding or self.encoding).name
        with io.TextIOWrapper(self.open(), name) as text:
            try:
                if text.read(1) != "\ufeff":
                    text.seek(0)
                yield text
            except UnicodeError:
                raise InputError(
                    f"{self.name} is not {name} throughout. Save it as UTF-8, or pass {option('encoding')}."
                ) from None

    @contextmanager
    def failing_clearly(self) -> Iterator[None]:
        """Turns the errors of the disk and of gzip into messages."""
        try:
            yield
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{self.name} is a damaged gzip file: {error}.") from None
        except OSError as error:
            raise InputError(f"Cannot read {self.name}: {error.strerror or error}.") from None


@contextmanager
def open_source(path: StrPath) -> Iterator[Source]:
    """The source at a path. Standard input ("-") and pipes are first copied to a private temporary file."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected a file's path, but got {type(path).__name__}.")
    name, file = os.fspath(path), Path(path)
    if name != "-" and not file.exists():
        raise InputError(f"{name}: no such file.")
    if name != "-" and (file.is_file() or file.is_dir()):
        yield Source(name, file)
        return
    with tempfile.TemporaryDirectory(prefix="unseen-") as folder:
        source = Source("standard input" if name == "-" else name, Path(folder, "input"))
        with (
            source.failing_clearly(),
            nullcontext(sys.stdin.buffer) if name == "-" else file.open("rb") as stream,
            source.path.open("wb") as copy,
        ):
            while chunk := stream.read(_CHUNK):
                copy.write(chunk)
                limits.check(copy.tell(), limits.MAX_TEXT_BYTES, "bytes", source.name)
        yield source
