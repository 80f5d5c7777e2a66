"""The terminal view of `unseen score`."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Table

from unseen.privacy import DISCLOSED, Privacy
from unseen.report.terminal import add_row, grid, plain
from unseen.search.scores import SELDOM_SHORTFALL
from unseen.search.summary import UNUSUAL, ScoredRow, Summary
from unseen.search.witness import RarePair, show_count
from unseen.text import counted, percent, show_p_value

_MOST_COLUMNS = 6
_MOST_PAIRS = 3


def finding(summary: Summary, privacy: Privacy = DISCLOSED) -> Iterator[str]:
    """The result in a few sentences."""
    reference = summary.reference
    yield (
        f"Compared {counted(summary.rows, 'new row')} with {privacy.count(len(reference)).of('reference row')} "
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


def rarest_pairs(summary: Summary, most: int, privacy: Privacy = DISCLOSED) -> list[RarePair]:
    """The pairs that the reference holds too seldom, those that fall shortest first."""
    # A hidden count is taken at its most, or a pair's place in the list would give it away.
    shortfalls = {pair: pair.expected / (privacy.count(pair.seen).high + 1) for pair in summary.seldom_pairs}
    pairs = (pair for pair, shortfall in shortfalls.items() if shortfall >= SELDOM_SHORTFALL)
    return sorted(pairs, key=lambda pair: -shortfalls[pair])[:most]


def view(summary: Summary, top: int) -> RenderableType:
    parts: list[RenderableType] = [*map(plain, finding(summary)), "", _tiers(summary)]
    if summary.tiers[None] and any(column.is_cut for column in summary.reference.coding.columns):
        parts.append(plain("Seen means that a reference row has the same categories and the same intervals.", "dim"))
    if rows := [each for each in summary.least_familiar[:top] if each.witness]:
        parts += ["", plain("Least familiar rows", "bold"), _least_familiar(summary, rows)]
        parts.append(plain("Expected: reference rows that would match if the columns were independent.", "dim"))
        named = summary.mentions.most_common(_MOST_COLUMNS)
        parts += ["", plain("Columns that witnesses name most", "bold")]
        parts.append(plain(", ".join(f"{name} ({rows:,})" for name, rows in named)))
    if summary.seldom_pairs:
        parts += ["", plain("Pairs that the reference holds, but far too seldom", "bold")]
        pairs = rarest_pairs(summary, _MOST_PAIRS)
        parts += [plain(f"{pair}: {counted(summary.seldom_pairs[pair], 'new row')}") for pair in pairs]
    return Group(*parts)


def _tiers(summary: Summary) -> Table:
    table = grid("similarity", "new rows", "share", "reference's own")
    for tier in sorted(summary.tiers | summary.own_tiers, key=lambda tier: (tier is None, tier)):
        rows, own = summary.tiers[tier], percent(summary.own_tiers[tier], summary.sample)
        add_row(table, "seen" if tier is None else tier, f"{rows:,}", percent(rows, summary.rows), own)
    return table


def _least_familiar(summary: Summary, rows: list[ScoredRow]) -> Table:
    identifier = list(rows[0].identifiers)[:1]
    table = grid("row", *identifier, "similarity", "expected", "p", "witness", left=(*identifier, "p", "witness"))
    for each in rows:
        add_row(
            table,
            each.row,
            *(each.identifiers[name] for name in identifier),
            each.similarity if each.exact else f"{each.similarity} to {each.upper}",
            show_count(each.witness.expected),
            show_p_value(each.p_value) + ("" if each.unusual or not (summary.can_flag and each.exact) else " ordinary"),
            each.witness,
            style="" if each.unusual else "dim",
        )
    return table
