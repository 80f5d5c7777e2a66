"""The options that limit a command's work."""

import click

time_limit_option = click.option(
    "--time-limit",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    help="Stop searching after this long, and give proven bounds.",
)

jobs_option = click.option(
    "-j", "--jobs", "n_jobs", type=click.IntRange(min=1), metavar="N", help="Threads.  [default: all processors]"
)
