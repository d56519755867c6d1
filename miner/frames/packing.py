"""Listed items into packed baskets, with no Python object for any of them."""

import numpy as np
import orjson
import polars as pl

from miner.frames.items import FACTORS, ITEM, ROW
from miner.limits import MAX_BASKET_ITEMS, MAX_ITEM_BYTES
from miner.panes.baskets import pack, unpack

BASKET = "basket"

_ESCAPES = {
    character: orjson.dumps(character)[1:-1].decode()
    for character in ['"', "\\", *map(chr, range(ord(" ")))]
}


def packed(items: pl.DataFrame, groups: pl.Series) -> tuple[pl.DataFrame, dict[int, str]]:
    """Each group's first `ROW` and its `BASKET`; and, by their places, why some are refused.

    `groups` numbers each item's basket, and never falls.
    """
    texts = escaped(items[ITEM])
    if FACTORS in items:
        texts += items[FACTORS]
    grouped = (
        pl.LazyFrame({"group": groups.set_sorted(), ROW: items[ROW], BASKET: texts})
        .group_by("group", maintain_order=True)
        .agg(pl.first(ROW), BASKET)
        .select("group", ROW, pl.col(BASKET).list.join("\t") + "\t")
        .collect(engine="in-memory")
    )
    refused = overfull(grouped[BASKET])
    if FACTORS in items:
        refused |= _unsound_amounts(grouped[BASKET])
    too_long = (items[ITEM].str.len_bytes() > MAX_ITEM_BYTES).arg_true()
    places = grouped["group"].search_sorted(groups.gather(too_long))
    for place, item in zip(places, items[ITEM].gather(too_long), strict=True):
        refused[place] = pack([[item]]).refused[0]
    return grouped.drop("group"), refused


def overfull(baskets: pl.Series) -> dict[int, str]:
    """By its place, the refusal of each packed basket that has too many distinct items."""
    places = (baskets.str.len_bytes() > 2 * MAX_BASKET_ITEMS).arg_true()
    refused = pack([unpack(basket.encode()) for basket in baskets.gather(places)]).refused
    return {places[number]: why for number, why in refused.items()}


def escaped(texts: pl.Series) -> pl.Series:
    """Each text as it stands in a packed basket."""
    data = joined(texts)
    if b'"' in data or b"\\" in data or np.frombuffer(data, np.uint8).min(initial=255) < ord(" "):
        return texts.str.replace_many(_ESCAPES)
    return texts


def joined(texts: pl.Series, after_each: str = "") -> bytes:
    """The texts end to end, as UTF-8."""
    data: bytes = texts.str.join(after_each).cast(pl.Binary).item()
    return data + after_each.encode() if len(texts) else b""


def _unsound_amounts(baskets: pl.Series) -> dict[int, str]:
    from miner.panes.factors import check_amounts

    lengths = baskets.str.len_bytes().to_numpy().astype(np.int64)
    ends = lengths.cumsum()
    return check_amounts(joined(baskets), ends - lengths, ends)
