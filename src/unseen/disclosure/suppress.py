"""From a table to one that can be released: identifiers are left out, and keys are coarsened and then blanked."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from unseen import _core
from unseen.arrays import Positions
from unseen.coding import ColumnOptions, ColumnSchema
from unseen.coding.options import Cuts, Kinds, Name, Names, SchemaLike, each_name
from unseen.disclosure import cells, questions
from unseen.disclosure.audit import Claim, audit
from unseen.disclosure.blanks import fewest_blanks
from unseen.disclosure.identifying import identifier_sign, is_free_text
from unseen.disclosure.keys import check_apart, named_keys
from unseen.disclosure.people import People, diversity_of, sensitive_column, sensitive_numbers
from unseen.disclosure.recoding import Recode, cut, mapped, value_maps
from unseen.disclosure.release import Release
from unseen.disclosure.release_formats import in_text
from unseen.errors import InputError, option, whole_number
from unseen.limits import DEFAULT_BUDGET, Limits, Progress
from unseen.privacy import holders
from unseen.tables import Table, TableLike, as_table
from unseen.tables.frames import is_pandas
from unseen.text import counted, listed

Coded = tuple[list[str], NDArray[np.int32]]


@dataclass(frozen=True)
class _Columns:
    """What becomes of each column, in the table's order.

    Attributes:
        others: The columns that are released as they are.
        kept: Those of them that the user has asked for in so many words.
        undeclared: Those of them of which the user has said nothing.
    """

    keys: list[ColumnSchema]
    others: list[str]
    left_out: list[str]
    kept: set[str]
    undeclared: list[str]

    @classmethod
    def of(
        cls, table: Table, options: ColumnOptions, keep: Names | None, group: str | None, sensitive: str | None
    ) -> Self:
        keys = set(map(table.find, each_name(options.columns)))
        if not keys:
            raise InputError(
                f"Name the keys, which are the columns that an outsider could know, with {option('columns')} or with "
                "key = true in a schema."
            )
        if len(keys) > _core.MOST_KEYS:
            raise InputError(f"There may be at most {_core.MOST_KEYS} keys, but {len(keys):,} are named.")
        check_apart(table, keys, group, sensitive)
        kept = set(map(table.find, each_name(keep)))
        # To choose the keys leaves no other column out.
        declared = replace(options, columns=None).declared(table, group)
        declared |= {name: each for name, each in options.declared(table, group).items() if name in keys}
        columns = [declared.get(name) or ColumnSchema(name) for name in table.names]
        left_out = [each.name for each in columns if not each.is_compared and each.role != "label"]
        if both := [name for name in table.names if (name in keys) + (name in kept) + (name in left_out) > 1]:
            raise InputError(
                f"A column is a key, is kept as it is, or is left out, but two are said of: {listed(both)}."
            )
        others = [each for each in columns if each.name not in keys and each.name not in left_out]
        undeclared = [
            each.name for each in others if (each.why or not each.role) and each.name not in (*kept, sensitive)
        ]
        return cls(
            [each for each in columns if each.name in keys], [each.name for each in others], left_out, kept, undeclared
        )


def suppress(
    table: TableLike,
    *,
    columns: Names | None = None,
    k: int = 3,
    groups: Iterable[object] | Name | None = None,
    independent: bool = False,
    sensitive: Name | None = None,
    diversity: int | None = None,
    prefer: Names | None = None,
    cuts: Cuts | None = None,
    recode: Recode | None = None,
    missing_markers: Sequence[str] = (),
    identifier: Names | None = "auto",
    ignore: Names | None = None,
    keep: Names | None = None,
    kinds: Kinds | None = None,
    schema: SchemaLike | None = None,
    sort: bool | None = None,
    time_limit: float | None = None,
    budget: int | None = DEFAULT_BUDGET,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Release:
    """Blanks the fewest key cells in each row, so that k people of the original table share all that the row keeps.

    Args:
        table: A `Table`, a data frame, an array or a list of rows.
        columns: The keys: the columns that an outsider could know. By default, those that the schema marks.
        k: How many people must share what a row keeps, its own included.
        groups, independent, sensitive: As for `uniques`. The group column is left out.
        diversity: Those people must also have this many different sensitive values.
        prefer: Keys to keep where there is a choice, the most wanted first. Otherwise the least information is lost.
        cuts: By key, the cut points of the intervals that are released in place of its values.
        recode: By key, a dict from each value to a coarser one. Or the path of a table of `column`, `from` and `to`.
        missing_markers: Text that means missing in a key or in the sensitive column. A key is empty there.
        identifier, ignore: Columns to leave out. With None for `identifier`, no column is taken for one.
        keep: Columns to release as they are, though they look like identifiers or free text, or give a key away.
        kinds, schema: As for `Coding.learn`. A column that either declares is not asked about.
        sort: True orders the rows by their released cells, and False keeps their order. So does None, unless that
            order gives blanks away.
        time_limit, n_jobs, progress: As for `pervasiveness`. A search that is cut short blanks more.
        budget: Steps of work for each row, or None for no limit.

    Returns:
        The release, which has been checked against the original.

    Raises:
        InputError: If the table has fewer than k people, or if it is for the user to say what a column is.

    >>> people = {"age": [31, 35, 38, 64], "sex": ["f", "f", "f", "f"]}
    >>> suppress(people, columns=["age", "sex"], cuts={"age": [40]}).to_frame("pyarrow").to_pydict()
    {'age': ['<=40', '<=40', '<=40', None], 'sex': ['f', 'f', 'f', 'f']}
    """
    limits = Limits(time_limit, n_jobs, budget, progress)
    least = 0 if diversity is None else whole_number("diversity", diversity, least=1, most=2**31 - 1)
    k = max(whole_number("k", k, least=2, most=2**31 - 1), least)
    options, data = ColumnOptions.among(locals()), cells.in_memory(table)
    table = as_table(data)
    options = replace(options, columns=named_keys(table, options))
    people, sensitive = People.of(table, options, groups, independent), sensitive_column(table, options, sensitive)
    plan = _Columns.of(table, options, keep, people.column, sensitive)
    keys, maps = [each.name for each in plan.keys], value_maps(table, recode)
    preferred = _among_keys(table, "prefer", each_name(prefer), keys)
    _among_keys(table, "cuts", cuts or (), keys)
    _among_keys(table, "recode", maps, keys)
    markers = {missing_markers} if isinstance(missing_markers, str) else set(missing_markers)

    own = cells.own_columns(data, table)
    source = {
        name: cells.exact_cells(own.get(name), table.column(position))
        for position, name in enumerate(table.names)
        if name not in plan.left_out
    }
    others = {name: cells.coded(source[name]) for name in plan.others}
    held = {name: holders(places, len(texts), people.groups) for name, (texts, places) in others.items()}
    _ask_about_columns(table, plan, others, held, cells.index_columns(data), guess=identifier is not None)
    if doubt := next(iter(table.doubts), None) or people.doubt([*plan.kept, *filter(None, [sensitive])]):
        raise InputError(doubt)
    values = None if sensitive is None else sensitive_numbers(table, sensitive, markers)
    _check_enough(table, people, values, k, least)

    recoded = [each.name for each in plan.keys if each.cuts or each.name in maps]
    codes = np.empty((len(table), len(keys)), np.int32, order="F")
    for place, column in enumerate(plan.keys):
        source[column.name], codes[:, place] = _key(table, column, source[column.name], maps.get(column.name), markers)
    found = fewest_blanks(codes, people.of_row, values, k=k, diversity=least, preferred=preferred, limits=limits)
    by_key = dict(zip(keys, codes.T, strict=True))
    unasked = {name: places for name, (_, places) in others.items() if name not in plan.kept}
    questions.ask_about_giveaways(unasked, by_key, found.cells | np.isin(keys, recoded))
    if sort is None:
        questions.ask_about_order(by_key, found.cells)

    original = pa.table(source)
    released, origins = _blanked(original, dict(zip(keys, (found.cells | (codes < 0)).T, strict=True)), sort=bool(sort))
    claim = Claim(keys, k, least, people.of_row, values, found.companions, found.classes, origins)
    audit(_comparable(released), _comparable(original), claim)
    return Release(
        k=k,
        keys=tuple(keys),
        recoded=tuple(recoded),
        left_out=tuple(plan.left_out),
        rare_columns=tuple(name for name, counts in held.items() if (counts < k).any()),
        in_runs=() if sort else tuple(questions.in_runs(by_key, found.cells)),
        people=people,
        sensitive=sensitive,
        _released=released,
        _original=original,
        _blanks=found,
        _claim=claim,
        _pandas={name: own[name].copy() for name in plan.others if is_pandas(data)},
    )


def _among_keys(table: Table, argument: str, names: Iterable[Name], keys: list[str]) -> list[int]:
    """The places among the keys of the columns that an option names."""
    found = list(map(table.find, names))
    if strays := [name for name in found if name not in keys]:
        raise InputError(
            f"{option(argument)} is for keys, and these are not among {option('columns')}: {listed(strays)}."
        )
    return list(map(keys.index, found))


def _ask_about_columns(
    table: Table,
    plan: _Columns,
    others: Mapping[str, Coded],
    held: Mapping[str, Positions],
    index: Collection[str],
    *,
    guess: bool,
) -> None:
    signs = {}
    for name in plan.undeclared:
        texts = others[name][0]
        if is_free_text(texts, held[name]):
            signs[name] = "free text"
        elif guess and (
            sign := "the frame's index" if name in index else identifier_sign(table, name, texts, held[name])
        ):
            signs[name] = sign
    questions.ask_about_columns(signs)


def _check_enough(table: Table, people: People, values: NDArray[np.int32] | None, k: int, diversity: int) -> None:
    """Refuses a table that not even blanking every key makes safe."""
    if diversity and values is None:
        raise InputError(f"{option('diversity')} needs a sensitive column. Name one with {option('sensitive')}.")
    if people.count < k:
        found = counted(people.count, "person", "people")
        raise InputError(
            f"{table.source} has {found}, so no row of it can be shared by {k:,}. Nothing can be released."
        )
    if (
        diversity
        and values is not None
        and (most := diversity_of(people.of_row * 0, people.of_row, values)[0]) < diversity
    ):
        raise InputError(
            f"All the people of {table.source} have {counted(int(most), 'different sensitive value')}, "
            f"so {option('diversity', diversity)} cannot be met."
        )


def _key(
    table: Table, column: ColumnSchema, values: pa.Array, new_values: Mapping[str, Any] | None, markers: Collection[str]
) -> tuple[pa.Array, NDArray[np.int32]]:
    """A key as it would be released with no blank, and its codes."""
    if column.cuts and new_values is not None:
        raise InputError(f"Column {column.name!r} has both cuts and values to recode. Give it one or the other.")
    if markers:
        texts, places = cells.coded(values)
        is_missing = np.array([*(text in markers for text in texts), True])[places]
        values = cells.picked(values, np.where(is_missing, -1, np.arange(len(values))))
    if column.cuts:
        rows = np.flatnonzero(cells.coded(values)[1] >= 0)
        places = np.full(len(values), -1)
        places[rows] = np.arange(len(rows))
        values = cells.picked(cut(table.select([column.name]).take(rows), column, column.cuts), places)
    elif new_values is not None:
        values = mapped(column.name, values, new_values)
    return values, cells.coded(values)[1]


def _blanked(
    original: pa.Table, is_empty: Mapping[str, NDArray[np.bool_]], *, sort: bool
) -> tuple[pa.Table, Positions]:
    """The table to release, and the original row of each of its rows. A missing key and a blank are made alike."""
    rows = np.arange(len(original))

    def in_order(order: Positions) -> pa.Table:
        columns = {}
        for name in original.column_names:
            places = np.where(is_empty[name][order], -1, order) if name in is_empty else order
            columns[name] = cells.without_spare_categories(cells.picked(original[name].combine_chunks(), places))
        return pa.table(columns)

    released = in_order(rows)
    if not sort:
        return released, rows
    order = pc.sort_indices(in_text(released), [(name, "ascending") for name in (*is_empty, *released.column_names)])
    return in_order(rows := order.to_numpy().astype(np.intp)), rows


def _comparable(table: pa.Table) -> pa.Table:
    """Text and plain numbers as they are, and all else as text."""
    plain = (pa.types.is_integer, pa.types.is_string, pa.types.is_large_string)
    columns = [
        each if any(test(each.type) for test in plain) else cells.as_text(each.combine_chunks())
        for each in table.columns
    ]
    return pa.table(columns, table.column_names)
