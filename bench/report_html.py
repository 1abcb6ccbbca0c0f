#!/usr/bin/python3
"""Writes `report software --html` for three million made-up jobs, and times the file in Chromium.

The jobs are drawn one by one (history/sums.c), but only their roll-ups are stored: the report reads nothing
else, and the write path would take far longer. With --stores the store is kept for the next run."""

import argparse
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from statistics import median

import meters

import harness

WEB = harness.ROOT / "web"
JOBTRAIL = harness.BUILD / "bin" / "jobtrail"
MOST_MB, MOST_OPEN_SECONDS, MOST_FILTER_SECONDS = 30, 3, 0.2
COUNTS = "SELECT sum(jobs), count(*), count(DISTINCT uid), (SELECT count(*) FROM programs) FROM rollups"


def fill(store: Path, jobs: int) -> None:
    if not store.exists():
        with tempfile.TemporaryDirectory(dir=store.parent) as draft:
            subprocess.run(
                [harness.BUILD / "bench" / "history", "sums", f"{draft}/store", str(jobs)], check=True
            )
            os.rename(f"{draft}/store", store)
    with closing(sqlite3.connect(store / "store.sqlite")) as database:
        print("{} jobs in {} roll-ups, {} users, {} paths".format(*database.execute(COUNTS).fetchone()))


def write_settings(scratch: Path) -> Path:
    """The site has more modules than its jobs use."""
    trees = {
        f"/apps/software/Lib{number}/{release}.0-foss-{2020 + release}/lib": f"Lib{number}/{release}.0"
        for number in range(300)
        for release in range(6)
    }
    known = {path: {"kind": "lib", "pkg": name, "flavor": ["default"]} for path, name in trees.items()}
    (scratch / "map.json").write_text(json.dumps({"reverseMapT": known}))
    (scratch / "jobtrail.conf").write_text(f"[software]\nlmod_reverse_map = {scratch}/map.json\n")
    return scratch / "jobtrail.conf"


def write_file(store: Path, settings: Path, file: Path) -> None:
    report: list[str | Path] = [JOBTRAIL, "--data", store, "--config", settings, "report"]
    began = time.monotonic()
    _, status, used = os.wait4(subprocess.Popen([*report, "software", "--html", file]).pid, 0)
    if status:
        sys.exit(1)
    seconds, cpu = time.monotonic() - began, used.ru_utime + used.ru_stime
    print(
        f"written in {seconds:.1f} s, with {cpu:.1f} s of CPU and {used.ru_maxrss * 1024 / meters.MB:.0f} MB"
    )
    names = ("software", "versions", "modules", "libraries", "packages")
    rows = {name: len(json.loads(subprocess.check_output([*report, name, "--json"]))) for name in names}
    print("rows:", ", ".join(f"{count} {name}" for name, count in rows.items()), flush=True)


def time_steps(file: Path, jobs: int, rounds: int, clock: str) -> dict[tuple[str, str], list[float]]:
    """For each kind of step and view, the median over the rounds of each of its steps."""
    if not (WEB / "node_modules" / "@playwright").exists():
        subprocess.run(["npm", "ci"], cwd=WEB, check=True)
    script = WEB / "bench" / "report.mjs"
    lines = subprocess.check_output(["node", script, file, str(jobs), str(rounds)], text=True)
    taken: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for step in map(json.loads, lines.splitlines()):
        taken[step["kind"], step["view"]][step["filter"]].append(step[clock])
    return {key: [median(times) for times in steps.values()] for key, steps in taken.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stores", type=Path, help="keep the store and the file in this directory")
    parser.add_argument("--jobs", type=int, default=3_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--cpu", action="store_true", help="give the page's CPU time, for a machine that is busy"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        stores = options.stores or Path(scratch)
        stores.mkdir(parents=True, exist_ok=True)
        store, file = stores / f"sums-{options.jobs}", stores / f"sums-{options.jobs}.html"
        fill(store, options.jobs)
        write_file(store, write_settings(Path(scratch)), file)
        megabytes = os.path.getsize(file) / meters.MB
        times = time_steps(file, options.jobs, options.rounds, "cpu_seconds" if options.cpu else "seconds")

    [opening] = times["open", ""]
    filters = {view: each for (kind, view), each in times.items() if kind == "filter"}
    print(f"{'In ms':36}{'First drawn':>12}{'Median filter':>15}{'Slowest filter':>16}")
    for view, each in filters.items():
        [first] = times.get(("view", view), [opening])
        print(
            f"{'/software' + view:36}{first * 1000:12.0f}{median(each) * 1000:15.0f}{max(each) * 1000:16.0f}"
        )
    slowest = max(seconds for each in filters.values() for seconds in each)
    print(f"the file has {megabytes:.1f} MB (goal: under {MOST_MB})")
    print(f"it opens in {opening:.2f} s (goal: under {MOST_OPEN_SECONDS})")
    print(f"the slowest filter takes {slowest * 1000:.0f} ms (goal: under {MOST_FILTER_SECONDS * 1000:.0f})")


if __name__ == "__main__":
    main()
