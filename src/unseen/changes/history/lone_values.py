"""A text that only one row has had may be a name, a remark or a key that strayed into a category.

So a history holds a short hash in its place, until a later batch has the text too. Batches are judged as if it held the
text.
"""

from collections.abc import Sequence
from dataclasses import replace

from unseen.changes.history.snapshot import Snapshot
from unseen.changes.history.watch import Watch
from unseen.changes.row_hashes import text_hash
from unseen.tables.table import Table

_HASHED = "\0"


def with_batch(past: Sequence[Snapshot], batch: Snapshot) -> list[Snapshot]:
    """The past and then the batch, as they are kept."""
    for name, column in batch.columns.items():
        if column.reading != "text" or not column.values:
            continue
        texts = {_hashed(text): text for text in column.values}
        past = [_renamed(each, name, texts) for each in past]
        known = set[str]().union(*(each.columns[name].values for each in past if name in each.columns))
        lone = [text for text, share in column.values.items() if round(share * column.count) == 1 and text not in known]
        batch = _renamed(batch, name, {text: _hashed(text) for text in lone})
    return [*past, batch]


def with_values_of(sample: Table, watch: Watch, past: Sequence[Snapshot]) -> list[Snapshot]:
    """The past, with those texts in place of their hashes that some rows of a new batch have."""
    found = list(past)
    for column in watch.among(sample.names):
        held = (value for each in found if (own := each.columns.get(column.name)) for value in own.values)
        if column.reading == "text" and any(str(value).startswith(_HASHED) for value in held):
            cells = column.cells(sample)
            texts = {_hashed(text): text for text in set(cells.kept[cells.valid])}
            found = [_renamed(each, column.name, texts) for each in found]
    return found


def _hashed(text: str) -> str:
    return f"{_HASHED}{text_hash(text) >> 24:010x}"


def _renamed(batch: Snapshot, name: str, names: dict[str, str]) -> Snapshot:
    column = batch.columns.get(name)
    if column is None or names.keys().isdisjoint(column.values):
        return batch
    values = {names.get(value, value): share for value, share in column.values.items()}
    return replace(batch, columns=batch.columns | {name: replace(column, values=values)})
