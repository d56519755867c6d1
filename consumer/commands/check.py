"""`panemine check`."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import Annotated, Any

import orjson
from confluent_kafka import Message
from cyclopts import Parameter, validators

import miner
from consumer.commands import terminal
from consumer.commands.options import Config, settings_from
from consumer.commands.results import pattern_text
from consumer.commands.terminal import counted
from consumer.commands.topics import newest_records, partitions_of
from consumer.errors import Failure
from consumer.files.weights import read_weight, read_weights
from consumer.kafka.admin import KafkaAdmin
from consumer.kafka.clients import Clients
from consumer.kafka.partitioners import HASHES, partition_of
from consumer.kafka.topics import no_input_topic
from consumer.reading.decoder import Decoded, Decoder
from consumer.reading.fields import describe_paths
from consumer.reading.times import TimeReader
from consumer.settings import Settings

SAMPLE_RECORDS = 1000
SHOWN_CHARACTERS = 300
STYLES = {"ok": "green", "note": "yellow", "FAIL": "bold red"}


def check(
    *,
    config: Config = None,
    records: Annotated[int, Parameter(validator=validators.Number(gte=0))] = 5,
) -> None:
    """Check the settings, broker and topics, and show the baskets that would be read.

    It changes nothing.

    Args:
        records: How many of the newest records to show beside their baskets.
    """
    settings = settings_from(config)
    weights = read_weights(settings.weights)
    checkup = Checkup(settings)
    partitions = checkup.topics()
    items = checkup.records(partitions, records)
    checkup.weights(weights, items)
    if checkup.problems:
        raise Failure(f"found {counted(len(checkup.problems), 'problem')}: {checkup.problems[0]}")


class Checkup:
    """Prints a line for each finding, and keeps those that would stop or starve a worker."""

    def __init__(self, settings: Settings) -> None:
        self.problems: list[str] = []
        self._settings = settings
        self._clients = Clients(settings)
        self._decoder = Decoder(settings.input, settings.topics.input, warn=False)
        self._partitions: dict[str, list[int]] = {}

    def topics(self) -> list[int]:
        """Gives the input's partitions."""
        settings = self._settings
        own = [*settings.plain_topics, settings.changelog_topic, settings.weights.topic]
        with closing(self._clients.reader()) as reader:  # the client is what checks [kafka]
            schedules = counted(len(settings.schedule), "schedule")
            self._say("ok", f"settings: {settings.name}, {schedules}")
            for topic in filter(None, [settings.topics.input, *own]):
                self._partitions[topic] = partitions_of(self._clients, reader, topic)
        self._say("ok", f"broker: {self._clients.servers}")
        for topic, partitions in self._partitions.items():
            if partitions:
                self._say("ok", f"topic {topic}: {counted(len(partitions), 'partition')}")
            elif topic == settings.topics.input:
                self._say("FAIL", str(no_input_topic(settings)))
            else:
                self._say("ok", f"topic {topic}: not there yet, and the worker will create it")
        if self._partitions[settings.changelog_topic]:
            self._compaction(settings.changelog_topic)
        return self._partitions[settings.topics.input]

    def records(self, partitions: list[int], shown: int) -> Counter[str]:
        """Gives the items of the newest records, each with its number of baskets."""
        if not partitions:
            return Counter()
        topic, each = self._settings.topics.input, max(SAMPLE_RECORDS // len(partitions), shown, 10)
        messages = list(newest_records(self._clients, topic, partitions, each))
        messages.sort(key=lambda message: message.timestamp()[1])
        if not messages:
            self._say("note", f"records: {topic} holds none yet")
            return Counter()
        decoded, parsed = self._decoder.decode_with_records([m.value() for m in messages])
        if self._settings.window.per_key or self._settings.input.basket_id == "key":
            self._keys(messages, decoded, len(partitions))
        self._summary(decoded, parsed)
        # The newest, and one that failed even if it is older.
        places = {*range(len(messages))[::-1][:shown], *sorted(decoded.unreadable)[-1:]}
        for place in sorted(places) if shown else ():
            _show(messages[place], parsed[place], _outcome(decoded, place))
        return Counter(item for basket in decoded.baskets for item in set(miner.unpack(basket)))

    def weights(self, weights: dict[str, float], items: Counter[str]) -> None:
        settings = self._settings.weights
        if not (settings.file or settings.topic):
            return
        weighted = weights.keys() | self._live_weights()
        lacking = [item for item, _ in items.most_common() if item not in weighted]
        text = f"weights: {counted(len(weighted), 'item')}"
        if items:
            text += f", covering {len(items) - len(lacking):,} of the {len(items):,} seen"
        if lacking:
            fate = "left out" if settings.default is None else f"given {settings.default:g}"
            text += f". The rest are {fate}, most often {pattern_text(lacking[:5])}"
        nothing_fits = lacking and len(lacking) == len(items) and weighted
        self._say("FAIL" if nothing_fits else "note" if lacking else "ok", text)

    def _compaction(self, topic: str) -> None:
        try:
            policy = KafkaAdmin(self._clients).config(topic)["cleanup.policy"]
        except Failure as failure:
            self._say("note", str(failure))
            return
        if policy != "compact":
            self._say("FAIL", f"topic {topic}: cleanup.policy is {policy}, and must be compact")

    def _keys(self, messages: Sequence[Message], decoded: Decoded, partitions: int) -> None:
        placed = set()
        for place, message in enumerate(messages):
            try:
                key = (message.key() or b"").decode()
            except UnicodeDecodeError:
                key = ""
            if key:
                placed.add((key, message.partition()))
            else:
                decoded.refuse(place, "it has no key, or one that is not UTF-8 text")
        fitting = [
            name
            for name in HASHES
            if all(partition_of(key, name, partitions) == found for key, found in placed)
        ]
        window = self._settings.window
        if window.per_key and window.partitioner not in fitting:
            fix = f"set window.partitioner to {fitting[0]}" if fitting else "no partitioner fits"
            self._say("FAIL", f"keys: not where {window.partitioner} puts them: {fix}")

    def _summary(self, decoded: Decoded, parsed: list[Any]) -> None:
        baskets = len(decoded.baskets) - decoded.baskets.count(b"")
        others = Counter([*decoded.skipped.values(), *["unreadable"] * len(decoded.unreadable)])
        text = f"records: {baskets:,} of the newest {len(decoded.baskets):,} gave a basket"
        text += "".join(f", {records:,} {reason}" for reason, records in others.items())
        if baskets:
            self._say("note" if decoded.unreadable else "ok", text)
        else:
            fields = describe_paths(parsed[::-1])
            self._say("FAIL", f"{text}. Check [input]; the fields found are: {fields}")

    def _live_weights(self) -> set[str]:
        topic, items = self._settings.weights.topic, set()
        if topic and self._partitions[topic]:
            for message in newest_records(self._clients, topic, self._partitions[topic], None):
                item, value = (message.key() or b"").decode(errors="replace"), message.value()
                if value is None:
                    items.discard(item)
                    continue
                with suppress(ValueError):  # the worker skips it too
                    read_weight(value)
                    items.add(item)
        return items

    def _say(self, verdict: str, text: str) -> None:
        if verdict == "FAIL":
            self.problems.append(text)
        terminal.write_styled(f"{verdict:<5} {terminal.safe(text)}", STYLES[verdict])


def _outcome(decoded: Decoded, place: int) -> str:
    if place in decoded.unreadable:
        return f"dead letter: {decoded.unreadable[place]}"
    if place in decoded.skipped:
        return f"skipped: {decoded.skipped[place]}"
    details = [f"id {decoded.basket_ids[place]}"] if decoded.basket_ids else []
    details += [f"at {TimeReader().write(decoded.times[place])}"] if decoded.times else []
    items = pattern_text(sorted(set(miner.unpack(decoded.baskets[place]))))
    return " ".join(["basket", *details]) + f": {items}"


def _show(message: Message, parsed: Any, outcome: str) -> None:
    value = message.value()
    if parsed is not None and value and not value[:1].isspace() and value[0] < ord(" "):
        value = orjson.dumps(parsed, default=str)  # from the registry, and not text as it came
    record = "(no value)" if value is None else value.decode(errors="backslashreplace")
    origin = f"{message.partition()}@{message.offset()}"
    for label, text in ((origin, terminal.safe(record)), ("->", terminal.safe(outcome))):
        cut = "..." if len(text) > SHOWN_CHARACTERS else ""
        terminal.write(f"{label:>14}  {text[:SHOWN_CHARACTERS]}{cut}")
