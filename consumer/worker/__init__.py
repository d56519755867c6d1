"""The worker: it joins the group, and runs the shards that the group gives it."""

from consumer.worker.worker import Worker

__all__ = ["Worker"]
