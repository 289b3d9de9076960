"""Takes OTLP over HTTP, decodes it with OpenTelemetry's own messages, and adds a line of JSON for each span to `spans.jsonl`."""

import gzip
import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


def plain(attributes):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in attributes}


class Collector(BaseHTTPRequestHandler):
    def describe(self, resource, span):
        return {
            "name": span.name,
            "kind": span.SpanKind.Name(span.kind),
            "trace": span.trace_id.hex(),
            "id": span.span_id.hex(),
            "parent": span.parent_span_id.hex(),
            "times": [span.start_time_unix_nano, span.end_time_unix_nano],
            "failed": span.status.code == span.status.STATUS_CODE_ERROR,
            "attributes": plain(span.attributes),
            "service": plain(resource.attributes)["service.name"],
            "sent": [self.path, self.headers["x-team"], self.headers["Content-Encoding"]],
            "whole": str(span),
        }

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        export = ExportTraceServiceRequest.FromString(
            gzip.decompress(body) if self.headers["Content-Encoding"] else body
        )
        lines = [
            json.dumps(self.describe(group.resource, span)) + "\n"
            for group in export.resource_spans
            for scope in group.scope_spans
            for span in scope.spans
        ]
        with open("spans.jsonl", "a") as spans:
            spans.write("".join(lines))
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


server = HTTPServer(("127.0.0.1", int(sys.argv[1])), Collector)
print("ready")
server.serve_forever()
