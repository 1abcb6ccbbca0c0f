#!/usr/bin/python3
"""Runs a mix of real Slurm jobs while the agent, the server and slurmctld are stopped and killed.

Two agents record the same jobs, each to its own server. The shaken pair is restarted. The steady pair never
is, so that no restart hides a leak. After each round the cluster rests with one job left, and what the
daemons hold is measured. It fails if that grows, or if either store differs from sacct. Use --minutes 30 to
judge memory: the default is too short for it to settle.
"""

import argparse
import itertools
import random
import sched
import shutil
import signal
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

import meters
import soak_account
import soak_holdings
import soak_jobs

import harness
import servers
import slurm_daemons
import slurm_tools

# Slurm forgets a job sooner than the longest absence of an agent, which must then ask sacct.
SLURM_CONF = slurm_tools.QUICK_REQUEUE + "MinJobAge=20\nDefMemPerCPU=100\n"
LONGEST_ABSENCE_SECONDS = {"agent": 50, "server": 30, "slurmctld": 15}
ROUND_SECONDS = 120
TIMEOUT_SECONDS = 90
PATIENCE_SECONDS = 45
SAVING_SECONDS = 6  # a slurmctld that is killed sooner forgets its last job, and gives that id again
SETTLING_SECONDS = 45  # a store waits 20 s for a job's nodes, and an agent up to 30 s for its server


class Pair:
    """An agent and its server."""

    def __init__(self, cluster: harness.Cluster, name: str, port: int) -> None:
        self.cluster, self.name = cluster, name
        data, program = cluster.directory / f"{name}-server", cluster.bin / "jobtrail-server"
        self.server = servers.Server(data, listen=f"127.0.0.1:{port}", prefix=cluster.prefix, program=program)
        self.start_agent()

    def start_agent(self) -> None:
        self.agent = self.cluster.agent(*self.server.agent_options(), data=f"{self.name}-agent")
        self.cluster.agents.clear()

    def daemons(self) -> dict[str, harness.Agent]:
        return {f"{self.name} agent": self.agent, f"{self.name} server": self.server}


