"""Ids, deletions and amounts."""

import pytest

from consumer.batches.batch import Batch
from consumer.batches.texts import Texts
from consumer.decoding.decoder import Decoder
from consumer.decoding.encoder import Encoder, Unwritable
from consumer.settings import InputSettings
from tests.support.decoding import FakeMessage, as_value, decode, outcomes

LINES = {"items": "$.lines[*].sku", "amount": ["$.lines[*].price", "$.lines[*].n"]}


def change(op, before, after):
    return {"payload": {"op": op, "before": before, "after": after}}


@pytest.mark.parametrize("delete_where", [None, "payload.op = 'd'"])
def test_debezium_orders(delete_where):
    def row(skus, state="paid"):
        return {"id": 7, "skus": skus, "state": state, "at": "2024-05-01T00:00:00Z"}

    batch = decode(
        change("c", None, row(["a"])),
        change("u", row(["a"]), row('["b"]')),
        change("u", None, row([])),
        change("u", None, row(["b"], "void")),
        change("d", {"id": 7}, None),
        None,
        change("t", None, None),
        change("c", None, row(["a"]) | {"id": 7.5}),
        items="payload.after.skus",
        id="payload.after.id",
        time="payload.after.at",
        where="payload.after.state != 'void'",
        delete_where=delete_where,
    )
    *ends, bad = outcomes(batch)
    assert ends == [["a"], ["b"], *["deletion"] * 3, "tombstone", "empty"]
    assert bad == "payload.after.id: the id is not text or an integer"
    assert batch.ids[:5].tolist() == [b"7"] * 5


def test_debezium_line_items():
    line = {"id": 'l"1', "order": 9, "sku": "a"}
    batch = decode(
        change("c", None, line),
        change("d", line, None),
        change("d", {"id": 'l"1'}, None),
        change("d", {}, None),
        **{"items": "payload.after.sku", "id": "payload.after.id"},
        **{"basket_id": "payload.after.order", "basket_gap_seconds": 1},
        delete_where="payload.op = 'd'",
    )
    assert outcomes(batch) == [["a"], "deletion", "deletion", "payload.after.id: the id is missing"]
    assert batch.ids[:3].tolist() == [b'l"1'] * 3
    assert batch.basket_ids[:3].tolist() == [b"9", b"9", b""]


def test_a_deletion_needs_no_readable_items():
    record = {"id": 1, "gone": True, "items": [7.5]}
    assert outcomes(decode(record, id="id", delete_where="gone = true")) == ["deletion"]


def test_a_tombstone_deletes_by_its_key_whatever_bytes_that_has():
    avro_key = b"\0\0\0\0\1\xfe"
    pairs = [(b"[1]", b"7"), (None, b"7"), (b"[1]", avro_key), (None, avro_key), (None, None)]
    messages = [FakeMessage(*pair) for pair in (*pairs, (b"[1]", None))]
    batch = Decoder(InputSettings(id="key"), "t").decode_messages(messages)
    assert outcomes(batch) == [["1"], "deletion"] * 2 + ["tombstone", "the record has no key"]
    assert batch.ids[:4].tolist() == [b"7", b"7", b"0x0000000001fe", b"0x0000000001fe"]


def test_a_skipped_record_with_no_window_deletes_nothing():
    messages = [FakeMessage(as_value({"id": 1, "items": []}), key) for key in (None, b"north")]
    batch = Decoder(InputSettings(id="id"), "t", keyed=True, warn=False).decode_messages(messages)
    assert outcomes(batch) == ["empty", "deletion"]


@pytest.mark.parametrize(
    ("record", "shape", "expected"),
    [
        (
            b'{"lines": [{"n": 2, "sku": "a", "price": "19.90"}, {"price": 1}, {"sku": ""},'
            b'{"sku": "a", "price": 0.10000000000000001, "n": -1e1}]}',
            LINES,
            "a*19.90*2 a*0.10000000000000001*-1e1",
        ),
        ({"sku": "a", "price": 3, "n": 2}, {"items": "sku", "amount": ["price", "n"]}, "a*3*2"),
        ({"s": ["a", None, "b"], "p": [1, 2, 3]}, {"items": "s", "amount": "$.p[*]"}, "a*1 b*3"),
        (
            {"lines": [{"sku": "a", "price": 1}, {"sku": "b", "price": 2}], "rate": 5, "x": 1},
            LINES | {"amount": ["$.lines[*].price", "rate"], "fields": ["x"]},
            "x=1 a*1*5 b*2*5",
        ),
    ],
)
def test_each_item_carries_its_own_factors(record, shape, expected):
    packed = expected.replace("*", "\x1f").replace(" ", "\t").encode() + b"\t"
    assert decode({}, record, record, **shape).baskets.tolist() == [b"", packed, packed]


@pytest.mark.parametrize(
    ("price", "reason"),
    [(None, "of 'b' is missing"), (True, "not a number"), ("£2", "£2"), ("", "amount"), (1e30, "")],
)
def test_a_bad_amount_refuses_its_record(price, reason):
    good = {"sku": "a", "price": 1, "n": 1}
    records = [{"lines": [good, good | {"sku": "b", "price": price}]}, {"lines": [good]}]
    bad, fine = outcomes(decode(*records, **LINES))
    assert (isinstance(bad, str), reason in bad, fine) == (True, True, ["a"])


@pytest.mark.parametrize("prices", [[1], [1, 2, 3]])
def test_parallel_lists_of_unequal_length_are_refused(prices):
    assert "is missing" in outcomes(decode({"s": [1, 2], "p": prices}, items="s", amount="p"))[0]


@pytest.mark.parametrize(
    ("shape", "basket", "expected"),
    [
        ({}, b'5\\" nail\t', None),
        (LINES | {"id": "order.id", "time": "at"}, b"a\x1f1.5\x1f2\tb\x1f3\x1f1\t", None),
        (LINES, b"a\x1f1.5\t", b"a\x1f1.5\x1f1\t"),
        (
            {"items": "skus", "records": "$.all[*]", "where": "kind = 'sale' AND n IN (1)"},
            b"a\t",
            None,
        ),
        ({"fields": ["*"], "time": "at"}, b"http.code=200\t", None),
        ({"format": "otlp"}, b"tag=a\ttag=b\t", None),
    ],
)
def test_what_is_written_is_read_back(shape, basket, expected):
    values = Encoder(InputSettings(**shape), "t").as_json(Batch.of(Texts.of([basket] * 2)))
    batch = decode(*values, **shape)
    assert batch.baskets[batch.sound].tolist() == [expected or basket] * 2
    assert batch.ids is None or len(set(batch.ids.tolist())) == 2


def test_a_basket_that_would_not_come_back_is_not_written():
    with pytest.raises(Unwritable, match="amount of 'b' is missing") as raised:
        Encoder(InputSettings(**LINES), "t").as_json(Batch.of(Texts.of([b"a\x1f1\t", b"b\t"])))
    assert raised.value.place == 1
