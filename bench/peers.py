#!/usr/bin/python3
"""Gives the same samples to jobtrail-server, InfluxDB and VictoriaMetrics, and compares CPU time and disk.

Each has one core, and its default settings. jobtrail gets what agents send: a compressed batch from each
node, and the end of each stay. The others get plain line protocol over one connection, 5,000 lines at a time
and with times in seconds, which suits them best. CPU time includes compaction, and disk is measured after it.
Only jobtrail and InfluxDB have a batch on disk before they answer. Long jobs suit the others better than the
default's: try --nodes 8 --seconds 10800 --life 10800 --speed 600.
"""

import argparse
import json
import socket
import subprocess
import sys
import tempfile
import time
import urllib.parse
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import meters
import replaying

import harness

# Shards that get no writes are otherwise flushed after 10 minutes, and fully compacted after 4 hours.
INFLUX_CONFIG = """reporting-enabled = false
bind-address = "127.0.0.1:{backup_port}"
[meta]
dir = "{data}/meta"
[data]
dir = "{data}/data"
wal-dir = "{data}/wal"
max-series-per-database = 0
max-values-per-tag = 0
cache-snapshot-write-cold-duration = "3s"
compact-full-write-cold-duration = "3s"
[monitor]
store-enabled = false
[http]
bind-address = "127.0.0.1:{port}"
log-enabled = false
"""


@dataclass
class Outcome:
    cpu_seconds: float
    disk_bytes: int
    memory_bytes: int
    samples: int


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def ask(port: int, path: str, **form: str) -> str:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(
        f"http://127.0.0.1:{port}{path}", urllib.parse.urlencode(form).encode() or None
    ) as answer:
        return str(answer.read().decode())


def answers(port: int) -> bool:
    try:
        ask(port, "/ping")
    except OSError:
        return False
    return True


@contextmanager
def running(port: int, *command: str) -> Iterator[int]:
    with subprocess.Popen(
        [*replaying.SERVER_CORE, *command],
        env=harness.CLEAN_ENV,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        try:
            harness.wait_for(lambda: answers(port), f"{command[0]} to start")
            yield process.pid
        finally:
            process.terminate()


def await_rest(pid: int) -> float:
    """Waits until it has used next to no CPU time for five seconds, and returns what it had before those."""
    while True:
        before = meters.cpu_seconds(pid)
        time.sleep(5)
        if meters.cpu_seconds(pid) - before < 0.1:
            return before


def measure_jobtrail(generator: replaying.Generator, data: Path) -> Outcome:
    with replaying.Server(data) as server:
        sent = generator.run(server.port, "samples")
        generator.run(server.port, "samples", "--ending")
        cpu_seconds, memory_bytes = server.await_store(), replaying.peak_memory_bytes(server.pid)
        return Outcome(cpu_seconds, server.check_and_compact(sent), memory_bytes, sent["stored"]["samples"])


def is_compacted(data: Path) -> bool:
    """No log is left, and the files of each shard are of one generation."""
    generations = {(path.parent, path.name.partition("-")[0]) for path in data.rglob("*.tsm")}
    return replaying.disk_bytes(data / "wal") == 0 and len(generations) == len(dict(generations))


def measure_influxdb(generator: replaying.Generator, data: Path) -> Outcome:
    port, config = free_port(), data.with_suffix(".conf")
    config.write_text(INFLUX_CONFIG.format(data=data, port=port, backup_port=free_port()))
    with running(port, "influxd", "-config", str(config)) as pid:
        ask(port, "/query", q="CREATE DATABASE jobs")
        generator.run(port, "lines")
        await_rest(pid)
        harness.wait_for(lambda: is_compacted(data), "InfluxDB to compact", replaying.PATIENCE_SECONDS)
        cost = await_rest(pid), replaying.disk_bytes(data), replaying.peak_memory_bytes(pid)
        counts = json.loads(ask(port, "/query?db=jobs", q="SELECT count(*) FROM /.*/"))
        rows = [series["values"][0][1:] for series in counts["results"][0]["series"]]
        return Outcome(*cost, sum(max(count or 0 for count in row) for row in rows))


def measure_victoria_metrics(generator: replaying.Generator, data: Path) -> Outcome:
    port = free_port()
    with running(
        port, "victoria-metrics", f"-storageDataPath={data}", f"-httpListenAddr=127.0.0.1:{port}"
    ) as pid:
        sent = generator.run(port, "lines")
        for step in ("force_flush", "force_merge"):
            ask(port, f"/internal/{step}")
            cpu_seconds = await_rest(pid)
        disk_bytes = sum(replaying.disk_bytes(data / folder) for folder in ("data", "indexdb"))
        added = sum(
            int(line.split()[1])
            for line in ask(port, "/metrics").splitlines()
            if line.startswith("vm_rows_added_to_storage_total")
        )
        if added != sent["stored"]["values"]:
            sys.exit(f"VictoriaMetrics took {added} of {sent['stored']['values']} values")
        return Outcome(cpu_seconds, disk_bytes, replaying.peak_memory_bytes(pid), sent["stored"]["samples"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    replaying.add_arguments(parser, nodes=50, seconds=1600, speed=50)
    generator = replaying.Generator(parser.parse_args())
    measures = {
        "jobtrail": measure_jobtrail,
        "InfluxDB": measure_influxdb,
        "VictoriaMetrics": measure_victoria_metrics,
    }
    outcomes = {}
    print(
        f"{'':16}{'samples':>10}{'CPU s':>8}{'us/sample':>11}{'disk MB':>9}{'B/sample':>10}{'memory MB':>11}"
    )
    for name, measure in measures.items():
        with tempfile.TemporaryDirectory() as directory:
            outcome = outcomes[name] = measure(generator, Path(directory) / "data")
        print(
            f"{name:16}{outcome.samples:10}{outcome.cpu_seconds:8.1f}"
            f"{outcome.cpu_seconds / outcome.samples * 1e6:11.1f}"
            f"{outcome.disk_bytes / meters.MB:9.1f}{outcome.disk_bytes / outcome.samples:10.1f}"
            f"{outcome.memory_bytes / meters.MB:11.0f}",
            flush=True,
        )
    ours = outcomes.pop("jobtrail")
    for name, theirs in outcomes.items():
        print(
            f"jobtrail takes {ours.cpu_seconds / theirs.cpu_seconds:.2f} of {name}'s CPU time"
            f" and {ours.disk_bytes / theirs.disk_bytes:.2f} of its disk"
        )


if __name__ == "__main__":
    main()
