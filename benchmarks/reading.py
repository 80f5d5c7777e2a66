"""Time and peak memory of reading, coding and refusing files: `python -m benchmarks.reading [JOB ...]`.

Each figure comes from a fresh process, start-up included, on generated files in a temporary folder.
"""

import argparse
import gzip
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np

from unseen.files import limits

READ = "table = read_table(path)"
CODE = "table = read_table(path); Coding.learn(table).encode(table)"
STREAM = "coding = Coding.learn(next(read_blocks(path)))\nfor block in read_blocks(path): coding.encode(block)"
REFUSE = "try: read_table(path)\nexcept InputError as error: print(str(error).split(': ')[-1])\nelse: sys.exit('read')"
PANDAS = "import pandas; pandas.read_csv(path)"
SPARSE = """from scipy import sparse
table = sparse.random_array((20_000, 10_000), density=0.01, rng=0, data_sampler=lambda size: numpy.ones(size))
Coding.learn(table).encode(table)"""
WIDE = "table = numpy.random.default_rng(0).random((5_000, 2_000)); Coding.learn(table).encode(table)"


def measure(title, code, path=""):
    """Runs the code in a new process, and prints and returns its seconds and megabytes. Linux only."""
    program = (
        "import sys, numpy\nfrom unseen.errors import InputError\n"
        f"from unseen.tables import Coding, read_blocks, read_table\npath = sys.argv[1]\n{code}\n"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    start = time.perf_counter()
    output = subprocess.run([sys.executable, "-c", program, path], stdout=subprocess.PIPE, text=True, check=True)
    seconds = time.perf_counter() - start
    *said, kilobytes = output.stdout.splitlines()
    print(f"{title:46}{seconds:7.2f} s{int(kilobytes) / 1024:7.0f} MB  {' '.join(said)}", flush=True)
    return np.array([seconds, int(kilobytes) / 1024])


def write_table(folder, rows, columns, suffix="csv"):
    """In turn: categories, nearly all-distinct integers, and floats of 17 digits."""
    import polars

    rng = np.random.default_rng(0)
    words = polars.Series(["red", "green", "blue", "amber", "violet"])
    draws = (lambda: words[rng.integers(0, 5, rows)], lambda: rng.integers(0, 10**7, rows), lambda: rng.random(rows))
    frame = polars.DataFrame({f"c{j}": draws[j % 3]() for j in range(columns)})
    path = folder / f"{rows}x{columns}.{suffix}"
    {"csv": frame.write_csv, "jsonl": frame.write_ndjson, "parquet": frame.write_parquet}[suffix](path)
    return path


def growth(folder):
    paths = {rows: write_table(folder, rows, 20) for rows in (100_000, 1_000_000)}
    for title, code in (("pandas.read_csv", PANDAS), ("read_table", READ), ("read and code", CODE)):
        small, large = (measure(f"{title}, {rows:,} x 20", code, path) for rows, path in paths.items())
        print(f"  ten times the rows: {(large / small)[0]:.1f} times the time")


def streaming(folder):
    for suffix in ("csv", "jsonl", "parquet"):
        small, large = (
            measure(f"code in blocks, {suffix}, {rows:,} x 20", STREAM, write_table(folder, rows, 20, suffix))
            for rows in (100_000, 1_000_000)
        )
        print("  ten times the rows: {:.1f} times the time, {:.2f} times the memory".format(*large / small))


def large(folder):
    measure("read and code, 1,000,000 x 50", CODE, write_table(folder, 1_000_000, 50))
    measure("code 20,000 x 10,000 sparse bits", SPARSE)
    measure("code 5,000 x 2,000 floats", WIDE)


def refusals(folder):
    path, megabyte = folder / "refused", 1 << 20
    packed = {
        "too many rows": (b"1\n" * megabyte, limits.MAX_ROWS // megabyte + 1),
        "too many columns": (b"1," * limits.MAX_COLUMNS + b"1\n", 3),
        "too many cells": ((b"1" * 1000 + b"\n") * 1000, limits.MAX_CELLS // 10**6 + 1),
        "too long a cell": (b"x" * (limits.MAX_CELL_CHARACTERS + 1) + b"\n", 3),
        "one endless line": (b"x" * megabyte, 10_000),
        "unpacks too far": ((b"x" * 1023 + b"\n") * 1024, 10_000),
    }
    for title, (piece, times) in packed.items():
        path.write_bytes(gzip.compress(piece) * times)
        measure(f"gzip, {title}", REFUSE, path)
    sheets = {
        "unpacks too far": [b"<row/>" * (megabyte // 6)] * (limits.MAX_WORKBOOK_BYTES // megabyte + 1),
        "a cell in the far corner": [b'<c r="XFD1048576"><v>1</v></c>'],
        "too long a cell": [b"x" * megabyte] * 100,
    }
    for title, pieces in sheets.items():
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("xl/workbook.xml", "")
            with archive.open("xl/worksheets/sheet1.xml", "w") as sheet:
                sheet.writelines(pieces)
        measure(f"xlsx, {title}", REFUSE, path)


def main():
    jobs = {job.__name__: job for job in (growth, streaming, large, refusals)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of {', '.join(jobs)}; by default all")
    for name in parser.parse_args().jobs or jobs:
        with tempfile.TemporaryDirectory() as folder:
            jobs[name](Path(folder))


if __name__ == "__main__":
    main()
