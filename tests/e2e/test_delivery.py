"""The agent's server sink, with records left in its journal."""

import http.server
import signal
import threading
import time
from datetime import datetime

import pytest

from conftest import need_programs
from harness import BUILD, Agent, Store, run, wait_for
from job_streams import SECOND, gap_causes, node_records, now_us, scheduler_records, whole_job
from servers import NODE_TOKEN, TOKEN, Server, feed_journal, make_certificate, write_private

START = now_us() - 600 * SECOND


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "server", "[server]\nmax_body_size = 16K\n") as running:
        yield running


def agent_with(records, data, *options, **settings):
    feed_journal(data, records)
    return Agent(data, *options, **settings)


def wait_logged(agent, text):
    wait_for(lambda: text in agent.log, f"the agent to log {text}")


def test_certificates_are_checked_and_one_file_serves_the_whole_site(tmp_path):
    need_programs("openssl")
    certificate, key = make_certificate(tmp_path)
    tls = f"[server]\ncertificate_file = {certificate}\nkey_file = {key}\n"
    data = tmp_path / "agent"
    with Server(tmp_path / "server", tls, ca_file=certificate) as server:

        def site(url):
            return (
                f"{tls}[client]\nurl = {url}\nca_file = {certificate}\ntoken_file = {server.token_file}\n"
                f"[sink.of-the-server]\ntype = store\npath = {tmp_path}/copy\n"
            )

        feed_journal(data, whole_job(1, START))
        for options, config in (
            (server.agent_options(), None),
            ((), site(f"https://localhost:{server.port}")),
        ):
            with Agent(data, *options, config=config) as distrustful:
                wait_logged(distrustful, "certificate")
                distrustful.stop(signal.SIGKILL)
        assert server.metrics()["nodes"] == 0
        with Agent(data, config=site(server.url + "/")) as agent:
            server.store.wait_recorded(1)
            assert agent.stop() == 0
    assert not (data / "store.sqlite").exists() and not (tmp_path / "copy").exists()
    assert server.store.cli("--config", f"{data}.conf", "report", "software").returncode == 0


def test_a_wrong_token_loses_nothing_and_is_mended_without_a_restart(server, tmp_path):
    options = server.agent_options(NODE_TOKEN)
    with agent_with(whole_job(1, START), tmp_path / "agent", *options) as agent:
        wait_logged(agent, "answered 403: a token with role=node cannot write submissions")
        write_private(options[-1], "wrong-0123456789abcdef")
        wait_for(lambda: server.metrics()['refusals_total{code="unauthenticated"}'], "the wrong token")
        write_private(options[-1], TOKEN)
        assert server.store.wait_recorded(1)["gaps"] == []
    assert "0123456789" not in agent.log


def test_records_that_can_never_be_accepted_are_set_aside_with_a_gap(server, tmp_path):
    stay = node_records(1, START)
    huge = {**stay[1], "number": 99, "arguments": [str(7**3000 + n**999) for n in range(150)]}
    login = {**scheduler_records("s", START, cluster="login")[1], "scheduler": "login"}
    server.post(scheduler_records(1, START))
    with agent_with([huge, login, *stay], tmp_path / "agent", *server.agent_options(NODE_TOKEN)) as agent:
        assert agent.stop() == 0
    shown = server.store.wait(1, lambda job: job["gaps"], "to have its gap")
    assert [(gap["cause"], gap["count"]) for gap in shown["gaps"]] == [("sink-rejected", 1)]
    assert shown["hosts"][0]["ended"] and "set aside" in agent.log
    assert server.metrics()['refusals_total{code="bad-record"}'] > 0


class Impostor(http.server.BaseHTTPRequestHandler):
    """Answers as a proxy or another program might, by the first part of the path."""

    visits = []

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        status = int(self.path.split("/")[1])
        self.visits.append(status)
        self.send_response(status)
        self.send_header("Retry-After", "200" if status == 503 else "soon")
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"{}")

    def log_message(self, *_):
        pass


