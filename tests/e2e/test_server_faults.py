"""Agents and a server under SIGKILL, a cut network and full disks, in namespaces of their own."""

import os
import random
import re
import signal
import subprocess
import time

import pytest

from conftest import need, need_programs
from harness import ALICE_UID, BUILD, CLEAN_ENV, FINAL_STATES, Agent, Cluster, Store, run, wait_for
from job_streams import SECOND, gap_causes, node_records, now_us, scheduler_records
from servers import NODE_TOKEN, TOKEN, Server, feed_journal

SEED = int(os.environ.get("JOBTRAIL_SEED", "1"))
ADDRESS = "127.0.0.9"
HOSTS = ("head", "node1", "node2")
CONFIG = "[client]\ninterval = 200ms\ntimeout = 2s\n[sample]\ninterval = 1s\n[slurm]\npoll_interval = 500ms\n"
RUNS = 20


class InnerStore(Store):
    def __init__(self, path, prefix):
        super().__init__(path)
        self.prefix = prefix

    def cli(self, *arguments, **options):
        return run(*self.prefix, BUILD / "bin" / "jobtrail", "--data", self.path, *arguments, **options)


class Site:
    """A server and three agents, and the faults that can befall them. `prefix` enters their namespaces."""

    def __init__(self, directory, prefix, small_disks):
        self.directory, self.prefix = directory, prefix
        self.configs = dict.fromkeys(HOSTS, CONFIG)
        self.full, self.is_cut = set(), False
        run(*prefix, "sh", "-c", "ip rule add pref 2 lookup local && ip rule del pref 0")
        for name in small_disks:
            (directory / name).mkdir()
            run(*prefix, "mount", "-t", "tmpfs", "-o", "size=16m,mode=700", "tmpfs", directory / name)
        self.server = Server(directory / "server", CONFIG, f"{ADDRESS}:7788", prefix=prefix)
        self.store = InnerStore(directory / "server", prefix)
        self.running = {"server": self.server}
        self.mend()

    def start(self, name):
        """A program may refuse to start on a full disk. It is then started again once there is room."""
        try:
            if name == "server":
                self.server.start()
                self.running[name] = self.server
                return
            options = self.server.agent_options(TOKEN if name == "head" else NODE_TOKEN)
            options += () if name == "head" else ("--node", name)
            self.running[name] = Agent(
                self.directory / name, *options, prefix=self.prefix, config=self.configs[name]
            )
        except AssertionError:
            if name not in self.full:
                raise

    def kill(self, name):
        if program := self.running.pop(name, None):
            assert program.process.poll() is None, program.log
            program.stop(signal.SIGKILL)

    def restart(self, name):
        self.kill(name)
        self.start(name)

    def toggle_network(self):
        self.is_cut = not self.is_cut
        run(
            *self.prefix, "ip", "rule", "add" if self.is_cut else "del", "pref", 1, "to", ADDRESS, "blackhole"
        )

    def toggle_disk(self, name):
        ballast = self.directory / name / "ballast"
        self.full ^= {name}
        if name in self.full:
            assert "No space" in run(*self.prefix, "cp", "/dev/zero", ballast, check=False).stderr
        else:
            run(*self.prefix, "rm", ballast)

    def mend(self):
        for name in list(self.full):
            self.toggle_disk(name)
        if self.is_cut:
            self.toggle_network()
        for name in ("server", *HOSTS):
            if name not in self.running:
                self.start(name)

    def log(self, name):
        return (self.directory / f"{name}.log").read_text()

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        for name, program in self.running.items():
            program.stop(signal.SIGKILL)
            print(name, program.log)


