#!/usr/bin/python3
"""Runs a Slurm job of a million processes on all cores, and follows the agent's memory meanwhile."""

import argparse
import os
import sys
import time

import meters

import harness
import recorded


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1_000_000)
    options = parser.parse_args()
    cores = len(os.sched_getaffinity(0))
    share = options.count // cores

    with harness.Cluster() as cluster, cluster.agent("--node", "node1") as agent:
        idle_cpu, began = meters.cpu_seconds(agent.pid), time.monotonic()
        job = recorded.submit(
            cluster, cores * f"spawn {share} /bin/true & " + "wait", f"--cpus-per-task={cores}"
        )
        memory = []
        while not (shown := agent.store.wait(job, lambda shown: shown["hosts"], "to start"))["hosts"][0][
            "ended"
        ]:
            memory.append(meters.memory_bytes(agent.pid) / meters.MB)
            time.sleep(2)
        cpu, seconds = meters.cpu_seconds(agent.pid) - idle_cpu, time.monotonic() - began
        kept = len(agent.store.ask("procs", job))
        cluster.agents.clear()

    lost = share * cores - recorded.runs(shown)["true"]
    tenths = [memory[(len(memory) - 1) * tenth // 10] for tenth in range(1, 11)]
    print(f"{share * cores} runs in {seconds:.0f} s: {lost} lost, {kept} kept, gaps {recorded.gaps(shown)}")
    print(f"agent: {cpu:.2f} s of CPU; MB after each tenth: {' '.join(f'{mb:.1f}' for mb in tenths)}")
    return 1 if lost else 0


if __name__ == "__main__":
    sys.exit(main())
