"""jobtrail-server on its own: starting, tokens, limits, filters and dead nodes."""

import http.client
import os
import random
import signal
import socket
import sqlite3
from contextlib import ExitStack, closing

import pytest

from conftest import need_programs
from harness import BUILD, Agent, Store, as_uid, install, run, wait_for
from job_streams import SECOND, gap_causes, node_records, now_us, scheduler_records, whole_job
from servers import METRICS_TOKEN, NODE_TOKEN, RECORDS, TOKEN, TOKENS, Answer, Server, wire, write_private

LIMITS = "[server]\nmax_body_size = 64K\nmax_decompressed_size = 256K\n"
EAST_TOKEN = "east-0123456789abcdef"
ZSTD = {"Content-Encoding": "zstd"}
START = now_us() - 600 * SECOND


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(
        tmp_path_factory.mktemp("server") / "data",
        LIMITS,
        tokens=f"# comment\n{TOKENS}{EAST_TOKEN} cluster=east\n",
    ) as running:
        yield running


def compress(data):
    """From a pipe, so the frame does not state its size."""
    need_programs("zstd")
    return run("zstd", "-c", input=data, text=False).stdout


def send_raw(server, data):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    connection.sendall(data)
    return connection


def read_answer(connection):
    with connection:
        response = http.client.HTTPResponse(connection)
        response.begin()
        return Answer.read(response)


def test_an_unprivileged_server_keeps_what_it_acknowledged_through_sigkill_and_sigterm(root, public_path):
    data, programs = public_path / "data", install(public_path / "bin")
    data.mkdir()
    os.chown(data, 4243, 4243)
    with Server(data, prefix=as_uid(4243), uid=4243, program=programs / "jobtrail-server") as server:
        assert server.post(whole_job(1, START)).json["accepted"] == 27
        server.stop(signal.SIGKILL)
        server.start()
        assert server.post(whole_job(2, START)).status == 200
        assert server.stop() == 0
    assert [job["state"] for job in server.store.ask("jobs")] == ["completed", "completed"]
    assert "hunter2" not in server.store.cli("env", 1).stdout
    assert all(path.stat().st_mode & 0o077 == 0 for path in data.rglob("*"))


@pytest.mark.parametrize(
    "listen, config, tokens, mode, cure",
    [
        ("0.0.0.0:0", "", TOKEN, 0o600, "allow_plain_http"),
        ("127.0.0.1", "", TOKEN, 0o600, "HOST:PORT"),
        ("127.0.0.1:0", "", TOKEN, 0o640, "chmod 600"),
        ("127.0.0.1:0", "", "# none\n", 0o600, "holds no token"),
        ("127.0.0.1:0", "", f"{TOKEN} role=nod", 0o600, "tokens:1: cannot understand"),
        ("127.0.0.1:0", "", f"{TOKEN}\n{TOKEN} role=node", 0o600, "twice"),
        ("127.0.0.1:0", "[server]\nkey_file = tokens", TOKEN, 0o600, "both certificate_file and key_file"),
        (
            "127.0.0.1:0",
            "[server]\nkey_file = tokens\ncertificate_file = conf",
            TOKEN,
            0o600,
            "a pair in PEM",
        ),
    ],
)
def test_a_faulty_setup_is_refused_with_its_cure(root, tmp_path, listen, config, tokens, mode, cure):
    (tmp_path / "conf").write_text(config)
    write_private(tmp_path / "tokens", tokens).chmod(mode)
    result = run(
        "unshare",
        "--net",
        "sh",
        "-c",
        'ip link set lo up && exec "$@"',
        "-",
        BUILD / "bin" / "jobtrail-server",
        "--data",
        tmp_path / "data",
        "--listen",
        listen,
        "--config",
        tmp_path / "conf",
        "--token-file",
        tmp_path / "tokens",
        check=False,
        timeout=60,
    )
    assert result.returncode in (1, 2) and cure in result.stderr and TOKEN not in result.stderr


def test_it_makes_a_token_once_and_leaves_loopback_when_told_to(root, tmp_path):
    tokens = set()
    for _ in range(2):
        with Agent(
            tmp_path / "data",
            config="[server]\nlisten = 0.0.0.0:7788\nallow_plain_http = yes\n",
            prefix=["unshare", "--net"],
            program=BUILD / "bin" / "jobtrail-server",
        ) as server:
            assert "listening on http://0.0.0.0:7788" in server.log
            tokens.add((tmp_path / "data" / "token").read_text().strip())
    assert [len(token) for token in tokens] == [64]


