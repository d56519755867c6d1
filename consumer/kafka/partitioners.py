"""Where producers put a key, so that a shard can tell which keys are its own."""

import zlib
from collections.abc import Callable, Collection

from consumer.settings import Partitioner

MASK = 0xFFFF_FFFF


def _murmur2(key: bytes) -> int:
    """The Java client's hash, made positive as Java does it."""
    mix = 0x5BD1E995
    state = 0x9747B28C ^ len(key)
    whole = len(key) // 4 * 4
    for start in range(0, whole, 4):
        word = int.from_bytes(key[start : start + 4], "little") * mix & MASK
        state = (state * mix ^ (word ^ word >> 24) * mix) & MASK
    if tail := key[whole:]:
        state = (state ^ int.from_bytes(tail, "little")) * mix & MASK
    state = (state ^ state >> 13) * mix & MASK
    return (state ^ state >> 15) & MASK >> 1


def _fnv1a(key: bytes) -> int:
    """Sarama's hash: the absolute value of FNV-1a read as a signed integer."""
    state = 0x811C9DC5
    for byte in key:
        state = (state ^ byte) * 0x01000193 & MASK
    return min(state, MASK + 1 - state)


HASHES: dict[Partitioner, Callable[[bytes], int]] = {
    "murmur2_random": _murmur2,
    "consistent_random": zlib.crc32,
    "fnv1a_random": _fnv1a,
}


def partition_of(key: str, partitioner: Partitioner, partitions: int) -> int:
    return HASHES[partitioner](key.encode()) % partitions


def fitting_partitioners(placed: Collection[tuple[str, int]], partitions: int) -> list[Partitioner]:
    """Those that put each of these keys on its partition."""
    return [
        partitioner
        for partitioner in HASHES
        if all(partition_of(key, partitioner, partitions) == found for key, found in placed)
    ]
