import enum
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

MOST_OWN_LEVELS: int
NO_WITNESS: int

def kernels() -> list[str]: ...
def similarities(rows: NDArray[np.int32], reference: NDArray[np.int32], run: Run) -> NDArray[np.int64] | None: ...
def count_bytes(text: bytes, /) -> ByteCounts: ...
def count_lone_returns(text: bytes, /) -> int: ...
def outline(
    text: bytes, separator: str, first_line: int, /
) -> tuple[NDArray[np.int64], NDArray[np.int64], int, int, bool, bool] | None: ...

class ByteCounts:
    line_feeds: int
    quotes: int
    returns: int
    has_nul: bool
    is_ascii: bool

class Texts:
    def __init__(self, arrays: list[Any], /) -> None: ...
    def __len__(self) -> int: ...
    def strings(self) -> list[str]: ...
    def buffers(self) -> tuple[bytes, bytes]: ...
    def take(self, rows: NDArray[np.int64], /) -> Texts: ...
    def hashes(self) -> NDArray[np.uint64]: ...
    def glance(self) -> tuple[list[int], bool, bool]: ...
    def rows_holding(self, characters: list[int], /) -> NDArray[np.int64]: ...
    def emptied(self, markers: list[str], /) -> tuple[Texts, list[str]] | None: ...
    def packed(self, widest: int, /) -> NDArray[np.bytes_] | None: ...
    def plain_numbers(
        self, mark: str, /
    ) -> tuple[NDArray[np.int64] | None, NDArray[np.int8], NDArray[np.uint8], Texts]: ...
    def first_of_marked_numbers(self, tell: Callable[[str], Any], /) -> Any: ...
    def first_of_years_last(self, tell: Callable[[str], Any], /) -> Any: ...

class Run:
    def __init__(self, kernel: str, threads: int, seconds: float, progress: Callable[[int], object] | None) -> None: ...

class Goal(enum.Enum):
    size = 0
    best = 1
    count = 2
    minimal = 3

class Groups:
    def __init__(self, groups: NDArray[np.int32]) -> None: ...

class Rows:
    def __init__(
        self,
        codes: NDArray[np.int32],
        without: NDArray[np.int64] | None,
        columns: NDArray[np.bool_] | None,
        choices: NDArray[np.int32] | None,
        groups: Groups | None = None,
    ) -> None: ...

class Index:
    def __init__(self, rows: int, levels: NDArray[np.int32]) -> None: ...
    def fill(self, first: int, codes: NDArray[np.int32], kernel: str) -> None: ...
    def item_counts(self) -> NDArray[np.int64]: ...
    def count(self, rows: Rows, kernel: str) -> NDArray[np.int64]: ...
    def witnesses(
        self, rows: Rows, goal: Goal, min_count: int, max_size: int, budget: int, run: Run
    ) -> dict[str, NDArray[Any]]: ...
    def nearest(self, rows: Rows, run: Run) -> tuple[NDArray[np.int64], NDArray[np.int32]]: ...

class RarePairs:
    def __init__(self, index: Index) -> None: ...
    def find(
        self, rows: Rows, floor: float, min_seen: int, run: Run
    ) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int64], NDArray[np.float64]]: ...

class Centres:
    def __init__(self, levels: NDArray[np.uint8], groups: NDArray[np.int32]) -> None: ...

class Boxes:
    def __init__(
        self,
        cells: NDArray[np.uint8],
        windows: NDArray[np.uint8],
        widths: NDArray[np.uint8],
        groups: NDArray[np.int32],
        pairs: NDArray[np.int32],
    ) -> None: ...
    def rarest_pairs(
        self, centres: Centres, floor: float, run: Run
    ) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int64], NDArray[np.float64]]: ...
    def narrowest(
        self, centres: Centres, pairs: NDArray[np.int32], run: Run
    ) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int64], NDArray[np.float64]]: ...
    def sparsest(
        self, centres: Centres, run: Run
    ) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int64], NDArray[np.float64]]: ...

def count_boxes(
    cells: NDArray[np.int32],
    kinds: NDArray[np.int32],
    groups: NDArray[np.int32],
    boxes: NDArray[np.int32],
    left_out: NDArray[np.int32],
    run: Run,
) -> tuple[NDArray[Any], ...]: ...

MOST_NAMED: int
FARTHEST: int
GREATEST_CAP: int
DRAWS: int
NO_LEVEL: int

def levels_of(numbers: NDArray[np.float64], cuts: NDArray[np.float64]) -> NDArray[np.uint8]: ...
def decimals_of(numbers: NDArray[np.float32]) -> NDArray[np.float64]: ...
def totals_of(
    levels: NDArray[np.uint8], numbers: NDArray[np.float64], divisor: float
) -> tuple[NDArray[np.int64], NDArray[np.float64]]: ...

class Points:
    def __init__(
        self, cells: NDArray[np.int16], caps: NDArray[np.int16], stretches: NDArray[np.uint8], groups: NDArray[np.int32]
    ) -> None: ...

class Neighbours:
    def __init__(self, cells: NDArray[np.int16], groups: NDArray[np.int32], caps: NDArray[np.int16]) -> None: ...
    def distances(self, points: Points, most_rows: int, run: Run) -> NDArray[np.float64]: ...

class Crowd:
    def __init__(self, cells: NDArray[np.int16], groups: NDArray[np.int32]) -> None: ...
    def distances(self, points: Points, run: Run) -> NDArray[np.float64]: ...

