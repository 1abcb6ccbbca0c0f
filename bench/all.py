#!/usr/bin/python3
"""Runs the benchmarks of docs/performance.md, with every feature on, and prints each figure beside its goal.

Run it as root, after scripts/build, on a quiet machine. It exits with 1 if a benchmark breaks or loses a
record. A goal that is missed is only marked, since that may be the machine's doing.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import meters
from catalogue import BENCHMARKS, Benchmark, Figure

HERE = Path(__file__).resolve().parent
PEERS = {"xalt": "lib64/libxalt_init.so", "sarchive": ""}  # a file that each one's path leads to

Row = tuple[str, str, str, str, str]
HEADINGS: Row = ("Benchmark", "Figure", "Measured", "Goal", "")


def command_of(benchmark: Benchmark, options: argparse.Namespace) -> list[str]:
    start, dashes, work = benchmark.command.partition(" -- ")
    given = benchmark.peer and getattr(options, benchmark.peer)
    peer = [f"--{benchmark.peer}={given}"] if given else []
    short = benchmark.short.split() if options.short else []
    return [*start.split(), *short, *peer, *shlex.split(dashes + work)]


def run(command: list[str]) -> str | None:
    """Shows its output as it comes. Returns that, or None if it has failed."""
    words = [sys.executable, "-u", str(HERE / command[0]), *command[1:]]
    lines = []
    with subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout or []:
            print(f"  {line}", end="", flush=True)
            lines.append(line)
    return "".join(lines) if process.returncode == 0 else None


def judge(name: str, figure: Figure, output: str) -> Row:
    found = re.search(figure.pattern, output, re.MULTILINE)
    if not found:
        return name, figure.name, "", "", "BROKEN"
    measured, verdict = " ".join(found.groups()), ""
    goal = f"at most {figure.most:g}" if figure.most is not None else ""
    if figure.least is not None:
        goal, verdict = f"at least {figure.least:g}", "met" if float(found[1]) >= figure.least else "MISSED"
    if figure.most is not None:
        verdict = "met" if float(found[1]) <= figure.most else "MISSED"
    if figure.aim is not None:
        goal += f", aim {figure.aim:g}"
        verdict += ", and the aim too" if float(found[1]) <= figure.aim else ""
    return name, figure.name, measured, goal, verdict


def measure(benchmark: Benchmark, options: argparse.Namespace) -> list[Row]:
    command, began = command_of(benchmark, options), time.monotonic()
    print(f"{benchmark.name}: {shlex.join(command)} (load average {os.getloadavg()[0]:.1f})", flush=True)
    output = run(command)
    print(f"  took {time.monotonic() - began:.0f} s\n", flush=True)
    if output is None:
        return [(benchmark.name, "", "", "", "BROKEN")]
    figures = [figure for figure in benchmark.figures if not figure.peer or getattr(options, figure.peer)]
    return [judge(benchmark.name, figure, output) for figure in figures]


def print_table(rows: list[tuple[str, ...]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip())


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all but the very long ones")
    parser.add_argument("--list", action="store_true", help="list them, and run none")
    parser.add_argument("--short", action="store_true", help="smaller sizes, to which the goals do not apply")
    parser.add_argument(
        "--xalt", metavar="PATH", type=meters.whole_path, help="the directory with bin and lib64"
    )
    parser.add_argument("--sarchive", metavar="PATH", type=meters.whole_path, help="the program")
    options = parser.parse_args()
    for name in set(options.names) - {benchmark.name for benchmark in BENCHMARKS}:
        parser.error(f"there is no benchmark {name} (see --list)")
    for peer, file in PEERS.items():
        if (path := getattr(options, peer)) and not Path(path, file).is_file():
            parser.error(f"--{peer}: there is no file {Path(path, file)} (see --help)")
    if not options.list and os.geteuid() != 0:
        parser.error("the benchmarks need root")
    return options


def main() -> int:
    options = read_options()
    if options.list:
        print_table(
            [
                (one.name, "only by name" if one.very_long else "", shlex.join(command_of(one, options)))
                for one in BENCHMARKS
                if one.name in options.names or not options.names
            ]
        )
        return 0
    chosen = [
        one for one in BENCHMARKS if (one.name in options.names if options.names else not one.very_long)
    ]
    rows = [row for benchmark in chosen for row in measure(benchmark, options)]
    is_broken = any(row[-1] == "BROKEN" for row in rows)
    if options.short:
        rows = [row if row[-1] == "BROKEN" else (*row[:-1], "") for row in rows]
    print_table([HEADINGS, *rows])
    return 1 if is_broken else 0


if __name__ == "__main__":
    sys.exit(main())
