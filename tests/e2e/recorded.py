"""What the tests of processes and samples share."""

import os
import re

import pytest

import harness

MIB = 2**20
PROCFS = "[capture]\nsource = procfs\n"
FAST_QUEUE = "[slurm]\npoll_interval = 200ms\n"
FAST = FAST_QUEUE + "[sample]\ninterval = 1s\n"


def submit(cluster, commands, *options):
    """Submits shell commands that have the test programs on their PATH."""
    return cluster.submit(f"#!/bin/sh\nPATH={cluster.bin}:$PATH\n{commands}\n", *options)


def record(cluster, commands, *options, config=FAST_QUEUE):
    """Runs them as a job under a new agent. Returns the store, the job's id and its `show` document."""
    store = cluster.agent(config=config).store
    job = submit(cluster, commands, *options)
    return store, job, store.wait_recorded(job)


def await_file(cluster, name):
    harness.wait_for((cluster.home / name).exists, f"the job to make {name}")


def runs(shown):
    return {os.path.basename(entry["path"]): entry["runs"] for entry in shown["executables"]}


def executable(shown, name):
    [entry] = [entry for entry in shown["executables"] if os.path.basename(entry["path"]) == name]
    return entry


def gaps(shown):
    return {gap["cause"]: gap["count"] for gap in shown["gaps"]}


def processes_of(store, job):
    """The job's processes on one node or many, without the forks that took so long to exec that they have
    records of their own, as happens on a slow machine."""
    processes = store.ask("procs", job)
    forks = {
        (process["node"], process["number"]): process["parent_number"]
        for process in processes
        if process["forked"] and process["outcome"] == "replaced"
    }
    return [
        {
            **process,
            "parent_number": forks.get((process["node"], process["parent_number"]), process["parent_number"]),
        }
        for process in processes
        if (process["node"], process["number"]) not in forks
    ]


def with_argument(processes, argument):
    return [process for process in processes if argument in process["arguments"]]


def waited_cpu_seconds(output):
    """The sum of what `spawn` printed."""
    figures = re.findall(r"^cpu_seconds (\S+)$", output, re.MULTILINE)
    assert figures, output
    return sum(map(float, figures))


def job_output(cluster, job):
    return (cluster.home / f"slurm-{job}.out").read_text()


def about_mib(mebibytes, above=25):
    """That much, and up to `above` MiB more for the programs themselves."""
    return pytest.approx((mebibytes + above / 2 - 1) * MIB, abs=(above / 2 + 1) * MIB)
