"""What the commands that learn from a labelled table share."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import click

from unseen.cli.console import note

label_option = click.option("--label", required=True, metavar="COL", help="The column to predict.")

group_option = click.option(
    "--group",
    metavar="COL",
    help="Keep rows with one value here, such as one patient's, on one side of every split.  "
    "[default: an identifier that repeats]",
)

no_group_option = click.option("--no-group", is_flag=True, help="Split row by row, even if an identifier repeats.")

seed_option = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    show_default=True,
    metavar="N",
    help="The seed for the splits and the models.",
)


@contextmanager
def warnings_as_notes() -> Iterator[None]:
    """Shows the first line of each of a model's warnings once, however many folds raise it."""
    with warnings.catch_warnings(record=True) as caught:
        yield
    note(str(warning.message).partition("\n")[0] for warning in caught)
