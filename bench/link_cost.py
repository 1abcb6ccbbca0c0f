#!/usr/bin/python3
"""Links a tiny C program with gcc many times, with a 16 KB environment: in a Slurm job with and without a
node's agent, and on this host with and without the `ld` wrapper. Each link has its own output and build id.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import overhead

import building
import harness
import recorded


def prepare(directory: Path, linker: str, more: str = "") -> Callable[[int], str]:
    """Gives the assignments and the command that do that many links in a directory of their own."""
    project = building.make_project(directory / "project")
    spawn = harness.install(directory / "bench") / "spawn"
    link = f"gcc -fuse-ld={linker} {project}/main.o {' '.join(building.libraries_of(project))}"

    def command(count: int) -> str:
        lines = [f"{link} -Wl,--defsym=number={number} -o app{number}" for number in range(count)]
        script = project / f"links{count}"
        script.write_text("\n".join(["cd $(mktemp -d -p .)", *lines, ""]))
        return f"LOADEDMODULES={building.MODULES} {overhead.ENVIRONMENT} {more} {spawn} 1 /bin/sh -e {script}"

    return command


def measure_wrapper(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as name:
        site = building.Site(Path(name))
        command = ["env", *prepare(site.directory, options.linker)(options.slice).split()]
        pairs = [
            overhead.shuffled_pair(
                lambda: float(recorded.waited_cpu_seconds(site.bare(*command).stdout)),
                lambda: float(recorded.waited_cpu_seconds(site.wrapped(*command).stdout)),
            )
            for _ in range(options.pairs)
        ]
        building.dropped(site.drop, options.slice * options.pairs)
    overhead.report_ratio("wrapper: ratio", pairs, [0.0])


def measure_agent(options: argparse.Namespace) -> None:
    with harness.Cluster() as cluster:
        command = prepare(cluster.directory, options.linker, "$more")
        work = overhead.Work(
            lambda count: f"env -i PATH={building.SYSTEM_PATH} {command(count)}",
            lambda store, job: len(store.ask("software", job)["links"]),
        )
        overhead.compare(cluster, work, options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    overhead.add_arguments(parser, count=200, runs_a_slice=2, pairs=500)
    parser.add_argument("--linker", default="bfd", help="as for -fuse-ld")
    parser.add_argument("--only", choices=["agent", "wrapper"])
    options = parser.parse_args()
    if options.only != "agent":
        measure_wrapper(options)
    if options.only != "wrapper":
        measure_agent(options)


if __name__ == "__main__":
    main()
