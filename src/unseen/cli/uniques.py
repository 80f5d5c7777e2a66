"""unseen uniques."""

from collections.abc import Iterator
from typing import Any

import click

from unseen.cli.console import fail_gate, note, progress_bar, read_rows, show
from unseen.cli.measuring import Names
from unseen.cli.options import (
    TABLE,
    budget_option,
    column_options,
    jobs_option,
    label_option,
    output_options,
    reading_options,
    time_limit_option,
    top_option,
)
from unseen.files.chunks import Record
from unseen.files.output import Output
from unseen.limits import DEFAULT_BUDGET
from unseen.measures.uniques import Uniques, uniques
from unseen.report.terminal.uniques import caveats, view
from unseen.tables.cells import free_name
from unseen.text import counted, listed

_FIELDS = ("unique", "copies", "size", "lower", "exact", "minimal", "columns")


@click.command("uniques")
@click.argument("table_path", type=TABLE, metavar="TABLE")
@label_option()
@output_options
@top_option(10, "N most exposed rows")
@click.option(
    "--max-size", type=click.IntRange(min=1), metavar="N", help="Count minimal combinations of up to N columns only."
)
@click.option(
    "--fail-under", type=click.IntRange(min=0), metavar="N", help="Exit with 1 if under N columns single out a row."
)
@time_limit_option
@budget_option(DEFAULT_BUDGET, "for each row")
@jobs_option
@column_options
@reading_options
def command(
    table_path: str,
    output: Output,
    top: int,
    fail_under: int | None,
    coding: dict[str, Any],
    reading: dict[str, Any],
    **options: Any,
) -> None:
    """How few columns single out each row.

    For each row of TABLE, finds the fewest columns on which no other row agrees with it. A repeated row is not
    unique. Numbers are compared by value, unless --cuts or --bins is given.
    """
    with output.rows(inputs=(table_path,)) as write:
        table = read_rows(table_path, reading)
        with progress_bar("Searching") as progress:
            result = uniques(table, progress=progress, **options, **coding)
        note(result.numbers.notes)
        write(_records(result))
    if output.wants_view:
        show(view(result, top))
    else:
        note(caveats(result))
    if fail_under is not None and (under := int((result.unique & (result.numbers.lower < fail_under)).sum())):
        verb = "can" if result.numbers.exact.all() else "may"
        fail_gate(f"{counted(under, 'row')} {verb} be singled out by fewer than {counted(fail_under, 'column')}.")
    # A guess must not let a release through: a postcode that differs in most rows looks like an identifier too.
    if fail_under is not None and fail_under > 1 and result.identifiers and "identifier" not in coding:
        fail_gate(
            f"Not measured, and likely to single out rows alone: {listed(list(result.identifiers))}. "
            "Pass --identifier to confirm what to leave out, or --no-identifier to measure everything."
        )


def _records(result: Uniques) -> Iterator[Record]:
    numbers = result.numbers
    identifiers: dict[str, Any] = {}
    for name, cells in result.identifiers.items():
        identifiers[free_name(name, ("row", *_FIELDS, *identifiers))] = cells
    for row, size in enumerate(result.sizes):
        unique = size is not None
        lower = int(numbers.lower[row]) if unique else None
        columns = Names(numbers.columns(row) if unique else ())
        figures = unique, int(numbers.copies[row]), size, lower, lower == size, int(result.minimal[row]), columns
        carried = {name: cells[row] for name, cells in identifiers.items()}
        yield {"row": row + 1} | carried | dict(zip(_FIELDS, figures, strict=True))
