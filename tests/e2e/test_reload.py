"""SIGHUP and --check, in the agent and in the server."""

import http.client
import json
import os
import signal
import socket
import ssl
import threading
from pathlib import Path

import pytest

from askers import Munge, ask
from conftest import need, need_programs
from harness import BUILD, Agent, Store, Testbed, children_of, run, wait_for
from job_streams import SECOND, now_us, whole_job
from recorded import FAST, MIB, PROCFS, await_file, executable, gaps, processes_of, runs, submit
from servers import TOKEN, TOKENS, Server, feed_journal, make_certificate, write_private

START = now_us() - 600 * SECOND
LOSSES = {"agent-down", "agent-late", "events-lost", "journal-unwritten"}
TAKEN = "reloaded the configuration"
REFUSED = "the reload is refused, and the earlier settings stay: "


def reload(daemon, config=None):
    """Returns what the log says of it."""
    if config is not None:
        Path(f"{daemon.store.path}.conf").write_text(config)
    before = len(daemon.log)
    os.kill(daemon.pid, signal.SIGHUP)
    wait_for(lambda: any(word in daemon.log[before:] for word in (TAKEN, REFUSED)), "the reload")
    return daemon.log[before:]


def two_stores(second):
    return f"[sink.store]\ntype = store\n[sink.second]\ntype = store\npath = {second}\n"


def doctor_says(daemon):
    lines = json.loads(daemon.store.cli("--json", "doctor", check=False).stdout)
    [line] = [line for line in lines if line["check"] == "configuration"]
    return line["state"], line["summary"]


@pytest.mark.slow
def test_jobs_run_through_reloads_and_keep_their_records(bpf, slurm):
    agent = slurm.agent(config=FAST)
    job = submit(
        slurm,
        """
        act touch=started
        count=0
        while [ ! -e changed ]; do static_hello >/dev/null; count=$((count + 1)); sleep 0.02; done
        echo $count >count
        /usr/bin/printf %s site-4711; /usr/bin/uname; act touch=done await=end""",
    )
    await_file(slurm, "started")
    second = slurm.directory / "second"
    changed = (
        f"{FAST}{two_stores(second)}[redact]\nvalue = site-\\d+\n"
        "[filter.noise]\naction = skip\npath = /uname$\n"
    )
    others = []
    for config, said in [
        (FAST, f"{TAKEN} and the files that it names\n"),
        (FAST + "[sampel]\ninterval = 2s\n", "data.conf:6: unknown key interval in [sampel]"),
        (FAST + "[capture]\nbudget = lots\n", 'budget is "lots"'),
        (FAST + "[sink.far]\ntype = server\nurl = http://127.0.0.1:1\n", "a server needs a token"),
        (FAST + two_stores("/dev/null/second"), f"{REFUSED}[sink.second]: "),
        (changed, "value in [redact], action in [filter.noise]"),
    ]:
        others.append(submit(slurm, "static_hello"))
        assert said in reload(agent, config)
    slurm.user("touch", "changed")
    await_file(slurm, "done")
    slurm.user("touch", "end")
    shown = agent.store.wait_recorded(job)

    assert runs(shown)["static_hello"] == int((slurm.home / "count").read_text())
    assert "uname" not in runs(shown) and gaps(shown)["executables-filtered"] == 1
    assert not LOSSES & set(gaps(shown))
    for store in (agent.store, Store(second)):
        store.wait_recorded(job)
        assert ["/usr/bin/printf", "%s", "[redacted]"] in [
            each["arguments"] for each in processes_of(store, job)
        ]
    for other in others:
        shown = agent.store.wait_recorded(other)
        assert runs(shown)["static_hello"] == 1 and not LOSSES & set(gaps(shown))
        assert "static_hello" in agent.store.cli("script", other).stdout
    assert agent.log.count("capturing processes") == 1

    job = submit(slurm, "static_hello; act write=1 touch=again await=go write=2; static_hello")
    await_file(slurm, "again")
    assert "recording starts again" in reload(agent, changed.replace("interval = 1s", "interval = 2s"))
    slurm.user("touch", "go")
    shown = agent.store.wait_recorded(job)
    assert (runs(shown)["static_hello"], executable(shown, "act")["all_write_bytes"]) == (2, 3 * MIB)
    assert LOSSES & set(gaps(shown)) == {"agent-down"}
    assert "capturing processes with procfs" in reload(agent, changed + PROCFS) and agent.stop() == 0


