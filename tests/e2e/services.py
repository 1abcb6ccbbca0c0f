"""Starts Debian's InfluxDB, VictoriaMetrics and Prometheus on a private loopback, and asks them."""

import base64
import ctypes
import http.client
import json
import signal
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import urlencode

from harness import CLEAN_ENV, wait_for
from servers import Answer

PROGRAMS = "influxd", "victoria-metrics", "prometheus", "promtool"


class Network:
    """A network namespace with only a loopback: a cluster's, or a new one. `prefix` puts a program in it."""

    def __init__(self, cluster=None):
        self.holder = None
        if cluster:
            pid = cluster.prefix[1].removeprefix("--target=")
        else:
            command = ["unshare", "--net", "sh", "-c", "ip link set lo up; echo; read -r _"]
            self.holder = subprocess.Popen(
                command, env=CLEAN_ENV, stdin=subprocess.PIPE, stdout=subprocess.PIPE
            )
            self.holder.stdout.readline()
            pid = self.holder.pid
        self.prefix = ["nsenter", f"--target={pid}", "--net"]
        self.thread = ThreadPoolExecutor(1)
        self.call(self.enter, pid)

    @staticmethod
    def enter(pid):
        with open(f"/proc/{pid}/ns/net") as namespace:
            assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0

    def call(self, function, *arguments, **options):
        """Calls it in a thread whose sockets are in the namespace."""
        return self.thread.submit(function, *arguments, **options).result()

    def request(self, port, path, body=None, headers=None, ca_file=None, method=None):
        if ca_file:
            context = ssl.create_default_context(cafile=ca_file)
            connection = http.client.HTTPSConnection("127.0.0.1", port, context=context, timeout=60)
        else:
            connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        try:
            self.call(connection.connect)
            connection.request(method or ("GET" if body is None else "POST"), path, body, headers or {})
            return Answer.read(connection.getresponse())
        finally:
            connection.close()

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.thread.shutdown()
        if self.holder:
            self.holder.communicate()


def basic(user, password):
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


class Service:
    """It is started at once, and answers after `await_ready`. After `stop`, `start` finds the same data."""

    ca_file = None
    headers = {}

    def __init__(self, network, directory, *command):
        self.network, self.command = network, command
        self.log_path = directory / f"{command[0]}.log"
        self.url = f"{'https' if self.ca_file else 'http'}://127.0.0.1:{self.port}"
        self.start()

    def start(self):
        with self.log_path.open("a") as log:
            self.process = subprocess.Popen(
                [str(word) for word in (*self.network.prefix, *self.command)],
                env=CLEAN_ENV,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def request(self, path, **form):
        headers = {"Content-Type": "application/x-www-form-urlencoded", **self.headers}
        return self.network.request(self.port, path, urlencode(form) if form else None, headers, self.ca_file)

    def await_ready(self):
        def answers():
            assert self.process.poll() is None, self.log_path.read_text()
            with suppress(OSError):
                return self.request(self.health).status < 300

        wait_for(answers, f"{self.command[0]} to start")

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.wait(timeout=60)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.stop(signal.SIGKILL)


class InfluxDB(Service):
    """`identity` is a certificate and its key, and `http` has lines for that section of its configuration."""

    port, health = 8086, "/ping"

    def __init__(self, network, directory, identity=None, http=""):
        if identity:
            self.ca_file = identity[0]
            http += '\nhttps-enabled = true\nhttps-certificate = "%s"\nhttps-private-key = "%s"' % identity
        config = directory / "influxdb.conf"
        config.write_text(
            f"""
            reporting-enabled = false
            bind-address = "127.0.0.1:8088"
            [meta]
            dir = "{directory}/influxdb/meta"
            [data]
            dir = "{directory}/influxdb/data"
            wal-dir = "{directory}/influxdb/wal"
            [monitor]
            store-enabled = false
            [http]
            bind-address = "127.0.0.1:{self.port}"
            {http}
            """
        )
        super().__init__(network, directory, "influxd", "-config", config)

    def query(self, text, database=""):
        """A dictionary for each row, with its tags. Times are in microseconds."""
        answer = self.request("/query?" + urlencode({"db": database, "epoch": "u"}), q=text)
        assert answer.status == 200, f"{text}: {answer.body}"
        rows = []
        for result in answer.json["results"]:
            assert "error" not in result, f"{text}: {result['error']}"
            for series in result.get("series", []):
                tags = {"measurement": series.get("name"), **series.get("tags", {})}
                rows += [{**tags, **dict(zip(series["columns"], row))} for row in series.get("values", [])]
        return rows


class VictoriaMetrics(Service):
    """It keeps a point that comes twice, since it is not told to remove duplicates."""

    port, health = 8428, "/health"

    def __init__(self, network, directory):
        super().__init__(
            network,
            directory,
            "victoria-metrics",
            f"-storageDataPath={directory}/victoria",
            f"-httpListenAddr=127.0.0.1:{self.port}",
            "-memory.allowedBytes=64MB",
        )

    def export(self, selector):
        """A dictionary for each point, with its labels. Times are in milliseconds."""
        self.request("/internal/force_flush")
        answer = self.request("/api/v1/export", **{"match[]": selector})
        assert answer.status == 200, answer.body
        return [
            {**series["metric"], "time": time, "value": value}
            for series in map(json.loads, answer.body.splitlines())
            for time, value in zip(series["timestamps"], series["values"])
        ]


class Prometheus(Service):
    """Scrapes the ports twice a second."""

    port, health = 9090, "/-/ready"

    def __init__(self, network, directory, *ports):
        targets = [{"targets": [f"127.0.0.1:{port}" for port in ports]}]
        config = directory / "prometheus.yml"
        config.write_text(
            json.dumps(
                {
                    "scrape_configs": [
                        {"job_name": "jobtrail", "scrape_interval": "500ms", "static_configs": targets}
                    ]
                }
            )
        )
        super().__init__(
            network,
            directory,
            "prometheus",
            f"--config.file={config}",
            f"--storage.tsdb.path={directory}/prometheus",
            f"--web.listen-address=127.0.0.1:{self.port}",
        )

    def query(self, text, start=None, end=None):
        """The series, now or at each second of a span."""
        if start:
            answer = self.request("/api/v1/query_range", query=text, start=start, end=end, step=1)
        else:
            answer = self.request("/api/v1/query", query=text)
        assert answer.status == 200, f"{text}: {answer.body}"
        return answer.json["data"]["result"]
