"""Each measure as it is defined, by enumeration. A table is a list of tuples."""

from itertools import combinations, product

import numpy as np
from hypothesis import strategies as st


def column_sets(width):
    return (columns for size in range(width + 1) for columns in combinations(range(width), size))


def patterns(rows, columns):
    return {tuple(row[c] for c in columns) for row in rows}


def is_witness(x, rows, columns):
    return tuple(x[c] for c in columns) not in patterns(rows, columns)


def witness_size(x, rows):
    return next(len(columns) for columns in column_sets(len(x)) if is_witness(x, rows, columns))


def similarity(x, rows):
    return len(x) if x in rows else max(0, witness_size(x, rows) - 1)


def pervasiveness(rows, values):
    return min(similarity(x, rows) for x in product(*values))


def extent(rows, values):
    return max((similarity(x, rows) for x in product(*values) if x not in rows), default=None)


def shattered(rows, width):
    return [columns for columns in column_sets(width) if len(patterns(rows, columns)) == 2 ** len(columns)]


def vc_dimension(rows, width):
    return max(map(len, shattered(rows, width)), default=-1)


def growth(rows, width, m):
    return max(len(patterns(rows, columns)) for columns in combinations(range(width), m))


def specification_number(x, rows):
    return witness_size(x, set(rows) - {x})


def teaching_dimension(rows):
    return max((specification_number(x, rows) for x in rows), default=0)


def recursive_teaching_dimension(rows):
    rows, most = set(rows), 0
    while rows:
        sizes = {x: specification_number(x, rows) for x in rows}
        most = max(most, min(sizes.values()))
        rows = {x for x in rows if sizes[x] > min(sizes.values())}
    return most


def minimal_unique_combinations(row, rows):
    others = rows[:row] + rows[row + 1 :]
    unique = [set(columns) for columns in column_sets(len(rows[row])) if is_witness(rows[row], others, columns)]
    return [columns for columns in unique if not any(other < columns for other in unique)]


def shift(rows, order):
    rows = list(dict.fromkeys(rows))
    for column in order:
        for i, row in enumerate(rows):
            lowered = (*row[:column], 0, *row[column + 1 :])
            if lowered not in rows:
                rows[i] = lowered
    return rows


def as_array(rows, width):
    return np.array(rows, int).reshape(len(rows), width)


@st.composite
def tables(draw, most_values=2, widest=6, fewest_rows=0):
    """Rows and each column's values. The density is drawn first, so that full tables are as likely as bare ones."""
    values = [range(n) for n in draw(st.lists(st.integers(2, most_values), min_size=1, max_size=widest))]
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    points = list(product(*values))
    count = max(fewest_rows, round(len(points) * draw(st.sampled_from([0.3, 0.6, 0.1, 1, 2, 4, 0.03, 0]))))
    return [points[i] for i in random.integers(len(points), size=count)], values


def declared(values):
    return dict(enumerate(values))
