"""Numbers for keys and ids, so that kernels and array operations can stand in for dicts."""

import numpy as np

from consumer.batches.texts import Texts
from miner import Vocabulary
from miner.jit.compiling import Array

# No UTF-8 text holds these bytes.
_KEY_END, _NAME_END, _TAB = b"\xfd", b"\xfe", b"\xff"
_TO_PACKED = bytes.maketrans(b"\t" + _NAME_END, _TAB + b"\t")
_FROM_PACKED = bytes.maketrans(_TAB, b"\t")


class Names:
    """Numbers names from 0, in the order of their first appearance. It only grows."""

    def __init__(self) -> None:
        self._vocabulary = Vocabulary()

    def __len__(self) -> int:
        return self._vocabulary.size

    def numbers(self, names: Texts) -> Array:
        packed = names.joined(b"\t")
        if np.count_nonzero(np.frombuffer(packed, np.uint8) == ord("\t")) > len(names):
            packed = names.joined(_NAME_END).translate(_TO_PACKED)
        return self._vocabulary.admit(packed, len(names)).astype(np.int64)

    def texts(self, numbers: Array) -> Texts:
        packed = self._vocabulary.packed(numbers)
        names = Texts.from_lines(packed, b"\t")
        return Texts(
            np.frombuffer(packed.translate(_FROM_PACKED), np.uint8), names.starts, names.ends
        )


def qualified(keys: Texts | None, ids: Texts) -> Texts:
    """Each id after its key, if there are keys: two keys may use the same id."""
    if keys is None:
        return ids
    parts = Texts.concat([Texts.end_to_end(keys.joined(_KEY_END), keys.lengths + 1), ids])
    in_turn = np.arange(len(parts)).reshape(2, -1).T.ravel()
    return Texts.end_to_end(parts[in_turn].joined(), keys.lengths + 1 + ids.lengths)


def unqualified(names: Texts) -> tuple[Texts, Texts]:
    """The keys and the ids of names that `qualified` made with keys."""
    data = np.frombuffer(names.joined(), np.uint8)
    ends, key_ends = names.lengths.cumsum(), np.flatnonzero(data == ord(_KEY_END))
    return Texts(data, ends - names.lengths, key_ends), Texts(data, key_ends + 1, ends)
