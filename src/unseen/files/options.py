"""The options that override the guesses made in reading a file."""

import codecs
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self, get_args

from unseen.errors import InputError, option, whole_number
from unseen.files.formats import Format
from unseen.files.limits import MAX_ROWS
from unseen.tables.cells import MISSING_MARKERS
from unseen.tables.dates import DateOrder
from unseen.text import listed

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass
class ReadingOptions:
    """The options of `read_table`, checked. None leaves the choice to the reader."""

    format: Format | None = None
    separator: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip: int | None = None
    skip_after_header: int | None = None
    skip_footer: int | None = None
    sheet: str | int | None = None
    missing_markers: Sequence[str] | None = None
    decimal: str | None = None
    date_order: DateOrder | None = None

    def __post_init__(self) -> None:
        choices = {"format": get_args(Format), "decimal": (".", ","), "date_order": get_args(DateOrder)}
        for name, allowed in choices.items():
            if getattr(self, name) not in (None, *allowed):
                raise InputError(f"{option(name)} must be one of {listed(allowed)}, but is {getattr(self, name)!r}.")
        for name in ("skip", "skip_after_header", "skip_footer"):
            if getattr(self, name) is not None:
                setattr(self, name, whole_number(name, getattr(self, name), most=MAX_ROWS))
        if self.separator is not None:
            self.separator = _SEPARATOR_NAMES.get(self.separator, self.separator)
            if len(self.separator) != 1 or self.separator in '"\r\n':
                raise InputError(f"The separator must be one character, 'tab' or 'space', but is {self.separator!r}.")
        if self.encoding is not None:
            try:
                "".encode(codecs.lookup(self.encoding).name)
            except LookupError:
                raise InputError(f"Unknown encoding {self.encoding!r}. Try utf-8, utf-16 or cp1252.") from None

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """The reading options among a call's `locals()`."""
        return cls(**{each.name: arguments[each.name] for each in fields(cls)})

    @property
    def markers(self) -> frozenset[str]:
        """The cells that are missing, besides empty ones."""
        given = MISSING_MARKERS if self.missing_markers is None else self.missing_markers
        return frozenset(str(marker).strip() for marker in ([given] if isinstance(given, str) else given)) - {""}