class Soak:
    def __init__(self, cluster: harness.Cluster, seed: int) -> None:
        self.cluster, self.draw = cluster, random.Random(seed)
        self.steady, self.shaken = Pair(cluster, "steady", 7801), Pair(cluster, "shaken", 7802)
        self.agenda = sched.scheduler()
        self.scripts: dict[str, set[str]] = defaultdict(set)  # a killed slurmctld can give an id again
        self.rests: dict[str, list[soak_holdings.Holdings]] = defaultdict(list)
        self.stranded: set[str] = set()
        self.stops = Counter[str]()
        self.controller_is_up = True
        self.faults: list[str] = []

    def submit(self, kind: soak_jobs.Kind, seconds: int = 0) -> None:
        if not self.controller_is_up:
            self.agenda.enter(2, 0, self.submit, (kind, seconds))
            return
        script = soak_jobs.script(kind, str(self.cluster.bin), self.draw.getrandbits(64), seconds)
        job = self.cluster.submit(script, f"--job-name={kind.name}", *kind.options)
        self.scripts[job].add(script)
        if kind is soak_jobs.CANCELLED:
            self.agenda.enter(self.draw.uniform(0, 8), 0, self.cancel, (job,))

    def cancel(self, job: str) -> None:
        if self.controller_is_up:
            self.cluster.user("scancel", job, check=False)
        else:
            self.agenda.enter(2, 0, self.cancel, (job,))

    def stop(self, name: str, how: signal.Signals) -> None:
        print(f"{time.strftime('%T')} {how.name} to the {name}", flush=True)
        self.stops[name] += 1
        if name == "slurmctld":
            self.controller_is_up = False
            time.sleep(SAVING_SECONDS if how == signal.SIGKILL else 0)
            slurm_daemons.stop_controller(self.cluster, how)
            return
        daemon = self.shaken.agent if name == "agent" else self.shaken.server
        # An agent exits with 1 while its server lacks records.
        if daemon.process.poll() is not None or (daemon.stop(how) not in (0, 1) and how != signal.SIGKILL):
            self.faults.append(f"the {name} exited with {daemon.process.returncode}:\n{daemon.log}")

    def start(self, name: str) -> None:
        if name == "slurmctld":
            slurm_daemons.start_controller(self.cluster)
            self.controller_is_up = True
        elif name == "agent":
            self.shaken.start_agent()
        else:
            self.shaken.server.start()

    def plan_round(self, number: int, seconds: float, rate: float) -> None:
        for _ in range(round(seconds * rate)):
            self.agenda.enter(
                self.draw.uniform(0, seconds), 0, self.submit, (soak_jobs.draw_kind(self.draw),)
            )
        self.submit(soak_jobs.LONG, int(seconds * 0.9))
        if seconds > TIMEOUT_SECONDS:
            self.submit(soak_jobs.TIMEOUT)
        for turn, (name, longest) in enumerate(LONGEST_ABSENCE_SECONDS.items(), number):
            absence = min(self.draw.choice([0.1, self.draw.uniform(1, longest)]), seconds / 3)
            moment = self.draw.uniform(0, seconds - absence)
            self.agenda.enter(moment, 0, self.stop, (name, (signal.SIGTERM, signal.SIGKILL)[turn % 2]))
            self.agenda.enter(moment + absence, 0, self.start, (name,))

    def await_queue(self, spared: str = "") -> None:
        """A killed slurmctld can forget that a job has ended, and then lists it as running for good."""
        patient_until = time.monotonic() + PATIENCE_SECONDS

        def is_drained() -> bool:
            time.sleep(1)
            rows = self.cluster.root("squeue", "--noheader", "--format=%A %j").stdout.splitlines()
            left = [job for job, name in map(str.split, rows) if name != spared]
            if left and time.monotonic() > patient_until:
                self.cluster.user("scancel", *left, check=False)
                self.stranded.update(left)
            return not left

        harness.wait_for(is_drained, "the jobs to end", timeout=300)

    def daemons(self) -> dict[str, harness.Agent]:
        return {**self.steady.daemons(), **self.shaken.daemons()}

    def rest(self) -> None:
        self.await_queue(soak_jobs.RESIDENT.name)
        for name, holdings in soak_holdings.measure(self.daemons()).items():
            self.rests[name].append(holdings)
            print(f"{time.strftime('%T')} {name}: {holdings}", flush=True)

    def run(self, seconds: float, rate: float) -> None:
        ends = time.monotonic() + seconds
        self.submit(soak_jobs.RESIDENT)
        for number in itertools.count():
            if number >= 2 and time.monotonic() > ends:
                break
            self.plan_round(number, min(ROUND_SECONDS, seconds / 2), rate)
            self.agenda.run()
            self.rest()
        (self.cluster.home / soak_jobs.FINISH).touch()
        self.await_queue()
        time.sleep(SETTLING_SECONDS)

    def judge(self) -> None:
        account = soak_account.read_account(self.cluster)
        print(f"sacct: {len(account)} attempts, {dict(Counter(attempt.state for attempt in account))}")
        print(f"restarts: {dict(self.stops)}; cancelled after their round: {sorted(self.stranded)}")
        for attempt in account:
            attempt.is_stranded = attempt.job in self.stranded
        for name, daemon in self.daemons().items():
            print(f"{name}: {meters.cpu_seconds(daemon.pid):.1f} s of CPU since its last start")
            for key in self.rests[name][0]:
                print(f"  {key}: {' '.join(str(rest[key]) for rest in self.rests[name])}")
            if name.startswith(self.steady.name):
                self.faults += soak_holdings.find_growth(name, self.rests[name])
            if daemon.stop() != 0:
                self.faults.append(f"the {name} exited with {daemon.process.returncode}:\n{daemon.log}")
        for pair in (self.steady, self.shaken):
            faults, gaps = soak_account.compare(pair.server.store, account, self.scripts, pair is self.shaken)
            print(f"{pair.name} store: {len(faults)} differences; jobs with gaps: {dict(gaps)}")
            self.faults += [f"{pair.name} store: {fault}" for fault in faults]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=1, help="after which no round begins")
    parser.add_argument("--rate", type=float, default=0.6, help="submissions a second")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a new directory, for the stores and logs")
    options = parser.parse_args()

    with harness.Cluster(nodes=2, conf=SLURM_CONF) as cluster:
        conf = cluster.directory / "etc" / "slurm.conf"
        conf.write_text(conf.read_text().replace("Default=YES", "Default=YES OverSubscribe=FORCE:16"))
        slurm_daemons.add_accounting(cluster)
        soak = Soak(cluster, options.seed)
        try:
            soak.run(options.minutes * 60, options.rate)
            soak.judge()
        finally:
            if options.keep:
                account = "".join(f"{attempt}\n" for attempt in soak_account.read_account(cluster))
                (cluster.directory / "log" / "account").write_text(account)
                left_out = shutil.ignore_patterns("db", "run", "programs", "spool", "*.socket")
                shutil.copytree(cluster.directory, options.keep, ignore=left_out)
    print("\n".join(soak.faults) or "no fault")
    return 1 if soak.faults else 0


if __name__ == "__main__":
    sys.exit(main())
