#!/usr/bin/python3
"""Runs a command many times in a Slurm job with a 16 KB environment, with and without a node's agent."""

import argparse
import os
import shlex

import overhead

import harness
import recorded


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    overhead.add_arguments(parser, count=10_000, runs_a_slice=40, pairs=750)
    parser.add_argument("--no-software", action="store_true", help="with the process hooks alone")
    parser.add_argument("command", nargs="*", default=["/bin/true"], help="with the program's whole path")
    options = parser.parse_args()
    name = os.path.basename(os.path.realpath(options.command[0]))

    with harness.Cluster() as cluster:
        spawn = f"env -i {overhead.ENVIRONMENT} $more {cluster.bin}/spawn"
        work = overhead.Work(
            lambda count: f"{spawn} {count} {shlex.join(options.command)}",
            lambda store, job: int(recorded.runs(store.ask("show", job))[name]),
            "[capture]\nsoftware = no\nfiles = off\n" if options.no_software else "",
        )
        overhead.compare(cluster, work, options)


if __name__ == "__main__":
    main()
