"""From the metrics that fail to their causes. One fault moves many metrics, and is one finding."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from unseen.changes.history.findings import Finding
from unseen.changes.history.metric import KINDS, OF_THE_WORLD
from unseen.changes.history.snapshot import Snapshot
from unseen.changes.history.usual import Standing
from unseen.changes.history.watch import Watch
from unseen.text import named

_ORDER = {name: place for place, name in enumerate(KINDS)}
_OF_PAIRS = ("tie", "relation", "witness")
_OF_LOST_ROWS = ("span", "hours", "shift", "days", "gone", "skips")
_OF_REPLAYS = ("stale", "stalls", "falls", "restart", "repeats", "far dates", "shift")
_FLATTENING = ("constant", "commonest", "empty", "rounded", "hours")  # These make rows alike that were not.
_MINOR = 4  # A finding does not lead one whose excess is so many times greater.
_RECENT_HEADERS = 7


def header_findings(names: Sequence[str], past: Sequence[Snapshot], watch: Watch) -> Iterator[Finding]:
    """The columns that came, went or were renamed. Their order does not count."""
    headers = [frozenset(each.name for each in watch.among(batch.names)) for batch in past[-_RECENT_HEADERS:]]
    commonest = max(reversed(headers), key=headers.count)
    usual = headers[-1] if past[-1].accepted else commonest
    own = [each.name for each in watch.among(names)]
    if set(own) in (usual, commonest):
        return
    before = next(batch.names for batch in reversed(past) if {each.name for each in watch.among(batch.names)} == usual)
    came, went = [name for name in own if name not in usual], [name for name in before if name in usual - set(own)]
    renamed = {old: new for old in went for new in came if before.index(old) == names.index(new)}
    if len(came) == len(went) == 1:
        renamed = {went[0]: came[0]}
    elif len(went) == len(usual) and len(names) != len(before):
        renamed = {}  # It shares neither a name nor its width with the past, and so is another table.
    parts = [f"{old} was renamed to {new}" for old, new in renamed.items()][:3]
    parts += [f"{len(renamed) - 3} more columns were renamed"] * (len(renamed) > 3)
    for left, verb in (
        ([n for n in went if n not in renamed], "gone"),
        ([n for n in came if n not in renamed.values()], "new"),
    ):
        parts += [
            f"the column{'s' * (len(left) > 1)} {named(left, 6)} {'are' if len(left) > 1 else 'is'} {verb}"
        ] * bool(left)
    columns = (*went, *came)
    yield Finding("columns", columns, any(watch[name].check == "fail" for name in columns), says=", and ".join(parts))


def by_cause(
    failed: Sequence[Finding], rows: Finding | None, watch: Watch, standings: Sequence[Standing]
) -> list[Finding]:
    """The findings, each with those that it explains, and the likeliest cause first.

    Args:
        failed: A finding for each metric that fails.
        rows: That of the number of rows, if the batch has far fewer than most, even if that alone would pass.
    """
    failed = [replace(each, fails=_fails(each, watch), columns=_suspects(each, standings)) for each in failed]
    names = {_name(each) for each in failed if each.fails}
    is_flattened = "rows" not in names and not names.isdisjoint(_FLATTENING)
    if rows is not None and names.isdisjoint(("rows", "short")) and names.intersection(_OF_LOST_ROWS):
        failed.append(replace(rows, excess=max(each.excess or 0 for each in failed if _name(each) in _OF_LOST_ROWS)))
    heads: dict[tuple[str, ...], Finding] = {}
    for each in sorted(failed, key=lambda each: _ORDER[_name(each)]):
        assert each.metric is not None
        columns = (*each.metric.columns, *([_name(each)] if _name(each) in _OF_PAIRS else []), each.metric.topic)
        columns = (each.kind,) if each.kind == "copies" and is_flattened else columns
        heads[columns] = _with(heads[columns], each) if columns in heads else each

    greatest = {key: max(each.excess or 0 for each in (head, *head.also)) for key, head in heads.items()}
    top = max(greatest, key=greatest.__getitem__, default=())

    def rank(key: tuple[str, ...]) -> tuple[object, ...]:
        head, name = heads[key], _name(heads[key])
        is_apart = set(head.columns).isdisjoint(heads[top].columns)
        is_minor = _MINOR * greatest[key] < greatest[top] and is_apart and name in OF_THE_WORLD | {"relation"}
        group = 0 if not head.columns else 2 + _OF_PAIRS.index(name) if name in _OF_PAIRS else 1
        group += 2 * (head.kind == "rows" and any(_accounts_for(each, head) for each in heads.values()))
        group += 2 * (head.kind == "copies" and is_flattened)
        return not head.fails, is_minor, group, head.figure if name == "tie" else -greatest[key]

    found: list[Finding] = []
    for head in (heads[key] for key in sorted(heads, key=rank)):
        place = next((place for place, cause in enumerate(found) if _explains(cause, head)), None)
        if place is None:
            found.append(head)
        else:
            found[place] = _joined(found[place], head)
    return found


def _name(finding: Finding) -> str:
    return finding.metric.name if finding.metric else "header"


def _suspects(finding: Finding, standings: Sequence[Standing]) -> tuple[str, ...]:
    """The columns of a relation or a pair, with the one that has moved furthest by itself first."""
    if _name(finding) not in ("relation", "witness"):
        return finding.columns

    def moved(name: str) -> float:
        return max((each.excess for each in standings if each.metric.columns == (name,)), default=0)

    return tuple(sorted(finding.columns, key=moved, reverse=True))


def _fails(finding: Finding, watch: Watch) -> bool:
    """A tie, relation or pair only warns if any of its columns does."""
    return all(watch[name].check == "fail" for name in finding.columns)


def _with(cause: Finding, effect: Finding) -> Finding:
    return replace(cause, also=(*cause.also, replace(effect, also=()), *effect.also))


def _explains(cause: Finding, effect: Finding) -> bool:
    name = _name(effect)
    if not cause.columns:
        of_copies = name == "repeats" or (cause.kind == "replay" and name in _OF_REPLAYS)
        return name in OF_THE_WORLD or name in _OF_LOST_ROWS or (cause.kind != "rows" and of_copies)
    if not effect.columns:
        if effect.kind == "rows":
            return _accounts_for(cause, effect)
        return effect.kind == "copies" and any(_name(each) in _FLATTENING for each in (cause, *cause.also))
    if name in _OF_PAIRS:
        return not set(cause.columns).isdisjoint(effect.columns) or _name(cause) == name == "tie"
    return _are_alike(cause, effect) or _are_swapped(cause, effect) or (_name(cause) == "gone" and name in OF_THE_WORLD)


def _accounts_for(cause: Finding, rows: Finding) -> bool:
    """Whether one value has gone, and about as many rows are missing as it used to have."""
    if _name(cause) != "gone" or not (cause.metric and cause.usual and rows.usual) or cause.metric.score != 1:
        return False
    left = (rows.figure or 0) / (sum(rows.usual) / 2)
    return 1 - 1.5 * cause.usual[1] <= left < 1


def _are_alike(first: Finding, second: Finding) -> bool:
    """Whether the same thing befell two columns, to much the same degree."""
    if _name(first) != _name(second) or first.figure is None or second.figure is None:
        return False
    if first.kind == "level":
        sizes = [(each.figure or 0) / (sum(each.usual or ()) / 2 or 1) for each in (first, second)]
    else:
        sizes = [first.figure, second.figure]
    return abs(sizes[0] - sizes[1]) <= 0.2 * max(map(abs, sizes))


def _are_swapped(first: Finding, second: Finding) -> bool:
    def middle(finding: Finding) -> Finding | None:
        return next((each for each in (finding, *finding.also) if _name(each) in ("scale", "middle")), None)

    def is_usual(finding: Finding, other: Finding) -> bool:
        low, high = other.usual or (0, 0)
        return low - (high - low) / 2 <= (finding.figure or 0) <= high + (high - low) / 2

    one, other = middle(first), middle(second)
    return bool(one and other and len(first.columns) == 1 and is_usual(one, other) and is_usual(other, one))


def _joined(cause: Finding, effect: Finding) -> Finding:
    """A cause that befell another column too names it."""
    joined = _with(cause, effect)
    if not cause.columns or not effect.columns or _name(effect) in _OF_PAIRS or _name(cause) == "gone":
        return joined
    columns = tuple(dict.fromkeys(cause.columns + effect.columns))
    if _are_swapped(cause, effect):
        return replace(joined, columns=columns, says=f"{columns[0]} and {columns[1]} seem swapped: {cause.says}")
    return replace(joined, columns=columns)
