"""Many records in a message, every field, JSON inside a string, and conditions."""

import json

import pytest

from consumer.batches.outcomes import Outcome
from consumer.decoding import decoder as decoding
from consumer.decoding.decoder import Decoder
from consumer.decoding.splitting import MAX_RECORDS
from consumer.settings import InputSettings
from miner import MAX_BASKET_ITEMS, MAX_ITEM_BYTES
from tests.support.decoding import FakeMessage, as_value, decode, outcomes, refused


def test_each_record_of_a_message_ends_its_own_way():
    records = [["a"], [7.5], [], ["b", "c"]]
    batch = decode({"all": records}, {"all": []}, b"{", None, {}, records="all")
    first, bad, *rest, broken, tombstone, lacking = outcomes(batch)
    assert [first, *rest, tombstone, lacking] == [
        ["a"],
        "empty",
        ["b", "c"],
        "empty",
        "tombstone",
        "empty",
    ]
    assert ("7.5" in bad, "not JSON" in broken) == (True, True)
    assert batch.offsets.tolist() == [0, 0, 0, 0, 1, 2, 3, 4]
    assert batch.values.item(1) == b"[7.5]"


def test_records_share_their_messages_place_time_and_key(monkeypatch):
    monkeypatch.setattr(decoding, "RUN_BYTES", 20)
    messages = [
        FakeMessage(as_value([["a"]] * count), key, None, count, 10 * count, 100 * count)
        for count, key in ((2, b"north"), (1, None), (3, b"caf\xe9"), (4, "é".encode()))
    ]
    batch = Decoder(InputSettings(records="$[*]"), "t", keyed=True).decode_messages(messages)
    counts = [2, 2, 1, 3, 3, 3, 4, 4, 4, 4]
    assert batch.partitions.tolist() == [m.partition() for m in batch.messages] == counts
    assert (batch.offsets // 10).tolist() == (batch.times // 100).tolist() == counts
    assert batch.keys[batch.sound].tolist() == [b"north"] * 2 + ["é".encode()] * 4
    assert batch.outcomes[2:4].tolist() == [Outcome.NO_KEY, Outcome.UNREADABLE]


@pytest.mark.parametrize(
    ("shape", "advised"),
    [
        ({"items": "$.all[*].skus[*]"}, True),
        ({"fields": ["$.all[*].status", "$.all[*].host"]}, True),
        ({"fields": ["*"]}, True),
        ({"items": "$.all[*].host"}, False),
        ({"items": "$.all[*].skus[*]", "records": "$"}, False),
        ({"fields": ["*"], "records": "all"}, False),
        ({"fields": ["*"], "ignore": ["all"]}, False),
    ],
)
def test_paths_that_merge_a_batch_are_told_once(shape, advised, caplog):
    value = as_value({"n": 1, "all": [{"skus": ["a"], "status": 200, "host": "x"}] * 3})
    decoder = Decoder(InputSettings(**shape), "t")
    for _ in range(3):
        assert decoder.decode([value]).sound.all()
    assert ['set input.records = "$.all[*]"' in each for each in caplog.messages] == [
        True
    ] * advised


def test_a_batch_is_told_of_though_the_first_messages_held_one_record_each(caplog):
    decoder = Decoder(InputSettings(items="$[*].skus[*]"), "t")
    for count in [1] * 40 + [2] * 1000:
        decoder.decode([as_value([{"skus": ["a"]}] * count)])
    assert ["set input.records" in each for each in caplog.messages] == [True]


def test_a_list_of_records_is_no_record_with_every_field():
    assert "set input.records" in outcomes(decode([{"a": 1}, {"a": 2}], fields=["*"]))[0]


EVENT = {"at": 5, "http": {"method": "GET", "url": {"path": "/"}}, "http.code": 200, "https": True}


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ({"fields": ["*"]}, "http.code=200 http.method=GET http.url.path=/ https=true"),
        ({"fields": ["http.*"]}, "http.code=200 http.method=GET http.url.path=/"),
        ({"fields": ["*"], "ignore": ["http"]}, "https=true"),
        ({"fields": ["*"], "ignore": ["$.http.url", "*.code"]}, "http.method=GET https=true"),
        ({"fields": ["http.code", "http.url.*", "at"]}, "at=5 http.code=200 http.url.path=/"),
        ({"fields": ["http.code", "https"], "ignore": "http"}, "https=true"),
        ({"fields": {"c": "$['http.code']", "u": "http.url.*"}}, "c=200 u=/"),
        ({"fields": ["https*"], "items": "http.method"}, "GET https=true"),
    ],
)
def test_fields_go_by_their_dotted_names(shape, expected):
    assert outcomes(decode(EVENT, time="at", time_unit="s", **shape)) == [expected.split()]


@pytest.mark.parametrize("fields", [["*"], ["level", "message"]])
def test_a_long_value_is_shortened_and_a_condition_sees_all_of_it(fields):
    record = {"level": "error", "message": "é\n" * 5000 + "timeout"}
    ((level, message),) = outcomes(decode(record, fields=fields, where="message LIKE '%timeout'"))
    assert (level, message[:11], message[-1]) == ("level=error", "message=é\né", "…")
    assert MAX_ITEM_BYTES - 3 <= len(message.encode()) <= MAX_ITEM_BYTES


