"""The results of comparing rows with a reference: each row's own, and the verdict on their batch."""

import math
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from unseen.arrays import Positions
from unseen.limits import Limits
from unseen.parallel.blocks import block_rows, map_blocks
from unseen.records import Backend, Fields, Scattered, Tabular, frame_of
from unseen.scoring.broken import Cause
from unseen.scoring.calibration import UNUSUAL, Calibration
from unseen.scoring.contents import CodedRows
from unseen.scoring.evidence import Columns, Evidence, EvidenceFinder
from unseen.scoring.reasons import Reason
from unseen.scoring.surprise import Surprises
from unseen.search.answers import Answers, Items, RarePairs
from unseen.search.witness import RarePair, Witness
from unseen.tables import Table
from unseen.text import ROWS_SHOWN, html_table, show_p_value

if TYPE_CHECKING:
    from distributed import Client
    from narwhals.typing import IntoDataFrame

_BATCH_TEST_LEVEL = 0.01
# Two columns that are named about as often, as those of one impossible pair are, leave no single suspect.
_LEAST_SUSPECT_RATIO = 1.5
_COUNTERS = 1 << 16  # More independent rows than this sharpen nothing, so groups may share that many counters.

_SURPRISE_SHARE = 0.5
SELDOM_SHORTFALL = 10.0
FIELD_TYPES: dict[str, type] = {
    "similarity": int,
    "upper": int,
    "exact": bool,
    "seen": bool,
    "expected": float,
    "p_value": float,
    "witness": str,
    "rare_pair": str,
    "surprise": float,
    "reason": str,
    "broken": bool,
}
FIELDS = tuple(FIELD_TYPES)
_ROWS_SHOWN = 10


@dataclass(frozen=True)
class BatchVerdict:
    """Whether a batch has too many unusual rows, and the column behind them, from `Scores.verdict`.

    It speaks of unusual and broken rows alone. A batch can shift a long way and hold none.

    Attributes:
        rows, unusual: How many rows the batch has, and how many of them have a p-value of at most 0.05.
        sample: How many reference rows, or groups if there are any, the p-values rest on.
        columns: By column, how many unusual rows have a reason that names it.
        group_sizes: By a column that names groups and a hash of its value, how many rows have that value.
        usual_size: If the rows do not say whose they are, how many the reference has to a group; otherwise 1.
        causes, broken: By `Cause`, how many rows it breaks; and how many rows are broken in all.
        draws: How many independent rows the batch is worth, if the rows of a group are unusual together.
        can_flag: Whether the sample is large enough for any row to be unusual.
        beyond_chance: Whether rows like the reference's would give so many less than 1 time in 100.
        suspect: The one column behind most of them if they are beyond chance, and otherwise None.

    >>> import unseen
    >>> reference = unseen.Reference({"site": ["a", "b"] * 50, "ward": ["x", "x", "y", "y"] * 25})
    >>> verdict = reference.score({"site": ["c"] * 10, "ward": ["x", "y"] * 5}).verdict
    >>> verdict.unusual, verdict.beyond_chance, verdict.suspect
    (10, True, 'site')
    """

    rows: int = 0
    unusual: int = 0
    sample: int = 0
    columns: Counter[str] = field(default_factory=Counter)
    group_sizes: Counter[tuple[str, int]] = field(default_factory=Counter, repr=False)
    usual_size: float = 1
    causes: Counter[Cause] = field(default_factory=Counter)

    @classmethod
    def of(cls, surprises: Surprises, group_column: str | None = None) -> Self:
        """`group_column` names the groups, if the reference was given them as an array."""
        unusual, names = np.flatnonzero(surprises.p_value <= UNUSUAL), surprises.rows.coding.names
        columns = Counter(names[column] for named in surprises.columns(unusual) for column in named)
        counts = len(surprises.p_value), len(unusual), len(surprises.calibration)
        return cls(*counts, columns, *_groups(surprises, group_column), Counter(surprises.causes.values()))

    def __add__(self, later: "BatchVerdict") -> "BatchVerdict":
        rows, unusual, sample = self.rows + later.rows, self.unusual + later.unusual, self.sample or later.sample
        groups = self.group_sizes + later.group_sizes, max(self.usual_size, later.usual_size)
        return BatchVerdict(rows, unusual, sample, self.columns + later.columns, *groups, self.causes + later.causes)

    @property
    def broken(self) -> int:
        return self.causes.total()

    @property
    def draws(self) -> int:
        pairs: Counter[str] = Counter()
        for (name, _), size in self.group_sizes.items():
            pairs[name] += size * (size - 1)
        typical = self.usual_size + max(pairs.values(), default=0) / max(self.rows, 1)
        return max(round(self.rows / typical), 1)

    @property
    def can_flag(self) -> bool:
        return 1 / (self.sample + 1) <= UNUSUAL

    @property
    def beyond_chance(self) -> bool:
        return self.chance(*self.usual_counts) < _BATCH_TEST_LEVEL

    def chance(self, a: int, b: int) -> float:
        """How often so many rows would be unusual, if the chance of each is one draw from Beta(a, b).

        A row is unusual when it passes the sample's k-th most surprising row, so their number is beta-binomial.
        """
        if not self.unusual:
            return 1
        draws = self.draws
        return beta_binomial_tail(max(round(draws * self.unusual / self.rows), 1), draws, a, b)

    @property
    def usual_counts(self) -> tuple[int, int]:
        """The chance that a row is unusual, as the two parameters of a beta distribution."""
        k = max(math.floor(UNUSUAL * (self.sample + 1)), 1)
        return k, self.sample + 1 - k

    @property
    def suspect(self) -> str | None:
        (name, most), (_, second) = [*self.columns.most_common(2), ("", 0), ("", 0)][:2]
        return (
            name if 2 * most > self.unusual and most >= _LEAST_SUSPECT_RATIO * second and self.beyond_chance else None
        )


