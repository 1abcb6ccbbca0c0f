#!/usr/bin/python3
"""Replays a real job as the load of 10,000 nodes on one jobtrail-server, which has one core.

Each node has a connection of its own, and four jobs of 32 tasks, whose scheduler's records it sends too. The
run begins as a new server would in a busy cluster: 40,000 jobs are under way. Samples are merged at a job's
end, and every 10 to 20 minutes. So the run ends by ending every stay, and counts that work too. With
--seconds 1800, merging is in its steady state without it.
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
    generator = replaying.Generator(options)
    seconds = options.seconds
    with tempfile.TemporaryDirectory() as directory, replaying.Server(Path(directory) / "data") as server:
        with server.watching_lag() as lags:
            sent = generator.run(server.port, "records")
            running_cpu = server.await_store()
        generator.run(server.port, "records", "--ending", "--speed=1")
        merging_cpu = server.await_store() - running_cpu
        memory_bytes = replaying.peak_memory_bytes(server.pid)
        disk_bytes = server.check_and_compact(sent)

    kinds = ", ".join(f"{count / seconds:.0f} {kind}" for kind, count in sent["records"].items() if count)
    print(f"{options.nodes} nodes for {seconds} s, at {options.speed:g} times real time")
    print(
        f"each second: {sent['requests'] / seconds:.0f} batches, {sent['ends'] / seconds:.0f} job ends,"
        f" {sent['bytes'] / seconds / meters.MB:.1f} MB,"
        f" {sum(sent['records'].values()) / seconds:.0f} records ({kinds})"
    )
    print(
        f"CPU time for a simulated second: {running_cpu / seconds * 1000:.1f} ms,"
        f" and {merging_cpu / seconds * 1000:.1f} ms more to end and merge all that was left"
    )
    print(f"peak memory: {memory_bytes / meters.MB:.0f} MB; store: {disk_bytes / meters.MB:.0f} MB")
    print(
        f"the store's lag: {max(lags, default=0)} s at most; the generator's: {sent['late_seconds']} s;"
        f" refusals: {sent['refusals']}"
    )
    print(f"the store has all {sent['stored']['samples']} samples of {sent['stored']['stays']} jobs, exactly")


if __name__ == "__main__":
    main()
