"""unseen score."""

from typing import Any

import click

from unseen.cli.console import fail_gate, note, progress_bar, show
from unseen.cli.options import (
    TABLE,
    budget_option,
    column_options,
    jobs_option,
    label_option,
    missing_option,
    output_options,
    reading_options,
    report_options,
    scheduler_option,
    time_limit_option,
    top_option,
)
from unseen.cli.report import Report, rows_to_keep
from unseen.files.output import Output
from unseen.files.read import read_table
from unseen.limits import DEFAULT_BUDGET, Limits
from unseen.parallel.connection import connected
from unseen.report.score import page
from unseen.search import Reference
from unseen.search.scores import FIELD_TYPES
from unseen.tables.options import Missing
from unseen.text import counted
from unseen.workflows.scoring import Scoring, score_file


@click.command("score")
@click.argument("reference_path", type=TABLE, metavar="REFERENCE")
@click.argument("new_path", type=TABLE, metavar="NEW")
@label_option("The column to predict, which is never part of a witness.")
@output_options
@report_options
@top_option(10, "N least familiar rows")
@click.option(
    "--fail-under", type=click.IntRange(min=0), metavar="S", help="Exit with 1 if any row's similarity is under S."
)
@missing_option("may be any value")
@click.option(
    "--min-count",
    type=click.IntRange(min=1),
    default=1,
    show_default=True,
    metavar="N",
    help="A combination that fewer than N reference rows hold is unseen.",
)
@time_limit_option
@budget_option(DEFAULT_BUDGET, "for each row")
@jobs_option
@scheduler_option
@column_options
@reading_options
def command(
    reference_path: str,
    new_path: str,
    label: str | None,
    output: Output,
    report: Report | None,
    top: int,
    fail_under: int | None,
    missing: Missing,
    min_count: int,
    time_limit: float | None,
    budget: int,
    n_jobs: int | None,
    scheduler: str | None,
    coding: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Similarity and witness of each new row.

    For each row of NEW, finds the fewest of its values that no row of REFERENCE has together. Either file may be -,
    for standard input.
    """
    with (
        connected(scheduler, note) as client,
        output.following(new_path).open((reference_path, new_path), FIELD_TYPES) as sink,
        progress_bar("Searching") as progress,
    ):
        limits = Limits(time_limit, n_jobs, budget, progress)
        reference = Reference(
            read_table(reference_path, **reading), label=label, missing=missing, min_count=min_count, **coding
        )
        job = Scoring(reference, rows_to_keep(report, top), gathers=report is not None)
        summary = score_file(job, new_path, reading, sink, limits, note=note, client=client)
    if report is not None:
        report.write(page(summary, report.privacy))
    if output.wants_view:
        show(page(summary, top=top))
    elif summary.inexact:
        note(f"The search was cut short on {counted(summary.inexact, 'row')}, marked as not exact.")
    if fail_under is not None and (under := summary.rows_under(fail_under)):
        fail_gate(f"{counted(under, 'row has', 'rows have')} a similarity under {fail_under}.")
