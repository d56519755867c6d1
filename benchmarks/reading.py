"""How fast each topic shape is decoded, and each file format is mined and fed.

python -m benchmarks.reading [shapes] [mine] [feed] [--sizes 100 100000 1000000]
"""

import argparse
import csv
import gzip
import statistics
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from benchmarks.datasets import Basket
from benchmarks.streams import shop
from benchmarks.timing import markdown_table, timed
from consumer.reading.decoder import Decoder
from consumer.settings import InputSettings
from miner import load_kernels
from tests.support.brokers import Broker, any_broker
from tests.support.processes import PANEMINE
from tests.support.registry import AVRO_ID, JSON_ID, Registry

RECORDS, BATCH, ROUNDS = 10_000, 500, 9
SKUS = "$.lines[*].sku"
FORMATS = ("dat", "dat.gz", "jsonl", "csv", "lines.csv")
LINE_OPTIONS = ("--basket-column", "order", "--item-column", "sku")


class Shape(NamedTuple):
    name: str
    settings: dict[str, Any]
    record: Callable[[Basket], dict[str, Any]]


def _lines(basket: Basket) -> dict[str, Any]:
    return {"lines": [{"sku": item} for item in basket]}


def _order(basket: Basket) -> dict[str, Any]:
    lines = [{"sku": item, "quantity": 1, "price": "9.90", "title": "A thing"} for item in basket]
    return {"id": 1, "event": "sale", "currency": "EUR", "lines": lines}


def _log(basket: Basket) -> dict[str, Any]:
    return dict(zip("abcdefghi", basket * 9, strict=False))


SHAPES = (
    Shape("`$.items[*]`", {"items": "$.items[*]"}, lambda basket: {"items": basket}),
    Shape("`$.payload.skus`", {"items": "$.payload.skus"}, lambda b: {"payload": {"skus": b}}),
    Shape(f"`{SKUS}`, bare", {"items": SKUS}, _lines),
    Shape(f"`{SKUS}`, an order", {"items": SKUS}, _order),
    Shape("an order, and `where`", {"items": SKUS, "where": {"event": "sale"}}, _order),
    Shape("nine `fields`", {"fields": list("abcdefghi")}, _log),
    Shape("ISO `time`", {"time": "at"}, lambda b: {"items": b, "at": "2024-05-01T12:00:00.123Z"}),
    Shape("epoch `time`", {"time": "at", "time_unit": "ms"}, lambda b: {"items": b, "at": 10**12}),
    Shape(
        "`basket_id`",
        {"items": "sku", "basket_id": "order", "basket_gap_seconds": 1},
        lambda basket: {"order": 7, "sku": basket[0]},
    ),
    Shape("Avro", {"items": SKUS, "format": "avro"}, _lines),
    Shape("JSON Schema", {"items": SKUS, "format": "json-schema"}, _lines),
)


def shapes() -> str:
    """A larger record takes longer to parse whatever its path, so there are two yardsticks.

    One is the default path on `{"items": [...]}` alone. The other gives both sides the same
    message: the shape's record with its basket under "items" as well.
    """
    baskets, rows = shop(RECORDS), []
    default = Decoder(InputSettings(), "in")
    bare = [orjson.dumps({"items": basket}) for basket in baskets]
    with Registry() as registry:
        for name, settings, record in SHAPES:
            records = [record(basket) for basket in baskets]
            if schema_id := {"avro": AVRO_ID, "json-schema": JSON_ID}.get(
                settings.get("format", "")
            ):
                decoder = Decoder(InputSettings(**settings, registry={"url": registry.url}), "in")
                values = [registry.framed(record, schema_id) for record in records[: 2 * BATCH]]
                same = "-"
            else:
                decoder = Decoder(InputSettings(**settings), "in")
                values = [orjson.dumps(record) for record in records]
                found = map(decoder.decode, ([value] for value in values))
                both = [
                    orjson.dumps(record | {"items": each.baskets[0].decode().split()})
                    for record, each in zip(records, found, strict=True)
                ]
                same = f"{_compare(decoder, both, default, both)[1]:.0%}"
            rate, ratio = _compare(decoder, values, default, bare)
            rows.append([name, f"{rate:,.0f}", same, f"{ratio:.0%}"])
    header = ["shape", "records/s", "of the default path, same message", "on a bare list"]
    return markdown_table(header, rows)


