#!/usr/bin/python3
"""Runs a program that only computes in a Slurm job, with and without a node's agent."""

import argparse

import overhead

import harness
import recorded

PROGRAM = "/usr/bin/perl -e '$sum += sqrt for 1 .. 5_000_000'"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=120, help="runs in a whole job")
    parser.add_argument("--pairs", type=int, default=101)
    options = parser.parse_args()

    with harness.Cluster() as cluster:
        work = overhead.Work(
            lambda count: f"env -i {overhead.ENVIRONMENT} {cluster.bin}/spawn {count} {PROGRAM}",
            lambda store, job: int(recorded.runs(store.ask("show", job))["perl"]),
            1,
            options.count,
        )
        overhead.compare(cluster, work, options.pairs)


if __name__ == "__main__":
    main()
