"""A service behind TLS, which says under which of its secrets Standard Webhooks' own library verifies a request."""

import json
import ssl
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook, WebhookVerificationError

port, *secrets = sys.argv[1:]


class Service(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def is_signed_with(self, secret, body):
        try:
            return Webhook(secret).verify(body, dict(self.headers)) is not None
        except WebhookVerificationError:
            return False

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        verified = [self.is_signed_with(secret, body) for secret in secrets]
        reply = json.dumps({"verified": verified, "id": self.headers["webhook-id"], "port": self.client_address[1]})
        self.send_response(200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply.encode())

    def log_message(self, *_):
        pass


tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("cert.pem", "key.pem")
server = ThreadingHTTPServer(("127.0.0.1", int(port)), Service)
server.socket = tls.wrap_socket(server.socket, server_side=True)
print("ready")
server.serve_forever()
