"""What the user declares of the columns: the named options, and under them a schema."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, NamedTuple, Protocol, Self, TypeAlias, runtime_checkable

from unseen.coding.column_coding import Kind
from unseen.coding.column_schema import KEYS, KINDS, ColumnSchema, Role
from unseen.coding.schema_file import place_of, read_schema
from unseen.errors import InputError, option
from unseen.tables.cells import Value, name_key, namesakes
from unseen.tables.parsing import guess
from unseen.tables.table import Table
from unseen.text import listed
from unseen.writing import StrPath

Name: TypeAlias = str | int
"""A column's name, or its position from 0."""

Names: TypeAlias = Name | Iterable[Name]
Kinds: TypeAlias = Mapping[Any, Kind]
Cuts: TypeAlias = Mapping[Any, Sequence[Value]]
Missing = Literal["value", "unknown"]


@runtime_checkable
class _Schema(Protocol):
    """A `Schema`, which is guessed under these options and so stands above them."""

    @property
    def columns(self) -> tuple[ColumnSchema, ...]: ...

    @property
    def relations(self) -> tuple[str, ...] | None: ...

    @property
    def source(self) -> str: ...


class _Listed(NamedTuple):
    columns: tuple[ColumnSchema, ...]
    source: str
    relations: tuple[str, ...] | None = None


SchemaLike: TypeAlias = _Schema | StrPath
"""A `Schema`, or the path of its file."""


@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    """A public call names each of these in its signature, gathers them here, and passes this on.

    `Coding.learn` says what each means.
    """

    label: Name | None = None
    columns: Names | None = None
    ignore: Names | None = None
    identifier: Names | None = "auto"
    kinds: Kinds | None = None
    cuts: Cuts | None = None
    bins: int = 4
    schema: SchemaLike | None = None

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """The column options among a call's `locals()` or an estimator's `vars()`. None for `bins` is the default."""
        given = {each.name: arguments[each.name] for each in fields(cls) if each.name in arguments}
        if given.get("bins") is None:
            given.pop("bins", None)
        return cls(**given)

    @property
    def guesses_identifiers(self) -> bool:
        """Whether the identifiers are left to a guess."""
        return isinstance(self.identifier, str) and self.identifier == "auto"

    @property
    def relations(self) -> tuple[str, ...] | None:
        """The relations that the schema gives, or None if they are to be learned."""
        return self._listed().relations

    def mentions(self, name: Name) -> bool:
        """Whether an option or the schema gives a column by this name."""
        if any(name_key(column.name) == name_key(str(name)) for column in self._listed().columns):
            return True
        given = (self.label, self.columns, self.ignore, self.identifier, self.kinds, self.cuts)
        return any(
            name in (list(each) if isinstance(each, Collection) and not isinstance(each, str) else [each])
            for each in given
        )

    def ignoring(self, names: Iterable[Name]) -> Self:
        """The same options, with these columns left out too."""
        return replace(self, ignore=[*each_name(self.ignore), *names])

    def with_schema(self, schema: SchemaLike) -> Self:
        """The options under which nothing more is guessed, given the `Coding.schema` that these options led to."""
        return type(self)(bins=self.bins, schema=schema)

    def without_label(self) -> Self:
        """The options under which no column is the label, whatever the schema says."""
        schema = self._listed()
        others = tuple(column for column in schema.columns if column.role != "label")
        unlabelled = _Listed(others, schema.source, schema.relations)
        return replace(self, label=None, schema=None if self.schema is None else unlabelled)

    def with_labels_apart(self, table: Table) -> Self:
        """The options for a table whose labels come beside it, and which may therefore lack the schema's label."""
        lacks = any(column.role == "label" and table.locate(column.name) is None for column in self._listed().columns)
        return replace(self.without_label(), label=self.label) if lacks else self

    def declared(self, table: Table, group: Name | None = None) -> dict[str, ColumnSchema]:
        """What the user has said of the table's columns. The named options outrank the schema.

        Args:
            group: The column that the caller named as the groups.
        """
        columns = self._in_table(table)
        kinds, cuts = _by_column(table, "kinds", self.kinds), _by_column(table, "cuts", self.cuts)
        _check_settings(kinds, cuts)

        def declare(name: str, **keys: Any) -> None:
            columns[name] = replace(columns.get(name) or ColumnSchema(name), **keys, why=None)

        def having(*roles: Role | None) -> list[str]:
            return [name for name, column in columns.items() if column.role in roles]

        # First the options take back the roles that they contradict, and then they give their own.
        chosen = set(map(table.find, each_name(self.columns)))
        freed = [name for name in having(*KEYS) if name in kinds or name in cuts or name in chosen]
        freed += [name for name in having("ignore") if name in chosen]
        freed += having("identifier") if self.identifier is None else ()
        for name in (*freed, *(() if self.label is None else having("label"))):
            declare(name, role=None)
        for name in () if group is None else having("group"):
            declare(name, role="identifier")
        for name, kind in kinds.items():
            old = columns.get(name) or ColumnSchema(name)
            kept = None if kind == "category" else old.cuts or None
            declare(name, role="feature" if old.is_compared else old.role, kind=kind, cuts=kept)
            cells = table.column(table.position(name))
            if kind == "date" and old.is_compared and cells.epoch and guess(cells) == "number":
                declare(name, role="time")  # The option only says what JSON cannot, and asks for nothing stricter.
        for name, points in cuts.items():
            old = columns.get(name) or ColumnSchema(name)
            declare(name, kind=None if old.kind == "category" else old.kind, cuts=tuple(points))
        left_out = set(having("label", *KEYS))
        unchosen = () if self.columns is None else (name for name in table.names if name not in chosen)
        roles: dict[str, Role] = {name: "ignore" for name in unchosen if name not in left_out}
        roles |= dict.fromkeys(_find_all(table, self.ignore), "ignore")
        roles |= dict.fromkeys(self.named_identifiers(table).difference(having("group")), "identifier")
        roles |= {} if group is None else {table.find(group): "group"}
        roles |= {} if self.label is None else {table.find(self.label): "label"}
        for name, role in roles.items():
            declare(name, role=role, kind=None, cuts=None)
        return columns

    def named_identifiers(self, table: Table) -> set[str]:
        """The columns that the `identifier` option gives."""
        return set() if self.guesses_identifiers else _find_all(table, self.identifier)

    def guessed_keys(self, schema: _Schema) -> tuple[str, ...]:
        """The columns that these options left to a guess, and that it took for identifiers."""
        keys = (column.name for column in schema.columns if column.role in KEYS and column.why)
        return tuple(keys) if self.guesses_identifiers else ()

    def left_out(self, table: Table) -> set[int]:
        """The positions of the columns that the user leaves out."""
        return {table.position(name) for name, column in self.declared(table).items() if not column.is_compared}

    def _listed(self) -> _Schema:
        if self.schema is None:
            return _Listed((), "")
        if isinstance(self.schema, str | os.PathLike):
            return _Listed(**read_schema(self.schema), source=str(self.schema))
        if isinstance(self.schema, _Schema):
            return self.schema
        raise InputError(f"{option('schema')} must be a Schema or the path of one, but is {self.schema!r:.60}.")

    def _in_table(self, table: Table) -> dict[str, ColumnSchema]:
        """The schema's columns, under the table's own spelling of their names."""
        schema = self._listed()
        columns: dict[str, ColumnSchema] = {}
        for column in schema.columns:
            try:
                name = table.find(column.name)
            except InputError as error:
                raise InputError(f"{place_of(schema.source, column.name)}: {error}") from None
            if name in columns:
                raise InputError(f"{place_of(schema.source, column.name)}: the column {name!r} is described twice.")
            columns[name] = column if name == column.name else replace(column, name=name)
        return columns


