"""One real job in InfluxDB, VictoriaMetrics and Prometheus: from an agent alone, through the server, and from
Slurm's own plugin."""

import json
import os
import re
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

import harness
import services
import slurm_profile
from conftest import need, need_programs
from fake_node import GIB, GpuNode
from harness import wait_for
from recorded import FAST, MIB, await_file, job_output
from servers import Server, feed_journal

pytestmark = pytest.mark.slow

NAME = b'a b,c="d"\\e \xff\xc3\xa9'
SECRET = "hunter2hunter2"
PORTS = {"alone": 7789, "server": 7790}
each_way = pytest.mark.parametrize("way", PORTS)


def sinks(way):
    influxdb = "type = influxdb\nflush_interval = 500ms\nurl = http://127.0.0.1"
    return f"""
        [sink.plugin]\n{influxdb}:8086\ndatabase = {way}\nretention_policy = autogen
        [sink.grouped]\n{influxdb}:8086\ndatabase = {way}_grouped\ndialect = grouped\nrecords = all
        [sink.victoria]\n{influxdb}:8428/?extra_label=way={way}\norg = hpc\nbucket = jobs
        [sink.prometheus]\ntype = prometheus\nlisten = 127.0.0.1:{PORTS[way]}
        """


def count_up(node, count):
    """Sets each of the node's counters to a multiple of `count`."""
    node.write("sys/class/powercap/intel-rapl:0/energy_uj", count * 10**7)
    for port in 1, 2:
        for name in "rcv_data", "xmit_data", "rcv_packets", "xmit_packets":
            node.write(
                f"sys/class/infiniband/mlx5_0/ports/{port}/counters/port_{name}", count * port * MIB // 4
            )
    lines = [f"{name}_bytes {count} samples [bytes] 1 9 {count * MIB}" for name in ("read", "write")]
    node.write(
        "sys/kernel/debug/lustre/llite/scratch-ffff8800/stats",
        "\n".join(["snapshot_time 1.5 secs.nsecs", *lines]),
    )
    node.write(
        "proc/self/mountstats",
        f"device s:/h mounted on /home with fstype nfs4 statvers=1.1\n\tbytes:\t{count} {count} 0 0 0 0 0 0",
    )


def make_node(path):
    path.mkdir()
    node = GpuNode(path)
    node.write("sys/class/powercap/intel-rapl:0/name", "package-0")
    node.write("sys/class/powercap/intel-rapl:0/max_energy_range_uj", 2**38)
    node.write("proc/fs/nfsfs/servers", "")
    (path / "proc/stat").symlink_to("/proc/stat")
    count_up(node, 1)
    return node


def start_programs(stack, cluster, network, node):
    now_us = int(time.time() * 10**6)
    slow_mount = {
        "kind": "mount_health",
        "cluster": "test",
        "node": "node1",
        "path": "/home",
        "state": "slow",
    }
    slow_mount.update(time_us=now_us, since_us=now_us, latency_us=2 * 10**6, worst_latency_us=3 * 10**6)
    for data in "alone", "sender":
        (cluster.directory / data).mkdir()
        feed_journal(cluster.directory / data, [slow_mount])
    server = stack.enter_context(Server(cluster.directory / "server", sinks("server"), prefix=network.prefix))
    config = FAST + "task_interval = 1s\n" + node.config
    alone = cluster.agent(data="alone", config=config + sinks("alone") + "[sink.store]\ntype = store\n")
    sender = cluster.agent(
        *server.agent_options(), data="sender", config=config + "[client]\ninterval = 200ms\n"
    )
    return {"alone": alone, "server": server, "sender": sender}


def run_job(site, cluster, node):
    """The tasks rest before and after their work, so that all of it lies between the plugin's samples."""
    script = f"""#!/bin/sh
        PATH={cluster.bin}:$PATH
        export API_TOKEN={SECRET} PLAIN={SECRET}
        exec 3<{node.root}/dev/nvidiactl; echo $$; touch started
        srun -O -n2 sh -c '
            n=$((SLURM_PROCID + 1))
            exec act nap=2500 exec=$(command -v toil) pages$n $((n * 300)) \\
                act hold=$((n * 60)) burn=$((n * 600)) write=$((n * 100)) touch=done$n await=go nap=2500'
        """
    site.job = cluster.submit(script, b"--job-name=" + NAME, f"--export=ALL,GIVEN={SECRET}")
    await_file(cluster, "started")
    pid = int(job_output(cluster, site.job))
    node.script(*(f"compute {index} pid={pid} memory={GIB}" for index in (0, 1)))
    for count, name in enumerate(["done1", "done2"], 2):
        await_file(cluster, name)
        count_up(node, count)
    for query in (
        "increase(jobtrail_node_nfs_read_bytes_total[1m]) >= 0",
        "jobtrail_job_gpu_power_watts > 100",
    ):
        wait_for(lambda: len(site.prometheus.query(query)) == len(PORTS), query)
    site.pages = {way: site.network.request(port, "/metrics").body for way, port in PORTS.items()}
    count_up(node, 5)
    (cluster.home / "go").touch()
    for way in PORTS:
        site.programs[way].store.wait_recorded(site.job)
        ended = f"SELECT ended_us FROM jobtrail_node_totals WHERE job = '{site.job}'"
        wait_for(lambda: site.influxdb.query(ended, f"{way}_grouped"), "the job's end in InfluxDB")


