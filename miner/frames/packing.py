"""Listed items into packed baskets, with no Python object for any of them."""

from typing import NamedTuple

import numpy as np
import orjson
import polars as pl

from miner.frames.items import FACTORS, ITEM, ROW
from miner.jit.compiling import Array
from miner.limits import MAX_BASKET_ITEMS, MAX_ITEM_BYTES
from miner.panes.baskets import pack, unpack
from miner.panes.factors import check_amounts

_ESCAPES = {
    character: orjson.dumps(character)[1:-1].decode()
    for character in ['"', "\\", *map(chr, range(ord(" ")))]
}


class PackedRows(NamedTuple):
    data: bytes
    """Packed, end to end."""
    lengths: Array
    rows: Array
    """The row of each one's first item."""
    refused: dict[int, str]
    """By its place, why a basket is unsound."""


def packed(items: pl.DataFrame, groups: pl.Series) -> PackedRows:
    """A basket starts at each of `items` where `groups` changes."""
    numbers = groups.to_numpy()
    firsts = np.flatnonzero(np.append(len(numbers) > 0, numbers[1:] != numbers[:-1]))
    texts = items[ITEM]
    data, sizes = joined(texts, "\t"), texts.str.len_bytes().to_numpy()
    too_long = np.flatnonzero(sizes > MAX_ITEM_BYTES).tolist()
    if FACTORS in items or _needs_escapes(data, tabs=len(texts)):
        texts = escaped(texts) + items[FACTORS] if FACTORS in items else escaped(texts)
        data, sizes = joined(texts, "\t"), texts.str.len_bytes().to_numpy()
    lengths = np.add.reduceat(sizes + 1, firsts, dtype=np.int64)
    ends = lengths.cumsum()

    refused = overfull(data, ends - lengths, ends)
    if FACTORS in items:
        refused |= check_amounts(data, ends - lengths, ends)
    for item in too_long:
        basket = int(firsts.searchsorted(item, "right")) - 1
        refused[basket] = pack([[items[ITEM][item]]]).refused[0]
    return PackedRows(data, lengths, items[ROW].to_numpy()[firsts].astype(np.int64), refused)


def overfull(data: bytes | Array, starts: Array, ends: Array) -> dict[int, str]:
    """By its place, the refusal of each packed basket that has too many distinct items."""
    refused = {}
    for place in np.flatnonzero(ends - starts > 2 * MAX_BASKET_ITEMS).tolist():
        for why in pack([unpack(bytes(data[starts[place] : ends[place]]))]).refused.values():
            refused[place] = why
    return refused


def escaped(texts: pl.Series) -> pl.Series:
    """Each text as it stands in a packed basket."""
    return texts.str.replace_many(_ESCAPES) if _needs_escapes(joined(texts), tabs=0) else texts


def joined(texts: pl.Series, after_each: str = "") -> bytes:
    """The texts end to end, as UTF-8."""
    data: bytes = texts.str.join(after_each).cast(pl.Binary).item()
    return data + after_each.encode() if len(texts) else b""


def _needs_escapes(data: bytes, tabs: int) -> bool:
    controls = np.count_nonzero(np.frombuffer(data, np.uint8) < ord(" "))
    return bool(controls > tabs) or b'"' in data or b"\\" in data
