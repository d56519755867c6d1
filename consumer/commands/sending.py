"""Moved to `consumer.kafka.sender`."""

from consumer.kafka.sender import Sender

__all__ = ["Sender"]
