"""Real jobs against the overhead budget. Its arithmetic is in tests/unit/test_allowance.c."""

import os
import re

import pytest

import harness
from recorded import FAST, await_file, gaps, job_output, submit

pytestmark = pytest.mark.usefixtures("bpf")

ESTIMATES = {"files-estimated", "io-estimated", "file-hooks-detached"}

CORES = os.sched_getaffinity(0)
ALL_CORES = f"--cpus-per-task={len(CORES)}"
ON_ONE_CORE = f"taskset --cpu-list {max(CORES)}"


def file_row(store, job, name):
    return next((row for row in store.ask("files", job) if row["path"].endswith(f"/{name}")), None)


def start_hammering(cluster, quiet):
    (cluster.home / "hot").write_text("x")
    script = f"""
        {ON_ONE_CORE} io from=hot until=calm read=1@0 open=later until=done nap=50 &
        act await=yield; renice -n 15 $! >/dev/null; touch yielded
        until [ -e calm ]; do io open={quiet}/$((n += 1)) times=1100 write=1 nap=1200; done; wait"""
    return submit(cluster, script, "--mem=100M", ALL_CORES)


def crowd_out_the_offender(cluster, store):
    """Starts a job that gets over twenty times its CPU time, however busy the machine is."""
    (cluster.home / "yield").touch()
    await_file(cluster, "yielded")
    job = submit(cluster, f"{ON_ONE_CORE} act burn=1000000", "--mem=50M", ALL_CORES)
    store.wait(job, lambda shown: (shown["used"]["cpu_seconds"] or 0) > 2, "to compute")
    return job


def check_estimate(cluster, store, job):
    reads = int(re.match(r"\S+ (\d+)", job_output(cluster, job))[1])
    hot = file_row(store, job, "hot")
    assert hot["estimated"] and hot["reads"] == pytest.approx(reads, rel=0.5)


def check_detaching(cluster, store, offender):
    shown = store.wait(offender, lambda shown: "file-hooks-detached" in gaps(shown), "to trip", timeout=120)
    assert gaps(shown)["files-estimated"] >= gaps(shown)["io-estimated"] > 0
    newcomer = submit(cluster, "io nap=200 open=new write=5", "--mem=100M")
    store.wait_recorded(newcomer)
    assert file_row(store, newcomer, "new")["write_bytes"] >= 5


@pytest.mark.slow
def test_the_offender_is_estimated_first_and_the_node_loses_its_hooks_last(slurm):
    """Two agents watch the same jobs. Once a third job computes, the node is within the wider budget."""
    slurm.root("scontrol", "update", "PartitionName=batch", "OverSubscribe=FORCE:3")
    strict = slurm.agent(data="strict", config=FAST + "[capture]\nbudget = 0.1%\n").store
    store = slurm.agent(config=FAST + "[capture]\nbudget = 3%\n").store
    quiet = slurm.directory / "quiet"
    slurm.root("sh", "-c", f"mkdir {quiet} && mount -t tmpfs tmpfs {quiet}")
    offender = start_hammering(slurm, quiet)
    store.wait(offender, lambda shown: "files-estimated" in gaps(shown), "to lose detail", timeout=120)
    check_detaching(slurm, strict, offender)
    computing = crowd_out_the_offender(slurm, store)
    work = "io open=mine times=1000 write=5 try-open=input exit=1; /usr/bin/python3 -c 'import pytest'"
    neighbour = submit(slurm, f"{work}; act await=seen", "--mem=200M")
    harness.wait_for(
        lambda: sum(row["path"].startswith(f"{quiet}/") for row in store.ask("files", offender)) >= 3,
        "a quiet mount to keep its names",
    )
    (slurm.home / "seen").touch()

    shown = store.wait_recorded(neighbour)
    slurm.root("scancel", computing)
    assert not gaps(shown).keys() & ESTIMATES
    mine = file_row(store, neighbour, "mine")
    assert (mine["write_bytes"], mine["estimated"]) == (5000, False)
    assert "pytest" in [package["name"] for package in shown["packages"]]
    assert f"{slurm.home}/input" in [call["path"] for call in store.ask("files", neighbour, "--failed")]

    (slurm.home / "calm").touch()
    seen = []

    def has_recovered(shown):
        """Its estimated time has stopped growing, while its own goes on."""
        seen.append((gaps(shown)["files-estimated"], len(store.ask("metrics", offender))))
        return any(seconds == seen[-1][0] and samples < seen[-1][1] - 1 for seconds, samples in seen)

    store.wait(offender, has_recovered, "to be counted exactly again")
    (slurm.home / "done").touch()
    for either in store, strict:
        either.wait_recorded(offender)
        check_estimate(slurm, either, offender)


def test_a_wrong_budget_is_refused(tmp_path):
    (tmp_path / "conf").write_text("[capture]\nbudget = 0.02\n")
    result = harness.Store(tmp_path / "data").cli(
        "--config", tmp_path / "conf", "run", "--", "true", check=False
    )
    assert result.returncode != 0
    assert "conf:2" in result.stderr and "such as 2%, or none" in result.stderr
