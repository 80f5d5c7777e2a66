"""The terminal view of `unseen coverage`."""

from collections.abc import Iterator
from itertools import islice

from rich.console import Group, RenderableType
from rich.table import Table

from unseen.measures.coverage import Coverage
from unseen.report.terminal import add_row, grid, plain
from unseen.search.witness import show_count
from unseen.tables.cells import show
from unseen.text import counted, percent

_MOST_COLUMNS = 6
_LOOKED_AT = 2_000
# The rows that fill the gaps are worked out unasked only when that is quick.
_MOST_GAPS_TO_FILL = 2_000
_MOST_SETS_TO_FILL = 100_000
_WIDEST_ROWS = 12


def finding(result: Coverage) -> Iterator[str]:
    """The result in a few sentences."""
    whose = "the second table's" if result.has_second_table else "the"
    kind = f"{whose} {result.strength}-way combinations"
    if not result.exact:
        yield f"The table holds from {percent(result.share)} to {percent(result.upper)} of {kind}."
        yield (
            f"The scan was cut short after {result.totals.sets:,} of {counted(result.sets, 'column set')}, and all "
            "else is said of those alone. Raise --budget or --time-limit, or lower --strength."
        )
        return
    missing = result.possible - result.present
    yield f"The table holds {percent(result.share)} of {kind}: {result.present:,} of {result.possible:,}."
    if missing:
        yield (
            f"It lacks {missing:,} ({percent(missing, result.possible)}), "
            f"in {result.totals.incomplete:,} of {counted(result.sets, 'column set')}."
        )


def view(result: Coverage, top: int) -> RenderableType:
    parts: list[RenderableType] = [*map(plain, finding(result))]
    if result.worst and top:
        parts += ["", plain("Least covered column sets", "bold"), _worst(result, top)]
        parts.append(plain("Expected: rows that would match the example if the columns were independent.", "dim"))
        named = islice(result.missing_by_column.items(), _MOST_COLUMNS)
        parts += ["", plain("Columns that missing combinations name most", "bold")]
        parts.append(plain(", ".join(f"{name} ({count:,})" for name, count in named)))
        if (
            result.exact
            and result.possible - result.present <= _MOST_GAPS_TO_FILL
            and result.sets <= _MOST_SETS_TO_FILL
        ):
            parts += ["", *_rows_to_add(result, top)]
    return Group(*parts)


def _worst(result: Coverage, top: int) -> Table:
    table = grid("columns", "present", "share", "expected", "example of a gap", left=("columns", "example of a gap"))
    for each in result.worst[:top]:
        example = max(islice(result.missing(each.columns), _LOOKED_AT), key=lambda missing: missing.expected)
        present, share = f"{each.present:,} of {each.possible:,}", percent(each.present, each.possible)
        add_row(table, ", ".join(each.columns), present, share, show_count(example.expected), example)
    return table


def _rows_to_add(result: Coverage, top: int) -> Iterator[RenderableType]:
    rows = list(result.rows_to_add())
    yield plain(f"{counted(len(rows), 'more row')} would fill the gaps", "bold")
    if len(rows) > top or len(result.names) > _WIDEST_ROWS:
        yield plain("To write them, pass --list rows.")
        return
    table = grid(*result.names, left=result.names)
    for row in rows:
        add_row(table, *("?" if value is None else show(value) for value in row.values()))
    yield table
