"""The labelled tables that the confidence and novelty benchmarks run on."""

from pathlib import Path

import numpy as np
from sklearn import datasets

import unseen
from unseen.tables import as_table

BUNDLED = ("breast_cancer", "wine", "digits")


def add_tables_argument(parser):
    parser.add_argument(
        "tables",
        nargs="*",
        default=BUNDLED,
        help=f"Files with the label last, folders of them, or scikit-learn's {', '.join(BUNDLED)} (the default).",
    )


def labelled_tables(names, most_rows=None):
    """The name, columns and labels of each table. A longer one than `most_rows` is sampled."""
    for name in names:
        if Path(name).is_dir():
            yield from labelled_tables(sorted(Path(name).iterdir()), most_rows)
            continue
        if name in BUNDLED:
            X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
            X = as_table(X)
        else:
            table = unseen.read_table(name)
            X, y = table.drop(table.names[-1:]), table[table.names[-1]]
        rows = np.sort(np.random.default_rng(0).permutation(len(y))[:most_rows])
        yield Path(name).name.partition(".")[0], X.take(rows), y[rows]


def print_row(name, cells):
    """One line of a Markdown table."""
    print("|", " | ".join([name, *(f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells)]), "|", flush=True)


def print_header(name, columns):
    print_row(name, columns)
    print("|---" * (len(columns) + 1) + "|")
