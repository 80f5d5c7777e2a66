"""A test suite as its model sees it. The model alone gives the columns and values, so nothing is guessed."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unseen.coding import MISSING, UNSEEN, Coding, ColumnCoding, ColumnOptions
from unseen.errors import InputError, option
from unseen.files import formats
from unseen.files import options as limits
from unseen.files.formats import is_acts
from unseen.files.source import open_source
from unseen.limits import Budget
from unseen.search.coded_table import CodedTable
from unseen.suites.model import Parameter, SystemModel, holds, negated, unquoted
from unseen.suites.scan import BlockCounts, Scan
from unseen.tables import Table, TableLike, as_table
from unseen.tables.column import Column
from unseen.text import counted, listed
from unseen.writing import StrPath

MAX_SUBMODEL_SETS = 100_000

_OPEN_CELLS = ("", "*", "?")
_MOST_NAMED = 5
_MOST_RULED_OUT = 100
_STEPS_PER_SET = 100_000
_STEPS_PER_CELL = 20


def read_model(path: StrPath) -> SystemModel:
    """A PICT or ACTS model. The contents say which, since both are usually saved as .txt."""
    # The grammars load Lark, which a table without a model does not need.
    from unseen.suites.acts import read_acts
    from unseen.suites.pict import read_pict

    with open_source(path) as source, source.failing_clearly():
        if source.path.is_dir() or formats.binary_format(source.head) or source.suffix in (".csv", ".tsv"):
            raise InputError(f"{source.name} is a table or a folder, and no PICT or ACTS model.")
        with source.open() as file:
            limits.check(len(file.read(limits.MAX_MODEL_BYTES + 1)), limits.MAX_MODEL_BYTES, "bytes", source.name)
        with source.text(None) as file:
            text = file.read()
    if text.lstrip().startswith("<"):
        raise InputError(f"{source.name}, line 1: XML is not supported. Save the model in ACTS's text format.")
    lines = text.split("\n")
    read = read_acts if source.suffix == ".acts" or is_acts(lines) else read_pict
    return read(lines, source.name)


class MatchedSuite(NamedTuple):
    """The rows that have only the model's values, what lies outside the model, and other things to know."""

    coded: CodedTable
    faults: tuple[str, ...]
    notes: tuple[str, ...]


def given_model(path: StrPath | SystemModel, settled: dict[str, object]) -> SystemModel:
    """Reads a model, and refuses those of the other options that it would overrule."""
    for name, given in settled.items():
        if given is not None and not (isinstance(given, dict | list | tuple) and not given):
            raise InputError(f"The model says what counts, so {option(name)} cannot go with {option('model')}.")
    return path if isinstance(path, SystemModel) else read_model(path)


def code_suite(data: TableLike | None, model: SystemModel, options: ColumnOptions) -> MatchedSuite:
    """Codes a suite by its model. An open cell is MISSING, and so is every cell of a parameter that has no column."""
    if data is None or (isinstance(data, list | tuple) and not data):
        table = Table((), (), np.zeros(0, np.int64), "the suite")
    else:
        table = as_table(data)
    positions = _positions(table, model)
    left_out = options.left_out(table) if table.names else set()
    if clash := [name for name, position in zip(model.names, positions, strict=True) if position in left_out]:
        raise InputError(f"{listed(clash)} cannot be left out, since {model.source} defines it. Remove it there.")
    known = {*left_out, *positions}
    faults, notes = [], list(model.notes)
    if others := [name for position, name in enumerate(table.names) if position not in known]:
        faults.append(f"Columns that the model lacks: {listed(others)}. Leave them out with {option('ignore')}.")
    absent = [name for name, position in zip(model.names, positions, strict=True) if position is None]
    if absent and table.names:
        notes.append(f"{table.source} has no column for these parameters, so it covers none of them: {listed(absent)}.")
    codes = np.full((len(table), len(positions)), MISSING, np.int32)
    for column, position in enumerate(positions):
        if position is not None:
            codes[:, column] = _codes(table.column(position), model.parameters[column], table.source)
    is_foreign = (codes == UNSEEN).any(axis=1)
    if is_foreign.any():
        faults += islice(_foreign_values(table, model, positions, codes), _MOST_NAMED)
        notes.append(f"Rows with a value that the model lacks cover nothing: {np.count_nonzero(is_foreign):,}.")
    return MatchedSuite(_coded(table, model, codes, ~is_foreign), tuple(faults), tuple(notes))


def _positions(table: Table, model: SystemModel) -> list[int | None]:
    if not table.named and len(table.names) == len(model.names):
        return list(range(len(table.names)))
    found = [table.locate(name) for name in model.names]
    # A column whose name fits several parameters belongs only to the one that it spells exactly.
    return [
        position if position is None or table.names[position] == name or found.count(position) == 1 else None
        for name, position in zip(model.names, found, strict=True)
    ]


def _codes(cells: Column, parameter: Parameter, source: str) -> NDArray[np.int32]:
    """A reader that knows no model takes `?` for missing and drops quotes, which is undone here."""
    is_as_written = cells.declared == "text"
    marks = sorted(cells.marks - {""})

    def code(text: str) -> int:
        if (found := parameter.code_of(text)) is None:
            found = parameter.code_of(unquoted(text)) if is_as_written else parameter.unquoted_codes.get(text)
        return found if found is not None else MISSING if unquoted(text) in _OPEN_CELLS else UNSEEN

    blank = code("")
    if valued := [mark for mark in marks if parameter.code_of(mark) is not None]:
        if cells.has_mixed_marks:
            raise InputError(
                f"{valued[0]!r} is a value of {parameter.name!r}, but in {source} it was read as missing, and "
                f"cannot be told from the other missing cells. Read the suite with {option('missing_markers', ())}."
            )
        blank = code(valued[0])
    elif marks:
        blank = MISSING
    texts = cells.texts()
    known = {text: code(text) for text in set(texts)} | {"": blank}
    return cells.spread(np.array([known[text] for text in texts], np.int32), blank)


