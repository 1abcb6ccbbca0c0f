"""SGAS's software accounting records, from jobtrail export and from the sink."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import pytest

from conftest import need_programs
from harness import BUILD, CLEAN_ENV, Agent, Store, run, wait_for

SA = "{http://sams.snic.se/namespaces/2019/01/softwareaccountingrecords}"
START_US = 1_767_607_202_000_000  # 2026-01-05T10:00:02Z
RULES = """
[rule.noise]
path = /noise$
ignore = yes
[rule.home]
path = ^/home/x/(?P<name>[^/]+)$
software = {name}
version = 0
user_compiled = yes
[rule.site]
path = .*/sw/(?P<name>[^/]+)/(?P<release>[^/-]+)-(?P<build>[^/]+)/
software = {name}
version = {release}
local_version = {release}-{build}
"""


def read_records(document):
    """Maps each record's id to its rows of name, version, local version, user provided and usage."""
    root = ElementTree.fromstring(document)
    assert root.tag == f"{SA}SoftwareAccountingRecords"
    records = {}
    for record in root:
        identity, job, *programs = record
        assert [element.tag for element in [record, identity, job]] == [
            f"{SA}SoftwareAccountingRecord", f"{SA}RecordIdentity", f"{SA}JobRecordID"]
        assert identity.get(f"{SA}recordId") == job.text
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", identity.get(f"{SA}createTime"))
        records[job.text] = [tuple(program.findtext(SA + name)
                                   for name in ["Name", "Version", "LocalVersion", "UserProvided", "Usage"])
                             for program in programs]
    return records


def records_in(directory):
    return [read_records(path.read_bytes()) for path in sorted(directory.glob("*.xml"))]


def job_records(job, cpu_by_path, **state):
    head = {"v": 1, "cluster": "test", "job": str(job), "time_us": START_US + 9}
    stay = {**head, "node": "n1", "first_seen_us": START_US, "run": 1}
    return [*({**stay, "kind": "executable", "path": path, "runs": 1, "cpu_us": cpu_us}
              for path, cpu_us in cpu_by_path.items()),
            {**stay, "kind": "node_totals", "uid": 7, "ended_us": START_US + 9},
            {**head, "kind": "job_state", "source": "queue", "attempt": 0, "uid": 7, "state": "completed",
             "submitted_us": START_US, "started_us": START_US, "ended_us": START_US + 9, "nodes": ["n1"],
             **state}]


def journal_in(data, records):
    """Leaves the records for the next agent, as if the last one had stopped before it delivered them."""
    lines = "".join(json.dumps(record) + "\n" for record in records)
    run(BUILD / "tests" / "journal_feed", data / "journal", input=lines)


def make_store(tmp_path, records):
    journal_in(tmp_path / "data", records)
    assert Agent(tmp_path / "data", config=RULES).stop() == 0
    return Store(tmp_path / "data")


def export(store, *options, **settings):
    return store.cli("--config", f"{store.path}.conf", "export", "--format", "sgas", *options, **settings)


def test_export_shares_out_cpu_time_as_sams_does(tmp_path):
    store = make_store(tmp_path, [
        *job_records(1, {"/sw/md/2-gcc/a": 400, "/sw/md/2-gcc/b": 200, "/home/x/<b>&\"\x01\uffff": 291,
                         "/q/z": 100, "/sw/tiny/1-a/x": 9, "/noise": 5000}, account="chem"),
        *job_records(2, {"/q/z": 5}, state="running", ended_us=None),
        *job_records(3, {"/noise": 5}),
        *job_records(4, {f"/home/x/{number}": 1 for number in range(200)})])
    result = export(store, env={"TZ": "CET-1"})
    records = read_records(result.stdout)
    assert records.pop("test:1:20260105110002") == [
        ("md", "2", "2-gcc", "false", "60.54"), ('<b>&"\ufffd\ufffd', "0", "0", "true", "29.36"),
        ("unknown", "unknown", "unknown", "false", "10.09")]
    assert [row[4] for row in records.pop("test:4:20260105110002")] == ["0.50"] * 200
    assert records == {} and "2 exported, 2 left out" in result.stderr

    chosen = export(store, "--account", "chem", "--machine", "a.example.org")
    assert list(read_records(chosen.stdout)) == ["a.example.org:1:20260105100002"]
    assert read_records(export(store, "--since", "2026-02-01").stdout) == {}
    assert store.cli("export", check=False).returncode == 2
    assert "cannot create /dev/null/x" in export(store, "--output", "/dev/null/x", check=False).stderr


