"""One basket of all the records that share an id, wherever they are, in bounded memory."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from consumer.batches.batch import Batch
from consumer.batches.outcomes import Outcome
from consumer.batches.texts import Texts
from consumer.files.series import as_series
from consumer.files.spool import Spool
from miner.jit.compiling import Array

OnJoin = Callable[[Array, Array], None]
Sharing = Callable[[Batch, int], Array]
"""Gives each record of a batch to one of so many shares."""

HELD_BYTES = 128 * 1024 * 1024
MOST_SHARES = 500  # each is an open file. Past this many, they grow instead
BATCH_BASKETS = 50_000
SAMPLED = 256  # of each share's baskets, to cut their order into even ranges


def joined_by_id(batches: Iterable[Batch], on_join: OnJoin) -> Iterator[Batch]:
    """Each basket has its first record's offset and its last time, and they come in that order.

    `on_join` is told of the first and the last offset of those that were joined.
    """
    held, rest = _up_to_a_share(_stitched(batches, on_join))
    if rest is None and _are_whole_and_in_order(held):  # as in most exports
        yield from _emptied(held)
        return
    batches = chain(_emptied(held), rest or ())
    sample: list[Array] = []

    def joined(shares: Iterable[Batch]) -> Iterator[Batch]:
        for share in shares:
            baskets = _joined(share, on_join)
            sample.append(_order(baskets)[:: len(baskets) // SAMPLED + 1].copy())
            yield baskets

    def by_order(batch: Batch, shares: int) -> Array:
        if len(sample) > 1:
            sample[:] = [np.sort(np.concatenate(sample))]
        bounds = sample[0][np.arange(1, shares) * len(sample[0]) // shares]
        return np.searchsorted(bounds, _order(batch))

    for share in _shares(joined(_shares(batches, _by_basket)), by_order):
        order = np.argsort(_order(share), kind="stable")
        for start in range(0, len(order), BATCH_BASKETS):
            yield share[order[start : start + BATCH_BASKETS]]


def latest_by_id(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Of the records with one `ids`, the last, unless that deletes it."""
    for share in _shares(batches, lambda batch, shares: _hashes(batch.ids) % shares):
        is_last = _labels(share.keys, share.ids).is_last_distinct().to_numpy()
        yield share[is_last & (share.outcomes == Outcome.BASKET)]


def _stitched(batches: Iterable[Batch], on_join: OnJoin) -> Iterator[Batch]:
    """A basket that the end of a batch cut in two is whole again."""
    last = None
    for batch in filter(len, batches):
        if last is not None:
            last, batch = _joined(Batch.concat([last, batch[:1]]), on_join), batch[1:]
            if not len(batch):
                batch, last = last, last[:0]
            yield last
        yield batch[:-1]
        last = batch[-1:]
    if last is not None:
        yield last


def _are_whole_and_in_order(batches: list[Batch]) -> bool:
    if not batches:
        return True
    order = np.concatenate(list(map(_order, batches)))
    hashes = np.concatenate([_hashes(batch.keys, batch.basket_ids) for batch in batches])
    return bool((order[1:] >= order[:-1]).all() and np.diff(np.sort(hashes)).all())


def _up_to_a_share(batches: Iterable[Batch]) -> tuple[list[Batch], Iterator[Batch] | None]:
    """As many as memory may hold, and the rest unless that was all."""
    held, size, rest = [], 0, filter(len, batches)
    for batch in rest:
        held.append(batch)
        if (size := size + _size(batch)) > HELD_BYTES:
            return held, rest
    return held, None


def _emptied(held: list[Batch]) -> Iterator[Batch]:
    while held:
        yield held.pop(0)


def _shares(batches: Iterable[Batch], sharing: Sharing) -> Iterator[Batch]:
    """All the records as one batch or, if they are too many to hold, as one for each share."""
    held, rest = _up_to_a_share(batches)
    if rest is None:
        if held:
            yield Batch.concat(list(_emptied(held)))
        return
    with ExitStack() as files:
        spool, size = Spool[Batch](files), 0
        for batch in chain(_emptied(held), rest):
            spool.add(_compact(batch))
            size += _size(batch)
        shares = [Spool[Batch](files) for _ in range(min(-(-2 * size // HELD_BYTES), MOST_SHARES))]
        for batch in spool:
            places = sharing(batch, len(shares))
            for place in np.unique(places):
                shares[place].add(_compact(batch[np.flatnonzero(places == place)]))
        for share in shares:
            if parts := list(share):
                batch, parts = Batch.concat(parts), []
                yield batch


def _joined(batch: Batch, on_join: OnJoin) -> Batch:
    """Mostly a basket is one record already, so only the others are copied."""
    labels = _labels(batch.keys, batch.basket_ids)
    is_first = labels.is_first_distinct()
    if is_first.all():
        return batch
    parts = pl.DataFrame({"label": labels}).with_row_index()
    parts = parts.join(parts.filter(~is_first), on="label", how="semi", maintain_order="left")
    groups = parts.group_by("label", maintain_order=True).agg("index")["index"]
    places = groups.explode(empty_as_null=False).to_numpy()
    sizes = groups.list.len().to_numpy().astype(np.int64)
    starts = sizes.cumsum() - sizes
    firsts, split = places[starts], batch[places]

    lengths = np.add.reduceat(split.baskets.lengths, starts)
    data = np.append(batch.baskets.data, np.frombuffer(split.baskets.joined(), np.uint8))
    baskets = Texts(data, batch.baskets.starts.copy(), batch.baskets.ends.copy())
    baskets.ends[firsts] = len(batch.baskets.data) + lengths.cumsum()
    baskets.starts[firsts] = baskets.ends[firsts] - lengths
    batch.times[firsts] = np.maximum.reduceat(split.times, starts)
    batch.offsets[firsts] = np.minimum.reduceat(split.offsets, starts)
    on_join(batch.offsets[firsts], np.maximum.reduceat(split.offsets, starts))
    return replace(batch, baskets=baskets)[is_first.arg_true().to_numpy()]


def _labels(*columns: Texts | None) -> pl.Series:
    series = [
        as_series(texts).alias(str(n)) for n, texts in enumerate(columns) if texts is not None
    ]
    return series[0] if len(series) == 1 else pl.DataFrame(series).to_struct()


def _by_basket(batch: Batch, shares: int) -> Array:
    return _hashes(batch.keys, batch.basket_ids) % shares


def _hashes(*columns: Texts | None) -> Array:
    return _labels(*columns).hash().to_numpy()


def _order(batch: Batch) -> Array:
    """Complex numbers sort by their real parts first. Both parts are exact."""
    order: Array = batch.times + 1j * batch.offsets
    return order


def _compact(batch: Batch) -> Batch:
    """In buffers of its own. A selection shares its batch's, which a pickle would hold whole."""
    return Batch.concat([batch, batch[:0]])


def _size(batch: Batch) -> int:
    """Its texts, and eight bytes for each of their bounds and for each number."""
    texts = [each for each in (batch.baskets, batch.keys, batch.basket_ids, batch.ids) if each]
    return sum(int(each.lengths.sum()) for each in texts) + 8 * len(batch) * (2 * len(texts) + 3)