def test_an_items_limit_is_on_its_text_and_not_on_its_escapes():
    fits, too_long = outcomes(decode(["\n" * MAX_ITEM_BYTES], ["a" * (MAX_ITEM_BYTES + 1)]))
    assert (fits, "the limit is 1,024" in too_long) == (["\n" * MAX_ITEM_BYTES], True)
    assert outcomes(decode(["a"] * (MAX_BASKET_ITEMS + 1))) == [["a"]]


@pytest.mark.parametrize(
    ("record", "shape", "reason"),
    [
        ({"a" * 600: 1}, {}, "longer than 512 bytes"),
        (b'{"a":' * 100 + b"1" + b"}" * 100, {}, "nested more than 64 deep"),
        ({"a": list(range(MAX_BASKET_ITEMS + 1))}, {}, "more than 10,000 values"),
        ([0] * (MAX_RECORDS + 1), {"records": "$"}, "the limit is 100,000"),
    ],
    ids=["name", "depth", "fields", "records"],
)
def test_a_message_past_a_limit_is_refused_alone(record, shape, reason):
    batch = decode({"a": 1}, record, {"b": 2}, fields=["*"], **shape)
    assert outcomes(batch)[::2] == [["a=1"], ["b=2"]]
    assert reason in refused(batch)[1]


def test_of_a_repeated_key_the_last_counts():
    value = b'{"a": {"b": 1}, "a": {"c": 2}, "d": 3, "d": 4}'
    assert outcomes(decode(value, fields=["a.b", "a.c", "d"])) == [["a.c=2", "d=4"]]


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ({"items": "$.row.lines[*].sku"}, ['5" nail', "é"]),
        ({"items": "$.row.tags"}, ["x", "y"]),
        ({"items": "$.row.note"}, ["[not JSON"]),
        ({"fields": ["row.lines.*"]}, ['row.lines.sku=5" nail', "row.lines.sku=é"]),
        ({"fields": ["row.tags"], "where": "row.lines.sku = 'é'"}, ['row.tags=["x", "y"]']),
        ({"records": "row", "items": "tags[0]"}, ["x"]),
    ],
)
def test_a_path_goes_into_json_inside_a_string(shape, expected):
    lines = json.dumps([{"sku": '5" nail'}, {"sku": "é"}])
    row = {"lines": lines, "tags": '["x", "y"]', "note": "[not JSON"}
    assert outcomes(decode({"row": row}, {"row": json.dumps(row)}, **shape)) == [expected] * 2


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("status >= 500 OR took > 1e3", [1, 2]),
        ("user.name = ''", [0]),
        ("error IS NOT NULL", [1]),
        ("lines.sku = 'b' AND NOT cached = true", [2]),
        ("place = 'eu'", [0]),
        ("has('tea') AND size() = 2 AND status < 300", [0]),
        ({"user": {"name": ["", "o'hara"]}}, [0, 1]),
        ('{"took": 1500.50}', [2]),
    ],
)
def test_where_is_a_condition_on_any_fields(where, expected):
    records = [
        {"status": 200, "user": {"name": ""}, "region": "eu"},
        {"status": "503", "user.name": "o'hara", "error": {"code": 1}},
        {"status": 200, "took": 1500.5, "lines": [{"sku": "a"}, {"sku": "b"}]},
    ]
    records = [record | {"drink": "tea"} for record in records]
    batch = decode(*records, items="drink", fields={"place": "region"}, where=where)
    assert batch.sound.nonzero()[0].tolist() == expected


def test_the_settings_that_find_nothing_are_named():
    shape = InputSettings(
        items="skus", fields=["a", "b", "c.*"], ignore=["d"], where="e = 1 OR a = 1", id="a"
    )
    sample = Decoder(shape, "t").sample([b'{"skus": [1], "a": 1, "b": null}', b"{", None])
    assert sample.unmatched == ["fields b", "where e", "fields c.*", "ignore d"]


def test_released_settings_mean_what_they_did():
    table = {"items": "$.a[*]", "fields": ["b.c"], "where": {"d": 1}, "where_not": {"e": ["x"]}}
    stored = table | {"fields": {"b.c": "b.c"}, "where": {"d": [1]}}
    assert InputSettings(**table, start="2024-05-01").meaning() == stored


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ({"start": "yesterday"}, "give earliest, latest, window, or a time"),
        ({"where": "status >"}, "expected"),
        ({"ignore": ["a"]}, "ignore needs fields"),
        ({"delete_where": "op = 'd'"}, "delete_where needs id"),
        ({"id": "key", "records": "$[*]"}, "share its key"),
        ({"id": "a", "basket_id": "a", "basket_gap_seconds": 1}, "the line item's own"),
        ({"amount": "price"}, "amount needs items"),
        ({"items": "$.a[*].sku", "amount": "$.b[*].price"}, "is not beside items"),
        ({"format": "otlp", "time": "at"}, "has its own time"),
        ({"format": "protobuf"}, "needs registry.url or descriptor_file"),
    ],
)
def test_settings_that_cannot_work_are_refused(shape, message):
    with pytest.raises(ValueError, match=message):
        InputSettings(**shape)
