"""`jobtrail export --store`, from SQLite into a real ClickHouse."""

import http.client
import json
import subprocess
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from clickhouse import ClickHouse
from conftest import need_programs
from harness import BUILD, CLEAN_ENV, run, wait_for
from job_streams import now_us, whole_job
from servers import Server, write_private
from test_export import DAY, START, source  # noqa: F401

UNTIL = ("--until", "2023-12-10")
QUESTIONS = [
    *(("show", job) for job in (1, 2)),
    *((name, 1) for name in ("procs", "env", "files", "software", "metrics")),
    ("metrics", 1, "--step", 0, "--task", 1),
    ("script", 2),
    ("jobs", "--all-attempts", *UNTIL),
    ("report", "software", *UNTIL),
    ("report", "compilers", *UNTIL),
]


class Relay(BaseHTTPRequestHandler):
    """Passes a request on to ClickHouse, unless it is an insert of records that `server.loses`."""

    def do_POST(self):
        body, status, text = self.rfile.read(int(self.headers["Content-Length"])), 200, b""
        if ".records+FORMAT" not in self.path or not self.server.loses():
            with closing(http.client.HTTPConnection("127.0.0.1", self.server.node.port)) as connection:
                connection.request("POST", self.path, body, dict(self.headers))
                answer = connection.getresponse()
                status, text = answer.status, answer.read()
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def house(tmp_path_factory):
    need_programs("clickhouse-server")
    with ClickHouse(tmp_path_factory.mktemp("house")) as house:
        yield house


@pytest.fixture
def relay(house, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        server.node, server.loses, server.config = house.nodes[0], lambda: False, tmp_path / "move.conf"
        section = house.section(tmp_path.name)
        server.config.write_text(section.replace(server.node.url, f"http://127.0.0.1:{server.server_port}"))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def move(store, config, *options):
    return store.cli("--config", config, "--json", "export", "--store", *options, check=False)


def test_a_killed_move_goes_on_and_gives_the_same_answers(source, relay):  # noqa: F811
    held, killed = threading.Event(), threading.Event()

    def hold_after_the_first_job():
        if killed.is_set() or not (source.path / "move" / "progress").exists():
            return False
        held.set()
        return killed.wait()

    relay.loses = hold_after_the_first_job
    jobtrail = [BUILD / "bin" / "jobtrail", "--config", relay.config]
    with subprocess.Popen([*jobtrail, "--data", source.path, "export", "--store"], env=CLEAN_ENV) as first:
        try:
            wait_for(held.is_set, "the move to get half way")
            assert "another export --store" in move(source, relay.config).stderr
        finally:
            first.kill()
            killed.set()
    result = move(source, relay.config)
    assert result.returncode == 0, result.stderr
    assert "going on from 2023-11-24" in result.stderr and "3 of 3 jobs" in result.stderr
    counts = json.loads(result.stdout)["counts"]
    assert (counts["attempts"], counts["processes"]) == (4, 24) and all(counts.values())
    assert not (source.path / "move").exists()
    for question in QUESTIONS:
        assert json.loads(run(*jobtrail, "--json", *question).stdout) == source.ask(*question), question


def test_counts_that_differ_fail_the_move_and_a_repeat_mends_them(source, relay):  # noqa: F811
    lost = []

    def lose_the_batch_after_the_first_job():
        lost.append(not any(lost) and (source.path / "move" / "progress").exists())
        return lost[-1]

    relay.loses = lose_the_batch_after_the_first_job
    result = move(source, relay.config)
    assert (result.returncode, result.stdout) == (1, "")
    assert "processes of 2023-11-24 on test: 6 in SQLite, 0 in ClickHouse" in result.stderr
    assert "ClickHouse has less than SQLite" in result.stderr
    result = move(source, relay.config)
    assert json.loads(result.stdout)["jobs"] == 4
    assert "from elsewhere" not in result.stderr


def test_a_move_takes_along_the_totals_of_an_expired_job(relay, tmp_path):
    with Server(tmp_path / "old") as server:
        assert server.post(whole_job(1, START) + whole_job(2, now_us() - DAY // 2)).status == 200
        server.settle()
    server.store.cli("--config", write_private(tmp_path / "prune.conf", "[retention]\njobs = 30d\n"), "prune")
    result = move(server.store, relay.config)
    assert json.loads(result.stdout)["counts"]["attempts"] == 1
    question = ("report", "software", "--since", "2020-01-01")
    moved = json.loads(run(BUILD / "bin" / "jobtrail", "--config", relay.config, "--json", *question).stdout)
    assert moved == server.store.ask(*question) and {row["jobs"] for row in moved} == {2}


def test_a_move_needs_a_target_and_takes_no_filter(source, tmp_path):  # noqa: F811
    (tmp_path / "empty").touch()
    for options, words in [((), "no url in [store]"), (("--user", "a"), "--user"), (("1",), "the id")]:
        result = move(source, tmp_path / "empty", *options)
        assert result.returncode == 2 and words in result.stderr
