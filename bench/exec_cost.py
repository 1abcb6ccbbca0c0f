#!/usr/bin/python3
"""Runs /bin/true many times in a Slurm job with a 16 KB environment, with and without a node's agent.

The two kinds of job alternate in shuffled pairs. The cost with the agent is the job's CPU time, which holds
the hooks', plus the agent's own from the submission until the job is whole in its store.
"""

import argparse
import random
import statistics
import sys

import meters

import harness
import recorded

ENVIRONMENT = " ".join(f"VARIABLE_{number:03}={'x' * 146}" for number in range(100))


def job_cpu_seconds(cluster: harness.Cluster, count: int) -> tuple[str, float]:
    job = recorded.submit(
        cluster, f"exec env -i {ENVIRONMENT} {cluster.bin}/spawn {count} /bin/true", "--wait"
    )
    return job, recorded.waited_cpu_seconds(recorded.job_output(cluster, job))


def with_agent(cluster: harness.Cluster, count: int) -> tuple[float, float]:
    """Returns the job's CPU time and the agent's."""
    with cluster.agent("--node", "node1") as agent:
        idle = meters.cpu_seconds(agent.pid)
        job, cpu = job_cpu_seconds(cluster, count)
        shown = agent.store.wait(job, lambda shown: shown["hosts"][0]["ended"], "to end")
        if recorded.runs(shown)["true"] != count:
            sys.exit(f"the agent missed some runs: {shown}")
        return cpu, meters.cpu_seconds(agent.pid) - idle


def measure_pair(cluster: harness.Cluster, count: int) -> tuple[float, float, float]:
    if random.random() < 0.5:
        return job_cpu_seconds(cluster, count)[1], *with_agent(cluster, count)
    watched = with_agent(cluster, count)
    return job_cpu_seconds(cluster, count)[1], *watched


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000, help="runs in each job")
    parser.add_argument("--pairs", type=int, default=21)
    options = parser.parse_args()

    with harness.Cluster() as cluster:
        pairs = [measure_pair(cluster, options.count) for _ in range(options.pairs)]
        cluster.agents.clear()
    ratios = [(watched + agent) / bare for bare, watched, agent in pairs]
    low, median, high = statistics.quantiles(ratios, n=4)
    each = 1e6 / options.count
    print(f"ratio {median:.3f} (quartiles {low:.3f} to {high:.3f}) over {options.pairs} pairs")
    print(
        f"for each run: {each * statistics.median(pair[0] for pair in pairs):.1f} us bare, "
        f"{each * statistics.median(pair[1] - pair[0] for pair in pairs):.1f} us more in the job, "
        f"{each * statistics.median(pair[2] for pair in pairs):.1f} us in the agent"
    )


if __name__ == "__main__":
    main()
