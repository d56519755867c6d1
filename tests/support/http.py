"""Calling `panemine serve` as a service would."""

import json
from contextlib import closing
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import urlsplit


class Reply(NamedTuple):
    status: int
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    def refusal(self, status):
        assert (self.status, self.json["status"]) == (status, "error"), self
        return self.json["error"]["message"]


def call(address, path, body=None, headers=None):
    """A GET, or a POST if there is a body. Bytes go as they are, and all else as JSON."""
    raw = body if body is None or isinstance(body, bytes) else json.dumps(body)
    with closing(HTTPConnection(urlsplit(address).netloc, timeout=120)) as connection:
        connection.request("GET" if body is None else "POST", path, raw, headers or {})
        response = connection.getresponse()
        return Reply(response.status, dict(response.headers), response.read())
