"""The stopwatch and the table that every benchmark uses."""

import gc
import time
from collections.abc import Callable, Iterable, Sequence
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


def timed(
    work: Callable[Arguments, Value], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> tuple[float, Value]:
    """Seconds taken, and the value.

    The garbage collector is off meanwhile: it would charge a peer that returns many small
    objects for walking over the benchmark's own data.
    """
    gc.disable()
    try:
        start = time.perf_counter()
        value = work(*args, **kwargs)
        return time.perf_counter() - start, value
    finally:
        gc.enable()


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.{2 if seconds < 0.01 else 1 if seconds < 0.1 else 0}f}"
