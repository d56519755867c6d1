"""The two kinds of schedule."""

import queue
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from consumer.settings import Schedule
from consumer.windows.rows import Edit, Rows, delete, put, rows_of
from consumer.windows.view import View
from consumer.windows.windows import Due, Windows
from consumer.worker.answering import Answerer, Question
from consumer.worker.outbox import Outbox

PATIENCE_SECONDS = 0.05
BACKLOG_PATIENCE_SECONDS = 0.25


class OwedResults:
    """`every_panes`: windows that are due, mined in order.

    Each is a row, with its trees, from the commit that makes it due to the one that publishes it.
    So input and requests go on while it is mined, and no crash can skip or repeat it.
    """

    def __init__(self, schedules: Sequence[Schedule], rows: Rows) -> None:
        self._queue: queue.SimpleQueue[tuple[int, Due, float]] = queue.SimpleQueue()
        self._next_number = 0
        self.outdated: list[Edit] = []
        """Deletes what was owed to a schedule that has gone."""
        by_id = {schedule.id: schedule for schedule in schedules if schedule.every_panes}
        owed = sorted(rows_of(rows, "owed"), key=lambda found: found[0])
        for (number,), (id, key, description, pane_sizes), row in owed:
            self._next_number = number + 1
            if id not in by_id:
                self.outdated.append(delete(("owed", number)))
                continue
            trees = iter(row.trees)
            view = View([tuple(islice(trees, size)) for size in pane_sizes], description)
            self._queue.put((number, Due(by_id[id], key, view), time.monotonic()))

    def __len__(self) -> int:
        return self._queue.qsize()

    def add(self, due: Due) -> Edit:
        """Queue it, and return the edit that records the debt."""
        number, view = self._next_number, due.view.behind(len(self))
        self._next_number += 1
        self._queue.put((number, due._replace(view=view), time.monotonic()))
        fields = (due.schedule.id, due.key, view.description, list(map(len, view.panes)))
        return put(("owed", number), fields, [tree for pane in view.panes for tree in pane])

    def run(self, answerer: Answerer, outbox: Outbox, stopping: threading.Event) -> None:
        while not stopping.is_set():
            with suppress(queue.Empty):
                number, (schedule, key, view), since = self._queue.get(timeout=0.1)
                question = Question(schedule.id, key, schedule.query, since, schedule)
                answer = answerer.answer(question, view, "every_panes")
                answer.edits.append(delete(("owed", number)))
                outbox.put_answer(
                    answer, BACKLOG_PATIENCE_SECONDS if len(self) else PATIENCE_SECONDS
                )


def run_timers(
    schedules: Sequence[Schedule],
    windows: Windows,
    answerer: Answerer,
    outbox: Outbox,
    stopping: threading.Event,
) -> None:
    """`every_seconds`: mines the newest windows. Beats that pass meanwhile are dropped."""
    timers = [(each, each.every_seconds) for each in schedules if each.every_seconds]
    beats = [time.monotonic() + seconds for _, seconds in timers]
    while timers and not stopping.wait((beat := min(beats)) - time.monotonic()):
        place = beats.index(beat)
        schedule, seconds = timers[place]
        for key in windows.all_keys():
            if (view := windows.view(key)) and not stopping.is_set():
                question = Question(schedule.id, key, schedule.query, beat, schedule)
                outbox.put_answer(
                    answerer.answer(question, view, "every_seconds"), PATIENCE_SECONDS
                )
        beats[place] += ((time.monotonic() - beat) // seconds + 1) * seconds
