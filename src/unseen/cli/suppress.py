"""unseen suppress."""

from typing import Any

import click

from unseen.cli.console import note, show, working
from unseen.cli.options import (
    TABLE,
    Command,
    OutputOption,
    budget_option,
    group_options,
    jobs_option,
    key_column_options,
    listed_names,
    reading_options,
    report_options,
    time_limit_option,
)
from unseen.cli.report import Report
from unseen.cli.uniques import sensitive_option
from unseen.limits import DEFAULT_BUDGET
from unseen.privacy import DISCLOSED
from unseen.writing import check_output


def _names(context: click.Context, option: click.Parameter, lists: tuple[str, ...]) -> list[str]:
    return listed_names(lists)


@click.command("suppress", cls=Command)
@click.argument("table_path", type=TABLE, metavar="TABLE")
@click.option(
    "-k",
    "--k",
    type=click.IntRange(min=2),
    default=3,
    show_default=True,
    metavar="K",
    help="At least K people must share the key values that a row keeps.",
)
@group_options
@sensitive_option
@click.option(
    "-l",
    "--diversity",
    type=click.IntRange(min=1),
    metavar="L",
    help="The people who share a row must have L different values of the --sensitive column.",
)
@click.option("--recode", "recode_path", metavar="FILE", help="Coarsen keys first, by a table of column, from and to.")
@click.option("--prefer", multiple=True, callback=_names, metavar="A,B", help="Given a choice, keep key A, then key B.")
@click.option(
    "--keep",
    multiple=True,
    callback=_names,
    metavar="A,B",
    help="Release these columns as they are, even if they may identify someone.",
)
@click.option(
    "-o", "--output", "path", cls=OutputOption, required=True, metavar="FILE", help="A .csv, .tsv or .parquet file."
)
@click.option(
    "--sort/--no-sort", cls=OutputOption, default=None, help="Order the rows by what is released, or keep their order."
)
@click.option(
    "--formulas",
    cls=OutputOption,
    type=click.Choice(["keep", "escape"]),
    help="Write text such as =A1 as it is, or behind an apostrophe.",
)
@report_options
@time_limit_option("Stop searching after this long, and blank more.")
@budget_option(DEFAULT_BUDGET, "for each row")
@jobs_option
@key_column_options
@reading_options
def command(
    table_path: str,
    path: str,
    recode_path: str | None,
    formulas: Any,
    report: Report | None,
    group: str | None,
    no_group: bool,
    time_limit: float | None,
    coding: dict[str, Any],
    reading: dict[str, Any],
    **options: Any,
) -> None:
    """Write a table that can be released.

    --columns names the keys: the columns that an outsider could know. Each row loses the fewest of them, so that K
    people of TABLE share all that it keeps. Identifiers are left out, and other cells are written as they were read.
    """
    # These load Arrow, which the list of commands must not wait for.
    from unseen.disclosure.release_formats import read_original, separator_of
    from unseen.disclosure.suppress import suppress
    from unseen.report.suppress import page

    separator_of(path)
    check_output(path, (table_path, recode_path))
    # The markers are for the keys. In any other column, a ? must be written as it was read.
    options |= {"missing_markers": reading.pop("missing_markers", ()), "groups": group, "independent": no_group}
    with working("Searching", time_limit) as limits:
        table, notes = read_original(table_path, reading)
        note(notes)
        release = suppress(
            table, recode=recode_path, time_limit=limits.remaining, progress=limits.progress, **options, **coding
        )
    with working("Writing"):
        release.save(path, formulas=formulas)
    if report is not None:
        report.write(page(release, report.privacy))
    show(page(release, DISCLOSED))