def test_an_agent_moves_from_its_store_to_a_server_and_back(tmp_path):
    with Server(tmp_path / "server") as server, Agent(tmp_path / "agent", config="") as agent:
        client = f"[client]\nurl = {server.url}\ntoken_file = {write_private(tmp_path / 'token', TOKEN)}\n"
        assert "changed: url in [client], token_file in [client]" in reload(agent, client)
        wait_for(lambda: server.metrics()["nodes"] == 1, "the agent to report to the server")

        (tmp_path / "token").chmod(0o644)
        assert "is open to other users" in reload(agent)
        assert doctor_says(agent)[0] == "warning" and "refused its last reload" in doctor_says(agent)[1]

        assert "these changes take a restart: database in [store]\n" in reload(
            agent, "[store]\ndatabase = b\n"
        )
        assert doctor_says(agent) == ("warning", "the agent still has the earlier database in [store]")
        reload(agent, "")
        assert doctor_says(agent)[0] == "ok"

        (tmp_path / "agent.conf").unlink()
        assert f"{REFUSED}cannot read {tmp_path}/agent.conf" in reload(agent)
        assert agent.stop() == 0


def test_a_reload_that_would_lose_one_of_two_schedulers_is_refused(slurm):
    (slurm.directory / "lsf.cluster.other").touch()
    (slurm.directory / "lsf.conf").write_text("LSF_MASTER_LIST=elsewhere\n")
    config = f"{FAST}{PROCFS}[lsf]\nconf = {slurm.directory}/lsf.conf\n"
    agent = slurm.agent(config=config)
    assert f"{REFUSED}lsf.conf has no LSB_SHAREDIR" in reload(agent, config + "controller = yes\n")
    assert agent.store.wait_recorded(submit(slurm, "true"))["state"] == "completed"


def test_a_scheduler_that_has_broken_since_the_start_does_not_end_the_agent_at_a_reload():
    need(os.geteuid() == 0, "root")
    with Testbed("with-namespaces") as host:
        (host.directory / "lsf.cluster.other").touch()
        (host.directory / "lsf.conf").write_text("LSF_MASTER_LIST=elsewhere\n")
        pbs = host.directory / "pbs.conf"
        pbs.write_text(f"PBS_SERVER=head\nPBS_HOME={host.directory}/none\n")
        config = f"{PROCFS}[lsf]\nconf = {host.directory}/lsf.conf\n[pbs]\nconf = {pbs}\n"
        agent = host.agent(config=config)
        (agent.store.path / "state/pbs").rename(host.directory / "moved")
        (agent.store.path / "state/pbs").touch()
        assert REFUSED in reload(agent, FAST + config)
        assert "going on without pbs" in agent.log
        assert agent.stop() == 0


def test_doctor_blames_no_server_that_a_reload_has_removed(tmp_path):
    data, token = tmp_path / "data", write_private(tmp_path / "token", TOKEN)
    feed_journal(data, whole_job(1, START))
    down = f"url = unix:{tmp_path}/none\ntoken_file = {token}\n"
    with Agent(data, config=f"[client]\n{down}") as agent:
        reload(agent, f"[sink.store]\ntype = store\n[sink.down]\ntype = server\n{down}")
        agent.store.wait_recorded(1)
        lines = json.loads(agent.store.cli("--json", "doctor", 1, check=False).stdout)
        agent.stop(signal.SIGKILL)
    assert lines[0]["state"] != "broken" and "server" not in [line["subject"] for line in lines]


