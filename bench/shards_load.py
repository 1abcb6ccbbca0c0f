#!/usr/bin/python3
"""Replays a real job as the load of many nodes, as load.py does, on one jobtrail-server with private
ClickHouse shards. Prints what the jobs under way cost, in CPU time and on disk."""

import argparse
import tempfile
from pathlib import Path

import meters
import replaying
from shards import Shards

import harness
import servers


def read_costs(server: servers.Server, house: Shards) -> list[float]:
    lag = 'sink_lag_bytes{sink="store"}'
    harness.wait_for(lambda: server.metrics()[lag] == 0, "the store to catch up", replaying.PATIENCE_SECONDS)
    size = house.merged_bytes()
    return [meters.cpu_seconds(server.pid), house.cpu_seconds(), size]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    replaying.add_arguments(parser, nodes=500, seconds=60, speed=1)
    parser.add_argument("--shards", type=int, default=2)
    options = parser.parse_args()
    generator = replaying.Generator(options)
    with tempfile.TemporaryDirectory() as name, Shards(Path(name), Path(name), options.shards) as house:
        config = f"{house.section()}[server]\nmax_connections_per_address = 20000\n"
        with servers.Server(Path(name) / "server", config) as server:
            generator.run(server.port, "records", "--beginning")
            before = read_costs(server, house)
            sent = generator.run(server.port, "records")
            own, theirs, size = (now - then for now, then in zip(read_costs(server, house), before))

    seconds, records = options.seconds, sum(sent["records"].values())
    print(f"{options.nodes} nodes for {seconds} s, at {options.speed:g} times real time")
    print(f"each second: {records / seconds:.0f} records, {sent['records']['sample'] / seconds:.0f} samples")
    print(f"CPU for a simulated second: jobtrail {own / seconds:.3f} s, ClickHouse {theirs / seconds:.3f} s")
    print(f"disk: {size / records:.1f} bytes a record, {size / seconds / options.nodes:.0f} a node-second")
    print(f"the generator's lag: {sent['late_seconds']} s; refusals: {sent['refusals']}")


if __name__ == "__main__":
    main()
