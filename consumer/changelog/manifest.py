"""The record that ends every commit, and says which other records make up the state."""

from typing import Any, NamedTuple, Self

import orjson
from pydantic import BaseModel, ConfigDict

from consumer.changelog import frames
from consumer.kafka.topic_ids import ids_differ

BLOB = "manifest"
KEY = frames.chunk_key(BLOB, 0)


class OpenRequest(NamedTuple):
    """A request that was read, and not yet answered, when this was written."""

    partition: int
    offset: int
    starts: int | None = None
    """How often it was started alone. 0 if it may have been among others; None if not at all."""


class Manifest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    shape: dict[str, Any] | None = None
    """The settings that give stored panes their meaning. None after a reset."""
    topic_id: str | None = None
    offsets: dict[int, int] = {}
    """For each input partition, the first offset that the state doesn't cover."""
    control_topic_id: str | None = None
    control_offsets: dict[int, int] = {}
    """Every request before these is answered, another shard's, or in `open_requests`."""
    open_requests: list[OpenRequest] = []
    journal: tuple[int, int] = (0, 0)
    """The half-open range of the journal entries to replay."""
    next_tree: int = 0
    floor: int = 0
    """No record that the state needs lies before this offset of the changelog."""

    def follow_control(self, topic_id: str | None) -> None:
        """Offsets in one control topic say nothing of another, which is read from its start."""
        if ids_differ(self.control_topic_id, topic_id):
            self.control_offsets, self.open_requests = {}, []
        self.control_topic_id = topic_id or self.control_topic_id

    def to_record(self) -> frames.Record:
        data = self.model_dump_json().encode()
        return frames.to_records(BLOB, data, chunk_bytes=len(data))[0]

    @classmethod
    def from_records(cls, stored: frames.Stored) -> Self:
        try:
            fields = orjson.loads(frames.from_records(BLOB, stored)[0])
            if attempt := fields.pop("attempt", None):  # version 1 had one open request at most
                fields["open_requests"] = [attempt]
            return cls.model_validate(fields)
        except (AttributeError, TypeError, ValueError):
            raise frames.Damaged("the manifest can't be read") from None
