"""Processor time of reading Parquet, beside pandas, and of taking frames as tables: `python -m benchmarks.frames`.

Each figure is the least of three runs in one process, on generated tables.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas
import polars
import pyarrow

from benchmarks.timing import timed
from unseen import read_table
from unseen.tables import as_table

SHAPES = ((500_000, 10), (5_000, 1_000))


def seconds(work, argument):
    return timed(work, argument, repeat=3)[1]


def frames(rows, columns):
    rng = np.random.default_rng(0)
    words = pandas.array([f"word {number}" for number in range(20)], "string")
    draws = {
        "categories": lambda: pandas.Categorical.from_codes(rng.integers(0, 20, rows), words),
        "repeated strings": lambda: words.take(rng.integers(0, 20, rows)),
        "distinct strings": lambda: "key " + pandas.Series(rng.integers(0, 10**9, rows)).astype("string[pyarrow]"),
        "floats": lambda: rng.random(rows),
        "integers with gaps": lambda: pandas.arrays.IntegerArray(rng.integers(0, 99, rows), rng.random(rows) < 0.1),
    }
    for kind, draw in draws.items():
        yield kind, pandas.DataFrame({f"c{j}": draw() for j in range(columns)})


def main():
    titles = ("read_parquet", "read_table", "ratio", "pandas", "polars", "Arrow", "one row")
    print(f"{'milliseconds':36}", *(f"{title:>12}" for title in titles))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.parquet")
        for rows, columns in SHAPES:
            for kind, frame in frames(rows, columns):
                frame.to_parquet(path)
                theirs, ours = seconds(pandas.read_parquet, path), seconds(read_table, path)
                forms = (frame, polars.from_pandas(frame), pyarrow.table(frame), frame[:1])
                figures = [1000 * theirs, 1000 * ours, ours / theirs, *(1000 * seconds(as_table, f) for f in forms)]
                print(f"{f'{rows:,} x {columns:,} {kind}':36}", *(f"{figure:12.1f}" for figure in figures), flush=True)


if __name__ == "__main__":
    main()
