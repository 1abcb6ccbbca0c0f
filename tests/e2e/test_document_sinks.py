"""The kafka, elasticsearch and files sinks."""

import base64
import json
import re
import shutil
import signal
import struct
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from conftest import need, need_programs
from harness import CLEAN_ENV, Agent, as_uid, run, wait_for
from job_streams import whole_job
from search_stand_in import StandIn
from servers import NODE_TOKEN, Server, feed_journal, make_certificate, write_private

OPENSEARCH = Path("/opt/jobtrail-tests/opensearch")
NOBODY = 65534
TIME_US = 1_767_607_202_000_000  # 2026-01-05T10:00:02Z
SECRET = "hunter2hunter2"
ODD = b'a b,"c"=d\n\xff'
READABLE = ODD.decode(errors="replace")


def submission(job, script="true\n", **fields):
    head = {"kind": "submission", "cluster": "test", "job": str(job), "time_us": TIME_US}
    return {**head, "script": script, "environment": ["A=b=c"], **fields}


def lines_of(*paths):
    return [json.loads(line) for path in paths if path.exists() for line in path.read_bytes().splitlines()]


@contextmanager
def running(command, log, **options):
    with log.open("w") as output:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()
        print(log.read_text(errors="replace")[-4000:])


class Kafka:
    """librdkafka's mock cluster, in an idle kcat."""

    def __init__(self, process, log, prefix):
        self.process, self.prefix = process, prefix
        self.brokers = wait_for(lambda: re.search(r"replaced with ([\d.:,]+)", log.read_text()), "Kafka")[1]
        self.section = f"type = kafka\nbrokers = {self.brokers}\n"

    @contextmanager
    def down(self):
        """It keeps its messages in memory, so it is frozen and not ended."""
        self.process.send_signal(signal.SIGSTOP)
        yield
        self.process.send_signal(signal.SIGCONT)

    def read(self, stream):
        options = ["-C", "-t", f"jobtrail-{stream}", "-o", "beginning", "-e", "-q", "-f", "%k %s\\n"]
        output = run(*self.prefix, "kcat", "-b", self.brokers, *options, check=False).stdout
        pairs = [line.split(" ", 1) for line in output.split("\n") if line]
        documents = [json.loads(text) for _, text in pairs]
        assert [key for key, _ in pairs] == [f"{each['cluster']}:{each['id']}" for each in documents]
        return documents


@contextmanager
def kafka(directory, prefix=()):
    need_programs("kcat")
    command = [*prefix, "kcat", "-b", "127.0.0.1:1", "-X", "test.mock.num.brokers=1", "-C", "-t", "idle"]
    with running(command, directory / "kafka.log", env=CLEAN_ENV) as process:
        yield Kafka(process, directory / "kafka.log", prefix)


class OpenSearch:
    section = "type = elasticsearch\nurl = http://127.0.0.1:9200\n"

    def __init__(self, launch, prefix):
        self.launch, self.prefix = launch, prefix
        self.start()

    def start(self):
        self.process = self.launch()
        wait_for(lambda: self.ask("_cluster/health?wait_for_status=yellow").get("status"), "OpenSearch", 400)

    @contextmanager
    def down(self):
        self.process.kill()
        self.process.wait()
        yield
        self.start()

    def ask(self, path):
        assert self.process.poll() is None
        return json.loads(
            run(*self.prefix, "curl", "-sf", f"127.0.0.1:9200/{path}", check=False).stdout or "{}"
        )

    def read(self, stream, query="*"):
        self.ask("_refresh")
        found = self.ask(f"jobtrail-{stream}-*/_search?size=100&q={query}")
        return [hit["_source"] for hit in found.get("hits", {}).get("hits", [])]


