"""What the speed benchmarks share."""

import multiprocessing
import os
import platform
import time
from pathlib import Path

from unseen.limits import kernel


def hardware():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    model = next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), platform.machine())
    software = f"{platform.system()}, Python {platform.python_version()}"
    return f"{model}, {os.cpu_count()} processors, kernel {kernel()}, {software}"


def timed(call, *args, repeat=1, **kwargs):
    """The call's result, and its least time in seconds."""
    seconds = []
    for _ in range(repeat):
        start = time.perf_counter()
        result = call(*args, **kwargs)
        seconds.append(time.perf_counter() - start)
    return result, min(seconds)


def within(seconds, call, *args):
    """The call's result, from a process of its own; None if that has not ended in time."""
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            return pool.apply_async(call, args).get(seconds)
        except multiprocessing.TimeoutError:
            return None


def table_paths(arguments):
    """The files named, and the CSV files in the folders named."""
    return [
        file for path in map(Path, arguments) for file in (sorted(path.glob("*.csv*")) if path.is_dir() else [path])
    ]
