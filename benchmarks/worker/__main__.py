"""Run the worker's benchmarks on a broker of their own, and print a table for each."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.timing import markdown_table
from benchmarks.worker import against_quix, interfaces, scaling, throughput, waiting
from tests.support.brokers import any_broker

SECTIONS = {
    "small-baskets": (throughput.small_baskets, throughput.HEADER),
    "orders": (throughput.orders, throughput.HEADER),
    "log-events": (throughput.log_events, throughput.HEADER),
    "otlp": (throughput.otlp, ["format", "events/s", "against flat JSON"]),
    "line-items": (throughput.line_items, throughput.HEADER),
    "keys": (throughput.keys, throughput.HEADER),
    "parallel": (scaling.parallel, scaling.PARALLEL_HEADER),
    "owner": (scaling.owner, scaling.OWNER_HEADER),
    "shards": (scaling.shards, scaling.SHARDS_HEADER),
    "quix": (against_quix.same_job, against_quix.HEADER),
    "answers": (waiting.answers, waiting.ANSWER_HEADER),
    "interfaces": (interfaces.each_kind, interfaces.HEADER),
    "restore": (waiting.restore, waiting.RESTORE_HEADER),
    "takeover": (waiting.takeover, waiting.TAKEOVER_HEADER),
}

parser = argparse.ArgumentParser(prog="python -m benchmarks.worker", description=__doc__)
parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; all by default")
parser.add_argument("--messages", type=int, default=3_000_000)
parser.add_argument("--rounds", type=int, default=3)
options = parser.parse_args()
if unknown := set(options.sections) - SECTIONS.keys():
    parser.error(f"no such section: {', '.join(unknown)}")

with any_broker() as broker, tempfile.TemporaryDirectory() as folder:
    for name in options.sections or SECTIONS:
        measure, header = SECTIONS[name]
        rows = measure(broker, Path(folder), options.messages, options.rounds)
        print(f"\n## {name}\n\n{markdown_table(header, rows)}", flush=True)
