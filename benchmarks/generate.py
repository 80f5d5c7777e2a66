"""A seeded table whose columns depend on each other as real ones do: `python -m benchmarks.generate ROWS FILE`.

Each row belongs to one of a few groups of unequal size, and each column follows the group and one or two earlier
columns. The columns are in turn a skewed category, a measurement, a flag, a count, an amount and a coarser copy of
an earlier category, which makes some pairs of values impossible. Some have a few missing cells.
"""

import argparse
from pathlib import Path

import numpy as np

_GROUPS = 12
_BLOCK_ROWS = 50_000
_KINDS = ("category", "measurement", "flag", "count", "amount", "family")


def generate(rows, columns=50, *, seed=0, population=0):
    """A pandas frame. Tables of one `population` and width have the same law, and `seed` draws the rows from it."""
    import pandas

    law, draw = np.random.default_rng([0, population]), np.random.default_rng([1, *np.atleast_1d(seed)])
    group = draw.choice(_GROUPS, rows, p=law.dirichlet(np.full(_GROUPS, 2.0)))
    hidden, table = [], {}
    for column in range(columns):
        # Every hidden variable has a variance near 1, of which the group and the parents explain 50% to 90%.
        parents = law.choice(column, min(column, 2), replace=False)
        shares = law.dirichlet(np.ones(len(parents) + 1)) * law.uniform(0.5, 0.9)
        weights = np.sqrt(shares) * law.choice([-1, 1], len(shares))
        causes = [law.standard_normal(_GROUPS)[group], *(hidden[parent] for parent in parents)]
        value = weights @ causes + np.sqrt(1 - shares.sum()) * draw.standard_normal(rows)
        hidden.append(value)

        kind = _KINDS[column % len(_KINDS)]
        if kind == "category":
            cuts = np.sort(law.normal(0.5, 1.0, law.integers(2, 16)))
            category = np.searchsorted(cuts, value)
            cells = pandas.Categorical.from_codes(category, [f"type_{level}" for level in range(len(cuts) + 1)])
        elif kind == "family":
            cells = pandas.Categorical.from_codes(category // 3, [f"family_{level}" for level in range(6)])
        elif kind == "flag":
            cells = pandas.Categorical.from_codes((value > law.uniform(0, 1.8)).astype(int), ["no", "yes"])
        elif kind == "count":
            cells = pandas.array(np.exp(law.uniform(0, 3) + 0.6 * value).astype(int), "Int64")
        elif kind == "amount":
            cells = np.exp(law.uniform(3, 8) + value).round(2)
        else:
            cells = (law.uniform(0, 200) + law.uniform(1, 20) * value).round(3)
        missing = draw.random(rows) < law.choice([0, 0, 0, 0.02])
        table[f"{kind}_{column}"] = pandas.Series(cells).mask(missing)
    return pandas.DataFrame(table)


def generate_codes(rows, columns=50, *, seed=0, population=0):
    """The same table as small whole numbers from 0, with numbers cut at fixed quartiles of the population."""
    table, sample = (generate(n, columns, seed=s, population=population) for n, s in ((rows, seed), (10_000, 0)))
    codes = np.empty((rows, columns), np.int32)
    for position, (name, cells) in enumerate(table.items()):
        if cells.dtype == "category":
            level, levels = cells.cat.codes, len(cells.cat.categories)
        else:
            cuts = np.nanquantile(sample[name].astype(float), [0.25, 0.5, 0.75])
            level, levels = np.searchsorted(cuts, cells.astype(float)), 4
        codes[:, position] = np.where(cells.isna(), levels, level)
    return codes


def generate_labelled(rows, columns=50, *, seed=0):
    """The same table with a last column `label`: two rules on its first five columns, wrong in a tenth of the rows."""
    table, sample = generate(rows, columns, seed=seed), generate(10_000, 5)
    numbers = ("measurement_1", "count_3", "amount_4")
    measurement, count, amount = (table[name].astype(float) > sample[name].median() for name in numbers)
    truth = (measurement & count) | (amount & (table["flag_2"] == "yes"))
    is_wrong = np.random.default_rng([2, seed]).random(rows) < 0.1
    return table.assign(label=np.where(truth ^ is_wrong, "bad", "good"))


def generate_numbers(rows, columns=50, *, seed=0):
    """A pandas frame of floats alone: five hidden factors, and noise."""
    import pandas

    draw = np.random.default_rng([3, seed])
    cells = draw.normal(size=(rows, columns))
    cells += draw.normal(size=(rows, 5)) @ np.random.default_rng(4).normal(size=(5, columns))
    return pandas.DataFrame(cells, columns=[f"x{column}" for column in range(columns)])


def write_csv(path, rows, columns=50, *, seed=0):
    """Writes such a table, a block at a time."""
    import polars

    with path.open("wb") as file:
        for first in range(0, rows, _BLOCK_ROWS):
            block = generate(min(_BLOCK_ROWS, rows - first), columns, seed=[seed, first])
            polars.from_pandas(block).write_csv(file, include_header=not first)
    return path


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int)
    parser.add_argument("file", type=Path)
    parser.add_argument("--columns", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    write_csv(options.file, options.rows, options.columns, seed=options.seed)


if __name__ == "__main__":
    main()
