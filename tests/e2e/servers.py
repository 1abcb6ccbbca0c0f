"""Starts a real jobtrail-server, and talks to it. The benchmarks use it too."""

import http.client
import json
import os
import re
import socket
import sqlite3
import ssl
import subprocess
from collections import namedtuple
from contextlib import closing
from pathlib import Path

from harness import BUILD, CLEAN_ENV, Agent, Store, children_of, run, wait_for

TOKEN = "full-0123456789abcdef"
NODE_TOKEN = "node-0123456789abcdef"
METRICS_TOKEN = "metrics-0123456789abcdef"
TOKENS = f"{TOKEN}\n{NODE_TOKEN} role=node\n{METRICS_TOKEN} role=metrics\n"
RECORDS = "/api/v1/records"


def write_private(path, text):
    """Replaces the file in one step, so that a program never reads half of it."""
    draft = Path(f"{path}.new")
    draft.touch(0o600)
    draft.write_text(text)
    return draft.rename(path)


def wire(records):
    return "".join(json.dumps({"v": 1, **record}) + "\n" for record in records).encode()


def feed_journal(data, records):
    """Leaves the records in an agent's journal, for it to send when it starts."""
    run(BUILD / "tests" / "journal_feed", Path(data) / "journal", input=wire(records), text=False)


def make_certificate(directory, name="server", names="IP:127.0.0.1"):
    """A self-signed certificate, which is also its own ca_file. Returns its path and that of its key."""
    certificate, key = directory / f"{name}.crt", directory / f"{name}.key"
    run(
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-nodes",
        "-subj",
        f"/CN={name}",
        "-addext",
        f"subjectAltName={names}",
        "-keyout",
        key,
        "-out",
        certificate,
    )
    return certificate, key


class Answer(namedtuple("Answer", "status headers body")):
    @classmethod
    def read(cls, response):
        return cls(response.status, response.headers, response.read())

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def refusal(self):
        """The status and the error's code."""
        return self.status, self.json["error"]["code"]

    @property
    def message(self):
        return self.json["error"]["message"]


class Server(Agent):
    """A running jobtrail-server, which accepts TOKENS. `prefix` is the words that put it in a cluster or make
    it another user. `request` reaches only one on this network, or one with `socket_path`. It is
    paused and stopped as an agent is."""

    def __init__(
        self,
        data,
        config="",
        listen="127.0.0.1:0",
        tokens=TOKENS,
        prefix=(),
        program=None,
        env=None,
        ca_file=None,
        socket_path=None,
        uid=None,
        files=None,
    ):
        files = files or data
        self.store = Store(data)
        self.log_path = Path(f"{files}.log")
        self.log_path.write_text("")
        self.token_file = write_private(f"{files}.tokens", tokens)
        self.config_file = Path(f"{files}.conf")
        self.config_file.write_text(config + (f"\n[server]\nsocket = {socket_path}\n" if socket_path else ""))
        if uid is not None:
            os.chown(self.token_file, uid, uid)
        self.listen, self.prefix, self.env = listen, prefix, env
        self.program = program or BUILD / "bin" / "jobtrail-server"
        self.ca_file, self.socket_path = ca_file, socket_path
        self.start()

    def start(self):
        """After `stop`, starts it again on the same port."""
        command = [
            *self.prefix,
            self.program,
            "--data",
            self.store.path,
            "--config",
            self.config_file,
            "--listen",
            self.listen,
            "--token-file",
            self.token_file,
        ]
        starts = self.log.count("; ready\n")
        with self.log_path.open("a") as log:
            self.process = subprocess.Popen(
                [str(word) for word in command],
                env={**CLEAN_ENV, **(self.env or {})},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        wait_for(
            lambda: self.log.count("; ready\n") > starts or self.process.poll() is not None, "the server"
        )
        if self.process.poll() is not None:
            raise AssertionError(f"the server exited with {self.process.returncode}:\n{self.log}")
        self.pid = children_of(self.process.pid)[0] if "--pid" in self.prefix else self.process.pid
        self.url, self.listen = re.search(r"listening on (\w+://(\S+));", self.log).groups()
        self.port = int(self.listen.rpartition(":")[2])

    def connect(self):
        if self.ca_file:
            context = ssl.create_default_context(cafile=self.ca_file)
            return http.client.HTTPSConnection(self.listen, context=context, timeout=60)
        connection = http.client.HTTPConnection(self.listen, timeout=60)
        if self.socket_path:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.connect(str(self.socket_path))
        return connection

    def request(self, path, body=None, token=None, headers=None, method=None):
        headers = {**({"Authorization": f"Bearer {token}"} if token else {}), **(headers or {})}
        connection = self.connect()
        try:
            connection.request(method or ("GET" if body is None else "POST"), path, body, headers)
            return Answer.read(connection.getresponse())
        finally:
            connection.close()

    def post(self, records, token=TOKEN, query=""):
        return self.request(RECORDS + query, wire(records), token)

    def metrics(self):
        """From each series, without "jobtrail_", to its value."""
        lines = self.request("/metrics", token=METRICS_TOKEN).body.decode()
        return {name: int(value) for name, value in re.findall(r"^jobtrail_(.+) (\d+)$", lines, re.M)}

    def settle(self):
        """Waits until the store has all that was accepted."""
        wait_for(lambda: self.metrics()['sink_lag_bytes{sink="store"}'] == 0, "the store to catch up")

    def settle_findings(self):
        """Also waits until the ended jobs are assessed, after which lists and reports stay as they are."""
        self.settle()
        with closing(sqlite3.connect(f"file:{self.store.path}/store.sqlite?mode=ro", uri=True)) as database:
            query = "SELECT count(*) FROM unassessed"
            wait_for(lambda: database.execute(query).fetchall() == [(0,)], "the jobs to be assessed")

    def agent_options(self, token=TOKEN):
        """What sends an agent's records here."""
        return "--server", self.url, "--token-file", write_private(f"{self.token_file}.{token[:4]}", token)