def test_tokens_change_without_a_restart_and_are_never_logged(tmp_path):
    new = "new-0123456789abcdef"
    with Server(tmp_path / "data", tokens=TOKEN) as server:
        for wrong in (None, new, TOKEN[:-1], TOKEN + "0"):
            assert server.post([], wrong).refusal == (401, "unauthenticated")
        write_private(server.token_file, f"{new}\n{TOKEN}\n")
        wait_for(lambda: server.post([], new).status == 200, "the new token to hold")
        assert server.post([], TOKEN).status == 200
        write_private(server.token_file, f"{new} mistake\n")
        wait_for(lambda: "the earlier tokens stay valid" in server.log, "the mistake to be logged")
        assert server.post([], TOKEN).status == 200
        write_private(server.token_file, new)
        wait_for(lambda: server.post([], TOKEN).status == 401, "the old token to lapse")
        assert "0123456789" not in server.log


def test_a_node_token_writes_no_submission_or_owner(server):
    submission, state, _ = scheduler_records(10, START)
    stay = node_records(10, START, uid=666)
    assert server.post([*stay, submission], NODE_TOKEN).refusal == (403, "forbidden")
    assert server.post([state], NODE_TOKEN).refusal == (403, "forbidden")
    for hopeless in (
        {**state, "scheduler": "login"},
        {**stay[-1], "node": "imported:666"},
        {**submission, "v": 2},
    ):
        assert server.post([hopeless], NODE_TOKEN).refusal == (422, "bad-record")
    assert server.post([submission]).status == 200
    assert server.request(RECORDS, compress(wire(stay)), NODE_TOKEN, ZSTD).status == 200
    assert server.store.wait(10, lambda shown: shown["hosts"], "to have its stay")["uid"] is None


def test_what_a_node_may_not_write_becomes_a_gap_and_the_rest_gets_through(server):
    submission, *states = scheduler_records(12, START, script="#!/bin/sh\nforged\n", uid=666)
    batch = wire([submission, *node_records(12, START, uid=666), *states])
    frame = run("zstd", "-c", f"--stream-size={len(batch)}", input=batch, text=False).stdout
    for _ in range(2):
        assert server.request(RECORDS + "?only-node=true", frame, NODE_TOKEN, ZSTD).status == 200
    server.settle()
    shown = server.store.ask("show", 12)
    assert [(gap["cause"], gap["count"]) for gap in shown["gaps"]] == [("token-refused", 3)]
    assert shown["hosts"][0]["ended"] and (shown["uid"], shown["exit_code"]) == (None, None)
    assert server.store.cli("script", 12, check=False).returncode == 1
    assert server.metrics()["withheld_records_total"] == 6
    assert "(give such nodes a token with cluster=NAME and no role)" in server.log


def test_a_nodes_frame_is_kept_as_it_came_and_proves_no_owner_after_a_restart(tmp_path):
    stay = wire(node_records(1, START, uid=666))
    frame = run("zstd", "-c", f"--stream-size={len(stay)}", input=stay, text=False).stdout
    with Server(tmp_path / "data", "[filter.idle]\naction = skip\npath = ^/nowhere/\n") as server:
        with closing(sqlite3.connect(tmp_path / "data" / "store.sqlite", isolation_level=None)) as obstacle:
            obstacle.execute("BEGIN IMMEDIATE")
            assert server.request(RECORDS, frame, NODE_TOKEN, ZSTD).status == 200
            server.stop(signal.SIGKILL)
        assert any(frame in path.read_bytes() for path in tmp_path.glob("data/journal/*.zst"))
        server.start()
        assert server.store.wait(1, lambda shown: shown["hosts"], "to have its stay")["uid"] is None


def test_one_server_holds_several_clusters_and_a_token_can_be_bound_to_one(server):
    assert server.post(whole_job(11, START, cluster="west"), EAST_TOKEN).refusal == (403, "forbidden")
    assert server.post(whole_job(11, START, cluster="east", uid=1), EAST_TOKEN).status == 200
    assert server.post(whole_job(11, START, cluster="west", uid=2)).status == 200
    for cluster, uid in (("east", 1), ("west", 2)):
        shown = server.store.wait_recorded(11, "--cluster", cluster)
        assert (shown["uid"], len(shown["hosts"])) == (uid, 1)


def test_only_a_metrics_token_can_tell_that_a_job_came(server):
    def public():
        return [server.request(path)[::2] for path in ("/healthz", "/metrics")]

    before, counted = public(), server.metrics()['records_total{kind="sample"}']
    assert server.post(whole_job(12, START)).status == 200
    assert public() == before and before[0] == (200, b'{"status":"ok"}')
    assert server.metrics()['records_total{kind="sample"}'] == counted + 6
    assert [server.request("/metrics", token=token).status for token in (TOKEN, NODE_TOKEN)] == [401, 401]
    assert server.request(RECORDS, token=TOKEN).refusal == (405, "wrong-method")
    assert server.post([], METRICS_TOKEN).refusal == (403, "forbidden")