def each_name(names: Names | None) -> Iterable[Name]:
    """The columns that an option gives: none, one or several."""
    if names is None:
        return ()
    return names if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def _find_all(table: Table, names: Names | None) -> set[str]:
    """The table's own names for these columns. A name that several columns share stands for them all."""
    found: set[str] = set()
    for name in each_name(names):
        sharing = namesakes(name, table.names) if isinstance(name, str) and table.locate(name) is None else []
        found.update(sharing or [table.find(name)])
    return found


def _by_column(table: Table, argument: str, settings: Mapping[Any, Any] | None) -> dict[str, Any]:
    if settings is not None and not hasattr(settings, "items"):
        raise InputError(f"{option(argument)} must be a dict by column name, but is {settings!r:.60}.")
    return {} if settings is None else {table.find(name): setting for name, setting in settings.items()}


def _check_settings(kinds: Mapping[str, str], cuts: Mapping[str, object]) -> None:
    for name, points in cuts.items():
        if isinstance(points, str) or not isinstance(points, Iterable):
            raise InputError(f"The cuts for column {name!r} must be a list, but are {points!r}.")
    for name, kind in kinds.items():
        if kind not in KINDS:
            raise InputError(f"The kind of column {name!r} must be one of {listed(KINDS)}, but is {kind!r}.")
        if kind == "category" and name in cuts:
            raise InputError(f"Column {name!r} cannot both be a category and have cuts.")