def repeated_texts(
    rows: list[dict[Any, Any]], keys: list[Any], most: int
) -> list[tuple[list[str], NDArray[np.int32]] | None]: ...

class Covering:
    def __init__(
        self, levels: list[int], constraints: NDArray[np.int32], columns: NDArray[np.int32], codes: NDArray[np.int32]
    ) -> None: ...
    def fill(
        self, rows: NDArray[np.int32], valid: NDArray[np.int32], run: Run
    ) -> tuple[NDArray[np.int32], list[int]]: ...
    def shrink(
        self, rows: NDArray[np.int32], fewest: int, weights: list[int], budget: int, run: Run
    ) -> tuple[NDArray[np.int32], int]: ...

VALUE_LANES: int

def scan_coverage(
    bits: NDArray[np.uint64], rows: int, starts: list[int], first: list[int], count: int, run: Run
) -> tuple[NDArray[np.int32], NDArray[np.int64], int]: ...
def count_matches(
    cells: NDArray[np.int32], weights: NDArray[np.int32], people: NDArray[np.int32], run: Run
) -> NDArray[np.int64]: ...
def count_diversity(
    ends: NDArray[np.int32], people: NDArray[np.int32], values: NDArray[np.int32]
) -> NDArray[np.int32]: ...

MOST_KEYS: int

def fewest_blanks(
    cells: NDArray[np.int32],
    ends: NDArray[np.int32],
    people: NDArray[np.int32],
    values: NDArray[np.int32],
    k: int,
    diversity: int,
    preferred: NDArray[np.int32],
    information: NDArray[np.int32],
    budget: int,
    run: Run,
) -> tuple[NDArray[np.uint64], NDArray[np.uint64], NDArray[np.int32], NDArray[np.int32], NDArray[np.uint8]]: ...

MOST_LATTICE_COLUMNS: int

def find_rare(
    cells: NDArray[np.int32],
    weights: NDArray[np.int32],
    people: NDArray[np.int32],
    asked: NDArray[np.bool_],
    k: int,
    wild: bool,
    max_size: int,
    budget: int,
    run: Run,
) -> tuple[NDArray[np.int32], NDArray[np.uint32], int, bool]: ...

class Literals:
    def __init__(self, rows: int) -> None: ...
    def add_bitsets(self, holds: NDArray[np.uint64]) -> None: ...
    def add_coded(self, codes: NDArray[np.int32], bits: int, ordered: bool) -> None: ...

class TermSearch:
    def __init__(self, literals: Literals, families: list[int], costs: list[float], max_length: int) -> None: ...
    def description(self, term: list[int], /) -> float: ...
    def covered(self, terms: list[list[int]], /) -> NDArray[np.uint64]: ...
    def holding(self, rows: NDArray[np.uint64], run: Run, /) -> NDArray[np.int64]: ...
    def cover(
        self,
        wanted: NDArray[np.uint64],
        unwanted: NDArray[np.uint64],
        penalty: float,
        price: float,
        is_exact: bool,
        given: list[list[int]],
        most: int,
        width: int,
        run: Run,
        /,
    ) -> list[list[int]]: ...
    def revise(
        self,
        wanted: NDArray[np.uint64],
        unwanted: NDArray[np.uint64],
        penalty: float,
        price: float,
        is_exact: bool,
        terms: list[list[int]],
        width: int,
        run: Run,
        /,
    ) -> list[list[int]]: ...

class Branch:
    value: int
    columns: list[int]
    work: int
    finished: bool

def most_patterns(
    bits: NDArray[np.uint64], rows: int, branches: list[int], size: int, floor: int, ceiling: int, budget: int, run: Run
) -> list[Branch]: ...
def sparse_shattered(
    row_starts: NDArray[np.int64],
    points: NDArray[np.int32],
    point_starts: NDArray[np.int64],
    rows: NDArray[np.int32],
    firsts: list[int],
    ends: list[int],
    size: int,
    copies: NDArray[np.int64],
    budget: int,
    run: Run,
) -> list[Branch]: ...
def count_shattered(
    bits: NDArray[np.uint64], rows: int, branches: list[int], copies: list[int], budget: int, run: Run
) -> list[Branch]: ...

SPLITS: int
MOST_CLUSTER_COLUMNS: int

class Splits:
    def __init__(self, is_new: NDArray[np.uint8]) -> None: ...
    def tally(self, cells: NDArray[np.uint16], starts: list[int], run: Run) -> NDArray[np.uint16]: ...
    def clusters(
        self, places: NDArray[np.uint8], ordered: NDArray[np.bool_], centres: list[int], sizes: list[int], run: Run
    ) -> tuple[NDArray[np.float64], NDArray[np.int32]]: ...

class DriftScan:
    def __init__(
        self, splits: Splits, cells: NDArray[np.uint8], spans: NDArray[np.uint8], starts: list[int], min_size: float
    ) -> None: ...
    def scan_pairs(self, run: Run, /) -> NDArray[np.float32]: ...
    def scan_triples(self, triples: NDArray[np.int32], run: Run, /) -> None: ...
    def strongest(self) -> NDArray[np.float64]: ...
    def loads(self) -> NDArray[np.uint8]: ...
    def load_scores(self, run: Run, /) -> NDArray[np.float64]: ...
    def leads(self) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float64]]: ...

def forest_votes(
    roots: NDArray[np.int32],
    column: NDArray[np.int32],
    threshold: NDArray[np.float32],
    right: NDArray[np.int32],
    cells: NDArray[np.float32],
) -> NDArray[np.int32]: ...
