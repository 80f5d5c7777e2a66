"""How a column writes its numbers and dates: the two things that one cell may not tell."""

from dataclasses import dataclass, replace

from .dates import DateOrder, told_order
from .numbers import told_decimal


@dataclass(frozen=True, slots=True)
class Spelling:
    """The decimal mark and the date order, each None while nothing has told it, and the file's separator."""

    decimal: str | None = None
    date_order: DateOrder | None = None
    separator: str | None = None

    def told_by(self, lines: str) -> "Spelling":
        """Fills what is open from the first cell that tells it; `lines` holds one cell to a line."""
        return Spelling(self.decimal or told_decimal(lines), self.date_order or told_order(lines), self.separator)

    def then(self, later: "Spelling") -> "Spelling":
        """Fills what is open from later cells of the same column."""
        return Spelling(self.decimal or later.decimal, self.date_order or later.date_order, self.separator)

    def like(self, reference: "Spelling") -> "Spelling":
        """Fills what is open from the reference. Its decimal mark says nothing of a file with another separator."""
        return self.then(reference if reference.separator == self.separator else replace(reference, decimal=None))

    def is_open(self, number: str) -> bool:
        """Whether a number such as 1,234 could be read both ways. With no sign to the contrary, the mark is a point."""
        if self.decimal:
            return False
        return self.separator == ";" or ("," in number and self.separator not in (",", None))
