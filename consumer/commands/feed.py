"""`panemine feed`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, NamedTuple

from consumer.commands import terminal
from consumer.commands.loading import decoded_of
from consumer.commands.options import Config, Data, settings_from
from consumer.commands.reading import AS_IT_STANDS, FileFlags, open_baskets
from consumer.errors import BadSettings, Failure
from consumer.files.paths import expanded
from consumer.files.spool import Spool
from consumer.kafka.clients import Clients
from consumer.kafka.lookup import partitions_of
from consumer.kafka.sender import Sender
from consumer.kafka.topics import no_input_topic
from consumer.reading.writing import Encoder, Unwritable
from consumer.settings import Settings
from consumer.wording import counted

if TYPE_CHECKING:
    from consumer.batches.batch import Batch
    from consumer.files.baskets import BasketFiles


class Messages(NamedTuple):
    values: Sequence[bytes]
    keys: Sequence[str] | None
    times: Sequence[int] | None


def feed(
    data: Data,
    /,
    *,
    config: Config = None,
    key: str | None = None,
    key_column: str | None = None,
    file: FileFlags = AS_IT_STANDS,
) -> None:
    """Send files' baskets to the input topic, as records that the same settings read.

    Files are read to their ends before anything is sent, so a bad line leaves the topic as it was.

    Args:
        key: The key of every message: with per_key, the window that they go to.
        key_column: The column that holds each message's key.
    """
    settings = settings_from(config)
    if key is not None and key_column:
        raise BadSettings("pass --key or --key-column, not both")
    if settings.window.per_key and not (key or key_column):
        raise BadSettings("per_key is on, so each message needs a key: pass --key or --key-column")
    if settings.input.basket_id == "key" and key is not None:
        raise BadSettings("the message key is input.basket_id, so --key would make one basket")

    topic, clients = settings.topics.input, Clients(settings)
    sender = Sender(settings, clients)
    with (
        terminal.progress() as show,
        open_baskets(
            expanded(data, terminal.note), file, settings.input, show, key_column
        ) as source,
    ):
        if not partitions_of(clients, sender.producer, topic):
            raise no_input_topic(settings)
        messages = _messages(source, settings, key)
        _send(sender, topic, messages if source.is_pipe else _once_all_are_read(messages), show)
    terminal.write(f"Sent {counted(sender.delivered, 'message')} to {topic}.")


def _send(
    sender: Sender, topic: str, batches: Iterator[Messages], show: Callable[[str], None]
) -> None:
    while True:
        try:
            messages = next(batches, None)
        except Failure as failure:
            sender.finish()
            sent = counted(sender.delivered, "message")
            raise type(failure)(f"{failure} ({sent} sent)") from None
        if messages is None:
            sender.finish()
            return
        try:
            sender.send(topic, *messages)
        except KeyboardInterrupt:
            terminal.note(f"At least {sender.delivered:,} messages had been sent.")
            raise
        show(f"sending to {topic}: {sender.delivered:,} messages")


def _messages(source: "BasketFiles", settings: Settings, key: str | None) -> Iterator[Messages]:
    encoder = Encoder(settings.input, settings.topics.input)
    # A worker that gathers line items gets them as they are. Any other needs whole baskets.
    gathers = settings.input.basket_id and (source.has_times or source.is_json)
    for batch in source.batches() if gathers else source.whole_baskets():
        decoded = decoded_of(batch, source)
        try:
            keys = _keys(batch, settings, encoder.basket_ids(decoded), key)
            values = encoder.as_json(decoded) if batch.messages is None else batch.messages.tolist()
            times = None if settings.input.time else decoded.times
            yield Messages(encoder.on_the_wire(values), keys, times)
        except Unwritable as error:
            raise source.fault(int(batch.offsets[error.place]), str(error)) from None


def _keys(batch: "Batch", settings: Settings, ids: list[str], key: str | None) -> list[str] | None:
    if batch.keys is not None:
        if (is_missing := (batch.keys.lengths == 0) & batch.sound).any():
            raise Unwritable(int(is_missing.argmax()), "it has nothing under --key-column")
        return [each.decode() for each in batch.keys.tolist()]
    if settings.input.basket_id != "key":
        return None if key is None else [key] * len(batch)
    if batch.messages is not None:
        raise BadSettings("the message key is input.basket_id: give its path with --key-column")
    return ids


def _once_all_are_read(batches: Iterable[Messages]) -> Iterator[Messages]:
    """Holds the messages on disk meanwhile, so that memory doesn't follow the files."""
    with ExitStack() as files:
        spool = Spool[Messages](files)
        for messages in batches:
            spool.add(messages)
        yield from spool
