"""The definitions, by brute force. Nothing here shares code with the package."""

from fractions import Fraction
from itertools import combinations, product
from math import prod

import numpy as np


def matches(row, table, columns):
    """How many rows of the table agree with the row on all these columns."""
    columns = list(columns)
    return int((table[:, columns] == row[columns]).all(axis=1).sum())


def smallest_witnesses(row, table, min_count=1, columns=None):
    """All the smallest witnesses, in column order; none for a seen row."""
    columns = range(len(row)) if columns is None else sorted(columns)
    if matches(row, table, columns) >= min_count:
        return []
    for size in range(len(columns) + 1):
        if found := [each for each in combinations(columns, size) if matches(row, table, each) < min_count]:
            return found
    raise AssertionError


def similarity(row, table):
    witnesses = smallest_witnesses(row, table)
    return max(len(witnesses[0]) - 1, 0) if witnesses else len(row)


def minimal_witnesses(row, table, max_size, min_count=1):
    return {
        columns
        for size in range(max_size + 1)
        for columns in combinations(range(len(row)), size)
        if matches(row, table, columns) < min_count
        and all(matches(row, table, set(columns) - {dropped}) >= min_count for dropped in columns)
    }


def expected_count(row, table, columns):
    return len(table) * prod(Fraction(matches(row, table, [column]), len(table)) for column in columns)


def completions(row, levels):
    """The row with each -1 replaced by a level, in every way."""
    return [np.array(each) for each in product(*([cell] if cell != -1 else range(levels) for cell in row))]


def passes(cell, condition):
    """Whether a raw cell, None if missing, passes a condition in its JSON form."""
    if cell is None or condition.get("missing"):
        return cell is None and condition.get("missing", False)
    if "equals" in condition:
        return cell == condition["equals"]
    return ("above" not in condition or cell > condition["above"]) and cell <= condition.get("at_most", cell)


def count_passing(records, conditions):
    return sum(all(passes(record[each["column"]], each) for each in conditions) for record in records)
