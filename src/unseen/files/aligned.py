"""Text whose columns are lined up with blanks, so that a cell may hold blanks or be empty."""

import re
from itertools import pairwise

import numpy as np

from unseen.files.first_row import is_datum

# The stretches of a line, each from its start to its stop, that are blank between one column and the next.
Cuts = tuple[tuple[int, int], ...]

_WIDE_GAP = re.compile(r"\S {2,}\S")
_LONGEST_LINE = 10_000


def has_wide_gap(line: str) -> bool:
    """Whether several blanks stand between two words, as they do not in a sentence."""
    return bool(_WIDE_GAP.search(line))


def find_cuts(lines: list[str]) -> Cuts | None:
    """Where the columns part, or None if these lines, a header and its rows, are not plainly lined up."""
    lines = [line.rstrip() for line in lines]
    if len(lines) < 2 or not any(map(has_wide_gap, lines)):
        return None
    length = max(map(len, lines))
    if length > _LONGEST_LINE or any("\t" in line or line.lstrip().startswith('"') for line in lines):
        return None
    header, *rows = [line.ljust(length) for line in lines]
    spans = _joined(_spans([header, *rows]), header, rows)
    cuts = tuple((left[1], right[0]) for left, right in pairwise(spans))
    if not cuts or any(_may_be_two_columns(span, header, rows) for span in spans):
        return None
    if any(_may_be_one_column(left, right, [header, *rows]) for left, right in pairwise(spans)):
        return None
    return cuts


def split_aligned(line: str, cuts: Cuts) -> list[str]:
    """A line's cells. One that runs through a cut is left whole, and one that breaks off lacks its last cells."""
    if not line.strip():
        return []
    padded = line.rstrip().ljust(cuts[-1][1])
    places = [padded.rfind(" ", start, stop) for start, stop in cuts]
    if -1 in places:
        return [line.strip()]
    cells = [padded[start:stop].strip() for start, stop in pairwise([0, *places, len(padded)])]
    while not line.endswith("\n") and not cells[-1]:
        cells.pop()
    return cells


def _spans(lines: list[str]) -> list[tuple[int, int]]:
    """The stretches in which some line has a character."""
    characters = np.array(lines).view("U1").reshape(len(lines), -1)
    used = (characters != " ").any(axis=0)
    edges = np.flatnonzero(np.diff(used, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _cells(span: tuple[int, int], lines: list[str]) -> list[str]:
    return [cell for line in lines if (cell := line[slice(*span)].strip())]


def _joined(spans: list[tuple[int, int]], header: str, rows: list[str]) -> list[tuple[int, int]]:
    """Joins neighbours that are one blank apart, where one has no name or no cells: they are words of one column."""
    joined = spans[:1]
    for span in spans[1:]:
        last = joined[-1]
        row_names = len(joined) == 1 and not _cells(last, [header])
        whole = all(_cells(each, lines) for each in (last, span) for lines in ([header], rows))
        if span[0] - last[1] == 1 and not whole and not row_names:
            joined[-1] = (last[0], span[1])
        else:
            joined.append(span)
    return joined


def _may_be_two_columns(span: tuple[int, int], header: str, rows: list[str]) -> bool:
    """Whether the span has a wide gap in it, or a name of several words that is as close to the next name."""
    if any(map(has_wide_gap, _cells(span, [header, *rows]))):
        return True
    name = header[slice(*span)].strip()
    if " " not in name:
        return False
    start = header.index(name, span[0])
    stop = start + len(name)
    crowded = (header[max(start - 2, 0) : start] + header[stop : stop + 2]).strip()
    several_numbers = any(sum(map(is_datum, cell.split())) > 1 and not is_datum(cell) for cell in _cells(span, rows))
    return bool(crowded) or several_numbers


def _may_be_one_column(left: tuple[int, int], right: tuple[int, int], lines: list[str]) -> bool:
    """Whether words on both sides are a single blank apart in every line, which may be chance."""
    if right[0] - left[1] > 1 or any(" " in (line[left[1] - 1], line[right[0]]) for line in lines):
        return False
    return not any(all(map(is_datum, _cells(span, lines[1:]))) for span in (left, right))
