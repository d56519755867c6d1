"""Messages in, a `Batch` out."""

import logging
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from consumer.batches.batch import Batch
from consumer.batches.outcomes import Outcome
from consumer.batches.texts import Texts
from consumer.decoding.advice import Advisor, Sample
from consumer.decoding.buffers import joined, measured
from consumer.decoding.formats.base import Converted, Headers
from consumer.decoding.formats.choosing import format_for
from consumer.decoding.keys import Keys
from consumer.decoding.records import RecordReader
from consumer.decoding.splitting import Records, Splitter
from consumer.kafka.headers import headers_of
from consumer.settings.input import FROM_KEY, InputSettings
from miner.jit.compiling import Array

log = logging.getLogger(__name__)

RUN_BYTES = 2 * 2**20  # messages are read this much at a time, which bounds the working memory
SAMPLE_MESSAGES = 20
TOMBSTONE = "the message has no value"
# Records that between them call for every kernel that plain JSON can need.
_EXERCISE = [b'{"items":["a"]}', b"[]"]


class Decoder:
    """Reads one topic as `[input]` describes it. Not for sharing between threads.

    Every message gives at least one record, in order. Bad data is refused, never raised. After an
    `Outage` of the registry, the call can be repeated.

    Args:
        keyed: Whether records need a key, as with `per_key`.
        key_path: Where a record has its key, for values that come without a message.
        warn: Whether to log what looks wrong with the first records.
    """

    def __init__(
        self,
        settings: InputSettings,
        topic: str,
        *,
        keyed: bool = False,
        key_path: str | None = None,
        warn: bool = True,
    ) -> None:
        self._topic, self._keyed = topic, keyed
        self._format = format_for(settings, topic)
        self._settings = settings = self._format.shape(settings)
        self._splitter = Splitter(settings.records, self._format.keeps_repeated_keys)
        self._reader = RecordReader(settings, key_path)
        self._advisor = Advisor(settings, self._reader)
        self._watching, self._gave_basket = warn, False
        self._seen = self._look_at = 0

    def load(self) -> None:
        """Compile or load the kernels that these settings need, so that no batch waits for that."""
        self._format.load()
        records = self._splitter.split(Converted(joined(_EXERCISE), {}))
        self._reader.read(records.document, records.roots)
        Texts.concat([records.document.strings(records.roots)])

    def decode(
        self,
        values: Sequence[bytes | None],
        tally: Callable[[Array], None] = lambda outcomes: None,
    ) -> Batch:
        """Each record's offset is the place of its value. Nothing is read from keys.

        `tally` is shown the outcomes before skipped records with ids become deletions.
        """
        batch = self._decode(values, None)
        tally(batch.outcomes)
        self._remove_what_is_skipped(batch)
        return batch

    def decode_messages(self, messages: Sequence[Any]) -> Batch:
        """`messages` are the Kafka client's, with no error among them."""
        if not messages:
            return self.decode([])
        size, message = len(messages), type(messages[0])
        headers = list(map(headers_of, messages)) if self._format.reads_headers else None
        batch = self._decode(list(map(message.value, messages)), headers)
        origins = batch.offsets if len(batch) > size else slice(None)
        partitions = np.fromiter(map(message.partition, messages), np.int64, size)
        batch.partitions = partitions[origins]
        batch.offsets = _offsets(messages, partitions)[origins]
        batch.messages = np.fromiter(messages, object, size)[origins]
        if not self._settings.has_own_time:
            stamps = map(itemgetter(1), map(message.timestamp, messages))
            batch.times = np.fromiter(stamps, np.int64, size)[origins]
        if self._keyed or FROM_KEY in (self._settings.basket_id, self._settings.id):
            self._read_keys(Keys(list(map(message.key, messages)), origins), batch)
        self._remove_what_is_skipped(batch)
        return batch

    def sample(self, values: Sequence[bytes | None], headers: Headers = None) -> Sample:
        """What these values hold, and how the settings fit them. For showing, not for speed."""
        return self._advisor.sample(records for _, records in self._records(values, headers))

    def _decode(self, values: Sequence[bytes | None], headers: Headers) -> Batch:
        batch = Batch.concat([self._read(*run) for run in self._records(values, headers)])
        if self._watching and (batch.outcomes != Outcome.TOMBSTONE).any():
            self._watch(values, headers, batch)
        return batch

    def _records(
        self, values: Sequence[bytes | None], headers: Headers
    ) -> Iterator[tuple[int, Records]]:
        """Runs of records, each with the place of its first message."""
        if not values:
            yield 0, self._splitter.split(Converted(joined([]), {}))
        present, lengths, is_tombstone = measured(values)
        first, sizes = 0, lengths.cumsum()
        while first < len(values):
            run = slice(first, int(sizes.searchsorted(sizes[first] + RUN_BYTES, "right")))
            raw = joined(present[run], lengths[run])
            for texts, problems in self._format.convert(raw, headers and headers[run]):
                tombstones = np.flatnonzero(is_tombstone[first : first + len(texts)]).tolist()
                problems |= dict.fromkeys(tombstones, TOMBSTONE)
                yield first, self._splitter.split(Converted(texts, problems))
                first += len(texts)

    def _read(self, first: int, records: Records) -> Batch:
        document, roots, origins, problems = records
        batch = self._reader.read(document, roots)
        batch.offsets = origins + first
        if self._settings.records:
            batch.values = document.as_json(roots)
        batch.outcomes[roots == 0] = Outcome.EMPTY
        places = origins.searchsorted(list(problems))
        is_tombstone = np.array([problem is TOMBSTONE for problem in problems.values()], bool)
        batch.outcomes[places] = np.where(is_tombstone, Outcome.TOMBSTONE, Outcome.BASKET)
        for place in places[~is_tombstone].tolist():
            batch.refuse(place, Outcome.UNREADABLE, problems[origins[place]])
        return batch

    def _read_keys(self, keys: Keys, batch: Batch) -> None:
        if self._keyed:
            batch.keys = keys.as_names(batch, batch.sound)
        if self._settings.basket_id == FROM_KEY:
            batch.basket_ids = keys.as_names(batch, batch.outcomes == Outcome.BASKET)
        if self._settings.id == FROM_KEY:
            batch.ids = keys.as_ids(batch, batch.sound)

    def _remove_what_is_skipped(self, batch: Batch) -> None:
        """A record that is now empty, filtered out or a tombstone takes the old one away."""
        if batch.ids is not None:
            removes = (batch.outcomes > Outcome.DELETION) & (batch.outcomes < Outcome.UNREADABLE)
            removes &= batch.ids.lengths > 0
            if self._keyed and batch.keys is not None:
                removes &= batch.keys.lengths > 0
            batch.outcomes[removes] = Outcome.DELETION

    def _watch(self, values: Sequence[bytes | None], headers: Headers, batch: Batch) -> None:
        """Warn of no basket at the first records, and again when it can be no accident.

        Records that merge may show only in a busy hour, so look for those at ever longer intervals.
        """
        self._seen += len(values)
        self._gave_basket = self._gave_basket or bool(batch.sound.any())
        self._watching = self._advisor.may_merge or not self._gave_basket
        if self._seen < self._look_at or not self._watching:
            return
        sample = self.sample(values[:SAMPLE_MESSAGES], headers and headers[:SAMPLE_MESSAGES])
        if not self._gave_basket and self._look_at <= SAMPLE_MESSAGES:
            reasons = [] if batch.details is None else list(filter(None, batch.details))
            log.warning(
                "the first records of %s gave no basket (%s). "
                "Check [input]; the fields found are: %s",
                self._topic,
                reasons[0] if reasons else Outcome(batch.outcomes[0]).reason,
                sample.paths,
            )
        elif sample.merging:
            log.warning("%s: %s", self._topic, sample.merging)
            self._watching = False
        self._look_at = max(4 * self._seen, SAMPLE_MESSAGES)


def _offsets(messages: Sequence[Any], partitions: Array) -> Array:
    """A partition's offsets only rise, so the two ends of a run can show that it has no gap."""
    first, last = messages[0].offset(), messages[-1].offset()
    if last - first == len(messages) - 1 and (partitions == partitions[0]).all():
        return np.arange(first, last + 1)
    return np.fromiter(map(type(messages[0]).offset, messages), np.int64, len(messages))
