"""The options that commands share."""

import csv
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

Command = Callable[..., Any]

_READING = (
    click.option(
        "--input-format",
        type=click.Choice(["csv", "xlsx", "arff", "parquet", "jsonl", "bits"]),
        help="The format of the input files; csv is any separated text.",
    ),
    click.option("--separator", metavar="CHAR", help="The character between cells, or tab or space."),
    click.option("--encoding", metavar="NAME", help="The text encoding, such as utf-8 or cp1250."),
    click.option("--header/--no-header", default=None, help="Whether the first row holds column names."),
    click.option("--skip", type=click.IntRange(min=0), metavar="N", help="Pass over N lines above the table."),
    click.option("--sheet", metavar="NAME", help="A workbook's sheet, by name or by number from 1."),
    click.option(
        "--missing-marker", multiple=True, metavar="TEXT", help="A cell that means missing, in place of ?. Repeatable."
    ),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read a date such as 03/04/2024."),
)

_COLUMNS = (
    click.option("--columns", multiple=True, metavar="A,B", help="Use only these columns."),
    click.option("--ignore", multiple=True, metavar="A,B", help="Leave these columns out."),
    click.option("--identifier", multiple=True, metavar="A,B", help="Leave these out, and carry them to the output."),
    click.option("--no-identifier", is_flag=True, help="Take no column for an identifier."),
    click.option("--kind", multiple=True, metavar="COL=KIND", help="category, number or date. Repeatable."),
    click.option("--cuts", multiple=True, metavar="COL=X,Y", help="A column's cut points. Repeatable."),
    click.option("--bins", type=click.IntRange(2, 1000), metavar="N", help="Intervals per cut column.  [default: 4]"),
)

time_limit_option = click.option(
    "--time-limit",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    help="Stop searching after this long, and give proven bounds.",
)

jobs_option = click.option(
    "-j", "--jobs", "n_jobs", type=click.IntRange(min=1), metavar="N", help="Threads.  [default: all processors]"
)


def reading_options(command: Command) -> Command:
    """Adds the options for reading, and passes those given as `reading`: keyword arguments for `read_table`."""

    @wraps(command)
    def gathered(*args: Any, **kwargs: Any) -> Any:
        names = ("separator", "encoding", "header", "skip", "sheet", "decimal", "date_order")
        reading = {name: kwargs.pop(name) for name in names}
        reading |= {"format": kwargs.pop("input_format"), "missing_markers": kwargs.pop("missing_marker") or None}
        return command(*args, reading=_given(reading), **kwargs)

    return _with_options(gathered, _READING)


def column_options(command: Command) -> Command:
    """Adds the options for columns, and passes those given as `coding`: keyword arguments for `Coding.learn`."""

    @wraps(command)
    def gathered(*args: Any, **kwargs: Any) -> Any:
        coding: dict[str, Any] = {
            name: _names(kwargs.pop(name)) or None for name in ("columns", "ignore", "identifier")
        }
        cuts = {name: points.split(",") for name, points in _pairs(kwargs.pop("cuts"), "--cuts").items()}
        coding |= {"kinds": _pairs(kwargs.pop("kind"), "--kind") or None, "cuts": cuts or None}
        coding = _given(coding | {"bins": kwargs.pop("bins")})
        if kwargs.pop("no_identifier"):
            if "identifier" in coding:
                raise click.UsageError("Pass --identifier or --no-identifier, not both.")
            coding["identifier"] = None
        return command(*args, coding=coding, **kwargs)

    return _with_options(gathered, _COLUMNS)


def _with_options(command: Command, options: tuple[Callable[[Command], Command], ...]) -> Command:
    for option in reversed(options):
        command = option(command)
    return command


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def comma_separated(text: str) -> list[str]:
    """The items between commas. One that holds a comma goes in double quotes, as in CSV."""
    return [item for line in csv.reader(text.splitlines(keepends=True), skipinitialspace=True) for item in line]


def _names(lists: tuple[str, ...]) -> list[str]:
    return [name for names in lists for name in comma_separated(names) if name]


def _pairs(settings: tuple[str, ...], option: str) -> dict[str, str]:
    for setting in settings:
        if "=" not in setting:
            raise click.BadParameter(f"{setting!r} has no '=' after the column's name.", param_hint=option)
    return {name: value.strip() for name, _, value in (setting.rpartition("=") for setting in settings)}


def budget_option(default: int, scope: str = "in all") -> Callable[[Command], Command]:
    steps, text = click.IntRange(min=0), f"The work allowed {scope}."
    return click.option("--budget", type=steps, default=default, show_default=True, metavar="STEPS", help=text)
