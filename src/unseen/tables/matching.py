"""Finding the reference's columns in another table, and noticing where they do not fit."""

from collections.abc import Sequence

from unseen.errors import InputError

from .column_coding import UNSEEN, ColumnCoding
from .dates import is_ambiguous_date
from .names import listed, no_such_column
from .table import Table
from .values import FEW_VALUES


def match_columns(
    table: Table, used: Sequence[str], header: Sequence[str], *, named: bool, label: str | None
) -> list[int]:
    """The position in `table` of each column in use. `header`, `named` and `label` describe the reference."""
    found = [table.locate(name) for name in used]
    if not table.named or (not named and None in found):
        # By position, the table may have all the reference's columns, all but the label, or only those in use.
        for layout in (header, [name for name in header if name != label], used):
            if len(layout) == len(table.names):
                places = {name: position for position, name in enumerate(layout)}
                return [places[name] for name in used]
        if not named or None in found:
            raise InputError(
                f"{table.source} has {len(table.names):,} columns, but the reference has {len(header):,}. "
                "Without a header on both, columns are matched by position."
            )
    known = set(header)
    positions: dict[int, str] = {}
    for name, position in zip(used, found, strict=True):
        # A loose match must not take a column that belongs to another of the reference's names.
        if (
            position is None
            or position in positions
            or (table.names[position] != name and table.names[position] in known)
        ):
            error = no_such_column(name, table.names, table.source)
            if set(found) == {None}:
                raise InputError(f"{error} It shares no name with the reference. If it has no header, add one.")
            raise InputError(f"{error} To do without it, leave it out of the reference or model with --ignore.")
        positions[position] = name
    return list(positions)


def mismatch(table: Table, position: int, coding: ColumnCoding) -> str | None:
    """A warning if a column of few values shares none with the reference, or leans on it for the order of its dates."""
    column, subject = table.column(position), f"Column {coding.name!r} of {table.source}"
    order = coding.spelling.date_order
    borrows_order = coding.reading == "date" and order and column.is_text and not column.spelling.date_order
    if borrows_order and any(map(is_ambiguous_date, column.texts())):
        return f"{subject} does not show whether day or month comes first. It is read as {order}, like the reference."
    if coding.is_cut or not 0 < coding.levels <= 2 * FEW_VALUES:
        return None
    with table.locating(position):
        codes = coding.cell_codes(coding.read(column))
    if (codes >= 0).any() or not (codes == UNSEEN).any():
        return None
    theirs = sorted({text for text, code in zip(column.texts(), codes, strict=True) if code == UNSEEN})
    return (
        f"{subject} shares no value with the reference: "
        f"it has {listed(theirs, 5)}, and the reference has {listed(coding.values, 5)}."
    )
