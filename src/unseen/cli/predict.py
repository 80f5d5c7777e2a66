"""unseen predict."""

import re
from typing import Any

import click

from unseen.cli.console import note, progress_bar, show
from unseen.cli.limits import jobs_option
from unseen.cli.options import reading_options
from unseen.cli.output import Output, output_options
from unseen.errors import InputError
from unseen.search import Limits
from unseen.tables import read_blocks
from unseen.tables.cells import show as spelled
from unseen.tables.names import listed


def _promise(context: click.Context, option: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*([0-9]{1,9})\s*,\s*([0-9]{1,9})\s*", text)):
        raise click.BadParameter(f"{text!r} is not two whole numbers, such as 4,2 for 4 terms of length 2.")
    return int(match[1]), int(match[2])


@click.command("predict")
@click.argument("model_path", metavar="MODEL")
@click.argument("new_path", metavar="NEW")
@output_options
@click.option("--top", type=click.IntRange(min=0), default=5, metavar="N", help="Show the N least confident rows.")
@click.option(
    "--promise", callback=_promise, metavar="K,L", help="Certify labels, given that the truth is a K-term L-DNF."
)
@click.option("--positive", metavar="LABEL", help="The label on which that DNF is true.  [default: the later in order]")
@jobs_option
@reading_options
def command(
    model_path: str,
    new_path: str,
    output: Output,
    top: int,
    promise: tuple[int, int] | None,
    positive: str | None,
    n_jobs: int | None,
    reading: dict[str, Any],
) -> None:
    """Label, confidence and reason, or abstention.

    Applies a model from `unseen fit` to each row of NEW, which may be -, for standard input.
    """
    if positive is not None and promise is None:
        raise click.UsageError("--positive goes with --promise.")
    from unseen.estimators.jobs.predictor import Predictor
    from unseen.estimators.saved_model import load_model
    from unseen.report.terminal.predict import promise_lines, view

    with output.rows(inputs=(model_path, new_path)) as write, progress_bar("Predicting") as progress:
        model = load_model(model_path).set_params(n_jobs=n_jobs)
        labels = {spelled(label): label for label in model.classes_.tolist()}
        if positive is not None and positive not in labels:
            raise InputError(f"--positive is {positive!r}, but the labels are: {listed(list(labels))}.")
        predictor = Predictor(model, top, promise, None if positive is None else labels[positive])
        result, limits = None, Limits(n_jobs=n_jobs, progress=progress)
        for block in read_blocks(new_path, **reading):
            done = result.rows if result else 0
            records, summary = predictor(block, limits.after(done))
            if result is None:
                result = summary
                note(result.notes)
            else:
                result.merge(summary)
            write({"row": row} | record for row, record in enumerate(records, done + 1))
        if result is None or not result.rows:
            raise InputError(f"{new_path} has no rows to predict.")
    if output.wants_view:
        show(view(result))
    elif result.certified is not None:
        note(promise_lines(result.certified))
