import sys

import pytest
from google.protobuf import message_factory, text_format, timestamp_pb2
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool

from consumer.batches.batch import Batch
from consumer.batches.texts import Texts
from consumer.decoding.decoder import Decoder
from consumer.decoding.encoder import Encoder
from consumer.errors import BadSettings
from consumer.settings import InputSettings
from tests.support.decoding import FakeMessage, outcomes

TIMESTAMP = FileDescriptorProto.FromString(timestamp_pb2.DESCRIPTOR.serialized_pb)
LINE, ORDER = (
    text_format.Parse(f'syntax: "proto3" package: "shop" {text}', FileDescriptorProto())
    for text in (
        """name: "line.proto" message_type { name: "Line"
            field { name: "sku" number: 1 type: TYPE_STRING }
            field { name: "unit_price" number: 2 type: TYPE_INT64 } }""",
        """name: "order.proto" dependency: ["line.proto", "google/protobuf/timestamp.proto"]
        message_type { name: "Order"
            field { name: "lines" number: 1 label: LABEL_REPEATED type_name: ".shop.Line" }
            field { name: "at" number: 2 type_name: ".google.protobuf.Timestamp" }
            nested_type { name: "Gift"
                field { name: "lines" number: 3 label: LABEL_REPEATED type_name: ".shop.Line" }
                field { name: "at" number: 4 type_name: ".google.protobuf.Timestamp" } } }""",
    )
)
SHAPE = {
    "format": "protobuf",
    "items": "lines[*].sku",
    "amount": "lines[*].unit_price",
    "time": "at",
}
BASKET = b"tea\x1f250\tbag\x1f0\t"


def body(type_name):
    pool = DescriptorPool()
    for file in (TIMESTAMP, LINE, ORDER):
        pool.Add(file)
    make = message_factory.GetMessageClass(pool.FindMessageTypeByName(type_name))
    lines = [{"sku": "tea", "unit_price": 250}, {"sku": "bag"}]
    return make(lines=lines, at={"seconds": 60}).SerializeToString()


def written(settings):
    encoder = Encoder(settings, "t")
    return encoder.on_the_wire(encoder.as_json(Batch.of(Texts.of([BASKET]))))[0]


@pytest.fixture
def descriptor_file(tmp_path):
    path = tmp_path / "order.binpb"
    path.write_bytes(FileDescriptorSet(file=[TIMESTAMP, LINE, ORDER]).SerializeToString())
    return path


def test_with_a_descriptor_file(descriptor_file):
    settings = InputSettings(**SHAPE, descriptor_file=descriptor_file, message_type="shop.Order")
    batch = Decoder(settings, "t").decode(
        [body("shop.Order"), written(settings), b"\x0a\x09", None]
    )
    assert (batch.baskets[:2].tolist(), batch.times[0]) == ([BASKET] * 2, 60_000)
    assert ("not a shop.Order" in outcomes(batch)[2], outcomes(batch)[3]) == (True, "tombstone")


def test_a_wrong_file_or_type_is_told_at_the_start(descriptor_file):
    def refusal(file, message_type="shop.Order"):
        with pytest.raises(BadSettings) as raised:
            Decoder(InputSettings(**SHAPE, descriptor_file=file, message_type=message_type), "t")
        return str(raised.value)

    assert "has no Order, but has shop.Order, shop.Line" in refusal(descriptor_file, "Order")
    assert "No such file" in refusal(descriptor_file.with_name("gone"))
    descriptor_file.write_text('syntax = "proto3";')
    assert "protoc --include_imports" in refusal(descriptor_file)


def test_with_a_registry(registry):
    registry.schemas |= {
        "lines": ("PROTOBUF", LINE),
        3: ("PROTOBUF", ORDER, {"line.proto": "lines"}),
    }
    registry.newest, name = 3, b"\0\0\0\0\3"
    settings = InputSettings(**SHAPE, registry={"url": registry.url})
    gift = b"\x04\x00\x00"  # two indexes: the first type's first type
    messages = [
        FakeMessage(name + b"\0" + body("shop.Order")),
        FakeMessage(name + gift + body("shop.Order.Gift")),
        FakeMessage(body("shop.Order.Gift"), None, [("__value_schema_id", name + gift)]),
        FakeMessage(written(settings)),
        FakeMessage(name + b"\x02\x08"),
        FakeMessage(name),
    ]
    batch = Decoder(settings, "t").decode_messages(messages)
    assert batch.baskets[:4].tolist() == [BASKET] * 4
    assert all("names no type" in outcome for outcome in outcomes(batch)[4:])


def test_a_missing_library_names_its_extra(descriptor_file, monkeypatch):
    monkeypatch.delitem(sys.modules, "consumer.decoding.formats.protobuf", raising=False)
    monkeypatch.setitem(sys.modules, "google.protobuf", None)
    with pytest.raises(BadSettings, match=r"pip install 'panemine\[protobuf\]'"):
        Decoder(InputSettings(**SHAPE, descriptor_file=descriptor_file, message_type="a"), "t")
