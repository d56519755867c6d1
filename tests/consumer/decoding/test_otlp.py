import random

import pytest
from opentelemetry.logs import SeverityNumber
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData

from consumer.decoding.decoder import Decoder
from consumer.decoding.formats import transcoding
from consumer.settings import InputSettings
from tests.support.decoding import damaged, decode, outcomes
from tests.support.otlp import SECOND, as_json, as_protobuf, logs, span, traces

both_encodings = pytest.mark.parametrize("encoded", [as_protobuf, as_json])
ATTRIBUTES = {
    "text": 'é"\n',
    "http.status": -500,
    "ratio": 0.1 + 0.2,
    "hit": False,
    "tags": ["a", "b"],
    "blob": b"\xff\x00",
    "user": {"plan": "free", "roles": [{"name": "x"}], "none": {}},
}
AS_ITEMS = [
    *("blob=/wA=", "hit=false", "http.status=-500", "ratio=0.30000000000000004", "tags=a"),
    *("tags=b", 'text=é"\n', "user.plan=free", "user.roles.name=x"),
]


@both_encodings
def test_a_span_has_its_resources_scopes_and_own_fields(encoded):
    export = traces(
        span("GET /cart", {"team": "web"}, status="ERROR"),
        span("GET /", {}, status="OK", took=2 * SECOND),
        span("pay", {}, service="till", end=61 * SECOND),
    )
    batch = decode(encoded(export), format="otlp")
    shared = ["team=shop", f"trace_id={0xAB:032x}"]
    assert outcomes(batch) == [
        sorted([*shared, *own.split(",")])
        for own in (
            "service.name=cart,name=GET /cart,status=ERROR,duration_ms=1.5,team=web",
            "service.name=cart,name=GET /,status=OK,duration_ms=2000",
            "service.name=till,name=pay,duration_ms=1.5",
        )
    ]
    assert batch.times.tolist() == [60_000, 60_000, 61_000]


@both_encodings
def test_a_log_record_has_attributes_of_every_type(encoded):
    export = logs(
        {"timestamp": 5 * SECOND, "attributes": ATTRIBUTES, "severity_text": "Oops", "body": "x"},
        {
            "observed_timestamp": 6 * SECOND,
            "severity_number": SeverityNumber.WARN2,
            "event_name": "e",
        },
    )
    batch = decode(encoded(export), format="otlp")
    first, second = outcomes(batch)
    assert first == sorted([*AS_ITEMS, "host=a", "severity=Oops"])
    assert second == ["host=a", "name=e", "severity=WARN2"]
    assert batch.times.tolist() == [5000, 6000]


@both_encodings
@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ({"fields": ["host", "body.n"]}, [["host=a", "host=b"], ["body.n=1", "host=a"]]),
        (
            {"fields": ["*", "body.*"]},
            [["body=timed out", "host=a", "host=b"], ["body.n=1", "host=a"]],
        ),
        ({"where": "body LIKE 'timed%' AND host = 'a'"}, [["host=a", "host=b"], "filtered"]),
    ],
)
def test_a_body_is_read_where_it_is_named(encoded, shape, expected):
    export = logs({"body": "timed out", "attributes": {"host": "b"}}, {"body": {"n": 1}})
    assert outcomes(decode(encoded(export), format="otlp", **shape)) == expected


def test_text_that_is_not_utf8_does_not_cost_the_event():
    value = as_protobuf(logs({"attributes": {"city": "cafe"}})).replace(b"cafe", b"caf\xe9")
    assert outcomes(decode(value, format="otlp", fields=["city"])) == [["city=caf\ufffd"]]


@pytest.mark.parametrize("value", [b'{"items": ["a"]}', b'["a"]', b"{", b"\x0a\x05ab", b"hello"])
def test_what_is_no_export_says_so(value):
    assert "not OTLP" in outcomes(decode(value, format="otlp"))[0]


def test_metrics_give_no_basket():
    metrics = MetricsData()
    resource = metrics.resource_metrics.add()
    resource.resource.attributes.add(key="host").value.string_value = "a"
    resource.scope_metrics.add().metrics.add(name="m").histogram.data_points.add(count=1)
    assert not decode(as_protobuf(metrics), as_json(metrics), format="otlp").sound.any()


def test_a_damaged_export_spoils_no_other(monkeypatch):
    monkeypatch.setattr(transcoding, "USUAL_BYTES", 4096)
    chance = random.Random(1)
    exports = [logs({"attributes": ATTRIBUTES, "body": ["b"]}), traces(span("a", {"n": 0.1 + 0.2}))]
    whole = [encoded(export) for export in exports for encoded in (as_protobuf, as_json)]
    shape = {"format": "otlp", "fields": ["*", "body"]}
    expected = outcomes(decode(*whole, **shape))
    values = []
    for value in whole:
        values += [each for _ in range(600) for each in (value, damaged(chance, value))]
    batch = decode(*values, **shape)
    assert outcomes(batch[batch.offsets % 2 == 0]) == [e for e in expected for _ in range(600)]
    assert set(batch.offsets.tolist()) == set(range(len(values)))
    assert not any("not JSON" in outcome for outcome in outcomes(batch))


def test_a_batch_keeps_its_records_json_while_later_ones_are_read():
    decoder = Decoder(InputSettings(format="otlp"), "t")
    first, _ = (decoder.decode([as_protobuf(traces(span(name, {})))]) for name in ("get", "put"))
    assert b'"name":"get"' in first.values.item(0)
