"""Rules over coded columns: trees of "and" and "or", whose leaves say which values a column may take.

A negation is pushed down to the leaves, so a rule that holds stays true when a leaf turns true.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class In:
    """The column has one of these codes."""

    column: int
    codes: frozenset[int]


@dataclass(frozen=True, slots=True)
class AllOf:
    """Every part holds. With no parts it is true."""

    parts: tuple["Rule", ...]


@dataclass(frozen=True, slots=True)
class AnyOf:
    """Some part holds. With no parts it is false."""

    parts: tuple["Rule", ...]


Rule = In | AllOf | AnyOf

TRUE, FALSE = AllOf(()), AnyOf(())


def all_of(parts: Iterable[Rule]) -> Rule:
    """The rule that every part holds, flattened, with one leaf for each column."""
    return _joined(AllOf, parts, FALSE)


def any_of(parts: Iterable[Rule]) -> Rule:
    """The rule that some part holds, flattened, with one leaf for each column."""
    return _joined(AnyOf, parts, TRUE)


def _joined(kind: type[AllOf] | type[AnyOf], parts: Iterable[Rule], deciding: Rule) -> Rule:
    by_column: dict[int, frozenset[int]] = {}
    branches: list[Rule] = []
    for given in parts:
        for part in given.parts if isinstance(given, kind) else (given,):
            if isinstance(part, In):
                earlier = by_column.get(part.column, part.codes)
                by_column[part.column] = earlier & part.codes if kind is AllOf else earlier | part.codes
            elif part == deciding:
                return deciding
            else:
                branches.append(part)
    joined = (*(In(column, codes) for column, codes in by_column.items()), *branches)
    return joined[0] if len(joined) == 1 else kind(joined)


def negated(rule: Rule, levels: Sequence[int]) -> Rule:
    """The rule that holds for just the whole rows that break this one."""
    if isinstance(rule, In):
        return In(rule.column, frozenset(range(levels[rule.column])) - rule.codes)
    parts = tuple(negated(part, levels) for part in rule.parts)
    return AnyOf(parts) if isinstance(rule, AllOf) else AllOf(parts)


def leaves(rule: Rule) -> Iterator[In]:
    """The leaves, from left to right."""
    waiting = [rule]
    while waiting:
        part = waiting.pop()
        if isinstance(part, In):
            yield part
        else:
            waiting += reversed(part.parts)


def holds(rule: Rule, codes: NDArray[np.int32]) -> NDArray[np.bool_]:
    """Which rows are sure to pass. A cell with a negative code is open, and passes no leaf."""
    if isinstance(rule, In):
        return np.isin(codes[:, rule.column], list(rule.codes))
    is_all = isinstance(rule, AllOf)
    passing = np.full(len(codes), is_all)
    for part in rule.parts:
        passing = passing & holds(part, codes) if is_all else passing | holds(part, codes)
    return passing