@contextmanager
def opensearch(directory, prefix):
    """It does not run as root. `prefix` gives it a network of its own."""
    need(OPENSEARCH.exists(), "OpenSearch, from scripts/install-opensearch")
    home = directory / "opensearch"
    shutil.copytree(OPENSEARCH / "libexec/opensearch", home)
    for name in ["plugins", "tmp"]:
        (home / name).mkdir(exist_ok=True)
    run("chown", "-R", NOBODY, home)
    settings = [
        "discovery.type=single-node",
        "network.host=127.0.0.1",
        "cluster.routing.allocation.disk.threshold_enabled=false",
    ]
    env = {
        **CLEAN_ENV,
        "HOME": home,
        "OPENSEARCH_TMPDIR": home / "tmp",
        "OPENSEARCH_JAVA_HOME": OPENSEARCH / "lib/jvm",
        "OPENSEARCH_JAVA_OPTS": "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1 -XX:-AlwaysPreTouch",
    }
    command = [*prefix, *as_uid(NOBODY), home / "bin/opensearch", *(f"-E{each}" for each in settings)]
    with ExitStack() as runs:
        log = directory / "opensearch.log"
        yield OpenSearch(lambda: runs.enter_context(running(command, log, env=env, cwd=home)), prefix)


def await_jobs(destination, stream, jobs, kind=None):
    def arrived():
        documents = [each for each in destination.read(stream) if each.get("kind") == kind]
        return {each["id"] for each in documents} >= set(jobs) and documents

    return wait_for(arrived, f"the {stream} of {jobs}", 120)


@pytest.mark.slow
@pytest.mark.parametrize("start", [kafka, opensearch])
def test_real_jobs_arrive_once_through_an_outage_and_without_their_secrets(slurm, public_path, start):
    script = f"#!/bin/sh\nexport HF_TOKEN={SECRET}\necho vasp >out\n".encode()
    script += b"until [ -e go ]; do sleep 0.1; done\nexit\n"

    def submit():
        environment = [b"ODD=" + ODD, f"DB_PASSWORD={SECRET}"]
        command = ["env", *environment, "sbatch", "--parsable", "-J", f'a b,"c" token={SECRET}']
        return slurm.user(*command, input=script + b"#" + ODD, text=False).stdout.decode().strip()

    with start(public_path, [*slurm.prefix[:2], "--net"]) as destination:
        config = f"[slurm]\npoll_interval = 500ms\n[sink.out]\n{destination.section}timeout = 3s\n"
        config += "interval = 0\nrunning_interval = 1s\nrecords = submission running\n"
        agent = slurm.agent(config=config)
        jobs = [submit()]
        await_jobs(destination, "jobs", jobs, "running")
        # A fault is logged once a minute, and a cold start may have been one. A new agent tells of the next.
        agent.stop()
        with destination.down():
            agent = slurm.agent(config=config)
            jobs += [submit(), submit()]
            (slurm.home / "go").touch()
            wait_for(lambda: "is behind" in agent.log, "the outage")

        summaries = await_jobs(destination, "jobs", jobs, "job")
        submissions = await_jobs(destination, "submissions", jobs)
        assert sorted(each["id"] for each in submissions) == sorted(jobs)
        assert SECRET not in json.dumps([submissions, destination.read("jobs")])
        for each in submissions:
            assert list(each) == ["id", "timestamp", "cluster", "script", "environment"]
            assert each["script"] == script.decode().replace(SECRET, "[redacted]") + "#" + READABLE
            assert each["environment"]["ODD"] == READABLE
        for each in summaries:
            assert (each["state"], each["user"], each["name"]) == (
                "completed",
                "alice",
                'a b,"c" token=[redacted]',
            )
            assert each["hosts"]
        assert any(each["software"] for each in summaries)
        assert any(mount["write_bytes"] for each in summaries for mount in each["mounts"])
        if start is opensearch:
            assert len(destination.read("jobs")) == len(destination.read("submissions", "script:vasp")) == 3
            assert "ODD" not in json.dumps(destination.ask("jobtrail-*/_mapping"))


def test_kafka_sets_aside_a_message_that_is_too_large_and_repeats_no_other(tmp_path):
    feed_journal(tmp_path / "data", [submission(job, "x" * (3000 if job == 4 else 1)) for job in range(9)])
    write_private(tmp_path / "properties", "# small\nmessage.max.bytes = 2000\n")
    with kafka(tmp_path) as cluster:
        config = f"[sink.a]\n{cluster.section}properties_file = properties\n"
        with Agent(tmp_path / "data", config=config) as agent:
            wait_for((tmp_path / "data/journal/a.rejected").exists, "the record to be set aside")
            assert "submission of test:4: Broker: Message size too large" in agent.log
        assert sorted(each["id"] for each in cluster.read("submissions")) == list("01235678")


