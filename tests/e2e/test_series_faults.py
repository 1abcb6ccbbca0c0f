"""The influxdb and prometheus sinks of a server, with made-up records and destinations that fail."""

import base64
import re
import signal
import threading
import time
import tomllib
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote_to_bytes

import pytest

import harness
import services
from conftest import need_programs
from harness import wait_for
from job_streams import SECOND, now_us
from servers import (
    METRICS_TOKEN,
    NODE_TOKEN,
    RECORDS,
    TOKEN,
    Server,
    feed_journal,
    make_certificate,
    wire,
    write_private,
)

START = now_us() - 3600 * SECOND
PASSWORD = "pass word:0123456789"
EXAMPLES = harness.ROOT / "share" / "examples"


def sample(number, job="24", **fields):
    """A task uses `number` seconds between its sample of that number and the one before."""
    head = {"kind": "sample", "cluster": "test", "job": job, "node": "n1", "first_seen_us": START}
    usage = {"cpu_us": sum(range(number + 1)) * SECOND, **({"resident_bytes": 1024} if number else {})}
    return {**head, "time_us": START + number * SECOND, "step": "batch", "task": 0, **usage, **fields}


def samples(first, last, **fields):
    return [sample(number, **fields) for number in range(first, last + 1)]


def sink(name, url, *lines):
    return "\n".join([f"[sink.{name}]", "type = influxdb", f"url = {url}", "flush_interval = 0s", *lines, ""])


class Site:
    """A private network, in which what is started lasts as long as the test."""

    def __init__(self, stack, path):
        self.enter, self.path = stack.enter_context, path
        self.network = self.enter(services.Network())

    def service(self, kind, *arguments, **options):
        service = self.enter(kind(self.network, self.path, *arguments, **options))
        service.await_ready()
        return service

    def serve(self, config):
        self.server = self.enter(Server(self.path / "data", config, prefix=self.network.prefix))
        self.enter(ExitStack()).callback(
            lambda: self.server.stop(signal.SIGKILL)
        )  # or it waits for its sinks

    def post(self, records):
        headers = {"Authorization": f"Bearer {TOKEN}"}
        assert self.network.request(self.server.port, RECORDS, wire(records), headers).json[
            "accepted"
        ] == len(records)

    def await_no_lag(self, name):
        def page():
            headers = {"Authorization": f"Bearer {METRICS_TOKEN}"}
            return self.network.request(self.server.port, "/metrics", headers=headers).body.decode()

        wait_for(lambda: f'sink_lag_bytes{{sink="{name}"}} 0\n' in page(), f"sink {name} to catch up")

    def await_log(self, text):
        wait_for(lambda: text in self.server.log, f"the log to say {text}")


@pytest.fixture
def site(root, tmp_path):
    need_programs("ip", *services.PROGRAMS)
    with ExitStack() as stack:
        yield Site(stack, tmp_path)


def await_times(read, numbers):
    """Waits for the last of those CPU times, and requires each of them once."""
    wait_for(lambda: read()[-1:] == [numbers[-1]], f"the sample {numbers[-1]}")
    assert read() == list(numbers)


def times_in(influxdb, database="jobs", job="24"):
    return lambda: [
        row["value"] for row in influxdb.query(f"SELECT value FROM CPUTime WHERE job = '{job}'", database)
    ]


def test_each_destination_is_stopped_in_mid_stream_and_ends_with_every_point_once(site):
    influxdb, victoria = site.service(services.InfluxDB), site.service(services.VictoriaMetrics)
    influxdb.query("CREATE DATABASE jobs")
    site.serve(sink("one", influxdb.url, "database = jobs") + sink("two", victoria.url, "bucket = jobs"))
    in_influxdb = times_in(influxdb)

    def in_victoria():
        return [point["value"] for point in victoria.export("CPUTime_value")]

    site.post(samples(0, 10))
    await_times(in_influxdb, range(1, 11))
    influxdb.stop(signal.SIGKILL)
    site.post(samples(11, 20))
    await_times(in_victoria, range(1, 21))
    site.await_log("sink one is behind")
    site.await_no_lag("two")

    site.server.stop(signal.SIGKILL)
    victoria.stop()
    site.server.start()
    site.post(samples(15, 30))
    influxdb.start()
    influxdb.await_ready()
    await_times(in_influxdb, range(1, 31))

    victoria.start()
    victoria.await_ready()
    await_times(in_victoria, range(1, 31))
    assert len(victoria.export("RSS_value")) == 30


