"""At `limits.window_bytes`, a worker goes on whenever memory can be freed."""

import random
import re
from pathlib import Path

from tests.support.deployment import wait_for_baskets

ALL = {"kind": "frequent", "min_count": 1}
START = 1_600_000_000_000


def distinct_baskets(count):
    pick = random.Random(0)
    return [[pick.randbytes(25).hex()] for _ in range(count)]


def test_only_a_window_that_does_not_fit_stays_paused_and_nothing_is_lost(deploy):
    deployment = deploy(window={"panes": 1, "pane_baskets": 3000}, limits={"window_bytes": 50_000})
    deployment.send(distinct_baskets(2000))
    worker = deployment.start()
    worker.wait_until(lambda: "over limits.window_bytes" in worker.log(), 180)
    assert deployment.ask(ALL)["status"] == "ok"
    deployment.send([["a"]] * 1000)
    worker.wait_until(lambda: worker.metrics()["panemine_lag"] >= 1000)
    assert worker.metrics()["panemine_window_full"] == 1
    assert worker.stop() == 0
    deployment.configure(limits={})
    worker = deployment.start()
    worker.wait_until(lambda: worker.metrics().get("panemine_window_baskets") == 3000, 180)


def test_an_open_panes_text_becomes_trees(deploy):
    deployment = deploy(window={"panes": 1, "pane_baskets": 1000}, limits={"window_bytes": 50_000})
    worker = deployment.start()
    for baskets in range(200, 1001, 200):
        deployment.send([["a" * 200]] * 200)
        wait_for_baskets(worker, baskets)
    assert deployment.ask(ALL)["patterns"][0]["count"] == 1000


def test_a_record_that_moves_time_on_is_read_and_frees_the_window(deploy):
    window = {"panes": 1, "pane_seconds": 10, "grace_seconds": 0}
    deployment = deploy(window=window, limits={"window_bytes": 100_000})
    deployment.send(distinct_baskets(3000), timestamp=START)
    worker = deployment.start()
    worker.wait_until(lambda: worker.metrics().get("panemine_window_full") == 1, 180)
    deployment.send([["later"]] * 1000, timestamp=START + 25_000)
    wait_for_baskets(worker, 4000)
    worker.wait_until(lambda: worker.metrics()["panemine_window_full"] == 0)


def test_keys_expire_while_input_waits_for_memory(deploy):
    window = {"panes": 1, "pane_baskets": 9, "per_key": True, "key_expiry_seconds": 0.5}
    deployment = deploy(window=window, limits={"window_bytes": 500_000})
    deployment.send([["a"]] * 3000, keys=list(map(str, range(3000))))
    worker = deployment.start()
    wait_for_baskets(worker, 3000)
    assert "over limits.window_bytes" in worker.log()


def test_large_messages_that_compress_to_nothing_are_not_all_unpacked_at_once(deploy):
    deployment = deploy(2)
    deployment.producer = deployment.new_producer(**{"compression.type": "zstd"})
    for _ in range(4):
        deployment.send([b'{"items": ["a"], "padding": "%s"}' % (b"x" * 500_000)] * 500)
    worker = deployment.start()
    wait_for_baskets(worker, 2000)
    status = Path(f"/proc/{worker.pid}/status").read_text()
    assert int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) < 800_000
