"""What each address gives."""

import asyncio
from concurrent.futures import Executor
from pathlib import Path

import orjson
from aiohttp import web

from consumer.client import NoAnswer, Refused
from consumer.client.requests import new_id, parse_request
from consumer.client.result import Fields
from consumer.errors import Failure, Outage
from consumer.files.output import as_csv
from consumer.serve.listener import is_from_another_site
from consumer.serve.series import HISTORY_ROWS, Series
from consumer.serve.source import Source

PAGE = Path(__file__).with_name("page")
TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
MOST_QUERIES = 256
BODY_SECONDS = 30.0
CSV_BYTES = 64 * 1024 * 1024

# The worker's error codes, and our own.
STATUS_OF = {
    "bad_request": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "unknown_key": 404,
    "limit_exceeded": 422,
    "crashed": 500,
    "internal": 500,
    "no_broker": 503,
    "no_worker": 503,
    "overloaded": 503,
    "unavailable": 503,
    "timeout": 504,
}


class HttpError(Exception):
    """Answered with the `status` and `error` that a failed result has."""

    def __init__(self, code: str, message: str, status: int | None = None) -> None:
        self.code, self.message, self.status = code, message, status or STATUS_OF[code]

    def response(self) -> web.Response:
        # A path may hold bytes that are not UTF-8.
        message = self.message.encode(errors="replace").decode()
        body = {"status": "error", "error": {"code": self.code, "message": message}}
        response = _json(orjson.dumps(body), self.status)
        if self.code == "unauthorized":
            response.headers["WWW-Authenticate"] = "Bearer"
        return response


def is_page(request: web.Request) -> bool:
    return request.match_info.route.name in ("index", "file")


class Routes:
    def __init__(self, source: Source, queries: Executor) -> None:
        self._source = source
        self._queries = queries
        self._places = asyncio.Semaphore(MOST_QUERIES)
        self._one_csv = asyncio.Lock()
        self._files = {file.name: file.read_bytes() for file in PAGE.iterdir() if file.is_file()}

    def table(self) -> list[web.RouteDef]:
        return [
            web.get("/", self._index, name="index"),
            web.get("/page/{name}", self._file, name="file"),
            web.post("/query", self._query),
            web.get("/results/{id:[^/]+}", self._result),
            web.get(r"/results/{id:[^/]+}/{item:[\s\S]+}", self._partners),
            web.get("/history/{id:[^/]+}", self._history),
            web.post("/csv", self._csv),
            web.get("/status", self._status),
        ]

    async def _index(self, request: web.Request) -> web.Response:
        """Opened by another site's link, the page asks nothing until the user says so."""
        page = self._files["index.html"]
        if is_from_another_site(request.headers):
            page = page.replace(b"<body>", b"<body data-from-another-site>")
        return web.Response(body=page, content_type="text/html", charset="utf-8")

    async def _file(self, request: web.Request) -> web.Response:
        name = request.match_info["name"]
        if name not in self._files or name == "index.html":
            raise web.HTTPNotFound
        kind = TYPES[Path(name).suffix]
        return web.Response(body=self._files[name], content_type=kind, charset="utf-8")

    async def _query(self, request: web.Request) -> web.Response:
        asked = await _body(request, self._source.request_bytes, "see limits.request_bytes")
        if self._places.locked():
            raise HttpError("overloaded", f"{MOST_QUERIES} requests already await their answers")
        async with self._places:
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(self._queries, self._answer, asked)

    def _answer(self, body: Fields) -> web.Response:
        """It travels under an id of our own: two callers may have chosen the same one."""
        try:
            request = parse_request(body, self._source.settings)
            result = self._source.answer(request.model_copy(update={"id": new_id()}))
        except (Refused, NoAnswer) as failure:
            raise HttpError(failure.code, failure.message) from None
        except Outage as outage:
            raise HttpError("no_broker", str(outage)) from None
        except Failure as failure:
            raise HttpError("unavailable", str(failure)) from None
        status = STATUS_OF.get(result.error["code"], 500) if result.error else 200
        return _json(result.json(id=request.id, trigger="request"), status)

    async def _csv(self, request: web.Request) -> web.Response:
        """The page sends back the result that it shows: asking again could give another."""
        async with self._one_csv:
            result = await _body(request, CSV_BYTES, "use the command, with --output")
            try:
                table = await asyncio.to_thread(as_csv, result)
            except Exception:  # Polars has many ways to refuse rows that no worker wrote
                raise HttpError("bad_request", "the body is not a result") from None
        return web.Response(body=table, content_type="text/csv", charset="utf-8")

    async def _result(self, request: web.Request) -> web.Response:
        return _json(self._series(request).newest.json())

    async def _partners(self, request: web.Request) -> web.Response:
        series = self._series(request)
        if series.partners:
            return _json(series.partners.json(request.match_info["item"]))
        if error := series.newest.error:
            raise HttpError("unavailable", f"the schedule failed: {error['message']}")
        raise HttpError("bad_request", "only a schedule of the kind partners has rows by item")

    async def _history(self, request: web.Request) -> web.Response:
        """The results numbered above `after`, oldest first, each cut to its first `rows`."""
        try:
            after = float(request.query.get("after", "-inf"))
            rows = int(request.query.get("rows", HISTORY_ROWS))
        except ValueError:
            raise HttpError("bad_request", "after and rows are whole numbers") from None
        series = self._source.results.find(request.match_info["id"], request.query.get("key"))
        found = (
            [each.json(rows) for each in series.history if each.number > after] if series else []
        )
        return _json(b"[%b]" % b",".join(found))

    async def _status(self, _: web.Request) -> web.Response:
        source = self._source
        listed = {"schedules": source.results.schedules(), "generation": source.results.generation}
        return _json(orjson.dumps(source.facts._asdict() | source.status._asdict() | listed))

    def _series(self, request: web.Request) -> Series:
        id, key = request.match_info["id"], request.query.get("key")
        if series := self._source.results.find(id, key):
            return series
        if self._source.facts.per_key and key is None:
            raise HttpError("bad_request", "each key has its own results: add ?key=KEY")
        if id not in (schedule["id"] for schedule in self._source.results.schedules()):
            raise HttpError("not_found", f"no schedule has the id {id!r}")
        for_key = "" if key is None else f" for the key {key!r}"
        raise HttpError("not_found", f"the schedule {id!r} has no result{for_key} yet")


async def _body(request: web.Request, most_bytes: int, advice: str) -> Fields:
    """A JSON object."""
    try:
        async with asyncio.timeout(BODY_SECONDS):
            body = orjson.loads(await request.clone(client_max_size=most_bytes).read())
    except web.HTTPRequestEntityTooLarge:
        message = f"the request has over {most_bytes:,} bytes: {advice}"
        raise HttpError("bad_request", message, 413) from None
    except (OSError, web.RequestPayloadError):
        raise HttpError("bad_request", "the request's body didn't arrive", 408) from None
    except orjson.JSONDecodeError as error:
        raise HttpError("bad_request", f"the request is not JSON: {error}") from None
    if not isinstance(body, dict):
        raise HttpError("bad_request", "a request is a JSON object")
    return body


def _json(body: bytes, status: int = 200) -> web.Response:
    return web.Response(body=body, status=status, content_type="application/json")
