"""Combinations that are declared impossible, and all that follows from them.

If "male and pregnant" and "female and prostate cancer" are impossible, so is "pregnant and prostate cancer", since
every row has a sex. No row could ever cover it, so it must not count as missing.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unseen.errors import InputError, option
from unseen.measures.levels import CodedTable
from unseen.search.answers import Items
from unseen.tables import MISSING, UNSEEN, Coding, Condition, as_table
from unseen.tables.cells import Value
from unseen.tables.conditions import comparable, parse_conditions
from unseen.tables.ordered import MOMENTS
from unseen.text import listed

Declaration = str | Mapping[Any, Any] | Iterable[Condition]

_MOST_COMPARISONS = 20_000_000

Ban = frozenset[tuple[int, int]]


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


class Impossible:
    """The smallest impossible combinations. Any combination that holds none of them is part of a possible row."""

    def __init__(self, declared: Iterable[Items], levels: Sequence[int]) -> None:
        self._levels = levels
        bans = _Resolution(levels).close([frozenset(items) for items in declared])
        self.bans: list[Items] = sorted(tuple(sorted(ban)) for ban in bans)
        if () in self.bans:
            raise InputError("The combinations declared impossible leave no possible row.")
        self._by_column: dict[int, list[Items]] = defaultdict(list)
        for ban in self.bans:
            for column, _ in ban:
                self._by_column[column].append(ban)
        self._counts: dict[tuple[int, ...], int] = {}

    def held_by(self, codes: NDArray[np.int32]) -> NDArray[np.bool_]:
        """Which rows hold an impossible combination."""
        held = np.zeros(len(codes), dtype=bool)
        for ban in self.bans:
            held |= np.all([codes[:, column] == code for column, code in ban], axis=0)
        return held

    def choices(self, column: int, chosen: dict[int, int]) -> list[int]:
        """The codes that a column may take beside the codes chosen for other columns."""
        banned = {
            dict(ban)[column]
            for ban in self._by_column.get(column, ())
            if all(other == column or chosen.get(other) == code for other, code in ban)
        }
        return [code for code in range(self._levels[column]) if code not in banned]

    def within(self, columns: Iterable[int]) -> list[Items]:
        """The bans that name only these columns."""
        inside = set(columns)
        starting = (ban for column in inside for ban in self._by_column.get(column, ()) if ban[0][0] == column)
        return [ban for ban in starting if all(column in inside for column, _ in ban)]

    def possible(self, column_sets: NDArray[np.int32]) -> NDArray[np.int64]:
        """The number of possible combinations in each column set."""
        levels = np.asarray(self._levels, dtype=np.int64)
        named = np.isin(np.arange(len(levels)), list(self._by_column))
        free_levels = np.where(named, 1, levels)
        if np.ptp(free_levels) == 0:  # As in a binary table, where this would otherwise be a quarter of the scan.
            counts = np.full(len(column_sets), free_levels[0] ** column_sets.shape[1])
        else:
            counts = reduce(np.multiply, map(free_levels.take, column_sets.T))
        if self.bans:
            # Only the named columns of a set matter, and far fewer sets differ in those.
            kinds = np.sort(np.where(named[column_sets], column_sets, -1), axis=1)
            distinct, kind = np.unique(kinds, axis=0, return_inverse=True)
            counts *= np.array([self._count(tuple(row[row >= 0].tolist())) for row in distinct], np.int64)[kind]
        return counts

    def _count(self, columns: tuple[int, ...]) -> int:
        if columns not in self._counts:
            self._counts[columns] = self._count_without(columns, [frozenset(ban) for ban in self.within(columns)])
        return self._counts[columns]

    def _count_without(self, columns: tuple[int, ...], bans: list[Ban]) -> int:
        if not bans:
            return math.prod(self._levels[column] for column in columns)
        if not all(bans):
            return 0
        column, rest = columns[0], columns[1:]
        others, by_code = _group(bans, column)
        unnamed = (self._levels[column] - len(by_code)) * self._count_without(rest, others)
        return unnamed + sum(self._count_without(rest, others + left) for left in by_code.values())


def _group(bans: list[Ban], column: int) -> tuple[list[Ban], dict[int, list[Ban]]]:
    """The bans that do not name the column, and for each code what is left of the bans that name it."""
    others: list[Ban] = []
    by_code: dict[int, list[Ban]] = defaultdict(list)
    for ban in bans:
        code = dict(ban).get(column)
        if code is None:
            others.append(ban)
        else:
            by_code[code].append(ban - {(column, code)})
    return others, by_code


class _Resolution:
    """Tison's method. If each value of a column is banned beside something, those things are banned together.

    Taking each column once is enough: by induction, every ban that needs only the columns taken so far is known.
    """

    def __init__(self, levels: Sequence[int]) -> None:
        self._levels = levels
        self._comparisons = 0

    def close(self, bans: list[Ban]) -> list[Ban]:
        bans = self._smallest(bans, [])
        for column in sorted({column for ban in bans for column, _ in ban}):
            _, by_code = _group(bans, column)
            if len(by_code) < self._levels[column]:
                continue
            implied: list[Ban] = [frozenset()]
            for left in by_code.values():
                implied = self._smallest(self._unions(implied, left), bans)
            self._charge(len(bans) * len(implied))
            bans = [ban for ban in bans if not any(new <= ban for new in implied)] + implied
        return bans

    def _unions(self, first: list[Ban], second: list[Ban]) -> Iterator[Ban]:
        self._charge(10 * len(first) * len(second))
        unions = (a | b for a in first for b in second)
        return (union for union in unions if len(dict(union)) == len(union))

    def _smallest(self, bans: Iterable[Ban], known: list[Ban]) -> list[Ban]:
        """The bans that hold no other, and none of those known."""
        kept: list[Ban] = []
        for ban in sorted(set(bans), key=len):
            self._charge(len(known) + len(kept))
            if not any(map(ban.issuperset, known)) and not any(map(ban.issuperset, kept)):
                kept.append(ban)
        return kept

    def _charge(self, comparisons: int) -> None:
        self._comparisons += comparisons
        if self._comparisons > _MOST_COMPARISONS:
            raise InputError("The combinations declared impossible imply too many others to list. Declare fewer.")
