"""The report of `unseen coverage`."""

from functools import partial

from unseen.measures.coverage import Coverage
from unseen.measures.gaps import Gap, main_gaps
from unseen.privacy import Privacy
from unseen.report.html.blocks import Block, Figure, Page, Section, Table
from unseen.report.html.values import LONGEST_VALUE, Values
from unseen.report.html.witnesses import Witnesses
from unseen.report.plots.measures import MOST_COLUMNS, pair_coverage
from unseen.report.terminal.coverage import finding
from unseen.text import clipped, percent

_CAVEAT = "A missing combination may be impossible, or merely rare. The higher its expected count, the more it means."
_MOST_GAPS = 15


def page(result: Coverage, privacy: Privacy) -> Page:
    values = Values.of(result.coded.coding, result.coded.codes, privacy)
    sentences, sections = list(finding(result)), []
    if gaps := main_gaps(result, _MOST_GAPS):
        sentences.append(f"For one, no row has {values.joined(gaps[0].counts.witness)}.")
        sections.append(_gaps(gaps, Witnesses(values, 0), has_second_table=result.has_second_table))
    if len(result.names) > 1:
        sections.append(map_section(result))
    if result.worst:
        sections.append(Section("Least covered columns", [_worst(result)]))
    words = ("Expected",) if result.exact else ("Expected", "Not exact")
    return Page("What does this table lack?", sentences, _CAVEAT, [*sections, values.section()], words, result.notes)


def map_section(result: Coverage) -> Section:
    """The map of pairwise coverage."""
    blocks: list[Block] = [
        "Each cell is two columns, and gives the percentage of their pairs of values that some row holds. "
        "Darker cells lack more."
    ]
    if len(result.names) > MOST_COLUMNS:
        blocks.append(f"It shows the {MOST_COLUMNS} of the {len(result.names):,} columns that gaps involve most.")
    size = (5.4, 4.4) if len(result.names) <= MOST_COLUMNS // 2 else (6.0, 5.6)
    figure = Figure("A map of the coverage of each pair of columns", partial(pair_coverage, result), size=size)
    return Section("Pairwise coverage", [*blocks, figure])


def _worst(result: Coverage) -> Table:
    rows = [
        (
            ", ".join(clipped(name, LONGEST_VALUE) for name in each.columns),
            f"{each.present:,} of {each.possible:,}",
            percent(each.present, each.possible),
        )
        for each in result.worst
    ]
    return Table(("Columns", "Combinations held", "Share"), rows, ("Columns",))


def _gaps(gaps: list[Gap], witnesses: Witnesses, *, has_second_table: bool) -> Section:
    rows = [
        (witnesses.values.joined(gap.counts.witness), witnesses.expected(gap.counts)[1], f"{gap.new_rows:,}")
        for gap in gaps
    ]
    if has_second_table:
        about = "These missing combinations cover the most rows of the second table."
        table = Table(("Never seen", "Expected", "Rows of the second table"), rows, ("Never seen",))
    else:
        about = "These missing combinations are among the least likely to be chance."
        table = Table(("Never seen", "Expected"), [row[:2] for row in rows], ("Never seen",))
    return Section("What to collect next", [about, table])
