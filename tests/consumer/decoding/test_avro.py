"""The Avro kernel against fastavro."""

import base64
import io
import random
import struct
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import fastavro
import pytest

from consumer.decoding.decoder import Decoder
from consumer.decoding.formats import transcoding
from consumer.settings import InputSettings
from tests.support.decoding import damaged, outcomes

MOMENT = datetime(2000, 1, 1, tzinfo=UTC)


def logical(kind, name, /, **more):
    return {"type": kind, "logicalType": name, **more}


def moment(chance):
    return MOMENT + timedelta(milliseconds=chance.randint(-(6 * 10**13), 10**14))


def decimal(chance, digits, scale):
    return Decimal(
        f"{chance.randint(-(10 ** chance.randint(1, digits - 1)), 10**digits - 1)}e-{scale}"
    )


FIELDS = {
    "flag": ("boolean", lambda c: c.random() < 0.5),
    "count": ("long", lambda c: c.choice([0, -(2**63), 2**63 - 1, c.randint(-999, 10**12)])),
    "price": ("double", lambda c: c.choice([c.random(), c.randrange(9999) / 100, -1e300, 5e-324])),
    "half": ("float", lambda c: c.randrange(999) / 8),
    "text": ("string", lambda c: "".join(c.choices('ab"\\\n\x01é😀', k=c.randrange(40)))),
    "blob": ("bytes", lambda c: c.randbytes(c.randrange(6))),
    "size": ({"type": "enum", "name": "Size", "symbols": ["S", "M"]}, lambda c: c.choice("SM")),
    "either": (["null", "long", "Size"], lambda c: c.choice([None, 3, "M"])),
    "grid": (
        {"type": "array", "items": {"type": "map", "values": {"type": "array", "items": "int"}}},
        lambda c: [{"k": [1, 2], "[": []}, {}][: c.randrange(3)],
    ),
    "day": (logical("int", "date"), lambda c: moment(c).date()),
    "clock": (logical("long", "time-micros"), lambda c: moment(c).time()),
    "at": (logical("long", "timestamp-millis"), moment),
    "local": (logical("long", "local-timestamp-micros"), lambda c: moment(c).replace(tzinfo=None)),
    "uuid": (logical("string", "uuid"), lambda c: UUID(int=c.getrandbits(128))),
    "money": (
        logical("bytes", "decimal", precision=25, scale=2),
        lambda c: decimal(c, c.randint(2, 25), 2),
    ),
    "fine": (
        logical("fixed", "decimal", name="Fine", size=16, precision=28, scale=20),
        lambda c: decimal(c, 28, 20),
    ),
    "next": (["null", "Row"], lambda c: row(c) if c.random() < 0.3 else None),
}
ROW = {
    "type": "record",
    "name": "Row",
    "namespace": "shop",
    "fields": [{"name": name, "type": kind} for name, (kind, _) in FIELDS.items()],
}


def row(chance):
    return {name: make(chance) for name, (_, make) in FIELDS.items()}


def as_json(value):
    match value:
        case dict():
            return {key: as_json(member) for key, member in value.items()}
        case date() | time():
            return value.isoformat()
        case bytes():
            return base64.b64encode(value).decode()
        case Decimal():
            return f"{value:f}"
    return str(value) if isinstance(value, UUID) else value


def avro(registry, schema, **shape):
    registry.schemas[3] = ("AVRO", schema)
    settings = InputSettings(format="avro", registry={"url": registry.url}, **shape)
    return Decoder(settings, "t", warn=False)


def test_every_type_reads_as_it_was_written(registry, monkeypatch):
    monkeypatch.setattr(transcoding, "USUAL_BYTES", 512)
    chance, decoder = random.Random(1), avro(registry, ROW, fields=["*"])
    rows = [row(chance) for _ in range(300)]
    values = [registry.framed(each, 3) for each in rows]
    assert decoder.sample(values).records == list(map(as_json, rows))


def test_what_fastavro_cannot_read_either_is_refused_alone(registry):
    chance, decoder = random.Random(2), avro(registry, ROW, items="size")
    schema, values = fastavro.parse_schema(ROW), []
    for _ in range(1000):
        whole = registry.framed(row(chance) | {"size": "S"}, 3)
        values += [whole[:5] + damaged(chance, whole[5:]), whole]
    found = outcomes(decoder.decode(values))
    assert found[1::2] == [["S"]] * 1000
    assert 300 < sum("don't fit its schema" in each for each in found) < 1000
    for value, outcome in zip(values[::2], found[::2], strict=True):
        if isinstance(outcome, list):
            body = io.BytesIO(value[5:])
            head = {"type": "record", "name": "Head", "fields": schema["fields"][:7]}
            assert outcome == [fastavro.schemaless_reader(body, head)["size"]]


@pytest.mark.parametrize(
    ("kind", "body", "expected"),
    [
        ("float", struct.pack("<f", 19.99), ["v=19.99"]),
        ("double", struct.pack("<d", float("nan")), "empty"),
        (logical("fixed", "uuid", name="U", size=16), bytes(15) + b"\xab", [f"v={UUID(int=171)}"]),
        (logical("long", "timestamp-nanos"), b"\xd0\x0f", ["v=1970-01-01T00:00:00.000001+00:00"]),
        ({"type": "array", "items": "int"}, b"\x03\x04\x02\x04\x02\x06\x00", ["v=1", "v=2", "v=3"]),
        ({"type": "array", "items": "null"}, b"\xfe\xff\xff\xff\xff\x7f\x00", "more than 1 MiB"),
        (["null", "One"], b"\x02" * 5000 + b"\x00", "don't fit its schema"),
    ],
    ids=["float", "nan", "uuid", "nanos", "blocks", "endless", "deep"],
)
def test_rarer_encodings(registry, monkeypatch, kind, body, expected):
    monkeypatch.setattr(transcoding, "USUAL_BYTES", 2**19)
    monkeypatch.setattr(transcoding, "MAX_JSON_BYTES", 2**20)
    schema = {"type": "record", "name": "One", "fields": [{"name": "v", "type": kind}]}
    (outcome,) = outcomes(avro(registry, schema, fields=["v"]).decode([b"\0\0\0\0\3" + body]))
    assert outcome == expected or expected in outcome


def test_a_uuid_is_an_item_whatever_its_neighbours(registry):
    decoder = avro(registry, {"type": "array", "items": [logical("string", "uuid"), "double"]})
    good, bad = (registry.framed([UUID(int=1), *more], 3) for more in ([], [7.5]))
    assert (
        outcomes(decoder.decode([good, bad]))[0]
        == outcomes(decoder.decode([good]))[0]
        == [str(UUID(int=1))]
    )


def test_a_schema_may_refer_to_others(registry):
    size = {"type": "enum", "name": "shop.Size", "symbols": ["S", "M"]}
    line = {"type": "record", "name": "shop.Line", "fields": [{"name": "size", "type": "Size"}]}
    decoder = avro(registry, None, items="$[*].size")
    registry.schemas |= {
        "sizes": ("AVRO", size),
        "lines": ("AVRO", line, {"shop.Size": "sizes"}),
        3: ("AVRO", {"type": "array", "items": "shop.Line"}, {"shop.Line": "lines"}),
    }
    assert outcomes(decoder.decode([b"\0\0\0\0\3\x04\x02\x00\x00"])) == [["M", "S"]]
