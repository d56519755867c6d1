"""Decoding alone: each shape against `orjson.loads`, and each format against the same in JSON."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import orjson
from confluent_kafka import Message

from benchmarks import messages as shapes
from consumer.decoding.decoder import Decoder
from consumer.settings import InputSettings
from tests.support.registry import AVRO_ID, Registry

RECORDS = 20_000
BATCH_RECORDS = 2_000
ROUNDS = 7
PROTOBUF_ID = 3
AMOUNTS = {"id": "order_id", "amount": ["$.lines[*].price", "$.lines[*].quantity"]}

Job = Callable[[], object]


class Race(NamedTuple):
    name: str
    ours: Job
    against: str
    peer: Job


def main() -> None:
    print("| records | a second | against | a second | ratio |\n|---|--:|---|--:|--:|")
    with Registry() as registry:
        for race in _races(registry):
            ours, peer = _rates(race.ours, race.peer)
            print(
                f"| {race.name} | {ours:,.0f} | {race.against} | {peer:,.0f} | {ours / peer:.2f} |"
            )


def _races(registry: Registry) -> Iterator[Race]:
    orders, events = shapes.ORDERS, shapes.EVERY_FIELD
    for name, shape, more in (
        ("small baskets", shapes.SMALL_BASKETS, {}),
        ("line items", shapes.LINE_ITEMS, {}),
        ("1 KB orders", orders, {}),
        ("1 KB orders, `id` and `amount`", orders, AMOUNTS),
        ("log events, 23 `fields`", shapes.LOG_EVENTS, {}),
        ('log events, `fields = ["*"]`', events, {}),
        ("log events, `*` and `where`", events, {"where": "status < 600 AND route != '/health'"}),
    ):
        values = shape.values(RECORDS)
        yield Race(name, _decoding(shape.input | more, values), "`orjson.loads`", _loads(values))
    for name, shape in (("1 KB orders", orders), ("log events", shapes.LOG_EVENTS)):
        records = shape.take(RECORDS)
        schema = shapes.avro_schema(records[0])
        registry.schemas[AVRO_ID] = ("AVRO", schema)
        avro = shape.input | {"format": "avro", "registry": {"url": registry.url}}
        ours = _decoding(avro, shapes.as_avro(records, schema, AVRO_ID))
        yield Race(f"{name} in Avro", ours, "JSON", _decoding(shape.input, shape.values(RECORDS)))
    records, flat = events.take(RECORDS), _decoding(events.input, events.values(RECORDS))
    for name, is_json in (("Protobuf", False), ("JSON", True)):
        ours = _decoding({"format": "otlp"}, shapes.as_otlp(records, json=is_json))
        yield Race(f"log events in OTLP {name}", ours, "flat JSON", flat)
    lists = [orjson.dumps(records[first : first + 100]) for first in range(0, RECORDS, 100)]
    batched = _decoding(events.input | {"records": "$[*]"}, lists)
    yield Race("log events, 100 in a message", batched, "flat JSON", flat)
    yield from _rarer_races(registry)


def _rarer_races(registry: Registry) -> Iterator[Race]:
    orders = shapes.ORDERS
    records = orders.take(RECORDS)
    as_jsonb = [orjson.dumps(r | {"lines": orjson.dumps(r["lines"]).decode()}) for r in records]
    plain = _decoding(orders.input, orders.values(RECORDS))
    yield Race("1 KB orders, lines in a string", _decoding(orders.input, as_jsonb), "JSON", plain)
    file, values = shapes.as_protobuf(shapes.SMALL_BASKETS.take(RECORDS), PROTOBUF_ID)
    registry.schemas[PROTOBUF_ID] = ("PROTOBUF", file)
    ours = _decoding({"format": "protobuf", "registry": {"url": registry.url}}, values)
    plain = _decoding({}, shapes.SMALL_BASKETS.values(RECORDS))
    yield Race("small baskets in Protobuf", ours, "JSON", plain)


def _as_messages(values: Sequence[bytes]) -> list[Message]:
    return [
        Message(topic="input", partition=0, offset=offset, value=value, timestamp=(1, 10**12))
        for offset, value in enumerate(values)
    ]


def _decoding(table: dict[str, Any], values: Sequence[bytes]) -> Job:
    decoder, messages = Decoder(InputSettings(**table), "input"), _as_messages(values)
    size = BATCH_RECORDS * len(values) // RECORDS

    def decode() -> None:
        batches = (
            decoder.decode_messages(messages[n : n + size]) for n in range(0, len(values), size)
        )
        if sum(batch.sound.sum() for batch in batches) != RECORDS:
            raise RuntimeError(f"some records gave no basket with {table}")

    return decode


def _loads(values: Sequence[bytes]) -> Job:
    messages = _as_messages(values)

    def load() -> None:
        for message in messages:
            orjson.loads(message.value() or b"")

    return load


def _rates(*jobs: Job) -> list[float]:
    """Records in a second of this thread's CPU time: the best of some rounds, taken in turns."""
    best = [0.0] * len(jobs)
    for _ in range(ROUNDS):
        for place, job in enumerate(jobs):
            started = time.thread_time()
            job()
            best[place] = max(best[place], RECORDS / (time.thread_time() - started))
    return best


if __name__ == "__main__":
    main()
