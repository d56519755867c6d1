"""The same job on both: count panes, the top 100 closed patterns of each window, exactly once."""

import json
import subprocess
import sys
from collections.abc import Iterator
from itertools import repeat
from pathlib import Path
from statistics import median

from benchmarks.worker import rig
from tests.support.brokers import Broker
from tests.support.deployment import Deployment
from tests.support.processes import Process
from tests.support.tools import ROOT

HEADER = ["job", "messages/s", "Quix Streams with pyfim", "ratio"]
PANES, PANE_BASKETS = 4, 5000
PEER_WINDOWS = 40  # it is timed over the start of the topic, or it would take minutes


def same_job(broker: Broker, folder: Path, count: int, rounds: int) -> Iterator[list[object]]:
    python = _peer_python()
    window = {"panes": PANES, "pane_baskets": PANE_BASKETS}
    ours, theirs = [], []
    with rig.deploy(broker, folder, window=window, schedule=rig.EVERY_PANE) as deployment:
        rig.fill(deployment, rig.shop_messages(count), repeat("shop"))  # its windows need a key
        for _ in range(rounds):
            rig.rename(deployment)
            rate, worker = rig.worker_rate(deployment, count, results=count // PANE_BASKETS)
            assert worker.stop() == 0
            ours.append(rate)
            theirs.append(_peer_rate(python, deployment, folder))
    ratio = median(rate / peer for rate, peer in zip(ours, theirs, strict=True))
    yield [
        "top 100 closed, every pane",
        rig.thousands(ours),
        rig.thousands(theirs),
        f"{ratio:.1f}x",
    ]


def _peer_rate(python: Path, deployment: Deployment, folder: Path) -> float:
    """It mines full windows only, so its first answer is our fourth."""
    right = [
        [{"items": each["items"], "count": each["count"]} for each in result["patterns"]]
        for result in deployment.results("top")[PANES - 1 :]
    ]
    output = deployment.broker.create_topic(f"{deployment.name}.quix")
    job = {
        "bootstrap": deployment.broker.bootstrap,
        "group": f"{deployment.name}-quix",
        "input": deployment.input,
        "output": output,
        "state": str(folder / "quix"),
        "window": PANES * PANE_BASKETS,
        "pane": PANE_BASKETS,
        "top_k": rig.TOP_100["top_k"],
        "thresholds": [patterns[-1]["count"] for patterns in right],
    }
    (folder / "job.json").write_text(json.dumps(job))
    windows = min(PEER_WINDOWS, len(right))
    with Process([python, Path(__file__).with_name("quix_job.py"), folder / "job.json"]) as peer:
        peer.wait_until(lambda: len(deployment.messages(output)) >= windows, 600)
        started = next(json.loads(x) for x in peer.log().splitlines() if x.startswith('{"started"'))
    answers = [json.loads(message.value()) for message in deployment.messages(output)[:windows]]
    assert [answer["patterns"] for answer in answers] == right[:windows]
    return (windows + PANES - 1) * PANE_BASKETS / (answers[-1]["mined_at"] - started["started"])


def _peer_python() -> Path:
    """Quix Streams pins an older confluent-kafka, so it can't share our environment."""
    python = ROOT / "build" / "quix" / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
    subprocess.run([python, "-m", "pip", "install", "-q", "quixstreams", "pyfim"], check=True)
    return python
