import base64
import json
import random
from contextlib import suppress
from pathlib import Path

import pytest

from consumer.changelog import frames
from consumer.changelog.store import JOURNAL_SLACK_BYTES, Store
from consumer.changelog.trees import AGE_SLACK_BYTES
from consumer.settings import Schedule
from miner import Query
from tests.support.core import Core

SCHEDULE = Schedule(id="top", every_panes=1, query={"kind": "closed", "top_k": 1})
FUZZ_ROUNDS = 1000
NONSENSE = [b"", b"0", b"9", b"-1", b"\xff", b"\0", b"[]", b"null", b'"', b"1e99", b"9" * 19, b"\n"]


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
        sizes.append((sum(map(len, core.changelog.values())), core.shard.size.nbytes))
    stored, in_memory = map(max, zip(*sizes, strict=True))
    assert stored < JOURNAL_SLACK_BYTES
    assert in_memory < 40_000
    assert len({key.split(b"/")[1] for key in core.changelog if key.startswith(b"tree")}) == 2


def test_a_quiet_key_does_not_hold_back_where_a_restore_starts():
    core = Core(panes=1, pane_baskets=1, per_key=True)
    core.send(["a"], key="quiet")
    for number in range(3000):
        core.send([f"{number:01000}"], key="busy")
    needed = core.written[core.store.manifest.floor :]
    assert sum(len(value or b"") for _, value in needed) < 2 * AGE_SLACK_BYTES
    core.changelog = {key: value for key, value in dict(needed).items() if value}
    core.restart()
    assert core.current("quiet") == [[["a"]]]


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
                Store.restore(harmed.copy(), 0)


@pytest.mark.parametrize("name", ["1-count-panes.json", "1-time-panes.json", "2-line-items.json"])
def test_nonsense_under_a_true_checksum_opens_or_is_called_damage(name):
    pick, stored = random.Random(0), sample(name)
    blobs = sorted({key.decode().rpartition("/")[0] for key in stored})
    refused = 0
    for _ in range(FUZZ_ROUNDS):
        data = bytearray(frames.from_records(blob := pick.choice(blobs), stored)[0])
        place = pick.randrange(len(data))
        data[place : place + pick.choice([0, 1, 1, 9])] = pick.choice(NONSENSE)
        (record,) = frames.to_records(blob, bytes(data), 10**6)
        refused += 1
        with suppress(frames.Damaged):
            Store.restore(stored | dict([record]), 0)
            refused -= 1
    assert refused > FUZZ_ROUNDS / 2


def test_a_later_format_is_told_from_damage():
    payload = memoryview(b"anything")
    checksum = frames._checksum(b"manifest/0", 1, payload, version=3)
    with pytest.raises(frames.Newer, match="format version 3"):
        Store.restore({b"manifest/0": frames.HEADER.pack(3, checksum, 1) + payload}, 0)


def sample(name):
    """Samples are never rewritten: a release wrote records just like them."""
    records = json.loads(Path(__file__).with_name("samples").joinpath(name).read_text())
    return {key.encode(): base64.b64decode(value) for key, value in records.items()}


def test_version_1_count_panes_open():
    core = Core(panes=2, pane_baskets=2)
    core.changelog, core.schedules = sample("1-count-panes.json"), [SCHEDULE]
    core.restart()
    core.restart()  # from what the migration wrote
    assert {value[0] for key, value in core.changelog.items() if b"tree" not in key} == {2}
    assert core.seen() == [(0, [[["a"], ["b"]]])]  # it was due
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
    assert core.seen()[1:] == [(3, [[["a", "b"], ["a", "b"]], [["open"], ["z"]]])]
    moved, _ = core.shard.diff_top(None, SCHEDULE, [b'["z"]'])
    assert moved == {"entered": [b'["z"]'], "left": [b'["a"]']}


def test_version_1_time_panes_of_line_items_for_each_key_open():
    core = Core(gap=2, panes=2, pane_seconds=10, grace_seconds=0, per_key=True)
    core.changelog = sample("1-time-panes.json")
    core.restart()
    assert core.current("k") == [[["a", "b"]]]
    core.log[0] = [None] * 4
    core.send(["e"], 14_500, key="k", basket_id="3")
    core.send(["end"], 20_000, key="k", basket_id="4")
    assert core.seen("k") == [(1, [[["a", "b"]], [["c"], ["d", "e"]]])]


def test_version_2_line_items_with_ids_and_amounts_open():
    core = Core(gap=2, ids=True, panes=2, pane_seconds=10, grace_seconds=0, per_key=True)
    core.changelog = sample("2-line-items.json")
    core.restart()
    assert core.current("k") == [[["a", "b"]]]
    core.log[0] = [None] * 10
    core.send(None, 14_000, key="k", id="line of b")
    core.send({"d": 1}, 14_500, key="k", basket_id="2", id="line of d")
    core.send({"end": 1}, 20_000, key="k", basket_id="3", id="last line")
    assert core.seen("k") == [(1, [[["a"]], [["c", "d"]]])]
    earned = core.shard.view("k").snapshot.mine(Query(kind="utility", min_count=1, top_k=1))
    assert (earned[0].items, earned[0].utility) == (("c", "d"), 8)