def _foreign_values(
    table: Table, model: SystemModel, positions: Sequence[int | None], codes: NDArray[np.int32]
) -> Iterator[str]:
    for parameter, position, cells in zip(model.parameters, positions, codes.T, strict=True):
        if position is not None and len(rows := np.flatnonzero(cells == UNSEEN)):
            texts = table.column(position).take(rows).texts()
            first = table.column(position).take(rows[:1]).texts()
            others = [text for text in dict.fromkeys(texts) if text not in first]
            yield (
                f"{table.where(int(rows[0]), position)}: the model has no value {listed(first)}"
                + (f", nor {listed(others, _MOST_NAMED)}" if others else "")
                + f". It has {listed([value.names[0] for value in parameter.values])}."
            )


def _coded(table: Table, model: SystemModel, codes: NDArray[np.int32], kept: NDArray[np.bool_]) -> CodedTable:
    codes = codes[kept]
    values = [tuple(value.names[0] for value in parameter.values) for parameter in model.parameters]
    cells = tuple(Column(np.array(each, object), index) for each, index in zip(values, codes.T, strict=True))
    columns = (ColumnCoding(name, "category", "text", each) for name, each in zip(model.names, values, strict=True))
    respelled = Table(model.names, cells, table.lines[kept], table.source, unit=table.unit)
    return CodedTable(respelled, Coding(tuple(columns), model.names), codes, [[] for _ in values])


def broken_constraints(coded: CodedTable, model: SystemModel, is_impossible: NDArray[np.bool_]) -> Iterator[str]:
    """For the first few impossible rows, what in the model each breaks, where one thing is to blame."""
    rows, table = np.flatnonzero(is_impossible)[:_MOST_NAMED], coded.table
    if not len(rows):
        return
    breaks = [holds(negated(constraint, coded.levels), coded.codes[rows]) for constraint in model.constraints]
    for place, row in enumerate(rows):
        where = f"{table.source}, {table.unit} {table.lines[row]:,}"
        lines = [line for line, broken in zip(model.lines, breaks, strict=True) if broken[place]]
        if lines:
            yield f"{where} breaks the constraint on line {lines[0]} of {model.source}."
        elif sum(code in codes for code, codes in zip(coded.codes[row].tolist(), model.negative, strict=True)) > 1:
            yield f"{where} has more than one negative value."


def ruled_out_note(scan: Scan, coded: CodedTable, budget: Budget) -> str | None:
    """Names the values that no valid test can have, which is usually a slip in the constraints."""
    values = [str(coded.condition(column, code)) for column, code in scan.impossible.ruled_out(budget)]
    if not values:
        return None
    more = f", and {len(values) - _MOST_RULED_OUT:,} more" if len(values) > _MOST_RULED_OUT else ""
    return f"The constraints leave no test with these values: {', '.join(values[:_MOST_RULED_OUT])}{more}."


def stronger_submodels(model: SystemModel, strength: int) -> list[tuple[tuple[int, ...], int]]:
    """The sub-models that ask for more than the whole model does, each with its strength."""
    return [(columns, own) for columns, own in model.submodels if own is not None and own > strength]


def weaker_note(model: SystemModel, strength: int) -> str | None:
    weaker = sum(own is not None and own < min(strength, len(columns)) for columns, own in model.submodels)
    if not weaker:
        return None
    return f"A strength of {strength} is asked of all parameters, even in {counted(weaker, 'weaker sub-model')}."


def submodel_sets(model: SystemModel, strength: int) -> list[tuple[int, ...]]:
    """The column sets that sub-models add, in order of size."""
    submodels = stronger_submodels(model, strength)
    if sum(math.comb(len(columns), own) for columns, own in submodels) > MAX_SUBMODEL_SETS:
        raise InputError(f"The sub-models of {model.source} are over the limit of {MAX_SUBMODEL_SETS:,} column sets.")
    sets = {chosen for columns, own in submodels for chosen in combinations(columns, own)}
    return sorted(sets, key=lambda chosen: (len(chosen), chosen))


def combinations_in(levels: Sequence[int], sets: Iterable[Iterable[int]]) -> int:
    return sum(math.prod(levels[column] for column in columns) for columns in sets)


def count_sets(scan: Scan, sets: Sequence[tuple[int, ...]], budget: Budget) -> Iterator[BlockCounts]:
    """The counts of column sets that are in order of size, or of the first ones if the budget ends."""
    by_size = defaultdict(list)
    for chosen in sets:
        by_size[len(chosen)].append(chosen)
    for size, same in by_size.items():
        columns, present = np.array(same, np.int32), list[int]()
        possible = scan.impossible.possible(columns, budget)
        while len(present) < len(possible) and not budget.exhausted:
            present.append(len(scan.held(same[len(present)])))
            budget.spend(_STEPS_PER_SET + _STEPS_PER_CELL * size * len(scan.codes))
        yield BlockCounts(columns[: len(present)], np.array(present, np.int64), possible[: len(present)])
        if len(present) < len(same):
            return
