"""What a node's agent adds to the CPU time of work in a Slurm job, in two parts.

The hooks' part is in the job's own time, which drifts by a tenth from second to second on a shared machine.
So one job, pinned to a core, does very short slices of the work in many shuffled pairs: with nothing
attached, and with the hooks of an agent that was started for those pairs. The agent's part, its readers
included, is measured over whole jobs, from the submission until the job and its findings are in its store,
with nothing in its caches.
"""

import argparse
import os
import random
import signal
import statistics
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import meters
import switch
import xalt

import harness
import recorded

ENVIRONMENT = " ".join(f"VARIABLE_{number:03}={'x' * 146}" for number in range(100))
PATIENCE_SECONDS = 3600
RESAMPLES = 1000
XALT_PAIRS = 20

Pair = tuple[float, float]  # CPU seconds without and with


@dataclass
class Work:
    command: Callable[[int], str]  # does it that many times under `spawn`, with ENVIRONMENT and $more
    count_recorded: Callable[[harness.Store, str], int]
    config: str = ""


def add_arguments(parser: argparse.ArgumentParser, count: int, runs_a_slice: int, pairs: int) -> None:
    parser.add_argument("--count", type=int, default=count, help="runs in a whole job")
    parser.add_argument("--jobs", type=int, default=3, help="whole jobs")
    parser.add_argument("--slice", type=int, default=runs_a_slice, help="runs in a slice")
    parser.add_argument("--pairs", type=int, default=pairs)
    parser.add_argument("--restart", action="store_true", help="start an agent for each pair")
    xalt.add_argument(parser)


def ratio_of(pairs: list[Pair]) -> float:
    return sum(watched for _, watched in pairs) / sum(bare for bare, _ in pairs)


def report_ratio(name: str, pairs: list[Pair], shares: list[float]) -> None:
    """`shares` are what each whole job has cost outside it. The interval is the bootstrap's, over both."""

    def whole(pairs: list[Pair], shares: list[float]) -> float:
        return ratio_of(pairs) * (1 + statistics.mean(shares))

    resampled = [
        whole(random.choices(pairs, k=len(pairs)), random.choices(shares, k=len(shares)))
        for _ in range(RESAMPLES)
    ]
    low, *_, high = statistics.quantiles(resampled, n=40)
    print(f"{name} {whole(pairs, shares):.3f} (95% from {low:.3f} to {high:.3f}), {len(pairs)} pairs")


def shuffled_pair(bare: Callable[[], float], watched: Callable[[], float]) -> Pair:
    seconds = {measure: measure() for measure in random.sample([bare, watched], 2)}
    return seconds[bare], seconds[watched]


def start_agent(cluster: harness.Cluster, work: Work) -> Any:
    data = f"data{len(list(cluster.directory.glob('data*.log')))}"
    agent = cluster.agent("--node", "node1", config=work.config, data=data)
    cluster.agents.clear()
    return agent


class SlicedJob:
    def __init__(self, cluster: harness.Cluster, work: Work, runs: int) -> None:
        self.cluster, self.work = cluster, work
        cores = os.sched_getaffinity(0)
        cluster.user("mkfifo", "go", "done")
        loop = f"taskset -pc {max(cores)} $$; while read -r more <go; do {work.command(runs)} >done; done"
        self.id = recorded.submit(cluster, loop, f"--cpus-per-task={len(cores)}")
        self.run()

    def run(self, variables: str = "") -> float:
        (self.cluster.home / "go").write_text(f"{variables}\n")
        return float(recorded.waited_cpu_seconds((self.cluster.home / "done").read_text()))

    def pairs_by_restarting(self) -> Generator[Pair, None, None]:
        def watched() -> float:
            with start_agent(self.cluster, self.work):
                return self.run()

        while True:
            yield shuffled_pair(self.run, watched)

    def take_hooks(self) -> switch.Switch | None:
        with start_agent(self.cluster, self.work) as agent:
            if switch.has_fentry(agent.pid):
                return None
            agent.store.wait(self.id, lambda shown: shown["hosts"], "to be found")
            hooks = switch.Switch(agent.pid)
            agent.stop(signal.SIGKILL)
        hooks.discard_messages()
        return hooks

    def pairs_by_switching(self, pairs_an_agent: int) -> Generator[Pair, None, None]:
        """Each agent's hooks see one whole job's runs, so what they do only once has its true weight."""

        def watched(hooks: switch.Switch) -> float:
            with hooks.on():
                return self.run()

        while hooks := self.take_hooks():
            with closing(hooks):
                for _ in range(pairs_an_agent):
                    yield shuffled_pair(self.run, partial(watched, hooks))
        print("fentry hooks take seconds to detach, so each pair gets a new agent (try fewer, longer slices)")
        yield from self.pairs_by_restarting()

    def close(self) -> None:
        self.cluster.user("scancel", self.id)