def test_a_bad_body_is_refused_whole_with_its_cause(server):
    good = wire(whole_job(13, START))
    deep = b'{"v":1,"kind":"gap","later":' + b"[" * 17 + b"]" * 17 + b"}"
    for body, headers, refusal, cause in [
        (good + b"{nonsense\n", {}, (422, "bad-record"), "line 28"),
        (good + deep, {}, (422, "bad-record"), "nested"),
        (compress(good)[:-9], ZSTD, (400, "bad-request"), "damaged"),
        (good, {"Content-Encoding": "gzip"}, (415, "wrong-encoding"), "zstd"),
        (compress(good + b" " * 100_000_000), ZSTD, (413, "too-large"), "max_decompressed_size"),
        (compress(good + b"\n" * 70_000), ZSTD, (413, "too-large"), "lines"),
        (iter([good] * 100), {}, (413, "too-large"), "max_body_size"),
        (b"", {"Content-Length": "99999999999"}, (413, "too-large"), "max_body_size"),
    ]:
        answer = server.request(RECORDS, body, TOKEN, headers)
        assert answer.refusal == refusal and cause in answer.message
    assert server.request("/api/v2/records", good, TOKEN).refusal == (404, "not-found")
    frames = compress(wire(scheduler_records(14, START, script="[" * 99))) + compress(
        wire(node_records(14, START))
    )
    assert server.request(RECORDS, frames, TOKEN, ZSTD).json["accepted"] == 27
    server.store.wait_recorded(14)
    assert server.store.cli("show", 13, check=False).returncode == 1
    assert server.metrics()['refusals_total{code="too-large"}'] == 4


@pytest.mark.parametrize("key", ["max_connections", "max_connections_per_address"])
def test_a_connection_too_many_is_told_so(tmp_path, key):
    with Server(tmp_path / "data", f"[server]\n{key} = 3\n") as server:
        with ExitStack() as held:
            for _ in range(3):
                held.enter_context(send_raw(server, b""))
            answer = server.request("/healthz")
            assert answer.refusal == (429, "too-many-connections") and f"{key} in" in answer.message
        wait_for(lambda: server.request("/healthz").status == 200, "room for a connection")


def test_slow_and_idle_clients_are_cut_off_and_hold_up_nobody(tmp_path):
    lines = f"POST {RECORDS} HTTP/1.1", "Host: a", f"Authorization: Bearer {TOKEN}", "Content-Length: 9"
    head = "\r\n".join([*lines, "", ""]).encode()
    with Server(tmp_path / "data", "[server]\nrequest_timeout = 2s\nidle_timeout = 1s\n") as server:
        slow = [send_raw(server, part) for part in (b"", head[:9], head[:60], head + b"\n")]
        idle = server.connect()
        idle.request("POST", RECORDS, wire(whole_job(1, START)), {"Authorization": f"Bearer {TOKEN}"})
        assert Answer.read(idle.getresponse()).status == 200
        assert [read_answer(connection).refusal for connection in slow] == [(408, "too-slow")] * 4
        assert idle.sock.recv(1) == b""


def test_a_full_journal_refuses_records_and_drops_none_that_it_took(tmp_path):
    draw = random.Random(1)

    def post(job, size):
        return server.post(scheduler_records(job, START, script=draw.randbytes(size).hex()))

    with Server(tmp_path / "data", "[journal]\nmax_size = 1M\n", socket_path=tmp_path / "socket") as server:
        with closing(sqlite3.connect(tmp_path / "data" / "store.sqlite", isolation_level=None)) as obstacle:
            obstacle.execute("BEGIN IMMEDIATE")
            taken = 0
            while (answer := post(taken, 50_000)).status == 200 and taken < 99:
                taken += 1
            assert answer.refusal == (503, "busy") and answer.headers["Retry-After"] and taken > 9
            assert server.request("/healthz").status == 503
            assert server.metrics()['sink_lag_bytes{sink="store"}'] > 500_000
        wait_for(lambda: post(taken, 50_000).status == 200, "room in the journal")
        assert server.request("/healthz").status == 200
        assert post(999, 2_000_000).refusal == (413, "too-large")
    assert len(server.store.ask("jobs", "--limit", 999)) == taken + 1
    assert all(len(server.store.cli("script", job).stdout) == 100_000 for job in range(taken + 1))


