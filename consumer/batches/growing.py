"""Arrays that are appended to."""

import numpy as np

from consumer.batches.texts import Texts
from miner.jit.compiling import Array


def with_room(array: Array, size: int, fill: int = 0) -> Array:
    """The array if it has this many entries, or else a longer copy, filled up with `fill`."""
    if size <= len(array):
        return array
    grown = (
        np.full(size + size // 2, fill, array.dtype) if fill else np.zeros(2 * size, array.dtype)
    )
    grown[: len(array)] = array
    return grown


class TextLog:
    """Texts, numbered in the order of appending."""

    def __init__(self) -> None:
        self._size = 0
        self._data, self._bounds = np.zeros(0, np.uint8), np.zeros(1, np.int64)

    def __len__(self) -> int:
        return self._size

    @property
    def texts(self) -> Texts:
        """Those so far. Later appends leave them as they are."""
        bounds = self._bounds[: self._size + 1]
        return Texts(self._data[: bounds[-1]], bounds[:-1], bounds[1:])

    def append(self, texts: Texts) -> None:
        data, used = np.frombuffer(texts.joined(), np.uint8), int(self._bounds[self._size])
        self._data = with_room(self._data, used + len(data))
        self._data[used : used + len(data)] = data
        self._bounds = with_room(self._bounds, self._size + len(texts) + 1)
        self._bounds[self._size + 1 :][: len(texts)] = used + texts.lengths.cumsum()
        self._size += len(texts)