def test_kafka_tries_the_login_logs_no_password_and_keeps_the_records(tmp_path):
    """The mock cluster knows no SASL."""
    feed_journal(tmp_path / "data", [submission(1)])
    write_private(tmp_path / "password", SECRET)
    login = "user = u\npassword_file = password\nsecurity_protocol = sasl_plaintext\ntimeout = 500ms\n"
    with kafka(tmp_path) as cluster:
        with Agent(tmp_path / "data", config=f"[sink.a]\n{cluster.section}{login}") as agent:
            wait_for(lambda: "yet to acknowledge" in agent.log, "the login to fail")
            agent.process.kill()
        assert SECRET not in agent.log and cluster.read("submissions") == []
        with Agent(tmp_path / "data", config=f"[sink.a]\n{cluster.section}"):
            assert len(await_jobs(cluster, "submissions", ["1"])) == 1


def test_files_catch_up_once_their_directory_is_back(tmp_path):
    out = tmp_path / "out"
    config = (
        f"[sink.a]\ntype = files\nformat = jsonl\npath = {out}/lines\n"
        f"[sink.b]\ntype = files\nperiod = none\npath = {out}/tree\n"
    )

    def arrived():
        return len(lines_of(out / "lines/submissions.jsonl")), len(list(out.glob("tree/*_script")))

    with Server(tmp_path / "data", config=config) as server:
        server.post([submission(1)])
        wait_for(lambda: arrived() == (1, 1), "the first script")
        out.rename(tmp_path / "away")
        out.touch()
        server.post([submission(2)])
        wait_for(lambda: all(f"sink {name} is behind" in server.log for name in "ab"), "the outage")
        # One step, since the sinks would make a directory that is missing.
        (tmp_path / "link").symlink_to(tmp_path / "away")
        (tmp_path / "link").rename(out)
        wait_for(lambda: arrived() == (2, 2), "the second script")
    assert [each["id"] for each in lines_of(out / "lines/submissions.jsonl")] == ["1", "2"]


@pytest.mark.parametrize(
    "login, header",
    [
        ("token_file = secret", f"ApiKey {SECRET}"),
        ("user = u\npassword_file = secret", "Basic " + base64.b64encode(f"u:{SECRET}".encode()).decode()),
    ],
)
def test_elasticsearch_handles_each_refusal(tmp_path, login, header):
    good = [*map(str, range(40)), "busy"]
    feed_journal(tmp_path / "data", [submission("huge", "x" * 4000), *map(submission, ["bad", *good])])
    certificate, key = make_certificate(tmp_path)
    write_private(tmp_path / "secret", SECRET)
    with StandIn(certificate, key, "other") as server:
        config = (
            f"[sink.a]\ntype = elasticsearch\nurl = https://127.0.0.1:{server.server_port}/base/\n"
            f"ca_file = {certificate}\n{login}\n"
        )
        for told in ["answered 401", "grant manage_index_templates"]:
            with Agent(tmp_path / "data", config=config) as agent:
                wait_for(lambda: told in agent.log, told)
                assert header.split()[1] not in agent.log
                agent.process.kill()
            server.authorization = header
        assert json.loads((tmp_path / "data/state/sink.a.template.json").read_text())["index_patterns"]
        with Agent(tmp_path / "data", config=config + "install_template = no\n"):
            wait_for((tmp_path / "data/journal/a.rejected").exists, "two records to be set aside")
        assert sorted(server.ids) == sorted(good)
    rejected = run(
        "zstd", "-dc", input=(tmp_path / "data/journal/a.rejected").read_bytes(), text=False
    ).stdout
    assert [json.loads(line)["job"] for line in rejected.splitlines()] == ["huge", "bad"]


def test_the_tree_is_exact_and_private_and_replaces_nothing(tmp_path):
    script = f"TOKEN={SECRET}\n"
    feed_journal(
        tmp_path / "data", [submission(1, script), submission(1, script), submission(1), submission("../x")]
    )
    config = "".join(
        f"[sink.{period}]\ntype = files\npath = {period}\nperiod = {period}\n"
        for period in ["daily", "monthly", "yearly", "none"]
    )
    with Agent(tmp_path / "data", config=config):
        for folder in map(tmp_path.joinpath, ["daily/20260105", "monthly/202601", "yearly/2026", "none"]):
            wait_for((folder / "job...%2Fx_script").exists, "the last script")
            assert len(list(folder.iterdir())) == 6
            assert (folder / "job.1_script").read_text() == script
            assert (folder / "job.1_script.2").read_text() == "true\n"
            assert (folder / "job.1_environment").read_bytes() == struct.pack("I", 1) + b"A=b=c\0"
            assert all(path.stat().st_mode & 0o077 == 0 for path in [folder, *folder.iterdir()])


