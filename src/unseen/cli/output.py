"""--format and -o."""

import os
from collections.abc import Callable
from functools import wraps
from importlib.util import find_spec
from typing import Any

import click

from unseen.errors import InputError
from unseen.files.output import Output


def output_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds --format and -o, and passes them as `output`."""

    @click.option("--format", "format_", type=click.Choice(["csv", "jsonl"]), help="Write every row in this format.")
    @click.option(
        "-o",
        "--output",
        "path",
        metavar="FILE",
        help="Write every row to this file: CSV, .jsonl or .parquet. FOLDER/ gets Parquet files.",
    )
    @wraps(command)
    def gathered(*args: Any, format_: str | None, path: str | None, **kwargs: Any) -> Any:
        if format_ is not None and path is not None and path.endswith(("/", os.sep)):
            raise InputError(f"{path} names a folder, which gets Parquet files. Name a file, or drop --format.")
        output = Output.of(path, format_)
        output.check()
        if output.format == "parquet" and not find_spec("pyarrow"):
            raise InputError(f"Writing {path} needs pyarrow: pip install pyarrow.")
        return command(*args, output=output, **kwargs)

    return gathered
