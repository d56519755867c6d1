"""Shares one walk between threads.

While a thread is idle, the busy walkers pause often, and one of them splits off half of its
shallowest remaining branches. So a short walk never leaves the caller's thread, and a lopsided
one still keeps every thread busy.
"""

import threading
from concurrent.futures import Future

from miner.budget import Budget
from miner.jit import threads
from miner.search import walkers
from miner.search.collecting import Collector
from miner.search.state import Root, Walker
from miner.search.walk import advance

_EFFORT_BETWEEN_CHECKS = 10_000_000
# Handing work over takes a few tenths of a millisecond, so the last scraps are not worth it.
_EFFORT_BEFORE_SHARING = 1_500_000
_EFFORT_WHILE_IDLE = _EFFORT_BEFORE_SHARING // 2
_EFFORT_OF_A_TID = 10


class ParallelSearch:
    def __init__(
        self, root: Root, collector: Collector, budget: Budget, threads_to_use: int
    ) -> None:
        self._root, self._collector, self._budget = root, collector, budget
        self._goal = root.goal[0]
        self._lock = threading.Lock()
        self._helpers: list[Future[None]] = []
        self._failures: list[BaseException] = []
        self._idle = threads_to_use
        # Spent since a thread fell idle. What is sure to come counts, so long walks split at once.
        self._effort = len(root.tids) * _EFFORT_OF_A_TID

    def run(self, walker: Walker) -> None:
        """Walk to the end, or until the collector has enough. No thread outlives the call."""
        self._change_idle(-1)
        if self._idle and self._effort >= _EFFORT_BEFORE_SHARING:
            self._goal["pause_after"] = 1
        self._work(walker)
        for helper in self._helpers:  # a helper adds its own helpers before it ends
            while not helper.done():
                try:
                    helper.result()
                except BaseException as interruption:
                    self._failures.append(interruption)
        try:
            if self._failures:
                raise self._failures[0]
        finally:
            self._failures.clear()  # their tracebacks lead back here, and to all the walk's arrays

    def _work(self, walker: Walker) -> None:
        try:
            self._walk(walker)
        except BaseException as failure:
            self._failures.append(failure)
        with self._lock:
            self._effort = 0
            self._change_idle(+1)

    def _walk(self, walker: Walker) -> None:
        root, collector = self._root, self._collector
        while not self._failures:
            spare = advance(root, walker)
            with self._lock:
                collector.add(walkers.output(walker))
                self._goal["floor"] = collector.floor
                if walker.progress[0]["depth"] < 0 or collector.has_enough():
                    return
                self._effort += min(int(walker.progress[0]["effort"]), _EFFORT_WHILE_IDLE)
                if self._idle and spare >= 0 and self._effort >= _EFFORT_BEFORE_SHARING:
                    self._change_idle(-1)
                    other = walkers.split(root, walker, spare, collector.block_size())
                    self._helpers.append(threads.start(self._work, other))
            self._budget.check_time()
            walker = walkers.grown(root, walker, self._budget)
            walker = walkers.with_room_for(walker, collector.block_size())

    def _change_idle(self, change: int) -> None:
        self._idle += change
        self._goal["pause_after"] = _EFFORT_WHILE_IDLE if self._idle else _EFFORT_BETWEEN_CHECKS
