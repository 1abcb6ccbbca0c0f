#!/usr/bin/python3
"""Replays a real job as the load of 10,000 nodes on one jobtrail-server, which has one core.

Each node has a connection of its own, and four jobs of 32 tasks. First the 40,000 jobs under way get their
rows, but no past samples, as fast as the server takes them. Then the run is measured.

Samples are merged at a job's end, and every 10 to 20 minutes, so a short run does too little of that. It
ends by ending every stay at once, which does too much: the steady state lies between the two figures. With
twice the --life in --seconds, the second half is the steady state itself.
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
    replaying.add_arguments(parser, nodes=10000, seconds=90, speed=1)
    options = parser.parse_args()
    if options.seconds < 4 * options.speed:
        parser.error("the run must take 4 s or more (lower --speed, or raise --seconds)")
    generator = replaying.Generator(options)
    seconds = options.seconds
    with tempfile.TemporaryDirectory() as directory, replaying.Server(Path(directory) / "data") as server:
        generator.run(server.port, "records", "--beginning")
        beginning_cpu = server.await_store()
        with server.watching() as readings:
            sent = generator.run(server.port, "records")
            running_cpu = server.await_store() - beginning_cpu
        generator.run(server.port, "records", "--ending", "--speed=1")
        merging_cpu = server.await_store() - running_cpu - beginning_cpu
        memory_bytes = replaying.peak_memory_bytes(server.pid)
        disk_bytes = server.check_and_compact(sent)

    kinds = ", ".join(f"{count / seconds:.0f} {kind}" for kind, count in sent["records"].items() if count)
    print(f"{options.nodes} nodes for {seconds} s, at {options.speed:g} times real time, role={options.role}")
    print(
        f"each second: {sent['requests'] / seconds:.0f} batches, {sent['ends'] / seconds:.0f} job ends,"
        f" {sent['bytes'] / seconds / meters.MB:.1f} MB,"
        f" {sum(sent['records'].values()) / seconds:.0f} records ({kinds})"
    )
    print(
        f"CPU time for a simulated second: {running_cpu / seconds * 1000:.1f} ms,"
        f" and {merging_cpu / seconds * 1000:.1f} ms more to end and merge all that was left"
    )
    if seconds >= 2 * options.life and sent["late_seconds"] < 1:
        middle, last = readings[len(readings) // 2 - 1], readings[-1]
        share = (last.cpu_seconds - middle.cpu_seconds) / (last.time - middle.time)
        print(f"in the steady state: {share / options.speed * 1000:.1f} ms")
    print(f"peak memory: {memory_bytes / meters.MB:.0f} MB; store: {disk_bytes / meters.MB:.0f} MB")
    print(
        f"the store's lag: {max(reading.lag_seconds for reading in readings)} s at most;"
        f" the generator's: {sent['late_seconds']} s; refusals: {sent['refusals']}"
    )
    print(
        f"the store has all {sent['stored']['samples']} samples of {sent['stored']['stays']} stays, exactly"
    )


if __name__ == "__main__":
    main()