def test_a_wrong_password_and_a_missing_database_lose_nothing_and_no_password_is_logged(site):
    identity = make_certificate(site.path)
    influxdb = site.service(services.InfluxDB, identity, "auth-enabled = true")
    influxdb.query(f"CREATE USER writer WITH PASSWORD '{PASSWORD}' WITH ALL PRIVILEGES")
    influxdb.headers = services.basic("writer", PASSWORD)
    influxdb.query("CREATE DATABASE jobs")
    right, wrong = write_private(site.path / "right", PASSWORD + "\n"), write_private(
        site.path / "wrong", "0123456789"
    )
    login = "user = writer", f"ca_file = {identity[0].name}"
    site.serve(
        sink("locked", influxdb.url, "database = jobs", *login, f"password_file = {wrong}")
        + sink("early", influxdb.url, "database = new db", *login, f"password_file = {right}")
        + sink(
            "brief",
            influxdb.url,
            "database = jobs",
            "retention_policy = week",
            *login,
            f"password_file = {right}",
        )
        + sink("wary", influxdb.url, "database = jobs", "user = writer", f"password_file = {right}")
    )
    site.post(samples(0, 5))
    for complaint in "answered 401", "database not found", "retention policy not found", "certificate":
        site.await_log(complaint)
    assert times_in(influxdb)() == []

    write_private(wrong, PASSWORD)
    influxdb.query('CREATE DATABASE "new db"; CREATE RETENTION POLICY week ON jobs DURATION 1w REPLICATION 1')
    await_times(times_in(influxdb), range(1, 6))
    await_times(times_in(influxdb, "new db"), range(1, 6))
    await_times(
        lambda: [row["value"] for row in influxdb.query("SELECT value FROM week.CPUTime", "jobs")],
        range(1, 6),
    )
    assert (
        "0123456789" not in site.server.log and influxdb.headers["Authorization"][6:] not in site.server.log
    )


def test_a_bad_point_an_old_one_and_a_small_limit_block_nothing(site):
    influxdb = site.service(services.InfluxDB, http="max-body-size = 4000")
    influxdb.query("CREATE DATABASE jobs WITH DURATION 1d")
    clash = f'Pages,job=1 value="text" {START}000'
    assert site.network.request(influxdb.port, "/write?db=jobs", clash).status == 204
    site.serve(sink("one", influxdb.url, "database = jobs", "records = sample gap"))
    old = [
        {**record, "time_us": record["time_us"] - 10**7 * SECOND} for record in samples(1, 400, job="23")
    ]
    site.post([*old, *samples(0, 99), sample(100, major_faults=1), *samples(101, 200)])
    await_times(times_in(influxdb), range(1, 201))

    def losses():
        gaps = influxdb.query("SELECT * FROM jobtrail_gap", "jobs")
        return {(gap["job"], gap["cause"], gap["count"]) for gap in gaps}

    wait_for(lambda: losses() >= {("23", "sink-rejected", len(old)), ("24", "sink-rejected", 1)}, "the gaps")
    assert {loss for loss in losses() if loss[0] != "23"} == {("24", "sink-rejected", 1)}
    assert "too old" in site.server.log
    assert influxdb.log_path.read_text().count("POST /write") < len(old)


