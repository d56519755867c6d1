"""The peer's side of the same job: Quix Streams' count window, mined by pyfim, exactly once.

It runs in an environment of its own. Arguments: a JSON file with the broker, topics, window and
each window's true threshold, which pyfim is given for free.
"""

import json
import sys
import time
from pathlib import Path

import fim
from quixstreams import Application
from quixstreams.dataframe.windows import Collect

job = json.loads(Path(sys.argv[1]).read_text())
thresholds = iter(job["thresholds"])
started: list[float] = []


def note_start(_: object) -> None:
    if not started:
        started.append(time.time())
        print(json.dumps({"started": started[0]}), flush=True)


def mine(window: dict) -> dict:
    found = fim.eclat(window["baskets"], target="c", supp=-next(thresholds), report="a")
    ordered = sorted((-count, sorted(items)) for items, count in found)[: job["top_k"]]
    patterns = [{"items": items, "count": -count} for count, items in ordered]
    return {"patterns": patterns, "mined_at": time.time()}


application = Application(
    broker_address=job["bootstrap"],
    consumer_group=job["group"],
    auto_offset_reset="earliest",
    processing_guarantee="exactly-once",
    commit_interval=1.0,
    state_dir=job["state"],
    loglevel="WARNING",
)
frame = application.dataframe(application.topic(job["input"])).update(note_start)
windows = frame.hopping_count_window(count=job["window"], step=job["pane"])
mined = windows.agg(baskets=Collect(column="items")).final().apply(mine)
mined.to_topic(application.topic(job["output"]))
application.run()
