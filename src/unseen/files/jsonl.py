"""JSON Lines: one object to a line. A key that a line lacks is a missing cell."""

import json
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from unseen.errors import InputError
from unseen.files import limits
from unseen.files.options import ReadingOptions
from unseen.files.records import Layout, Record, short_enough, to_blocks
from unseen.files.source import Source
from unseen.tables.cells import cell_text, header_names, name_key
from unseen.tables.table import Table


def blocks(source: Source, options: ReadingOptions, rows: int | None) -> Iterator[Table]:
    positions, names = _columns(source, options)
    limits.check_shape(source.survey.lines - 1, len(names), source.name)
    layout = Layout(source.name, header_names(names, source.name), notes=source.encoding_notes(options.encoding))

    def records() -> Iterator[Record]:
        for line, row in _objects(source, options):
            cells = [""] * len(names)
            for key, value in row.items():
                nested = isinstance(value, (dict, list))
                cells[positions[key]] = (
                    json.dumps(value, ensure_ascii=False, sort_keys=True) if nested else cell_text(value)
                )
            yield line, cells

    if names:
        yield from to_blocks(short_enough(records(), layout), layout, options, rows)


def _columns(source: Source, options: ReadingOptions) -> tuple[dict[str, int], list[str]]:
    """Each key's column, and the columns' names. It takes a pass of its own, since any line may bring a new key."""
    keys: dict[str, None] = {}
    apart: set[str] = set()
    checked: set[tuple[str, ...]] = set()
    for _, row in _objects(source, options):
        if tuple(row) not in checked:
            keys.update(dict.fromkeys(row))
            limits.check_shape(0, len(keys), source.name)
            # `Age` on one line and `age` on another are one column, unless some line has both.
            loose = sorted(map(name_key, row))
            apart.update(key for key, following in pairwise(loose) if key == following)
            checked = {tuple(row)}
    names: dict[tuple[str, str], str] = {}
    identity = {key: (name_key(key), key if name_key(key) in apart else "") for key in keys}
    for key in keys:
        names.setdefault(identity[key], key)
    places = {column: position for position, column in enumerate(names)}
    return {key: places[identity[key]] for key in keys}, list(names.values())


def _objects(source: Source, options: ReadingOptions) -> Iterator[tuple[int, dict[str, Any]]]:
    with source.text(options.encoding) as text:
        for line, content in enumerate(text, 1):
            if content.isspace() or line <= (options.skip or 0):
                continue
            advice = 'JSON Lines has one object, such as {"age": 50}, on each line.'
            try:
                row = json.loads(content)
            except (ValueError, RecursionError) as error:
                problem = (
                    f"{error.msg} at character {error.pos + 1}" if isinstance(error, json.JSONDecodeError) else error
                )
                raise InputError(f"{source.name}, line {line}: {problem}. {advice}") from None
            if not isinstance(row, dict):
                raise InputError(f"{source.name}, line {line}: this is no object. {advice}")
            yield line, row
