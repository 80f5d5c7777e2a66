"""The tally of a batch, which has a bounded size, and is the same however the batch was cut into blocks.

Gaps, stray cells and repeats are counted in all the rows. All else is measured on a sample, which a row joins by its
position alone. Chance in so large a sample is smaller than any change that is worth a finding.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from unseen.changes.history.sketch import Sketch
from unseen.changes.history.watch import Watch
from unseen.changes.row_hashes import mixed
from unseen.tables.table import Table, concat

SAMPLED_ROWS = 10_000


def lots(positions: NDArray[np.int64]) -> NDArray[np.float64]:
    """A number from 0 to 1 for each position, as if drawn at random."""
    return (mixed(positions.astype(np.uint64) + np.uint64(1)) >> np.uint64(11)) / 2.0**53


@dataclass(eq=False)
class Tally:
    """Some consecutive rows of a batch.

    Attributes:
        start, end: The positions of its first row in the batch, and of the row after its last.
        row_sketches, digests: By each way of hashing a row, the sketch and the sum of the hashes.
        key_sketches: The sketch of each key. It is never saved.
    """

    start: int = 0
    end: int = 0
    names: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    missing: Counter[str] = field(default_factory=Counter)
    strays: Counter[str] = field(default_factory=Counter)
    row_sketches: dict[str, Sketch] = field(default_factory=dict)
    digests: dict[str, int] = field(default_factory=dict)
    key_sketches: dict[str, Sketch] = field(default_factory=dict)
    _sampled: list[tuple[Table, NDArray[np.int64]]] = field(default_factory=list)

    def __len__(self) -> int:
        return self.end - self.start

    def add(self, block: Table, watch: Watch) -> None:
        """Takes in the next rows."""
        self.names, self.notes = block.names, tuple(dict.fromkeys(self.notes + block.notes))
        if not len(block):
            return
        hashes = {}
        for each in watch.among(block.names):
            hashes[each.name], missing, stray = each.hashes(block)
            self.missing[each.name] += int(np.count_nonzero(missing))
            self.strays[each.name] += int(np.count_nonzero(stray))
            if each.use == "key":
                self.key_sketches.setdefault(each.name, Sketch()).add(hashes[each.name][~missing])
        for part, rows in watch.row_hashes(block, hashes).items():
            self.row_sketches.setdefault(part, Sketch()).add(rows)
            self.digests[part] = (self.digests.get(part, 0) + int(mixed(rows).sum())) % 2**64
        positions = np.arange(self.end, self.end + len(block))
        self.end += len(block)
        self._sampled.append(self._thinned(block, positions))
        self._bound()

    def merge(self, later: Self) -> None:
        """Takes in the tally of the next rows."""
        self.end, self.names = later.end, later.names
        self.notes = tuple(dict.fromkeys(self.notes + later.notes))
        self.missing.update(later.missing)
        self.strays.update(later.strays)
        for own, theirs in ((self.row_sketches, later.row_sketches), (self.key_sketches, later.key_sketches)):
            for name, sketch in theirs.items():
                own.setdefault(name, Sketch()).merge(sketch)
        self.digests = {part: (self.digests.get(part, 0) + each) % 2**64 for part, each in later.digests.items()}
        self._sampled += later._sampled
        self._bound()

    def sample(self) -> Table:
        """About `SAMPLED_ROWS` rows in their order, or all if there are no more."""
        parts = [self._thinned(*each) for each in self._sampled]
        parts = [each for each in parts if len(each[1])] or parts[:1]
        self._sampled = [(concat([table for table, _ in parts]), np.concatenate([rows for _, rows in parts]))]
        return self._sampled[0][0]

    def _thinned(self, table: Table, positions: NDArray[np.int64]) -> tuple[Table, NDArray[np.int64]]:
        """The rows that the sample would hold if the batch ended here. A longer batch holds only some of them."""
        kept = np.flatnonzero(lots(positions) * self.end < SAMPLED_ROWS)
        return (table, positions) if len(kept) == len(table) else (table.rows_at(kept), positions[kept])

    def _bound(self) -> None:
        if sum(len(rows) for _, rows in self._sampled) > 2 * SAMPLED_ROWS:
            self.sample()
