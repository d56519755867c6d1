"""What a reader forwards: trees under a head, or a head alone with its status."""

from collections.abc import Iterator
from typing import Any

import orjson

from consumer.batches.batch import Batch
from miner import PaneTree


def encode(head: dict[str, Any], trees: list[PaneTree]) -> bytes:
    """The head's length as uint32, the head as JSON, then the trees that it gives the sizes of."""
    data = [tree.to_bytes() for tree in trees]
    text = orjson.dumps(head | {"sizes": list(map(len, data))})
    return b"".join([len(text).to_bytes(4, "little"), text, *data])


def head_of(batch: Batch) -> dict[str, Any]:
    data = batch.baskets.data
    head: dict[str, Any] = orjson.loads(data[4:][: int.from_bytes(data[:4], "little")].tobytes())
    return head


def trees_of(batch: Batch, head: dict[str, Any]) -> Iterator[PaneTree]:
    data = batch.baskets.data
    at = len(data) - sum(head["sizes"])
    for size in head["sizes"]:
        yield PaneTree.from_bytes(data[at : (at := at + size)].data)
