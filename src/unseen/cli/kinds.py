"""The kinds of value that commands take, each with a message for the usual mistakes."""

from decimal import Decimal, DecimalException
from typing import Any

import click

from unseen.errors import InputError
from unseen.files.archive import is_saved


class TablePath(click.types.StringParamType):
    """The path of a table to read, which is - for standard input."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        """A saved file is JSON, which is a format of tables too, and would be read as one row."""
        if self is not REFERENCE and value != "-" and is_saved(value):
            swapped = ctx is not None and ctx.command.params[0].type in (REFERENCE, MODEL)
            advice = "It comes first, and the new table second." if swapped else "Give a table in its place."
            raise InputError(f"{value} is a saved reference or model. {advice}")
        return super().convert(value, param, ctx)


class Share(click.FloatRange):
    """A number from 0 to 1, or a percentage with its sign. A bare 5 is refused, since a bare 1 could then be either."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        text = str(value).strip()
        try:
            share = float(Decimal(text[:-1]) / 100 if text.endswith("%") else Decimal(text))
        except (DecimalException, ValueError):
            share = -1
        if not 0 <= share <= 1:
            self.fail(f"{text!r} is no share. Write it as 0.05 or 5%.", param, ctx)
        return super().convert(share, param, ctx)


TABLE = TablePath()
REFERENCE = TablePath()
"""A table, or a saved reference or model."""
MODEL = click.types.StringParamType()
SHARE = Share(0, 1, min_open=True, max_open=True)
