"""Message keys, as the names of windows and as ids."""

from collections.abc import Sequence

import numpy as np

from consumer.batches.batch import Batch
from consumer.batches.outcomes import Outcome
from consumer.batches.texts import Selection, Texts
from consumer.decoding.buffers import measured
from consumer.messages import MAX_KEY_BYTES
from miner.jit.compiling import Array

TOO_LONG = f"the key is longer than {MAX_KEY_BYTES:,} bytes"


class Keys:
    """The keys of some messages. `origins` has the place of each record's message."""

    def __init__(self, keys: Sequence[bytes | None], origins: Selection) -> None:
        self._keys, self._lengths, _ = measured(keys)
        self._joined, self._origins = b"".join(self._keys), origins

    def as_names(self, batch: Batch, needed: Array) -> Texts:
        """Refuses each `needed` record whose key is no name. Such a key is left blank."""
        names = Texts.end_to_end(self._joined, self._lengths)
        is_binary = np.zeros(len(names), bool)
        is_binary[self._binary()] = True
        return self._checked(names, is_binary, batch, needed)

    def as_ids(self, batch: Batch, needed: Array) -> Texts:
        """The same, but a binary key, such as one in Avro, gives its hexadecimal digits."""
        ids = Texts.end_to_end(self._joined, self._lengths)
        if binary := self._binary():
            keys = list(self._keys)
            for place in binary:
                keys[place] = b"0x" + keys[place].hex().encode()
            ids = Texts.of(keys)
        return self._checked(ids, np.zeros(len(ids), bool), batch, needed)

    def _binary(self) -> list[int]:
        if self._joined.isascii() or _is_text(b" ".join(self._keys)):
            return []
        return [place for place, key in enumerate(self._keys) if not _is_text(key)]

    def _checked(self, keys: Texts, is_binary: Array, batch: Batch, needed: Array) -> Texts:
        keys, lengths = keys[self._origins], self._lengths[self._origins]
        for is_bad, outcome, reason in (
            (lengths == 0, Outcome.NO_KEY, "the record has no key"),
            (lengths > MAX_KEY_BYTES, Outcome.UNREADABLE, TOO_LONG),
            (is_binary[self._origins], Outcome.UNREADABLE, "the key is not UTF-8 text"),
        ):
            keys.ends[is_bad] = keys.starts[is_bad]
            for place in np.flatnonzero(is_bad & needed).tolist():
                batch.refuse(place, outcome, reason)
        return keys


def _is_text(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True
