#!/usr/bin/python3
"""Spools a burst of 5 KB jobs as fast as it can, and measures the agent that archives them.

The delay runs from the last job's last write until the command line finds every job in the store. The CPU
time is the whole agent's, journal and store included, from the first job until that listing has ended.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import meters

import harness
import staged_spool

COMPARED_JOBS = 100
PATIENCE_SECONDS = 120
STANDSTILL_SECONDS = 10
HASH_DIRECTORIES = 10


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


def spool_jobs(spool: staged_spool.StagedSpool, jobs: int) -> tuple[float, float]:
    """Returns when it began and ended."""
    began = time.monotonic()
    for job in range(1, jobs + 1):
        spool.submit(job)
    return began, time.monotonic()


def measure_jobtrail(jobs: int, directory: Path) -> Burst:
    spool = staged_spool.StagedSpool(directory)
    with spool.agent() as agent:
        idle_cpu = meters.cpu_seconds(agent.pid)
        began, spooled = spool_jobs(spool, jobs)
        stored, missing = await_all(agent.store, jobs)
        memory = peak_memory_bytes(agent.pid)
        cpu = meters.cpu_seconds(agent.pid) - idle_cpu
        if agent.stop() != 0:
            sys.exit(f"the agent failed:\n{agent.log}")
    compared = [] if missing else random.sample(range(1, jobs + 1), min(jobs, COMPARED_JOBS))
    changed = sum(not staged_spool.is_stored_exactly(agent.store, job) for job in compared)
    return Burst(spooled - began, stored - spooled, cpu, memory, missing + changed)


def await_files(archive: Path, files: int) -> tuple[float, int]:
    """Returns when the last one came, and how many never did."""
    found, changed = 0, time.monotonic()
    while found < files and (asked := time.monotonic()) < changed + STANDSTILL_SECONDS:
        if (now := len(os.listdir(archive))) > found:
            found, changed = now, asked
        time.sleep(0.05)
    return changed, files - found


def count_watches(pid: int) -> int:
    return sum(meters.read(path).count("inotify wd:") for path in Path(f"/proc/{pid}/fdinfo").iterdir())


def measure_sarchive(program: str, jobs: int, directory: Path) -> Burst:
    """It watches only the directories that are there at its start, and writes two files for each job."""
    spool, archive = staged_spool.StagedSpool(directory), directory / "archive"
    for path in (archive, *(spool.path / f"hash.{number}" for number in range(HASH_DIRECTORIES))):
        path.mkdir()
    command = [
        program,
        "--cluster=staged",
        "--scheduler=slurm",
        f"--spool={spool.path}",
        "file",
        str(archive),
    ]
    with subprocess.Popen([*command, "none"], env=harness.CLEAN_ENV, stdout=subprocess.DEVNULL) as process:
        pid = process.pid
        try:
            harness.wait_for(
                lambda: process.poll() is not None or count_watches(pid) >= HASH_DIRECTORIES, program
            )
            if process.poll() is not None:
                sys.exit(f"{program} exited with {process.returncode} (its options must be those of 0.13)")
            idle_cpu = meters.cpu_seconds(pid)
            began, spooled = spool_jobs(spool, jobs)
            stored, missing = await_files(archive, 2 * jobs)
            cpu = meters.cpu_seconds(pid) - idle_cpu
            return Burst(spooled - began, stored - spooled, cpu, peak_memory_bytes(pid), (missing + 1) // 2)
        finally:
            process.kill()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--directory", type=Path, help="where the spool and the store go (default: $TMPDIR)")
    parser.add_argument("--sarchive", metavar="PATH", type=meters.whole_path, help="give it the same bursts")
    options = parser.parse_args()
    measures: dict[str, Callable[[int, Path], Burst]] = {"jobtrail": measure_jobtrail}
    if options.sarchive:
        measures["sarchive"] = partial(measure_sarchive, options.sarchive)

    bursts: dict[str, list[Burst]] = {name: [] for name in measures}
    for name in options.rounds * list(measures):
        with tempfile.TemporaryDirectory(prefix="jobtrail-burst.", dir=options.directory) as directory:
            burst = measures[name](options.jobs, Path(directory))
        print(
            f"{name}: {options.jobs} jobs in {burst.spooling_seconds:.2f} s: {burst.lost} lost, "
            f"delay {burst.delay_seconds:.2f} s, CPU {burst.cpu_seconds:.2f} s, "
            f"peak RSS {burst.peak_memory_bytes / 2**20:.0f} MiB",
            flush=True,
        )
        bursts[name].append(burst)
    for name, own in bursts.items():
        print(
            f"{name}: median delay {statistics.median(burst.delay_seconds for burst in own):.2f} s, "
            f"CPU {statistics.median(burst.cpu_seconds for burst in own):.2f} s; "
            f"{sum(burst.lost for burst in own)} lost in all"
        )
    return 1 if any(burst.lost for burst in bursts["jobtrail"]) else 0


if __name__ == "__main__":
    sys.exit(main())
