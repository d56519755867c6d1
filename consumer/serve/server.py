"""The HTTP server's thread, its limits and its guard."""

import asyncio
import errno
import logging
import socket
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from consumer.errors import Failure
from consumer.serve.listener import Listener, is_from_another_site
from consumer.serve.routes import MOST_QUERIES, HttpError, Routes, is_page
from consumer.serve.source import Source

MOST_CONNECTIONS = 512
IDLE_SECONDS = 75.0  # above the 60 of most load balancers, so that they close first
CLOSING_SECONDS = 0.2

HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

# aiohttp logs a traceback for each malformed request. Our own faults are logged by the guard.
_protocol_log = logging.getLogger(f"{__name__}.protocol")
_protocol_log.disabled = True
log = logging.getLogger(__name__)


@contextmanager
def listening(source: Source, listener: Listener) -> Iterator[str]:
    """Serve until the block ends, and give the address."""
    stop = Future[None]()
    queries = ThreadPoolExecutor(MOST_QUERIES, "query")
    app = web.Application(middlewares=[_guard(listener)])
    app.add_routes(Routes(source, queries).table())
    with _bind(listener) as port, queries, ThreadPoolExecutor(1, "http") as thread:
        served = thread.submit(asyncio.run, _serve(app, port, stop))
        try:
            yield listener.address(port.getsockname()[1])
        finally:
            stop.set_result(None)
            served.result()


def _bind(listener: Listener) -> socket.socket:
    family = socket.AF_INET6 if ":" in listener.host else socket.AF_INET
    try:
        return socket.create_server((listener.host, listener.port), family=family)
    except OSError as error:
        where = f"{listener.host}, port {listener.port}"
        if error.errno == errno.EADDRINUSE:
            raise Failure(f"another program listens on {where}: choose another --port") from None
        raise Failure(f"can't listen on {where}: {error.strerror}") from None


async def _serve(app: web.Application, port: socket.socket, stop: Future[None]) -> None:
    runner = web.AppRunner(
        app,
        access_log=None,
        logger=_protocol_log,
        keepalive_timeout=IDLE_SECONDS,
        shutdown_timeout=CLOSING_SECONDS,
        auto_decompress=False,
    )
    await runner.setup()
    assert runner.server
    gate = partial(_Gate, runner.server)
    server = await asyncio.get_running_loop().create_server(gate, sock=port)
    await asyncio.wrap_future(stop)
    server.close()
    await runner.cleanup()


class _Gate(asyncio.Protocol):
    """Hands a new connection to aiohttp, which has no limit of its own, if there is room."""

    def __init__(self, server: web.Server) -> None:
        self._server = server

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        if len(self._server.connections) < MOST_CONNECTIONS:
            handler = self._server()
            transport.set_protocol(handler)
            handler.connection_made(transport)
        else:
            assert isinstance(transport, asyncio.WriteTransport)
            transport.write(b"HTTP/1.1 503 Too Many Connections\r\nContent-Length: 0\r\n\r\n")
            transport.close()


def _guard(listener: Listener) -> Middleware:
    """Lets in whom the listener allows, and gives every error the same JSON."""

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            _admit(listener, request)
            response = await handler(request)
        except HttpError as error:
            response = error.response()
        except web.HTTPException as error:
            message = f"{request.method} {request.path}: {error.reason}"
            response = HttpError("not_found", message, error.status).response()
        except Exception:
            log.exception("%s %s failed", request.method, request.path)
            response = HttpError("internal", "a fault in panemine: see its log").response()
        response.headers.update(HEADERS)
        return response

    return guard


def _admit(listener: Listener, request: web.Request) -> None:
    if listener.is_misnamed(request.headers):
        raise HttpError("forbidden", "with no token, only localhost and 127.0.0.1 are served")
    if is_page(request):  # its files hold no data, and a link from anywhere may open it
        return
    if listener.token is None and is_from_another_site(request.headers):
        raise HttpError("forbidden", "another site may not use this address")
    if listener.lacks_token(request.headers):
        raise HttpError("unauthorized", "send the token, as `Authorization: Bearer TOKEN`")
