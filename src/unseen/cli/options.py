"""Every option that commands share, the kinds of value that they take, and how help lists them.

A set of options that belong together reaches the command as one argument.
"""

import csv
import os
import re
import sys
from collections.abc import Callable
from copy import copy
from dataclasses import fields
from fractions import Fraction
from functools import partial, wraps
from typing import Any

import click

from unseen.cli.report import Report
from unseen.coding.options import ColumnOptions
from unseen.coding.schema import Schema
from unseen.errors import InputError
from unseen.files.archive import is_saved
from unseen.files.formats import FORMATS
from unseen.files.options import ReadingOptions
from unseen.files.output import Output
from unseen.privacy import FEWEST, Privacy
from unseen.writing import check_output


class TablePath(click.types.StringParamType):
    """The path of a table to read, which is - for standard input."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        """A saved file is JSON, which is a format of tables too, and would be read as one row."""
        if self is not REFERENCE and value != "-" and is_saved(value):
            swapped = ctx is not None and ctx.command.params[0].type in (REFERENCE, MODEL)
            advice = "It comes first, and the new table second." if swapped else "Give a table in its place."
            raise InputError(f"{value} is a saved reference or model. {advice}")
        return super().convert(value, param, ctx)


def parse_share(text: str) -> Fraction | None:
    """A number from 0 to 1, or a percentage with its sign. None for anything else."""
    try:
        share = Fraction(str(float(text.removesuffix("%")))) / (100 if text.endswith("%") else 1)
    except ValueError:
        return None
    return share if 0 <= share <= 1 else None


class Share(click.FloatRange):
    """A number from 0 to 1, or a percentage with its sign. A bare 5 is refused, since a bare 1 could then be either."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        text = str(value).strip()
        if (share := parse_share(text)) is None:
            self.fail(f"{text!r} is no share. Write it as 0.05 or 5%.", param, ctx)
        return super().convert(float(share), param, ctx)


TABLE = TablePath()
REFERENCE = TablePath()
"""A table, or a saved reference or model."""
MODEL = click.types.StringParamType()
SHARE = Share(0, 1, min_open=True, max_open=True)


class SharedOption(click.Option):
    """An option that the help lists under `heading`."""

    heading = "Options"


class OutputOption(SharedOption):
    heading = "Output"


class WorkOption(SharedOption):
    heading = "Time and processors"


class ColumnOption(SharedOption):
    heading = "Columns, which are otherwise guessed"


class ReadingOption(SharedOption):
    heading = "Reading the files, whose layout is otherwise guessed"


_HEADINGS = [kind.heading for kind in (SharedOption, OutputOption, WorkOption, ColumnOption, ReadingOption)]


