"""The report of `unseen score`."""

from collections.abc import Iterator
from itertools import islice

from unseen.privacy import Privacy
from unseen.report.html.blocks import Block, Conditions, Page, Row, Rows, Section, Table
from unseen.report.html.tiers import tier_figure
from unseen.report.html.values import BEYOND, Values
from unseen.report.html.witnesses import Witnesses, identifier
from unseen.report.html.words import NO_PROBABILITY, SEEN
from unseen.report.terminal.score import finding, rarest_pairs
from unseen.search.summary import ScoredRow, Summary
from unseen.search.witness import WitnessCounts, show_count
from unseen.text import counted

WORDS = ("Reference", "Witness", "Similarity", "Seen", "Expected", "p-value", "Not exact")
_MOST_COMBINATIONS = 10


def page(summary: Summary, privacy: Privacy) -> Page:
    view = ScoreView(summary, privacy)
    sections = [*view.sections(), view.values.section()]
    notes = summary.reference.notes
    return Page("What is new in these rows?", list(view.finding()), NO_PROBABILITY, sections, WORDS, notes)


class ScoreView:
    """The parts of the report."""

    def __init__(self, summary: Summary, privacy: Privacy) -> None:
        self.summary, self.privacy = summary, privacy
        self.values = Values.of(summary.reference.coding, summary.reference.codes, privacy)
        self.witnesses = Witnesses(self.values, summary.sample)

    def finding(self) -> Iterator[str]:
        summary = self.summary
        yield from finding(summary, self.privacy)
        if summary.unusual and summary.least_familiar:
            first = summary.least_familiar[0]
            name = "".join(f" ({cell})" for cell in identifier(first.identifiers).values() if cell)
            where = self.witnesses.text(first.witness)
            yield f"The least familiar is row {first.row:,}{name}, where {where}.{self._absence(first)}"
        if summary.can_flag and not summary.inexact and 0 < summary.unusual < summary.rows:
            others = counted(summary.rows - summary.unusual, "other row is", "other rows are")
            yield f"The {others} ordinary: the reference's own rows are often as unfamiliar."

    def sections(self) -> Iterator[Section]:
        summary = self.summary
        sampled = summary.sample < len(summary.reference)
        own = f"a sample of {summary.sample:,} reference rows" if sampled else "the reference's own rows"
        about = f"The new rows stand beside {own}, each compared with the others. Similar tables give similar bars."
        yield Section("Rows per tier", [about, tier_figure(summary, self.privacy)])
        if summary.least_familiar:
            yield Section("The rows", list(self._rows()))
        if blocks := [*self._combinations(), *self._rare_pairs()]:
            yield Section("What to collect next", blocks)

    def _narrowing(self, row: ScoredRow) -> WitnessCounts:
        return WitnessCounts.of(row.witness, row.items, self.summary.reference.index)

    def _absence(self, row: ScoredRow) -> str:
        if self.witnesses.text(row.witness)[0].endswith(BEYOND):
            return ""
        least = self.summary.reference.index.min_count
        text = " No reference row has that" if least == 1 else " Too few reference rows have that"
        expected, words = self.witnesses.expected(self._narrowing(row))
        is_telling = len(row.witness) > 1 and expected >= 1 and expected == row.witness.expected
        return f"{text}, though unrelated columns would give about {words}." if is_telling else f"{text}."

    def _verdict(self, unusual: bool, exact: bool = True) -> str:
        return "unusual" if unusual else "ordinary" if exact and self.summary.can_flag else "not known"

    def _rows(self) -> Iterator[Block]:
        summary = self.summary
        yield "The least familiar come first. Open a row to see its witness rule out the reference, step by step."
        named = list(identifier(summary.least_familiar[0].identifiers))
        headers = ["Row", *named, "Verdict", "Witness", "Similarity", "Expected", "p-value"]
        yield Rows(
            headers,
            map(self._row, summary.least_familiar),
            summary.rows,
            "least familiar",
            (*named, "Verdict", "Witness"),
        )

    def _row(self, row: ScoredRow) -> Row:
        narrowing, verdict = self._narrowing(row), self._verdict(row.unusual, row.exact)
        expected, expected_text = self.witnesses.expected(narrowing) if row.witness else (-1.0, "")
        p_value, p_text = self.witnesses.p_value(row.p_value)
        if not row.exact:
            tier, similarity = "not exact", f"{row.similarity} to {row.upper}, not exact"
            lines = ["The search was cut short, so a shorter witness may exist."]
        elif not row.witness:
            tier, similarity, verdict, lines = "seen", "seen", "ordinary", [SEEN]
        else:
            tier, similarity = f"similarity: {row.similarity}", str(row.similarity)
            lines = ["A gap like this is common among the reference's own rows."] if verdict == "ordinary" else []
        cells = (verdict, self.witnesses.text(row.witness), similarity, expected_text, p_text)
        return Row(
            cells=(f"{row.row:,}", *identifier(row.identifiers).values(), *cells),
            keys={"Row": row.row, "Similarity": row.similarity, "Expected": expected, "p-value": p_value},
            tags=[verdict, tier],
            flagged=row.unusual,
            steps=self.witnesses.steps(narrowing),
            lines=lines,
        )

    def _combinations(self) -> Iterator[Block]:
        combinations, rows = self.summary.combinations, []
        if combinations is None:
            return
        telling = (each for each in combinations.ranked() if each.unusual or each.rows > 1)
        for each in islice(telling, _MOST_COMBINATIONS):
            expected = self.witnesses.expected(WitnessCounts.of(each.witness, each.items, self.summary.reference.index))
            covered = f"{each.rows:,}" if combinations.complete else f"at least {each.rows:,}"
            verdict = self._verdict(each.unusual, not self.summary.inexact)
            rows.append((self.witnesses.text(each.witness), verdict, covered, expected[1]))
        if rows:
            yield (
                "These witnesses cover the most new rows, with those least likely to be chance first. "
                "Collect reference rows that have them or, if a combination cannot happen, correct the new rows."
            )
            yield Table(("Never seen", "Verdict", "New rows", "Expected"), rows, ("Never seen", "Verdict"))

    def _rare_pairs(self) -> Iterator[Block]:
        summary = self.summary
        rows = [
            (
                Conditions(map(self.values.of_new_row, pair.conditions)),
                f"{summary.seldom_pairs[pair]:,}",
                self.privacy.count(pair.seen),
                show_count(pair.expected),
            )
            for pair in rarest_pairs(summary, _MOST_COMBINATIONS, self.privacy)
        ]
        if rows:
            yield "The reference holds these pairs, but far too seldom. They may be errors in both tables."
            yield Table(("Seldom seen", "New rows", "Reference rows", "Expected"), rows, ("Seldom seen",))