def test_the_server_writes_whole_lines_in_bounded_files_without_secrets(tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    (out / "records.jsonl").write_text('{"kind":"old"}\n{"torn')
    (out / "records.jsonl").chmod(0o640)
    script = (
        "TOKEN=«abc» ./run --password «abc» -v\nsetenv API_KEY «abc»\ncurl https://me:«abc»@host/x\n"
        'machine h login me password «abc»\nexport PASSWORD="$OTHER" CODE=«LIC-12»\n: ${TOKEN:=«abc}»\n'
        "«-----BEGIN "
        "PRIVATE KEY-----\nabc\n-----END PRIVATE KEY-----»\nmodule load vasp\n"
    )
    config = (
        f"[redact]\nvalue = ^LIC-\\d+$\n[sink.a]\ntype = files\nformat = jsonl\npath = {out}\n"
        "max_file_size = 1K\nmax_files = 3\nrecords = submission node_totals\n"
    )
    with Server(tmp_path / "server", config=config) as server:
        server.post([*map(submission, range(50)), submission(50, re.sub("[«»]", "", script))])
        stay = {"cluster": "test", "job": "1", "node": "n1", "first_seen_us": TIME_US, "time_us": TIME_US}
        server.post([{**stay, "kind": "node_totals", "run": 1, "uid": 7}], token=NODE_TOKEN)
        wait_for(lambda: b"node_totals" in (out / "records.jsonl").read_bytes(), "the last record")
    _, totals = lines_of(out / "records.jsonl")
    assert (out / "records.jsonl").stat().st_mode & 0o777 == 0o600
    assert (totals["uid"], totals["claimed_uid"]) == (None, 7)
    files = sorted(out.glob("submissions*"), reverse=True)
    assert len(files) == 3 and all(path.stat().st_size <= 1024 for path in files)
    documents = lines_of(*files)
    assert [int(each["id"]) for each in documents] == list(range(51 - len(documents), 51))
    assert documents[-1]["script"] == re.sub("«.*?»", "[redacted]", script, flags=re.S)


def test_no_text_of_any_record_or_summary_brings_a_secret_along(tmp_path):
    def text(name, value):
        """With a byte that is not UTF-8, so that it has an exact form too."""
        return {name: value, f"{name}_base64": base64.b64encode(value.encode() + b" \xff").decode()}

    url = f"/tmp/https://me:{SECRET}@host/x"
    records = whole_job(1, TIME_US)
    for state in records[1:3]:
        state.update(text("name", f"token={SECRET}"))
    stay = {"cluster": "test", "job": "1", "node": "node1", "first_seen_us": TIME_US, "time_us": TIME_US + 1}
    command = ["cc", "--password", SECRET]
    records += [
        {**stay, "kind": "failed_call", "pid": 3, "process_number": 1, "call": "open", **text("path", url)},
        {**stay, "kind": "executable", "run": 1, "runs": 1, **text("path", url)},
        {**stay, "kind": "link", "build_id": "cd", "uid": 1000, "output": url, "arguments": command},
        {**stay, "kind": "process", "number": 9, "pid": 9, "arguments": command},
    ]
    config = f"[sink.a]\ntype = files\nformat = jsonl\npath = {tmp_path}/out\nrecords = all\ninterval = 0\n"
    with Server(tmp_path / "data", config=config) as server:
        assert server.post(records).json["accepted"] == len(records)
        wait_for(lambda: lines_of(tmp_path / "out/jobs.jsonl"), "the summary")
    documents = lines_of(*tmp_path.glob("out/*.jsonl"))
    redacted = {each.get("kind") for each in documents if "[redacted]" in json.dumps(each)}
    assert redacted == {None, "job", "job_state", "failed_call", "executable", "link", "process"}
    assert SECRET not in json.dumps(documents) and "_base64" not in json.dumps(documents)
