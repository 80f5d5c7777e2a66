"""What the commands that measure one table have in common."""

import csv
import io
from typing import Any

import click

from unseen.cli.console import note
from unseen.cli.options import comma_separated
from unseen.errors import InputError
from unseen.files.read import read_table
from unseen.tables import Table


def _declared_values(ctx: click.Context, option: click.Parameter, settings: tuple[str, ...]) -> dict[str, list[str]]:
    for setting in settings:
        if "=" not in setting:
            raise click.BadParameter(f"{setting!r} has no '=' after the column's name.")
    pairs = (setting.split("=", 1) for setting in settings)
    return {name: comma_separated(values) for name, values in pairs}


label_option = click.option("--label", metavar="COL", help="The column to predict, which is left out.")

values_option = click.option(
    "--values",
    multiple=True,
    callback=_declared_values,
    metavar="COL=A,B",
    help="All the values that a column may take, whether or not they occur. Repeatable.",
)


def read_rows(path: str, reading: dict[str, Any]) -> Table:
    """Reads a table that must have rows, and tells the user of the guesses made."""
    table = read_table(path, **reading)
    if not len(table):
        raise InputError(f"{table.source} has no rows to measure.")
    note(table.notes)
    return table


class Names(tuple[str, ...]):
    """Column names in a record: a list in JSON, and in CSV a text such as --columns takes."""

    def __str__(self) -> str:
        line = io.StringIO()
        csv.writer(line, lineterminator="").writerow(self)
        return line.getvalue()
