"""The report of `unseen coverage`."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np

from unseen.measures.coverage import Coverage
from unseen.report.html.blocks import Block, Conditions, Figure, Page, Section, Table
from unseen.report.html.values import LONGEST_VALUE, Values
from unseen.report.html.witnesses import Witnesses
from unseen.report.plots.measures import MOST_COLUMNS, pair_coverage
from unseen.report.terminal.coverage import finding
from unseen.report.text import clipped, percent
from unseen.search.discretion import Discretion
from unseen.search.narrowing import Narrowing
from unseen.search.witness import Witness

_CAVEAT = "A missing combination may be impossible, or merely rare. The higher its expected count, the more it means."
_MOST_GAPS = 15
_LOOKED_AT = 1_000


def page(result: Coverage, discretion: Discretion) -> Page:
    values = Values.of(result.coded.coding, result.coded.codes, discretion)
    sentences, sections = list(finding(result)), []
    if gaps := _gaps(result, values):
        combination, expected = gaps[0]
        sentences.append(f"For one, no row has {combination}, where unrelated columns would give {expected}.")
        about = "Of the least covered columns' missing combinations, these are least likely to be chance."
        sections.append(
            Section("What to collect next", [about, Table(("Never seen", "Expected"), gaps, ("Never seen",))])
        )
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


def _gaps(result: Coverage, values: Values) -> list[tuple[Conditions, str]]:
    coded, witnesses = result.coded, Witnesses(values, 0)

    def rows_alone(witness: Witness) -> Iterator[int]:
        for condition in witness:
            column = coded.names.index(condition.column)
            code = next(code for code in range(coded.levels[column]) if coded.condition(column, code) == condition)
            yield int(np.count_nonzero(coded.codes[:, column] == code))

    missing = (witness for each in result.worst for witness in islice(result.missing(each.columns), _LOOKED_AT))
    likeliest = sorted(missing, key=lambda witness: -witness.expected)[:_MOST_GAPS]
    narrowings = (Narrowing(witness, len(coded.codes), tuple(rows_alone(witness)), ()) for witness in likeliest)
    return [(values.joined(each.witness), witnesses.expected(each)[1]) for each in narrowings]
