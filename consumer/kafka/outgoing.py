"""The records of a transaction, and the order in which to hand them to the client."""

from collections.abc import Iterable
from typing import NamedTuple

from consumer.kafka.headers import Headers

RECORD_FRAME_BYTES = 64  # its key and its own fields, roughly


class Outgoing(NamedTuple):
    topic: str
    key: bytes | None
    value: bytes | None
    partition: int = -1  # the client's mark for "by key"
    headers: Headers | None = None


def in_turns(records: Iterable[Outgoing], batch_bytes: int) -> list[list[Outgoing]]:
    """Each turn has the next batch of each partition.

    The client sends a partition one batch at a time, and spins on a core while another is waiting.
    """
    turns: list[list[Outgoing]] = []
    filling: dict[tuple[str, int], tuple[int, int]] = {}
    for record in records:
        place = record.topic, record.partition
        size = len(record.value or b"") + RECORD_FRAME_BYTES
        turn, filled = filling.get(place, (0, 0))
        if filled and filled + size > batch_bytes:
            turn, filled = turn + 1, 0
        if turn == len(turns):
            turns.append([])
        turns[turn].append(record)
        filling[place] = turn, filled + size
    return turns
