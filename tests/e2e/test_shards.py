"""Two servers on one ClickHouse cluster, while servers, shards and replicas are killed."""

import ctypes
import signal
from contextlib import ExitStack

import pytest

from clickhouse import ZOOKEEPER, ClickHouse
from conftest import need, need_programs
from harness import ALICE_UID, BUILD, Cluster, Store, run, wait_for
from job_streams import SECOND, node_records, now_us, scheduler_records, whole_job
from servers import Server, write_private
from test_server_faults import runs_in
from visitors import SESSION, Visitor, link_for

DAY = 86400 * SECOND
LAG = 'sink_lag_bytes{sink="store"}'
AGENT = "[client]\ninterval = 200ms\n[sample]\ninterval = 1s\n[slurm]\npoll_interval = 500ms\n"
pytestmark = pytest.mark.slow


class SharedStore(Store):
    """`path` is a configuration file with [store]."""

    def cli(self, *arguments, **options):
        return run(BUILD / "bin" / "jobtrail", "--config", self.path, *arguments, **options)


class Centre(ExitStack):
    def __init__(self, directory, more="", **layout):
        super().__init__()
        with ExitStack() as started:
            need_programs("clickhouse-server")
            self.house = started.enter_context(ClickHouse(directory / "house", **layout))
            self.store = SharedStore(write_private(directory / "store.conf", self.house.section()))
            key = write_private(directory / "key", "k" * 32)
            config = f"{self.house.section()}[web]\nsession_key_file = {key}\n{more}"
            self.servers = [started.enter_context(Server(directory / "a", config))]
            wait_for(lambda: self.store.cli("jobs", check=False).returncode == 0, "the tables")
            self.servers.append(started.enter_context(Server(directory / "b", config)))
            self.push(started.pop_all())

    def settle(self):
        for server in self.servers:
            server.settle()


def enter(network):
    assert ctypes.CDLL(None).setns(network.fileno(), 0) == 0


@pytest.fixture
def in_slurm(bpf):
    """Slurm, whose network this thread and its children share for the length of the test."""
    need_programs("slurmctld", "slurmd", "munged", "ip")
    with Cluster() as cluster, open("/proc/thread-self/ns/net") as own:
        with open(f"/proc/{cluster.prefix[1].removeprefix('--target=')}/ns/net") as network:
            enter(network)
        try:
            yield cluster
        finally:
            enter(own)


def count_records(server):
    return sum(count for name, count in server.metrics().items() if name.startswith("records_total"))


def test_slurm_jobs_and_a_browser_outlive_a_server(in_slurm):
    cluster = in_slurm
    munge = f"munge_socket = {cluster.directory}/run/munge.sock\n"
    with Centre(cluster.directory, f"[access]\nclusters = test\n{munge}", shards=2) as centre:
        first, second = centre.servers
        cluster.agent("--server", f"{first.url},{second.url}", *first.agent_options()[2:], config=AGENT)
        script = "#!/bin/sh\n/bin/true\nuntil [ -e go ]; do sleep 0.2; done\n/bin/true\n"
        jobs = [cluster.submit(script)]
        centre.store.wait(jobs[0], lambda shown: runs_in(shown) == 1, "to run")
        (cluster.directory / "client.conf").write_text(f"[client]\n{munge}")
        options = ("--server", first.url, "--config", cluster.directory / "client.conf")
        link = link_for(ALICE_UID, cluster.bin, *options)
        visitor = Visitor(link, first).sign_in()
        assert len(visitor.jobs()) == 1
        assert b"the link has been used" in Visitor(link, second).begin().body

        used = max(centre.servers, key=count_records)
        used.stop(signal.SIGKILL)
        (cluster.home / "go").touch()
        jobs += [cluster.submit(script) for _ in range(3)]
        centre.store.wait_recorded(jobs[-1])
        used.start()

        for job in jobs:
            centre.store.wait(job, lambda shown: runs_in(shown) >= 2, "to be whole")
            shown = centre.store.wait_recorded(job)
            assert (shown["state"], shown["uid"], runs_in(shown)) == ("completed", ALICE_UID, 2)
            assert len(shown["hosts"]) == 1 and centre.store.cli("script", job).stdout == script
        assert sorted(job["id"] for job in centre.store.ask("jobs")) == jobs
        for node in centre.house.nodes:
            assert int(node.query("SELECT uniqExact(id) FROM jobtrail.jobs_shard")) in range(1, len(jobs))
        for visitor.server in centre.servers:
            assert visitor.jobs() == {f"{shown['cluster']}/{job}" for job in jobs}

        centre.house.nodes[1].kill()
        assert visitor.request(f"{SESSION}/end", method="POST").status == 500
        centre.house.nodes[1].start()
        assert visitor.request(f"{SESSION}/end", method="POST").status == 200
        for visitor.server in centre.servers:
            assert b"the session is over" in visitor.request("/api/v1/jobs").body
            assert not (visitor.server.store.path / "sessions.json").exists()


