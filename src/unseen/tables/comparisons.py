"""Conditions as a user types them, joined by "and" and "or".

Names and values have no quotes, so they are told apart by the names that the table has. An "and" or "or" within a
value stays there, since no condition follows it.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from unseen.errors import InputError
from unseen.tables.cells import Value
from unseen.tables.conditions import Condition
from unseen.text import listed

MAX_CHARACTERS = 100_000

Test = Literal["=", "≠", "<", "≤", ">", "≥", "is missing", "has a value"]

_TESTS: dict[str, Test] = {
    "==": "=",
    "!=": "≠",
    "<>": "≠",
    "<=": "≤",
    ">=": "≥",
    "=": "=",
    "≠": "≠",
    "<": "<",
    "≤": "≤",
    ">": ">",
    "≥": "≥",
    "is missing": "is missing",
    "is not missing": "has a value",
    "has a value": "has a value",
}
_SIGNS = "|".join(sign if not sign[0].isalpha() else rf"(?<=\s){sign}" for sign in _TESTS)
_BOUND = r"(?:(?!\s(?:and|or)\s)[-+.:\w ]){1,60}?"


class Comparison(NamedTuple):
    """One test on one column."""

    column: str
    test: Test
    value: Value | None = None

    def __str__(self) -> str:
        return f"{self.column} {self.test}" if self.value is None else f"{self.column} {self.test} {self.value}"


def comparisons_of(condition: Condition) -> list[Comparison]:
    """The tests that a condition sets."""
    if condition.missing:
        return [Comparison(condition.column, "is missing")]
    given: dict[Test, Value | None] = {
        "=": condition.equals,
        "≠": condition.differs,
        ">": condition.above,
        "≤": condition.at_most,
    }
    tests = [Comparison(condition.column, test, value) for test, value in given.items() if value is not None]
    return tests or [Comparison(condition.column, "has a value")]


def parse_comparisons(text: str, names: Sequence[str]) -> list[list[Comparison]]:
    """The alternatives that "or" divides, each as the comparisons that "and" joins."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"The conditions are over the limit of {MAX_CHARACTERS:,} characters.")
    name = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    start = rf"(?:({_BOUND})\s*+(<=|≤|<)\s*+)??({name})\s*+({_SIGNS})"
    whole = re.compile(rf"{start}\s*+(.*)", re.IGNORECASE)
    text = text.strip()
    alternatives: list[list[Comparison]] = [[]]
    done = 0
    for joint in re.finditer(rf"(?<=\S)\s++(and|or)\s++(?={start})", text, re.IGNORECASE):
        alternatives[-1] += _read(text[done : joint.start()], whole, names)
        done = joint.end()
        if joint[1].lower() == "or":
            alternatives.append([])
    alternatives[-1] += _read(text[done:], whole, names)
    return alternatives


def _read(part: str, pattern: re.Pattern[str], names: Sequence[str]) -> Iterator[Comparison]:
    match = pattern.fullmatch(part)
    lower, lower_sign, name, sign, value = match.groups() if match else ("",) * 5
    test = _TESTS.get(sign.lower())
    if test is None or bool(value) == test[0].isalpha() or (lower and test not in ("<", "≤")):
        raise InputError(
            f"Cannot read {part[:200]!r} as a condition. Write COLUMN = VALUE, where = may be !=, <, <=, > or >=, or "
            "X < COLUMN <= Y, or COLUMN is missing. Join them by 'and' and 'or', with no parentheses. "
            f"The columns are {listed(names)}."
        )
    if lower:
        yield Comparison(name, ">" if lower_sign == "<" else "≥", lower)
    yield Comparison(name, test, value or None)
