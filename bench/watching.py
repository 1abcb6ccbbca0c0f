#!/usr/bin/python3
"""Measures a node's agent, with its own store, while a Slurm job keeps 128 tasks busy."""

import argparse
import time

import meters

import harness
import recorded


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--processes", type=int, default=128)
    parser.add_argument("--seconds", type=int, default=180)
    parser.add_argument("--one-task", action="store_true", help="fork them in the script, without srun")
    options = parser.parse_args()

    with harness.Cluster() as cluster, cluster.agent("--node", "node1") as agent:
        idle_cpu, began = meters.cpu_seconds(agent.pid), time.monotonic()
        work = "act burn=1000000000"
        forks, tasks = options.processes * f"{work} & " + "wait", f"srun -O -n{options.processes} {work}"
        job = recorded.submit(cluster, forks if options.one_task else tasks)
        memory = []
        while (seconds := time.monotonic() - began) < options.seconds:
            memory.append((meters.memory_bytes(agent.pid), meters.bpf_map_bytes(agent.pid)))
            time.sleep(1)
        cpu = meters.cpu_seconds(agent.pid) - idle_cpu
        watched = recorded.runs(agent.store.ask("show", job))["act"]
        cluster.agents.clear()

    most, maps = max(memory)
    print(
        f"{watched} processes for {seconds:.0f} s: {100 * cpu / seconds:.3f}% of a core, "
        f"at most {most / meters.MB:.1f} MB, of which {maps / meters.MB:.1f} MB are BPF maps"
    )


if __name__ == "__main__":
    main()
