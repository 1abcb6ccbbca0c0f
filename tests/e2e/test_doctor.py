"""jobtrail doctor on a sound site, and with each link broken in turn."""

import errno
import json
import os
import signal
import socket
from contextlib import closing
from pathlib import Path

import pytest

from conftest import need, need_programs
from harness import BUILD, Agent, Cluster, run, wait_for
from job_streams import SECOND, node_records, now_us, scheduler_records, whole_job
from recorded import FAST_QUEUE
from schedulers import Request, all_drivers
from schedulers.gridengine import Classic
from schedulers.staged import OpenPbs
from servers import NODE_TOKEN, RECORDS, TOKEN, TOKENS, Server, feed_journal, write_private
from slow_mount import SlowMount

CHECKS = "configuration scheduler agent spool cgroups bpf journal server sinks clock store mounts".split()
PROMPT = "[client]\ninterval = 0s\n"
OTHER_TOKEN = "other-0123456789abcdef"


class Verdict:
    def __init__(self, result):
        assert "0123456789abcdef" not in result.stdout + result.stderr
        self.lines = json.loads(result.stdout)
        assert result.returncode == any(line["state"] == "broken" for line in self.lines)

    def states(self, check):
        return {line["state"] for line in self.lines if line["check"] == check}

    @property
    def complaints(self):
        return [line for line in self.lines if line["state"] in ("warning", "broken")]

    def says(self, check, state, summary, advice=""):
        return any(
            (line["check"], line["state"]) == (check, state)
            and summary in f"{line['subject']}: {line['summary']}"
            and advice in (line["advice"] or "")
            for line in self.lines
        )

    def expect(self, *line):
        assert self.says(*line), json.dumps(self.lines, indent=1)
        return self


def doctor(*words, prefix=(), program=BUILD / "bin" / "jobtrail"):
    return Verdict(run(*prefix, program, "doctor", "--json", *words, check=False))


def inside(cluster, *words, prefix=()):
    return doctor(*words, prefix=[*cluster.prefix, *prefix], program=cluster.bin / "jobtrail")


def after(commands):
    """The words that run a command with mounts of its own."""
    return ["unshare", "--mount", "sh", "-c", f'{commands} && exec "$@"', "-"]


def serve(cluster, config=""):
    tokens = f"{TOKENS}{OTHER_TOKEN} cluster=other\n"
    return Server(cluster.directory / "server", config, tokens=tokens, prefix=cluster.prefix)


class Site:
    """Slurm, a server, and the agent of a controller that runs jobs too."""

    def __init__(self, slurm, server):
        self.slurm, self.server = slurm, server
        self.munge = f"munge_socket = {slurm.directory}/run/munge.sock\n"
        self.agent = slurm.agent(*server.agent_options(), config=FAST_QUEUE + PROMPT + self.munge)

    def doctor(self, *words, data="data", config=None, **options):
        if config is not None:
            (self.slurm.directory / "doctor.conf").write_text(config)
            words = (*words, "--config", self.slurm.directory / "doctor.conf")
        return inside(self.slurm, "--data", self.slurm.directory / data, *words, **options)

    @property
    def client(self):
        return f"[client]\nurl = {self.server.url}\n{self.munge}"

    @property
    def as_alice(self):
        return [self.slurm.directory / "bin" / "as-user"]

    def await_sound(self):
        wait_for(lambda: not self.doctor().complaints, "the site to be sound")


@pytest.fixture(scope="module")
def site():
    need(os.geteuid() == 0, "root")
    need(Path("/sys/kernel/btf/vmlinux").exists(), "a kernel with BTF")
    need_programs("slurmctld", "slurmd", "munged", "ip")
    with Cluster() as slurm:
        with serve(slurm, f"[access]\nmunge_socket = {slurm.directory}/run/munge.sock\n") as server:
            yield Site(slurm, server)


def test_a_sound_site_gets_no_complaint_on_any_kind_of_host(site):
    verdict = site.doctor().expect("scheduler", "ok", "the controller and a compute node")
    assert [(line["check"], line["state"]) for line in verdict.lines] == [
        (check, "skipped" if check in ("store", "mounts") else "ok") for check in CHECKS
    ]
    server = site.doctor(data="server").expect("server", "ok", "listens on").expect("store", "ok", "answers")
    assert server.complaints == [] and server.states("spool") == {"skipped"}

    user = site.doctor(config=site.client, prefix=site.as_alice).expect("server", "ok", "no token was tried")
    assert user.complaints == []
    for check in ("agent", "bpf", "journal"):
        user.expect(check, "unchecked", "", "run this as root")

    apart = ["unshare", "--pid", "--fork", "--mount-proc", *site.as_alice]
    login = site.doctor(data="none", config=site.client + "[slurm]\ncontroller = no\n", prefix=apart)
    login.expect("scheduler", "ok", "a login node").expect("store", "ok", "the server knows you")
    assert login.complaints == [] and login.states("agent") == login.states("bpf") == {"skipped"}


