"""Drift beside tests of each column and a LightGBM domain classifier.

    python -m benchmarks.drift alarms TABLE...    how often each finds a change where there is none
    python -m benchmarks.drift power TABLE...     how often each finds a planted change
    python -m benchmarks.drift speed TABLE...     processor time on 4,000 rows
    python -m benchmarks.drift large              processor time and memory on a long table and on a wide one

A table has at least 4,000 rows. Its last column, the label, is left out, and so are dates.
"""

import argparse
import zlib
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import Dataset, train
from scipy import stats

import unseen
from benchmarks.timing import hardware, peak_megabytes, table_paths, timed, within

ROWS, LEVEL, FOLDS = 2000, 0.05, 3


def load(path):
    frame = unseen.read_table(path).to_pandas().iloc[:, :-1].select_dtypes(exclude="datetime")
    frame = frame.loc[:, frame.nunique() > 1]
    return frame.astype({name: float if frame[name].dtype.kind in "biuf" else "category" for name in frame})


def draw(frame, random, sizes=(ROWS, ROWS)):
    rows = frame.iloc[random.permutation(len(frame))[: sum(sizes)]].reset_index(drop=True)
    return rows.iloc[: sizes[0]], rows.iloc[sizes[0] :].reset_index(drop=True)


def some_rows(new, share, random):
    return random.permutation(len(new))[: round(share * len(new))]


def measurements(frame):
    return [name for name in frame.select_dtypes("number") if frame[name].nunique() > 10]


def shuffle(new, share, random):
    name, rows = random.choice(new.columns), some_rows(new, share, random)
    new.loc[rows, name] = new[name].to_numpy()[random.permutation(rows)]
    return name


def swap(new, share, random):
    names, rows = list(random.choice(measurements(new), 2, replace=False)), some_rows(new, share, random)
    new.loc[rows, names] = new.loc[rows, names[::-1]].to_numpy()


def cluster(new, share, random):
    """Rows like one row: its categories, and its measurements with a noise of a quarter of a standard deviation."""
    rows, centre, measured = some_rows(new, share, random), new.iloc[random.integers(len(new))], measurements(new)
    for name in new:
        value = centre[name]
        if name in measured and value == value:
            # Values that the column has, so that no new decimal gives the cluster away.
            known = np.sort(new[name].dropna().to_numpy())
            wanted = value + random.normal(0, known.std() / 4, len(rows))
            value = known[np.abs(known - wanted[:, None]).argmin(axis=1)]
        new.loc[rows, name] = value


def move(new, by, random):
    name = random.choice(measurements(new))
    new[name] += by * new[name].std()


CHANGES = {
    "shuffled in 2%": (shuffle, 0.02),
    "shuffled in 5%": (shuffle, 0.05),
    "shuffled in 10%": (shuffle, 0.1),
    "swapped in 1%": (swap, 0.01),
    "cluster of 1%": (cluster, 0.01),
    "cluster of 3%": (cluster, 0.03),
    "mean moved 0.1 sd": (move, 0.1),
}


def by_column(reference, new):
    """Kolmogorov and Smirnov's test for numbers and chi-square for categories, with Bonferroni's correction."""
    p_values = []
    for name in reference:
        if reference[name].dtype == float:
            p_values.append(stats.ks_2samp(reference[name].dropna(), new[name].dropna(), method="asymp").pvalue)
        else:
            counts = np.array([side[name].value_counts(sort=False) for side in (reference, new)])
            p_values.append(stats.chi2_contingency(counts[:, counts.any(axis=0)]).pvalue)
    return np.nanmin(p_values) * len(p_values)


def fitted(rows, is_new):
    return train({"objective": "binary", "num_threads": 1, "verbose": -1}, Dataset(rows, is_new))


def pooled(reference, new):
    rows = pd.concat([reference, new], ignore_index=True)
    return rows.set_axis(range(rows.shape[1]), axis=1), np.arange(len(rows)) >= len(reference)


def classifier(reference, new):
    """Two standard scores from an untuned LightGBM's out-of-fold predictions: of their ranks, and of their top 2%."""
    rows, is_new = pooled(reference, new)
    folds, scores = np.arange(len(rows)) % FOLDS, np.empty(len(rows))
    for fold in range(FOLDS):
        scores[folds == fold] = fitted(rows[folds != fold], is_new[folds != fold]).predict(rows[folds == fold])
    ranks = stats.rankdata(scores)
    return [np.corrcoef(each, is_new)[0, 1] * np.sqrt(len(rows)) for each in (ranks, ranks > 0.98 * len(rows))]


def generator(*keys):
    return np.random.default_rng(zlib.crc32(repr(keys).encode()))