def test_a_point_that_is_refused_as_too_new_condemns_no_earlier_one(tmp_path):
    """InfluxDB 1.6 has no limit on the future, so a stand-in has."""
    taken = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            answer = b"partial write: dropped 1 points outside retention policy" * (b"job=23" in body)
            taken.extend([] if answer else body.splitlines())
            self.send_response(400 if answer else 204)
            self.send_header("Content-Length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

    feed_journal(tmp_path / "data", [sample(1, job="23", time_us=START + 10**7 * SECOND), sample(1)])
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with harness.Agent(tmp_path / "data", config=sink("a", f"http://127.0.0.1:{server.server_port}")):
            wait_for((tmp_path / "data/journal/a.rejected").exists, "the record to be set aside")
        server.shutdown()
    assert any(b"job=24" in line for line in taken)


def test_no_series_shows_a_secret_in_a_name_or_a_claimed_owner(site):
    influxdb = site.service(services.InfluxDB)
    influxdb.query("CREATE DATABASE jobs")
    site.serve(
        sink("one", influxdb.url, "database = jobs", "dialect = grouped") + "[sink.two]\ntype = prometheus\n"
    )
    head = {"cluster": "test", "job": "24", "time_us": now_us()}
    site.post(
        [{**head, "kind": "job_state", "source": "queue", "state": "running", "name": "a token=hunter2"}]
    )
    claim = {**head, "kind": "node_totals", "node": "n1", "first_seen_us": START, "run": 1, "uid": 7}
    site.network.request(site.server.port, RECORDS, wire([claim]), {"Authorization": f"Bearer {NODE_TOKEN}"})

    (totals,) = wait_for(lambda: influxdb.query("SELECT * FROM jobtrail_node_totals", "jobs"), "the totals")
    (state,) = influxdb.query("SELECT * FROM jobtrail_job_state", "jobs")
    assert "uid" not in totals and state["name"] == "a token=[redacted]"
    labels = wait_for(
        lambda: re.search(rb"job_info{.*", site.network.request(7789, "/metrics").body), "the job"
    )
    assert labels[0].endswith(b'node="n1",name="a token=[redacted]"} 1')


@pytest.mark.slow
def test_odd_names_arrive_as_text_in_every_system_and_prometheus_catches_up_after_a_stop(site):
    names = [
        b"/a b,c=d",
        b'/"quoted',
        b"/ends\\",
        b"/a\\ b\\,",
        b"/line\nx=1 2",
        b"/\xff\xc3\xa9\r",
        b"/%0A",
        b"/\n",
    ]
    influxdb, victoria = site.service(services.InfluxDB), site.service(services.VictoriaMetrics)
    prometheus = site.service(services.Prometheus, 7789)
    influxdb.query("CREATE DATABASE jobs")
    site.serve(
        sink("one", influxdb.url, "database = jobs", "dialect = grouped")
        + sink("two", victoria.url, "bucket = jobs", "dialect = grouped")
        + "[sink.three]\ntype = prometheus\n"
    )
    records = []
    for number, name in enumerate(names):
        head = {"cluster": "test", "job": str(number), "time_us": now_us()}
        text, exact = name.decode(errors="replace"), base64.b64encode(name).decode()
        mount = {"source": "mount", "subject": text, "subject_base64": exact, "opens": 7}
        records.append({**head, "kind": "sample", "node": "n1", "first_seen_us": START, **mount})
        state = {"source": "queue", "state": "running", "name": text, "name_base64": exact, "cpus": 7}
        records.append({**head, "kind": "job_state", **state})
    site.post(records)

    def require(read):
        wait_for(lambda: len(read()) == len(names), "all names")
        assert sorted(map(unquote_to_bytes, read())) == sorted(names)

    def in_prometheus():
        return [
            series["metric"]["mount"] for series in prometheus.query("jobtrail_job_mount_opens_total == 7")
        ]

    require(lambda: [row["subject"] for row in influxdb.query("SELECT * FROM jobtrail_mount", "jobs")])
    require(lambda: [point["subject"] for point in victoria.export("jobtrail_mount_opens")])
    require(in_prometheus)
    states = influxdb.query("SELECT * FROM jobtrail_job_state", "jobs")
    shown = {row["job"]: row["name"] for row in states}
    assert (shown["1"], shown["2"], shown["4"], len(shown)) == (
        '/"quoted',
        "/ends\\",
        "/line\\nx=1 2",
        len(names),
    )
    assert [point["value"] for point in victoria.export("jobtrail_job_state_cpus")] == [7] * len(names)

    prometheus.stop(signal.SIGKILL)
    site.post([{**records[0], "time_us": records[0]["time_us"] + 1, "opens": 9}])
    prometheus.start()
    prometheus.await_ready()
    wait_for(lambda: prometheus.query("jobtrail_job_mount_opens_total == 9"), "the count from meanwhile")


class Listener(BaseHTTPRequestHandler):
    """Stands in for Telegraf, Logstash or a proxy. It gives its server's `answers`, and then takes lines."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.requests.append((time.monotonic(), self.path, self.headers["Authorization"], body))
        status, headers, text = self.server.answers.pop(0) if self.server.answers else (200, {}, "ok")
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(text)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def listen(site, port, *answers):
    listener = site.enter(site.network.call(HTTPServer, ("127.0.0.1", port), Listener))
    listener.requests, listener.answers = [], list(answers)
    threading.Thread(target=listener.serve_forever, daemon=True).start()
    site.enter(ExitStack()).callback(listener.shutdown)
    return listener


def example_sink(text):
    """The section in the comment at an example's top."""
    return "\n".join(re.findall(r"^#     (.*)$", text, re.MULTILINE)) + "\n"


def test_the_examples_sinks_send_what_their_listeners_expect_and_wait_out_refusals(site):
    telegraf_text, logstash_text = (
        (EXAMPLES / name).read_text() for name in ("telegraf.conf", "logstash.conf")
    )
    [plugin] = tomllib.loads(telegraf_text)["inputs"]["influxdb_v2_listener"]
    refusals = (400, {}, "who is token-0123456789?"), (200, {}, "<html>"), (429, {"Retry-After": 1}, "")
    telegraf = listen(site, int(plugin["service_address"].split(":")[1]), *refusals)
    logstash = listen(site, int(re.search(r"port => (\d+)", logstash_text)[1]), (503, {}, ""))
    write_private(site.path / "telegraf.token", "token-0123456789\n")
    write_private(site.path / "logstash.password", PASSWORD)
    site.serve(example_sink(telegraf_text) + example_sink(logstash_text))
    site.post(samples(0, 2))
    wait_for(lambda: len(telegraf.requests) == 4 and len(logstash.requests) == 2, "the lines to be taken")

    body = logstash.requests[0][3]
    assert {request[1:] for request in telegraf.requests} == {
        ("/api/v2/write?bucket=jobs", "Token token-0123456789", body)
    }
    assert {request[1:] for request in logstash.requests} == {
        ("/", *services.basic("jobtrail", PASSWORD).values(), body)
    }
    assert telegraf.requests[3][0] - telegraf.requests[2][0] >= 1
    assert "who is ***" in site.server.log and "0123456789" not in site.server.log
    pattern = re.sub(r"%\{(\w+)\}", r"(?P<\1>[^ ,]+)", re.search(r'"message" => "(.*)"', logstash_text)[1])
    points = [re.fullmatch(pattern, line).groups() for line in body.splitlines()]
    assert points[0] == ("CPUTime", "24", "-5", "0", "n1", "1.00", f"{START + SECOND}000")


def test_the_prometheus_page_can_need_tls_and_a_token(site):
    certificate, key = make_certificate(site.path)
    token = write_private(site.path / "scrape", "token-0123456789")
    site.serve(
        f"[sink.page]\ntype = prometheus\ntoken_file = {token}\n"
        f"certificate_file = {certificate}\nkey_file = {key}"
    )

    def get(word, path="/metrics", body=None):
        return site.network.request(
            7789, path, body, word and {"Authorization": f"Bearer {word}"}, certificate
        )

    assert [get(word).status for word in (None, "token-", "token-0123456789")] == [401, 401, 200]
    write_private(token, "new")
    assert [get(word).status for word in ("token-0123456789", *["new"] * 10)] == [401, *[200] * 10]
    assert (get("new", "/").status, get("new", body="").status) == (404, 405)
    assert "https://127.0.0.1:7789/metrics" in site.server.log and "0123456789" not in site.server.log
