"""Whether odd columns blind surprise: `python -m benchmarks.surprise ADULT_TRAIN ADULT_TEST`."""

import argparse

import numpy as np
import pandas as pd

import unseen
from benchmarks.detectors import NAMES, fitted_detectors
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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("adult", nargs=2, help="The training and test files of UCI's Adult, with the label last.")
    blinding(*parser.parse_args().adult)


if __name__ == "__main__":
    main()
