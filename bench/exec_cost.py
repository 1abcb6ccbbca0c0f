#!/usr/bin/python3
"""Runs a command many times in a Slurm job with a 16 KB environment, with and without a node's agent.

The two kinds of job alternate in shuffled pairs. The cost with the agent is the job's CPU time, which holds
the hooks', plus the agent's own from the submission until the job is whole in its store. Each job gets a
new agent, with nothing in its caches.
"""

import argparse
import os
import random
import shlex
import statistics
import sys
from dataclasses import dataclass

import meters

import harness
import recorded

ENVIRONMENT = " ".join(f"VARIABLE_{number:03}={'x' * 146}" for number in range(100))


@dataclass
class Work:
    command: list[str]
    count: int
    config: str = ""


def job_cpu_seconds(cluster: harness.Cluster, work: Work) -> tuple[str, float]:
    spawn = f"{cluster.bin}/spawn {work.count} {shlex.join(work.command)}"
    job = recorded.submit(cluster, f"exec env -i PATH=/usr/bin:/bin {ENVIRONMENT} {spawn}")
    harness.wait_for(lambda: "cpu_seconds" in meters.read(cluster.home / f"slurm-{job}.out"), "the job", 600)
    return job, recorded.waited_cpu_seconds(recorded.job_output(cluster, job))


def with_agent(cluster: harness.Cluster, work: Work) -> tuple[float, float]:
    """Returns the job's CPU time and the agent's."""
    with cluster.agent("--node", "node1", config=work.config) as agent:
        idle = meters.cpu_seconds(agent.pid)
        job, cpu = job_cpu_seconds(cluster, work)
        shown = agent.store.wait(job, lambda shown: shown["hosts"][0]["ended"], "to end")
        if recorded.runs(shown)[os.path.basename(os.path.realpath(work.command[0]))] < work.count:
            sys.exit(f"the agent missed some runs: {shown}")
        return cpu, meters.cpu_seconds(agent.pid) - idle


def measure_pair(cluster: harness.Cluster, work: Work) -> tuple[float, float, float]:
    if random.random() < 0.5:
        return job_cpu_seconds(cluster, work)[1], *with_agent(cluster, work)
    watched = with_agent(cluster, work)
    return job_cpu_seconds(cluster, work)[1], *watched


def compare(cluster: harness.Cluster, work: Work, pair_count: int) -> None:
    pairs = [measure_pair(cluster, work) for _ in range(pair_count)]
    cluster.agents.clear()
    low, median, high = statistics.quantiles([(job + agent) / bare for bare, job, agent in pairs], n=4)
    columns = zip(*((bare, job - bare, agent) for bare, job, agent in pairs))
    bare_us, job_us, agent_us = (statistics.median(column) * 1e6 / work.count for column in columns)
    print(
        f"ratio {median:.3f} (quartiles {low:.3f} to {high:.3f}) over {pair_count} pairs of {work.count} runs"
    )
    print(f"each run: {bare_us:.1f} us bare, {job_us:.1f} us more in the job, {agent_us:.1f} us in the agent")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000, help="runs in each job")
    parser.add_argument("--pairs", type=int, default=15)
    parser.add_argument("--no-software", action="store_true", help="with the process hooks alone")
    parser.add_argument("command", nargs="*", default=["/bin/true"], help="with the program's whole path")
    options = parser.parse_args()
    config = "[capture]\nsoftware = no\n" if options.no_software else ""
    with harness.Cluster() as cluster:
        compare(cluster, Work(options.command, options.count, config), options.pairs)


if __name__ == "__main__":
    main()