@pytest.fixture(scope="module")
def site():
    need(os.geteuid() == 0 and Path("/sys/kernel/btf/vmlinux").exists(), "root, and a kernel with BTF")
    need_programs("slurmctld", "slurmd", "munged", "ip", *services.PROGRAMS)
    need(slurm_profile.is_installed(), "Slurm's InfluxDB plugin")
    with ExitStack() as stack:
        enter = stack.enter_context
        cluster = enter(harness.Cluster(conf="JobAcctGatherType=jobacct_gather/linux\n" + slurm_profile.CONF))
        network = enter(services.Network(cluster))
        site = SimpleNamespace(network=network, start=int(time.time()))
        site.influxdb = enter(services.InfluxDB(network, cluster.directory))
        site.victoria = enter(services.VictoriaMetrics(network, cluster.directory))
        site.prometheus = enter(services.Prometheus(network, cluster.directory, *PORTS.values()))
        for service in site.influxdb, site.victoria, site.prometheus:
            service.await_ready()
        for database in "slurm", *PORTS, *(f"{way}_grouped" for way in PORTS):
            site.influxdb.query(f"CREATE DATABASE {database}")
        node = make_node(cluster.directory / "node")
        site.programs = start_programs(stack, cluster, network, node)
        run_job(site, cluster, node)
        site.end = int(time.time()) + 1
        yield site


def arrives(read, expected):
    """Waits until `read` gives that, since each sink has its own pace."""
    try:
        wait_for(lambda: read() == expected, "the points", timeout=20)
    except AssertionError:
        assert read() == expected


@each_way
def test_one_query_gives_the_same_series_from_slurms_plugin_and_from_jobtrail(site, way):
    def ask(database):
        """In the extern step, Slurm samples its own `sleep`."""
        tasks = f"job = '{site.job}' AND step != '-4'"
        reductions = {
            "sum": "CPUTime, ReadMB, WriteMB",
            "max": "RSS, VMSize, Pages",
            "count": "CPUUtilization, CPUFrequency",
        }
        rows = site.influxdb.query(
            ";".join(
                f"SELECT {how}(value) AS value FROM {names} WHERE {tasks} GROUP BY *"
                for how, names in reductions.items()
            ),
            database,
        )
        return {
            tuple(sorted((tag, row[tag]) for tag in row.keys() - {"time", "value"})): row["value"]
            for row in rows
        }

    theirs = ask("slurm")
    assert len(theirs) == 3 * 8
    arrives(lambda: ask(way).keys(), theirs.keys())

    def figures(series):
        wanted = "CPUTime", "ReadMB", "WriteMB", "RSS", "Pages"
        return {
            key: value
            for key, value in series.items()
            if ("step", "0") in key and dict(key)["measurement"] in wanted
        }

    arrives(lambda: figures(ask(way)), pytest.approx(figures(theirs), rel=0.05, abs=0.05))
    types = "SHOW FIELD KEYS FROM CPUTime, RSS, Pages"
    assert site.influxdb.query(types, way) == site.influxdb.query(types, "slurm")


@each_way
def test_the_nodes_figures_and_the_gpus_have_the_plugins_names(site, way):
    def read():
        sums = (
            "SELECT sum(value) AS value FROM InMB, PacketsOut, ReadMB, Writes WHERE step = '-4' GROUP BY task"
        )
        peaks = "SELECT max(value) AS value FROM GPUMemMB, GPUUtilization, GPU0Power, GPU1Power GROUP BY task"
        return {
            (row["measurement"], row["task"]): row["value"]
            for row in site.influxdb.query(f"{sums};{peaks}", way)
        }

    gpus = {
        ("GPUMemMB", "0"): 2048,
        ("GPUUtilization", "0"): 83,
        ("GPU0Power", "Energy"): 250,
        ("GPU1Power", "Energy"): 60,
    }
    traffic = {
        ("InMB", "Network"): 12,
        ("PacketsOut", "Network"): 3 * MIB,
        ("ReadMB", "Filesystem"): 4,
        ("Writes", "Filesystem"): 4,
    }
    arrives(read, {**gpus, **traffic})
    assert site.influxdb.query("SELECT max(value) FROM Power WHERE task = 'Energy'", way)[0]["max"] > 0


