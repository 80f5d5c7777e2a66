"""A table that can be released, with what it cost."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from unseen.disclosure import release_formats as formats
from unseen.disclosure.audit import Claim, audit
from unseen.disclosure.blanks import Blanks
from unseen.disclosure.cells import coded
from unseen.disclosure.people import People
from unseen.disclosure.release_formats import Formulas
from unseen.errors import check_choice, option
from unseen.records import Backend
from unseen.text import counted, html_table, named, percent, printable
from unseen.writing import StrPath, replacing

if TYPE_CHECKING:
    from narwhals.typing import IntoDataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Release:
    """A table in which at least `k` people of the original share all the key values that any row keeps.

    Only what `to_frame` and `save` give is for release. The rest is for the steward, and follows the original's rows.

    Attributes:
        k: How many people share each row.
        keys: The columns that may have blanks, in the table's order.
        recoded: The keys that were coarsened first.
        left_out: The columns that are not released.
        rare_columns: The other columns in which fewer than k people hold some value. They are released as they are.
        in_runs: The keys whose values come in runs of rows, so that the rows around a blank hint at it.
        people: Whose row each is.
        sensitive: The sensitive column, if there is one.

    >>> import unseen
    >>> people = {"sex": ["f", "f", "f"], "town": ["Ely", "Ely", "Rye"]}
    >>> release = unseen.suppress(people, columns=["sex", "town"], k=2)
    >>> release.blanks, release.by_column
    (1, {'sex': 0, 'town': 1})
    """

    k: int
    keys: tuple[str, ...]
    recoded: tuple[str, ...]
    left_out: tuple[str, ...]
    rare_columns: tuple[str, ...]
    in_runs: tuple[str, ...]
    people: People
    sensitive: str | None
    _released: pa.Table
    _original: pa.Table
    _blanks: Blanks
    _claim: Claim
    _pandas: Mapping[str, Any]  # The other columns of a pandas frame, which Arrow would not always give back.

    @property
    def blanked(self) -> NDArray[np.bool_]:
        """For each row and key, whether a value was blanked. A cell that was missing already was not."""
        return self._blanks.cells

    @property
    def blanks(self) -> int:
        """How many cells were blanked."""
        return int(self.blanked.sum())

    @property
    def by_column(self) -> dict[str, int]:
        """How many cells of each key were blanked."""
        return dict(zip(self.keys, self.blanked.sum(axis=0).tolist(), strict=True))

    @property
    def information_lost(self) -> dict[str, float]:
        """The share of each key's information that its blanks took. A value that 1 row in 2^b holds has b bits."""
        shares = self._blanks.bits_lost / np.where(self._blanks.bits > 0, self._blanks.bits, 1)
        return dict(zip(self.keys, np.minimum(shares, 1).tolist(), strict=True))

    @property
    def savings(self) -> dict[str, int]:
        """The most blanks that coarsening each key could save, largest first. It saves them all at one value."""
        return dict(sorted(zip(self.keys, self._blanks.savings.tolist(), strict=True), key=lambda pair: -pair[1]))

    @property
    def exact(self) -> NDArray[np.bool_]:
        """Whether each row is proven to lose the fewest cells. One that is not is as safe as the others."""
        return self._blanks.exact

    @property
    def diversity(self) -> NDArray[np.int32] | None:
        """How many different sensitive values the people who share what each row keeps have, at one to a person."""
        return None if self.sensitive is None else self._blanks.diversity

    def values(self, key: str) -> tuple[list[str], NDArray[np.int32]]:
        """A key's values before any was blanked, and each row's place among them or else -1."""
        return coded(self._original[key].combine_chunks())

    def to_frame(self, backend: Backend = "pandas") -> "IntoDataFrame":
        """The table to release. A blank is a null, and so is a key that was missing.

        Args:
            backend: "pandas", "polars" or "pyarrow".

        Returns:
            A frame with no index of the original's. Columns keep their types, and cells from a file of text stay text.
        """
        import narwhals

        frame: IntoDataFrame
        if backend == "pandas":
            import pandas

            columns = zip(self._released.column_names, self._released.columns, strict=True)
            frame = pandas.DataFrame({name: self._pandas_column(name, cells) for name, cells in columns})
        else:
            frame = narwhals.from_arrow(self._released, backend=backend).to_native()
        return frame

    def save(self, path: StrPath, *, formulas: Formulas | None = None) -> None:
        """Writes the table to release, once its bytes have been read back and have passed the check.

        Args:
            path: A .csv, .tsv or .parquet file, which appears whole or not at all.
            formulas: For text that a spreadsheet would take for a formula: "keep" writes it as it is, and "escape"
                puts an apostrophe before it. With None, such text is an `InputError`.
        """
        if formulas is not None:
            check_choice("formulas", formulas, ("keep", "escape"))
        separator = formats.separator_of(path)
        escape = formulas == "escape" and separator is not None
        if separator is None:
            content = formats.parquet_bytes(self._released)
        else:
            texts = formats.in_text(self._released, escape=escape)
            if formulas is None:
                formats.ask_about_formulas(texts)
            content = formats.text_bytes(texts, separator)
        written = formats.read_back(content, separator, self._released.num_columns)
        if separator is None:  # Parquet has no unit of time above the millisecond, and no categories but of text.
            types = (each.value_type if pa.types.is_dictionary(each) else each for each in self._released.schema.types)
            written = written.cast(pa.schema(zip(written.column_names, types, strict=True)))
        original = formats.in_text(self._original, escape=escape)
        keys = [
            new for old, new in zip(self._original.column_names, original.column_names, strict=True) if old in self.keys
        ]
        audit(formats.in_text(written), original, replace(self._claim, keys=keys))
        with replacing(path, binary=True) as file:
            file.write(content)

    def finding(self) -> Iterator[str]:
        """The result in a few sentences."""
        rows = counted(int(self.blanked.any(axis=1).sum()), "row")
        yield (
            f"Blanked {self.blanks:,} of {counted(self.blanked.size, 'key cell')}, in {rows}: "
            f"{percent(self.blanks, self.blanked.size)}."
        )
        yield self.guarantee()
        key, saved = next(iter(self.savings.items()))
        if saved:
            yield f"Coarsening {key} could save the most blanks: up to {saved:,}."

    def guarantee(self) -> str:
        """What holds of every row, in a sentence."""
        least = self._claim.diversity
        diverse = f", and have at least {least:,} different values of {self.sensitive}" if least > 1 else ""
        return f"At least {self.k:,} people of the original share the key values that any row keeps{diverse}."

    def caveats(self) -> Iterator[str]:
        """What was done besides, and what the guarantee does not cover."""
        if self.recoded:
            yield f"Recoded: {named(self.recoded)}."
        if self.left_out:
            yield f"Left out: {named(self.left_out)}."
        if self.rare_columns:
            yield f"Not keys, and released with values that under {self.k:,} people hold: {named(self.rare_columns)}."
        if self.in_runs:
            yield f"Without {option('sort', True)}, the rows around a blank hint at it in: {named(self.in_runs)}."
        if not self.exact.all():
            yield "The search was cut short, so some rows may have more blanks than they need."

    def _pandas_column(self, name: str, cells: pa.ChunkedArray) -> Any:
        import pandas

        if name in self._pandas:
            own = self._pandas[name].take(self._claim.origins)
            own = own.remove_unused_categories() if isinstance(own, pandas.Categorical) else own
            return pandas.Series(own, dtype=object if str(own.dtype) == "object" else None)
        # With a null among them, whole numbers would become floats, and truth values objects.
        kind = str(cells.type).title().replace("Uint", "UInt").replace("Bool", "boolean")
        is_nullable = cells.null_count and (pa.types.is_integer(cells.type) or pa.types.is_boolean(cells.type))
        return cells.to_pandas(types_mapper=lambda _: pandas.api.types.pandas_dtype(kind) if is_nullable else None)

    def _repr_html_(self) -> str:
        return html_table([*self.finding(), *self.caveats()], ("key", "blanks"), self.by_column.items())

    def __repr__(self) -> str:
        head = f"<Release: {counted(len(self.blanked), 'row')}, {counted(self.blanks, 'blank')}, k = {self.k:,}"
        return "\n ".join([head, *map(printable, self.caveats())]) + ">"
