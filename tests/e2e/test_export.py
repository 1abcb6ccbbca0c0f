"""`jobtrail export --sink`."""

import gzip
import json
import re
import sqlite3
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from conftest import need_programs
from harness import BUILD, Store, run, wait_for
from job_streams import SECOND, node_records, scheduler_records, whole_job
from search_stand_in import StandIn
from servers import TOKEN, Server, make_certificate, write_private
from services import InfluxDB, Network
from test_document_sinks import kafka, lines_of

START = 1_700_000_000 * SECOND
DAY = 86_400 * SECOND


def extras(job, start_us):
    """A record of each kind that `whole_job` lacks, and two hours of samples of many tasks."""
    stay = next(r for r in node_records(job, start_us) if r["kind"] == "node_totals")
    head = {key: stay[key] for key in ("cluster", "job", "node", "first_seen_us")}
    head["time_us"] = start_us + SECOND
    alone = {"cluster": "test", "node": "node1", "time_us": start_us + 30 * SECOND}
    return [
        {**head, "kind": "environment", "process_number": 1, "step": "0", "environment": ["A=b"]},
        {**head, "kind": "uses", "run": 1, "path": "/opt/a", "build_ids": ["ab"], "modules": ["a/1"]},
        {**head, "kind": "package", "executable": "/opt/a", "language": "python", "name": "numpy"},
        {**head, "kind": "link", "build_id": "cd", "output": "/home/b", "uid": 1000},
        {**head, "kind": "file", "run": 1, "mount": "/x", "path": "/x/y", "is_directory": False, "reads": 3},
        {**head, "kind": "mount", "run": 1, "path": "/x", "reads": 3},
        {**head, "kind": "failed_call", "pid": 3, "process_number": 1, "call": "open", "path": "/z"},
        {**head, "kind": "error_output", "step": "batch", "path": "/x/err", "tail": "oh\n"},
        {**head, "kind": "gpu", "run": 1, "uuid": "GPU-1", "allocated": True},
        {**head, "kind": "gap", "run": 1, "cause": "events-lost", "count": 4},
        {**alone, "kind": "link", "build_id": "ab", "output": "/opt/a", "uid": 1000},
        {**alone, "kind": "mount_health", "path": "/x", "since_us": start_us, "state": "slow"},
        {**alone, "kind": "gap", "run": 1, "cause": "ring-full", "count": 1},
        {**alone, "kind": "gap", "run": 1, "cause": "ring-full", "count": 9, "time_us": start_us + DAY},
        *(
            {
                **head,
                "kind": "sample",
                "step": "0",
                "task": task,
                "time_us": start_us + second * SECOND,
                "cpu_us": second * task,
                "resident_bytes": 1024 * task,
            }
            for second in range(0, 7200, 10)
            for task in range(60 if second < 3600 else 2)
        ),
    ]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """Job 1 has every kind of record, id 2 was used by two users, and job 3 still runs."""
    records = [
        *whole_job(1, START),
        *extras(1, START),
        *scheduler_records(2, START + 10 * DAY, uid=1001, script="#!/bin/sh\nfirst\n"),
        *node_records(2, START + 10 * DAY, uid=1001),
        *scheduler_records(2, START + 20 * DAY, uid=1002, script="#!/bin/sh\nsecond\n"),
        *node_records(2, START + 20 * DAY, uid=1002),
        *whole_job(3, START + 30 * DAY, ended=False),
    ]
    with Server(tmp_path_factory.mktemp("export") / "data") as server:
        for first in range(0, len(records), 5000):
            assert server.post(records[first:][:5000]).status < 300
        server.settle()
    return server.store


def export(store, directory, section, *options, check=True):
    config = directory / "export.conf"
    config.write_text(f"[sink.out]\n{section}\n")
    return store.cli("--config", config, "--json", "export", "--sink", "out", *options, check=check)


