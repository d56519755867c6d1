"""Exports as the OpenTelemetry SDK's own encoders write them."""

import base64
import json

from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.common.log_encoder import encode_logs
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext, Status, StatusCode

SECOND = 10**9
SCOPE = InstrumentationScope("web", attributes={"team": "shop"})


def span(name, attributes, service="cart", status="UNSET", end=60 * SECOND, took=1_500_000):
    return ReadableSpan(
        name,
        SpanContext(trace_id=0xAB, span_id=1, is_remote=False),
        resource=Resource({"service.name": service}),
        attributes=attributes,
        status=Status(StatusCode[status]),
        start_time=end - took,
        end_time=end,
        instrumentation_scope=SCOPE,
    )


def traces(*spans):
    return encode_spans(spans)


def logs(*records):
    """Each record is the arguments of the SDK's `emit`."""
    exporter, provider = InMemoryLogRecordExporter(), LoggerProvider(Resource({"host": "a"}))
    provider.add_log_record_processor(SimpleLogRecordProcessor(exporter))
    for record in records:
        provider.get_logger("web").emit(**record)
    return encode_logs(exporter.get_finished_logs())


def as_protobuf(export):
    return export.SerializeToString()


def as_json(export):
    """OTLP's JSON is Protobuf's mapping, with numbers for enums and hexadecimal for ids."""

    def with_hex_ids(fields):
        ids = fields.keys() & {"traceId", "spanId"}
        return fields | {key: base64.b64decode(fields[key]).hex() for key in ids}

    mapped = json.dumps(MessageToDict(export, use_integers_for_enums=True))
    return json.dumps(json.loads(mapped, object_hook=with_hex_ids)).encode()
