"""unseen check."""

from typing import Any

import click

from unseen.changes.history.findings import CheckResult
from unseen.changes.history.history import History
from unseen.changes.history.periods import PERIODS, Period
from unseen.cli.console import note, show, working
from unseen.cli.exits import GATE_FAILED, FinishedError
from unseen.cli.options import (
    REFERENCE,
    TABLE,
    Command,
    OutputOption,
    WorkOption,
    reading_options,
    report_options,
    uncut_column_options,
)
from unseen.cli.report import Report
from unseen.errors import InputError
from unseen.files.archive import HISTORY, is_saved
from unseen.files.output import Output
from unseen.parallel.connection import connected
from unseen.report.check import page, replay_page
from unseen.workflows.checking import check_save, new_reader, past_readers, replayed, result_records, rows_at_fault
from unseen.writing import check_apart, check_output


@click.command("check", cls=Command)
@click.argument("past_path", type=REFERENCE, metavar="PAST")
@click.argument("new_path", type=TABLE, metavar="[NEW]", required=False)
@click.option("--time", metavar="COL", help="The column of dates by which one table is cut into periods.")
@click.option("--period", type=click.Choice(PERIODS), help="The length of those periods.  [default: day]")
@click.option(
    "--save",
    is_flag=False,
    flag_value="",
    metavar="[FILE]",
    help="Save the history, with NEW if it passes. Without FILE, PAST is a saved history and is updated.",
)
@click.option("--accept", is_flag=True, help="Add NEW to the saved history even if it fails, as the new normal.")
@click.option(
    "--sensitivity",
    type=click.FloatRange(0, min_open=True),
    default=1.0,
    show_default=True,
    metavar="X",
    help="At 2, half the change is a finding. At 0.5, it takes twice the change.",
)
@click.option(
    "--format",
    "format_",
    cls=OutputOption,
    type=click.Choice(["csv", "jsonl"]),
    help="Print a record for each finding, or one for a pass, in this format.",
)
@click.option(
    "-o",
    "--output",
    "path",
    cls=OutputOption,
    metavar="FILE",
    help="Write the rows at fault to this CSV, .jsonl or .parquet file. With no NEW, write the periods' records.",
)
@report_options
@click.option(
    "--scheduler", cls=WorkOption, metavar="ADDRESS", help="Read a Parquet NEW on this Dask scheduler's workers."
)
@uncut_column_options
@reading_options
def command(
    past_path: str,
    new_path: str | None,
    time: str | None,
    period: Period | None,
    save: str | None,
    accept: bool,
    sensitivity: float,
    format_: str | None,
    path: str | None,
    report: Report | None,
    scheduler: str | None,
    coding: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Whether a batch is broken, judged by the batches before it.

    PAST is a folder with a file for each batch, one table with --time and --period, or a saved history. Exits with 1
    if NEW fails. With no NEW, checks each period of PAST against those before it, to show what the gate would have
    done.
    """
    inputs = (past_path, new_path)
    was_saved = past_path != "-" and is_saved(past_path)
    output, printed = Output.of(path), Output.of(None, format_)
    output.check(inputs)
    if format_ and path == "-":
        raise click.UsageError("--format and -o - both write to standard output. Give -o a file.")
    save = _place_to_save(past_path, new_path, save, accept=accept, was_saved=was_saved)
    if save is not None:
        check_apart("--save", save, {"-o": output.path, "--report": None if report is None else report.path})
    if was_saved and (time or period or coding.keys() - {"schema"}):
        raise InputError(f"{past_path} was saved with its periods and columns settled. Only --schema can still apply.")
    options = {"time": time, "period": period, "reading": reading, **coding}
    wants_view = output.wants_view and printed.wants_view

    with working("Reading the past"):
        if was_saved:
            history = History.load(past_path, schema=coding.get("schema"), reading=reading)
            note(history.notes)
        else:
            readers, notes = past_readers(past_path, new_path, time, period, reading)
            note(notes)
            if new_path is not None or save is not None:
                history = History(readers, **options)
    if new_path is None:
        if save is not None:
            _save(history, save)
        if save is None or report or output.wants_rows or printed.wants_rows:
            with working("Replaying"):
                history, results = replayed(readers, sensitivity, **options)
            _write(results, (output, printed), inputs)
            if report is not None:
                report.write(replay_page(results, history.watch, report.privacy))
            if wants_view:
                show(replay_page(results, history.watch))
        return

    with connected(scheduler, note) as client, new_reader(new_path, reading) as reader, working("Checking"):
        tally = history.tally_of(reader, client)
        result = history.check_tally(tally, reader, sensitivity)
        if output.wants_rows:
            with output.rows(inputs, ["row", "finding", *tally.names]) as write:
                write(rows_at_fault(result.findings, reader))
    note(result.notes)
    accept = accept and bool(len(tally))  # An empty batch is never the new normal.
    sample = tally.sample() if len(tally) else None
    if report is not None:
        report.write(page(result, sample, history.watch, report.privacy))
    if save is not None:
        is_added = (result.passed or accept) and history.add_tally(tally, reader)
        if is_added or save != past_path:
            _save(history, save, " with the new batch" if is_added else " without the new batch")
    _write([result], (printed,), inputs)
    if wants_view:
        show(page(result, sample, history.watch, accepted=accept))
    else:
        note(str(result))
    if not result.passed and not accept:
        raise FinishedError(GATE_FAILED)


def _place_to_save(past: str, new: str | None, save: str | None, *, accept: bool, was_saved: bool) -> str | None:
    if was_saved and new is None:
        raise InputError(f"{past} is a saved history, which has no rows to replay. Name the new batch after it.")
    if accept and new is None:
        raise click.UsageError("--accept adds NEW to the history. Name the new batch.")
    if save is None and not accept:
        return None
    if not save and not was_saved:
        raise click.UsageError(f"{past} is no saved history. Name a file to keep one in: --save FILE.")
    check_output(save or past, [new, None if was_saved else past])
    check_save(save or past)
    return save or past


def _save(history: History, path: str, how: str = "") -> None:
    history.save(path)
    note(f"Saved {path}{how}. It holds {len(history)} batches." + ("" if how else f" {HISTORY.notice}"))


def _write(results: list[CheckResult], outputs: tuple[Output, ...], inputs: tuple[str, str | None]) -> None:
    for output in outputs:
        with output.rows(inputs) as write:
            write(record for result in results for record in result_records(result))