def answers(store):
    questions = [("show", job) for job in (1, 2)] + [("script", 2), ("jobs", "--until", "2023-12-10")]
    questions += [(name, 1) for name in ("procs", "env", "files", "software", "metrics")]
    questions += [("metrics", 1, "--step", 0, "--task", 1), ("report", "software", "--until", "2023-12-10")]
    tables = "states submissions node_totals processes environments links gaps mount_health gpus"
    tables += " error_outputs"
    with closing(sqlite3.connect(store.path / "store.sqlite")) as database:
        rows = {name: database.execute(f"SELECT count(*) FROM {name}").fetchone() for name in tables.split()}
    return rows, [store.cli("--json", *question).stdout for question in questions]


def test_a_store_gets_the_same_answers_and_a_repeat_changes_none(source, tmp_path):
    expected = answers(source)
    assert all(count for (count,) in expected[0].values())
    for _ in range(2):
        summary = json.loads(export(source, tmp_path, f"type = store\npath = {tmp_path}/copy").stdout)
        assert (summary["jobs"], summary["rejected"]) == (4, 0)
        assert answers(Store(tmp_path / "copy")) == expected
    assert not list((source.path / "export").iterdir())


def test_a_server_gets_the_same_answers_once_it_is_back(source, tmp_path):
    with Server(tmp_path / "copy") as server:
        section = f"type = server\nurl = {server.url}\ntoken_file = {write_private(tmp_path / 't', TOKEN)}"
        server.stop()
        failed = export(source, tmp_path, section, "--retry-for", "300ms", check=False)
        assert failed.returncode == 1 and "will be tried again" in failed.stderr
        assert re.search("gave out after 0 of 4 jobs: .* repeat the command", failed.stderr)
        server.start()
        export(source, tmp_path, section)
        server.settle_findings()
        assert answers(server.store) == answers(source)


def test_a_filter_leaves_out_another_user_who_had_the_id(source, tmp_path):
    export(source, tmp_path, f"type = store\npath = {tmp_path}/copy", "--user", 1001)
    copy = Store(tmp_path / "copy")
    assert copy.ask("jobs") == source.ask("jobs", "--user", 1001)
    assert copy.cli("script", 2).stdout == "#!/bin/sh\nfirst\n"


def test_finished_jobs_go_at_once_and_leave_no_state(source, tmp_path):
    export(source, tmp_path, f"type = sgas\npath = {tmp_path}/out\ninterval = 1d\nwait = 1d")
    text = "".join(path.read_text() for path in (tmp_path / "out").iterdir())
    assert sorted(re.findall(r'recordId="test:(\d+):', text)) == ["1", "2", "2"]
    assert not list(source.path.rglob("*.owed"))


@pytest.mark.parametrize("section, advice", [("type = store", "set path"), ("type = prometheus", "influxdb")])
def test_a_sink_that_cannot_take_history_is_refused(source, tmp_path, section, advice):
    result = export(source, tmp_path, section, check=False)
    assert result.returncode == 2 and advice in result.stderr


def test_influxdb_gets_what_the_live_stream_gave(root, tmp_path):
    need_programs("influxd")
    samples = [r for r in extras(1, START) if r["kind"] == "sample" and r["task"] < 2]
    records = node_records(1, START, ended=False) + samples + scheduler_records(1, START)
    with Network() as network, InfluxDB(network, tmp_path) as influx:
        influx.await_ready()
        influx.query("CREATE DATABASE live; CREATE DATABASE replayed")
        section = f"type = influxdb\nurl = {influx.url}\ndatabase = "
        config = f"[sink.live]\n{section}live\n"
        with Server(tmp_path / "data", config, prefix=network.prefix, socket_path=tmp_path / "s") as server:
            assert server.post(records).status < 300
        (tmp_path / "out.conf").write_text(f"[sink.out]\n{section}replayed\n")
        run(
            *network.prefix,
            BUILD / "bin" / "jobtrail",
            "--data",
            server.store.path,
            "--config",
            tmp_path / "out.conf",
            "export",
            "--sink",
            "out",
        )
        live, replayed = (
            influx.query("SELECT * FROM /.*/ GROUP BY *", name) for name in ("live", "replayed")
        )
        assert len(live) > len(samples) and replayed == live


