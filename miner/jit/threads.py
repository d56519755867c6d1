"""The threads that queries share."""

import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from pathlib import Path
from typing import TypeVar

Part = TypeVar("Part")
Value = TypeVar("Value")

# Threads start only when needed. There may be many, so that no query waits for another's.
_MOST_THREADS = 1024


@cache
def usable_cores() -> int:
    """The cores that this process may run on, within its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    try:
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
    except (OSError, ValueError):  # no such file, or a quota of "max"
        return cores or 1
    return min(cores or 1, math.ceil(quota / period))


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, as threads do not survive a fork."""
    return ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="miner")


def start(work: Callable[[Part], Value], part: Part) -> Future[Value]:
    return _pool(os.getpid()).submit(work, part)


def side_by_side(work: Callable[[Part], Value], parts: Sequence[Part]) -> list[Value]:
    """Do the first part on this thread, and each other one on a thread of its own."""
    if len(parts) <= 1:
        return [work(part) for part in parts]
    others = [start(work, part) for part in parts[1:]]
    try:
        return [work(parts[0]), *(other.result() for other in others)]
    except BaseException:
        wait(others)
        raise


def even_ranges(size: int, parts: int) -> list[tuple[int, int]]:
    return [(size * part // parts, size * (part + 1) // parts) for part in range(parts)]
