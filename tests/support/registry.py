"""A small stand-in for Schema Registry's HTTP interface, on loopback."""

import base64
import io
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlsplit

import fastavro

AVRO_ID, JSON_ID = 1, 2
LINE = {"type": "record", "name": "Line", "fields": [{"name": "sku", "type": "string"}]}
ORDER = {
    "type": "record",
    "name": "Order",
    "fields": [{"name": "lines", "type": {"type": "array", "items": LINE}}],
}
ORDER_AS_JSON = {"type": "object", "title": "Order", "required": ["lines"]}


class Registry(ThreadingHTTPServer):
    """Set `failure` to a status and a body to have every request answered with them.

    `schemas` has a type, a schema and any references for each id, GUID or referenced subject.
    `contexts` has more such tables, which only a request that names their subject sees.
    """

    def __init__(self, newest=AVRO_ID):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.schemas = {AVRO_ID: ("AVRO", ORDER), JSON_ID: ("JSON", ORDER_AS_JSON)}
        self.contexts = {}
        self.newest = newest
        self.failure = None
        self.requests = []

    def __enter__(self):
        Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def framed(self, record, schema_id):
        """A record as a producer's serializer writes it."""
        kind, schema, *_ = self.schemas[schema_id]
        body = io.BytesIO()
        if kind == "AVRO":
            fastavro.schemaless_writer(body, schema, record)
        else:
            body.write(json.dumps(record).encode())
        return b"\0" + schema_id.to_bytes(4, "big") + body.getvalue()

    def answer(self, path):
        url = urlsplit(path)
        query = dict(parse_qsl(url.query))
        schemas = self.contexts.get(query.get("subject"), self.schemas)
        match url.path.split("/")[1:]:
            case ["schemas", "ids", number] if int(number) in schemas:
                return 200, _described(int(number), query, *schemas[int(number)])
            case ["schemas", "guids", name] | ["subjects", name, "versions", "1"] if (
                name in schemas
            ):
                return 200, _described(0, query, *schemas[name]) | {"subject": name, "version": 1}
            case ["subjects", subject, "versions", "latest"]:
                newest = _described(self.newest, query, *schemas[self.newest])
                return 200, newest | {"subject": subject, "version": 1}
        return 404, {"error_code": 40403, "message": "Schema not found"}


def _described(schema_id, query, kind, schema, references=None):
    if kind != "PROTOBUF":
        text = json.dumps(schema)
    elif query.get("format") == "serialized":
        text = base64.b64encode(schema.SerializeToString()).decode()
    else:
        text = 'syntax = "proto3";'
    needed = [{"name": n, "subject": s, "version": 1} for n, s in (references or {}).items()]
    return {"id": schema_id, "schemaType": kind, "schema": text, "references": needed}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.headers)
        status, body = self.server.failure or self.server.answer(self.path)
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