def test_a_node_without_an_agent_is_told_to_start_one_and_is_left_as_it_was(site):
    verdict = site.doctor(data="none", config="[slurm]\ncontroller = no\n")
    verdict.expect("agent", "broken", "no agent runs", "start jobtrail-agent")
    verdict.expect("scheduler", "ok", "this is a compute node").expect("bpf", "ok", "the kernel takes")
    assert not (site.slurm.directory / "none").exists()


def test_a_stuck_agent_or_controller_is_not_waited_for(site):
    with site.agent.paused():
        site.doctor("--timeout=1s").expect("agent", "broken", "does not answer", "restart it")
    controller = site.slurm.root("pgrep", "-ox", "slurmctld").stdout.strip()
    site.slurm.root("kill", "-STOP", controller)
    try:
        site.doctor("--timeout=1s").expect("scheduler", "broken", "queue was not read", "slurmctld")
    finally:
        site.slurm.root("kill", "-CONT", controller)


def test_faults_of_the_configuration_the_spool_and_cgroups(site):
    verdict = site.doctor(config="[sample]\nintervall = 1s\n").expect(
        "configuration", "broken", "doctor.conf:2"
    )
    assert verdict.states("spool") == {"unchecked"} and verdict.states("agent") == {"ok"}
    site.doctor(config="[slurm]\nconf = /nowhere\n").expect("scheduler", "broken", "/nowhere")

    conf = site.slurm.directory / "changed.conf"
    lines = (site.slurm.directory / "etc/slurm.conf").read_text().splitlines()
    kept = [line for line in lines if "cgroup" not in line and "StateSaveLocation" not in line]
    conf.write_text("\n".join([*kept, "StateSaveLocation=/nowhere", "ProctrackType=proctrack/linuxproc\n"]))
    verdict = site.doctor(config=f"[slurm]\nconf = {conf}\n")
    verdict.expect("spool", "broken", "job scripts from /nowhere", "StateSaveLocation")
    verdict.expect("cgroups", "broken", "no cgroups", "ProctrackType=proctrack/cgroup")
    hidden = after("mount -t tmpfs none /sys/fs/cgroup")
    site.doctor(prefix=hidden).expect("cgroups", "broken", "is no cgroup file system", "mount it")


def test_a_failing_mount(site):
    need(Path("/dev/fuse").exists(), "FUSE")
    with SlowMount(site.slurm) as mount:
        mount.set("error", errno.ESTALE)
        site.doctor().expect("mounts", "broken", f"{mount.path}: it is failing", "its server")


def test_faults_of_bpf(site):
    hidden = after("mount -t tmpfs none /sys/kernel/btf")
    config = f"[capture]\ndrop_directory = {site.slurm.directory}/drop\n"
    with site.slurm.agent("--node", "node1", data="blind", config=config, prefix=hidden) as agent:
        site.doctor(data="blind").expect("bpf", "warning", "needs a kernel with BTF", "on a kernel with BTF")
        Path(f"{agent.store.path}.conf").write_text(config)
        site.doctor(data="blind").expect("configuration", "warning", "has changed since", "reload it")
    verdict = site.doctor("--node", 300 * "n", data="none", config="[capture]\nsource = bpf\n")
    verdict.expect("bpf", "broken", "the agent cannot start", "a name of under")


@pytest.mark.parametrize(
    "token, summary, advice",
    [
        ("wrong-0123456789abcdef", "the token is missing or wrong", "from the server's token file"),
        (NODE_TOKEN, "role=node, which holds up", "a token with no role"),
        (OTHER_TOKEN, "only the cluster other", "its own cluster's token"),
    ],
)
def test_a_wrong_token(site, token, summary, advice):
    path = write_private(site.slurm.directory / "tried.token", token)
    site.doctor("--token-file", path).expect("server", "broken", summary, advice)


def test_the_sites_token_goes_to_no_other_server(site):
    other = site.server.url.replace("127.0.0.1", "localhost")
    prefix = ["env", f"JOBTRAIL_DATA={site.agent.store.path}"]
    inside(site.slurm, "--server", other, prefix=prefix).expect("server", "ok", "no token was tried")


