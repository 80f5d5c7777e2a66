"""The command line: one module per command, which parses, calls and prints."""

import gc
import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from unseen.errors import InputError, on_command_line

COMMANDS = ("demo", "score", "evaluate", "fit", "predict", "profile", "coverage", "uniques", "shift")

_BAD_INPUT, _INTERRUPTED, _CLOSED_PIPE = 2, 130, 141


class _Commands(click.Group):
    """Loads a command when it is asked for, and turns each way of failing into a message and an exit status."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"unseen.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        token = on_command_line.set(True)
        try:
            try:
                return super().invoke(ctx)
            finally:
                on_command_line.reset(token)
                sys.stdout.flush()
        except BrokenPipeError:
            # The reader has all that it wants. Python would complain when it flushes the stream again at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(_CLOSED_PIPE)
        except KeyboardInterrupt:
            _fail(ctx, "Interrupted.", _INTERRUPTED)
        except (InputError, OSError) as error:
            _fail(ctx, f"Error: {error}", _BAD_INPUT)
        except MemoryError:
            _fail(ctx, "Error: the tables do not fit in memory. Use fewer rows or columns.", _BAD_INPUT)


def _fail(ctx: click.Context, message: str, status: int) -> None:
    from unseen.text import printable

    click.echo(printable(message), err=True)
    ctx.exit(status)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="unseen")
def main() -> None:
    """Find the smallest combination of values that your data has never shown.

    Exit status: 0 done, 1 a gate such as --fail-under failed, 2 bad input, 130 interrupted.
    """
    gc.set_threshold(100_000)  # Reading makes a list for every row, which would keep the collector busy.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every terminal has every character.
