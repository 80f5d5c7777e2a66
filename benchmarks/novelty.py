"""NoveltyDetector beside its peers, on planted faults: `python -m benchmarks.novelty`.

Each learns from 70% of a table. The figure is the AUROC for telling the other rows from copies of them with a fault.
"""

import argparse
from itertools import permutations

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.detectors import NAMES, fitted_detectors
from benchmarks.labelled_tables import add_tables_argument, labelled_tables, print_header, print_row

_MOST_ROWS = 10_000
_LEAST_EXPECTED = 20


def measurements(frame):
    return [name for name in frame.select_dtypes("number") if frame[name].nunique() > 10]


def impossible_pair(rows, whole, random):
    """One cell is changed to complete a pair that the whole table lacks, though chance would give it 20 times.

    Measurements are compared by thirds, which are not the intervals that the detector uses.
    """
    thirds = {name: pd.qcut(whole[name], 3, duplicates="drop") for name in measurements(whole)}
    codes = np.array([pd.factorize(thirds.get(name, whole[name]))[0] for name in whole])
    changes = [[] for _ in range(len(rows))]
    for kept, changed in permutations(range(len(codes)), 2):
        seen = np.zeros((codes[kept].max() + 2, codes[changed].max() + 2))  # The last is for missing cells.
        np.add.at(seen, (codes[kept], codes[changed]), 1)
        lacking = (seen == 0) & (np.outer(seen.sum(axis=1), seen.sum(axis=0)) >= _LEAST_EXPECTED * len(whole))
        for row, value in zip(*np.nonzero(lacking[codes[kept, rows.index], :-1]), strict=True):
            changes[row].append((changed, value))
    faulty = rows.copy()
    for row, options in enumerate(changes):
        if options:
            column, value = options[random.integers(len(options))]
            faulty.iloc[row, column] = whole.iloc[random.choice(np.flatnonzero(codes[column] == value)), column]
    return faulty[list(map(bool, changes))]


def spliced_rows(rows, whole, random):
    """A third of the cells come from another row."""
    donors = whole.iloc[random.integers(len(whole), size=len(rows))].set_axis(rows.index)
    return rows.mask(random.random(rows.shape) < 1 / 3, donors)


def numeric_shift(rows, whole, random):
    """Every measurement rises by one standard deviation."""
    shifted = {name: rows[name] + whole[name].std() for name in measurements(whole)}
    return rows.assign(**shifted)[: len(rows) if shifted else 0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_tables_argument(parser)
    faults = (impossible_pair, spliced_rows, numeric_shift)
    print(f"Each cell: {' / '.join(NAMES)}\n")
    print_header("table", [*(fault.__name__.replace("_", " ") for fault in faults), "false alarms at 5%"])
    results = {fault: [] for fault in faults}
    for name, X, _ in labelled_tables(parser.parse_args().tables, _MOST_ROWS):
        whole, random = X.to_pandas(), np.random.default_rng(0)
        train = whole.sample(frac=0.7, random_state=0)
        clean = whole.drop(train.index)
        detectors = fitted_detectors(train)
        cells = []
        for fault in faults:
            faulty = fault(clean, whole, random)
            if len(faulty):
                both, is_clean = pd.concat([clean, faulty]), np.arange(len(clean) + len(faulty)) < len(clean)
                results[fault].append([roc_auc_score(is_clean, each.score_samples(both)) for each in detectors])
            cells.append(_side_by_side(results[fault][-1]) if len(faulty) else "–")
        print_row(name, [*cells, f"{(detectors[0].predict(clean) < 0).mean():.1%}"])
    print_row("mean", [*(_side_by_side(np.mean(each, axis=0)) if each else "–" for each in results.values()), ""])


def _side_by_side(figures):
    return " / ".join(f"{figure:.3f}" for figure in figures)


if __name__ == "__main__":
    main()
