"""Asking a worker, through its control and output topics."""

from consumer.client.client import Client
from consumer.client.requests import NoAnswer, Refused
from consumer.client.result import PublishedResult
from consumer.client.subscription import Subscription

__all__ = ["Client", "NoAnswer", "PublishedResult", "Refused", "Subscription"]