def test_a_signal_to_every_process_of_that_name_ends_none(tmp_path):
    with Agent(tmp_path / "data", config="") as agent:
        [helper] = children_of(agent.pid)
        os.kill(helper, signal.SIGHUP)
        reload(agent)
        assert ") Z " not in Path(f"/proc/{helper}/stat").read_text()


def test_a_start_that_fails_at_its_second_sink_keeps_that_sinks_records(tmp_path):
    data, second = tmp_path / "data", tmp_path / "second"
    feed_journal(data, whole_job(1, START))
    down = f"[sink.second]\ntype = server\nurl = unix:{tmp_path}/none\ntoken_file = {tmp_path}/token\n"
    write_private(tmp_path / "token", TOKEN)
    with Agent(data, config="[sink.store]\ntype = store\n" + down) as agent:
        agent.store.wait_recorded(1)
        agent.stop(signal.SIGKILL)
    with pytest.raises(AssertionError, match=r"\[sink.second\]"):
        Agent(data, config=two_stores("/dev/null/second"))
    with Agent(data, config=two_stores(second)):
        assert Store(second).wait_recorded(1)["state"] == "completed"


def test_a_sink_that_cannot_be_opened_again_keeps_its_records_until_it_can(tmp_path):
    second, moved = tmp_path / "mount" / "second", tmp_path / "moved"
    with Server(tmp_path / "data", two_stores(second)) as server:
        second.parent.rename(moved)
        second.parent.touch()
        assert f"{REFUSED}[sink.second]: " in reload(server)
        assert server.post(whole_job(1, START)).status == 200
        wait_for(lambda: server.metrics()['sink_failing{sink="second"}'], "the sink to fail")
        second.parent.unlink()
        moved.rename(second.parent)
        assert TAKEN in reload(server)
        assert Store(second).wait_recorded(1)["state"] == "completed"


def test_the_server_keeps_all_that_it_acknowledged_through_reloads(tmp_path):
    accepted, enough = [], threading.Event()

    def send(server):
        while not enough.is_set():
            job = len(accepted) + 1
            try:
                if server.post(whole_job(job, START)).status == 200:
                    accepted.append(job)
            except ConnectionRefusedError:
                accepted.append("refused")
            except (OSError, http.client.HTTPException):
                continue

    with Server(tmp_path / "data") as server:
        sender = threading.Thread(target=send, args=[server])
        sender.start()
        try:
            for size in ("100M", "200M", "nonsense", "300M"):
                so_far = len(accepted)
                reload(server, f"[journal]\nmax_size = {size}\n")
                wait_for(lambda: len(accepted) > so_far + 1, "more records")
        finally:
            enough.set()
            sender.join()
        assert server.stop() == 0
    assert "refused" not in accepted
    stored = {int(job["id"]) for job in server.store.ask("jobs", "--limit", 100000)}
    assert stored >= set(accepted)


def test_the_server_takes_new_administrators_rules_thresholds_and_retention(root, public_path):
    need_programs("munged", "munge")
    with Munge(public_path / "munge") as munge:
        access = f"[access]\nmunge_socket = {munge.socket}\n"
        with Server(public_path / "data", access) as server:

            def job_for(uid):
                return ask(server, munge.socket, uid, "/api/v1/jobs/1")

            records = whole_job(1, START - 3 * 86400 * SECOND)
            for state in records[1:3]:
                state.update(cpus=8, nodes=["node1"])
            assert server.post(records + whole_job(2, START)).status == 200
            server.settle_findings()
            assert job_for(4300).status == 404 and b"Solver Deluxe" not in job_for(1000).body
            assert not server.store.ask("jobs", "--finding", "idle-cpus")
            reload(
                server,
                f"{access}administrators = 4300\n[rule.own]\npath = ^/apps/solver\nsoftware = Solver Deluxe\n"
                "[findings]\nshortest_job = 0s\nleast_core_time = 0s\n",
            )
            assert b"Solver Deluxe" in job_for(4300).body and job_for(0).status == 404
            wait_for(
                lambda: server.store.ask("jobs", "--finding", "idle-cpus"), "the job to be assessed again"
            )

            assert "[coordinators.a]: " in reload(server, f"{access}[coordinators.a]\nusers = 4301\n")
            assert job_for(4300).status == 200
            assert TAKEN in reload(server, f"{access}[retention]\njobs = 1d\ninterval = 1s\n")
            wait_for(lambda: job_for(1000).status == 404, "the job to expire")


