"""`panemine feed`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, NamedTuple

from consumer.batches.outcomes import Outcome
from consumer.commands import terminal
from consumer.commands.options import Config, Data, settings_from
from consumer.commands.reading import AS_IT_STANDS, FileFlags, open_baskets
from consumer.errors import BadSettings, Failure
from consumer.files.options import FileOptions
from consumer.files.paths import expanded
from consumer.files.spool import Spool
from consumer.kafka.clients import Clients
from consumer.kafka.lookup import partitions_of
from consumer.kafka.sender import Sender
from consumer.kafka.topics import no_input_topic
from consumer.settings import InputSettings, Settings
from consumer.settings.input import FROM_KEY
from consumer.wording import counted

if TYPE_CHECKING:
    from consumer.batches.batch import Batch
    from consumer.files.baskets import BasketFiles
    from miner.jit.compiling import Array

NOT_REWRITTEN = "a deletion can be sent only as it stands, with no option that overrides [input]"


class Messages(NamedTuple):
    values: Sequence[bytes]
    keys: Sequence[str | None] | None
    times: Sequence[int] | None


def feed(
    data: Data,
    /,
    *,
    config: Config = None,
    key: str | None = None,
    key_column: str | None = None,
    id_column: str | None = None,
    file: FileFlags = AS_IT_STANDS,
) -> None:
    """Send files' baskets to the input topic, as records that the same settings read.

    Files are read to their ends before anything is sent, so a bad line leaves the topic as it was.

    Args:
        key: The key of every message: with per_key, the window that they go to.
        key_column: The column that holds each message's key.
        id_column: With input.id, the column of each record's. Default: the basket column.
    """
    settings = settings_from(config)
    _check(settings, file, key, key_column)
    if id_column and not settings.input.id:
        raise BadSettings("--id-column needs input.id, to say where a record has it")

    paths = expanded(data, terminal.note)
    topic, clients = settings.topics.input, Clients(settings)
    sender = Sender(settings, clients)
    with (
        terminal.progress() as show,
        open_baskets(paths, file, settings.input, show, key_column, id_column) as source,
    ):
        if settings.input.amount and not source.has_amounts:
            raise BadSettings("input.amount is set, so each item needs one: pass --amount-column")
        if not partitions_of(clients, sender.producer, topic):
            raise no_input_topic(settings)
        messages = _messages(source, settings.input, topic, key, by_line=bool(id_column))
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


def _check(settings: Settings, file: FileOptions, key: str | None, key_column: str | None) -> None:
    if key is not None and key_column:
        raise BadSettings("pass --key or --key-column, not both")
    if settings.window.per_key and not (key or key_column):
        raise BadSettings("per_key is on, so each message needs a key: pass --key or --key-column")
    if key is not None and (setting := _taken_from_key(settings.input)):
        raise BadSettings(f"the message key is input.{setting}, so --key would make one basket")
    if file.amount_column and not settings.input.amount:
        raise BadSettings("--amount-column needs input.amount, to say where a record has it")


def _taken_from_key(settings: InputSettings) -> str | None:
    return next((name for name in ("basket_id", "id") if getattr(settings, name) == FROM_KEY), None)


def _messages(
    source: "BasketFiles", settings: InputSettings, topic: str, key: str | None, by_line: bool
) -> Iterator[Messages]:
    """With `by_line`, each line item has an id of its own."""
    from consumer.decoding.encoder import Encoder, Unwritable  # loads numba

    encoder = Encoder(settings, topic)
    # A worker that gathers line items gets them as they are. Any other needs whole baskets.
    gathers = settings.basket_id and (source.has_times or source.is_json or by_line)
    for batch in source.batches() if gathers else source.whole_baskets():
        if batch.ids is None and settings.id and not settings.basket_id:
            batch.ids = batch.basket_ids  # so that an order that is fed again counts once
        try:
            if batch.messages is None:
                _refuse(source, batch, batch.outcomes == Outcome.DELETION, NOT_REWRITTEN)
                batch = encoder.with_ids(batch)
            values = encoder.as_json(batch) if batch.messages is None else batch.messages.tolist()
            times = batch.times.tolist() if source.has_times and not settings.time else None
            yield Messages(encoder.on_the_wire(values), _keys(source, batch, settings, key), times)
        except Unwritable as error:
            raise source.fault(int(batch.offsets[error.place]), str(error)) from None
    source.omissions.withdraw("filter")  # the records were written to meet it


def _keys(
    source: "BasketFiles", batch: "Batch", settings: InputSettings, key: str | None
) -> Sequence[str | None] | None:
    """By default a basket's id, so that its records stay in order on one partition."""
    keys = batch.keys
    if keys is not None:
        _refuse(
            source, batch, (keys.lengths == 0) & batch.sound, "it has nothing under --key-column"
        )
    elif setting := _taken_from_key(settings):
        if batch.messages is not None:
            raise BadSettings(
                f"the message key is input.{setting}: give its path with --key-column"
            )
        keys = batch.ids if setting == "id" else batch.basket_ids
    if keys is not None:
        return keys.decoded()
    if key is not None:
        return [key] * len(batch)
    ids = batch.basket_ids if settings.basket_id else batch.ids if settings.id else None
    return None if ids is None else [id or None for id in ids.decoded()]


def _refuse(source: "BasketFiles", batch: "Batch", faulty: "Array", cause: str) -> None:
    if faulty.any():
        raise source.fault(int(batch.offsets[faulty.argmax()]), cause)


def _once_all_are_read(batches: Iterable[Messages]) -> Iterator[Messages]:
    """Holds the messages on disk meanwhile, so that memory doesn't follow the files."""
    with ExitStack() as files:
        spool = Spool[Messages](files)
        for messages in batches:
            spool.add(messages)
        yield from spool
