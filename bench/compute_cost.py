#!/usr/bin/python3
"""Runs a program that only computes in a Slurm job, with and without a node's agent. A job or a slice is
one process, and a run is an amount of its work."""

import argparse

import overhead

import harness
import recorded

ROOTS_A_RUN = 500_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    overhead.add_arguments(parser, count=1200, runs_a_slice=1, pairs=800)
    options = parser.parse_args()

    with harness.Cluster() as cluster:
        spawn = f"env -i {overhead.ENVIRONMENT} $more {cluster.bin}/spawn"
        work = overhead.Work(
            lambda count: f"{spawn} 1 /usr/bin/perl -e '$sum += sqrt for 1 .. {count * ROOTS_A_RUN}'",
            lambda store, job: int(options.count * recorded.runs(store.ask("show", job))["perl"]),
        )
        overhead.compare(cluster, work, options)


if __name__ == "__main__":
    main()
