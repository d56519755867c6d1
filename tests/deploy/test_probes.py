"""What /healthz and /readyz say of a real worker that is held up."""

import threading
import time

from consumer.changelog.reader import ChangelogReader
from consumer.settings import load_settings
from consumer.worker.keys import KeyPlacement
from tests.support.commands import worker_thread
from tests.support.deployment import Deployment
from tests.support.processes import free_port, http_get, wait_for

STUCK_SECONDS = 5


class Gate:
    """Holds up whoever calls a method, until it is opened."""

    def __init__(self, monkeypatch, owner, name):
        self.reached, self.opened = threading.Event(), threading.Event()
        method = getattr(owner, name)

        def held_up(*arguments):
            self.reached.set()
            self.opened.wait(120)
            return method(*arguments)

        monkeypatch.setattr(owner, name, held_up)


def test_a_long_restore_is_healthy_but_a_stuck_poll_loop_is_not(kafka, tmp_path, monkeypatch):
    monkeypatch.setattr("consumer.worker.threads.STUCK_SECONDS", STUCK_SECONDS)
    restore = Gate(monkeypatch, ChangelogReader, "read_live")
    decoding = Gate(monkeypatch, KeyPlacement, "check")
    port = free_port()
    with (
        Deployment(kafka, tmp_path, metrics={"port": port}) as shop,
        worker_thread(load_settings(shop.config)),
    ):
        assert restore.reached.wait(180)
        time.sleep(STUCK_SECONDS + 1)
        assert http_get(port, "/healthz") == (200, "ok\n")
        assert http_get(port, "/readyz") == (503, "restoring shards [0]\n")
        restore.opened.set()
        wait_for(lambda: http_get(port, "/readyz") == (200, "ok\n"))

        shop.send([["bread"]])
        assert decoding.reached.wait(60)
        wait_for(lambda: http_get(port, "/healthz")[0] == 503)
        assert "stuck" in http_get(port, "/healthz")[1]
        decoding.opened.set()
        wait_for(lambda: http_get(port, "/healthz") == (200, "ok\n"))
