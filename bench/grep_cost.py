#!/usr/bin/python3
"""Runs `grep -r` over cached small files for a minute in a Slurm job: with no agent, at default settings, and
with no budget.

The budget needs the whole minute, so this cannot be done in short pairs. To tell the machine's drift from the
hooks' cost, a loop without system calls takes a tenth of the job's core, and is the measure of its speed.
"""

import argparse
import os
import time
from dataclasses import dataclass, field
from pathlib import Path

import meters

import harness
import recorded

CORE = max(os.sched_getaffinity(0))


@dataclass
class Run:
    pass_seconds: float  # of CPU time, for one pass over the files
    agent_seconds: float  # likewise
    loop_seconds: float
    seconds: float
    gaps: dict[str, int] = field(default_factory=dict)


def make_tree(tree: Path, files: int) -> None:
    for number in range(files):
        path = tree / str(number // 100) / f"{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("a line of some text, as in source code\n" * 50)
    (tree / "match").write_text("needle\n")


def time_loop_until(done: Path) -> float:
    cores, loops, began = os.sched_getaffinity(0), 0, time.thread_time()
    os.sched_setaffinity(0, {CORE})
    while not loops or not done.exists():
        sum(range(200_000))
        loops += 1
        time.sleep(0.03)
    os.sched_setaffinity(0, cores)
    return (time.thread_time() - began) / loops


def run(cluster: harness.Cluster, passes: int, config: str | None) -> Run:
    """With a `config` of None there is no agent."""
    agent = (
        None if config is None else cluster.agent("--node", "node1", config=config, data=f"data{len(config)}")
    )
    idle, began = meters.cpu_seconds(agent.pid) if agent else 0, time.monotonic()
    command = f"taskset -c {CORE} spawn {passes} /usr/bin/grep -r needle tree; touch done$SLURM_JOB_ID"
    job = recorded.submit(cluster, command, f"--cpus-per-task={len(os.sched_getaffinity(0))}")
    loop_seconds = time_loop_until(cluster.home / f"done{job}")
    cpu_seconds = float(recorded.waited_cpu_seconds(recorded.job_output(cluster, job)))
    result = Run(cpu_seconds / passes, 0, loop_seconds, time.monotonic() - began)
    if agent:
        with cluster.agents.pop():
            result.gaps = recorded.gaps(
                agent.store.wait(job, lambda shown: shown["hosts"][0]["ended"], "to end")
            )
            result.agent_seconds = (meters.cpu_seconds(agent.pid) - idle) / passes
    return result


def describe(name: str, watched: Run, bare: list[Run]) -> None:
    def share_without(gap: str) -> str:
        return f"{max(1 - watched.gaps.get(gap, 0) / watched.seconds, 0):.0%}"

    seconds = watched.pass_seconds + watched.agent_seconds
    raw = seconds * len(bare) / sum(one.pass_seconds for one in bare)
    ratio = (
        seconds / watched.loop_seconds * len(bare) / sum(one.pass_seconds / one.loop_seconds for one in bare)
    )
    print(
        f"{name}: ratio {ratio:.3f} ({raw:.3f} before allowing for drift) in {watched.seconds:.0f} s, "
        f"of which the agent {watched.agent_seconds / watched.pass_seconds:.3f}; "
        f"files exact {share_without('files-estimated')} of the time, "
        f"mounts {share_without('io-estimated')}; hooks attached {share_without('file-hooks-detached')}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="of CPU time, at default settings")
    parser.add_argument("--files", type=int, default=20_000)
    options = parser.parse_args()

    with harness.Cluster() as cluster:
        make_tree(cluster.home / "tree", options.files)
        passes = max(round(options.seconds / run(cluster, 5, None).pass_seconds), 4)
        bare = [run(cluster, passes // 4, None)]
        default = run(cluster, passes, "")
        bare.append(run(cluster, passes // 4, None))
        unlimited = run(cluster, passes // 3, "[capture]\nbudget = none\n")
        bare.append(run(cluster, passes // 4, None))
    print("bare:", ", ".join(f"{1e6 * one.pass_seconds / options.files:.2f}" for one in bare), "us a file")
    describe("default", default, bare)
    describe("no budget", unlimited, bare)


if __name__ == "__main__":
    main()