def beta_binomial_tail(least: int, draws: int, a: int, b: int) -> float:
    """The chance of at least so many hits in `draws`, if the chance of each is one draw from Beta(a, b).

    Importing SciPy's would hold up the first unusual row for a second.
    """
    hits = np.arange(least - 1)
    none = math.lgamma(draws + b) - math.lgamma(draws + b + a) + math.lgamma(b + a) - math.lgamma(b)
    steps = np.log((draws - hits) / (hits + 1) * (hits + a) / (draws - hits - 1 + b))  # From k hits to k + 1.
    return float(1 - np.exp(none + np.append(0, steps.cumsum()))[:least].sum())


def _groups(surprises: Surprises, given: str | None) -> tuple[Counter[tuple[str, int]], float]:
    """`group_sizes` and `usual_size`. Groups go by their keys, so that one may reach over several blocks."""
    rows, contents = surprises.rows, surprises.finder.contents
    if contents.index.groups is None:
        return Counter(), 1
    if rows.own is not None:
        return Counter(("", group % _COUNTERS) for group in contents.groups(rows.own).tolist()), 1
    table, names = rows.table, rows.coding.groups if given is None else (given,)
    if table is None or not names or any(table.locate(name) is None for name in names):
        return Counter(), float(surprises.calibration.sizes.mean())
    keys = ((name, key.encode(errors="replace")) for name in names for key in table.text(name).tolist() if key)
    return Counter((name, zlib.crc32(key) % _COUNTERS) for name, key in keys), 1


