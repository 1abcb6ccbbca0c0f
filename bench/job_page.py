#!/usr/bin/python3
"""Opens the dashboard's page of a job with 1,000 nodes and two days of samples, in Chromium. It needs
npm ci in web/. With --store, the store is kept for the next run."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import meters

import harness

ROUTES = {
    "the whole job": "/jobs/1",
    "by node": "/jobs/1?by=node",
    "one hour of it": "/jobs/1?since=2025-01-01T03:30:00Z&until=2025-01-01T04:30:00Z",
    "one node": "/jobs/1?node=node0005",
}


def measure(store: Path) -> None:
    command = [str(harness.BUILD / "bin" / "jobtrail"), "--data", str(store), "web"]
    null = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=null, stdout=subprocess.PIPE, stderr=null, text=True) as server:
        try:
            assert server.stdout
            link = server.stdout.readline().strip()
            timer = harness.ROOT / "web" / "preview" / "time.mjs"
            lines = subprocess.check_output(["node", timer, link, *ROUTES.values()], text=True).splitlines()
            peak = meters.sum_lines("VmHWM", meters.read(Path(f"/proc/{server.pid}/status"))) * 1024
            cpu = meters.cpu_seconds(server.pid)
        finally:
            server.terminate()
    print(f"{'View':18}{'Totals, s':>10}{'Charts, s':>10}{'kB':>8}  Drawn from")
    for name, row in zip(ROUTES, map(json.loads, lines)):
        seconds = f"{row['totals_seconds']:10.2f}{row['charts_seconds']:10.2f}"
        print(f"{name:18}{seconds}{row['timeline_bytes'] / 1000:8.0f}  {row['note']}")
    print(f"server: {cpu:.1f} s of CPU in all, {peak / meters.MB:.0f} MB at most")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", type=Path)
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("--hours", type=int, default=48)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        store = options.store or Path(scratch) / "store"
        if not store.exists():
            harness.run(harness.BUILD / "bench" / "wide_job", store, options.nodes, options.hours)
        measure(store)
    return 0


if __name__ == "__main__":
    sys.exit(main())
