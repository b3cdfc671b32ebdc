"""Timing and printing that the benchmarks share."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil


def measure_best_time(function: Callable[[], object], repeats: int = 3) -> float:
    """Return the minimum wall time of `repeats` calls of `function`, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def run_command(command: Sequence[str | Path], **options) -> tuple[float, float]:
    """Return a command's wall seconds, and the peak memory of all its processes together in MB.

    Memory is sampled five times a second. Pages that processes share are counted once.
    """
    start, peak = time.perf_counter(), 0
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, **options)
    root = psutil.Process(process.pid)
    while process.returncode is None:
        with suppress(psutil.NoSuchProcess):
            processes = [root, *root.children(recursive=True)]
            peak = max(peak, sum(child.memory_full_info().pss for child in processes))
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.2)
    if process.returncode:
        sys.exit(f"failed: {command}")
    return time.perf_counter() - start, peak / 1e6


def measure_cpu_seconds(command: Sequence[str | Path]) -> float:
    """Return the CPU seconds of all processes of a command, sampled twenty times a second.

    `resource.getrusage` would miss the jobs, which are children of the fork server.
    """
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    seconds = {}
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            for member in [process, *process.children(recursive=True)]:
                seconds[member.pid] = sum(member.cpu_times()[:2])
        time.sleep(0.05)
    if process.returncode:
        sys.exit(f"failed: {command}")
    return sum(seconds.values())


def get_data_directory() -> Path:
    """Return the directory of public data sets."""
    if "ETHOMINE_DATA" not in os.environ:
        sys.exit("Set ETHOMINE_DATA to the directory of public data sets.")
    return Path(os.environ["ETHOMINE_DATA"])


def print_table(rows: Sequence[dict[str, object]] | pd.DataFrame) -> None:
    """Print rows as a Markdown table."""
    table = pd.DataFrame(rows).astype(object)
    table = table.where(table.notna(), None)
    print(table.to_markdown(index=False, floatfmt=".4g"), end="\n\n", flush=True)
