#!/usr/bin/python3
"""Times questions to a store of 100,000 jobs and to one of a million, which are built through the write path.
Building takes minutes; with --stores they are kept, and a build that was stopped goes on."""

import argparse
import json
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import meters

import harness

HISTORY = harness.BUILD / "bench" / "history"
REPORT, RAW = "report software", "report software, raw rows"
COUNTS = "SELECT count(*), count(DISTINCT uid), (SELECT count(*) FROM programs) FROM jobs"


def measure(directory: Path, jobs: int, clock: str) -> dict[str, float]:
    subprocess.run([HISTORY, "build", directory, str(jobs)], check=True)
    file = directory / "store.sqlite"
    with closing(sqlite3.connect(file)) as store:
        stored, users, paths = store.execute(COUNTS).fetchone()
    print(
        f"{stored} jobs, {users} users, {paths} paths, {file.stat().st_size / meters.MB:.0f} MB", flush=True
    )
    with file.open("rb") as content:  # both stores are measured from the page cache
        while content.read(1 << 24):
            pass
    lines = subprocess.check_output([HISTORY, "ask", directory, str(jobs)], text=True).splitlines()
    return {row["question"]: row[clock] for row in map(json.loads, lines)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stores", type=Path, help="keep the stores in this directory")
    parser.add_argument("--jobs", type=int, default=1_000_000, help="in the larger store")
    parser.add_argument("--cpu", action="store_true", help="give CPU time, for a machine that is busy")
    options = parser.parse_args()
    clock = "cpu_seconds" if options.cpu else "seconds"
    with tempfile.TemporaryDirectory() as scratch:
        stores = options.stores or Path(scratch)
        small, large = (
            measure(stores / str(jobs), jobs, clock) for jobs in (options.jobs // 10, options.jobs)
        )

    print(f"{'Mean, in ms':28}{options.jobs // 10:>12}{options.jobs:>12}{'Ratio':>8}")
    for name in small:
        print(
            f"{name:28}{small[name] * 1000:12.2f}{large[name] * 1000:12.2f}{large[name] / small[name]:8.2f}"
        )
    slowdown = max(large[name] / small[name] for name in small if name.startswith(("show", "jobs")))
    gain = large[RAW] / large[REPORT]
    print(f"show and jobs slow down {slowdown:.2f} times at most (goal: under 2)")
    print(f"the report is {gain:.1f} times as fast as raw rows (goal: 20)")


if __name__ == "__main__":
    main()
