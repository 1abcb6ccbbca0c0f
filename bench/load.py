#!/usr/bin/python3
"""Replays a real job as the load of 10,000 nodes on one jobtrail-server, which has one core.

Each node has a connection of its own, and four jobs of 32 tasks. The run begins as a new server would in a
busy cluster: 40,000 jobs are under way, and all are new to it. So the second half is measured apart.

Samples are merged at a job's end, and every 10 to 20 minutes, so a short run does too little of that. It
ends by ending every stay at once, and adds that work, which is too much: most of those jobs would run on.
With twice the --life in --seconds, the second half is the steady state itself, and nothing is added. That
takes 27 minutes, or 3 with --nodes 1000 --speed 10, which is as many records from fewer jobs.
"""

import argparse
import tempfile
from pathlib import Path

import meters
import replaying


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    replaying.add_arguments(parser, nodes=10000, seconds=120, speed=1)
    options = parser.parse_args()
    if options.seconds < 4 * options.speed:
        parser.error("the run must take 4 s or more (lower --speed, or raise --seconds)")
    generator = replaying.Generator(options)
    seconds = options.seconds
    with tempfile.TemporaryDirectory() as directory, replaying.Server(Path(directory) / "data") as server:
        with server.watching() as readings:
            sent = generator.run(server.port, "records")
            running_cpu = server.await_store()
        generator.run(server.port, "records", "--ending", "--speed=1")
        merging_cpu = server.await_store() - running_cpu
        memory_bytes = replaying.peak_memory_bytes(server.pid)
        disk_bytes = server.check_and_compact(sent)

    kinds = ", ".join(f"{count / seconds:.0f} {kind}" for kind, count in sent["records"].items() if count)
    print(f"{options.nodes} nodes for {seconds} s, at {options.speed:g} times real time, with role={options.role}")
    print(
        f"each second: {sent['requests'] / seconds:.0f} batches, {sent['ends'] / seconds:.0f} job ends,"
        f" {sent['bytes'] / seconds / meters.MB:.1f} MB,"
        f" {sum(sent['records'].values()) / seconds:.0f} records ({kinds})"
    )
    middle, last = readings[len(readings) // 2 - 1], readings[-1]
    late_ms = (last.cpu_seconds - middle.cpu_seconds) / (last.time - middle.time) / options.speed * 1000
    merging_ms = merging_cpu / seconds * 1000 if seconds < 2 * options.life else 0
    print(
        f"CPU time for a simulated second: {late_ms + merging_ms:.1f} ms, which is {late_ms:.1f} ms in the second"
        f" half and {merging_ms:.1f} ms to merge what was left; {running_cpu / seconds * 1000:.1f} ms in the whole run"
    )
    if sent["late_seconds"] > 1:
        print("the generator fell behind, so trust only the figure for the whole run")
    print(f"peak memory: {memory_bytes / meters.MB:.0f} MB; store: {disk_bytes / meters.MB:.0f} MB")
    print(
        f"the store's lag: {max(reading.lag_seconds for reading in readings)} s at most; the generator's: {sent['late_seconds']} s;"
        f" refusals: {sent['refusals']}"
    )
    print(f"the store has all {sent['stored']['samples']} samples of {sent['stored']['stays']} stays, exactly")


if __name__ == "__main__":
    main()
