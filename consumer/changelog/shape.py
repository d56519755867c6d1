"""The settings that give stored panes their meaning, and so can't change under them."""

from typing import Any

import orjson

from consumer.changelog.manifest import Manifest
from consumer.errors import BadSettings, Failure
from consumer.kafka.admin import Topic
from consumer.settings import Settings

WAY_OUT = "`panemine reset` forgets the stored window, and reads the input again from its start"
PARTITIONS = "input partitions"


def shape_of(settings: Settings, topic: Topic) -> dict[str, Any]:
    window = settings.window
    shape = {
        "topics.input": settings.topics.input,
        "window.pane_baskets": None if window.pane_ms else window.baskets_per_pane,
        "window.pane_seconds": window.pane_seconds,
        "window.per_key": window.per_key,
        **{f"input.{name}": value for name, value in settings.input.meaning().items()},
        PARTITIONS: topic.partitions if window.per_key else None,
    }
    as_stored: dict[str, Any] = orjson.loads(orjson.dumps(shape))
    return {name: value for name, value in as_stored.items() if value is not None}


def require_fit(manifest: Manifest, settings: Settings, topic: Topic) -> None:
    """Raise unless what is stored still means what these settings and this topic say."""
    if (stored := manifest.shape) is None:
        return
    shape = shape_of(settings, topic)
    changed = [name for name in stored | shape if stored.get(name) != shape.get(name)]
    if changed and changed != [PARTITIONS]:
        differences = "; ".join(
            f"{name} was {_shown(stored.get(name))} and is now {_shown(shape.get(name))}"
            for name in changed
            if name != PARTITIONS
        )
        raise BadSettings(
            f"the stored window doesn't fit these settings: {differences}. "
            f"Change that back, or start afresh: {WAY_OUT}"
        )
    if manifest.topic_id != topic.id:
        raise Failure(
            f"the input topic {settings.topics.input} was deleted and recreated, "
            f"so the stored offsets mean nothing: {WAY_OUT}"
        )
    if changed:
        raise Failure(
            f"the input topic {settings.topics.input} had {stored[PARTITIONS]} partitions and now "
            f"has {topic.partitions}, so keys have moved and their windows would split: {WAY_OUT}"
        )


def too_few_shards(settings: Settings, stored: int, wanted: int) -> Failure:
    return Failure(
        f"the input topic {settings.topics.input} has {wanted} partitions, but the stored windows "
        f"are in {stored}: its partition count changed, or window.per_key was turned on. "
        f"Either would split a window: {WAY_OUT}"
    )


def _shown(value: object) -> str:
    return "unset" if value is None else orjson.dumps(value).decode()
