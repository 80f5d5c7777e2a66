"""The options that limit a command's work."""

from collections.abc import Callable

import click

from unseen.cli.options import Command

time_limit_option = click.option(
    "--time-limit",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    help="Stop searching after this long, and give proven bounds.",
)

jobs_option = click.option(
    "-j", "--jobs", "n_jobs", type=click.IntRange(min=1), metavar="N", help="Threads.  [default: all processors]"
)


def budget_option(default: int, scope: str = "in all") -> Callable[[Command], Command]:
    steps, text = click.IntRange(min=0), f"The work allowed {scope}."
    return click.option("--budget", type=steps, default=default, show_default=True, metavar="STEPS", help=text)
