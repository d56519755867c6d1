"""The findings of `panemine check`."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import closing, suppress
from itertools import accumulate
from typing import Any

import numpy as np
import orjson
from confluent_kafka import Message

import miner
from consumer.batches.batch import NO_TIME, Batch
from consumer.batches.outcomes import Outcome
from consumer.changelog.fit import require_stored_fit
from consumer.commands import terminal
from consumer.decoding.advice import Sample
from consumer.decoding.decoder import Decoder
from consumer.decoding.times import TimeReader
from consumer.errors import Failure
from consumer.files.weights import read_weight
from consumer.kafka.admin import KafkaAdmin
from consumer.kafka.clients import Clients
from consumer.kafka.headers import headers_of
from consumer.kafka.lookup import partitions_of
from consumer.kafka.partitioners import fitting_partitioners, partition_of
from consumer.kafka.scan import newest_messages, newest_values
from consumer.kafka.topics import compacted_topics, compaction_problem, no_input_topic
from consumer.settings import Settings
from consumer.wording import counted, pattern_text

SAMPLE_MESSAGES = 1000
SAMPLE_BYTES = 4 * 2**20
SHOWN_CHARACTERS = 300
STYLES = {"ok": "green", "note": "yellow", "FAIL": "bold red"}


class Checkup:
    """Prints a line for each finding, and keeps those that would stop or starve a worker."""

    def __init__(self, settings: Settings) -> None:
        self.problems: list[str] = []
        self._settings = settings
        self._clients = Clients(settings)
        self._decoder = Decoder(
            settings.input, settings.topics.input, keyed=settings.window.per_key, warn=False
        )
        self._partitions: dict[str, list[int]] = {}

    def topics(self) -> list[int]:
        """Gives the input's partitions."""
        settings = self._settings
        own = [*settings.plain_topics, settings.changelog_topic, settings.weights.topic]
        own += [settings.panes_topic, *settings.table_topics]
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
        admin = KafkaAdmin(self._clients)
        for topic in filter(self._partitions.get, compacted_topics(settings)):
            self._compaction(admin, topic)
        if self._partitions[settings.changelog_topic] and self._partitions[settings.topics.input]:
            self._stored_fit(admin)
        return self._partitions[settings.topics.input]

    def records(self, partitions: list[int], shown: int) -> Counter[str]:
        """Gives the items of the newest records, each with its number of baskets."""
        if not partitions:
            return Counter()
        if not (messages := self._newest(partitions, shown)):
            self._say("note", f"records: {self._settings.topics.input} holds none yet")
            return Counter()
        batch = self._decoder.decode_messages(messages)
        values, headers = [each.value() for each in messages], list(map(headers_of, messages))
        sample = self._decoder.sample(values, headers)
        self._partitioner(batch, len(partitions))
        self._summary(batch, sample)
        # The newest, and one that failed even if it is older.
        refused = np.flatnonzero(batch.outcomes >= Outcome.UNREADABLE).tolist()
        for place in sorted({*range(len(batch))[::-1][:shown], *refused[-1:]}) if shown else ():
            origin = f"{batch.partitions[place]}@{batch.offsets[place]}"
            _show(origin, self._record(batch, place, sample.records[place]))
            _show("->", self._outcome(batch, place))
        baskets = batch.baskets[batch.outcomes == Outcome.BASKET].tolist()
        return Counter(item for basket in baskets for item in miner.unpack(basket))

    def weights(self, weights: dict[str, float], items: Counter[str]) -> None:
        settings = self._settings.weights
        if not (settings.file or settings.topic):
            return
        fate = "left out" if settings.default is None else f"given {settings.default:g}"
        self._coverage("weights", weights.keys() | self._live_weights(), items, fate)

    def catalog(self, catalog: miner.Catalog | None, items: Counter[str]) -> None:
        if catalog is not None:
            self._coverage("catalog", set().union(*catalog.values()), items, "shown as they are")

    def _coverage(self, table: str, known: Collection[str], items: Counter[str], fate: str) -> None:
        """How many of the `items` that were seen the table knows, and the `fate` of the rest."""
        lacking = [item for item, _ in items.most_common() if item not in known]
        text = f"{table}: {counted(len(known), 'item')}"
        if items:
            text += f", covering {len(items) - len(lacking):,} of the {len(items):,} seen"
        if lacking:
            text += f". The rest are {fate}, most often {pattern_text(lacking[:5])}"
        nothing_fits = lacking and len(lacking) == len(items) and known
        self._say("FAIL" if nothing_fits else "note" if lacking else "ok", text)

    def _compaction(self, admin: KafkaAdmin, topic: str) -> None:
        try:
            if problem := compaction_problem(self._settings, topic, admin.config(topic)):
                self._say("FAIL", problem)
        except Failure as failure:
            self._say("note", str(failure))

    def _stored_fit(self, admin: KafkaAdmin) -> None:
        try:
            require_stored_fit(self._clients, admin, self._settings)
            self._say("ok", "what is stored fits these settings")
        except Failure as failure:
            self._say("FAIL", str(failure))

    def _newest(self, partitions: list[int], shown: int) -> Sequence[Message]:
        topic = self._settings.topics.input
        each = max(SAMPLE_MESSAGES // len(partitions), shown, 10)
        messages = list(newest_messages(self._clients, topic, partitions, each))
        messages.sort(key=lambda message: message.timestamp()[1])
        newer_bytes = accumulate((len(m.value() or b"") for m in messages[:0:-1]), initial=0)
        return messages[-sum(size < SAMPLE_BYTES for size in newer_bytes) :]

    def _partitioner(self, batch: Batch, partitions: int) -> None:
        if batch.keys is None:
            return
        keys, chosen = batch.keys[batch.sound].decoded(), self._settings.window.partitioner
        placed = set(zip(keys, batch.partitions[batch.sound].tolist(), strict=True))
        if strays := sum(partition_of(key, chosen, partitions) != at for key, at in placed):
            fitting = fitting_partitioners(placed, partitions)
            fix = f"set window.partitioner to {fitting[0]}" if fitting else "no partitioner fits"
            self._say("FAIL", f"keys: {strays:,} not where {chosen} puts them: {fix}")

    def _summary(self, batch: Batch, sample: Sample) -> None:
        counts = Counter(map(Outcome, batch.outcomes.tolist()))
        baskets = counts.pop(Outcome.BASKET, 0)
        text = f"records: {baskets:,} of the newest {len(batch):,} gave a basket"
        text += "".join(f", {count:,} {outcome.reason}" for outcome, count in counts.items())
        if not baskets:
            self._say("FAIL", f"{text}. Check [input]; the fields found are: {sample.paths}")
            return
        self._say("note" if max(counts, default=0) >= Outcome.UNREADABLE else "ok", text)
        if sample.unmatched:
            unmatched = ", ".join(sample.unmatched)
            self._say("note", f"no record has {unmatched}. The fields found are: {sample.paths}")
        if sample.merging:
            self._say("note", sample.merging)

    def _record(self, batch: Batch, place: int, parsed: Any) -> str:
        """As it came, if that was JSON text of its own."""
        assert batch.messages is not None
        if parsed is not None and (
            self._settings.input.format != "json" or batch.values is not None
        ):
            with suppress(orjson.JSONEncodeError):
                return orjson.dumps(parsed).decode()
        value: bytes | None = batch.messages[place].value()
        return "(no value)" if value is None else value.decode(errors="backslashreplace")

    def _outcome(self, batch: Batch, place: int) -> str:
        outcome = Outcome(batch.outcomes[place])
        if batch.details is not None and outcome >= Outcome.UNREADABLE:
            return f"dead letter: {batch.details[place]}"
        if outcome > Outcome.DELETION:
            return f"skipped: {outcome.reason}"
        words = [outcome.reason]
        for noun, ids in (("id", batch.basket_ids), ("record", batch.ids)):
            words += [] if ids is None else [noun, ids.item(place).decode()]
        if self._settings.input.has_own_time and batch.times[place] != NO_TIME:
            words.append(f"at {TimeReader().write(int(batch.times[place]))}")
        items = pattern_text(sorted(miner.unpack(batch.baskets.item(place))))
        return " ".join(words) + f": {items}" * (outcome == Outcome.BASKET)

    def _live_weights(self) -> set[str]:
        topic, items = self._settings.weights.topic, set()
        if topic and self._partitions[topic]:
            messages = newest_messages(self._clients, topic, self._partitions[topic])
            for key, value in newest_values(messages).items():
                with suppress(ValueError):  # the worker skips it too
                    read_weight(value)
                    items.add(key.decode())
        return items

    def _say(self, verdict: str, text: str) -> None:
        if verdict == "FAIL":
            self.problems.append(text)
        terminal.write_styled(f"{verdict:<5} {terminal.safe(text)}", STYLES[verdict])


def _show(label: str, text: str) -> None:
    text = terminal.safe(text)
    cut = "..." if len(text) > SHOWN_CHARACTERS else ""
    terminal.write(f"{label:>14}  {text[:SHOWN_CHARACTERS]}{cut}")
