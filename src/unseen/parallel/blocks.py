"""The ordered map over blocks, and the size of a block.

A block is some consecutive rows, or column sets, that are worked on together. Its result does not depend on where that
happens, so callers differ only in the `client` that they pass.
"""

from collections.abc import Generator, Iterable
from typing import TYPE_CHECKING

from unseen.limits import Limits
from unseen.parallel.threads import AnyBlock, BlockResult, Common, Work, map_in_turn, map_overlapping

if TYPE_CHECKING:
    from distributed import Client

_LEAST_ROWS, _MOST_ROWS = 32, 16_384
_MOST_CELLS = 500_000
_BLOCKS_FOR_A_CLUSTER = 256


def block_rows(width: int, spread: int | None = None) -> int:
    """Enough rows to repay the cost of each column, and few enough to be small beside the interpreter's memory.

    Args:
        width: The number of columns.
        spread: The number of rows to spread over a cluster, if they are for one.
    """
    most = min(_MOST_ROWS, _MOST_CELLS // max(width, 1))
    return max(_LEAST_ROWS, most if spread is None else spread_rows(spread, most))


def spread_rows(rows: int, most: int) -> int:
    """Few enough of these rows that a short table, whose rows may be hard, still keeps many workers busy."""
    return min(most, rows // _BLOCKS_FOR_A_CLUSTER)


def map_blocks(
    work: Work[Common, AnyBlock, BlockResult],
    shared: Common,
    blocks: Iterable[AnyBlock],
    limits: Limits,
    *,
    client: "Client | None" = None,
    overlap: bool = False,
) -> Generator[BlockResult]:
    """`work(shared, block, limits)` for each block, in order, with a bounded number under way.

    Progress counts the lengths of the blocks. Closing the generator stops the searches that are running. Wherever it
    runs, the work names options in its errors as the caller's own thread would.

    Args:
        shared: What all blocks need. It must not change, since a cluster's workers get it once and keep it.
        blocks: On a cluster, those of a list get equal shares of the time limit. Otherwise the first come first.
        client: A `distributed.Client`, whose workers then do the work.
        overlap: Whether blocks may overlap if there are several threads. All long work must then report its progress.

    Raises:
        ConnectionError: If the scheduler is lost, or stays without workers.
    """
    if client is not None:
        from unseen.parallel.dask import map_on_cluster

        return map_on_cluster(client, work, shared, blocks, limits)
    return (map_overlapping if overlap and limits.threads > 1 else map_in_turn)(work, shared, blocks, limits)
