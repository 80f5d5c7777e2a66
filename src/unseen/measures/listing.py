"""Lists that may be longer than memory, and column names as a field of a record."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from unseen.limits import Limits
from unseen.records import Fields, Tabular, rounded


class ColumnNames(tuple[str, ...]):
    """Column names in a record: a list in JSON, and elsewhere a text such as --columns takes."""

    __slots__ = ()

    def __str__(self) -> str:
        line = io.StringIO()
        csv.writer(line, lineterminator="").writerow(self)
        return line.getvalue()


@dataclass(eq=False)
class Listing(Tabular):
    """A list whose records are made as they are read. `Coverage.listing` gives one.

    Attributes:
        names: The fields of a record.
        entries: Starts the list, and gives the values of each record. It may end with a TimeoutError.
        time_limit: Seconds for each reading of the list.
        figure: The field, if any, that `records` rounds to six digits.
        notes: After a reading, a note if the time limit ended it early.

    >>> import unseen
    >>> next(unseen.coverage(["00", "01", "10"]).listing("sets").records())
    {'columns': ('x1', 'x2'), 'present': 3, 'possible': 4, 'share': 0.75}
    """

    names: tuple[str, ...]
    entries: Callable[[], Iterator[Iterable[object]]] = field(repr=False)
    time_limit: float | None = None
    figure: str | None = None
    notes: tuple[str, ...] = ()

    def fields(self) -> Fields:
        records = list(self._in_time())
        return {name: [record[name] for record in records] for name in self.names}

    def records(self) -> Iterator[dict[str, Any]]:
        for record in self._in_time():
            if self.figure is not None:
                record[self.figure] = rounded(record[self.figure])
            yield record

    def _in_time(self) -> Iterator[dict[str, Any]]:
        limits = Limits(self.time_limit)
        self.notes = ()
        given = 0
        try:
            for values in self.entries():
                if limits.expired:
                    raise TimeoutError
                yield dict(zip(self.names, values, strict=True))
                given += 1
        except TimeoutError:
            self.notes = (f"The list is incomplete: the time limit ended it after {given:,} entries.",)
