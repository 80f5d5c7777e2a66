"""Weka's ARFF, dense or sparse."""

import re
from collections.abc import Iterable, Iterator

import arff

from unseen.errors import InputError
from unseen.files import limits
from unseen.files.options import ReadingOptions
from unseen.files.records import Layout, short_enough, to_blocks
from unseen.files.source import Source
from unseen.tables.cells import header_names
from unseen.tables.table import Table

_TYPED = re.compile(r"""(?i)^(\s*@attribute\s+(?:'.*?'|".*?"|\S+))\s+(?:numeric|real|integer|date)\b.*""")


def blocks(source: Source, options: ReadingOptions, rows: int | None) -> Iterator[Table]:
    line = 0

    def untyped(text: Iterable[str]) -> Iterator[str]:
        """Declares numbers and dates as strings: liac-arff would round long integers, and has no dates."""
        nonlocal line
        for content in text:
            line += 1
            content = content.strip()
            yield re.sub(r"^(@\w+)\s+", r"\1 ", _TYPED.sub(r"\1 string", content)) if content[:1] == "@" else content

    with source.text(options.encoding) as text:
        try:
            content = arff.load(untyped(text), return_type=arff.DENSE_GEN)
            names = header_names((name for name, _ in content["attributes"]), source.name)
            limits.check_shape(source.survey.lines - line, len(names), source.name)
            layout = Layout(source.name, names, notes=source.encoding_notes(options.encoding))
            records = ((line, ["" if cell is None else cell for cell in row]) for row in content["data"])
            yield from to_blocks(short_enough(records, layout), layout, options, rows)
        except arff.ArffException as error:
            error.line = line
            # The library formats its message with %, which fails on data that holds one.
            problem = error.message.replace("%d", str(line))[:200]
            raise InputError(f"{source.name}, line {line}: {problem}") from None