def test_export_and_the_sink_write_files_of_1000_jobs(tmp_path):
    journal_in(tmp_path / "data", [record for job in range(1001) for record in job_records(job, {"/q/z": 1})])
    with Agent(tmp_path / "data", config=f"[sink.a]\ntype = sgas\npath = {tmp_path}/sunk\n") as agent:
        wait_for(lambda: len(records_in(tmp_path / "sunk")) == 2, "two files")
        assert "libcurl" not in Path(f"/proc/{agent.pid}/maps").read_text()
    export(agent.store, "--output", tmp_path / "exported")
    for directory in ["sunk", "exported"]:
        first, second = records_in(tmp_path / directory)
        assert (len(first), len(second), len({**first, **second})) == (1000, 1, 1001)


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    need_programs("openssl")
    directory = tmp_path_factory.mktemp("certificates")
    for name in ["server", "client", "stranger"]:
        run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
            "-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1",
            "-keyout", directory / f"{name}.key", "-out", directory / f"{name}.pem")
    return directory


class Sgas:
    def __init__(self, directory, port):
        self.directory = directory
        self.port = port
        self.behave()

    def behave(self, **behaviour):
        (self.directory / "draft").write_text(json.dumps(behaviour))
        (self.directory / "draft").rename(self.directory / "behaviour.json")

    def section(self, client="client", authority="server", more=""):
        return (f"[sink.sams]\ntype = sgas\nurl = https://127.0.0.1:{self.port}/sgas\ninterval = 0\n{more}\n"
                f"certificate_file = {self.directory}/{client}.pem\n"
                f"key_file = {self.directory}/{client}.key\n"
                f"ca_file = {self.directory}/{authority}.pem\n")

    def wait_for_record(self):
        (records,) = wait_for(lambda: records_in(self.directory), "a record")
        return records

    @property
    def requests(self):
        path = self.directory / "requests"
        return set(path.read_text().splitlines()) if path.exists() else set()


