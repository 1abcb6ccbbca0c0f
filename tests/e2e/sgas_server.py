"""A stand-in for SGAS on loopback, which demands a client certificate. Its one argument is a directory.

It takes its certificates from there, and for each request the settings in `behaviour.json`. It prints its
port, notes each request in `requests`, and keeps each document that it accepts as `N.xml`.
"""

import itertools
import json
import ssl
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

DIRECTORY = Path(sys.argv[1])
NUMBERS = itertools.count()
SERVICES = ('<?xml version="1.0" encoding="UTF-8"?><services>'
            "<service><name>Registration</name><href>{base}/sgas/ur</href></service>"
            "<service><name>{name}</name><href>{href}</href></service></services>\n")


class Handler(BaseHTTPRequestHandler):
    def note(self):
        subject = dict(pair[0] for pair in self.connection.getpeercert()["subject"])
        with (DIRECTORY / "requests").open("a") as requests:
            print(self.command, self.path, subject["commonName"], file=requests)
        return json.loads((DIRECTORY / "behaviour.json").read_text())

    def answer(self, status, body=""):
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self):
        behaviour = self.note()
        if behaviour.get("hang"):
            threading.Event().wait()
        base = f"https://{self.headers['Host']}"
        href = behaviour.get("href", "{base}/sgas/sa").format(base=base, port=self.server.server_port)
        name = behaviour.get("name", "SoftwareAccountingRegistration")
        self.answer(200, SERVICES.format(base=base, name=name, href=href) + " " * behaviour.get("padding", 0))

    def do_POST(self):
        document = self.rfile.read(int(self.headers["Content-Length"]))
        status = self.note().get("status", 200) if self.path == "/sgas/sa" else 404
        if status == 200:
            draft = DIRECTORY / f"{next(NUMBERS)}.draft"
            draft.write_bytes(document)
            draft.rename(draft.with_suffix(".xml"))
        self.answer(status, "{}")


def main():
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=DIRECTORY / "client.pem")
    context.load_cert_chain(DIRECTORY / "server.pem", DIRECTORY / "server.key")
    context.verify_mode = ssl.CERT_REQUIRED
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    print(server.server_port, flush=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    sys.stdin.read()


if __name__ == "__main__":
    main()
