import base64
from datetime import UTC, datetime
from uuid import UUID

import pytest

from consumer.decoding.decoder import Decoder
from consumer.errors import BadSettings, Outage
from consumer.settings import InputSettings
from tests.support.decoding import FakeMessage, outcomes, refused
from tests.support.processes import free_port
from tests.support.registry import AVRO_ID, JSON_ID

ORDER = {"lines": [{"sku": "tea"}]}
both_formats = pytest.mark.parametrize(
    ("format", "schema_id"), [("avro", AVRO_ID), ("json-schema", JSON_ID)]
)


def decoder(format, url, properties=None, **shape):
    shape = shape or {"items": "$.lines[*].sku"}
    registry = {"url": url, **(properties or {})}
    return Decoder(InputSettings(format=format, registry=registry, **shape), "orders", warn=False)


@both_formats
def test_bad_records_are_unreadable_and_a_schema_is_fetched_once(registry, format, schema_id):
    good = registry.framed(ORDER, schema_id)
    unknown_schema = good[:4] + b"\x63" + good[5:]
    values = [good, b'["plain json"]', good[:-3], unknown_schema, b"", None, good]
    decoded = decoder(format, registry.url).decode(values)
    assert outcomes(decoded)[::6] == [["tea"], ["tea"]]
    assert (list(refused(decoded)), outcomes(decoded)[5]) == ([1, 2, 3, 4], "tombstone")
    assert "Schema not found" in refused(decoded)[3]
    assert len(registry.requests) == 3  # the unknown one is also asked for with no subject


@both_formats
@pytest.mark.parametrize(
    "failure",
    [
        (503, "down"),
        (401, {"error_code": 401, "message": "Unauthorized"}),
        (404, "<html>no such page</html>"),
        (200, "<html>sign in</html>"),
    ],
)
def test_a_failing_registry_is_an_outage_and_loses_no_record(registry, format, schema_id, failure):
    reader, values = decoder(format, registry.url), [registry.framed(ORDER, schema_id)]
    registry.failure = failure
    with pytest.raises(Outage, match="Schema Registry"):
        reader.decode(values)
    registry.failure = None
    assert outcomes(reader.decode(values)) == [["tea"]]


def test_an_unreachable_registry_is_an_outage_that_shows_no_password(registry):
    reader = decoder("avro", f"http://me:hunter2@127.0.0.1:{free_port()}")
    with pytest.raises(Outage) as raised:
        reader.decode([registry.framed(ORDER, AVRO_ID)])
    assert "hunter2" not in str(raised.value)


def test_the_clients_properties_are_passed_on(registry):
    properties = {"basic.auth.user.info": "me:hunter2", "timeout": "3"}
    decoder("avro", registry.url, properties).decode([registry.framed(ORDER, AVRO_ID)])
    assert (
        registry.requests[0]["Authorization"] == f"Basic {base64.b64encode(b'me:hunter2').decode()}"
    )
    with pytest.raises(BadSettings, match=r"input\.registry: .*time\.out"):
        decoder("avro", registry.url, {"time.out": 3})


def test_avros_timestamps_and_unions_are_plain_values(registry):
    fields = [
        {"name": "sku", "type": ["null", "string"]},
        {"name": "at", "type": {"type": "long", "logicalType": "timestamp-micros"}},
    ]
    registry.schemas[3] = ("AVRO", {"type": "record", "name": "Line", "fields": fields})
    value = registry.framed({"sku": "tea", "at": datetime(1970, 1, 2, tzinfo=UTC)}, 3)
    decoded = decoder("avro", registry.url, items="sku", time="at").decode([value])
    assert (outcomes(decoded), decoded.times.tolist()) == ([["tea"]], [86_400_000])


@both_formats
def test_a_schemas_id_or_guid_may_be_in_a_header(registry, format, schema_id):
    guid = UUID(int=5)
    registry.schemas[str(guid)] = registry.schemas[schema_id]
    framed = registry.framed(ORDER, schema_id)
    messages = [
        FakeMessage(framed[5:], None, [("trace", b"1"), ("__value_schema_id", name)])
        for name in (b"\1" + guid.bytes, framed[:5], b"\1short")
    ]
    messages += [FakeMessage(framed), FakeMessage(b"\1" + guid.bytes + framed[5:])]
    found = outcomes(decoder(format, registry.url).decode_messages(messages))
    assert "it has no schema id" in found.pop(2)
    assert found == [["tea"]] * 4
    assert outcomes(decoder(format, registry.url).decode_messages(messages[:2])) == [["tea"]] * 2


def test_a_header_whose_name_is_not_text_costs_nothing(registry):
    class FromAnotherClient(FakeMessage):
        def headers(self):
            return [(b"\xff".decode(), b"1")]  # which raises, as the Python client does

    messages = [FromAnotherClient(registry.framed(ORDER, AVRO_ID))]
    assert outcomes(decoder("avro", registry.url).decode_messages(messages)) == [["tea"]]


def test_an_id_is_looked_up_in_the_context_of_the_topics_subject(registry):
    fields = [{"name": name, "type": "string"} for name in ("sku", "note")]
    ours, theirs = ({"type": "record", "name": "L", "fields": fields[::way]} for way in (1, -1))
    registry.schemas[3] = registry.schemas[4] = ("AVRO", ours)
    values = [registry.framed({"sku": "tea", "note": "gift"}, number) for number in (3, 4)]
    # Id 3 means another schema in the default context, and id 4 is under another subject.
    registry.contexts["orders-value"], registry.schemas[3] = {3: ("AVRO", ours)}, ("AVRO", theirs)
    assert outcomes(decoder("avro", registry.url, items="sku").decode(values)) == [["tea"]] * 2


def test_a_schema_of_another_format_is_named(registry):
    decoded = decoder("avro", registry.url).decode([registry.framed(ORDER, JSON_ID)])
    assert "of type JSON: check input.format" in refused(decoded)[0]
