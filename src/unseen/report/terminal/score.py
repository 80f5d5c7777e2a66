"""The terminal view of `unseen score`."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Table

from unseen.report.text import add_row, counted, grid, percent, plain
from unseen.search.summary import UNUSUAL, Summary
from unseen.search.witness import show_count

_MOST_COLUMNS = 6
_MOST_PAIRS = 3


def finding(summary: Summary) -> Iterator[str]:
    """The result in a few sentences."""
    reference = summary.reference
    yield (
        f"Compared {counted(summary.rows, 'new row')} with {counted(len(reference), 'reference row')} "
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
            "bound, and their p-value may be too high."
        )


def view(summary: Summary) -> RenderableType:
    parts: list[RenderableType] = [*map(plain, finding(summary)), "", _tiers(summary)]
    if summary.tiers[None] and any(column.is_cut for column in summary.reference.coding.columns):
        parts.append(plain("Seen means that a reference row has the same categories and the same intervals.", "dim"))
    if summary.least_familiar:
        parts += ["", plain("Least familiar rows", "bold"), _least_familiar(summary)]
        parts.append(plain("Expected: reference rows that would match if the columns were independent.", "dim"))
        named = summary.mentions.most_common(_MOST_COLUMNS)
        parts += ["", plain("Columns that witnesses name most", "bold")]
        parts.append(plain(", ".join(f"{name} ({rows:,})" for name, rows in named)))
    if summary.hidden_pairs:
        parts += ["", plain("Pairs that the reference holds, but far too seldom", "bold")]
        pairs = sorted(summary.hidden_pairs, key=lambda pair: -pair.expected / (pair.seen + 1))[:_MOST_PAIRS]
        parts += [plain(f"{pair}: {counted(summary.hidden_pairs[pair], 'new row')}") for pair in pairs]
    return Group(*parts)


def _tiers(summary: Summary) -> Table:
    table = grid("similarity", "new rows", "share", "reference's own")
    for tier in sorted(summary.tiers | summary.own_tiers, key=lambda tier: (tier is None, tier)):
        rows, own = summary.tiers[tier], percent(summary.own_tiers[tier], summary.sample)
        add_row(table, "seen" if tier is None else tier, f"{rows:,}", percent(rows, summary.rows), own)
    return table


def _least_familiar(summary: Summary) -> Table:
    identifier = list(summary.least_familiar[0].identifiers)[:1]
    table = grid("row", *identifier, "similarity", "expected", "p", "witness", left=(*identifier, "p", "witness"))
    for each in summary.least_familiar:
        add_row(
            table,
            each.row,
            *(each.identifiers[name] for name in identifier),
            each.similarity if each.exact else f"{each.similarity} to {each.upper}",
            show_count(each.witness.expected),
            _p_value(each.p_value) + ("" if each.unusual or not (summary.can_flag and each.exact) else " ordinary"),
            each.witness,
            style="" if each.unusual else "dim",
        )
    return table


def _p_value(p_value: float) -> str:
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}" if p_value < 0.1 else f"{p_value:.2f}"
