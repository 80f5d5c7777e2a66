"""The terminal view of `unseen profile`."""

from collections.abc import Iterator
from typing import Any

from rich.console import Group, RenderableType
from rich.table import Table

from unseen.measures.measure import Measure
from unseen.measures.profile import Profile, Tiers
from unseen.privacy import DISCLOSED, Privacy
from unseen.report.terminal import add_row, grid, plain
from unseen.text import counted, percent

_LONGEST_EVIDENCE = 100


def evidence_text(measure: Measure[Any]) -> str:
    """A measure's evidence in words."""
    evidence = measure.evidence
    match measure.name:
        case "pervasiveness" | "extent" if evidence is None:
            return "nothing is missing"
        case "pervasiveness":
            return f"no row has {evidence}"
        case "extent" if evidence and all(str(each.equals) in ("0", "1") for each in evidence):
            return f"at {''.join(str(each.equals) for each in evidence)}"
        case "extent":
            return f"at {evidence}"
        case "VC dimension":
            return f"shatters {{{evidence}}}"
        case "growth function":
            return f"on {{{evidence}}}"
        case "teaching dimension" if evidence is not None:
            return f"row {evidence.row + 1:,} is told by {{{', '.join(evidence.columns)}}}"
        case "recursive teaching dimension":
            return f"taught in {counted(len(evidence.stages), 'stage')}"
    return ""


def finding(result: Profile, privacy: Privacy = DISCLOSED) -> Iterator[str]:
    """The result in a few sentences."""
    rows, distinct = privacy.count(result.rows), privacy.count(result.distinct)
    yield f"{rows.of('row').capitalize()} ({distinct} distinct) of {counted(len(result.names), 'column')}."
    if (pairs := result.pairs) is not None:
        share = percent(pairs.share) if pairs.exact else f"from {percent(pairs.share)} to {percent(pairs.upper)}"
        yield f"They hold {share} of the pairs of values."
    if not all(each.exact for each in (*result.measures, *(growth.patterns for growth in result.growth))):
        yield "A range gives proven bounds on a measure that was too hard to settle."


def view(result: Profile) -> RenderableType:
    parts: list[RenderableType] = [*map(plain, finding(result)), "", _measures(result)]
    parts += [plain(text, "dim") for text in measure_notes(result)]
    parts += ["", plain("Growth: the most patterns on m bits", "bold"), _growth(result)]
    parts += ["", plain("Similarity of each row to the others", "bold"), _tiers(result.left_out, result.shuffled)]
    parts += [plain(text, "dim") for text in _tier_notes(result)]
    return Group(*parts)


def _measures(result: Profile) -> Table:
    table = grid("measure", "value", "evidence", left=("measure", "evidence"))
    for each in result.measures:
        text = evidence_text(each)
        add_row(table, each.name, each.text, text[:_LONGEST_EVIDENCE] + "…" * (len(text) > _LONGEST_EVIDENCE))
    return table


def measure_notes(result: Profile) -> Iterator[str]:
    """How the columns were coded for each measure."""
    yield from result.pervasiveness.notes
    yield from result.extent.notes
    need = "VC dimension, shattered sets and growth need binary columns"
    if result.vc_dimension.notes:
        yield " ".join([f"{need}, and were measured on {counted(result.bits, 'bit')}.", *result.vc_dimension.notes])
    else:
        yield f"{need}, which these are."
    yield from result.teaching_dimension.notes


def _growth(result: Profile) -> Table:
    table = grid("m", "patterns", "Sauer's bound", "2^m")
    for each in result.growth[1:]:
        add_row(table, each.m, each.patterns.text, f"{each.sauer_bound:,}", f"{each.all_patterns:,}")
    return table


def _tiers(real: Tiers, shuffled: Tiers) -> Table:
    table = grid("similarity", "this table", "columns shuffled")
    for tier in sorted(real.rows | shuffled.rows):
        add_row(table, tier, *(percent(each.rows.get(tier, 0), each.sample) for each in (real, shuffled)))
    if real.seen or shuffled.seen:
        add_row(table, "seen", *(percent(each.seen, each.sample) for each in (real, shuffled)))
    add_row(table, "mean", *("–" if each.mean is None else f"{each.mean:.2f}" for each in (real, shuffled)))
    return table


def _tier_notes(result: Profile) -> Iterator[str]:
    sample = result.left_out.sample
    yield (
        f"From {'all' if sample == result.rows else 'a sample of'} {counted(sample, 'row')}; the mean leaves out "
        "seen ones. Shuffling makes the columns independent."
    )
    if inexact := result.left_out.inexact + result.shuffled.inexact:
        yield f"{inexact:,} of these {2 * sample:,} searches were cut short, and count at their lower bound."
