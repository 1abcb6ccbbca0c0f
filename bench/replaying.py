"""What load.py and peers.py share: a real job's records, the generator, and a server on a core of its own."""

import argparse
import json
import os
import resource
import sqlite3
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import meters

import harness
import servers

REPLAY = harness.BUILD / "bench" / "replay"
SERVER_CORE, GENERATOR_CORE = (["taskset", "-c", str(core)] for core in sorted(os.sched_getaffinity(0))[:2])
PATIENCE_SECONDS = 3600
ROLES = {"node": servers.NODE_TOKEN, "full": servers.TOKEN}

# A quarter of a node: 32 tasks that read one input, compute, change their memory and write one output.
JOB = """#!/bin/sh
head -c 1000000 /dev/urandom >input
cat >solve.py <<'END'
import random, sys, time
data = open("input", "rb").read()
with open("output", "ab", buffering=0) as output:
    until = time.time() + int(sys.argv[1])
    while time.time() < until:
        work = bytearray(random.randrange(200000, 2000000))
        output.write(b"%d\\n" % sum(data[:random.randrange(len(data) // 4)]))
        time.sleep(random.uniform(0.5, 1.5))
END
srun --overcommit --ntasks=32 /usr/bin/python3 solve.py {seconds}
"""


def add_arguments(parser: argparse.ArgumentParser, nodes: int, seconds: int, speed: float) -> None:
    parser.add_argument("--nodes", type=int, default=nodes)
    parser.add_argument("--seconds", type=int, default=seconds, help="simulated; a multiple of 10")
    parser.add_argument("--speed", type=float, default=speed, help="simulated seconds in a real one")
    parser.add_argument("--width", type=int, default=1, help="the nodes of each job")
    parser.add_argument("--role", choices=ROLES, default="node", help="of the nodes' token")
    parser.add_argument("--life", type=int, default=790, help="of a job, in seconds; a multiple of 10")
    parser.add_argument(
        "--capture",
        type=Path,
        help="the job to replay (default: in build); if it is missing, one is run first, as root, and kept",
    )
    parser.add_argument(
        "--capture-seconds", type=int, default=96, help="how long that job computes; 96, or up to the life"
    )


def capture(path: Path, seconds: int) -> None:
    """Nothing listens where the agent is told to send, so its journal keeps all."""
    with harness.Cluster() as cluster:
        token = servers.write_private(cluster.directory / "token", servers.TOKEN)
        agent = cluster.agent("--server", "http://127.0.0.1:1", "--token-file", token)
        job = cluster.submit(JOB.format(seconds=seconds), "--mem=1500")

        def lines() -> list[str]:
            segments = sorted(agent.store.path.glob("journal/*.zst"))
            return (
                str(harness.run("zstd", "-dc", *segments, check=False).stdout).splitlines()
                if segments
                else []
            )

        def has_ended() -> bool:
            ends = {record["kind"] for record in map(json.loads, lines()) if "ended_us" in record}
            return ends >= {"job_state", "node_totals"}

        time.sleep(seconds)
        harness.wait_for(has_ended, f"job {job} to end")
        path.write_text("".join(f"{line}\n" for line in lines()))


@dataclass
class Generator:
    options: argparse.Namespace
    start: int = 0

    def __post_init__(self) -> None:
        usual = harness.BUILD / "bench" / f"capture{self.options.capture_seconds}.jsonl"
        self.options.capture = self.options.capture or usual
        if not self.options.capture.exists():
            capture(self.options.capture, self.options.capture_seconds)
        self.start = int(time.time()) - self.options.seconds
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)

    def run(self, port: int, form: str, *more: str) -> Any:
        """Returns what it sent."""
        given = [
            f"--{name}={getattr(self.options, name)}"
            for name in ("capture", "nodes", "seconds", "speed", "life", "width")
        ]
        return json.loads(
            harness.run(
                *GENERATOR_CORE,
                REPLAY,
                *given,
                f"--start={self.start}",
                f"--port={port}",
                f"--form={form}",
                f"--token={servers.TOKEN}",
                f"--node-token={ROLES[self.options.role]}",
                *more,
                timeout=None,
            ).stdout
        )


def peak_memory_bytes(pid: int) -> int:
    return meters.sum_lines("VmHWM", meters.read(Path(f"/proc/{pid}/status"))) * 1024


def disk_bytes(directory: Path) -> int:
    """What the files really take: some programs make sparse ones."""
    return sum(path.stat().st_blocks * 512 for path in directory.rglob("*") if path.is_file())


@dataclass
class Reading:
    time: float
    cpu_seconds: float
    lag_seconds: int


class Server(servers.Server):
    """All nodes come from one address here."""

    def __init__(self, data: Path) -> None:
        super().__init__(data, "[server]\nmax_connections_per_address = 20000\n", prefix=SERVER_CORE)

    def lag(self, unit: str) -> int:
        return int(self.metrics()[f'sink_lag_{unit}{{sink="store"}}'])

    def await_store(self) -> float:
        """Returns the CPU time so far."""
        harness.wait_for(lambda: self.lag("bytes") == 0, "the store to catch up", PATIENCE_SECONDS)
        return meters.cpu_seconds(self.pid)

    @contextmanager
    def watching(self) -> Iterator[list[Reading]]:
        """Takes a reading each second."""
        readings: list[Reading] = []
        done = threading.Event()

        def watch() -> None:
            while not done.wait(1):
                readings.append(Reading(time.monotonic(), meters.cpu_seconds(self.pid), self.lag("seconds")))

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield readings
        finally:
            done.set()
            watcher.join()

    def check_and_compact(self, sent: Any) -> int:
        """Stops it, compares the store with what was sent, gives free pages back, and returns its size."""
        if self.stop() != 0:
            sys.exit(f"the server failed:\n{self.log}")
        stored = json.loads(harness.run(REPLAY, "--count", self.store.path, timeout=PATIENCE_SECONDS).stdout)
        if stored != sent["stored"]:
            sys.exit(f"the store has {stored}, but {sent['stored']} was sent")
        with closing(sqlite3.connect(self.store.path / "store.sqlite")) as store:
            store.executescript("PRAGMA incremental_vacuum")
        return disk_bytes(self.store.path)
