"""Finding the reference's columns in another table."""

from collections.abc import Sequence

from unseen.errors import InputError

from .names import no_such_column
from .table import Table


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
            raise no_such_column(name, table.names, table.source)
        positions[position] = name
    return list(positions)
