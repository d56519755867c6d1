"""A small stand-in for Schema Registry's HTTP interface, on loopback."""

import io
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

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
    """Set `failure` to a status and a body to have every request answered with them."""

    def __init__(self, newest=AVRO_ID):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.schemas = {AVRO_ID: ("AVRO", ORDER), JSON_ID: ("JSON", ORDER_AS_JSON)}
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
        kind, schema = self.schemas[schema_id]
        body = io.BytesIO()
        if kind == "AVRO":
            fastavro.schemaless_writer(body, schema, record)
        else:
            body.write(json.dumps(record).encode())
        return b"\0" + schema_id.to_bytes(4, "big") + body.getvalue()

    def answer(self, path):
        match path.partition("?")[0].split("/")[1:]:
            case ["schemas", "ids", number] if int(number) in self.schemas:
                return 200, self._described(int(number))
            case ["subjects", subject, "versions", "latest"]:
                return 200, self._described(self.newest) | {"subject": subject, "version": 1}
        return 404, {"error_code": 40403, "message": "Schema not found"}

    def _described(self, schema_id):
        kind, schema = self.schemas[schema_id]
        return {"id": schema_id, "schemaType": kind, "schema": json.dumps(schema)}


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