def test_filters_and_further_sinks_work_on_a_stream_of_many_nodes(tmp_path):
    config = (
        f"[sink.copy]\ntype = store\npath = {tmp_path}/copy\n"
        "[filter.tools]\naction = skip\nuser = 1000\npath = ^/usr/bin/\n"
        "[filter.noise]\naction = skip\nvariable = ^NOISE$\n"
    )
    stays = [node_records(job, START, node, uid=999 + job) for job in (1, 2) for node in ("a", "b")]
    with Server(tmp_path / "data", config) as server:
        server.post(scheduler_records(1, START) + scheduler_records(2, START, uid=1001))
        for report in (0, 4, 4, 8, 12, 16, 20):
            assert server.post([r for stay in stays for r in stay[report:][:4]], NODE_TOKEN).status == 200
    filtered, other = server.store.ask("show", 1), server.store.ask("show", 2)
    assert [program["path"] for program in filtered["executables"]] == ["/apps/solver"]
    assert [gap["count"] for gap in filtered["gaps"] if gap["cause"] == "processes-filtered"] == [3, 3]
    assert len(other["executables"]) == 2 and gap_causes(other) == {"variables-filtered"}
    assert "NOISE" not in server.store.ask("env", 1)
    assert Store(tmp_path / "copy").ask("show", 1) == filtered


def test_a_filters_gap_stays_in_the_cluster_of_its_token(tmp_path):
    config, tokens = (
        "[filter.tools]\naction = skip\npath = ^/usr/bin/\n",
        f"{TOKENS}{EAST_TOKEN} cluster=east\n",
    )
    unplaced = [{**record, "cluster": None} for record in node_records(1, START)]
    with Server(tmp_path / "data", config, tokens=tokens) as server:
        server.post(scheduler_records(1, START) + scheduler_records(1, START, cluster="east"))
        assert server.post(unplaced, EAST_TOKEN).status == 200
    assert "processes-filtered" in gap_causes(server.store.ask("show", 1, "--cluster=east"))
    assert "processes-filtered" not in gap_causes(server.store.ask("show", 1, "--cluster=test"))


def test_a_small_body_that_would_fill_the_memory_is_refused(tmp_path):
    swarm = b'{"v":1,"kind":"gap","later":[' + b"{}," * 1_000_000 + b"{}]}"
    with Server(tmp_path / "data") as server:
        answer = server.request(RECORDS, compress(swarm), NODE_TOKEN, ZSTD)
        assert answer.refusal == (413, "too-large") and "values" in answer.message
        assert server.post(scheduler_records(1, START, script="{}," * 1_000_000)).status == 200


def test_a_stay_that_another_program_keeps_up_in_the_store_is_not_closed(tmp_path):
    totals = next(r for r in node_records(2, START, "alive", ended=False) if r["kind"] == "node_totals")
    beside = f"[sink.shared]\ntype = store\npath = {tmp_path}/data\n"
    with Server(tmp_path / "data", "[server]\nsilent_after = 2s\n[sample]\ninterval = 1s\n") as server:
        with Server(tmp_path / "other", beside) as other:

            def dead_one_is_closed():
                other.post([{**totals, "time_us": now_us()}])
                return server.store.ask("show", 1)["ended"]

            other.post([totals])
            server.store.wait(2, lambda shown: shown["hosts"], "to have its stay")
            server.post(node_records(1, START, "dead", ended=False))
            server.settle()
            wait_for(dead_one_is_closed, "the job to be closed")
    with closing(sqlite3.connect(tmp_path / "data" / "store.sqlite")) as store:
        assert store.execute("SELECT job FROM gaps WHERE cause = 'node-silent'").fetchall() == [("1",)]


def test_the_job_of_a_dead_node_is_closed_until_the_node_comes_back(tmp_path):
    stay = node_records(1, START, "dead")
    with Server(tmp_path / "data", "[server]\nsilent_after = 2s\n[sample]\ninterval = 1s\n") as server:
        server.post(stay[:8], query="?node=dead")
        assert server.stop() == 0
        assert server.store.ask("show", 1)["state"] == "running"
        server.start()

        def closed():
            server.post(node_records(2, START, "alive", ended=False), query="?node=alive")
            shown = server.store.ask("show", 1)
            return shown["ended"] and shown

        shown = wait_for(closed, "the job to be closed")
        assert (shown["state"], gap_causes(shown)) == ("unknown", {"node-silent"})
        assert shown["used"]["cpu_seconds"] == pytest.approx(stay[7]["cpu_us"] / SECOND, abs=0.001)
        assert server.store.ask("show", 2)["state"] == "running"
        assert "have fallen silent: dead\n" in server.log and server.metrics()["silent_nodes"] == 1

        def reopened():
            server.post(stay[:12], query="?node=dead")
            return "are back: dead" in server.log

        wait_for(reopened, "the node to be back")
        server.stop()
    shown = server.store.ask("show", 1)
    assert (shown["state"], shown["ended"], shown["gaps"]) == ("running", None, [])
