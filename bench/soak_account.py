"""Compares a store with what sacct says of every job. For soak.py."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import soak_jobs

import harness
import recorded

STATES = {
    "COMPLETED": {"completed"},
    "FAILED": {"failed"},
    "TIMEOUT": {"timeout"},
    "OUT_OF_MEMORY": {"out_of_memory"},
    "CANCELLED": {"cancelled"},
    "NODE_FAIL": {"node_failure"},
    "REQUEUED": {"cancelled", "unknown"},
}
ABSENCES = {"agent-down", "agent-late", "nodes-not-recorded", "node-ends-missed"}

Document = dict[str, Any]


@dataclass
class Attempt:
    job: str
    array: str
    submitted: str
    state: str
    exit_code: int
    name: str
    is_stranded: bool = False  # so sacct may have its first end, and the queue its cancelling

    def __str__(self) -> str:
        return f"job {self.job} ({self.name}, submitted {self.submitted}, {self.state})"


def read_account(cluster: harness.Cluster) -> list[Attempt]:
    words = "--allusers --allocations --duplicates --parsable2 --noheader --starttime=now-30days".split()
    fields = "--format=JobIDRaw,JobID,Submit,State,ExitCode,JobName"
    lines = cluster.root("sacct", *words, fields).stdout.splitlines()
    return [
        Attempt(
            job, alias.partition("_")[0], f"{submitted}Z", state.split()[0], int(status.split(":")[0]), name
        )
        for job, alias, submitted, state, status, name in (line.split("|") for line in lines)
    ]


def compare_state(attempt: Attempt, listed: Document) -> str | None:
    if attempt.is_stranded and listed["scheduler_state"] == "CANCELLED":
        return None
    if listed["state"] not in STATES[attempt.state] or listed["scheduler_state"] != attempt.state:
        return f"is stored as {listed['state']} ({listed['scheduler_state']})"
    if listed["uid"] != harness.ALICE_UID:
        return f"has the owner {listed['uid']}"
    # sacct takes 128 off the higher codes.
    if attempt.state == "FAILED" and (listed["exit_code"] or 0) % 128 != attempt.exit_code:
        return f"has the exit code {listed['exit_code']}, not {attempt.exit_code}"
    return None


def compare_record(shown: Document, script: str, scripts: set[str], interrupted: bool) -> str | None:
    """For a job that ran to its own end. Only an agent that was interrupted may lack a part, with a gap."""
    gaps, marks = set(recorded.gaps(shown)), recorded.runs(shown).get("true", 0)
    whole = marks == soak_jobs.MARKS and all(host["ended"] for host in shown["hosts"])
    if marks > soak_jobs.MARKS or not (whole or interrupted and gaps & ABSENCES):
        return f"has {marks} of {soak_jobs.MARKS} marks, the gaps {gaps} and the hosts {shown['hosts']}"
    if script not in scripts and not (interrupted and "script-missed" in gaps):
        return f"has the script {script!r} and the gaps {gaps}"
    return None


def compare(
    store: harness.Store, account: list[Attempt], scripts: dict[str, set[str]], interrupted: bool
) -> tuple[list[str], Counter[str]]:
    """Returns the faults, and how many jobs have each gap."""
    listing = store.ask("jobs", "--all-attempts", "--limit=0")
    # An attempt that is cancelled during its requeue keeps the time of the one before, and sacct lacks it.
    started = {(job["id"], job["submitted"], job["attempt"] + 1) for job in listing if job["started"]}
    listing = [
        job
        for job in listing
        if job["started"] or (job["id"], job["submitted"], job["attempt"]) not in started
    ]
    stored = {(job["id"], job["submitted"]): job for job in listing}
    faults, gaps = [], Counter[str]()
    if len(stored) != len(listing):
        faults.append(f"{len(listing) - len(stored)} attempts are stored twice")
    for attempt in account:
        listed = stored.pop((attempt.job, attempt.submitted), None)
        if attempt.state not in STATES:
            continue  # a killed slurmctld forgot it, so Slurm has no last word either
        fault = compare_state(attempt, listed) if listed else "is missing"
        if listed and not fault and attempt.state in ("COMPLETED", "FAILED"):
            which = (attempt.job, "--attempt", listed["attempt"])
            shown, script = store.ask("show", *which), store.cli("script", *which, check=False).stdout
            fault = compare_record(shown, script, scripts[attempt.array], interrupted)
            gaps.update(set(recorded.gaps(shown)))
        if fault:
            faults.append(f"{attempt} {fault}")
    faults += [f"job {key} is {job['state']} in the store, but not in sacct" for key, job in stored.items()]
    return faults, gaps
