"""The rows of a file that are to test the bound: those that a column marks, or the latest."""

import numpy as np
from numpy.typing import NDArray

from unseen.arrays import Positions
from unseen.errors import InputError
from unseen.tables import Coding, Table

_MARKS = {"true": True, "yes": True, "1": True, "1.0": True, "false": False, "no": False, "0": False, "0.0": False}


def marked_rows(table: Table, name: str) -> NDArray[np.bool_]:
    """Reads a column of true and false, yes and no, or 1 and 0."""
    cells = table.text(name).tolist()
    marks = [_MARKS.get(cell.lower()) for cell in cells]
    if None in marks:
        row = marks.index(None)
        where = table.where(row, table.position(name))
        raise InputError(f"{where}: {cells[row]!r} does not say whether the row is held out. Use true or false.")
    return np.array(marks, bool)


def ordering(table: Table, name: str) -> NDArray[np.float64]:
    """Reads a column of dates or numbers, which every row must have."""
    column = table.select([name])
    [found] = Coding.learn(column, identifier=None).columns
    coding = Coding.learn(column, identifier=None, kinds={found.name: "date" if found.kind == "date" else "number"})
    times = coding.numbers(column, 0)
    if (absent := np.isnan(times)).any():
        where = table.where(int(absent.argmax()), table.position(name))
        raise InputError(f"{where}: the row has no date or number, so it is not known whether it is among the latest.")
    return times


def latest_rows(times: NDArray[np.float64], groups: Positions, count: int) -> NDArray[np.bool_]:
    """The rows from the time on which about `count` groups reach. Rows of one time stay together."""
    ends = np.full(groups.max() + 1, -np.inf)
    np.maximum.at(ends, groups, times)
    start = np.sort(ends)[-count]
    # The earliest groups are always left to learn from.
    return np.asarray(times >= start if start > ends.min() else times > start)