def take_undisturbed(source: Iterator[Pair], count: int) -> list[Pair]:
    """Beside another program's hooks, the bare side too would pay for entering a tracepoint."""
    marked = [(switch.count_links(), next(source), switch.count_links()) for _ in range(count)]
    fewest = min(max(before, after) for before, _, after in marked)
    pairs = [pair for before, pair, after in marked if max(before, after) == fewest]
    if 4 * len(pairs) < count:
        print("other BPF links came and went all the time, so the ratio leaves out a part of the cost")
        return [pair for _, pair, _ in marked]
    if fewest or len(pairs) < count:
        print(f"other BPF links: {fewest}, and more during {count - len(pairs)} pairs, which are left out")
    return pairs


def measure_slices(job: SlicedJob, options: argparse.Namespace) -> list[Pair]:
    slices = max(options.count // options.slice, 1)
    with closing(job.pairs_by_restarting() if options.restart else job.pairs_by_switching(slices)) as source:
        return take_undisturbed(source, options.pairs)


def measure_xalt(job: SlicedJob, installation: str, runs: int) -> None:
    """All its work is done in the job, but for loading the records into a database, which is not counted."""
    records = job.cluster.home / "xalt"
    job.cluster.user("mkdir", records.name)
    variables = xalt.variables(installation, records)
    pairs = [shuffled_pair(job.run, lambda: job.run(variables)) for _ in range(XALT_PAIRS)]
    report_ratio("XALT: ratio", pairs, [0.0])
    counts = ", ".join(f"{count} {kind}" for kind, count in xalt.count_records(records).items())
    print(f"XALT's records of {runs * XALT_PAIRS} runs of the work: {counts}")


def measure_agent(cluster: harness.Cluster, work: Work, count: int) -> float:
    """Returns its CPU time as a share of the job's."""
    with start_agent(cluster, work) as agent:
        idle = meters.cpu_seconds(agent.pid)
        job = recorded.submit(cluster, f"{work.command(count)}; : >ended$SLURM_JOB_ID")
        harness.wait_for((cluster.home / f"ended{job}").exists, f"job {job} to end", PATIENCE_SECONDS)
        agent.store.wait(job, lambda shown: shown["hosts"][0]["ended"], "to be stored")
        harness.wait_for(lambda: agent.store.ask("jobs")[0]["finding_codes"] is not None, "its findings")
        seconds = meters.cpu_seconds(agent.pid) - idle
    if (found := work.count_recorded(agent.store, job)) != count:
        raise SystemExit(f"the agent recorded {found} of {count}")
    return seconds / float(recorded.waited_cpu_seconds(recorded.job_output(cluster, job)))


def compare(cluster: harness.Cluster, work: Work, options: argparse.Namespace) -> None:
    shares = [measure_agent(cluster, work, options.count) for _ in range(options.jobs)]
    with closing(SlicedJob(cluster, work, options.slice)) as job:
        pairs = measure_slices(job, options)
        if options.xalt:
            measure_xalt(job, options.xalt, options.slice)
    print(f"bare {1e3 * statistics.mean(bare for bare, _ in pairs) / options.slice:.3f} ms")
    report_ratio("in the job", pairs, [0.0])
    print("the agent:", ", ".join(f"{share:.2%}" for share in shares))
    report_ratio("ratio", pairs, shares)
