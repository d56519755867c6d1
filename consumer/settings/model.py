"""Every setting, with its default and its range."""

from collections import Counter
from collections.abc import Collection
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from consumer.errors import BadSettings
from consumer.secrets import secrets_in
from consumer.settings.catalog import CatalogSettings
from consumer.settings.input import InputSettings
from consumer.settings.section import Section
from consumer.settings.weights import WeightsSettings
from consumer.settings.window import Schedule, TopicName, WindowSettings
from miner import Query

MIB = 1024 * 1024

# Exactly-once delivery rests on these, so they are not the user's to change.
FIXED_PROPERTIES = frozenset(
    {
        "acks",
        "allow.auto.create.topics",
        "auto.offset.reset",
        "enable.auto.commit",
        "enable.idempotence",
        "enable.partition.eof",
        "group.id",
        "isolation.level",
        "request.required.acks",
        "test.mock.num.brokers",
        "transactional.id",
    }
)


class TopicSettings(Section):
    """The `[topics]` table."""

    input: TopicName
    """Where the baskets come from. The worker never creates it."""
    control: TopicName | None = None
    """Where requests come from: `<name>.control` unless set."""
    output: TopicName | None = None
    """Where results go: `<name>.patterns` unless set."""
    replication_factor: int | None = Field(None, ge=1)
    """For the topics that the worker creates: 3, or every broker of a smaller cluster."""


class MetricsSettings(Section):
    """The `[metrics]` table."""

    host: str = "127.0.0.1"
    """The address to listen on. The image sets `0.0.0.0`."""
    port: int = Field(9108, ge=0, le=65_535)
    """The port of `/metrics`, `/healthz` and `/readyz`; 0 takes any free one."""


class LimitSettings(Section):
    """The `[limits]` table."""

    max_patterns: int = Field(1_000_000, ge=1)
    """The most patterns in a result. A query can only lower it."""
    timeout_seconds: float = Field(30, gt=0)
    """The longest that a query may search. A query can only lower it."""
    result_bytes: int = Field(256 * MIB, ge=1024)
    """The most JSON in one result, over all its parts."""
    request_bytes: int = Field(MIB // 4, ge=256, le=MIB // 2)
    """The largest request message."""
    queued_requests: int = Field(20_000, ge=1)
    """A request with more than this many waiting behind it is refused, not mined."""
    window_bytes: int = Field(1024 * MIB, ge=1024)
    """The memory for all windows, open panes and open baskets. Past it, input pauses."""
    open_baskets: int = Field(1_000_000, ge=1)
    """The most baskets that a shard gathers from line items at one time."""
    live_schedules: int = Field(32, ge=0, le=1000)
    """The most schedules that requests can add."""

    def applied_to(self, query: Query) -> Query:
        """The query with these limits, except where it sets lower ones."""
        limits = {
            name: limit
            for name in ("max_patterns", "timeout_seconds")
            if (limit := getattr(self, name)) < getattr(query, name)
            or (limit > getattr(query, name) and name not in query.model_fields_set)
        }
        return query.model_copy(update=limits) if limits else query


class Settings(Section):
    """The whole settings file."""

    name: str = Field(pattern=r"^[A-Za-z0-9._-]+$", max_length=200)
    """The consumer group, and the prefix of the worker's own topics."""
    kafka: dict[str, str | bool | int | float] = Field({}, repr=False)
    """Any librdkafka property, given to every client."""
    topics: TopicSettings
    input: InputSettings = InputSettings()
    window: WindowSettings = WindowSettings()
    weights: WeightsSettings = WeightsSettings()
    catalog: CatalogSettings = CatalogSettings()
    schedule: tuple[Schedule, ...] = ()
    metrics: MetricsSettings = MetricsSettings()
    limits: LimitSettings = LimitSettings()

    @field_validator("kafka")
    @classmethod
    def _leaves_delivery_alone(cls, properties: dict[str, Any]) -> dict[str, Any]:
        if fixed := sorted(FIXED_PROPERTIES & properties.keys()):
            raise ValueError(f"{fixed[0]} can't be set: exactly-once delivery depends on it")
        return properties

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        topics = [self.topics.input, self.changelog_topic, *self.plain_topics, self.weights.topic]
        topics += [self.panes_topic, *self.table_topics]
        if topic := _repeated([topic for topic in topics if topic]):
            raise ValueError(f"the topic {topic} has two jobs: give each its own topic")
        if repeated := _repeated([schedule.id for schedule in self.schedule]):
            raise ValueError(f"two schedules have the id {repeated!r}")
        if self.window.per_key and self.input.basket_id == "key":
            raise ValueError("the message key can't be both window.per_key and input.basket_id")
        if self.window.per_key and self.table_topics:
            raise ValueError("a schedule's table has one row for an item, so it can't be per_key")
        for schedule in self.schedule:
            if lack := self.lacks_for(schedule):
                raise ValueError(lack)
        return self

    @property
    def control_topic(self) -> str:
        return self.topics.control or f"{self.name}.control"

    @property
    def output_topic(self) -> str:
        return self.topics.output or f"{self.name}.patterns"

    @property
    def dead_letter_topic(self) -> str:
        return f"{self.name}.dead-letters"

    @property
    def changelog_topic(self) -> str:
        return f"{self.name}.changelog"

    @property
    def panes_topic(self) -> str | None:
        """With `parallel`: where the readers send their trees."""
        return f"{self.name}.panes" if self.window.parallel else None

    @property
    def table_topics(self) -> list[str]:
        return [schedule.table for schedule in self.schedule if schedule.table]

    @property
    def plain_topics(self) -> tuple[str, ...]:
        """The worker's own topics that are not compacted."""
        return self.control_topic, self.output_topic, self.dead_letter_topic

    def lacks_for(self, schedule: Schedule, catalog: Collection[str] | None = None) -> str | None:
        """Why the schedule could never succeed, if so. `catalog` has the columns, once read."""
        name, query = f"schedule {schedule.id!r}", schedule.query
        if query.kind == "weighted" and not self.weights.are_given:
            return f"{name} is weighted: set weights.file, weights.topic or weights.default"
        if query.kind == "utility" and not self.input.amount:
            return f"{name} ranks by utility: set input.amount"
        if query.by and catalog is not None and query.by not in catalog:
            have = f"its columns are {', '.join(catalog)}" if catalog else "set catalog.file"
            return f"{name} needs the catalog column {query.by!r}: {have}"
        return None

    def require_columns(self, catalog: Collection[str]) -> None:
        """Raises `BadSettings` if a schedule's `by` is none of the catalog's columns."""
        for schedule in self.schedule:
            if lack := self.lacks_for(schedule, catalog):
                raise BadSettings(lack)

    def secrets(self) -> list[str]:
        """The values that must never be shown."""
        return [secret for secret in (*secrets_in(self.kafka), *self.input.secrets()) if secret]


def _repeated(names: list[str]) -> str | None:
    return next((name for name, uses in Counter(names).items() if uses > 1), None)
