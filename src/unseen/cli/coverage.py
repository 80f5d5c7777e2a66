"""unseen coverage."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from typing import Any

import click

from unseen.cli.console import fail_gate, note, read_rows, show, working
from unseen.cli.options import (
    TABLE,
    Command,
    budget_option,
    column_options,
    jobs_option,
    label_option,
    missing_option,
    parse_share,
    reading_options,
    report_options,
    scheduler_option,
    suite_output_options,
    time_limit_option,
    top_option,
    values_option,
)
from unseen.cli.report import Report
from unseen.errors import InputError
from unseen.files.output import Output
from unseen.files.source import open_source
from unseen.limits import MEASURE_BUDGET, Limits
from unseen.parallel.connection import connected
from unseen.report.coverage import finding, page
from unseen.suites.coverage import ListKind, coverage
from unseen.suites.generate import SUITE_BUDGET
from unseen.suites.matching import read_model
from unseen.suites.model import SystemModel
from unseen.suites.scan import WORST_KEPT
from unseen.suites.suite_file import plain_suite
from unseen.tables import Table
from unseen.tables.cells import spreadsheet_safe

_TIME_SHARE_FOR_SCAN = 0.7  # Of the time, if a list is to be written too.


def _share(ctx: click.Context, option: click.Parameter, text: str | None) -> Fraction | None:
    """A bare number up to 1 is a share, so the stricter reading wins."""
    if text is None:
        return None
    if (share := parse_share(text)) is None and (share := parse_share(f"{text}%")) is None:
        raise click.BadParameter(f"{text!r} is no share. Write it as 0.95 or 95%.")
    return share


def _read_suite(path: str, model: SystemModel | None, reading: dict[str, Any], limits: Limits) -> Table:
    if model is None:
        return read_rows(path, reading, limits)
    with open_source(path) as source:
        if not reading and (table := plain_suite(source, model)) is not None:
            note(table.notes)
            return table
        return read_rows(source, {"missing_markers": ()} | reading, limits)  # The model may have a value such as ?.


def _check_unaltered(cells: Iterable[object]) -> None:
    """A program would run with the guarded value, and a spreadsheet would run the other, so the user must choose."""
    for cell in cells:
        if isinstance(cell, str) and spreadsheet_safe(cell) != cell:
            raise InputError(
                f"CSV would put an apostrophe before {cell[:60]!r}, to keep a spreadsheet from running it. "
                "For a program, pass --format tsv, which writes each value as it is. "
                "For a spreadsheet, pass --format csv."
            )


@click.command("coverage", cls=Command)
@click.argument("table_path", type=TABLE, metavar="[TABLE]", required=False)
@click.option(
    "--model",
    "system_path",
    metavar="FILE",
    help="A PICT or ACTS model, which gives the columns, their values and the constraints.",
)
@click.option(
    "-t",
    "--strength",
    type=click.IntRange(min=1),
    default=2,
    show_default=True,
    metavar="T",
    help="Columns in a combination.",
)
@label_option()
@click.option(
    "--against", "against_path", type=TABLE, metavar="TABLE", help="Count only the combinations that this table holds."
)
@click.option(
    "--impossible",
    multiple=True,
    metavar="CONDITIONS",
    help='A combination that does not count, such as "sex = male and pregnant = yes". Repeatable.',
)
@values_option
@click.option(
    "--fail-under", callback=_share, metavar="SHARE", help="Exit with 1 if coverage is under this: 0.95 or 95%."
)
@suite_output_options
@report_options
@click.option(
    "--list",
    "listing",
    type=click.Choice(["missing", "sets", "rows"]),
    help="What to write: each missing combination (the default), each column set, or rows that fill the gaps.",
)
@top_option(10, "N least covered column sets", most=WORST_KEPT)
@missing_option("covers nothing")
@time_limit_option()
@budget_option(MEASURE_BUDGET)
@jobs_option
@scheduler_option
@column_options
@reading_options
def command(
    table_path: str | None,
    system_path: str | None,
    strength: int,
    against_path: str | None,
    fail_under: Fraction | None,
    output: Output,
    report: Report | None,
    listing: ListKind | None,
    top: int,
    scheduler: str | None,
    time_limit: float | None,
    coding: dict[str, Any],
    reading: dict[str, Any],
    **options: Any,
) -> None:
    """The combinations of values that a table lacks.

    Gives the share of the combinations in every few columns that some row of TABLE holds. With --model and no TABLE,
    --list rows writes a whole test suite, and --format tsv gives it in PICT's format, with each value as it is.
    """
    if listing and not output.wants_rows:
        output = Output.of("-")
    if output.format == "tsv" and listing != "rows":
        raise click.UsageError("TSV is for test suites, so it goes with --list rows.")
    inputs = (table_path, against_path, system_path)
    output.check(inputs)
    with connected(scheduler, note) as client, working("Scanning column sets", time_limit) as limits:
        system = None if system_path is None else read_model(system_path)
        table = None if table_path is None else _read_suite(table_path, system, reading, limits)
        against = None if against_path is None else read_rows(against_path, reading, limits)
        scanning = limits.share(_TIME_SHARE_FOR_SCAN if output.wants_rows else 1)
        options |= {"time_limit": scanning.remaining, "progress": limits.progress}
        result = coverage(table, strength, model=system, against=against, client=client, **options, **coding)
    note(result.notes)
    added = None
    if output.wants_rows:
        shrinking = options["budget"] * SUITE_BUDGET // MEASURE_BUDGET
        entries = result.listing(listing or "missing", time_limit=limits.with_grace().remaining, budget=shrinking)
        records: Iterable[dict[str, Any]] = entries.records()
        with working("Listing"):
            if listing == "rows":  # They are few, unlike the missing combinations.
                records = list(records)
                added = len(records)
                if output.is_default:
                    _check_unaltered(chain(entries.names, *(record.values() for record in records)))
            with output.rows(inputs, entries.names) as write:
                write(records)
        note(entries.notes)
    if report is not None:
        report.write(page(result, report.privacy))
    if output.wants_view:
        show(page(result, top=top, added=added, time_limit=limits.remaining))
    elif not result.exact:
        note(finding(result))
    if fail_under is not None and (failure := result.gate_failure(fail_under)):
        fail_gate(failure)
