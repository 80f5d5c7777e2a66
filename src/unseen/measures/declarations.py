"""Reading the combinations that a user declares impossible, as codes."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from typing import Any

from unseen.errors import InputError
from unseen.measures.coded import CodedTable
from unseen.search.found import Items
from unseen.tables import MISSING, UNSEEN, Coding, Condition, as_table
from unseen.tables.conditions import comparable
from unseen.tables.names import listed
from unseen.tables.values import read

Declaration = str | Mapping[Any, Any] | Iterable[Condition]


def declared_items(coded: CodedTable, declarations: Iterable[Declaration]) -> Iterator[Items]:
    """The combinations of codes that the declarations stand for.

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
        yield from product(*([(column, code) for code in sorted(codes[column])] for column in sorted(codes)))


def _alternatives(coded: CodedTable, declaration: Declaration) -> Iterator[list[Condition]]:
    """Lists of conditions on one column. A row is impossible if it passes one condition of each list."""
    if isinstance(declaration, str):
        yield from ([condition] for condition in _parse(declaration, coded.table.names))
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


def _parse(text: str, names: Iterable[str]) -> Iterator[Condition]:
    """Conditions as they are printed. An "and" within a value stays there, since no condition follows it."""
    name = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    start = rf"(?:(?P<above>[-+.:\w ]+?)\s*<\s*)??(?P<name>{name})\s*(?P<test>==?|≤|<=|>(?!=)|\sis missing)"
    for part in re.split(rf"\s+and\s+(?={re.sub(r'[(][?]P<[a-z]+>', '(?:', start)})", text.strip(), flags=re.I):
        match = re.fullmatch(rf"{start}\s*(?P<value>.*)", part, flags=re.I)
        test, value = (match["test"], match["value"]) if match else ("", "")
        if not match or bool(value) == test[0].isspace() or (match["above"] and test not in ("≤", "<=")):
            raise InputError(
                f"Cannot read {part!r} as a condition. Write COLUMN = VALUE, COLUMN > X, COLUMN <= X, "
                f"X < COLUMN <= Y or COLUMN is missing, joined by 'and'. The columns are {listed(list(names))}."
            )
        field = {"=": "equals", "==": "equals", ">": "above", "≤": "at_most", "<=": "at_most"}.get(test)
        parts: dict[str, Any] = {"above": match["above"]} | ({field: value} if field else {"missing": True})
        yield Condition(match["name"], **parts)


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
    if condition.equals is not None:
        if own.is_cut:
            raise InputError(
                f"{condition} is declared impossible, but {own.name!r} is cut into intervals. "
                f"Use > or <=, or compare it by value with --kind {own.name}=category."
            )
        code = int(Coding((own,), (own.name,)).encode(as_table({own.name: [condition.equals]}))[0, 0])
        if code == UNSEEN:
            raise InputError(
                f"{condition} is declared impossible, but the values of {own.name!r} are {listed(own.values)}."
            )
        return _codes(coded, column, Condition(own.name, missing=True)) if code == MISSING else [code]

    if own.reading not in ("number", "date"):
        raise InputError(f"{condition} is declared impossible, but {own.name!r} holds neither numbers nor dates.")
    above, at_most = (_bound(coded, column, bound) for bound in (condition.above, condition.at_most))

    def within(level: Condition) -> bool:
        if level.equals is not None:
            value = comparable(level.equals)
            return (above is None or value > above) and (at_most is None or value <= at_most)
        over = above is None or (level.above is not None and comparable(level.above) >= above)
        return over and (at_most is None or (level.at_most is not None and comparable(level.at_most) <= at_most))

    return [code for code, level in enumerate(levels) if not level.missing and within(level)]


def _bound(coded: CodedTable, column: int, given: Any) -> Any:
    """A bound as the column reads it. On a cut column it must be a cut, or it would ban part of an interval."""
    if given is None:
        return None
    own, cell = coded.coding.columns[column], as_table({"bound": [given]}).column(0)
    values = read(cell, own.reading, own.spelling)
    if not values.valid.all():
        raise InputError(f"{given!r} is no {own.reading}, so it cannot bound {own.name!r}.")
    bound = own.value_of(values.data[0])
    if own.cuts is not None and bound not in own.cuts:
        raise InputError(
            f"{own.name!r} is cut at {listed(own.cuts)}, so nothing can be declared impossible from {bound}. "
            f"Give cuts that include it, with --cuts {own.name}=..."
        )
    return comparable(bound)
