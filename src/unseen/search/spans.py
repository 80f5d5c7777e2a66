"""How many rows make a block, and how many a task. No size depends on the machine or on the cluster."""

_BLOCK_ROWS, _BLOCK_CELLS = 2048, 500_000
_LEAST_ROWS = 32
_TASKS = 256


def block_rows(width: int) -> int:
    """Enough rows to spread the cost of each column, and few enough to be small beside the interpreter's memory."""
    return max(_LEAST_ROWS, min(_BLOCK_ROWS, _BLOCK_CELLS // max(width, 1)))


def task_rows(rows: int, most: int) -> int:
    """Few enough rows that a short table, whose rows may be hard, still keeps many workers busy."""
    return max(_LEAST_ROWS, min(most, rows // _TASKS))
