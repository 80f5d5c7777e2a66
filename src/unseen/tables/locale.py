"""How a column writes its numbers and dates: the two things that one cell may not tell."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from unseen.tables.dates import DateOrder, told_order
from unseen.tables.numbers import told_decimal


@dataclass(frozen=True, slots=True)
class Locale:
    """The decimal mark and the date order, each None while nothing has told it.

    With no sign to the contrary the decimal mark is a point, except in numbers that hold one of the `doubted` marks.
    """

    decimal: str | None = None
    date_order: DateOrder | None = None
    doubted: str = ""

    def inferred(self, lines: str) -> "Locale":
        """Fills what is open from the first cell that tells it; `lines` holds one cell to a line."""
        return Locale(self.decimal or told_decimal(lines), self.date_order or told_order(lines), self.doubted)

    def then(self, later: "Locale") -> "Locale":
        """Fills what is open from later cells of the same column."""
        return Locale(self.decimal or later.decimal, self.date_order or later.date_order, self.doubted)

    def like(self, reference: "Locale", texts: Sequence[str]) -> "Locale":
        """Fills what is open from the reference, whose decimal mark speaks only for a file of the same sort."""
        if self.decimal or reference.doubted != self.doubted:
            return self.then(replace(reference, decimal=None))
        # Where points are not in doubt, a reference with decimal commas does not make 1.234 a thousand.
        applies = "." in self.doubted or any("," in text for text in texts)
        return self.then(reference if applies else replace(reference, decimal=None))


def doubted_marks(separator: str) -> str:
    """Semicolons go with either convention, and commas with points. Tabs and the like leave 1,234 open."""
    return {";": ".,", ",": ""}.get(separator, ",")


def agreed(spellings: Sequence[Locale]) -> list[Locale]:
    """A column that does not tell its own spelling takes that of the file's other columns, if they agree."""
    decimals = {spelling.decimal for spelling in spellings} - {None}
    orders = {spelling.date_order for spelling in spellings} - {None}
    if decimals == {","} and not spellings[0].doubted:
        # "1,2" in another column may as well be a list, so it settles nothing. It does put 1,234 in doubt.
        spellings, decimals = [replace(spelling, doubted=",") for spelling in spellings], set()
    shared = Locale(decimals.pop() if len(decimals) == 1 else None, orders.pop() if len(orders) == 1 else None)
    return [spelling.then(shared) for spelling in spellings]


def spelling_notes(spellings: Sequence[Locale], source: str) -> tuple[str, ...]:
    """The spellings found, where they are not the plain ones."""
    found = {way for spelling in spellings for way in (spelling.decimal, spelling.date_order)}
    ways = {",": "decimal commas", "dmy": "dates with the day first", "mdy": "dates with the month first"}
    return tuple(f"{source} is read as having {words}." for way, words in ways.items() if way in found)
