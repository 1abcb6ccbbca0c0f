#!/usr/bin/python3
"""Counts the calls that a node's agent makes on software's files for one launch of a command, with strace.

Every node of a large job makes them. The first launch meets empty caches, and the second the first's answers.
"""

import argparse
import re
import shlex
import signal
import subprocess
from collections import Counter
from pathlib import Path

import meters

import harness
import recorded

# Where the kernel, the agent and the node's package database keep theirs, which is never shared storage.
LOCAL = r"/proc|/sys|/dev|/etc|/var/lib/(dpkg|rpm)"
# What it looks for every few seconds, whatever runs, in case another scheduler has been installed.
SCHEDULERS = r".*/(lsf\.conf|condor_config|server_name|common/bootstrap)$"


def count_calls(trace: str, data_directory: str) -> Counter[str]:
    calls: Counter[str] = Counter()
    for call, path in re.findall(
        r'^\d+ +(\w+)\((?:AT_FDCWD<[^>]*>, )?(?:"|\d+<)(/[^">]*)', trace, re.MULTILINE
    ):
        if not re.match(f"{LOCAL}|{SCHEDULERS}|{re.escape(data_directory)}", path):
            calls[call] += 1
    return calls


def trace_launch(cluster: harness.Cluster, agent: harness.Agent, command: list[str]) -> Counter[str]:
    trace = cluster.directory / "trace"
    family = meters.family(agent.pid)
    tracer = subprocess.Popen(
        ["strace", "-qq", "-f", "-y", "-e", "trace=%file,%desc", "-o", trace, *(f"-p{pid}" for pid in family)]
    )
    status = [Path(f"/proc/{pid}/status") for pid in family]
    harness.wait_for(
        lambda: all(meters.sum_lines("TracerPid", meters.read(path)) for path in status), "strace"
    )
    job = recorded.submit(cluster, shlex.join(command), "--mem=1000")
    agent.store.wait(job, lambda shown: shown["hosts"] and shown["hosts"][0]["ended"], "to end")
    tracer.send_signal(signal.SIGINT)
    tracer.wait()
    return count_calls(trace.read_text(errors="replace"), str(agent.store.path))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", nargs="*", default=["/usr/bin/python3", "-c", "import numpy"])
    command = parser.parse_args().command
    with harness.Cluster() as cluster, cluster.agent("--node", "node1") as agent:
        for launch in ("first", "second"):
            calls = trace_launch(cluster, agent, command)
            kinds = ", ".join(f"{count} {call}" for call, count in calls.most_common())
            print(f"{launch} launch: {calls.total()} calls ({kinds or 'none'})")
        cluster.agents.clear()


if __name__ == "__main__":
    main()
