"""The Kafka worker, its client and the command line.

The client's names load on first use, so that `panemine --help` starts fast.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from consumer.client import Client, NoAnswer, PublishedResult, Refused

__all__ = ["Client", "NoAnswer", "PublishedResult", "Refused"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'consumer' has no attribute {name!r}")
    return getattr(import_module("consumer.client"), name)
