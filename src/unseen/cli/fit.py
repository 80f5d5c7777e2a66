"""unseen fit."""

from typing import Any

import click

from unseen.cli.console import note, show
from unseen.cli.options import (
    TABLE,
    column_options,
    group_option,
    jobs_option,
    no_group_option,
    reading_options,
    training_label_option,
    training_seed_option,
)
from unseen.files.read import read_table
from unseen.files.write import check_output, together

_SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)


@click.command("fit")
@click.argument("train_path", type=TABLE, metavar="TRAIN")
@training_label_option
@click.option("-o", "--output", "model_path", required=True, metavar="MODEL", help="The file to save the model in.")
@click.option("--max-error", type=_SHARE, metavar="SHARE", help="Abstain so as to hold this error, such as 0.05.")
@click.option(
    "--confidence-level", type=_SHARE, default=0.95, show_default=True, metavar="SHARE", help="Of that bound."
)
@click.option("--per-class", is_flag=True, help="Hold the error within each predicted class.")
@click.option("--no-guarantee", is_flag=True, help="Hold out no rows, and meet --max-error by an estimate only.")
@click.option(
    "--min-similarity", type=click.IntRange(min=0), default=0, metavar="S", help="Abstain below similarity S."
)
@click.option("--consistent", is_flag=True, help="Make the rules fit every training row.")
@click.option("--minimal", is_flag=True, help="Find the fewest rules that fit every training row.")
@click.option("--max-length", type=click.IntRange(min=1), metavar="L", help="The most literals in a rule.")
@group_option
@no_group_option
@training_seed_option
@jobs_option
@column_options
@reading_options
def command(
    train_path: str,
    label: str,
    model_path: str,
    no_guarantee: bool,
    group: str | None,
    no_group: bool,
    coding: dict[str, Any],
    reading: dict[str, Any],
    **parameters: Any,
) -> None:
    """Learn rules, and when to trust them.

    Saves a model for `unseen predict`. It is plain data, and contains the coded rows of TRAIN.
    """
    if parameters["max_error"] is None and (parameters["per_class"] or no_guarantee):
        raise click.UsageError("--per-class and --no-guarantee go with --max-error.")
    if model_path == "-":
        raise click.UsageError("Name a file to save the model in.")
    check_output(model_path, [train_path])
    from unseen.estimators.saving import save_model
    from unseen.files.archive import MODEL
    from unseen.report.fit import page
    from unseen.tables.options import ColumnOptions
    from unseen.workflows.training import Training, fit_rules

    table = read_table(train_path, **reading)
    training = Training.of(table, label, ColumnOptions(**coding), group=group, guess_groups=not no_group)
    note(training.notes)
    model = fit_rules(training, guarantee=not no_guarantee, **parameters)
    with together() as files:
        save_model(model, model_path, inputs=[train_path])
        show(page(model))
        files.commit()
    note(f"Saved {model_path}. {MODEL.notice}")