@pytest.fixture
def namespaces(root):
    """The words that enter a network with only loopback, and mounts of its own."""
    need_programs("ip")
    with subprocess.Popen(
        ["unshare", "--net", "--mount", "sh", "-c", "ip link set lo up; echo; read -r _"],
        env=CLEAN_ENV,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as holder:
        assert holder.stdout.readline()
        yield ["/usr/bin/nsenter", f"--target={holder.pid}", "--net", "--mount"]


def everything_in(store, jobs):
    questions = ("show", "procs", "metrics", "script", "env")
    return store.ask("jobs"), [store.ask(question, job) for job in jobs for question in questions]


def make_stream(jobs):
    start_us = now_us() - 3600 * SECOND
    stream = {host: [] for host in HOSTS}
    for job in jobs:
        began_us = start_us + job * SECOND
        stream["head"] += scheduler_records(job, began_us, script=f"#!/bin/sh\necho {job}\n")
        for node in HOSTS[1:]:
            stream[node] += node_records(job, began_us, node, reports=100)
    return stream


@pytest.mark.slow
def test_a_replayed_stream_ends_as_it_would_undisturbed(namespaces, tmp_path):
    draw, jobs, rounds = random.Random(SEED), range(1, 13), 12
    stream = make_stream(jobs)
    with Server(tmp_path / "calm") as calm:
        for host, records in stream.items():
            assert calm.post(records, TOKEN if host == "head" else NODE_TOKEN).status == 200

    with Site(tmp_path, namespaces, ["server"]) as site:

        def feed(host, number):
            size = len(stream[host]) // rounds
            start = number * size
            site.kill(host)
            feed_journal(tmp_path / host, stream[host][start:][:size])
            site.start(host)

        site.toggle_disk("server")
        feed("head", 0)
        wait_for(lambda: "answered 507" in site.log("head"), "the full disk to be refused")
        site.toggle_disk("server")
        site.toggle_network()
        feed("node1", 0)
        wait_for(lambda: "no answer from" in site.log("node1"), "the cut to be felt")
        site.toggle_network()
        steps = [(feed, host, number) for host in HOSTS for number in range(host != "node2", rounds)]
        steps += [(site.restart, "server")] * 12 + [(site.toggle_network,), (site.toggle_disk, "server")] * 4
        draw.shuffle(steps)
        for action, *arguments in steps:
            action(*arguments)
            time.sleep(draw.expovariate(1 / 0.03))
        site.mend()
        assert [site.running[name].stop() for name in (*HOSTS, "server")] == [0] * 4
        assert everything_in(site.store, jobs) == everything_in(calm.store, jobs)
    assert [job["state"] for job in calm.store.ask("jobs")] == ["completed"] * len(jobs)


@pytest.fixture(scope="module")
def cluster_site():
    need(os.geteuid() == 0, "root")
    need(os.path.exists("/sys/kernel/btf/vmlinux"), "a kernel with BTF")
    need_programs("slurmctld", "slurmd", "munged", "ip")
    with Cluster(nodes=2) as cluster, Site(cluster.directory, cluster.prefix, ["server", *HOSTS]) as site:
        yield cluster, site


def runs_in(shown):
    return sum(program["runs"] for program in shown["executables"] if program["path"].endswith("/true"))


def test_a_job_on_two_nodes_is_one_record_and_visible_while_it_runs(cluster_site):
    cluster, site = cluster_site
    script = "#!/bin/sh\nsrun sh -c '/bin/true; until [ -e go ]; do sleep 0.2; done'\n"
    job = cluster.submit(script, "--nodes=2")
    site.store.wait(job, lambda shown: shown["state"] == "running" and runs_in(shown) == 2, "to run on both")
    (cluster.home / "go").touch()
    shown = site.store.wait_recorded(job)
    assert (shown["state"], shown["uid"], runs_in(shown)) == ("completed", ALICE_UID, 2)
    assert [host["node"] for host in shown["hosts"]] == shown["nodes"] == ["node1", "node2"]
    assert [listed["id"] for listed in site.store.ask("jobs")].count(job) == 1
    assert site.store.cli("script", job).stdout == script


@pytest.mark.slow
def test_no_live_job_or_script_is_missing_and_every_difference_has_its_gap(cluster_site):
    cluster, site = cluster_site
    draw, scripts = random.Random(SEED), {}
    # Else the controller's agent, which is on the nodes' machine, would make up for what theirs miss.
    blind = cluster.directory / "etc" / "blind.conf"
    blind.write_text(
        re.sub(r".*/cgroup\n", "", blind.with_name("slurm.conf").read_text())
        + "ProctrackType=proctrack/pgid\n"
    )
    site.configs["head"] += f"[slurm]\nconf = {blind}\n"
    site.restart("head")
    assert "no cgroups to record" in site.log("head")

    def submit():
        script = f"#!/bin/sh\n# {draw.random()}\nfor _ in $(seq {RUNS}); do /bin/true; sleep 0.1; done\n"
        scripts[cluster.submit(script, f"--nodelist=node{1 + len(scripts) % 2}")] = script

    steps = [(submit,)] * 6 + [(site.restart, "server")] * 2 + [(site.toggle_network,)] * 2
    steps += [
        (action, name)
        for action in (site.restart, site.toggle_disk, site.toggle_disk)
        for name in ("server", *HOSTS)
    ]
    draw.shuffle(steps)
    for action, *arguments in [(submit,), (submit,), *steps]:
        action(*arguments)
        time.sleep(draw.expovariate(1 / 0.15))
    site.mend()

    def accounted_for(shown):
        whole = runs_in(shown) == RUNS and all(host["ended"] for host in shown["hosts"])
        losses = {"agent-down", "agent-late", "journal-unwritten", "nodes-not-recorded", "node-ends-missed"}
        return shown["state"] in FINAL_STATES and (whole or gap_causes(shown) & losses)

    for job, script in scripts.items():
        shown = site.store.wait(job, accounted_for, "to be whole, or to have its gap")
        assert (shown["state"], shown["uid"]) == ("completed", ALICE_UID) and runs_in(shown) <= RUNS
        wait_for(lambda: site.store.cli("script", job, check=False).stdout == script, f"job {job}'s script")
    assert sorted(job["id"] for job in site.store.ask("jobs") if job["id"] in scripts) == sorted(scripts)