@each_way
def test_every_sample_of_the_store_is_in_influxdb_and_victoriametrics_once(site, way):
    samples = site.programs[way].store.ask("metrics", site.job, "--step", "0", "--task", "1")
    used = [sample["cpu_seconds"] for sample in samples]
    growths = pytest.approx([after - before for before, after in zip(used, used[1:])], abs=0.006)
    assert len(used) > 4 and used[-1] > 1

    def values(rows, name="value"):
        return [row[name] for row in rows]

    task = "WHERE step = '0' AND task = '1'"
    arrives(lambda: values(site.influxdb.query(f"SELECT value FROM CPUTime {task}", way)), growths)
    arrives(lambda: values(site.victoria.export(f'CPUTime_value{{way="{way}",step="0",task="1"}}')), growths)
    assert (
        values(site.influxdb.query(f"SELECT CPUTime FROM task {task}", f"{way}_grouped"), "CPUTime")
        == growths
    )
    own = site.influxdb.query(f"SELECT cpu_us FROM jobtrail_task {task}", f"{way}_grouped")
    assert values(own, "cpu_us") == pytest.approx([seconds * 10**6 for seconds in used], abs=1000)


@each_way
def test_prometheus_has_the_job_while_it_runs_and_no_longer(site, way):
    harness.run("promtool", "check", "metrics", input=site.pages[way], text=False)
    here = f'instance="127.0.0.1:{PORTS[way]}"'
    [written] = site.prometheus.query(
        f'max_over_time(jobtrail_job_all_write_bytes_total{{{here},job_id="{site.job}"}}[1h])'
    )
    assert float(written["value"][1]) == pytest.approx(300 * MIB, rel=0.05)
    [info] = site.prometheus.query(f'max_over_time(jobtrail_job_info{{{here},user="alice",uid="4242"}}[1h])')
    assert info["metric"]["name"] == 'a b,c="d"%5Ce %FFé'
    arrives(lambda: site.prometheus.query(f'{{{here},job_id="{site.job}"}}'), [])
    assert site.prometheus.query(f"up{{{here}}} == 1")


@each_way
def test_a_jobs_name_arrives_as_text_and_its_secrets_nowhere(site, way):
    rows = site.influxdb.query("SELECT * FROM /.*/", f"{way}_grouped")
    assert {row["name"] for row in rows if row.get("name")} == {'a b,c="d"\\e \\xffé'}
    everything = (
        rows,
        site.influxdb.query("SELECT * FROM /.*/", way),
        site.victoria.export('{way!=""}'),
        site.pages,
    )
    assert (
        all(everything) and SECRET not in f"{everything}{[program.log for program in site.programs.values()]}"
    )


def test_an_agent_without_these_sinks_loads_no_http_server(site):
    maps = {name: Path(f"/proc/{site.programs[name].pid}/maps").read_text() for name in ("alone", "sender")}
    assert "libmicrohttpd" in maps["alone"] and "libmicrohttpd" not in maps["sender"]


class Grafana:
    """Fills in variables and macros as Grafana does, and returns the values that a query gives."""

    def __init__(self, site, kind):
        self.site, self.kind = site, kind
        span = f"time >= {site.start}s and time <= {site.end}s"
        self.variables = {"timeFilter": span, "__interval": "2s", "__rate_interval": "4s", "__range": "1h"}

    def ask(self, query, instant=False):
        query = re.sub(r"\$(\w+)", lambda match: self.variables[match[1]], query)
        if self.kind == "influxdb":
            rows = self.site.influxdb.query(query, "alone_grouped")
            return [value for *_, value in map(dict.values, rows) if value is not None]
        if labels := re.fullmatch(r"label_values\((.+), (\w+)\)", query):
            series = self.site.prometheus.query(labels[1], self.site.start, self.site.end)
            return [each["metric"][labels[2]] for each in series]
        span = () if instant else (self.site.start, self.site.end)
        return self.site.prometheus.query(query, *span)


@pytest.mark.parametrize("kind", ["influxdb", "prometheus"])
@pytest.mark.parametrize("subject", ["job", "cluster", "storage"])
def test_every_query_of_a_dashboard_returns_data(site, kind, subject):
    dashboard = json.loads((harness.ROOT / "share" / "grafana" / f"{kind}-{subject}.json").read_text())
    grafana = Grafana(site, kind)
    source, *variables = dashboard["templating"]["list"]
    assert (source["type"], source["query"]) == ("datasource", kind)
    for variable in variables:
        choices = grafana.ask(variable["query"])
        assert choices, variable["query"]
        grafana.variables[variable["name"]] = variable.get("allValue", choices[0])
    empty = defaultdict(list)
    for panel in dashboard["panels"]:
        assert panel["targets"] and panel["datasource"] == {"type": kind, "uid": "${source}"}
        for target in panel["targets"]:
            if not grafana.ask(target.get("query") or target["expr"], target.get("instant")):
                empty[panel["title"]].append(target["refId"])
    assert dashboard["panels"] and not empty
