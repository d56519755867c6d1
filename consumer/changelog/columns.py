"""Columns of integers and of texts as a row's text, which more of them can be appended to.

A block is its number of entries, each integer column, and then each text column as its lengths and
its bytes. Numbers are little-endian int64.
"""

from collections.abc import Sequence

import numpy as np

from consumer.batches.texts import Texts
from miner.jit.compiling import Array


def to_block(integers: Sequence[Array], texts: Sequence[Texts]) -> bytes:
    parts: list[Array | bytes] = [np.array([len(texts[0])]), *integers]
    for column in texts:
        parts += column.lengths, column.joined()
    return b"".join(
        part if isinstance(part, bytes) else part.astype("<i8").tobytes() for part in parts
    )


def from_blocks(text: bytes, integers: int, texts: int) -> tuple[list[Array], list[Texts]]:
    """The columns of one block or more, end to end."""
    numbers: list[list[Array]] = [[] for _ in range(integers + texts)]
    strings: list[list[bytes]] = [[] for _ in range(texts)]
    at = 0
    while at < len(text):
        size, at = int.from_bytes(text[at : at + 8], "little"), at + 8
        for column, parts in enumerate(numbers):
            parts.append(np.frombuffer(text, "<i8", size, at))
            at += 8 * size
            if column >= integers:
                strings[column - integers].append(text[at : (at := at + int(parts[-1].sum()))])
    whole = list(map(np.concatenate, numbers))
    pairs = zip(strings, whole[integers:], strict=True)
    return whole[:integers], [Texts.end_to_end(b"".join(data), sizes) for data, sizes in pairs]