def test_a_jobs_way_through_a_server_that_is_down(site):
    job = site.slurm.submit("#!/bin/sh\n/bin/true\n", "--hold")
    wait_for(lambda: site.doctor(job).says("job", "ok", "still pending"), "the job to be pending")
    assert site.server.stop() == 0
    try:
        site.slurm.root("scontrol", "release", job)
        waiting = ("journal", "broken", "of the job wait", "what holds them up")
        wait_for(lambda: site.doctor(job).says(*waiting), "the job's records to wait")
        verdict = site.doctor().expect("server", "broken", "no answer from", "jobtrail-server runs")
        verdict.expect("sinks", "broken", "wait").expect("clock", "unchecked", "")
        assert site.doctor("99999").states("journal") == set()
        site.doctor(data="server").expect("agent", "broken", "no server runs", "start jobtrail-server")
    finally:
        site.server.start()
    site.server.store.wait_recorded(job)
    site.await_sound()
    assert site.doctor(job).expect("nodes", "ok", "1 node").complaints == []


def test_someone_elses_job_looks_like_no_job(site):
    job = site.slurm.root("sbatch", "--parsable", "--hold", "--wrap=true", "-o/dev/null").stdout.strip()
    site.server.store.wait(job, lambda shown: shown["uid"] == 0, "to be root's")
    seen = [site.doctor(each, config=site.client, prefix=site.as_alice).lines for each in (job, "99999")]
    assert json.dumps(seen[0]).replace(f"job {job}", "job 99999") == json.dumps(seen[1])


def test_a_wrong_clock_and_a_spare_server_that_is_down(site):
    def tell_time(behind_seconds):
        query = f"cluster=elsewhere&scheduler-time-us={now_us() - behind_seconds * SECOND}"
        url = f"{site.server.url}{RECORDS}?{query}"
        site.slurm.root("curl", "-sf", "-H", f"Authorization: Bearer {TOKEN}", "-d", "", url)

    tell_time(600)
    conf = site.slurm.directory / "elsewhere.conf"
    conf.write_text("ClusterName=elsewhere\nSlurmctldHost=other\nProctrackType=proctrack/cgroup\n")
    token = write_private(site.slurm.directory / "tried.token", TOKEN)
    config = f"[client]\nurl = http://127.0.0.1:1, {site.server.url}\n"
    config += f"[slurm]\nconf = {conf}\n[capture]\nsource = procfs\n"
    verdict = site.doctor("--token-file", token, data="none", config=config)
    verdict.expect("clock", "broken", "ahead of the cluster's", "NTP")
    verdict.expect("server", "warning", "127.0.0.1:1").expect("server", "ok", "takes this host's token")


def test_faults_of_the_journal_the_sinks_and_the_store(root, tmp_path):
    data, start = tmp_path / "data", now_us() - 600 * SECOND
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        config = f"[sink.store]\ntype = store\n[sink.far]\ntype = elasticsearch\nurl = {url}\n"
        feed_journal(data, whole_job(1, start))
        with Agent(data, config=config) as agent:
            agent.store.wait_recorded(1)
            verdict = doctor("--data", data).expect("sinks", "broken", f"no answer from {url}", "[sink.far]")
            verdict.expect("sinks", "ok", "store: ").expect("journal", "ok", "it holds").expect(
                "store", "ok", ""
            )
            agent.stop(signal.SIGKILL)

    small = tmp_path / "small"
    small.mkdir()
    full = after(f"mount -t tmpfs -o size=512K none {small} && cp -r {data}/journal {small}")
    doctor("--data", small, prefix=full).expect("journal", "broken", "is full", "make room")
    frozen = after(f"mount --bind -o ro {data} {data}")
    doctor("--data", data, prefix=frozen).expect("journal", "broken", "read-only", "mount it for writing")
    for path in data.glob("store.sqlite*"):
        path.write_text(200 * "no store")
    (data / "journal" / "format").write_text("jobtrail journal 99\n")
    verdict = doctor("--data", data).expect("journal", "broken", "a format that", "the release that wrote it")
    assert verdict.states("store") == {"broken"}


