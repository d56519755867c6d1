"""Seeded messages in the shapes that people have, each with the `[input]` that reads it."""

import io
import random
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import accumulate, islice
from typing import Any, NamedTuple

import orjson

Record = dict[str, Any]

START = datetime(2024, 5, 1, tzinfo=UTC)
PRODUCTS = [f"SKU-{number:05}" for number in range(5000)]
POPULARITY = list(accumulate(1 / rank for rank in range(1, len(PRODUCTS) + 1)))
LOG_VALUES: dict[str, list[Any]] = {
    "service": ["checkout", "cart", "search", "payments", "catalog", "accounts"],
    "level": ["info"] * 8 + ["warn", "error"],
    "status": [200] * 12 + [201, 301, 404, 429, 500, 503],
    "method": ["GET"] * 3 + ["POST", "PUT"],
    "route": [f"/api/v2/resource-{number}" for number in range(40)],
    "region": ["eu-west-1", "us-east-1", "ap-south-1"],
    "zone": ["a", "b", "c"],
    "host": [f"node-{number:03}.internal" for number in range(60)],
    "pod": [f"web-7d9f8b-{number:05x}" for number in range(200)],
    "version": ["2.14.0", "2.14.1", "2.15.0-rc1"],
    "browser": ["Chrome", "Safari", "Firefox", "Edge"],
    "os": ["Android", "iOS", "Windows", "macOS", "Linux"],
    "device": ["phone", "desktop", "tablet"],
    "country": ["GB", "US", "DE", "FR", "IN", "BR", "JP", "ES"],
    "plan": ["free", "team", "enterprise"],
    "tenant": [f"tenant-{number}" for number in range(300)],
    "cached": [True, False],
    "retries": [0] * 7 + [1, 2],
    "protocol": ["HTTP/1.1", "HTTP/2"],
    "upstream": ["postgres", "redis", "s3", "none"],
    "experiment": ["control", "new-cart", "fast-pay"],
    "tls": ["1.2", "1.3"],
    "sampled": [0.1, 0.25, 1],
}


class Shape(NamedTuple):
    input: Record
    """The `[input]` table."""
    records: Callable[[random.Random], Iterator[Record]]
    """An endless stream. Where records have times, they are a millisecond apart, from `START`."""

    def take(self, count: int) -> list[Record]:
        return list(islice(self.records(random.Random(1)), count))

    def values(self, count: int) -> list[bytes]:
        records = islice(self.records(random.Random(1)), count)
        # Copied, because orjson's output keeps a large buffer.
        return [bytes(memoryview(orjson.dumps(record))) for record in records]


def _skus(chance: random.Random, least: int, most: int) -> list[str]:
    return chance.choices(PRODUCTS, cum_weights=POPULARITY, k=chance.randint(least, most))


def _times() -> Iterator[str]:
    moment = START
    while True:
        yield moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        moment += timedelta(milliseconds=1)


def _small_baskets(chance: random.Random) -> Iterator[Record]:
    while True:
        yield {"items": _skus(chance, 2, 8)}


def _orders(chance: random.Random) -> Iterator[Record]:
    for number, time in enumerate(_times()):
        customer = chance.randrange(10**6)
        lines = [
            {
                "sku": sku,
                "title": f"Product {sku[4:]} in the usual size",
                "quantity": chance.randint(1, 4),
                "price": chance.randrange(99, 9999) / 100,
                "taxable": True,
                "warehouse": chance.choice(["north", "south"]),
            }
            for sku in _skus(chance, 3, 9)
        ]
        yield {
            "order_id": 10**9 + number,
            "created_at": time,
            "currency": "GBP",
            "customer": {"id": customer, "email": f"customer-{customer}@example.com"},
            "address": {"street": f"{customer % 200} High Street", "city": "Leeds", "zip": "LS1"},
            "note": None,
            "lines": lines,
        }


def _log_events(chance: random.Random) -> Iterator[Record]:
    for time in _times():
        yield {"time": time} | {name: chance.choice(each) for name, each in LOG_VALUES.items()}


def _line_items(chance: random.Random) -> Iterator[Record]:
    times, order = _times(), 10**9
    while True:
        order += 1
        for sku in _skus(chance, 2, 8):
            yield {"order_id": order, "sku": sku, "quantity": 1, "time": next(times)}


SMALL_BASKETS = Shape({}, _small_baskets)
ORDERS = Shape({"items": "$.lines[*].sku"}, _orders)
LOG_EVENTS = Shape({"fields": list(LOG_VALUES), "time": "time"}, _log_events)
EVERY_FIELD = Shape({"fields": ["*"], "time": "time"}, _log_events)
LINE_ITEMS = Shape(
    {"items": "sku", "basket_id": "order_id", "basket_gap_seconds": 1, "time": "time"}, _line_items
)


def avro_schema(value: Any, name: str = "Record") -> Any:
    """A schema for records like this one, in which every field may be null, as Connect's are."""
    if isinstance(value, dict):
        fields = [
            {"name": key, "type": ["null", avro_schema(member, name + key.title())]}
            for key, member in value.items()
        ]
        return {"type": "record", "name": name, "fields": fields}
    if isinstance(value, list):
        return {"type": "array", "items": avro_schema(value[0], name)}
    if name.endswith("Sampled"):  # its values are not all of one type in JSON
        return "double"
    return {bool: "boolean", int: "long", float: "double"}.get(type(value), "string")


def as_avro(records: list[Record], schema: Any, schema_id: int) -> list[bytes]:
    """As a producer that uses Schema Registry writes them."""
    import fastavro

    parsed, values = fastavro.parse_schema(schema), []
    for record in records:
        body = io.BytesIO()
        fastavro.schemaless_writer(body, parsed, record)
        values.append(schema_id.to_bytes(5) + body.getvalue())
    return values


def as_protobuf(baskets: list[Record], schema_id: int) -> tuple[Any, list[bytes]]:
    """A schema, and small baskets as a producer that uses Schema Registry writes them with it."""
    from google.protobuf import descriptor_pb2, message_factory

    file = descriptor_pb2.FileDescriptorProto(name="basket.proto", syntax="proto3")
    fields = file.message_type.add(name="Basket").field
    fields.add(name="items", number=1, type="TYPE_STRING", label="LABEL_REPEATED")
    make, prefix = message_factory.GetMessages([file])["Basket"], schema_id.to_bytes(5) + b"\0"
    return file, [prefix + make(**basket).SerializeToString() for basket in baskets]


def as_otlp(events: list[Record], per_message: int = 100, *, json: bool = False) -> list[bytes]:
    """Log events as exports, with each field but the time as an attribute of its log record."""
    from google.protobuf.json_format import MessageToDict
    from opentelemetry.proto.logs.v1.logs_pb2 import LogsData

    kinds = {bool: "bool_value", int: "int_value", float: "double_value", str: "string_value"}
    values = []
    for first in range(0, len(events), per_message):
        export = LogsData()
        logs = export.resource_logs.add().scope_logs.add().log_records
        for event in events[first : first + per_message]:
            milliseconds = round(datetime.fromisoformat(event["time"]).timestamp() * 1000)
            attributes = logs.add(time_unix_nano=milliseconds * 10**6).attributes
            for name in LOG_VALUES:
                setattr(attributes.add(key=name).value, kinds[type(event[name])], event[name])
        values.append(orjson.dumps(MessageToDict(export)) if json else export.SerializeToString())
    return values
