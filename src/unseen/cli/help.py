"""A command's help, with its own options first and those that commands share under headings."""

from copy import copy

import click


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
