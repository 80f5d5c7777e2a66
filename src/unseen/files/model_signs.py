"""Telling a PICT or ACTS model from a table, and from each other, by its name and first lines."""

import re
from collections.abc import Iterable
from itertools import takewhile

PICT_CONSTRAINT = re.compile(r"(?:if\b)?(?:[\s(]|not\b)*(?:\[|is(?:negative|positive)\s*\(|(?<=\S)$)", re.IGNORECASE)

_ACTS_SECTION = re.compile(r"\[\s*(?:system|parameter)\s*\]", re.IGNORECASE)
_PICT_PARAMETER = re.compile(r'([^\W\d][^:,;\t"|]*)\t*:(?![/\\])')


def is_acts(lines: Iterable[str]) -> bool:
    return any(_ACTS_SECTION.fullmatch(line.strip()) for line in lines)


def model_format(suffix: str, head: list[str]) -> str | None:
    """The tool whose model a file is, given its first lines that are not blank. None if it may be a table."""
    lines = [line for line in head if not line.startswith(("#", "--"))]
    if suffix == ".acts" or is_acts(lines[:1]):
        return "an ACTS"
    if suffix in (".csv", ".tsv"):
        return None
    definitions = list(takewhile(lambda line: not line.startswith("{") and not PICT_CONSTRAINT.match(line), lines))
    names = {match[1] for match in map(_PICT_PARAMETER.match, definitions) if match}
    lists = sum("," in line for line in definitions)
    is_like_pict = 2 <= len(names) == len(definitions) < 2 * lists
    return "a PICT" if suffix == ".pict" or is_like_pict else None
