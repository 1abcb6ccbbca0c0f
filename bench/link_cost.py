#!/usr/bin/python3
"""Links a tiny C program with gcc many times, with a 16 KB environment: in a Slurm job with and without a
node's agent, and on this host with and without the `ld` wrapper.

The two kinds of run alternate in shuffled pairs. Each link has an output and a build id of its own. The cost
with the agent includes the agent's CPU time, and that of the processes which read the files for it.
"""

import argparse
import random
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import meters

import building
import harness
import recorded
from exec_cost import ENVIRONMENT

Measure = Callable[[], float]


def prepare(directory: Path, options: argparse.Namespace) -> str:
    """Returns a command that does the links, and prints their CPU time."""
    project = building.make_project(directory / "project")
    link = f"gcc -fuse-ld={options.linker} {project}/main.o {' '.join(building.libraries_of(project))}"
    lines = [f"{link} -Wl,--defsym=number={number} -o app{number}" for number in range(options.count)]
    (project / "links").write_text("\n".join([*lines, ""]))
    spawn = harness.install(directory / "bench") / "spawn"
    return f"LOADEDMODULES={building.MODULES} {ENVIRONMENT} {spawn} 1 /bin/sh -e {project}/links"


def report(what: str, bare: Measure, watched: Measure, options: argparse.Namespace) -> None:
    pairs = []
    for _ in range(options.pairs):
        seconds = {measure: measure() for measure in random.sample([bare, watched], 2)}
        pairs.append((seconds[bare], seconds[watched]))
    low, median, high = statistics.quantiles([second / first for first, second in pairs], n=4)
    each = 1e3 / options.count
    print(
        f"{what}: ratio {median:.3f} (quartiles {low:.3f} to {high:.3f}) over {options.pairs} pairs; "
        f"for each link {each * statistics.median(first for first, _ in pairs):.1f} ms bare, "
        f"{each * statistics.median(second - first for first, second in pairs):.2f} ms more"
    )


def measure_wrapper(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as name:
        site = building.Site(Path(name))
        command = ["env", *prepare(site.directory, options).split()]
        report(
            "wrapper",
            lambda: float(recorded.waited_cpu_seconds(site.bare(*command).stdout)),
            lambda: float(recorded.waited_cpu_seconds(site.wrapped(*command).stdout)),
            options,
        )
        building.dropped(site.drop, options.count * options.pairs)


def measure_agent(options: argparse.Namespace) -> None:
    with harness.Cluster() as cluster:
        command = f"exec env -i PATH={building.SYSTEM_PATH} {prepare(cluster.directory, options)}"

        def run_job() -> tuple[str, float]:
            job = recorded.submit(cluster, command, "--wait")
            return job, recorded.waited_cpu_seconds(recorded.job_output(cluster, job))

        def with_agent() -> float:
            with cluster.agent("--node", "node1") as agent:
                idle = meters.cpu_seconds(agent.pid)
                job, cpu = run_job()
                agent.store.wait(job, lambda shown: shown["hosts"][0]["ended"], "to end")
                cpu += meters.cpu_seconds(agent.pid) - idle
            if (found := len(agent.store.ask("software", job)["links"])) != options.count:
                sys.exit(f"the agent recorded {found} of {options.count} links")
            return cpu

        report("agent", lambda: run_job()[1], with_agent, options)
        cluster.agents.clear()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100, help="links in each job")
    parser.add_argument("--pairs", type=int, default=21)
    parser.add_argument("--linker", default="bfd", help="as for -fuse-ld")
    parser.add_argument("--only", choices=["agent", "wrapper"])
    options = parser.parse_args()
    if options.only != "agent":
        # With no job to start, the same links can make many short pairs, which a busy machine disturbs less.
        pairs = options.count * options.pairs // 2
        measure_wrapper(argparse.Namespace(count=2, pairs=pairs, linker=options.linker))
    if options.only != "wrapper":
        measure_agent(options)


if __name__ == "__main__":
    main()
