"""The result of `unseen score` in words."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from unseen.privacy import DISCLOSED, Privacy
from unseen.report.blocks import Aside, Block, Conditions, Grid, Only, Page, PageOnly, Row, Rows, Section, TerminalOnly
from unseen.report.tiers import in_order, tier_figure, tier_name
from unseen.report.wording import NO_PROBABILITY, SEEN, Wording, about_seen, identifier, most_named
from unseen.search.calibration import UNUSUAL
from unseen.search.scores import SELDOM_SHORTFALL
from unseen.search.summary import ScoredRow, Summary
from unseen.search.witness import RarePair, WitnessCounts
from unseen.text import counted, percent, show_count, show_p_value

WORDS = ("Reference", "Witness", "Similarity", "Seen", "Expected", "p-value", "Not exact")
_MOST_COMBINATIONS = 10
_MOST_PAIRS_IN_A_TERMINAL = 3


def page(summary: Summary, privacy: Privacy = DISCLOSED, *, top: int = 0) -> Page:
    """A terminal lists the `top` least familiar rows."""
    wording = wording_for(summary, privacy)
    return Page(
        "What is new in these rows?",
        finding(summary, wording),
        [*sections(summary, wording, top), PageOnly(wording.columns)],
        NO_PROBABILITY,
        WORDS,
        summary.reference.notes,
    )


def wording_for(summary: Summary, privacy: Privacy) -> Wording:
    return Wording.of(summary.reference.coding, summary.reference.index.codes, privacy)


def finding(summary: Summary, wording: Wording) -> list[str | Only]:
    parts = _Parts(summary, wording)
    return [*parts.finding(), PageOnly(parts.in_plain_words)]


def sections(summary: Summary, wording: Wording, top: int) -> list[Section | Only]:
    parts = _Parts(summary, wording, top)
    return [
        Section("Rows per tier", [TerminalOnly(parts.tier_grid), PageOnly(parts.tier_figure)], heading=""),
        Section("The rows", [TerminalOnly(parts.top_rows), PageOnly(parts.rows)], heading="Least familiar rows"),
        TerminalOnly(parts.columns_named, parts.pair_lines),
        Section("What to collect next", [PageOnly(parts.combinations, parts.pair_grid)]),
    ]


@dataclass(frozen=True)
class _Parts:
    summary: Summary
    wording: Wording
    top: int = 0

    def finding(self) -> Iterator[str]:
        summary, reference = self.summary, self.summary.reference
        reference_rows = self.wording.privacy.count(len(reference)).of("reference row")
        yield (
            f"Compared {counted(summary.rows, 'new row')} with {reference_rows} "
            f"on {counted(len(reference.coding.names), 'column')}."
        )
        if not summary.can_flag:
            yield "Too few reference rows were searched to tell unusual rows from ordinary ones."
        elif not summary.unusual:
            yield f"No row is unusual (p ≤ {UNUSUAL})."
        else:
            yield (
                f"{counted(summary.unusual, 'row is', 'rows are')} unusual (p ≤ {UNUSUAL}): "
                f"{percent(summary.unusual, summary.rows)}, which is "
                + ("more than chance explains." if summary.beyond_chance else "no more than chance explains.")
            )
        if summary.inexact:
            yield (
                f"The search was cut short on {counted(summary.inexact, 'row')}: their similarity is a proven lower "
                "bound."
            )
        if summary.unmeasured:
            yield f"Time ran out on {counted(summary.unmeasured, 'row')}: their p-value may be too high."

    def in_plain_words(self) -> Iterator[str]:
        summary = self.summary
        if summary.unusual and summary.least_familiar:
            first = summary.least_familiar[0]
            name = "".join(f" ({cell})" for cell in identifier(first.identifiers).values() if cell)
            where = f", where {self.wording.witness(first.witness)}.{self._absence(first)}" if first.witness else "."
            yield f"The least familiar is row {first.row:,}{name}{where}"
        if summary.can_flag and not summary.unmeasured and 0 < summary.unusual < summary.rows:
            others = counted(summary.rows - summary.unusual, "other row is", "other rows are")
            yield f"The {others} ordinary: the reference's own rows are often as unfamiliar."

    def tier_grid(self) -> Iterator[Block]:
        summary, rows = self.summary, []
        for tier in in_order(summary.tiers | summary.own_tiers):
            count, own = summary.tiers[tier], percent(summary.own_tiers[tier], summary.own_tiers.total())
            rows.append((tier_name(tier), f"{count:,}", percent(count, summary.rows), own))
        yield Grid(("similarity", "new rows", "share", "reference's own"), rows)
        if summary.tiers[None]:
            yield from about_seen(summary.reference.coding, "reference row")

    def tier_figure(self) -> Iterator[Block]:
        summary = self.summary
        searched = summary.own_tiers.total()
        own = (
            f"a sample of {searched:,} reference rows"
            if searched < len(summary.reference)
            else "the reference's own rows"
        )
        yield f"The new rows stand beside {own}, each compared with the others. Similar tables give similar bars."
        yield tier_figure(summary, self.wording.privacy)

    def top_rows(self) -> Iterator[Block]:
        if not (rows := self._top()):
            return
        named = list(rows[0].identifiers)[:1]
        cells = [
            (
                row.row,
                *(row.identifiers[name] for name in named),
                row.similarity if row.exact else f"{row.similarity} to {row.upper}",
                show_count(row.witness.expected) if row.witness else "",
                show_p_value(row.p_value) + " ordinary" * self._is_ordinary(row.unusual, row.measured),
                row.witness,
            )
            for row in rows
        ]
        dim = {position for position, row in enumerate(rows) if not row.unusual}
        yield Grid(("row", *named, "similarity", "expected", "p", "witness"), cells, (*named, "p", "witness"), dim)
        yield Aside("Expected: reference rows that would match if the columns were independent.")

    def rows(self) -> Iterator[Block]:
        summary = self.summary
        if not summary.least_familiar:
            return
        yield "The least familiar come first. Open a row to see its witness rule out the reference, step by step."
        words = (*identifier(summary.least_familiar[0].identifiers), "Verdict", "Witness")
        headers = ("Row", *words, "Similarity", "Expected", "p-value")
        yield Rows(headers, map(self._row, summary.least_familiar), summary.rows, "least familiar", words)

    def columns_named(self) -> Iterator[Section]:
        if self._top():
            yield Section("Columns that witnesses name most", [most_named(self.summary.mentions.most_common())])

    def combinations(self) -> Iterator[Block]:
        combinations, rows = self.summary.combinations, []
        if combinations is None:
            return
        telling = (each for each in combinations.ranked() if each.unusual or each.rows > 1)
        for each in islice(telling, _MOST_COMBINATIONS):
            _, expected = self.wording.expected(
                WitnessCounts.of(each.witness, each.items, self.summary.reference.index)
            )
            covered = f"{each.rows:,}" if combinations.complete else f"at least {each.rows:,}"
            verdict = self._verdict(each.unusual, not self.summary.unmeasured)
            rows.append((self.wording.witness(each.witness), verdict, covered, expected))
        if rows:
            yield (
                "These witnesses cover the most new rows, with those least likely to be chance first. "
                "Collect reference rows that have them or, if a combination cannot happen, correct the new rows."
            )
            yield Grid(("never seen", "verdict", "new rows", "expected"), rows, ("never seen", "verdict"))

    def pair_lines(self) -> Section:
        pairs = self._rarest_pairs(_MOST_PAIRS_IN_A_TERMINAL)
        lines = [f"{pair}: {counted(self.summary.seldom_pairs[pair], 'new row')}" for pair in pairs]
        return Section("Pairs that the reference holds, but far too seldom", lines)

    def pair_grid(self) -> Iterator[Block]:
        rows = [
            (
                Conditions(map(self.wording.of_new_row, pair.conditions)),
                f"{self.summary.seldom_pairs[pair]:,}",
                self.wording.privacy.count(pair.seen),
                show_count(pair.expected),
            )
            for pair in self._rarest_pairs(_MOST_COMBINATIONS)
        ]
        if rows:
            yield "The reference holds these pairs, but far too seldom. They may be errors in both tables."
            yield Grid(("seldom seen", "new rows", "reference rows", "expected"), rows, ("seldom seen",))

    def _top(self) -> list[ScoredRow]:
        return [row for row in self.summary.least_familiar[: self.top] if row.witness or row.unusual]

    def _rarest_pairs(self, most: int) -> list[RarePair]:
        """The pairs that the reference holds too seldom, those that fall shortest first."""
        # A hidden count is taken at its most, or a pair's place in the list would give it away.
        count = self.wording.privacy.count
        shortfalls = {pair: pair.expected / (count(pair.seen).high + 1) for pair in self.summary.seldom_pairs}
        pairs = (pair for pair, shortfall in shortfalls.items() if shortfall >= SELDOM_SHORTFALL)
        return sorted(pairs, key=lambda pair: -shortfalls[pair])[:most]

    def _counts(self, row: ScoredRow) -> WitnessCounts:
        return WitnessCounts.of(row.witness, row.items, self.summary.reference.index)

    def _absence(self, row: ScoredRow) -> str:
        if self.wording.hides_bound(row.witness[0]):  # It reads "far above the range", which says it already.
            return ""
        least = self.summary.reference.index.min_count
        text = " No reference row has that" if least == 1 else " Too few reference rows have that"
        expected, words = self.wording.expected(self._counts(row))
        is_telling = len(row.witness) > 1 and expected >= 1 and expected == row.witness.expected
        return f"{text}, though unrelated columns would give about {words}." if is_telling else f"{text}."

    def _is_ordinary(self, unusual: bool, measured: bool) -> bool:
        return not unusual and measured and self.summary.can_flag

    def _verdict(self, unusual: bool, measured: bool) -> str:
        if unusual:
            return "unusual"
        return "ordinary" if self._is_ordinary(unusual, measured) else "not known"

    def _row(self, row: ScoredRow) -> Row:
        counts, verdict = self._counts(row), self._verdict(row.unusual, row.measured)
        expected, expected_text = self.wording.expected(counts) if row.witness else (-1.0, "")
        p_value, p_text = self.wording.p_value(row.p_value, self.summary.sample)
        if not row.exact:
            tier, similarity = "not exact", f"{row.similarity} to {row.upper}, not exact"
            lines = ["The search was cut short, so a shorter witness may exist."]
        elif not row.witness:
            tier, similarity, lines = "seen", "seen", [SEEN]
        else:
            tier, similarity = f"similarity: {row.similarity}", str(row.similarity)
            common = self._is_ordinary(row.unusual, row.measured)
            lines = ["Rows as surprising as this are common among the reference's own."] if common else []
        cells = (verdict, self.wording.witness(row.witness), similarity, expected_text, p_text)
        return Row(
            cells=(f"{row.row:,}", *identifier(row.identifiers).values(), *cells),
            keys={"Row": row.row, "Similarity": row.similarity, "Expected": expected, "p-value": p_value},
            tags=[verdict, tier],
            flagged=row.unusual,
            steps=self.wording.steps(counts),
            lines=lines,
        )