@dataclass(frozen=True, eq=False, repr=False)
class Scores(Tabular):
    """Each row's similarity, witness, surprise and reason, from `Reference.score`. The arrays follow the rows.

    Attributes:
        similarity, upper: Proven bounds on each row's similarity.
        exact: Whether they meet.
        seen: Whether the row has no witness.
        expected: The expected count of its witness.
        surprise: How unusual the row is.
        p_value: How often a reference row, left out, is at least as surprising.
        broken: Whether the row does what the reference all but never does.
        causes: By the position of each broken row, what breaks it.
        ranking: The rows' positions, most surprising first.
        verdict: Whether the batch has more unusual rows than chance explains, and the column behind them.
        notes: Warnings about the new table.
        rows, search, surprises, find_rare_pairs: The coded rows and the searches, from which all that is made.
        own_answers: Searches a sample of the reference's own rows, to compare similarities with.

    >>> import unseen
    >>> scores = unseen.Reference(["00", "11"]).score(["11", "01"])
    >>> scores.similarity.tolist(), scores.seen.tolist(), scores.ranking.tolist()
    ([2, 1], [True, False], [1, 0])
    """

    rows: CodedRows
    search: Callable[[], Answers]
    surprises: Surprises
    own_answers: Callable[[], Answers]
    find_rare_pairs: Callable[[Positions | slice, float, int], RarePairs]
    _answers: list[Answers] = field(default_factory=list)
    _rare_pairs: dict[tuple[float, int], RarePairs] = field(default_factory=dict)

    def __len__(self) -> int:
        return int(self.rows.codes.shape[0])

    @property
    def answers(self) -> Answers:
        """What the search for witnesses found. It runs now, unless it has run."""
        if not self._answers:
            self._answers.append(self.search())
        return self._answers[0]

    @cached_property
    def similarity(self) -> NDArray[np.int64]:
        """The similarity where it is exact, and otherwise a proven lower bound."""
        return self.answers.similarity

    @cached_property
    def upper(self) -> NDArray[np.int64]:
        """A proven upper bound on the similarity."""
        return self.answers.similarity_upper

    @cached_property
    def exact(self) -> NDArray[np.bool_]:
        """Whether the bounds meet, so that the witness is a smallest one."""
        return self.answers.exact

    @cached_property
    def seen(self) -> NDArray[np.bool_]:
        """Whether the row has no witness. On cut columns it means: in the same intervals as a reference row."""
        return self.answers.seen

    @cached_property
    def expected(self) -> NDArray[np.float64]:
        """How many reference rows would match the witness if the columns were independent; NaN for a seen row."""
        return self.answers.expected

    @property
    def surprise(self) -> NDArray[np.float64]:
        """How unusual each row is: roughly, minus the natural logarithm of the chance of its strongest evidence."""
        return self.surprises.surprise

    @property
    def p_value(self) -> NDArray[np.float64]:
        """How often a reference row, left out with its group, is at least as surprising."""
        return self.surprises.p_value

    @property
    def broken(self) -> NDArray[np.bool_]:
        """Whether each row breaks a relation, or has a far value, a new value in a closed column or an absent pair."""
        return self.surprises.broken

    @property
    def causes(self) -> dict[int, Cause]:
        """By the position of each broken row, what breaks it."""
        return self.surprises.causes

    @property
    def ranking(self) -> NDArray[np.intp]:
        """The rows' positions, most surprising first."""
        return self.surprises.ranking

    @cached_property
    def verdict(self) -> BatchVerdict:
        """What the unusual rows of this batch come to."""
        return BatchVerdict.of(self.surprises)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """Warnings about the new table, such as a column that shares no value with the reference's."""
        if self.rows.table is None:
            return ()
        return (*self.rows.coding.mismatches(self.rows.table), *self.rows.later_notes)

    def reason(self, row: int) -> Reason:
        """What is most unusual about a row. For an ordinary row that is no more than chance.

        Args:
            row: The row's position.

        Returns:
            The box or relation behind its surprise, which prints as a sentence.

        >>> import unseen
        >>> print(unseen.Reference({"age": range(18, 89)}).score({"age": [1]}).reason(0))
        age is 1; the reference has 18 to 88
        """
        return next(self.surprises.reasons([range(len(self))[row]]))

    def witness(self, row: int) -> Witness:
        """Of the row's smallest witnesses, the one with the highest expected count that the limits let it find.

        Args:
            row: The row's position.

        Returns:
            The witness, which is empty for a seen row.

        >>> import unseen
        >>> unseen.Reference(["00", "11"]).score(["01"]).witness(0)
        <Witness: x1 = 0 and x2 = 1>
        """
        row = range(len(self))[row]
        return self.rows.witness(row, self.answers.witness(row), float(self.expected[row]))

    def rare_pair(self, row: int, *, shortfall: float = 1.0, min_seen: int = 0) -> RarePair | None:
        """The row's most under-represented pair of values: the one with the greatest expected / (seen + 1).

        One dirty reference row can hide an impossible pair from the witness. It cannot hide it from this.

        Args:
            row: The row's position.
            shortfall: A pair's ratio must be above this.
            min_seen: At least this many reference rows must hold the pair.

        Returns:
            The pair, or None if the row has no such pair.

        >>> import unseen
        >>> unseen.Reference(["00"] * 50 + ["11"] * 49 + ["01"]).score(["01"]).rare_pair(0).seen
        1
        """
        pairs, row = self.rare_pairs(shortfall=shortfall, min_seen=min_seen), range(len(self))[row]
        if not (items := pairs.items(row)):
            return None
        return RarePair(self.rows.conditions(row, items), int(pairs.seen[row]), float(pairs.expected[row]))

    def rare_pairs(self, *, shortfall: float = 1.0, min_seen: int = 0) -> RarePairs:
        """The rare pairs of all rows, as arrays."""
        if (shortfall, min_seen) not in self._rare_pairs:
            self._rare_pairs[shortfall, min_seen] = self.find_rare_pairs(slice(None), shortfall, min_seen)
        return self._rare_pairs[shortfall, min_seen]

    @cached_property
    def seldom_pairs(self) -> Scattered[RarePair]:
        """The rare pairs that are written beside the witnesses: those that were seen, but ten times too seldom."""
        is_there = self.surprises.measure().most_shortfall > SELDOM_SHORTFALL
        rows = np.flatnonzero(is_there)
        found = self.find_rare_pairs(rows, SELDOM_SHORTFALL, 1)
        is_there[rows] = found.shortfall > 0
        pairs: list[RarePair] = []
        known: dict[tuple[Items, int, float], RarePair] = {}
        for at in np.flatnonzero(found.shortfall).tolist():
            if (key := (found.items(at), int(found.seen[at]), float(found.expected[at]))) not in known:
                known[key] = RarePair(self.rows.conditions(rows[at], key[0]), *key[1:])
            pairs.append(known[key])
        return Scattered(is_there, pairs)

    def fields(self) -> Fields:
        """The identifiers and FIELDS. An identifier that is named like one, or `row`, gets a prefix."""
        return {**self.rows.identifiers(taken=("row", *FIELDS)), **self._findings()}

    def to_frame(self, backend: Backend = "pandas") -> "IntoDataFrame":
        """The records as a data frame. Witnesses, rare pairs and reasons are text, or empty where a row has none.

        Only an unusual or broken row has a reason here.

        Args:
            backend: "pandas", "polars" or "pyarrow".

        Returns:
            The identifier columns, then similarity, upper, exact, seen, expected, p_value, witness, rare_pair,
            surprise, reason and broken.

        >>> import unseen
        >>> unseen.Reference(["00", "11"]).score(["11", "01"]).to_frame()["witness"].tolist()
        ['', 'x1 = 0 and x2 = 1']
        """
        fields: Fields = {**self.rows.identifiers(taken=FIELDS), **self._findings()}
        for name in ("rare_pair", "reason"):
            fields[name] = (each or "" for each in fields[name])
        return frame_of(fields, backend)

    def _findings(self) -> Fields:
        texts: Fields = {
            "witness": self.rows.witnesses(self.answers),
            "rare_pair": self.seldom_pairs,
            "reason": self.surprises.reasons_up_to(UNUSUAL),
        }
        return {name: texts[name] if name in texts else getattr(self, name) for name in FIELDS}

    def _heading(self) -> str:
        seen, inexact = int(self.seen.sum()), int((~self.exact).sum())
        return f"Scores of {len(self):,} rows: {seen:,} seen, " + (f"{inexact:,} not exact" if inexact else "all exact")

    def _bounds(self, row: int) -> str:
        return f"{self.similarity[row]}" + ("" if self.exact[row] else f" to {self.upper[row]}")

    def _repr_html_(self) -> str:
        shown = self.ranking[:ROWS_SHOWN]
        reasons = self.surprises.reasons(shown[self.p_value[shown] <= UNUSUAL])
        rows = (
            (
                row,
                show_p_value(self.p_value[row]),
                next(reasons, "(ordinary)"),
                self._bounds(row),
                "(seen)" if self.seen[row] else self.witness(row),
            )
            for row in shown.tolist()
        )
        lines = (f"{self._heading()}. The most surprising come first.", *self.notes)
        return html_table(lines, ("position", "p-value", "reason", "similarity", "witness"), rows, len(self))

    def __repr__(self) -> str:
        lines = [self._heading(), *self.notes, "position  similarity  witness"]
        for row in range(min(len(self), _ROWS_SHOWN)):
            lines.append(f"{row:8}  {self._bounds(row):>10}  {'(seen)' if self.seen[row] else self.witness(row)}")
        if len(self) > _ROWS_SHOWN:
            lines.append(f"and {len(self) - _ROWS_SHOWN:,} more rows")
        return "\n".join(lines)