def test_each_reason_that_a_job_lacks_data(tmp_path):
    start = now_us() - 3 * 86400 * SECOND
    word = {"nodes": ["node1"], "scheduler_state": "COMPLETED"}

    def states(job, **more):
        return [{**record, **word, **more} for record in scheduler_records(job, start)[1:]]

    config = "[filter.sort]\naction = skip\npath = ^/usr/bin/sort\n[retention]\nprocesses = 1d\n"
    with Server(
        tmp_path / "data",
        config + "[server]\nsilent_after = 1s\n[sample]\ninterval = 1s\n",
        socket_path=tmp_path / "s",
    ) as server:
        late = {**node_records(4, start)[0], "kind": "gap", "run": 1, "cause": "agent-late", "count": 1}
        records = [*states(1), *states(2, nodes=["node1", "node2"]), *node_records(2, start)]
        records += [*node_records(3, start), *states(4), *node_records(4, start), late]
        records += [*states(5), *node_records(5, start, ended=False)]
        assert server.post(records, query="?node=node1").status == 200
        server.store.wait(5, lambda shown: shown["hosts"] and shown["hosts"][0]["ended"], "to be closed")
        server.store.cli("prune", "--config", server.config_file)

        def ask(job):
            return doctor(job, "--server", f"unix:{server.socket_path}")

        ask(1).expect("nodes", "broken", "no agent has reported from node1", "doctor on the node")
        wait_for(lambda: ask(1).says("nodes", "broken", "last heard from its agent"), "node1 to be silent")
        ask(2).expect("nodes", "broken", "reported from node2", "if the job ran anything there")
        ask(3).expect("job", "warning", "its scheduler has said nothing", "the scheduler's host")
        verdict = ask(4).expect("gap", "broken", "agent-late", "start the agent before")
        verdict.expect("gap", "warning", "-filtered", "[filter.NAME]")
        verdict.expect("gap", "warning", "processes-expired", "[retention]")
        ask(5).expect("gap", "broken", "node-silent", "doctor on the node")
        ask(6).expect("job", "broken", "has no job 6", "[retention]")
        doctor("--data", server.store.path).expect("server", "warning", "1 of 1 agents are silent")


def test_an_imported_job_is_no_nodes_fault(tmp_path):
    log = tmp_path / "20240102"
    log.write_text(
        "01/02/2024 10:01:00;E;7.head;user=alice group=alice jobname=old queue=batch ctime=1704189000 "
        "qtime=1704189000 start=1704189600 exec_host=n1/0 end=1704189660 Exit_status=0 "
        "resources_used.cput=00:00:50\n"
    )
    run(BUILD / "bin" / "jobtrail", "--data", tmp_path / "data", "import", "pbs", "--cluster=old", log)
    verdict = doctor("7", "--data", tmp_path / "data").expect("gap", "warning", "imported", "no agent saw")
    assert verdict.states("nodes") == set()


def assert_sound(driver):
    with driver.cluster.agent(config=driver.config, data="sound") as agent:
        verdict = inside(driver.cluster, "--data", agent.store.path)
    assert verdict.complaints == []
    verdict.expect("scheduler", "ok", "the controller and a compute node").expect("spool", "ok", "")


OTHERS = [
    kind for kind in all_drivers() if kind.scheduler not in ("slurm", Classic.scheduler, OpenPbs.scheduler)
]


@pytest.mark.parametrize("kind", OTHERS, ids=lambda kind: kind.label)
def test_the_other_schedulers_are_found_sound(bpf, kind):
    with closing(kind()) as driver:
        assert_sound(driver)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [Classic, OpenPbs], ids=lambda kind: kind.label)
def test_a_nodes_token_costs_only_its_spool_and_the_scheduler_is_sound(bpf, kind):
    with closing(kind()) as driver, serve(driver.cluster) as server:
        cluster = driver.cluster
        agent = cluster.agent("--node", "node1", *server.agent_options(NODE_TOKEN), config=PROMPT)
        job = driver.submit(
            Request("job", f"#!/bin/sh\n{cluster.bin}/act await={cluster.home}/go\n".encode())
        )
        wait_for(lambda: "left out records" in server.log, "the script to be refused")
        (cluster.home / "go").touch()
        server.store.wait(job, lambda shown: shown["hosts"] and shown["hosts"][0]["ended"], "to be reported")
        inside(cluster, job, "--data", server.store.path).expect("gap", "broken", "token-refused", "no role")
        inside(cluster, "--data", agent.store.path).expect(
            "server", "broken", "node's spool are left out", "no role"
        )
        inside(cluster, "--data", server.store.path).expect("server", "warning", "has left out", "no role")
        assert agent.stop() == 0
        assert_sound(driver)
