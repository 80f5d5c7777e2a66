"""Reading a batch into its tally, block by block, on this machine or on the workers of a Dask cluster."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from unseen.changes.history.periods import BatchReader
from unseen.changes.history.tally import Tally
from unseen.changes.history.watch import Watch
from unseen.errors import EmptyTableError
from unseen.files.blocks import block_rows
from unseen.files.parquet_pieces import Pieces
from unseen.limits import Limits
from unseen.parallel.blocks import map_blocks

if TYPE_CHECKING:
    from distributed import Client

    from unseen.files.parquet import Piece

_PIECE_ROWS = 1 << 20


def tally_of(reader: BatchReader, watch: Watch, reading: Mapping[str, Any], client: "Client | None" = None) -> Tally:
    """Workers read Parquet for themselves. Any other rows are tallied here, which costs less than sending them."""
    tally = Tally()
    try:
        pieces = None if client is None or reader.path is None else Pieces.open(reader.path, **reading)
    except EmptyTableError:
        return tally
    if pieces is None:
        for block in reader.blocks():
            tally.add(block, watch)
        return tally
    plan = _Plan(pieces, watch)
    with closing(map_blocks(_Plan.tally_of, plan, pieces.split(_PIECE_ROWS), Limits(), client=client)) as parts:
        for part in parts:
            tally.merge(part)
    return tally


@dataclass(frozen=True, eq=False)
class _Plan:
    """All that goes to each worker once."""

    pieces: Pieces
    watch: Watch

    def tally_of(self, piece: "Piece", limits: Limits) -> Tally:
        tally = Tally(piece.before, piece.before)
        for block in self.pieces.blocks(piece, block_rows(None, len(self.watch.columns))):
            tally.add(block, self.watch)
            limits.report(len(tally), len(piece))
        return tally
