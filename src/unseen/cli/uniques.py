"""unseen uniques."""

from typing import Any

import click

from unseen.cli.console import fail_gate, note, progress_bar, read_rows, show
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
from unseen.files.output import Output
from unseen.limits import DEFAULT_BUDGET
from unseen.measures.uniques import uniques
from unseen.report.uniques import caveats, page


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
        write(result.records())
    if output.wants_view:
        show(page(result, top=top))
    else:
        note(caveats(result))
    if fail_under is not None and (failure := result.gate_failure(fail_under)):
        fail_gate(failure)
