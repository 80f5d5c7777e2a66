"""Combinations that the user declares impossible, as rules over coded columns."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from unseen.errors import InputError, option
from unseen.measures.levels import CodedTable
from unseen.tables import MISSING, UNSEEN, Coding, Condition, as_table
from unseen.tables.cells import Value
from unseen.tables.conditions import comparable, parse_conditions
from unseen.tables.logic import In, Rule, all_of, negated
from unseen.tables.ordered import MOMENTS
from unseen.text import listed

Declaration = str | Mapping[Any, Any] | Iterable[Condition]


def declared_rules(coded: CodedTable, declarations: Iterable[Declaration]) -> Iterator[Rule]:
    """For each declaration, the rule that a row does not match it.

    One is a text such as "sex = male and pregnant = yes", a dict from columns to a value or a list of values, or
    some conditions.
    """
    for declaration in [declarations] if isinstance(declarations, str | Mapping) else declarations:
        codes: dict[int, set[int]] = {}
        for alternatives in _alternatives(coded, declaration):
            column = _column(coded, alternatives[0].column)
            passing = {code for condition in alternatives for code in _codes(coded, column, condition)}
            codes[column] = codes.get(column, passing) & passing
        if not codes or not all(codes.values()):
            raise InputError(f"{declaration!r} is declared impossible, but matches no combination of values.")
        yield negated(all_of(In(column, frozenset(codes[column])) for column in codes), coded.levels)


def _alternatives(coded: CodedTable, declaration: Declaration) -> Iterator[list[Condition]]:
    """Lists of conditions on one column. A row is impossible if it passes one condition of each list."""
    if isinstance(declaration, str):
        yield from ([condition] for condition in parse_conditions(declaration, coded.table.names))
    elif isinstance(declaration, Mapping):
        for name, given in declaration.items():
            values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
            if not values:
                raise InputError(f"{declaration!r} is declared impossible, but gives {name!r} no value.")
            yield [Condition(coded.table.find(name), equals=value, missing=value is None) for value in values]
    else:
        for condition in declaration if isinstance(declaration, Iterable) else [declaration]:
            if not isinstance(condition, Condition):
                raise InputError(f'Declare a combination as "a = 1 and b = 2" or as a dict, not as {declaration!r}.')
            yield [condition]


def _column(coded: CodedTable, name: str) -> int:
    name = coded.table.find(name)
    if name not in coded.names:
        raise InputError(f"Column {name!r} is in a combination declared impossible, but is left out of the measure.")
    return coded.names.index(name)


def _codes(coded: CodedTable, column: int, condition: Condition) -> list[int]:
    """The levels all of whose values pass the condition."""
    own = coded.coding.columns[column]
    levels = [coded.condition(column, code) for code in range(coded.levels[column])]
    if condition.missing:
        return [code for code, level in enumerate(levels) if level.missing]
    if condition.differs is not None:
        equal = _codes(coded, column, Condition(own.name, equals=condition.differs))
        return [code for code, level in enumerate(levels) if not level.missing and code not in equal]
    if condition.equals is not None:
        if own.is_cut:
            raise InputError(
                f"{condition} is declared impossible, but {own.name!r} is cut into intervals. "
                f"Use > or <=, or compare it by value with {option('kinds', {own.name: 'category'})}."
            )
        code = int(Coding((own,), (own.name,)).encode(as_table({own.name: [condition.equals]}))[0, 0])
        if code == UNSEEN:
            raise InputError(
                f"{condition} is declared impossible, but the values of {own.name!r} are {listed(own.values)}."
            )
        return _codes(coded, column, Condition(own.name, missing=True)) if code == MISSING else [code]

    if own.reading not in ("number", *MOMENTS):
        raise InputError(f"{condition} is declared impossible, but {own.name!r} holds neither numbers nor dates.")
    above, at_most = (_bound(coded, column, bound) for bound in (condition.above, condition.at_most))

    def within(level: Condition) -> bool:
        if level.equals is not None:
            value = comparable(level.equals)
            return (above is None or value > above) and (at_most is None or value <= at_most)
        over = above is None or (level.above is not None and comparable(level.above) >= above)
        return over and (at_most is None or (level.at_most is not None and comparable(level.at_most) <= at_most))

    return [code for code, level in enumerate(levels) if not level.missing and within(level)]


def _bound(coded: CodedTable, column: int, given: Value | None) -> Any:
    """A bound as the column reads it. On a cut column it must be a cut, or it would ban part of an interval."""
    if given is None:
        return None
    own, cell = coded.coding.columns[column], as_table({"bound": [given]}).column(0)
    values = own.read(cell)
    if not values.valid.all():
        raise InputError(f"{given!r} is no {own.reading}, so it cannot bound {own.name!r}.")
    bound = own.value_of(values.data[0])
    if own.cuts is not None and bound not in own.cuts:
        raise InputError(
            f"{own.name!r} is cut at {listed(own.cuts)}, so nothing can be declared impossible from {bound}. "
            f"Give cuts that include it, with {option('cuts', {own.name: '...'})}"
        )
    return comparable(bound)
