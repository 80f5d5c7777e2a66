"""The published examples and edge cases, with values found by enumeration."""

import json
from pathlib import Path

import numpy as np
import pytest

CASES = json.loads(Path(__file__).with_name("worked-examples.json").read_text(encoding="utf-8"))["cases"]


def cases(kind):
    """Runs a test on each case of this kind, with the arguments `given` and `expected`."""
    chosen = [pytest.param(c["input"], c["expected"], id=c["id"]) for c in CASES if c["kind"] == kind]
    assert chosen, kind
    return pytest.mark.parametrize(("given", "expected"), chosen)


def digits(rows, width):
    """Rows such as "0110" as an integer array."""
    return np.array([[int(cell) for cell in row] for row in rows], dtype=int).reshape(len(rows), width)