class Command(click.Command):
    """A command has some forty options, and the few that are its own would be lost in one list."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        records: dict[str, list[tuple[str, str]]] = {heading: [] for heading in _HEADINGS}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := _without_range(parameter).get_help_record(ctx)):
                kind = type(parameter) if isinstance(parameter, SharedOption) else SharedOption
                records[kind.heading].append(record)
        for heading, listed in records.items():
            if listed:
                with formatter.section(heading):
                    formatter.write_dl(listed)


def _without_range(parameter: click.Parameter) -> click.Parameter:
    """click would end the line with "x>=0". A number that is out of range gets a message that gives the range."""
    shown = copy(parameter)
    if isinstance(shown.type, click.IntRange | click.FloatRange):
        shown.type = click.STRING
    return shown


Callback = Callable[..., Any]
Decorator = Callable[[Callback], Callback]
Arguments = dict[str, Any]


_output_option = partial(click.option, cls=OutputOption)
_work_option = partial(click.option, cls=WorkOption)
_column_option = partial(click.option, cls=ColumnOption)
_reading_option = partial(click.option, cls=ReadingOption)


def comma_separated(text: str) -> list[str]:
    """The items between commas. One that holds a comma goes in double quotes, as in CSV."""
    return [item for line in csv.reader(text.splitlines(keepends=True), skipinitialspace=True) for item in line]


def listed_names(lists: tuple[str, ...]) -> list[str]:
    return [name for names in lists for name in comma_separated(names) if name]


def _check_settings(settings: tuple[str, ...], flag: str | None = None) -> None:
    for setting in settings:
        if "=" not in setting:
            raise click.BadParameter(f"{setting!r} has no '=' after the column's name.", param_hint=flag)


def _by_column(settings: tuple[str, ...], flag: str) -> dict[str, str]:
    _check_settings(settings, flag)
    pairs = (setting.rpartition("=") for setting in settings)
    return {name: value.strip() for name, _, value in pairs}


def _declared_values(context: click.Context, option: click.Parameter, settings: tuple[str, ...]) -> Arguments:
    _check_settings(settings)
    pairs = (setting.split("=", 1) for setting in settings)
    return {name: comma_separated(values) for name, values in pairs}


def _promise(context: click.Context, option: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*([0-9]{1,9})\s*,\s*([0-9]{1,9})\s*", text)):
        raise click.BadParameter(f"{text!r} is not two whole numbers, such as 4,2 for 4 terms of length 2.")
    return int(match[1]), int(match[2])


def promise_option(*, required: bool = False) -> Decorator:
    help = "Certify labels, given that the truth is a K-term L-DNF."
    return click.option("--promise", callback=_promise, required=required, metavar="K,L", help=help)


def label_option(help: str = "The column to predict, which is left out.") -> Decorator:
    return click.option("--label", metavar="COL", help=help)


def _required_label(context: click.Context, option: click.Parameter, label: str | None) -> str | None:
    if label is not None or context.resilient_parsing:
        return label
    if (schema := context.meta.get("schema")) is None or not schema.named("label"):
        raise click.MissingParameter(None if schema is None else "The schema names no label either.", context, option)
    return str(schema.named("label")[0])


def _load_schema(context: click.Context, option: click.Parameter, path: str | None) -> str | None:
    """The file is read once, and before the options that it can stand in for."""
    context.meta["schema"] = None if path is None or context.resilient_parsing else Schema.load(path)
    return path


def group_options(command: Callback) -> Callback:
    """Adds --group and --no-group, which exclude each other."""

    @click.option(
        "--group",
        metavar="COL",
        help="The column that says whose row each is, such as a patient's number. Such rows are kept together.",
    )
    @click.option("--no-group", is_flag=True, help="Take every row to stand alone.")
    @wraps(command)
    def call(**arguments: Any) -> Any:
        if arguments["group"] is not None and arguments["no_group"]:
            raise click.UsageError("Pass --group or --no-group, not both.")
        return command(**arguments)

    return call


def limit_options(command: Callback) -> Callback:
    """Adds the options of a bound. A limit reaches the command as a share, as shares by label, or as None."""

    @click.option(
        "--confidence-level",
        type=SHARE,
        default=0.95,
        show_default=True,
        help="How sure the bound is.",
        metavar="SHARE",
    )
    @click.option("--per-class", is_flag=True, help="Keep to --max-error within each predicted class.")
    @wraps(command)
    def checked(**arguments: Any) -> None:
        if arguments["per_class"] and arguments["max_error"] is None:
            raise click.UsageError("--per-class goes with --max-error.")
        command(**arguments)

    helps = {
        "--max-missed": "Abstain so that at most this share of each true class is answered wrongly. "
        "ill=2% limits one class, and gives a sensitivity of 98%.",
        "--max-error": "Abstain so that at most this share of the answers is wrong, such as 0.05 or 5%. "
        "well=1% limits the answers of one class.",
    }
    for flag, text in helps.items():
        click.option(flag, multiple=True, callback=_limit, metavar="[CLASS=]SHARE", help=text)(checked)
    return checked


def _limit(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> float | dict[str, float] | None:
    # A label such as <=50K has a sign of its own.
    pairs = [(label, SHARE.convert(share, param, ctx)) for label, _, share in (text.rpartition("=") for text in texts)]
    by_label = {label.strip(): share for label, share in pairs}
    if set(by_label) <= {""}:
        return by_label.get("")
    if "" in by_label or len(by_label) < len(pairs):
        raise click.BadParameter("Give one share for all the classes, or one for each class that you name.")
    return by_label


def top_option(default: int, shown: str, most: int | None = None) -> Decorator:
    return _count_option("--top", default, f"Show the {shown}.", most, cls=OutputOption)


def seed_option(help: str, most: int | None = None) -> Decorator:
    return _count_option("--seed", 0, help, most)


def budget_option(default: int, scope: str = "in all") -> Decorator:
    return _count_option("--budget", default, f"The work allowed {scope}.", metavar="STEPS", cls=WorkOption)


def time_limit_option(help: str = "Stop searching after this long, and give proven bounds.") -> Decorator:
    return _work_option("--time-limit", type=click.FloatRange(min=0), metavar="SECONDS", help=help)


def _count_option(
    flag: str,
    default: int,
    help: str,
    most: int | None = None,
    metavar: str = "N",
    cls: type[click.Option] = click.Option,
) -> Decorator:
    return click.option(
        flag, cls=cls, type=click.IntRange(0, most), default=default, show_default=True, metavar=metavar, help=help
    )


def missing_option(if_unknown: str) -> Decorator:
    return click.option(
        "--missing",
        type=click.Choice(["value", "unknown"]),
        default="value",
        show_default=True,
        help=f"A missing cell is a value of its own, or {if_unknown}.",
    )


training_label_option = click.option(
    "--label", callback=_required_label, metavar="COL", help="The column to predict.  [required, unless in --schema]"
)

training_seed_option = seed_option("The seed for the splits and the models.", most=2**32 - 1)

positive_option = click.option(
    "--positive", metavar="LABEL", help="The label on which the promised DNF is true.  [default: the later in order]"
)

values_option = click.option(
    "--values",
    multiple=True,
    callback=_declared_values,
    metavar="COL=A,B",
    help="All the values that a column may take, whether or not they occur. Repeatable.",
)

jobs_option = _work_option(
    "-j", "--jobs", "n_jobs", type=click.IntRange(min=1), metavar="N", help="Threads.  [default: all processors]"
)

scheduler_option = _work_option(
    "--scheduler", metavar="ADDRESS", help="Search on the workers of this Dask scheduler, such as tcp://host:8786."
)

_READING = (
    _reading_option(
        "--input-format",
        "format",
        type=click.Choice(list(FORMATS)),
        metavar="FORMAT",
        help=f"One of {', '.join(FORMATS)}; csv is any separated text, and xlsx any workbook.",
    ),
    _reading_option("--separator", metavar="CHAR", help="The character between cells, or tab or space."),
    _reading_option("--encoding", metavar="NAME", help="The text encoding, such as utf-8 or cp1250."),
    _reading_option("--header/--no-header", default=None, help="Whether the first row holds column names."),
    _reading_option("--skip", type=click.IntRange(min=0), metavar="N", help="Pass over N lines above the table."),
    _reading_option(
        "--skip-after-header", type=click.IntRange(min=0), metavar="N", help="Pass over N rows under the header."
    ),
    _reading_option("--skip-footer", type=click.IntRange(min=0), metavar="N", help="Pass over N lines at the end."),
    _reading_option("--sheet", metavar="NAME", help="A workbook's sheet, by name or by number from 1."),
    _reading_option(
        "--missing-marker",
        "missing_markers",
        multiple=True,
        metavar="TEXT",
        help="Text that marks a missing cell. Repeatable.  [default: ?]",
    ),
    _reading_option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    _reading_option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read a date such as 03/04/2024."),
)


def _columns(
    chosen: str = "Use only these columns.", identifiers: str = "Leave these out, but name each row by them."
) -> tuple[Decorator, ...]:
    return (
        _column_option(
            "--schema",
            "schema_path",
            callback=_load_schema,
            is_eager=True,
            metavar="FILE",
            help="Read the columns as this file from `unseen schema` says. The other options outrank it.",
        ),
        _column_option("--columns", multiple=True, metavar="A,B", help=chosen),
        _column_option("--ignore", multiple=True, metavar="A,B", help="Leave these columns out."),
        _column_option("--identifier", multiple=True, metavar="A,B", help=identifiers),
        _column_option("--no-identifier", is_flag=True, help="Take no column for an identifier."),
        _column_option(
            "--kind", "kinds", multiple=True, metavar="COL=KIND", help="category, number or date. Repeatable."
        ),
    )


_CUTS = _column_option("--cuts", multiple=True, metavar="COL=X,Y", help="A column's cut points. Repeatable.")
_BINS = _column_option(
    "--bins", type=click.IntRange(2, 1000), metavar="N", help="Intervals per cut column.  [default: 4]"
)


def _output_flags(formats: list[str], files: str) -> tuple[Decorator, ...]:
    return (
        _output_option(
            "--format",
            "format_",
            type=click.Choice(formats),
            help="Write the whole result in this format: to standard output, unless -o is given.",
        ),
        _output_option(
            "-o",
            "--output",
            "path",
            metavar="FILE",
            help=f"Write the whole result to this file: {files} or .parquet. FOLDER/ gets Parquet files.",
        ),
    )


_REPORT = (
    _output_option("--report", "report_path", metavar="FILE.html", help="Write the result as a page to read or share."),
    _output_option(
        "--show", multiple=True, metavar="COLUMNS", help="Let the report show these columns' values, or all."
    ),
    _output_option("--disclose", is_flag=True, help=f"Let the report show every value, and counts under {FEWEST}."),
)


def _take(arguments: Arguments, names: list[str]) -> Arguments:
    """Removes these options from the arguments, and returns those that the user gave."""
    taken = {name: arguments.pop(name) for name in names if name in arguments}
    return {name: value for name, value in taken.items() if value not in (None, ())}


def _reading(arguments: Arguments) -> Arguments:
    """Keyword arguments for `read_table`."""
    context = click.get_current_context()
    tables = [context.params[str(each.name)] for each in context.command.params if isinstance(each.type, TablePath)]
    if tables.count("-") > 1:
        raise InputError("Only one of the two tables can come from standard input.")
    if "-" in tables and sys.stdin is None:
        raise InputError("Cannot read standard input: it is closed.")
    return _take(arguments, [each.name for each in fields(ReadingOptions)])


def _coding(arguments: Arguments) -> Arguments:
    """Keyword arguments named as in `ColumnOptions`. The label is apart, since commands differ in what it is for."""
    given = _take(arguments, [each.name for each in fields(ColumnOptions) if each.name != "label"])
    parsed = {name: _column_setting(name, value) for name, value in given.items()}
    coding = {name: value for name, value in parsed.items() if value}
    if arguments.pop("no_identifier"):
        if "identifier" in coding:
            raise click.UsageError("Pass --identifier or --no-identifier, not both.")
        coding["identifier"] = None
    if (schema_path := arguments.pop("schema_path")) is not None:
        context = click.get_current_context()
        coding["schema"] = context.meta["schema"]
        for written in filter(os.path.isfile, filter(None, map(context.params.get, ("path", "save", "model_path")))):
            check_output(written, [schema_path])
    return coding


def _column_setting(name: str, typed: Any) -> object:
    if name == "kinds":
        return _by_column(typed, "--kind")
    if name == "cuts":
        return {column: points.split(",") for column, points in _by_column(typed, "--cuts").items()}
    return listed_names(typed) if isinstance(typed, tuple) else typed


def _output(arguments: Arguments, *, is_suite: bool = False) -> Output:
    path = arguments.pop("path")
    format_ = arguments.pop("format_")
    if format_ is not None and path is not None and path.endswith(("/", os.sep)):
        raise InputError(f"{path} names a folder, which gets Parquet files. Name a file, or drop --format.")
    output = Output.of(path, format_, is_suite=is_suite)
    output.check()
    return output


def _report(arguments: Arguments) -> Report | None:
    path = arguments.pop("report_path")
    privacy = Privacy(arguments.pop("disclose"), show=tuple(listed_names(arguments.pop("show"))))
    if path is None and (privacy.disclose or privacy.show):
        raise click.UsageError(f"{'--disclose' if privacy.disclose else '--show'} goes with --report.")
    return None if path is None else Report.of(click.get_current_context(), path, privacy)


def _gathered(name: str, options: tuple[Decorator, ...], gather: Callable[[Arguments], object]) -> Decorator:
    """Adds the options to a command, which gets as `name` what `gather` takes out of its arguments."""

    def add(command: Callback) -> Callback:
        @wraps(command)
        def call(**arguments: Any) -> Any:
            gathered = gather(arguments)
            return command(**arguments, **{name: gathered})

        for option in reversed(options):
            option(call)
        return call

    return add


reading_options = _gathered("reading", _READING, _reading)
column_options = _gathered("coding", (*_columns(), _CUTS, _BINS), _coding)
schema_column_options = _gathered("coding", (*_columns(), _CUTS), _coding)
uncut_column_options = _gathered("coding", _columns(), _coding)
key_column_options = _gathered(
    "coding",
    (
        *_columns("The keys: what an outsider could know.", "These name people, so leave them out of the release."),
        _CUTS,
    ),
    _coding,
)
output_options = _gathered("output", _output_flags(["csv", "jsonl"], "CSV, .jsonl"), _output)
suite_output_options = _gathered(
    "output", _output_flags(["csv", "tsv", "jsonl"], "CSV, .tsv, .jsonl"), partial(_output, is_suite=True)
)
report_options = _gathered("report", _REPORT, _report)