def make_batches(count, jobs_in_each=4):
    """Each has the second half of some jobs, and the first half of the next ones."""
    start_us = now_us() - 7200 * SECOND
    batches = [[] for _ in range(count + 1)]
    for job in range(count * jobs_in_each):
        records = whole_job(job + 1, start_us + job * SECOND)
        records.sort(key=lambda record: record["time_us"])
        batches[job // jobs_in_each] += records[:12]
        batches[job // jobs_in_each + 1] += records[12:]
    return batches


def answers(store):
    jobs = store.ask("jobs", "--all-attempts", "--limit", 1000)
    details = [store.ask(name, job["id"]) for job in jobs[::5] for name in ("procs", "metrics")]
    return jobs, store.ask("report", "software"), details


class Load:
    """Sends batches to each server in turn, and all of them to one on SQLite."""

    def __init__(self, centre, directory, count):
        self.centre, self.batches, self.sent = centre, make_batches(count), 0
        with Server(directory / "calm") as calm:
            assert calm.post([record for batch in self.batches for record in batch]).status == 200
            calm.settle_findings()
        self.expected = answers(calm.store)
        assert len(self.expected[0]) == 4 * count

    def send(self, count, again=0):
        """An agent sends a batch again, to the other server, if it got no answer."""
        for number in range(self.sent - again, self.sent + count):
            server = self.centre.servers[(number + again) % 2]
            assert server.post(self.batches[number]).status == 200
        self.sent += count

    def finish(self):
        self.send(len(self.batches) - self.sent, again=1)
        self.centre.settle()
        listing = ("jobs", "--all-attempts", "--limit", 1000)
        wait_for(lambda: self.centre.store.ask(*listing) == self.expected[0], "the jobs to be assessed")
        assert answers(self.centre.store) == self.expected


def wait_until_held_up(servers):
    for server in servers:
        wait_for(lambda: "ClickHouse" in server.log, "the server to miss ClickHouse")
        assert server.metrics()[LAG] > 0


def test_a_killed_server_or_shard_loses_and_doubles_nothing(tmp_path):
    with Centre(tmp_path, shards=2) as centre:
        load, shard = Load(centre, tmp_path, 8), centre.house.nodes[1]
        load.send(2)
        centre.servers[1].stop(signal.SIGKILL)
        centre.servers[1].start()
        load.send(2, again=1)
        shard.kill()
        load.send(2)
        wait_until_held_up(centre.servers)
        for question in (("jobs",), ("report", "software"), ("search", "sh")):
            result = centre.store.cli("--json", *question, check=False)
            assert (result.returncode, result.stdout) == (1, "")
            assert "check that every shard is up" in result.stderr
        centre.servers[0].stop(signal.SIGKILL)
        shard.start()
        centre.servers[0].start()
        load.finish()


@pytest.fixture(scope="module")
def replicated(tmp_path_factory):
    need(ZOOKEEPER.exists(), "ZooKeeper")
    with Centre(tmp_path_factory.mktemp("replicated"), replicas=2) as centre:
        yield centre


def count_on_each(house, tables, condition):
    """Also what is hidden or buried. One number for each node."""
    rows = " UNION ALL ".join(f"SELECT {text} AS text FROM jobtrail.{table}_shard" for table, text in tables)
    return [int(node.query(f"SELECT count() FROM ({rows}) WHERE {condition}")) for node in house.nodes]


@pytest.mark.xdist_group("replicated")
def test_replicas_free_what_has_expired_and_erase_a_user(replicated, tmp_path):
    house, store = replicated.house, replicated.store
    tables = [("records", "finalizeAggregation(value)"), ("jobs", "programs"), ("software_days", "programs")]
    for job, age in [(901, 100 * DAY), (902, DAY)]:
        records = scheduler_records(job, now_us() - age, uid=7, script=f"script-of-{job}")
        records += node_records(job, now_us() - age, uid=7)
        assert replicated.servers[0].post(records).status == 200
    replicated.settle()
    assert all(count_on_each(house, tables, "text LIKE '%script-of-901%'"))

    SharedStore(write_private(tmp_path / "prune", f"{house.section()}[retention]\njobs = 30d\n")).cli("prune")
    pending = "SELECT count() FROM system.mutations WHERE NOT is_done"
    wait_for(lambda: not any(count_on_each(house, tables, "text LIKE '%script-of-901%'")), "the room")
    wait_for(lambda: all(node.query(pending) == "0" for node in house.nodes), "the deletions to end")
    assert [job["id"] for job in store.ask("jobs")] == ["902"]
    assert store.cli("script", 902).stdout == "script-of-902"

    traces = "text LIKE '%script-of%' OR text LIKE '%/apps/solver%'"
    assert all(count_on_each(house, tables[2:], traces))
    store.cli("erase", "--user", 7, "--yes")
    assert count_on_each(house, tables, traces) == [0, 0]
    assert store.ask("jobs") == []


@pytest.mark.xdist_group("replicated")
def test_a_killed_replica_loses_and_doubles_nothing(replicated, tmp_path):
    load, replicas = Load(replicated, tmp_path, 2), replicated.house.nodes
    load.send(1)
    replicas[0].kill()
    load.send(1)
    replicas[0].start()
    load.finish()
    replicas[0].kill()
    assert answers(replicated.store) == load.expected