def _compare(
    decoder: Decoder, values: list[bytes], default: Decoder, default_values: list[bytes]
) -> tuple[float, float]:
    """The median rate, and the median of its ratio to the default's in alternating rounds."""
    rates = [(_rate(decoder, values), _rate(default, default_values)) for _ in range(ROUNDS)]
    ratios = [ours / theirs for ours, theirs in rates]
    return statistics.median(ours for ours, _ in rates), statistics.median(ratios)


def _rate(decoder: Decoder, values: list[bytes]) -> float:
    batches = [values[start : start + BATCH] for start in range(0, len(values), BATCH)]
    seconds, lost = timed(lambda: sum(decoder.decode(b).baskets.count(b"") for b in batches))
    if lost:
        raise AssertionError(f"{lost} records gave no basket")
    return len(values) / seconds


def write_files(folder: Path, size: int) -> None:
    baskets = shop(size, seed=size)
    (folder / f"{size}.jsonl").write_bytes(b"\n".join(orjson.dumps({"items": b}) for b in baskets))
    dat = "\n".join(map(" ".join, baskets)).encode()
    (folder / f"{size}.dat").write_bytes(dat)
    (folder / f"{size}.dat.gz").write_bytes(gzip.compress(dat, compresslevel=1))
    (folder / f"{size}.csv").write_bytes(dat.replace(b" ", b","))
    with (folder / f"{size}.lines.csv").open("w", newline="") as file:
        csv.writer(file).writerow(["order", "sku", "quantity"])
        csv.writer(file).writerows((n, item, 1) for n, b in enumerate(baskets) for item in b)


def mine(path: Path, size: int) -> tuple[list[Any], str]:
    """A command, and what its output must hold."""
    query = ["--kind", "closed", "--top-k", "10", "--json"]
    return ["mine", path, *query], f'"baskets":{size},'


def feed(broker: Broker, path: Path, size: int) -> tuple[list[Any], str]:
    topic, config = f"reading-{uuid.uuid4().hex}", path.with_name("feed.toml")
    broker.create_topic(topic)
    config.write_text(
        f'name = "reading"\ntopics.input = "{topic}"\n'
        f'kafka.bootstrap.servers = "{broker.bootstrap}"'
    )
    return ["feed", path, "--config", config], f"Sent {size:,} messages"


def files(
    name: str,
    command: Callable[[Path, int], tuple[list[Any], str]],
    folder: Path,
    sizes: Sequence[int],
    formats: Sequence[str],
) -> str:
    """Each is a whole process, from its start to its exit."""

    def cells(suffix: str) -> Iterator[str]:
        for size in sizes:
            words, expected = command(folder / f"{size}.{suffix}", size)
            yield _run([*words, *(LINE_OPTIONS if suffix == "lines.csv" else ())], expected)

    header = [f"`{name}`", *(f"{size:,} baskets" for size in sizes)]
    return markdown_table(header, ([suffix, *cells(suffix)] for suffix in formats))


def _run(words: list[Any], expected: str) -> str:
    started = time.perf_counter()
    with subprocess.Popen([PANEMINE, *words], stdout=subprocess.PIPE, text=True) as process:
        output, _ = process.communicate()
    if expected not in output:
        raise AssertionError(f"{words} printed {output[:200]!r}, without {expected!r}")
    return f"{time.perf_counter() - started:.2f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["shapes", "mine", "feed"])
    parser.add_argument("--sizes", nargs="+", type=int, default=[100, 100_000, 1_000_000])
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS)
    options = parser.parse_args()
    load_kernels()
    if "shapes" in options.parts:
        print(shapes(), end="\n\n", flush=True)
    with ExitStack() as stack:
        commands = {"mine": mine} if "mine" in options.parts else {}
        if "feed" in options.parts:
            commands["feed"] = partial(feed, stack.enter_context(any_broker()))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for size in options.sizes if commands else ():
            write_files(folder, size)
        for name, command in commands.items():
            print(files(name, command, folder, options.sizes, options.formats), end="\n\n")


if __name__ == "__main__":
    main()
