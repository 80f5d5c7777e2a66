"""Whether odd columns blind surprise, and what it costs: `python -m benchmarks.surprise [ADULT_TRAIN ADULT_TEST]`.

Set OMP_NUM_THREADS=1. Times are processor seconds, from the data frames to the p-values.
"""

import argparse
import time

import numpy as np
import pandas as pd

import unseen
from benchmarks.detectors import NAMES, NearestRows, fitted_detectors
from benchmarks.labelled_tables import print_header, print_row

_NEW_ROWS = 2000
_FAULTS = {
    "ordinary rows": {},
    "impossible pair": {"relationship": "Husband", "sex": "Female"},
    "new value": {"workclass": "Freelance"},
    "far value": {"age": 250},
}


def odd_columns(rows, year, random):
    """Two columns with a long tail, one that is mostly distinct, and a date in the given year."""
    return {
        "town": [f"town {each}" for each in random.zipf(1.2, rows)],
        "diagnosis": [f"D{each}" for each in random.zipf(1.5, rows)],
        "ticket": [f"T{each}" for each in random.integers(40_000, size=rows)],
        "day": pd.Timestamp(year, 1, 1) + pd.to_timedelta(random.integers(365, size=rows), "D"),
    }


def blinding(train_path, test_path):
    """A peer flags the rows that score below 95% of other ordinary new rows."""
    train, test = (unseen.read_table(path).to_pandas().iloc[:, :-1] for path in (train_path, test_path))
    test, random = test[: 2 * _NEW_ROWS], np.random.default_rng(0)
    odd_train, odd_test = odd_columns(len(train), 2020, random), odd_columns(len(test), 2021, random)
    print(f"The share of rows flagged at 5%. Each cell: {' / '.join(NAMES)}\n")
    print_header("columns added to adult", _FAULTS)
    for added in ([], ["town"], list(odd_train)):
        old = train.assign(**{name: odd_train[name] for name in added})
        new = test.assign(**{name: odd_test[name] for name in added})
        detectors = fitted_detectors(old)
        limits = [0.05, *(np.quantile(each.score_samples(new[_NEW_ROWS:]), 0.05) for each in detectors[1:])]
        cells = []
        for fault in _FAULTS.values():
            rows = new[:_NEW_ROWS].assign(**fault)
            shares = [np.mean(each.score_samples(rows) <= limit) for each, limit in zip(detectors, limits, strict=True)]
            cells.append(" / ".join(f"{share:.1%}" for share in shares))
        print_row(", ".join(added) or "none", cells)


def seconds(job, *arguments):
    start = time.process_time()
    job(*arguments)
    return f"{time.process_time() - start:.2f}"


def speed(heights):
    jobs = {
        "Reference.score": lambda old, new: unseen.Reference(old).score(new, n_jobs=1).p_value,
        "NoveltyDetector": lambda old, new: unseen.NoveltyDetector(n_jobs=1).fit(old).score_samples(new),
        "nearest neighbours": lambda old, new: NearestRows().fit(old).score_samples(new),
    }
    print(f"\nSeconds for {_NEW_ROWS:,} new rows of 50 correlated numbers\n")
    print_header("reference rows", jobs)
    random = np.random.default_rng(0)
    for height in [100, *heights]:
        cells = random.normal(size=(height + _NEW_ROWS, 50))
        cells += random.normal(size=(len(cells), 5)) @ random.normal(size=(5, 50))
        frame = pd.DataFrame(cells, copy=False).add_prefix("x")
        times = [seconds(job, frame[:height], frame[height:]) for job in jobs.values()]
        if height in heights:  # The first round only loads the libraries.
            print_row(f"{height:,}", times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("adult", nargs="*", help="The training and test files of UCI's Adult, with the label last.")
    parser.add_argument("--rows", type=int, nargs="*", default=[20_000, 200_000], help="The reference's heights.")
    arguments = parser.parse_args()
    if arguments.adult:
        blinding(*arguments.adult)
    speed(arguments.rows)


if __name__ == "__main__":
    main()
