"""Coverage beside coverwise, and specification numbers beside suda: `python -m benchmarks.measures`.

Both sides get the same rows, already in memory, and their answers must agree. Each runs in its own process, so that a
peer can be timed out. Times are processor time, the best of the runs in three seconds; unseen uses one thread.
"""

import argparse
import sys
import warnings
from collections import Counter
from pathlib import Path

import numpy as np

import unseen
from benchmarks.generate import generate_codes
from benchmarks.timing import table_paths, timed, within


def our_coverage(rows, strength):
    # coverwise knows only the values that it is told. Columns that hold both bits need no such declaration here.
    values = {name: cells for name, cells in _values(rows).items() if cells != ["0", "1"]}

    def run():
        result = unseen.coverage(rows, strength, values=values, n_jobs=1, budget=None)
        return result.present, result.possible

    return run


def coverwise_coverage(rows, strength):
    import coverwise

    values = _values(rows)

    def run():
        report = coverwise.analyze_coverage(values, rows, strength=strength)
        return report["coveredTuples"], report["totalTuples"]

    return run


def our_sizes(rows, _):
    frame = _frame(rows)
    return lambda: [size or 0 for size in unseen.uniques(frame, identifier=None, n_jobs=1).sizes]


def suda_sizes(rows, largest):
    """suda tries every column set up to a size, so it is told the largest that it will need."""
    from suda import suda

    frame = _frame(rows)
    warnings.simplefilter("ignore")
    return lambda: suda(frame.copy(), max_msu=largest)["msu"].fillna(0).astype(int).tolist()


def _values(rows):
    return {name: sorted({row[name] for row in rows}) for name in rows[0]}


def _frame(rows):
    import pandas

    return pandas.DataFrame(rows)


def _best_time(prepare, *arguments):
    run = prepare(*arguments)
    try:
        return timed(run, repeat=20)
    except Exception as error:
        return None, f"refused: {error}"


def timed_apart(prepare, *arguments, limit):
    """The answer and its seconds, or None and the reason."""
    return within(limit, _best_time, prepare, *arguments) or (None, f"timed out after {limit:g} s")


def report(title, summary, ours, theirs):
    """Prints one line, and returns whether no answer was wrong."""
    (answer, seconds), (peer_answer, peer_seconds) = ours, theirs
    if answer is None:
        print(f"{title:44}unseen {seconds}", flush=True)
        return False
    verdict = peer_seconds
    if peer_answer is not None:
        agreed = "same answer" if answer == peer_answer else "ANSWERS DIFFER"
        verdict = f"{peer_seconds:8.3f} s {peer_seconds / seconds:7.0f}x  {agreed}"
    print(f"{title:44}{summary:36}{seconds:8.3f} s  {verdict}", flush=True)
    return peer_answer in (None, answer)


def compare_coverage(name, rows, strength, limit):
    ours, theirs = (timed_apart(side, rows, strength, limit=limit) for side in (our_coverage, coverwise_coverage))
    return report(f"{name}, strength {strength}", "{:,} of {:,}".format(*ours[0] or (0, 0)), ours, theirs)


def compare_sizes(name, rows, limit):
    ours = timed_apart(our_sizes, rows, None, limit=limit)
    sizes = sorted(Counter(filter(None, ours[0] or ())).items())
    theirs = timed_apart(suda_sizes, rows, sizes[-1][0] if sizes else 1, limit=limit)
    return report(name, " ".join(f"{size}:{count}" for size, count in sizes), ours, theirs)


def as_rows(array):
    return [{f"c{column}": str(cell) for column, cell in enumerate(row)} for row in array.tolist()]


def read_rows(path, label):
    table = unseen.read_table(path)
    names = table.names[:-1] if label == -1 else [name for name in table.names if name != label]
    columns = [[cell or "(missing)" for cell in table.text(name)] for name in names]
    return [dict(zip(names, cells, strict=True)) for cells in zip(*columns, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help="files or folders, for both comparisons, with the label last")
    parser.add_argument("--coverage", nargs=2, action="append", default=[], metavar=("TABLE", "STRENGTH"))
    parser.add_argument("--uniques", action="append", default=[], metavar="TABLE")
    parser.add_argument("--label", help="a column to leave out of the tables that have it")
    parser.add_argument("--limit", type=float, default=60, help="seconds before a side is timed out")
    options = parser.parse_args()
    random = np.random.default_rng(0)
    given = [(path.name, read_rows(path, -1)) for path in table_paths(options.tables)]

    print(f"{'Coverage':44}{'combinations':36}{'unseen':>10}  {'coverwise':>10}")
    cases = [
        ("random bits, 150 x 35", as_rows(random.integers(2, size=(150, 35))), 5),
        ("random bits, 50 x 250", as_rows(random.integers(2, size=(50, 250))), 3),
        ("dependent columns, 2,000 x 20", as_rows(generate_codes(2000, 20)), 3),
        *((name, rows, 2) for name, rows in given),
        *((Path(path).name, read_rows(path, options.label), int(strength)) for path, strength in options.coverage),
    ]
    right = [compare_coverage(*case, options.limit) for case in cases]

    print(f"\n{'Specification numbers':44}{'size:rows':36}{'unseen':>10}  {'suda':>10}")
    cases = [
        ("three values, 500 x 8", as_rows(random.integers(3, size=(500, 8)))),
        *given,
        *((Path(path).name, read_rows(path, options.label)) for path in options.uniques),
    ]
    right += [compare_sizes(*case, options.limit) for case in cases]
    sys.exit(0 if all(right) else 1)


if __name__ == "__main__":
    main()
