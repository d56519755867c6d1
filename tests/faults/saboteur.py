"""`panemine worker`, but it kills itself at a moment too brief to hit from outside.

Usage: python -m tests.faults.saboteur MOMENT N worker --config FILE
It dies the Nth time that the moment comes. The moment `leak` breaks the commit on purpose, and
`hold` waits in mid-commit for as long as the file that HOLD names exists.
"""

import os
import signal
import sys
from itertools import count
from pathlib import Path

from confluent_kafka import Producer

from consumer.changelog.reader import ChangelogReader
from consumer.commands import main
from consumer.kafka.transactions import Transactions
from consumer.panes.count_panes import CountPanes
from tests.support.processes import wait_for

MOMENTS = ("offsets-sent", "records-sent", "committed", "mid-restore")


def sabotage(moment, times):
    arrivals = count(1)

    def arrive(now):
        if now == moment and next(arrivals) >= times:
            os.kill(os.getpid(), signal.SIGKILL)

    def until_done(self, call, *arguments, original=Transactions._until_done):
        if call.__name__ == "commit_transaction":
            self._producer.flush(10)
            arrive("records-sent")
        original(self, call, *arguments)
        after = {"_send_offsets": "offsets-sent", "commit_transaction": "committed"}
        arrive(after.get(call.__name__))

    def read_live(self, shards, original=ChangelogReader.read_live):
        original(self, shards)
        os.kill(os.getpid(), signal.SIGKILL)

    def seal(self, closed, original=CountPanes._seal):
        original(self, closed)
        for _ in closed:
            arrive("pane-sealed")

    Transactions._until_done, CountPanes._seal = until_done, seal
    if moment == "mid-restore":
        ChangelogReader.read_live = read_live


def leak_results():
    """Publish results outside the transaction, and die just after: they will come again."""
    producer = Producer({"bootstrap.servers": os.environ["LEAK_TO"]})

    def commit(self, records, *arguments, original=Transactions.commit):
        if results := [record for record in records if record.topic.endswith(".patterns")]:
            for result in results:
                producer.produce(result.topic, result.value, result.key)
            producer.flush(30)
            os.kill(os.getpid(), signal.SIGKILL)
        return original(self, records, *arguments)

    Transactions.commit = commit


def hold_a_full_commit():
    """Once, stop short of committing what has reached output, dead letters and changelog alike.

    It dies in the next commit, when that has reached the changelog alone.
    """
    hold, state = Path(os.environ["HOLD"]), {"topics": set(), "held": False, "doomed": False}

    def commit(self, records, *arguments, original=Transactions.commit):
        state["topics"], state["doomed"] = {record.topic for record in records}, state["held"]
        return original(self, records[-1:] if state["doomed"] else records, *arguments)

    def until_done(self, call, *arguments, original=Transactions._until_done):
        if call.__name__ == "commit_transaction":
            self._producer.flush(60)
            if state["doomed"]:
                os.kill(os.getpid(), signal.SIGKILL)
            if len(state["topics"]) == 3 and not state["held"]:
                state["held"] = True
                hold.touch()
                wait_for(lambda: not hold.exists(), 240)
        original(self, call, *arguments)

    Transactions.commit, Transactions._until_done = commit, until_done


if __name__ == "__main__":
    moment, times = sys.argv.pop(1), int(sys.argv.pop(1))
    special = {"leak": leak_results, "hold": hold_a_full_commit}
    special[moment]() if moment in special else sabotage(moment, times)
    main()
