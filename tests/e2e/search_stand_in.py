"""A stand-in for Elasticsearch over TLS, for answers that a bare OpenSearch does not give."""

import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LARGEST_REQUEST = 3000


class Handler(BaseHTTPRequestHandler):
    def answer(self, status, document):
        body = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        if self.headers["Authorization"] != self.server.authorization:
            self.answer(401, {"error": {"reason": f"who is {self.headers['Authorization']}?"}})
        elif not self.path.startswith("/base/_bulk"):
            self.answer(403, {})
        elif len(body) > LARGEST_REQUEST:
            self.answer(413, {})
        elif self.server.is_first("request"):
            self.answer(429, {})
        else:
            self.answer(200, {"items": [self.index(json.loads(line)) for line in body.splitlines()[1::2]]})

    do_PUT = do_POST = do_GET

    def index(self, document):
        if document["id"] == "bad":
            return {"index": {"status": 400, "error": {"type": "mapper_parsing_exception", "reason": "no"}}}
        if document["id"] == "busy" and self.server.is_first("item"):
            return {"index": {"status": 429, "error": {"type": "rejected_execution_exception"}}}
        self.server.ids.append(document["id"])
        return {"index": {"status": 201}}

    def log_message(self, *arguments):
        pass


class StandIn(ThreadingHTTPServer):
    def __init__(self, certificate, key, authorization):
        super().__init__(("127.0.0.1", 0), Handler)
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.load_cert_chain(certificate, key)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.authorization, self.ids, self.seen = authorization, [], set()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def is_first(self, what):
        first = what not in self.seen
        self.seen.add(what)
        return first

    def __exit__(self, *failure):
        self.shutdown()
        self.server_close()
