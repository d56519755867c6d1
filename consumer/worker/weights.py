"""The worker's weights: a file read at the start, under a topic followed for good."""

import hashlib
import logging
import threading
from collections.abc import Mapping
from contextlib import closing
from typing import Any

import orjson
from confluent_kafka import Message
from prometheus_client import Counter

from consumer.files.weights import read_weight, read_weights
from consumer.kafka.clients import Clients
from consumer.kafka.follower import Follower
from consumer.settings import WeightsSettings
from miner import Weights

log = logging.getLogger(__name__)

Provenance = dict[str, Any]
"""A result's `weights`, as `messages.WeightsUsed` defines it."""


class WeightSource:
    def __init__(self, settings: WeightsSettings, bad_weights: Counter) -> None:
        self._settings = settings
        self._bad_weights = bad_weights
        from_file = read_weights(settings)
        self._from_file = Weights(from_file, settings.default)
        self._provenance: Provenance = {"default": settings.default}
        if settings.file:
            digest = hashlib.sha256(orjson.dumps(from_file, option=orjson.OPT_SORT_KEYS))
            self._provenance |= {"file": settings.file.name, "file_sha256": digest.hexdigest()}
        self._lock = threading.Lock()
        self._from_topic: dict[str, float] = {}
        self._offsets: dict[str, int] = {}
        self._merged: Weights | None = self._from_file
        self.loaded = threading.Event()
        """Set once the weights that the topic had at the start are in."""
        if not settings.topic:
            self.loaded.set()

    def current(self, overrides: Mapping[str, float] | None) -> tuple[Weights | None, Provenance]:
        """None when neither the settings nor the request give any weight."""
        provenance = self._provenance.copy()
        with self._lock:
            if self._merged is None:
                self._merged = self._from_file.overridden(self._from_topic)
            weights = self._merged
            if self._settings.topic:
                provenance |= {"topic": self._settings.topic, "offsets": self._offsets.copy()}
        if overrides:
            return weights.overridden(overrides), provenance | {"overrides": overrides}
        return (weights if self._settings.are_given else None), provenance

    def follow(self, clients: Clients, topic: str, stop: threading.Event) -> None:
        with closing(Follower(clients, topic, {})) as follower:
            while not stop.is_set():
                if (message := follower.poll(0.1)) is not None:
                    self._apply(message)
                elif follower.has_read_backlog:
                    self.loaded.set()

    def _apply(self, message: Message) -> None:
        with self._lock:
            self._offsets[str(message.partition())] = (message.offset() or 0) + 1
            try:
                self._set(message.key(), message.value())
            except ValueError as error:
                self._bad_weights.inc()
                where = f"{message.topic()} [{message.partition()}] offset {message.offset()}"
                log.warning("the weight at %s is unreadable, and changes nothing: %s", where, error)

    def _set(self, key: bytes | None, value: bytes | None) -> None:
        if not key:
            raise ValueError("its key must be the item")
        if value is None:
            self._from_topic.pop(key.decode(), None)
        else:
            self._from_topic[key.decode()] = read_weight(value)
        self._merged = None
