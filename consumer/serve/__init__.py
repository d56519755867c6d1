"""The page and the HTTP interface, in front of a worker or of a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from consumer.errors import Failure
from consumer.serve.listener import DEFAULT_PORT, Listener
from consumer.serve.source import Source
from consumer.serve.worker_source import WorkerSource
from consumer.settings import Settings

__all__ = ["Listener", "Source", "WorkerSource", "require_extra", "serving", "serving_worker"]


def require_extra() -> None:
    if find_spec("aiohttp") is None:
        raise Failure("the page needs the extra `serve`: pip install 'panemine[serve]'")


@contextmanager
def serving(source: Source, listener: Listener) -> Iterator[str]:
    """Serve on other threads until the block ends. Gives the page's address."""
    require_extra()
    from consumer.serve.server import listening

    with listening(source, listener) as address, source.running():
        yield address


@contextmanager
def serving_worker(settings: Settings, port: int = DEFAULT_PORT) -> Iterator[str]:
    """`serving`, for this worker, on loopback. Port 0 is any free one."""
    with serving(WorkerSource(settings), Listener(port=port)) as address:
        yield address
