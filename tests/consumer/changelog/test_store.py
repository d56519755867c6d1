import base64
import json
from pathlib import Path

import pytest

from consumer.changelog import frames
from consumer.changelog.store import JOURNAL_SLACK_BYTES, Store
from consumer.settings import Schedule
from consumer.worker.moves import Moves
from consumer.worker.scheduling import OwedResults
from tests.support.core import Core, content

SCHEDULE = Schedule(id="top", every_panes=1, query={"kind": "closed", "top_k": 1})


def filled_core():
    core = Core(panes=2, pane_baskets=40)
    for number in range(130):
        core.write([f"item {number}", "tab\tnew\nline é"])
    core.read(0, 100)
    core.commit()
    core.read(0)
    core.commit()
    return core


def test_the_live_records_follow_the_window_not_the_stream():
    core, sizes = Core(panes=2, pane_baskets=70), []
    for commit in range(600):
        for number in range(30):
            core.write([f"new {commit} {number}"])
        core.read(0)
        core.commit()
        sizes.append((sum(map(len, core.changelog.values())), core.store.row_bytes))
    stored, in_memory = map(max, zip(*sizes, strict=True))
    assert stored < JOURNAL_SLACK_BYTES
    assert in_memory < 10_000
    assert core.windows.totals.nbytes < 30_000
    assert len({key.split(b"/")[1] for key in core.changelog if key.startswith(b"tree")}) == 2


def test_any_missing_or_changed_record_is_named():
    stored = filled_core().changelog
    assert len(stored) > 8
    for key, value in stored.items():
        without = {other: kept for other, kept in stored.items() if other != key}
        harms = [without, without | {key: value[:5]}, without | {key: value[:-1]}]
        for place in (0, 2, 6, len(value) - 1):
            flipped = bytearray(value)
            flipped[place] ^= 1
            harms.append(without | {key: bytes(flipped)})
        for harmed in harms:
            with pytest.raises(frames.Damaged, match=key.decode()):
                Store.restore(harmed, 0)


def test_a_later_format_is_told_from_damage():
    payload = memoryview(b"anything")
    checksum = frames._checksum(b"manifest/0", 1, payload, version=2)
    with pytest.raises(frames.Newer, match="format version 2"):
        Store.restore({b"manifest/0": frames.HEADER.pack(2, checksum, 1) + payload}, 0)


def sample(name):
    """Samples are never rewritten: a release wrote records just like them."""
    records = json.loads(Path(__file__).with_name("samples").joinpath(name).read_text())
    return {key.encode(): base64.b64decode(value) for key, value in records.items()}


def test_version_1_count_panes_open():
    core = Core(panes=2, pane_baskets=2)
    core.changelog = sample("1-count-panes.json")
    core.restart()
    assert core.current() == [[["b", "c"], ["c", "é\t"]], [["a", "b"], ["a", "b"]]]
    assert core.described() == {
        "first_pane": 1,
        "last_pane": 2,
        "baskets": 4,
        "pending": 1,
        "start": "1970-01-01T00:00:02Z",
        "end": "1970-01-01T00:00:05Z",
        "offsets": {"0": [2, 6]},
    }
    core.log[0] = [None] * 7
    core.send(["z"])
    assert core.seen() == [(3, [[["a", "b"], ["a", "b"]], [["open"], ["z"]]])]
    (owed,) = OwedResults([SCHEDULE], core.store.rows)._queue.get()[1:2]
    assert content(owed.view) == [[["a"], ["b"]]]
    assert Moves([SCHEDULE], core.store.rows)._last == {(None, "top"): [b'["a"]']}


def test_version_1_time_panes_of_line_items_for_each_key_open():
    core = Core(gap=2, panes=2, pane_seconds=10, grace_seconds=0, per_key=True)
    core.changelog = sample("1-time-panes.json")
    core.restart()
    assert core.current("k") == [[["a", "b"]]]
    core.log[0] = [None] * 4
    core.send(["e"], 14_500, key="k", id="3")
    core.send(["end"], 20_000, key="k", id="4")
    assert core.seen("k") == [(1, [[["a", "b"]], [["c"], ["d", "e"]]])]
