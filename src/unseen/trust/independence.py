"""Whose row each is. A bound takes the groups to be independent draws, and no look at the cells can tell that they are.

So under a bound the groups come from the caller, the schema or a column's plain name, and never from a guess.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from unseen.arrays import Positions
from unseen.coding import Coding, ColumnOptions
from unseen.coding.column_schema import ColumnSchema
from unseen.coding.groups import Groups, check_independent, given_groups, grouped_coding, groups_of
from unseen.coding.guess.columns import repeats
from unseen.coding.guess.group_columns import key_numbers, likely_group_columns
from unseen.coding.guess.names import has_group_name, has_key_name, may_be_key_name
from unseen.coding.options import Name
from unseen.errors import InputError, independent_option, option
from unseen.tables import Table
from unseen.tables.parsing import FEW_VALUES
from unseen.text import listed


def settled_groups(
    table: Table,
    options: ColumnOptions,
    groups: Name | Iterable[object] | None,
    *,
    independent: bool,
    needs_proof: bool,
    rows: Positions | None = None,
) -> tuple[Coding, Groups, list[str]]:
    """The table's coding, each row's group as a number from 0, and notes on where the groups came from.

    Args:
        groups: Each row's group, or the column that holds it.
        independent: The caller's word that each row stands alone.
        needs_proof: Whether a bound will rest on the groups. If not, they may be guessed.
        rows: The only rows that need a group, such as those with a label.
    """
    check_independent(independent, groups)
    if needs_proof and not independent and groups is None:
        return _by_group_column(table, options, rows)
    coding = grouped_coding(table, options, groups)
    table = table if rows is None else table.take(rows)
    if independent:
        if needs_proof:
            _check_no_identifier_repeats(table, coding, options)
        return coding, np.arange(len(table)), []
    # A model that is tested on its own patients looks too good, however few they are and whatever key is finer.
    named = _group_columns(table, options) if groups is None else []
    if len(named) == 1 and named[0] not in coding.names and repeats(table, named[0]):
        return coding, *groups_of(table, replace(coding, groups=(named[0],)), None)
    return coding, *groups_of(table, coding, groups)


def _by_group_column(table: Table, options: ColumnOptions, rows: Positions | None) -> tuple[Coding, Groups, list[str]]:
    """The groups for a bound that was given none."""
    if len(named := _group_columns(table, options)) != 1:
        raise _unknown_groups(named or [name for name in likely_group_columns(table) if name != options.label])
    [name] = named
    coding = grouped_coding(table, options, name)
    table = table if rows is None else table.take(rows)
    numbers = given_groups(table, name)
    if numbers.max(initial=-1) + 1 < len(numbers):
        return coding, numbers, []
    if not any(column.role == "group" for column in _declared(table, options)):
        _check_no_other_key_repeats(table, name, coding, options)
    note = f"Column {name!r} is left out. It does not repeat, so each row is its own group."
    return _ungrouped(coding), np.arange(len(table)), [note]


def _check_no_other_key_repeats(table: Table, name: str, coding: Coding, options: ColumnOptions) -> None:
    """That each patient has one row does not show that the patients stand alone: they may share a household."""
    spoken_for = {name, options.label, *_spoken_for(table, options)}
    # A key with large groups is compared as a feature, and one that is ignored is no identifier.
    named = (each for each in table.names if (has_key_name(each) or may_be_key_name(each)) and each not in spoken_for)
    keys = (each for each in named if key_numbers(table, each).max(initial=0) >= FEW_VALUES)
    for other in dict.fromkeys([*coding.identifiers, *keys]):
        if repeats(table, other):
            raise InputError(
                f"A bound needs to know whose row each is. Column {name!r} does not repeat, but {other!r} does. If "
                f"rows that share a value of it belong together, pass {option('groups', other)}. If each row stands "
                f"alone all the same, pass {option('groups', name)}."
            )


def _ungrouped(coding: Coding) -> Coding:
    """With the group column as a plain identifier."""
    columns = (replace(each, role="identifier") if each.role == "group" else each for each in coding.schema)
    return replace(coding, groups=(), described=replace(coding.schema, columns=tuple(columns)))


def _group_columns(table: Table, options: ColumnOptions) -> list[str]:
    """The column that the schema gives, or else those whose names say whose row each is."""
    declared = [column.name for column in _declared(table, options) if column.role == "group"]
    return declared or _plainly_named(table, options)


def _unknown_groups(likely: list[str]) -> InputError:
    if likely:
        doubt = f"{listed(likely)} {'may' if len(likely) == 1 else 'may each'} say so"
        grouped = f"name their column, as in {option('groups', likely[0])}"
    else:
        doubt, grouped = "no column plainly says so", f"say which with {option('groups')}"
    return InputError(
        f"A bound needs to know whose row each is, and {doubt}. If a patient, customer or the like can have several "
        f"rows, {grouped}. If each row stands alone, pass {independent_option()}."
    )


def _plainly_named(table: Table, options: ColumnOptions) -> list[str]:
    """The columns with a name such as `patient_id`, but for those that the caller calls a feature or the label."""
    spoken_for = _spoken_for(table, options)
    named = (name for name in table.names if has_group_name(name) and name not in spoken_for)
    # With two values, a column such as `student` says yes or no, and not who.
    return [name for name in named if key_numbers(table, name).max(initial=0) >= 2]


def _spoken_for(table: Table, options: ColumnOptions) -> set[str]:
    return {column.name for column in _declared(table, options) if column.is_compared or column.role == "label"}


def _check_no_identifier_repeats(table: Table, coding: Coding, options: ColumnOptions) -> None:
    for name in dict.fromkeys([*_plainly_named(table, options), *coding.identifiers]):
        if repeats(table, name):
            raise InputError(
                f"Column {name!r} is an identifier that repeats, which contradicts {independent_option()}. If it says "
                f"whose row each is, pass {option('groups', name)} instead. If it is really a feature, say so in the "
                f"schema or with {option('kinds', {name: 'category'})}."
            )


def _declared(table: Table, options: ColumnOptions) -> list[ColumnSchema]:
    """What the caller has said. A schema straight from `Schema.guess` holds guesses still."""
    return [column for column in options.declared(table).values() if column.why is None]