@dataclass(frozen=True)
class Nearest(Tabular):
    """Each row's nearest reference row, from `Reference.nearest`.

    Attributes:
        row: The position of the first nearest reference row.
        distance: In how many columns the two differ.

    >>> import unseen
    >>> list(unseen.Reference(["000", "111"]).nearest(["011"]).records())
    [{'row': 1, 'distance': 1}]
    """

    row: NDArray[np.int64]
    distance: NDArray[np.int32]

    def fields(self) -> Fields:
        """The two arrays."""
        return {"row": self.row, "distance": self.distance}


class Prepared(NamedTuple):
    """What all the blocks of a long table are compared with: the calibration, and the reference's own similarities."""

    calibration: Calibration
    own_answers: Answers


def scores_of(
    finder: EvidenceFinder, rows: CodedRows, search: Callable[[], Answers], limits: Limits, prepared: Prepared | None
) -> Scores:
    """The scores of some rows. With what was `prepared` they are worked out now, and otherwise on first use."""
    if prepared is None:
        # What is computed later gets a clock of its own, and must not hold the caller's callback.
        later = limits.without_progress().restarted
        own_answers, rare_pairs = partial(_own_answers, finder, later), partial(_rare_pairs, finder, rows, later)
        # P-values and reasons need no witness, so the search waits too, unless it is watched or might never end.
        can_wait = limits.time_limit is None and limits.progress is None and limits.budget is not None
        search = search if can_wait else _run_now(search)
        return Scores(rows, search, Surprises(finder, rows, later), own_answers, rare_pairs)
    # The verdict comes first, since a hard search takes all the time that there is.
    evidence, height = _evidence_first(finder, rows, limits), rows.codes.shape[0]
    answers = _run_now(search)
    limits.report(height, height)  # The next block may begin.
    later = limits.standing_at(height, height).with_grace
    surprises = Surprises(finder, rows, later, prepared.calibration, evidence)
    rare_pairs = partial(_rare_pairs, finder, rows, later)
    return Scores(rows, answers, surprises, lambda: prepared.own_answers, rare_pairs)


