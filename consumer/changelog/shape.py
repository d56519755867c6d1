"""The settings that give stored panes their meaning, and so can't change under them."""

from typing import Any

import orjson

from consumer.changelog.manifest import Manifest
from consumer.errors import BadSettings, Failure
from consumer.kafka.admin import Topic
from consumer.kafka.topic_ids import ids_differ
from consumer.settings import Settings

WAY_OUT = "`panemine reset` forgets the stored window, and starts as a new worker would"
PARTITIONS = "input partitions"
# Open baskets and stored ids depend on these, so `window.keep` doesn't cover them.
STRUCTURAL = {"input.basket_id", "input.basket_gap_seconds", "input.id"}


def shape_of(settings: Settings, topic: Topic) -> dict[str, Any]:
    window = settings.window
    follows_keys = window.per_key or (window.parallel and settings.input.id)
    shape = {
        "topics.input": settings.topics.input,
        "window.pane_baskets": None if window.pane_ms else window.baskets_per_pane,
        "window.pane_seconds": window.pane_seconds,
        "window.pane_origin": window.pane_origin,
        "window.time_zone": window.time_zone,
        "window.per_key": window.per_key,
        "window.parallel": window.parallel or None,
        **{f"input.{name}": value for name, value in settings.input.meaning().items()},
        PARTITIONS: topic.partitions if follows_keys else None,
    }
    as_stored: dict[str, Any] = orjson.loads(orjson.dumps(shape))
    return {name: value for name, value in as_stored.items() if value is not None}


def require_fit(manifest: Manifest, settings: Settings, topic: Topic) -> None:
    """Raise unless what is stored still means what these settings and this topic say."""
    if (stored := manifest.shape) is None:
        return
    shape = shape_of(settings, topic)
    changed = [name for name in stored | shape if stored.get(name) != shape.get(name)]
    keepable = {name for name in changed if name.startswith("input.")} - STRUCTURAL
    changed = [name for name in changed if not (settings.window.keep and name in keepable)]
    if refused := [name for name in changed if name != PARTITIONS]:
        differences = "; ".join(_difference(n, stored.get(n), shape.get(n)) for n in refused)
        keep = "set window.keep = true to go on with its panes as they were read, "
        raise BadSettings(
            f"the stored window doesn't fit these settings: {differences}. Change that back, "
            f"{keep if keepable >= set(refused) else ''}or start afresh: {WAY_OUT}"
        )
    if ids_differ(manifest.topic_id, topic.id):
        raise Failure(
            f"the input topic {settings.topics.input} was deleted and recreated, "
            f"so the stored offsets mean nothing: {WAY_OUT}"
        )
    if changed:
        raise Failure(
            f"the input topic {settings.topics.input} had {stored[PARTITIONS]} partitions and now "
            f"has {topic.partitions}, so keys have moved away from their state: {WAY_OUT}"
        )


def too_few_shards(settings: Settings, stored: int, wanted: int) -> Failure:
    return Failure(
        f"the input topic {settings.topics.input} has {wanted} partitions, but the stored windows "
        f"are in {stored}: its partition count changed, or window.per_key was turned on. "
        f"Either would split a window: {WAY_OUT}"
    )


def _difference(name: str, old: Any, new: Any) -> str:
    """Of a table or a list, only the entries that differ."""
    if isinstance(old or {}, dict) and isinstance(new or {}, dict) and (old or new):
        old, new = old or {}, new or {}
        entries = (entry for entry in old | new if old.get(entry) != new.get(entry))
        return "; ".join(_difference(f"{name}.{n}", old.get(n), new.get(n)) for n in entries)
    return f"{name} was {_shown(old)} and is now {_shown(new)}"


def _shown(value: object) -> str:
    return "unset" if value is None else orjson.dumps(value).decode()