def alarms(tables, runs, seed):
    """Each table is split evenly, very unevenly, against a `Reference`, and in groups of unequal size."""
    found = defaultdict(list)
    for name, frame in tables.items():
        for run in range(runs):
            random = generator(name, run, seed)
            reference, new = draw(frame, random)
            found["2,000 against 2,000"].append(unseen.drift(reference, new, seed=run).changed)
            if run % 4 == 0:
                found["each column, on the same"].append(by_column(reference, new) <= LEVEL)
                found["3,950 against 50"].append(unseen.drift(*draw(frame, random, (3950, 50)), seed=run).changed)
                reference, new = draw(frame, random, (300, 1200))
                found["a Reference of 300 against 1,200"].append(
                    unseen.drift(unseen.Reference(reference), new, seed=run).changed
                )
                sides = draw(frame, random, (200, 200))
                sides = [side.assign(patient=np.arange(200) + 200 * number) for number, side in enumerate(sides)]
                sides = [side.loc[side.index.repeat(random.geometric(0.25, 200))] for side in sides]
                found["200 groups against 200"].append(unseen.drift(*sides, groups="patient", seed=run).changed)
    for design, each in found.items():
        print(f"{design:34} {sum(each):4} of {len(each):5}  {np.mean(each):.3f}")


def trials(tables, runs, seed, *, rivals):
    for name, frame in tables.items():
        for change, (plant, amount) in ({"none": (None, 0)} | CHANGES).items():
            if plant in (swap, move) and len(measurements(frame)) < 2:
                continue
            for run in range(runs):
                random = generator(name, change, run, seed)
                reference, new = draw(frame, random)
                planted = plant and plant(new, amount, random)
                result = unseen.drift(reference, new, seed=run)
                ranks, top = classifier(reference, new) if rivals else (np.nan, np.nan)
                yield {
                    "table": name,
                    "change": change,
                    "drift": result.changed,
                    "columns": by_column(reference, new) <= LEVEL,
                    "suspect": float(result.suspect == planted) if plant is shuffle and result.changed else np.nan,
                    "ranks": ranks,
                    "top": top,
                }


def power(new_trials, log):
    """The classifier's two bars are set on the runs with no change, and each change is given its better statistic."""
    runs = pd.concat([pd.read_csv(log) if log and log.exists() else None, pd.DataFrame(new_trials)])
    if log:
        runs.to_csv(log, index=False)
    for statistic in ("ranks", "top"):
        bar = runs.loc[runs.change == "none", statistic].quantile(1 - LEVEL)
        runs[statistic] = (runs[statistic] > bar).astype(float).where(runs[statistic].notna())
    print(runs.pivot_table("drift", "change", "table", sort=False).round(2).to_string())
    by_change = runs.drop(columns="table").groupby("change", sort=False)
    shares = by_change.mean().assign(runs=by_change.size())
    shares["classifier"] = shares[["ranks", "top"]].max(axis=1)
    print(shares[["runs", "drift", "columns", "classifier", "suspect"]].round(2).to_string())


def speed(tables):
    print(f"{'table':22} {'columns':>7} {'drift':>7} {'classifier':>11} {'ratio':>6} {'one fit':>8} {'ratio':>6}")
    for name, frame in tables.items():
        sides = draw(frame, generator(name))
        ours, theirs = (timed(call, *sides, repeat=3)[1] for call in (unseen.drift, classifier))
        fit = timed(fitted, *pooled(*sides), repeat=3)[1]
        print(
            f"{name:22} {frame.shape[1]:7} {ours:7.3f} {theirs:11.3f} {ours / theirs:6.2f} {fit:8.3f} {ours / fit:6.2f}"
        )


def generated(rows, columns, random):
    """Each column follows the one before."""
    cells = np.empty((columns, rows))
    cells[0] = random.normal(size=rows)
    for column in range(1, columns):
        cells[column] = 0.8 * cells[column - 1] + 0.6 * random.normal(size=rows)
    return pd.DataFrame(cells.T, columns=[f"x{column}" for column in range(columns)], copy=False)


def at_scale(method, sizes, columns):
    random = generator(sizes)
    reference, new = (generated(rows, columns, random) for rows in sizes)
    new.loc[: len(new) // 10, "x7"] = random.permutation(new.loc[: len(new) // 10, "x7"])
    job = unseen.drift if method == "drift" else lambda *sides: fitted(*pooled(*sides)).num_trees()
    result, seconds = timed(job, reference, new)
    return f"{seconds:6.1f} s, peak {peak_megabytes():5.0f} MB with the tables, {result!r}"


def large(*, rivals):
    for sizes, columns in (((1_000_000, 100_000), 50), ((ROWS, ROWS), 500)):
        for method in ("drift", "one fit")[: 1 + rivals]:
            print(f"{sizes} x {columns}, {method:8}", within(600, at_scale, method, sizes, columns))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["alarms", "power", "speed", "large"])
    parser.add_argument("tables", nargs="*")
    parser.add_argument("--runs", type=int, default=12, help="for each table and change")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-classifier", action="store_true")
    parser.add_argument("--log", type=Path, help="a CSV file that gathers the runs of several calls of power")
    given = parser.parse_intermixed_args()
    tables = {path.name: load(path) for path in table_paths(given.tables)}
    print(hardware())
    if given.part == "alarms":
        alarms(tables, given.runs, given.seed)
    elif given.part == "power":
        power(trials(tables, given.runs, given.seed, rivals=not given.no_classifier), given.log)
    elif given.part == "speed":
        speed(tables)
    else:
        large(rivals=not given.no_classifier)


if __name__ == "__main__":
    main()
