"""`panemine feed`."""

import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from consumer.commands import terminal
from consumer.commands.options import Config, Data, settings_from
from consumer.commands.reading import AS_IT_STANDS, FileFlags, open_baskets
from consumer.commands.sending import Sender
from consumer.commands.topics import partitions_of
from consumer.errors import BadSettings, Failure
from consumer.kafka.clients import Clients
from consumer.kafka.topics import no_input_topic
from consumer.reading.batches import Batch
from consumer.reading.files import BasketFile
from consumer.reading.writing import Encoder, Unwritable
from consumer.settings import Settings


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
    """Send a file's baskets to the input topic, as records that the same settings read.

    A file is read to its end before anything is sent, so a bad line leaves the topic as it was.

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
        open_baskets(data, file, settings.input, show, key_column) as source,
    ):
        if not partitions_of(clients, sender.producer, topic):
            raise no_input_topic(settings)
        messages = _messages(source, settings, key)
        _send(sender, topic, _once_all_are_read(messages) if source.file.size else messages, show)
    terminal.write(f"Sent {terminal.counted(sender.delivered, 'message')} to {topic}.")


def _send(
    sender: Sender, topic: str, batches: Iterator[Messages], show: Callable[[str], None]
) -> None:
    while True:
        try:
            messages = next(batches, None)
        except Failure as failure:
            sender.finish()
            sent = terminal.counted(sender.delivered, "message")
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


def _messages(source: BasketFile, settings: Settings, key: str | None) -> Iterator[Messages]:
    encoder = Encoder(settings.input, settings.topics.input)
    # A worker that gathers line items gets them as they are. Any other needs whole baskets.
    gathers = settings.input.basket_id and (source.has_times or source.format == "jsonl")
    for batch in source.batches() if gathers else source.whole_baskets():
        try:
            keys = _keys(batch, settings, encoder, key)
            values = batch.values or encoder.as_json(batch.decoded)
            for place in batch.decoded.unreadable:
                values[place] = b""
            times = None if settings.input.time else batch.decoded.times
            yield Messages(encoder.on_the_wire(values), keys, times)
        except Unwritable as error:
            raise source.file.fault(batch.lines[error.place], str(error)) from None


def _keys(batch: Batch, settings: Settings, encoder: Encoder, key: str | None) -> list[str] | None:
    if batch.keys is not None:
        for place, found in enumerate(batch.keys):
            if not found and batch.decoded.baskets[place]:
                raise Unwritable(place, "it has nothing under --key-column")
        return batch.keys
    if settings.input.basket_id != "key":
        return None if key is None else [key] * len(batch.lines)
    if batch.values:
        raise BadSettings("the message key is input.basket_id: give its path with --key-column")
    return encoder.basket_ids(batch.decoded)


def _once_all_are_read(batches: Iterable[Messages]) -> Iterator[Messages]:
    """Holds the messages on disk meanwhile, so that memory doesn't follow the file."""
    try:
        with tempfile.TemporaryFile() as spool:
            sizes = [spool.write(pickle.dumps(messages)) for messages in batches]
            spool.seek(0)
            for size in sizes:
                yield pickle.loads(spool.read(size))  # our own, from a file that has no name
    except OSError as error:
        raise Failure(f"can't hold the messages in the temporary folder: {error}") from None
