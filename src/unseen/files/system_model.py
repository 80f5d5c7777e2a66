"""A model of a system under test: its parameters, their values, and the rules that a valid test obeys."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from unseen.errors import InputError
from unseen.files import limits
from unseen.tables.cells import category_text, exact_key, tidy
from unseen.tables.logic import Rule

Meaning = str | int | float | bool
Kind = Literal["text", "number", "boolean"]


class ModelValue(NamedTuple):
    """One value of a parameter.

    Attributes:
        names: The ways to write it in a suite. The first is the one that is written.
        meaning: What constraints compare.
        weight: How much a generator should prefer it, where the choice is free.
        is_negative: Whether the system should reject it.
    """

    names: tuple[str, ...]
    meaning: Meaning
    weight: int = 1
    is_negative: bool = False


@dataclass(frozen=True)
class Parameter:
    """A column of the suite. `any_case` says whether a suite may write its values in another letter case."""

    name: str
    kind: Kind
    values: tuple[ModelValue, ...]
    any_case: bool

    def code_of(self, text: str) -> int | None:
        """The value that a cell names. Another spelling counts only if it fits just one value."""
        exact, loose = self._codes
        text = tidy(text)
        fitting = exact.get(text) or exact.get(category_text(text)) or loose.get(self._loose_key(text)) or set()
        return min(fitting) if len(fitting) == 1 else None

    def _loose_key(self, text: str) -> str | float:
        text = category_text(text.removeprefix("~") if self.any_case and self._has_negative else text)
        if self.kind == "number":
            for read in (int, float):
                try:
                    return read(text)
                except ValueError:
                    continue
        return exact_key(text).casefold() if self.any_case else exact_key(text)

    @cached_property
    def _has_negative(self) -> bool:
        return any(value.is_negative for value in self.values)

    @cached_property
    def _codes(self) -> tuple[dict[str, set[int]], dict[str | float, set[int]]]:
        exact: dict[str, set[int]] = {}
        loose: dict[str | float, set[int]] = {}
        for code, value in enumerate(self.values):
            for name in map(tidy, value.names):
                exact.setdefault(name, set()).add(code)
                loose.setdefault(self._loose_key(name), set()).add(code)
        return exact, loose


class Submodel(NamedTuple):
    """Parameters, by position, with a strength of their own. None stands for the whole model's."""

    columns: tuple[int, ...]
    strength: int | None


@dataclass(frozen=True)
class SystemModel:
    """What a PICT or ACTS file says. `lines` gives the line on which each of the `rules` starts."""

    source: str
    parameters: tuple[Parameter, ...]
    rules: tuple[Rule, ...]
    lines: tuple[int, ...]
    submodels: tuple[Submodel, ...]
    notes: tuple[str, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(parameter.name for parameter in self.parameters)

    @property
    def weights(self) -> list[list[int]]:
        return [[value.weight for value in parameter.values] for parameter in self.parameters]

    @property
    def negative(self) -> list[frozenset[int]]:
        """The codes of each parameter's negative values."""
        return [
            frozenset(code for code, value in enumerate(parameter.values) if value.is_negative)
            for parameter in self.parameters
        ]


class Draft:
    """A model as far as it has been read. `line` is the line in hand, for messages."""

    def __init__(self, source: str, *, any_case: bool) -> None:
        self.source, self.line = source, 1
        self.parameters: list[Parameter] = []
        self.notes: list[str] = []
        self._any_case = any_case
        self._positions: dict[str, int] = {}
        self._rules: list[tuple[Rule, int]] = []
        self._submodels: list[Submodel] = []
        self._values = 0

    @property
    def where(self) -> str:
        return f"{self.source}, line {self.line}"

    def error(self, message: str) -> InputError:
        return InputError(f"{self.where}: {message}")

    def unsupported(self, construct: str, advice: str) -> InputError:
        return self.error(f"{construct} is not supported. {advice}")

    def locate(self, name: str) -> int | None:
        return self._positions.get(self._key(name))

    def position(self, name: str) -> int:
        position = self.locate(name)
        if position is None:
            raise self.error(f"the model has no parameter {name[:60]!r}.")
        return position

    def check_values(self, count: int) -> None:
        """Refuses a parameter with this many values, before they are made."""
        limits.check(count, limits.MAX_PARAMETER_VALUES, "values of a parameter", self.where)
        limits.check(self._values + count, limits.MAX_MODEL_VALUES, "values in a model", self.where)

    def add_parameter(self, name: str, kind: Kind, values: Iterable[ModelValue]) -> None:
        """A value that is listed twice is one value, since no suite could tell the two apart."""
        if not name or self.locate(name) is not None:
            raise self.error(f"parameter {name[:60]!r} is defined twice." if name else "a parameter has no name.")
        distinct: dict[tuple[str, ...], ModelValue] = {}
        for value in values:
            earlier = distinct.get(value.names)
            if earlier and earlier.is_negative != value.is_negative:
                raise self.error(f"{value.names[0][:60]!r} is both valid and invalid.")
            distinct[value.names] = value._replace(weight=value.weight + earlier.weight) if earlier else value
        self.check_values(len(distinct))
        limits.check(len(self.parameters) + 1, limits.MAX_PARAMETERS, "parameters", self.where)
        parameter = Parameter(name, kind, tuple(distinct.values()), self._any_case or kind == "boolean")
        for code, value in enumerate(parameter.values):
            if parameter.code_of(value.names[0]) != code:
                raise self.error(f"{value.names[0][:60]!r} names two values of {name[:60]!r}. Rename one.")
        if all(value.is_negative for value in parameter.values):
            raise self.error(f"parameter {name[:60]!r} has no valid value.")
        self._values += len(distinct)
        self._positions[self._key(name)] = len(self.parameters)
        self.parameters.append(parameter)

    def add_submodel(self, names: Iterable[str], strength: int | None) -> None:
        columns = tuple(sorted({self.position(name.strip()) for name in names}))
        if strength is not None and not 1 <= strength <= len(columns):
            raise self.error(f"a strength of {strength} does not fit {len(columns)} parameters.")
        self._submodels.append(Submodel(columns, strength))

    def add_rule(self, rule: Rule) -> None:
        self._rules.append((rule, self.line))

    def finished(self) -> SystemModel:
        if not self.parameters:
            raise InputError(f"{self.source} defines no parameter, so it is no PICT or ACTS model.")
        rules = tuple(rule for rule, _ in self._rules)
        lines = tuple(line for _, line in self._rules)
        notes = tuple(dict.fromkeys(self.notes))
        return SystemModel(self.source, tuple(self.parameters), rules, lines, tuple(self._submodels), notes)

    def _key(self, name: str) -> str:
        return name.casefold() if self._any_case else name
