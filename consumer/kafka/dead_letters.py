"""A refused record, as it goes to the dead-letter topic."""

from confluent_kafka import Message

from consumer.kafka.headers import Headers, headers_of
from consumer.kafka.outgoing import Outgoing
from consumer.telemetry.logs import printable

DETAIL_CHARACTERS = 500
HEADER_FRAME_BYTES = 10


def dead_letter(
    source: Message, reason: str, detail: str, topic: str, room: int, record: bytes | None = None
) -> Outgoing:
    """The message's own key, value and headers, and after those its origin and the reason.

    `record` takes the value's place if the message holds many.
    """
    value = source.value() if record is None else record
    ours: Headers = [
        ("panemine.reason", reason),
        ("panemine.detail", printable(detail)[:DETAIL_CHARACTERS]),
        ("panemine.topic", source.topic()),
        ("panemine.partition", str(source.partition())),
        ("panemine.offset", str(source.offset())),
        ("panemine.timestamp", str(source.timestamp()[1])),
    ]
    headers = [*(headers_of(source) or ()), *ours]
    size = len(value or b"") + len(source.key() or b"")
    size += sum(len(name.encode()) + len(text or "") + HEADER_FRAME_BYTES for name, text in headers)
    if size + 3 * DETAIL_CHARACTERS > room:  # a character may take four bytes
        omitted = f"the record's {size:,} bytes don't fit this topic: read it at its origin"
        return Outgoing(topic, None, b"", headers=[*ours, ("panemine.omitted", omitted)])
    return Outgoing(topic, source.key(), value, headers=headers)
