"""What the speed benchmarks share: one way to time a call, to run a program, and to read the peak of memory."""

import multiprocessing
import os
import platform
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from unseen.limits import kernel

COMMAND = "from unseen.cli import main; main()"
"""The program that `unseen` runs."""

_KEEP_STATUS = "import atexit, sys\natexit.register(lambda: open({!r}, 'w').write(open('/proc/self/status').read()))\n"


class Cost(NamedTuple):
    """What a process took, and what it printed."""

    seconds: float
    megabytes: float
    output: str


def hardware():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    model = next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), platform.machine())
    software = f"{platform.system()}, Python {platform.python_version()}"
    return f"{model}, {os.cpu_count()} processors, kernel {kernel()}, {software}"


def processor_time():
    """With that of the child processes that have ended."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def timed(call, *args, repeat=1, enough=3, clock=processor_time, **kwargs):
    """The call's result, and its least time in seconds. It is not repeated once the runs have taken `enough`."""
    seconds = []
    while len(seconds) < repeat and sum(seconds) < enough:
        start = clock()
        result = call(*args, **kwargs)
        seconds.append(clock() - start)
    return result, min(seconds)


def peak_megabytes(status="/proc/self/status"):
    """The most memory that this process has held. Linux only: `getrusage` would count the parent's too."""
    return int(Path(status).read_text().split("VmHWM:")[1].split()[0]) / 1024


def program(code, *args, repeat=1):
    """The `Cost` of Python code in a new process, start-up included."""
    with tempfile.NamedTemporaryFile() as status:
        command = [sys.executable, "-c", _KEEP_STATUS.format(status.name) + code, *map(str, args)]
        done, seconds = timed(subprocess.run, command, capture_output=True, text=True, repeat=repeat)
        if done.returncode:
            sys.exit(done.stderr)
        return Cost(seconds, peak_megabytes(status.name), done.stdout.strip())


def measure(title, code, *args, quiet=False):
    """Prints the cost of a program, with its output unless `quiet`. Returns its seconds and megabytes."""
    seconds, megabytes, output = program(code, *args)
    print(f"{title:58}{seconds:8.2f} s{megabytes:7.0f} MB", "" if quiet else output, flush=True)
    return np.array([seconds, megabytes])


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