@contextmanager
def serving(certificates, directory, prefix=()):
    shutil.copytree(certificates, directory)
    with subprocess.Popen([*prefix, sys.executable, Path(__file__).with_name("sgas_server.py"), directory],
                          env=CLEAN_ENV, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Sgas(directory, int(process.stdout.readline()))


@pytest.fixture
def sgas(certificates, tmp_path):
    journal_in(tmp_path / "data", job_records(1, {"/sw/md/2-gcc/a": 1}))
    with serving(certificates, tmp_path / "sgas") as server:
        yield server


def test_every_refusal_is_told_and_the_job_arrives_after_a_kill(sgas, tmp_path):
    for behaviour, told in [({"status": 403}, "403: the certificate may not insert records"),
                            ({"status": 406}, "406: the certificate may not insert for this machine"),
                            ({"status": 503}, "503: its database is down"),
                            ({"status": 500}, "500: an error"),
                            ({"status": 307}, "307: a redirect"),
                            ({"name": "Other"}, "lists no SoftwareAccountingRegistration"),
                            ({"padding": 2 << 20}, "over 1 MiB"),
                            ({"href": "https://localhost:{port}/sgas/sa"}, "points to https://localhost:"),
                            ({"href": "http://127.0.0.1:{port}/sgas/sa"}, "points to http://127.0.0.1:"),
                            ({"href": "{base}@localhost:{port}/sgas/sa"}, "a malformed address"),
                            ({"hang": True}, "no answer from https://127.0.0.1")]:
        sgas.behave(**behaviour)
        timeout = "timeout = 300ms" if "hang" in behaviour else ""
        with Agent(tmp_path / "data", config=sgas.section(more=timeout)) as agent:
            wait_for(lambda: told in agent.log, told)
            agent.process.kill()
    assert records_in(sgas.directory) == []

    sgas.behave(href="/sgas/sa")
    with Agent(tmp_path / "data", config=RULES + sgas.section(more="machine = a.example.org"),
               env={"https_proxy": f"http://127.0.0.1:{sgas.port}"}) as agent:
        assert sgas.wait_for_record() == {
            "a.example.org:1:20260105100002": [("md", "2", "2-gcc", "false", "100.00")]}
        assert agent.stop() == 0
    assert sgas.requests == {"GET /sgas client", "POST /sgas/sa client"}


def test_the_sink_tries_again_by_itself_and_takes_one_cluster(sgas, tmp_path):
    journal_in(tmp_path / "data", [{**record, "cluster": "other"} for record in job_records(2, {"/q/z": 1})])
    sgas.behave(status=503)
    with Agent(tmp_path / "data", config=sgas.section(more="cluster = test")) as agent:
        wait_for(lambda: "answered 503" in agent.log, "a refusal")
        sgas.behave()
        assert list(sgas.wait_for_record()) == ["test:1:20260105100002"]
        wait_for(lambda: "sink sams has caught up" in agent.log, "the recovery")


def test_the_authorities_can_be_a_hashed_directory(sgas, tmp_path):
    (sgas.directory / "grid.pem").mkdir()
    shutil.copy(sgas.directory / "server.pem", sgas.directory / "grid.pem")
    run("openssl", "rehash", sgas.directory / "grid.pem")
    with Agent(tmp_path / "data", config=sgas.section(authority="grid")):
        assert list(sgas.wait_for_record()) == ["test:1:20260105100002"]


@pytest.mark.parametrize("wrong", ["client", "authority"])
def test_both_ends_must_know_each_other(sgas, tmp_path, wrong):
    with Agent(tmp_path / "data", config=sgas.section(**{wrong: "stranger"})) as agent:
        wait_for(lambda: "no answer from https://127.0.0.1" in agent.log, "a failure")
        assert agent.stop() == 0
    assert sgas.requests == set()


@pytest.mark.parametrize("lines, told", [
    ("", "either path or url"),
    ("path = x\nurl = https://127.0.0.1/", "either path or url"),
    ("url = https://me:hunter2@127.0.0.1/", "no user or password"),
    ("url = file:///etc/passwd", "url is malformed"),
    ("url = http://127.0.0.1/\nca_file = /dev/null", "no effect without TLS"),
    ("url = https://127.0.0.1/\ncertificate_file = /absent", "cannot read the certificate_file /absent"),
])
def test_a_wrong_section_stops_the_agent(tmp_path, lines, told):
    with pytest.raises(AssertionError, match=rf"exited with 1:\n.*\[sink.a\]: .*{told}") as failure:
        Agent(tmp_path / "data", config=f"[sink.a]\ntype = sgas\n{lines}\n")
    assert "hunter2" not in str(failure.value)


def test_a_real_job_reaches_sgas_with_no_later_record(slurm, bpf, certificates):
    program = slurm.directory / "sw" / "solver" / "3-gcc" / "solve"
    program.parent.mkdir(parents=True)
    shutil.copy("/bin/sh", program)
    with serving(certificates, slurm.directory / "sgas", slurm.prefix) as sgas:
        agent = slurm.agent(config=f"{RULES}[sink.store]\ntype = store\n{sgas.section()}")
        job = slurm.submit(f"#!/bin/sh\n{program} -c 'i=0; while [ $i -lt 200000 ]; do i=$((i+1)); done'\n")
        ((identity, rows),) = sgas.wait_for_record().items()
    started = re.search(r"StartTime=(\S+)", slurm.root("scontrol", "show", "job", job).stdout)[1]
    shown = agent.store.wait_recorded(job)
    assert identity == f"{shown['cluster']}:{job}:{re.sub('[-T:]', '', started)}"
    assert rows[0][:4] == ("solver", "3", "3-gcc", "false") and float(rows[0][4]) > 80
    assert read_records(export(agent.store).stdout) == {identity: rows}
