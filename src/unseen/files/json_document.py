"""The table in one JSON value: an array of rows, or any of the objects that pandas' `to_json` writes."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from unseen.errors import InputError, option
from unseen.files import limits
from unseen.tables.column import Declared
from unseen.text import listed

_ROW_LABEL = re.compile(r"-?[0-9]+|[0-9]{4}-[0-9]{2}-[0-9]{2}.*")
_ROWS_KEYS = {"data", "rows", "records", "results"}


@dataclass
class Document:
    """The rows that were found: all objects, or all lists. Lists with no `names` may start with a header."""

    rows: list[Any]
    names: list[str] | None = None
    notes: list[str] = field(default_factory=list)
    declared: dict[str, Declared] = field(default_factory=dict)


def find_rows(value: Any, name: str) -> Document:
    """The table that the value holds. An object of plain values is one row."""
    if _all(value, dict) or _all(value, list):
        return Document(value)
    if not isinstance(value, dict):
        raise InputError(f'{name} holds no table. Give an array with one object, such as {{"age": 50}}, to a row.')
    if _all(value.get("data"), list) and "columns" in value and value.keys() <= {"columns", "index", "data"}:
        return _from_split(value, name)
    if _all(value.get("data"), dict) and isinstance(value.get("schema"), dict):
        return _from_schema(value["schema"], value["data"])
    if value and _all(list(value.values()), dict):
        return _from_nested(value, name)
    tables = [key for key, rows in value.items() if rows and (_all(rows, dict) or _all(rows, list))]
    if len(tables) == 1 and (len(value) == 1 or tables[0] in _ROWS_KEYS):
        return Document(value[tables[0]], notes=[f"{name}: the rows under {tables[0]!r} are read."])
    if tables:
        raise _unclear(name, f"is one row, or holds its rows under {listed(tables)}")
    if value and _all(list(value.values()), list):
        if len(set(map(len, value.values()))) > 1:
            raise _unclear(name, "is one row, or holds columns that differ in length")
        return Document(list(map(list, zip(*value.values(), strict=True))), list(value))
    return Document([value])


def is_frame(value: Any) -> bool:
    """Whether the value is what pandas writes by default, which no line of JSON Lines is likely to be."""
    columns = list(value.values()) if isinstance(value, dict) else []
    return bool(columns) and _all(columns, dict) and all(column and _are_row_labels(column) for column in columns)


def _all(items: Any, kind: type) -> bool:
    return isinstance(items, list) and all(isinstance(item, kind) for item in items)


def _unclear(name: str, choices: str) -> InputError:
    return InputError(
        f"{name}: cannot tell whether this object {choices}. Save an array of rows, "
        f"as to_json(orient='records') does, or pass {option('format', 'jsonl')} for one row to a line."
    )


def _from_split(value: dict[str, Any], name: str) -> Document:
    names, rows = value["columns"], value["data"]
    if not isinstance(names, list) or any(len(row) != len(names) for row in rows):
        raise InputError(f"{name}: each row under 'data' must have one value for each name under 'columns'.")
    labels = value.get("index")
    fits = isinstance(labels, list) and len(labels) == len(rows)
    return _from_frame(list(map(str, names)), list(map(str, value["index"])) if fits else [], rows)


def _from_schema(schema: dict[str, Any], rows: list[dict[str, Any]]) -> Document:
    """The orient "table", whose schema tells the categories, the text, and an index that only counts the rows."""
    fields = schema["fields"] if _all(schema.get("fields"), dict) else []
    declared: dict[str, Declared] = {}
    for each in fields:
        key = str(each.get("name"))
        if isinstance(each.get("constraints"), dict) and "enum" in each["constraints"]:
            declared[key] = "category"
        elif each.get("type") == "string":
            declared[key] = "text"
        elif key == "index" and schema.get("primaryKey") == ["index"] and each.get("type") == "integer":
            for row in rows:
                row.pop(key, None)
    # A frame of nothing but text was read without types, and declares nothing.
    all_text = all(declared.get(key) == "text" for row in rows[:1] for key in row)
    return Document(rows, declared={} if all_text else declared)


def _from_nested(value: dict[str, dict[str, Any]], name: str) -> Document:
    """An object of objects: columns of cells by row label, as pandas writes by default, or rows by their labels."""
    outer = list(value)
    inner = list(dict.fromkeys(chain.from_iterable(value.values())))
    limits.check(len(outer) * len(inner), limits.MAX_JSON_BYTES, "cells in a JSON object", name)
    grid = [list(map(cells.get, inner)) for cells in value.values()]
    turned = list(map(list, zip(*grid, strict=True)))
    if _are_row_labels(inner) and not _are_row_labels(outer):
        return _from_frame(outer, inner, turned)
    if outer == list(map(str, range(len(outer)))) and not _are_row_labels(inner):
        return _from_frame(inner, outer, grid)
    # A column holds one type of value, and a row seldom does.
    by_columns, by_rows = all(map(_is_of_one_type, grid)), all(map(_is_of_one_type, turned))
    if by_columns == by_rows or any(len(cells) != len(inner) for cells in value.values()):
        raise _unclear(name, "holds columns, holds rows or is one row")
    return _from_frame(outer, inner, turned) if by_columns else _from_frame(inner, outer, grid)


def _are_row_labels(keys: Iterable[str]) -> bool:
    return all(map(_ROW_LABEL.fullmatch, keys))


def _is_of_one_type(cells: Collection[Any]) -> bool:
    return len({float if type(cell) is int else type(cell) for cell in cells if cell is not None}) <= 1


def _from_frame(names: list[str], labels: list[str], rows: list[list[Any]]) -> Document:
    """Row labels other than numbers are a first column."""
    if all(label.removeprefix("-").isdecimal() for label in labels):
        return Document(rows, names)
    return Document([[label, *row] for label, row in zip(labels, rows, strict=True)], ["", *names])
