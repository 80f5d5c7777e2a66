"""The wrappers that a table may come in: gzip, bzip2, xz, zstd and a zip file that holds nothing else."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO, Literal, cast

from unseen.errors import InputError
from unseen.files.formats import not_read
from unseen.text import listed

Packing = Literal["gzip", "bzip2", "xz", "zstd", "zip"]

SUFFIXES = (".gz", ".gzip", ".bz2", ".xz", ".zst", ".zstd", ".zip")
# What the libraries raise for damaged bytes. bzip2 and zstd raise an OSError with no number.
DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)

_MAGIC: dict[Packing, bytes] = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)",
    "xz": rb"\xfd7zXZ\0",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "zip": rb"PK(?:\x03\x04|\x05\x06)",
}
_DOCUMENTS = {"word/document.xml": "a Word document", "ppt/presentation.xml": "a PowerPoint file"}
_OPEN_DOCUMENT_SHEET = b"application/vnd.oasis.opendocument.spreadsheet"
_LITTER = re.compile(r"(?i)(?:^|/)(?:__MACOSX/|\.[^./]|thumbs\.db$|desktop\.ini$)|/$")
_PAPERS = re.compile(r"(?i)(?:^|/)(?:readme|licen[cs]e)(?:\.txt)?$|\.(?:md|pdf|docx?|html?|names)$")


def announced(head: bytes) -> Packing | None:
    """The wrapper that the first bytes announce."""
    return next((packing for packing, magic in _MAGIC.items() if re.match(magic, head)), None)


def is_workbook(path: Path, name: str) -> bool:
    """Whether a zip file is a workbook, and no wrapper. Other office documents are refused."""
    with zipfile.ZipFile(path) as archive:
        if any(member.flag_bits & 1 for member in archive.infolist()):
            raise InputError(f"{name} is an encrypted zip file. Unpack it first.")
        members = {member.casefold() for member in archive.namelist()}
        for member, kind in _DOCUMENTS.items():
            if member in members:
                raise not_read(name, kind)
        if "index/document.iwa" in members:
            raise not_read(name, "an Apple Numbers file")
        if "mimetype" in archive.namelist():
            with archive.open("mimetype") as file:
                if file.read(len(_OPEN_DOCUMENT_SHEET)) != _OPEN_DOCUMENT_SHEET:
                    raise not_read(name, "an OpenDocument file other than a spreadsheet")
        return bool(members & {"mimetype", "[content_types].xml", "xl/workbook.xml"})


def inner_name(path: Path, packing: Packing, outer: str, name: str) -> str:
    """The name of what is wrapped. `outer` is that of the wrapper, and `name` is for messages."""
    if packing == "zip":
        with zipfile.ZipFile(path) as archive:
            return _only_table(archive, name)
    suffix = PurePosixPath(outer).suffix
    return outer.removesuffix(suffix) if suffix.lower() in SUFFIXES else outer


def unpacked(file: Path | IO[bytes], packing: Packing, name: str) -> IO[bytes]:
    """The bytes inside the wrapper, as a stream."""
    if packing == "zip":
        with zipfile.ZipFile(file) as archive:  # The file stays open for as long as its member does.
            return archive.open(_only_table(archive, name))
    if packing == "zstd":
        import pyarrow

        return io.BufferedReader(pyarrow.input_stream(file, compression="zstd"))
    return cast(IO[bytes], {"gzip": gzip, "bzip2": bz2, "xz": lzma}[packing].open(file))


def _only_table(archive: zipfile.ZipFile, name: str) -> str:
    files = [member for member in archive.namelist() if not _LITTER.search(member)]
    tables = [member for member in files if not _PAPERS.search(member)] or files
    if not tables:
        raise InputError(f"{name} is a zip file with nothing in it.")
    if len(tables) > 1:
        raise InputError(f"{name} is a zip file of several files: {listed(tables)}. Unpack it, and name one.")
    return tables[0]
