"""The terminal view of `unseen evaluate`."""

import math

from rich.console import Group, RenderableType
from rich.table import Table

from unseen.estimators.error_counts import ErrorCount
from unseen.estimators.evaluation import Evaluation, Tier
from unseen.report.terminal import add_row, grid, plain
from unseen.text import percent

_SHARES = (0.25, 0.5, 0.75, 0.9, 1.0)
_CLASSES_BESIDE = 4  # More do not fit beside the overall figures.


def view(evaluation: Evaluation) -> RenderableType:
    parts: list[RenderableType] = list(map(plain, evaluation.findings()))
    for name, tiers in (("similarity", evaluation.similarity_tiers), ("margin", evaluation.margin_tiers)):
        parts += ["", plain(f"Error by {name}", "bold"), tier_table(name, tiers)]
        if len(evaluation.classes) > _CLASSES_BESIDE:
            parts += ["", _by_class(name, tiers)]
    parts.append(plain("Margin: similarity to the predicted class minus that to the best other class.", "dim"))
    if evaluation.seen.overall.rows and any(column.is_cut for column in evaluation.coding.columns):
        parts.append(plain("Seen means that a training row has the same categories and the same intervals.", "dim"))
    parts += ["", plain("Error by the share of rows answered, safest first", "bold"), _rankings(evaluation)]
    parts.append(plain("The confidence joins the other scores with the second opinion of a forest.", "dim"))
    return Group(*parts)


def tier_table(name: str, tiers: tuple[Tier, ...]) -> Table:
    classes = list(tiers[0].errors.by_class)
    beside = classes if len(classes) <= _CLASSES_BESIDE else []
    table = grid(name, "rows", "errors", "error", "95% interval", *(f"predicted {label}" for label in beside))
    for tier in tiers:
        tally = tier.errors.overall
        interval = " to ".join(map(percent, tally.interval))
        by_class = (_error(tier.errors.by_class[label]) for label in beside)
        error = percent(tally.errors, tally.rows)
        add_row(table, tier.name, f"{tally.rows:,}", f"{tally.errors:,}", error, interval, *by_class)
    return table


def _by_class(name: str, tiers: tuple[Tier, ...]) -> Table:
    table = grid(f"predicted, by {name}", *(tier.name for tier in tiers), left=(f"predicted, by {name}",))
    for label in tiers[0].errors.by_class:
        add_row(table, label, *(_error(tier.errors.by_class[label]) for tier in tiers))
    return table


def _error(tally: ErrorCount) -> str:
    return f"{percent(tally.errors, tally.rows)} of {tally.rows:,}" if tally.rows else "–"


def _rankings(evaluation: Evaluation) -> Table:
    table = grid("ranked by", *(f"{share:.0%}" for share in _SHARES), "AUROC", "95% interval", left=("ranked by",))
    for name, ranking in evaluation.rankings.items():
        low, high = ranking.interval
        auroc = ("–", "–") if math.isnan(ranking.auroc) else (f"{ranking.auroc:.2f}", f"{low:.2f} to {high:.2f}")
        add_row(table, name, *(percent(ranking.error_at(share)) for share in _SHARES), *auroc)
    return table
