"""The two threads that mine for schedules, one for each kind of trigger."""

import time
from contextlib import suppress

from consumer.settings import Schedule
from consumer.worker.answering import Answer, Answerer, Question
from consumer.worker.outbox import Outbox
from consumer.worker.owned import OwnedShard, OwnedShards
from consumer.worker.services import Services
from consumer.worker.threads import ThreadGroup
from miner import Cancelled

# How long a result may wait to share its commit.
TIMEOUT_SECONDS, BACKLOG_TIMEOUT_SECONDS = 0.05, 0.25
LOOK_SECONDS = 0.1


class Scheduler:
    def __init__(
        self, services: Services, owned: OwnedShards, answerer: Answerer, outbox: Outbox
    ) -> None:
        self._owned, self._answerer, self._outbox = owned, answerer, outbox
        self._longest = services.settings.limits.timeout_seconds

    def mine_pending(self, threads: ThreadGroup) -> None:
        """`every_panes`, and an added schedule's first result: each shard's in order, in turns."""
        while not threads.stopping.is_set():
            threads.expect(self._longest)
            self._owned.has_due.wait(LOOK_SECONDS)
            self._owned.has_due.clear()
            shards = list(self._owned.all)
            while shards and not threads.stopping.is_set():
                shards = [shard for shard in shards if self._mine_next(shard, threads)]
                if self._owned.has_due.is_set():
                    break

    def run_timers(self, threads: ThreadGroup) -> None:
        """`every_seconds`: mines the newest windows. Beats that pass meanwhile are dropped."""
        beats: dict[tuple[str, float], float] = {}
        while not threads.stopping.wait(
            min([LOOK_SECONDS, *(b - time.monotonic() for b in beats.values())])
        ):
            threads.expect(self._longest)
            timers: dict[tuple[str, float], list[tuple[OwnedShard, Schedule]]] = {}
            for shard in self._owned.all:
                for each in shard.state.schedules:
                    if each.every_seconds:
                        timers.setdefault((each.id, each.every_seconds), []).append((shard, each))
            beats = {timer: beats.get(timer) or _next_beat(timer[1]) for timer in timers}
            for (id, seconds), beat in beats.items():
                if beat <= time.monotonic():
                    for shard, schedule in timers[id, seconds]:
                        self._mine_newest(shard, schedule, beat, threads)
                    beats[id, seconds] += ((time.monotonic() - beat) // seconds + 1) * seconds

    def _mine_next(self, shard: OwnedShard, threads: ThreadGroup) -> bool:
        """Returns whether the shard had a window due."""
        if shard.leaving.is_set() or (taken := shard.state.take_due()) is None:
            return False
        (row, since, _), schedule, view = taken
        query = schedule.query if schedule else None
        question = Question(row.schedule, row.key, query, since, True)
        threads.expect(self._longest)
        with suppress(Cancelled):
            answer = Answer(question, [])
            if schedule:
                answer = self._answerer.answer(shard, question, view, shard.leaving, schedule)
            answer.serial = row.serial
            timeout = BACKLOG_TIMEOUT_SECONDS if shard.state.has_due else TIMEOUT_SECONDS
            self._outbox.put_answer(shard, answer, timeout)
        return True

    def _mine_newest(
        self, shard: OwnedShard, schedule: Schedule, beat: float, threads: ThreadGroup
    ) -> None:
        with suppress(Cancelled):
            for key in shard.state.window_keys():
                threads.expect(self._longest)
                if (view := shard.state.view(key)) and not shard.state.has_pending(schedule.id):
                    question = Question(schedule.id, key, schedule.query, beat, True)
                    answer = self._answerer.answer(shard, question, view, shard.leaving, schedule)
                    self._outbox.put_answer(shard, answer, TIMEOUT_SECONDS)


def _next_beat(seconds: float) -> float:
    """Beats count from the epoch, or restarts could put a daily one off for ever."""
    return time.monotonic() + seconds - time.time() % seconds
