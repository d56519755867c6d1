"""A column of byte strings in one buffer."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from miner.jit.compiling import Array, kernel
from miner.jit.vectors import TEXT_LANES, copy_text

Selection = slice | Array
"""Places in a column, or a mask over it."""


@dataclass(frozen=True, slots=True)
class Texts:
    """Text n is `data[starts[n] : ends[n]]`. Selections share `data`, which never changes."""

    data: Array
    starts: Array
    ends: Array

    @classmethod
    def of(cls, texts: Sequence[bytes]) -> Self:
        return cls.end_to_end(b"".join(texts), np.fromiter(map(len, texts), np.int64, len(texts)))

    @classmethod
    def end_to_end(cls, data: bytes | Array, lengths: Array) -> Self:
        ends = lengths.cumsum()
        return cls(np.frombuffer(data, np.uint8), ends - lengths, ends)

    @classmethod
    def from_lines(cls, lines: bytes, end: bytes = b"\n") -> Self:
        """Each text is followed by the byte `end`, and holds none."""
        data = np.frombuffer(lines, np.uint8)
        ends = np.flatnonzero(data == ord(end))
        return cls(data, np.append(0, ends + 1)[:-1], ends)

    @classmethod
    def concat(cls, columns: Sequence["Texts"]) -> Self:
        """The result has a buffer of its own, with no byte to spare."""
        lengths = np.concatenate([column.lengths for column in columns])
        return cls.end_to_end(np.concatenate([column.written() for column in columns]), lengths)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, chosen: Selection) -> Self:
        return type(self)(self.data, self.starts[chosen], self.ends[chosen])

    @property
    def lengths(self) -> Array:
        lengths: Array = self.ends - self.starts
        return lengths

    def item(self, place: int) -> bytes:
        return self.data[self.starts[place] : self.ends[place]].tobytes()

    def tolist(self) -> list[bytes]:
        data, ends = self.joined(), self.lengths.cumsum().tolist()
        return [data[start:end] for start, end in pairwise([0, *ends])]

    def decoded(self) -> list[str]:
        return list(map(bytes.decode, self.tolist()))

    def joined(self, end: bytes = b"") -> bytes:
        return self.written(end).tobytes()

    def written(self, end: bytes = b"") -> Array:
        """The texts in a row, each followed by `end`: one byte or none."""
        out = np.empty(self.lengths.sum() + len(self) + TEXT_LANES, np.uint8)
        # One signature for the kernel, whether or not the buffer is writable or the slice strided.
        data = self.data.view()
        data.flags.writeable = False
        starts, ends = np.ascontiguousarray(self.starts), np.ascontiguousarray(self.ends)
        return out[: _write(data, starts, ends, ord(end or b" "), len(end), out)]

    def lines(self) -> bytes:
        """Each text, followed by a newline."""
        return self.joined(b"\n")


@kernel
def _write(data: Array, starts: Array, ends: Array, end: int, end_bytes: int, out: Array) -> int:
    size = 0
    for place in range(len(starts)):
        start, length = starts[place], ends[place] - starts[place]
        if ends[place] + TEXT_LANES <= len(data):
            copy_text(data, start, length, out, size)
        else:
            for at in range(length):
                out[size + at] = data[start + at]
        out[size + length] = end
        size += length + end_bytes
    return size
