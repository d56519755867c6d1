"""The record that ends every commit, and says which other records make up the state."""

from typing import Any, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from consumer.changelog import frames

BLOB = "manifest"
KEY = frames.chunk_key(BLOB, 0)


class Attempt(NamedTuple):
    """A request that was running when this was written, and how often it has been started."""

    partition: int
    offset: int
    starts: int


class Manifest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    shape: dict[str, Any] | None = None
    """The settings that give stored panes their meaning. None after a reset."""
    topic_id: str | None = None
    offsets: dict[int, int] = {}
    """For each input partition, the first offset that the state doesn't cover."""
    control_topic_id: str | None = None
    control_offsets: dict[int, int] = {}
    attempt: Attempt | None = None
    journal: tuple[int, int] = (0, 0)
    """The half-open range of the journal entries to replay."""
    next_tree: int = 0
    floor: int = 0
    """No record that the state needs lies before this offset of the changelog."""

    def follow_control(self, topic_id: str | None) -> None:
        """Offsets in one control topic say nothing of another, which is read from its start."""
        if topic_id != self.control_topic_id:
            self.control_topic_id, self.control_offsets, self.attempt = topic_id, {}, None

    def to_record(self) -> frames.Record:
        data = self.model_dump_json().encode()
        return frames.to_records(BLOB, data, chunk_bytes=len(data))[0]

    @classmethod
    def from_records(cls, stored: frames.Stored) -> Self:
        try:
            return cls.model_validate_json(frames.from_records(BLOB, stored)[0])
        except ValidationError:
            raise frames.Damaged("the manifest can't be read") from None
