"""What a node's agent adds to the CPU time of work in a Slurm job, in two parts.

The hooks' part is in the job's own time, which drifts by a tenth from second to second on a shared machine.
So one job, pinned to a core, does short slices of the work in many shuffled pairs: with no agent, and with a
newly started one. The agent's part, its readers included, is measured over whole jobs, from the submission
until the job is in its store, with nothing in its caches.
"""

import os
import random
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import meters

import harness
import recorded

ENVIRONMENT = " ".join(f"VARIABLE_{number:03}={'x' * 146}" for number in range(100))
WHOLE_JOBS = 3


@dataclass
class Work:
    command: Callable[[int], str]  # does it that many times under `spawn`, with ENVIRONMENT
    count_recorded: Callable[[harness.Store, str], int]
    slice_count: int
    job_count: int
    config: str = ""


def summarise(ratios: list[float]) -> str:
    low, median, high = statistics.quantiles(ratios, n=4)
    return f"{median:.3f} (quartiles {low:.3f} to {high:.3f}, {len(ratios)} pairs)"


def shuffled_pair(bare: Callable[[], float], watched: Callable[[], float]) -> tuple[float, float]:
    seconds = {measure: measure() for measure in random.sample([bare, watched], 2)}
    return seconds[bare], seconds[watched]


def start_agent(cluster: harness.Cluster, work: Work, data: str) -> Any:
    agent = cluster.agent("--node", "node1", config=work.config, data=data)
    cluster.agents.clear()
    return agent


def measure_slices(cluster: harness.Cluster, work: Work, pairs: int) -> list[tuple[float, float]]:
    cluster.user("mkfifo", "go", "done")
    pinned = f"taskset -c {max(os.sched_getaffinity(0))} {work.command(work.slice_count)}"
    loop = f"while read -r _ <go; do {pinned} >done; done"
    job = recorded.submit(cluster, loop, f"--cpus-per-task={len(os.sched_getaffinity(0))}")

    def bare() -> float:
        (cluster.home / "go").write_text("\n")
        return float(recorded.waited_cpu_seconds((cluster.home / "done").read_text()))

    def watched() -> float:
        with start_agent(cluster, work, "slices"):
            return bare()

    bare()
    measured = [shuffled_pair(bare, watched) for _ in range(pairs)]
    cluster.user("scancel", job)
    return measured


def measure_agent(cluster: harness.Cluster, work: Work, data: str) -> float:
    """Returns its CPU time as a share of the job's."""
    with start_agent(cluster, work, data) as agent:
        idle = meters.cpu_seconds(agent.pid)
        job = recorded.submit(cluster, f"exec {work.command(work.job_count)}", "--wait")
        agent.store.wait(job, lambda shown: shown["hosts"][0]["ended"], "to end")
        seconds = meters.cpu_seconds(agent.pid) - idle
    if (found := work.count_recorded(agent.store, job)) != work.job_count:
        raise SystemExit(f"the agent recorded {found} of {work.job_count}")
    return seconds / float(recorded.waited_cpu_seconds(recorded.job_output(cluster, job)))


def compare(cluster: harness.Cluster, work: Work, pairs: int) -> None:
    agent = statistics.median(measure_agent(cluster, work, f"whole{n}") for n in range(WHOLE_JOBS))
    slices = measure_slices(cluster, work, pairs)
    ratios = [watched / bare for bare, watched in slices]
    bare_ms = 1e3 * statistics.median(bare for bare, _ in slices) / work.slice_count
    print(f"bare {bare_ms:.3f} ms; in the job {summarise(ratios)}; the agent {agent:.3f} more")
    print(f"ratio {statistics.median(ratios) * (1 + agent):.3f}")
