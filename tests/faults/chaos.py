"""The faults. Each leaves a worker running that has since made progress."""

import os
import random
import signal
import sys
import time

import pytest

from tests.faults.saboteur import MOMENTS
from tests.support.processes import wait_for
from tests.support.tools import ROOT

ROUNDS = int(os.environ.get("PANEMINE_TEST_FAULT_ROUNDS", "1"))
COMMITS = "panemine_publishing_seconds_count"

seeds = pytest.mark.parametrize("seed", range(ROUNDS))


def saboteur(moment, times=1):
    command = (sys.executable, "-m", "tests.faults.saboteur", moment, times, "worker")
    return {"command": command, "cwd": ROOT}


class Chaos:
    def __init__(self, deployment, seed):
        self._deployment = deployment
        self._random = random.Random(seed)

    def working(self, worker=None):
        """A worker, new unless given, once it has made some more commits."""
        worker = worker or self._deployment.start()
        before = worker.metrics().get(COMMITS, 0)
        worker.wait_until(lambda: worker.metrics().get(COMMITS, 0) >= before + 3, 240, "commits")
        return worker

    def kill(self, worker):
        time.sleep(self._random.uniform(0, 0.7))
        worker.kill()

    def kill_at_random(self):
        self.kill(self.working())

    def kill_at(self, moment):
        worker = self._deployment.start(**saboteur(moment, self._random.randint(2, 12)))
        assert worker.wait(240) == -signal.SIGKILL, worker.log()

    def kill_at_each_moment(self):
        for moment in self._random.sample(MOMENTS, len(MOMENTS)):
            self.kill_at(moment)

    def kill_in_mid_commit(self):
        self.kill_at(self._random.choice(MOMENTS[:3]))

    def freeze_until_replaced(self, owner):
        """Returns the owner that was frozen, awake again, and the standby that took over."""
        standby = self._deployment.start().wait_ready()
        if standby.metrics()["panemine_owner"]:  # a busy machine can time a session out early
            owner, standby = standby, owner
        time.sleep(self._random.uniform(0, 0.3))
        owner.signal(signal.SIGSTOP)
        self.working(standby)
        owner.signal(signal.SIGCONT)
        owner.wait_until(lambda: "gave up shard" in owner.log(), 120, "the frozen owner to notice")
        self._any_working(owner, standby)
        return owner, standby

    def restart_broker(self, worker):
        broker = self._deployment.broker
        self._random.choice([broker.stop, broker.process.kill])()
        worker.wait_until(lambda: worker.get("/readyz")[0] == 503, what="not ready")
        assert worker.get("/healthz")[0] == 200
        broker.start()
        self.working(worker)

    def _any_working(self, *workers):
        def commits():
            return sum(worker.metrics().get(COMMITS, 0) for worker in workers)

        before = commits()
        wait_for(lambda: commits() >= before + 3, 120, "the shard to have a working owner")
