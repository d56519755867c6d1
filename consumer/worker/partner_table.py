"""A compacted topic with each item's partners, which a schedule keeps current."""

import sys
from collections import defaultdict
from hashlib import blake2b
from typing import Any

import orjson

from consumer.kafka.outgoing import Outgoing
from miner import LimitExceeded, Result


class PartnerTable:
    """The topic is its own record of what was written, so a reset leaves no stale row behind."""

    def __init__(self, topic: str, values: dict[bytes, bytes]) -> None:
        self._topic = topic
        self._digests = {item: _digest(value) for item, value in values.items()}

    def update(self, result: Result, most_bytes: int) -> list[Outgoing]:
        """The records that make the topic this result. They must be committed with it."""
        partners: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for chunk in result.json_chunks(sys.maxsize):
            for row in orjson.loads(chunk):
                partners[row.pop("item")].append(row)
        records, digests = [], {}
        for item, rows in partners.items():
            key, value = item.encode(), orjson.dumps({"item": item, "partners": rows})
            if len(value) > most_bytes:
                raise LimitExceeded(f"the partners of {item!r} don't fit a message: lower per_item")
            digests[key] = _digest(value)
            if digests[key] != self._digests.get(key):
                records.append(Outgoing(self._topic, key, bytes(memoryview(value))))
        records += [Outgoing(self._topic, key, None) for key in self._digests.keys() - digests]
        self._digests = digests
        return records


def _digest(value: bytes) -> bytes:
    return blake2b(value, digest_size=16).digest()
