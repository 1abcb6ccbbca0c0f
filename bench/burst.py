#!/usr/bin/python3
"""Spools a burst of 5 KB jobs as fast as it can, and measures the agent that archives them.

The delay runs from the last job's last write until the command line finds every job in the store. The CPU
time is the whole agent's, journal and store included, from the first job until that listing has ended.
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import meters

import harness
import staged_spool

COMPARED_JOBS = 100
PATIENCE_SECONDS = 120


@dataclass
class Burst:
    spooling_seconds: float
    delay_seconds: float
    cpu_seconds: float
    peak_memory_bytes: int
    lost: int


def peak_memory_bytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024


def await_all(store: harness.Store, jobs: int) -> tuple[float, int]:
    """Returns when the listing began that had them all, and how many it lacked. A listing is slow, so the
    last job is awaited first."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while store.cli("script", jobs, check=False).returncode != 0 and time.monotonic() < deadline:
        time.sleep(0.05)
    while True:
        asked = time.monotonic()
        missing = len(set(range(1, jobs + 1)) - set(staged_spool.stored_jobs(store)))
        if missing == 0 or asked > deadline:
            return asked, missing


def measure(jobs: int, directory: Path) -> Burst:
    spool = staged_spool.StagedSpool(directory)
    with spool.agent() as agent:
        idle_cpu = meters.cpu_seconds(agent.pid)
        began = time.monotonic()
        for job in range(1, jobs + 1):
            spool.submit(job)
        spooled = time.monotonic()
        stored, missing = await_all(agent.store, jobs)
        memory = peak_memory_bytes(agent.pid)
        cpu = meters.cpu_seconds(agent.pid) - idle_cpu
        if agent.stop() != 0:
            sys.exit(f"the agent failed:\n{agent.log}")
    compared = [] if missing else random.sample(range(1, jobs + 1), min(jobs, COMPARED_JOBS))
    changed = sum(not staged_spool.is_stored_exactly(agent.store, job) for job in compared)
    return Burst(spooled - began, stored - spooled, cpu, memory, missing + changed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--directory", type=Path, help="where the spool and the store go (default: $TMPDIR)")
    options = parser.parse_args()

    bursts = []
    for _ in range(options.rounds):
        with tempfile.TemporaryDirectory(prefix="jobtrail-burst.", dir=options.directory) as name:
            burst = measure(options.jobs, Path(name))
        print(f"{options.jobs} jobs in {burst.spooling_seconds:.2f} s: {burst.lost} lost, "
              f"delay {burst.delay_seconds:.2f} s, CPU {burst.cpu_seconds:.2f} s, "
              f"peak RSS {burst.peak_memory_bytes / 2**20:.0f} MiB", flush=True)
        bursts.append(burst)
    print(f"median: delay {statistics.median(burst.delay_seconds for burst in bursts):.2f} s, "
          f"CPU {statistics.median(burst.cpu_seconds for burst in bursts):.2f} s")
    return 1 if any(burst.lost for burst in bursts) else 0


if __name__ == "__main__":
    sys.exit(main())