def test_the_server_takes_a_new_certificate_and_token_file_but_no_wrong_pair(tmp_path):
    need_programs("openssl")
    old, new = make_certificate(tmp_path, "old"), make_certificate(tmp_path, "new")
    served = tmp_path / "served.crt", tmp_path / "served.key"

    def install(certificate, key):
        served[0].write_text(certificate.read_text())
        write_private(served[1], key.read_text())

    install(*old)
    config = "[server]\ncertificate_file = served.crt\nkey_file = served.key\n"
    with Server(tmp_path / "data", config, ca_file=old[0]) as server:
        install(new[0], old[1])
        assert "must be a pair" in reload(server)
        assert server.request("/healthz").status == 200

        install(*new)
        write_private(server.token_file, TOKENS.replace(TOKEN, "another-0123456789abcdef"))
        said = reload(server, f"{config}socket = {tmp_path}/socket\n")
        assert "these changes take a restart: socket in [server]\n" in said
        with pytest.raises(ssl.SSLCertVerificationError):
            server.request("/healthz")
        server.ca_file = new[0]
        assert [server.post([], token).status for token in (TOKEN, "another-0123456789abcdef")] == [401, 200]


def check(program, directory, config):
    (directory / "checked.conf").write_text(config)
    arguments = ["--check", "--config", directory / "checked.conf", "--data", directory / "data"]
    return run(BUILD / "bin" / f"jobtrail-{program}", *arguments, env={"TMPDIR": str(directory)}, check=False)


@pytest.mark.parametrize("program", ["agent", "server"])
def test_check_accepts_a_sound_file_whose_ports_are_in_use_and_makes_nothing(program, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        listen = f"listen = 127.0.0.1:{taken.getsockname()[1]}\n"
        result = check(
            program,
            tmp_path,
            f"[server]\nmax_connections = 9\n{listen}[sink.page]\ntype = prometheus\n{listen}"
            f"{two_stores(tmp_path / 'second')}"
            f"[sink.tree]\ntype = files\npath = tree\n[sink.sgas]\ntype = sgas\npath = {tmp_path}/sgas\n",
        )
    assert (result.returncode, result.stdout, result.stderr) == (0, f"{tmp_path}/checked.conf is sound\n", "")
    assert [path.name for path in tmp_path.iterdir()] == ["checked.conf"]


@pytest.mark.parametrize(
    "program, config, cause",
    [
        ("agent", "[sample]\ninterval = soon\n", 'checked.conf:2: interval cannot be "soon"'),
        ("agent", "[filter.a]\npath = x\n", "[filter.a]: "),
        ("agent", "[slurm]\nconf = /nowhere/slurm.conf\n", "/nowhere/slurm.conf"),
        ("agent", "[storage.a]\npath = relative\n", "[storage.a]: "),
        ("agent", "[sink.a]\ntype = prometheus\nlisten = 7789\n", 'cannot listen on "7789"'),
        ("agent", "[sink.a]\ntype = prometheus\ntoken_file = none\n", "cannot read the token file"),
        ("server", "[sink.a]\ntype = files\n", "[sink.a]: a files sink needs a directory"),
        ("server", "[server]\nlisten = 0.0.0.0:7788\n", "0.0.0.0:7788 is beyond loopback"),
        ("server", "[server]\ntoken_file = none\n", "cannot read the token file"),
        ("server", "[software]\nsams_rules = none.yaml\n", "none.yaml"),
    ],
)
def test_check_names_the_fault(program, config, cause, tmp_path):
    result = check(program, tmp_path, config)
    assert result.returncode != 0 and cause in result.stderr and not result.stdout
