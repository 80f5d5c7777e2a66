"""The schema: the one description of a table's columns. It is guessed once for a job, and all else reads it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Self

from unseen.coding.column_schema import ColumnSchema, Role
from unseen.coding.guess.columns import OnRead, guess_columns
from unseen.coding.options import ColumnOptions, Cuts, Kinds, Name, Names, SchemaLike
from unseen.coding.relations import learn_relations
from unseen.coding.schema_file import read_schema, schema_text
from unseen.tables.frames import TableLike, as_table
from unseen.tables.table import Table
from unseen.text import counted, listed
from unseen.writing import StrPath, replacing

__all__ = ["ColumnSchema", "Role", "Schema"]


@dataclass(frozen=True, repr=False)
class Schema:
    """What each column is for, and how it is read. Pass it, or the path of its file, as `schema` to any job.

    Attributes:
        columns: A `ColumnSchema` for each column that is described. `schema[name]` finds one.
        relations: The relations that rows must keep, as they are written. If this is None they are learned.
        source: What a message calls the schema.

    >>> schema = Schema.guess({"id": [7, 8, 9], "ward": ["a", "b", "a"]})
    >>> schema["id"].role, schema["ward"].kind
    ('identifier', 'category')
    """

    columns: tuple[ColumnSchema, ...]
    relations: tuple[str, ...] | None = field(default=None, kw_only=True)
    source: str = field(default="The schema", compare=False, kw_only=True)

    @classmethod
    def guess(
        cls,
        table: TableLike,
        *,
        label: Name | None = None,
        groups: Name | None = None,
        columns: Names | None = None,
        ignore: Names | None = None,
        identifier: Names | None = "auto",
        kinds: Kinds | None = None,
        cuts: Cuts | None = None,
        schema: SchemaLike | None = None,
    ) -> Self:
        """Describes every column of a table, and guesses whatever the options leave open.

        Args:
            table: The reference.
            groups: The column that says whose row each is.
            label, columns, ignore, identifier, kinds, cuts, schema: What is known already: see `Coding.learn`.

        Returns:
            The schema, in which `why` gives the reason for each guess.

        >>> Schema.guess({"day": ["2024-01-30", "2024-01-31"], "sick": [1, 0]}, label="sick").named("time")
        ('day',)
        """
        options, table = ColumnOptions.among(locals()), as_table(table)
        return cls.of(table, options, groups).with_relations(table)

    @classmethod
    def of(
        cls,
        table: Table,
        options: ColumnOptions,
        group: Name | None = None,
        on_read: OnRead | None = None,
        *,
        must_compare: bool = True,
    ) -> Self:
        """As `guess`, but it learns no relations.

        Args:
            on_read: Gets each column that was read, to spare a second pass.
            must_compare: Whether the job needs a column to compare. If it does not, every column may be a key.
        """
        return cls(
            guess_columns(table, options, group, on_read, must_compare=must_compare), relations=options.relations
        )

    def with_relations(self, table: Table) -> Self:
        """With the relations of the table that it describes. If there are none, they are still left to be learned."""
        relations = tuple(map(str, learn_relations(table, self)))
        return replace(self, relations=relations) if relations else self

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Reads a schema from a TOML file.

        Args:
            path: A file that `save` or `unseen schema` wrote, or that was written by hand.

        Returns:
            The schema, in which every column counts as declared.

        Raises:
            InputError: If the file has an unknown key, role or kind.

        >>> Schema.load("absent.toml")
        Traceback (most recent call last):
        unseen.errors.InputError: Cannot read the schema absent.toml: No such file or directory.
        """
        return cls(**read_schema(path), source=str(path))

    def save(self, path: StrPath) -> None:
        """Writes the schema as TOML, with the reason for each guess as a comment.

        Args:
            path: The file to write, whole or not at all.

        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     Schema.guess({"ward": ["a", "b"]}).save(pathlib.Path(folder, "schema.toml"))
        ...     Schema.load(pathlib.Path(folder, "schema.toml"))
        <Schema of 1 column: 'ward'>
        """
        with replacing(path) as file:
            file.write(str(self))

    def named(self, *roles: Role) -> tuple[str, ...]:
        """The names of the columns that have one of these roles."""
        return tuple(column.name for column in self.columns if column.role in roles)

    @property
    def shown(self) -> tuple[str, ...]:
        """The names of the columns whose values a report may show."""
        return tuple(column.name for column in self.columns if column.show)

    def __getitem__(self, name: str) -> ColumnSchema:
        return self._by_name[name]

    def __contains__(self, name: object) -> bool:
        return name in self._by_name

    def __iter__(self) -> Iterator[ColumnSchema]:
        return iter(self.columns)

    def __str__(self) -> str:
        return schema_text(**{each.name: getattr(self, each.name) for each in fields(self)})

    def __repr__(self) -> str:
        return f"<Schema of {counted(len(self.columns), 'column')}: {listed(list(self._by_name))}>"

    @cached_property
    def _by_name(self) -> dict[str, ColumnSchema]:
        return {column.name: column for column in self.columns}