def test_a_failure_says_where_to_go_on_and_a_rejection_is_named(source, tmp_path):
    """A stand-in for InfluxDB has `answer` for what is about job 3."""
    answer = 503

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            body = gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body
            self.send_response(answer if re.search(rb",job=3\b", body) else 204)
            self.send_header("Content-Length", "0")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        section = (
            f"type = influxdb\nurl = http://127.0.0.1:{server.server_port}\ndatabase = d\ndialect = grouped"
        )
        failed = export(source, tmp_path, section, "--retry-for", "200ms", check=False)
        since = re.search(r"after 1 of 4 jobs: .* --since (\S+) to go on", failed.stderr)
        assert since, failed.stderr
        answer = 413
        result = export(source, tmp_path, section, "--since", since[1], "--retry-for", "1s", check=False)
        server.shutdown()
    summary = json.loads(result.stdout)
    assert (result.returncode, summary["jobs"]) == (1, 3) and summary["rejected"] > 0
    assert "of job 3" in result.stderr and "of job 2" not in result.stderr


def test_files_get_what_the_live_stream_gave(tmp_path):
    def tree(name):
        paths = (tmp_path / name).rglob("job.*")
        return {path.relative_to(tmp_path / name): path.read_bytes() for path in paths}

    with Server(tmp_path / "data", f"[sink.live]\ntype = files\npath = {tmp_path}/live\n") as server:
        assert server.post(whole_job(1, START) + whole_job(2, START + DAY)).status < 300
    export(server.store, tmp_path, f"type = files\npath = {tmp_path}/replayed")
    assert len(tree("live")) == 4 and tree("replayed") == tree("live")


def require_history(submissions, summaries):
    assert sorted(each["id"] for each in submissions) == ["1", "2", "2", "3"]
    owners = [(each["id"], each["uid"], each["kind"]) for each in summaries]
    assert sorted(owners) == [("1", 1000, "job"), ("2", 1001, "job"), ("2", 1002, "job")]
    (first,) = [each for each in summaries if each["id"] == "1"]
    assert first["hosts"] and first["mounts"] and "summary-partial" not in str(first["gaps"])
    assert "hunter2" not in json.dumps([submissions, summaries])


def test_kafka_gets_each_submission_and_finished_job_at_once(source, tmp_path):
    with kafka(tmp_path) as cluster:
        export(source, tmp_path, f"{cluster.section}interval = 1d\nwait = 1d")
        require_history(cluster.read("submissions"), cluster.read("jobs"))


def test_elasticsearch_gets_summaries_and_one_that_it_refuses_is_counted(source, tmp_path, monkeypatch):
    certificate, key = make_certificate(tmp_path)
    with StandIn(certificate, key, None) as server:
        section = (
            f"type = elasticsearch\nurl = https://127.0.0.1:{server.server_port}/base\n"
            f"ca_file = {certificate}\ninstall_template = no\nrecords = job"
        )
        monkeypatch.setattr("search_stand_in.LARGEST_REQUEST", 100)
        result = export(source, tmp_path, section, check=False)
        assert (result.returncode, json.loads(result.stdout)["rejected"]) == (1, 3)
        assert "refused the summary of job test:1" in result.stderr
        monkeypatch.setattr("search_stand_in.LARGEST_REQUEST", 1 << 20)
        export(source, tmp_path, section)
        assert server.ids == ["1", "2", "2"]


def test_json_lines_leave_a_running_servers_files_alone_and_rotate_none_away(source, tmp_path):
    out = tmp_path / "out"
    section = f"type = files\nformat = jsonl\npath = {out}\nmax_file_size = 1K\nmax_files = 2\n"
    with Server(tmp_path / "data", f"[sink.live]\n{section}") as server:
        server.post(scheduler_records(8, START, ended=False))
        wait_for(lambda: lines_of(out / "submissions.jsonl"), "the live stream")
        export(source, tmp_path, section)
        server.post(scheduler_records(9, START, ended=False))
    assert [each["id"] for each in lines_of(*out.glob("submissions.jsonl*"))] == ["8", "9"]
    require_history(*(lines_of(*out.glob(f"export-*-{name}.jsonl")) for name in ("submissions", "jobs")))