def test_it_fails_over_trusts_only_a_receipt_and_waits_when_told(server, tmp_path):
    with http.server.HTTPServer(("127.0.0.1", 0), Impostor) as impostor:
        threading.Thread(target=impostor.serve_forever, daemon=True).start()
        urls = [f"http://127.0.0.1:{impostor.server_port}/{status}" for status in (503, 200, 400, 422)]
        options = "--server", ",".join([*urls, server.url]), *server.agent_options()[2:]
        server.stop()
        with agent_with(whole_job(1, START), tmp_path / "agent", *options):
            wait_for(lambda: Impostor.visits.count(422) >= 3, "three rounds")
            server.start()
            assert server.store.wait_recorded(1)["gaps"] == []
        impostor.shutdown()
    assert Impostor.visits.count(503) == 1


@pytest.mark.parametrize(
    "options, cure",
    [
        (["--server", "http://127.0.0.1:1"], "add --token-file"),
        (["--token-file", "open"], "needs a server"),
        (["--server", "127.0.0.1:1", "--token-file", "open"], "https://HOST"),
        (["--server", "http://127.0.0.1:1", "--token-file", "open"], "chmod 600"),
    ],
)
def test_a_faulty_call_is_refused_with_its_cure(tmp_path, options, cure):
    write_private(tmp_path / "open", TOKEN).chmod(0o604)
    result = run(BUILD / "bin" / "jobtrail-agent", "--data", "data", *options, cwd=tmp_path, check=False)
    assert result.returncode in (1, 2) and cure in result.stderr


def test_a_node_years_from_its_schedulers_clock_joins_its_job_and_repeats_change_nothing(server, tmp_path):
    """The scheduler's clock is the one that counts, so setting that one off makes this machine's wrong."""
    error_us = 3 * 365 * 86400 * SECOND
    server.post(
        scheduler_records(1, START - error_us),
        query=f"?cluster=test&scheduler-time-us={int(time.time() * SECOND) - error_us}",
    )
    server.post([], NODE_TOKEN, "?cluster=test&scheduler-time-us=0")
    answers = []
    for later_us in (0, 5 * SECOND):
        with agent_with(node_records(1, START), tmp_path / "agent", *server.agent_options(NODE_TOKEN)):
            pass
        server.post(
            [], query=f"?cluster=test&scheduler-time-us={now_us() - error_us + later_us + 5 * SECOND}"
        )
        assert server.stop() == 0
        answers.append(
            [server.store.ask(*words) for words in (["jobs"], ["show", 1], ["procs", 1], ["metrics", 1])]
        )
        server.start()
    jobs, shown = answers[0][:2]
    assert answers[0] == answers[1] and len(jobs) == 1 and gap_causes(shown) == {"clock-wrong"}
    began = [
        datetime.fromisoformat(part["started"].replace("Z", "+00:00")) for part in (shown, shown["hosts"][0])
    ]
    assert abs(began[0] - began[1]).total_seconds() < 30


def test_an_idle_agent_sends_heartbeats_and_a_server_can_pass_records_on(tmp_path):
    with Server(tmp_path / "centre", "[server]\nsilent_after = 1s\n") as centre:
        onward = f"[sink.centre]\ntype = server\nurl = {centre.url}\ntoken_file = {centre.token_file}\n"
        with Server(tmp_path / "site", onward) as site:
            site.post(whole_job(1, START))
            assert centre.store.wait_recorded(1) == site.store.wait_recorded(1)
        copy = f"[sink.copy]\ntype = store\npath = {tmp_path}/copy\n"
        with agent_with(
            whole_job(2, START), tmp_path / "agent", "--node", "n1", *centre.agent_options(), config=copy
        ):
            assert centre.store.wait_recorded(2) == Store(tmp_path / "copy").wait_recorded(2)
            batches = centre.metrics()["batches_total"]
            wait_for(lambda: centre.metrics()["batches_total"] > batches, "a heartbeat")
        wait_for(lambda: centre.metrics()["silent_nodes"] == 2, "both to be missed")
