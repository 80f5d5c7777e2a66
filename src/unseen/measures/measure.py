"""The one kind of result that the measures of a table return."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from unseen.text import html_table

Evidence = TypeVar("Evidence", covariant=True)


@dataclass(frozen=True)
class Measure(Generic[Evidence]):
    """Proven bounds on a measure, which meet unless the search was cut short.

    Attributes:
        name: What was measured, such as "VC dimension".
        evidence: What attains one of the bounds. `verify` checks it against the table.
        columns: The table's columns that were measured.
        notes: How the columns were coded, and what else bears on the answer.
        defined: False only for the extent of a table that holds every possible row.
    """

    name: str
    lower: int
    upper: int
    evidence: Evidence
    columns: tuple[str, ...]
    notes: tuple[str, ...] = ()
    defined: bool = True

    @property
    def exact(self) -> bool:
        return self.lower == self.upper

    @property
    def value(self) -> int | None:
        """The measure, or None if it is undefined or only bounded."""
        return self.lower if self.exact and self.defined else None

    @property
    def text(self) -> str:
        """The value or the bounds, in words."""
        if not self.defined:
            return "undefined"
        return f"{self.lower:,}" if self.exact else f"{self.lower:,} to {self.upper:,}"

    def _repr_html_(self) -> str:
        row = self.name, self.text + ("" if self.exact else ", not exact"), self.evidence or ""
        return html_table(self.notes, ("measure", "value", "evidence"), [row])

    def __repr__(self) -> str:
        return f"<{self.name}: {self.text}{'' if self.exact else ', not exact'}>"
