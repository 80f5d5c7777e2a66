"""Reading a model of a system under test from a file."""

from unseen.errors import InputError
from unseen.files import formats, limits
from unseen.files.acts import read_acts
from unseen.files.model_signs import is_acts
from unseen.files.pict import read_pict
from unseen.files.source import open_source
from unseen.files.system_model import SystemModel
from unseen.files.write import StrPath


def read_model(path: StrPath) -> SystemModel:
    """A PICT or ACTS model. The contents say which, since both are usually saved as .txt."""
    with open_source(path) as source, source.failing_clearly():
        if source.path.is_dir() or formats.binary_format(source.head) or source.suffix in (".csv", ".tsv"):
            raise InputError(f"{source.name} is a table or a folder, and no PICT or ACTS model.")
        with source.open() as file:
            limits.check(len(file.read(limits.MAX_MODEL_BYTES + 1)), limits.MAX_MODEL_BYTES, "bytes", source.name)
        with source.text(None) as file:
            text = file.read()
    if text.lstrip().startswith("<"):
        raise InputError(f"{source.name}, line 1: XML is not supported. Save the model in ACTS's text format.")
    lines = text.split("\n")
    read = read_acts if source.suffix == ".acts" or is_acts(lines) else read_pict
    return read(lines, source.name)