def scores_from_cluster(
    whole: EvidenceFinder, columns: Columns, rows: CodedRows, limits: Limits, client: "Client"
) -> Scores:
    """As `scores_of`, with the witnesses and the evidence found now, by the client's workers."""
    table = rows.table
    assert table is not None
    size = block_rows(len(table.names), spread=len(table))
    blocks = [table.take(slice(start, start + size)) for start in range(0, max(len(table), 1), size)]
    found = list(map_blocks(partial(_measure_block, columns), whole, blocks, limits, client=client))
    scores = scores_of(
        whole.on(columns), rows, partial(_found, Answers.concat([each for each, _ in found])), limits, None
    )
    return replace(scores, surprises=replace(scores.surprises, evidence=Evidence.concat(each for _, each in found)))


def _measure_block(columns: Columns, whole: EvidenceFinder, block: Table, limits: Limits) -> tuple[Answers, Evidence]:
    rows = CodedRows.encode(whole.contents.coding, block)
    evidence = _evidence_first(whole.on(columns), rows, limits)
    return whole.contents.index.search(rows.codes, goal="best", columns=columns, limits=limits), evidence


def _evidence_first(finder: EvidenceFinder, rows: CodedRows, limits: Limits) -> Evidence:
    """The rows' evidence, in a time that leaves some for their witnesses."""
    return finder.evidence(rows, limits.share(_SURPRISE_SHARE).standing_at(0, rows.codes.shape[0]).with_grace())


def _run_now(search: Callable[[], Answers]) -> Callable[[], Answers]:
    """Runs the search now. What takes its place can be pickled, whatever the search itself held."""
    return partial(_found, search())


def _found(answers: Answers) -> Answers:
    return answers


def _own_answers(finder: EvidenceFinder, limits: Callable[[], Limits]) -> Answers:
    return finder.own_answers(limits())


def _rare_pairs(
    finder: EvidenceFinder,
    rows: CodedRows,
    limits: Callable[[], Limits],
    at: Positions | slice,
    floor: float,
    min_seen: int,
) -> RarePairs:
    own = None if rows.own is None else rows.own[at]
    return finder.contents.index.rare_pairs(
        rows.codes[at], floor=floor, min_seen=min_seen, without=own, columns=finder.columns, limits=limits()
    )
