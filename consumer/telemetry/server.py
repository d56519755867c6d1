"""The worker's HTTP face: /metrics, /healthz and /readyz."""

from __future__ import annotations

import logging
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from socketserver import ThreadingTCPServer
from threading import Thread
from typing import TYPE_CHECKING

from prometheus_client import CollectorRegistry, MetricsHandler

from consumer.errors import Failure

if TYPE_CHECKING:
    from consumer.settings import MetricsSettings

Probe = Callable[[], str | None]
"""Says what is wrong, or None when all is well."""

log = logging.getLogger(__name__)


@contextmanager
def serve(
    settings: MetricsSettings, registry: CollectorRegistry, unhealthy: Probe, unready: Probe
) -> Iterator[int]:
    """Answer on a background thread until the block ends. Gives the port."""
    probes = {"/healthz": unhealthy, "/readyz": unready}
    try:
        server = _Server(settings.host, settings.port, registry, probes)
    except OSError as error:
        raise Failure(
            f"Can't serve metrics on {settings.host} port {settings.port}: {error.strerror}. "
            "Change metrics.port or metrics.host."
        ) from None
    with server:
        Thread(target=server.serve_forever, args=(0.1,), name="metrics", daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


class _Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True

    def __init__(
        self, host: str, port: int, registry: CollectorRegistry, probes: dict[str, Probe]
    ) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.registry = registry
        self.probes = probes
        super().__init__((host, port), _Handler)

    def handle_error(self, request: object, client_address: object) -> None:
        log.exception("An HTTP request from %s failed", client_address)


class _Handler(MetricsHandler):
    server: _Server
    timeout = 10  # a silent client must not keep its thread

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:
            log.debug("%s hung up before the answer", self.client_address)

    def do_GET(self) -> None:  # noqa: N802 - the base class names it
        path = self.path.partition("?")[0]
        if path == "/metrics":
            self.registry = self.server.registry
            super().do_GET()
        elif path not in self.server.probes:
            self._say(HTTPStatus.NOT_FOUND, "Try /metrics, /healthz or /readyz.")
        elif trouble := self.server.probes[path]():
            self._say(HTTPStatus.SERVICE_UNAVAILABLE, trouble)
        else:
            self._say(HTTPStatus.OK, "ok")

    def _say(self, status: HTTPStatus, text: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.end_headers()
        self.wfile.write(f"{text}\n".encode())
