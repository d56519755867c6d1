"""Blobs as changelog records: cut to fit a message, versioned and checksummed."""

import struct
import zlib

from consumer.errors import Failure

VERSION = 2
HEADER = struct.Struct("<BII")  # format version, CRC-32, the blob's number of chunks

Record = tuple[bytes, bytes | None]
"""A key, and a value or a tombstone."""
Stored = dict[bytes, bytes]
"""The newest value of each key."""


class Damaged(Failure):
    """What is stored is not what was written."""


class Newer(Failure):
    """A later release wrote it."""


def chunk_key(blob: str, chunk: int) -> bytes:
    return f"{blob}/{chunk}".encode()


def to_records(blob: str, data: bytes, chunk_bytes: int) -> list[Record]:
    starts = range(0, max(len(data), 1), chunk_bytes)
    records: list[Record] = []
    for chunk, start in enumerate(starts):
        key, payload = chunk_key(blob, chunk), memoryview(data)[start : start + chunk_bytes]
        header = HEADER.pack(VERSION, _checksum(key, len(starts), payload), len(starts))
        records.append((key, header + payload))
    return records


def tombstones(blob: str, chunks: int) -> list[Record]:
    return [(chunk_key(blob, chunk), None) for chunk in range(chunks)]


def from_records(blob: str, stored: Stored) -> tuple[bytes, int]:
    """The blob, and its number of chunks."""
    first, chunks = _open(chunk_key(blob, 0), stored)
    rest = (_open(chunk_key(blob, chunk), stored)[0] for chunk in range(1, chunks))
    return b"".join([first, *rest]), chunks


def take_blob(blob: str, stored: Stored) -> tuple[bytes, int]:
    """As `from_records`, and frees the records, so that a restore holds nothing twice."""
    data, chunks = from_records(blob, stored)
    for chunk in range(chunks):
        del stored[chunk_key(blob, chunk)]
    return data, chunks


def chunks_of(value: bytes) -> int:
    """How many records make up the blob that this one is part of."""
    return int(HEADER.unpack_from(value)[2])


def version_of(value: bytes) -> int:
    return value[0]


def _open(key: bytes, stored: Stored) -> tuple[memoryview, int]:
    if key not in stored:
        raise Damaged(f"the record {key.decode()} is missing")
    if len(value := stored[key]) < HEADER.size:
        raise Damaged(f"the record {key.decode()} is cut short")
    version, checksum, chunks = HEADER.unpack_from(value)
    payload = memoryview(value)[HEADER.size :]
    if checksum != _checksum(key, chunks, payload, version):
        raise Damaged(f"the record {key.decode()} fails its checksum")
    if version > VERSION:
        raise Newer(f"it has format version {version}, and this release reads up to {VERSION}")
    return payload, chunks


def _checksum(key: bytes, chunks: int, payload: memoryview, version: int = VERSION) -> int:
    return zlib.crc32(payload, zlib.crc32(key + HEADER.pack(version, 0, chunks)))
