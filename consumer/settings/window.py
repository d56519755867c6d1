"""The shape of the window, and when it is mined."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from consumer.settings.input import Zone
from consumer.settings.section import Section
from miner import Query
from miner.times import Moment

Partitioner = Literal["murmur2_random", "consistent_random", "fnv1a_random"]
TopicName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]+$", max_length=249)]

DEFAULT_PANE_BASKETS = 5000
YEAR_SECONDS = 366 * 86_400


class WindowSettings(Section):
    """The `[window]` table."""

    panes: int = Field(4, ge=1, le=10_000)
    """How many sealed panes the window holds."""
    pane_baskets: int | None = Field(None, ge=1, le=100_000_000)
    """Baskets in a pane: 5,000 when neither this nor `pane_seconds` is set."""
    pane_seconds: float | None = Field(None, ge=0.001, le=YEAR_SECONDS)
    """The length of a pane in event time, to the millisecond."""
    pane_origin: Moment | None = None
    """A moment at which a time pane starts, such as a Monday's midnight. Unset, it is the epoch."""
    time_zone: Zone | None = None
    """The zone of `pane_origin`, or of midnight. Panes of whole days follow its summer time."""
    grace_seconds: float = Field(10, ge=0, le=YEAR_SECONDS)
    """How far the watermark trails the newest time read."""
    idle_seconds: float = Field(10, gt=0)
    """How long a caught-up partition may stay silent before the watermark stops waiting for it."""
    per_key: bool = False
    """One window for each message key."""
    partitioner: Partitioner = "murmur2_random"
    """How the input's producers place keys: Java's way, librdkafka's CRC32 or Sarama's FNV-1a."""
    key_expiry_seconds: float | None = Field(None, gt=0)
    """With `per_key`, forget a key's window after this long with no basket for it."""
    parallel: bool = False
    """With time panes: every replica reads a share of the partitions, and one mines the window."""
    keep: bool = False
    """Keep the stored window when `[input]` changes. Its panes stay as they were read."""

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.pane_baskets and self.pane_seconds:
            raise ValueError("set pane_baskets or pane_seconds, not both")
        if self.key_expiry_seconds and not self.per_key:
            raise ValueError("key_expiry_seconds needs per_key = true")
        for name in ("pane_origin", "time_zone", "parallel"):
            if getattr(self, name) and not self.pane_seconds:
                raise ValueError(f"{name} needs time panes: set pane_seconds")
        if self.parallel and self.per_key:
            raise ValueError("per_key already spreads over replicas: leave parallel out")
        return self

    @property
    def pane_ms(self) -> int | None:
        """The length of a time pane, or None for count panes."""
        return round(self.pane_seconds * 1000) if self.pane_seconds else None

    @property
    def baskets_per_pane(self) -> int:
        return self.pane_baskets or DEFAULT_PANE_BASKETS


class Schedule(Section):
    """One `[[schedule]]` table: a query that the worker runs by itself."""

    id: str = Field(min_length=1, max_length=256)
    """Names the results, and is their Kafka key."""
    every_panes: int | None = Field(None, ge=1, le=100_000)
    """Mine after every nth pane. No such window is skipped."""
    every_seconds: float | None = Field(None, ge=0.01, le=YEAR_SECONDS)
    """Mine the newest window this often."""
    query: Query
    """The query, as an inline table."""
    table: TopicName | None = None
    """For `partners`: a compacted topic to keep current, with a message for each item."""
    export_patterns: int = Field(10, ge=0, le=50)
    """How many of the first patterns become Prometheus gauges. None do with `per_key`."""

    @model_validator(mode="after")
    def _has_one_trigger(self) -> Self:
        if (self.every_panes is None) == (self.every_seconds is None):
            raise ValueError("set either every_panes or every_seconds")
        if self.table and self.query.kind != "partners":
            raise ValueError("table needs a query of the kind partners")
        return self
