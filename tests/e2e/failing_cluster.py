"""Runs all the staged jobs at once on one cluster, under agents that can see more or less of them."""

import errno
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from failing_jobs import ENDED, FAILING
from harness import wait_for
from healthy_jobs import HEALTHY
from recorded import FAST, await_file
from slow_mount import SlowMount
from staged_files import PREPARATION

CONFIG = FAST + "[health]\ninterval = 500ms\nslow = 50ms\ntimeout = 3s\n[capture]\n"
AGENTS = {"full": "", "no-output": "error_output = no\n", "procfs": "source = procfs\n"}


def failures(document):
    return [finding for finding in document["findings"] if finding["kind"] == "failure"]


def submit(cluster, name, script, *options):
    first = "" if script.startswith("#!") else f"#!/bin/bash\nPATH={cluster.bin}:$PATH\n"
    return cluster.submit(f"{first}{script}\n", "-J", name, "--mem=100M", *options)


def submit_all(cluster, cases):
    return {name: submit(cluster, name, case.script, *case.options) for name, case in cases.items()}


def prepare(cluster):
    cluster.root("scontrol", "update", "PartitionName=batch", "Nodes=node1", "OverSubscribe=FORCE:100")
    cluster.root("scontrol", "create", "PartitionName=spare", "Nodes=node[2-3]", "OverSubscribe=FORCE:100")
    cluster.user("sh", "-c", PREPARATION)
    for name, options in (("full", "size=64k"), ("frozen", "ro")):
        (cluster.home / name).mkdir()
        cluster.root("mount", "-t", "tmpfs", "-o", options, "tmpfs", cluster.home / name)


def await_hang(store, job):
    store.wait(job, lambda shown: [f["code"] for f in failures(shown)] == ["hung-mount"], "to meet the hang")


def await_samples(store, job, more):
    """A job is judged by the second half of its time, or of a hang's."""
    wanted = len(store.ask("metrics", job)) + more
    wait_for(lambda: len(store.ask("metrics", job)) >= wanted, f"samples of job {job}")


def end_from_outside(cluster, store, jobs, hangs):
    for name in ENDED:
        await_file(cluster, f"{name}.ready")
    cluster.user("scancel", jobs["cancelled"])
    cluster.root("kill", "-KILL", (cluster.home / "victim.pid").read_text().strip())
    cluster.root("scontrol", "update", "NodeName=node2", "State=DOWN", "Reason=test")
    with hangs.hung():
        (cluster.home / "hung.flag").touch()
        for name in ("hung-cancelled", "hung-timeout"):
            await_hang(store, jobs[name])
        await_samples(store, jobs["hung-cancelled"], 5)
        cluster.user("scancel", jobs["hung-cancelled"])
        # Slurm looks at time limits twice a minute.
        timeouts = [jobs[name] for name in ENDED if "timeout" in name]
        for job in timeouts:
            cluster.root("scontrol", "update", f"JobId={job}", "EndTime=now+1")
        states = ["squeue", "-h", "-t", "all", "-o", "%T", "-j", ",".join(timeouts)]
        wait_for(lambda: "RUNNING" not in cluster.root(*states).stdout, "the time limits", timeout=120)


def is_recorded(shown):
    return shown["ended"] and shown["hosts"] and all(host["ended"] for host in shown["hosts"])


def run_all(cluster):
    """Returns each agent's store and each job's id, by name, once all are recorded."""
    prepare(cluster)
    stores = {name: cluster.agent(data=name, config=CONFIG + more).store for name, more in AGENTS.items()}
    # Once an agent has seen a job, its probes bear the node's name in Slurm.
    first = submit(cluster, "first", "act await=seen.flag")
    for store in stores.values():
        store.wait(first, lambda shown: shown["hosts"], "to be seen")
    (cluster.home / "seen.flag").touch()
    with ExitStack() as stack:
        hangs, quota, slow = [
            stack.enter_context(SlowMount(cluster, name)) for name in ("hangs", "quota", "slow")
        ]
        quota.set("error", errno.EDQUOT)
        slow.set("delay", 50)
        jobs = submit_all(cluster, ENDED)
        ending = stack.enter_context(ThreadPoolExecutor()).submit(
            end_from_outside, cluster, stores["full"], dict(jobs), hangs
        )
        jobs.update({name: submit(cluster, name, script) for name, script in HEALTHY.items()})
        jobs.update(submit_all(cluster, FAILING))
        ending.result()
        wait_for(lambda: not cluster.root("squeue", "-h").stdout, "the jobs to end", timeout=180)
    for job in jobs.values():
        stores["full"].wait(job, is_recorded, "to be recorded")
    for store in stores.values():
        wait_for(lambda: all(job["ended"] for job in store.ask("jobs")), "the jobs' ends")
    for agent in cluster.agents:
        assert agent.stop() == 0
    return stores, jobs
