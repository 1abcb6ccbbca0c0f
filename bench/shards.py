#!/usr/bin/python3
"""Loads the made-up year of scale.py into private ClickHouse shards and into SQLite, through the write path,
and prints each one's rate of ingestion, bytes per job and times of questions. Ten million jobs take over an
hour; with --stores they are kept, and a load that was stopped goes on."""

import argparse
import json
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Callable

import meters

import harness
from clickhouse import ClickHouse

HISTORY = harness.BUILD / "bench" / "history"
NOTE_SECONDS = 30
Figures = dict[str, float]


class Shards(ClickHouse):
    """Keeps its nodes' data in `kept`, so that they outlast its ports and its configuration."""

    def __init__(self, directory: Path, kept: Path, shards: int) -> None:
        self.kept = kept
        super().__init__(directory, shards=shards)

    def _start(self) -> None:
        for number, node in enumerate(self.nodes):
            (self.kept / f"shard{number}").mkdir(parents=True, exist_ok=True)
            (node.directory / "data").symlink_to(self.kept / f"shard{number}")
        super()._start()

    def cpu_seconds(self) -> float:
        return sum([meters.cpu_seconds(node.process.pid) for node in self.nodes if node.process])

    def merged_bytes(self) -> int:
        """Waits until no merge is under way."""
        merging = "SELECT count() FROM system.merges"
        harness.wait_for(lambda: all(node.query(merging) == "0" for node in self.nodes), "merges", 3600)
        query = "SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND database = 'jobtrail'"
        return sum(int(node.query(query)) for node in self.nodes)


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def load(directory: Path, jobs: int, server_cpu: Callable[[], float]) -> Figures:
    """What the load has cost, over all of its runs."""
    ledger = directory / "costs.json"
    before: Figures = json.loads(ledger.read_text()) if ledger.exists() else {}
    if before.get("done"):
        return before

    def read_clocks() -> Figures:
        return {"seconds": time.monotonic(), "own": children_cpu_seconds(), "server": server_cpu()}

    began = read_clocks()
    with subprocess.Popen([HISTORY, "build", directory, str(jobs)]) as process:
        try:
            while process.poll() is None:
                try:
                    process.wait(NOTE_SECONDS)
                except subprocess.TimeoutExpired:
                    print(
                        f"{directory.name}: {meters.read(directory / 'stored').strip() or 0} jobs", flush=True
                    )
        finally:
            process.kill()
            done = process.wait() == 0
            costs = {name: before.get(name, 0) + now - began[name] for name, now in read_clocks().items()}
            ledger.write_text(json.dumps({**costs, "done": done}))
    if not done:
        sys.exit("the load failed (repeat the command to go on)")
    return costs


def ask(directory: Path, jobs: int, server_cpu: Callable[[], float]) -> Figures:
    """CPU time includes ClickHouse's."""
    figures, before = {}, server_cpu()
    with subprocess.Popen([HISTORY, "ask", directory, str(jobs)], stdout=subprocess.PIPE) as process:
        assert process.stdout
        for row in map(json.loads, process.stdout):
            now = server_cpu()
            cpu_seconds = row["cpu_seconds"] + (now - before) / row["repeats"]
            figures[f"{row['question']}, ms"] = row["seconds"] * 1000
            figures[f"{row['question']}, CPU ms"], before = cpu_seconds * 1000, now
    if process.returncode != 0:
        sys.exit("a question failed")
    return figures


def describe_load(jobs: int, costs: Figures, size: int) -> Figures:
    return {
        "Jobs": jobs,
        "Jobs loaded a second": jobs / costs["seconds"],
        "jobtrail's CPU ms a job": costs["own"] * 1000 / jobs,
        **({"ClickHouse's CPU ms a job": costs["server"] * 1000 / jobs} if costs["server"] else {}),
        "Bytes a job": size / jobs,
    }


def measure_sqlite(stores: Path, jobs: int) -> Figures:
    directory = stores / f"sqlite-{jobs}"
    directory.mkdir(parents=True, exist_ok=True)
    costs = load(directory, jobs, float)
    file = directory / "store.sqlite"
    with file.open("rb") as content, open("/dev/null", "wb") as nowhere:  # into the page cache
        shutil.copyfileobj(content, nowhere)
    return {**describe_load(jobs, costs, file.stat().st_size), **ask(directory, jobs, float)}


def measure_clickhouse(stores: Path, jobs: int, shards: int) -> Figures:
    directory = stores / f"clickhouse-{shards}-{jobs}"
    with tempfile.TemporaryDirectory() as scratch, Shards(Path(scratch), directory, shards) as house:
        print(f"ClickHouse {house.query('SELECT version()')}, shards: {shards}", flush=True)
        (directory / "store.conf").write_text(house.section())
        costs = load(directory, jobs, house.cpu_seconds)
        stored = int(house.query("SELECT uniqExact(id) FROM jobtrail.jobs WHERE codes >= 0"))
        if stored != jobs:
            sys.exit(f"ClickHouse has {stored} assessed jobs, not {jobs}")
        size = house.merged_bytes()
        return {**describe_load(jobs, costs, size), **ask(directory, jobs, house.cpu_seconds)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stores", type=Path, help="keep the stores in this directory")
    parser.add_argument("--jobs", type=int, default=10_000_000, help="in ClickHouse")
    parser.add_argument("--sqlite-jobs", type=int, help="default: as many, up to a million")
    parser.add_argument("--shards", type=int, default=2)
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as scratch:
        stores = (options.stores or Path(scratch)).resolve()
        sqlite = measure_sqlite(stores, options.sqlite_jobs or min(options.jobs, 1_000_000))
        house = measure_clickhouse(stores, options.jobs, options.shards)
    print(f"{'':36}{'SQLite':>14}{'ClickHouse':>14}")
    for name, figure in house.items():
        print(f"{name:36}{f'{sqlite[name]:.2f}' if name in sqlite else '':>14}{figure:14.2f}")


if __name__ == "__main__":
    main()
