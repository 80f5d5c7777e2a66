"""The result of `unseen coverage` in words."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import islice

from unseen.errors import option
from unseen.privacy import DISCLOSED, Privacy
from unseen.report.blocks import Aside, Block, Figure, Grid, Page, PageOnly, Section, TerminalOnly, Verbatim
from unseen.report.plots import MOST_COLUMNS, pair_coverage
from unseen.report.wording import Wording, about_hidden_counts, most_named, short
from unseen.suites.coverage import ColumnSet, Coverage, Gap, main_gaps
from unseen.tables.cells import show
from unseen.text import counted, listed, percent, show_count

_CAVEAT = "A missing combination may be impossible, or merely rare. The higher its expected count, the more it means."
_MOST_GAPS_LISTED = 15
_MOST_GAPS_LOOKED_AT = 2_000
# The rows that fill the gaps are worked out unasked only when that is quick.
_MOST_GAPS_TO_FILL = 2_000
_MOST_SETS_TO_FILL = 100_000
_BUDGET_TO_FILL_GAPS = 500_000_000
_MOST_COLUMNS_OF_ADDED_ROWS = 12


def page(
    result: Coverage,
    privacy: Privacy = DISCLOSED,
    *,
    top: int = 0,
    added: int | None = None,
    time_limit: float | None = None,
) -> Page:
    """A terminal lists the `top` least covered column sets, or else says how many rows were `added` to a file.

    It also tells of the rows that would fill a few gaps, if they are found within `time_limit`.
    """

    def given(position: int) -> set[int]:
        """The codes of the values that were declared, or that a second table holds."""
        column = coded.coding.columns[position]
        return {code for cells in coded.spellings.get(column.name, ()) for code in column.encode(cells).tolist()}

    # A model's values are settings that its author wrote, and nobody's data.
    telling = DISCLOSED if result.model else privacy
    coded = result.coded
    wording = Wording(coded.coding, coded.codes, telling, None if telling.disclose else coded.groups, new=given)
    gaps = cache(partial(main_gaps, result, _MOST_GAPS_LISTED))
    return Page(
        "What does this table lack?",
        [*finding(result), PageOnly(lambda: _first_gap(gaps(), wording), *about_hidden_counts(wording.privacy))],
        [
            TerminalOnly(
                partial(_what_is_missing, result, top, time_limit) if added is None else _written(result, added)
            ),
            Section("What to collect next", [PageOnly(lambda: _gaps(result, gaps(), wording))]),
            pair_map(result),
            Section("Least covered columns", [PageOnly(partial(_least_covered, result))]),
            PageOnly(wording.columns),
        ],
        _CAVEAT,
        ("Expected",) if result.exact else ("Expected", "Not exact"),
        result.notes,
    )


def finding(result: Coverage) -> Iterator[str]:
    """The result in a few sentences."""
    whose = "the second table's" if result.has_second_table else "the model's" if result.model else "the"
    kind = f"{whose} {result.strength}-way combinations"
    if result.submodel_sets:
        kind += " and its sub-models' larger ones"
    sets = counted(result.sets + len(result.submodel_sets), "column set")
    if result.coded.coding.cut_names:
        kind += f", with {listed(result.coded.coding.cut_names)} cut into intervals"
    if not result.exact:
        yield f"The table holds from {percent(result.share)} to {percent(result.upper)} of {kind}."
        yield (
            f"The scan was cut short after {result.totals.sets + len(result.submodel_counts):,} of {sets}, and all "
            f"else is said of those alone. Raise {option('budget')} or {option('time_limit')}, "
            f"or lower {option('strength')}."
        )
        return
    if _has_no_rows(result):
        yield f"With no valid test yet, a suite lacks all {result.possible:,} of {kind}."
        return
    missing = result.possible - result.present
    yield f"The table holds {percent(result.share)} of {kind}: {result.present:,} of {result.possible:,}."
    if missing:
        yield (
            f"It lacks {missing:,} ({percent(missing, result.possible)}), in {result.totals.incomplete:,} of {sets}."
        )


def _has_no_rows(result: Coverage) -> bool:
    return result.model is not None and not len(result.scan.codes)


def pair_map(result: Coverage | None) -> PageOnly:
    """The section with the map of pairwise coverage, if there are two columns."""
    if result is None or len(result.names) < 2:
        return PageOnly()
    lines = [
        "Each cell is two columns, and gives the percentage of their pairs of values that some row holds. "
        "Darker cells lack more."
    ]
    if len(result.names) > MOST_COLUMNS:
        lines.append(f"It shows the {MOST_COLUMNS} of the {len(result.names):,} columns that gaps involve most.")
    size = (5.4, 4.4) if len(result.names) <= MOST_COLUMNS // 2 else (6.0, 5.6)
    figure = Figure("A map of the coverage of each pair of columns", partial(pair_coverage, result), size=size)
    return PageOnly(Section("Pairwise coverage", [*lines, figure]))


def _first_gap(gaps: list[Gap], wording: Wording) -> Iterator[str]:
    if gaps:
        yield f"For one, no row has {wording.joined(gaps[0].counts.witness)}."


def _gaps(result: Coverage, gaps: list[Gap], wording: Wording) -> Iterator[Block]:
    if not gaps:
        return
    rows = [(wording.joined(gap.counts.witness), wording.expected(gap.counts)[1]) for gap in gaps]
    if result.has_second_table:
        yield "These missing combinations cover the most rows of the second table."
        covering = [(*row, f"{gap.new_rows:,}") for row, gap in zip(rows, gaps, strict=True)]
        yield Grid(("never seen", "expected", "rows of the second table"), covering, ("never seen",))
    else:
        yield "These missing combinations are among the least likely to be chance."
        yield Grid(("never seen", "expected"), rows, ("never seen",))


def _held(columns: ColumnSet) -> tuple[str, str]:
    return f"{columns.present:,} of {columns.possible:,}", percent(columns.present, columns.possible)


def _least_covered(result: Coverage) -> Iterator[Grid]:
    if rows := [(", ".join(map(short, each.columns)), *_held(each)) for each in result.worst]:
        yield Grid(("columns", "combinations held", "share"), rows, ("columns",))


def _what_is_missing(result: Coverage, top: int, time_limit: float | None) -> Iterator[Section]:
    if _has_no_rows(result):
        if top:
            yield Section("A whole suite", [f"To write a whole suite, pass {option('list', 'rows')}."], "")
        return
    rows = []
    for each in result.worst[:top]:
        example = max(islice(result.missing(each.columns), _MOST_GAPS_LOOKED_AT), key=lambda missing: missing.expected)
        rows.append((", ".join(each.columns), *_held(each), show_count(example.expected), example))
    if not rows:
        return
    grid = Grid(("columns", "present", "share", "expected", "example of a gap"), rows, ("columns", "example of a gap"))
    about = Aside("Expected: rows that would match the example if the columns were independent.")
    yield Section("Least covered column sets", [grid, about])
    yield Section("Columns that missing combinations name most", [most_named(result.missing_by_column.items())])
    if result.exact and result.possible - result.present <= _MOST_GAPS_TO_FILL and result.sets <= _MOST_SETS_TO_FILL:
        with suppress(TimeoutError):
            yield _rows_to_add(result, top, time_limit)


def _written(result: Coverage, rows: int) -> str:
    if _has_no_rows(result):
        return f"Wrote a suite of {counted(rows, 'test')}."
    return f"Wrote {counted(rows, 'row')} to add to it."


def _rows_to_add(result: Coverage, top: int, time_limit: float | None) -> Section:
    rows = list(result.rows_to_add(budget=_BUDGET_TO_FILL_GAPS, time_limit=time_limit))
    title = f"{counted(len(rows), 'more row')} would fill the gaps"
    if len(rows) > top or len(result.names) > _MOST_COLUMNS_OF_ADDED_ROWS:
        return Section(title, [f"To write them, pass {option('list', 'rows')}."])
    cells = [["?" if value is None else show(value) for value in row.values()] for row in rows]
    return Section(title, [Grid(list(map(Verbatim, result.names)), cells, result.names)])
