"""Runs all of failing_jobs.py at once on one cluster."""

import errno

from failing_jobs import ENDED, FAILING, HEALTHY, PREPARATION
from harness import wait_for
from recorded import FAST, await_file
from slow_mount import SlowMount

CONFIG = FAST + "[health]\ninterval = 500ms\nslow = 2s\ntimeout = 3s\n"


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


def end_from_outside(cluster, store, jobs, hangs):
    """Slurm looks at time limits twice a minute, so those are brought forward first."""
    for name in ENDED:
        await_file(cluster, f"{name}.ready")
    with hangs.hung():
        (cluster.home / "hung.flag").touch()
        for name in ("timeout-working", "timeout-idle", "hung-timeout"):
            cluster.root("scontrol", "update", f"JobId={jobs[name]}", "EndTime=now+8")
        cluster.user("scancel", jobs["cancelled"])
        cluster.root("pkill", "-KILL", "-f", "^act .* victim$")
        cluster.root("scontrol", "update", "NodeName=node2", "State=DOWN", "Reason=test")
        import time; time.sleep(6) #TMP
#        store.wait(jobs["hung-cancelled"], lambda shown: shown["findings"], "to meet the hung mount")
        cluster.user("scancel", jobs["hung-cancelled"])
        state = ["squeue", "-h", "-t", "all", "-o", "%T", "-j", jobs["hung-timeout"]]
        wait_for(lambda: "RUNNING" not in cluster.root(*state).stdout, "the time limit", timeout=120)


def run_all(cluster):
    """Returns the store, and the jobs' ids by name, once all are recorded."""
    prepare(cluster)
    store = cluster.agent(config=CONFIG).store
    store.wait_recorded(submit(cluster, "first", "true"))  # from here on, the probes bear node1's name
    with SlowMount(cluster, "hangs") as hangs, SlowMount(cluster, "quota") as quota:
        quota.set("error", errno.EDQUOT)
        jobs = submit_all(cluster, ENDED)
        jobs.update({name: submit(cluster, name, script) for name, script in HEALTHY.items()})
        jobs.update(submit_all(cluster, FAILING))
        end_from_outside(cluster, store, jobs, hangs)
        wait_for(lambda: not cluster.root("squeue", "-h").stdout, "the jobs to end", timeout=180)
    for job in jobs.values():
        store.wait(job, lambda shown: shown["ended"] and all(host["ended"] for host in shown["hosts"]), "to end")
    return store, jobs
