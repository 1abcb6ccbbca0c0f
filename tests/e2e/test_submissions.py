"""Scripts and environments, from sbatch to the command line."""

import os
import pwd
import random
import signal
import threading

import pytest

import harness
import staged_spool
from slurm_tools import QUICK, wait_script, wait_state, wrap

SCRIPT = b"#!/bin/sh\n# caf\xe9 \x01\t\n#SBATCH --comment='a|b'\ntrue   "


def test_a_script_and_its_environment_are_kept_exactly(slurm):
    before = slurm.submit(SCRIPT, "--hold")
    store = slurm.agent(config=QUICK).store
    large = SCRIPT + b"\n# filler" * 400_000
    job = slurm.user("env", "TWO_LINES=a\nb=c", "EMPTY=", "sbatch", "--parsable", "--hold", input=large,
                     text=False).stdout.decode().strip()
    assert wait_script(store, before) == SCRIPT
    assert wait_script(store, job) == large
    environment = store.ask("env", job)
    assert (environment["TWO_LINES"], environment["EMPTY"], environment["USER"]) == ("a\nb=c", "", "alice")


def test_wrap_export_none_and_a_job_cancelled_while_pending(slurm):
    store = slurm.agent(config=QUICK).store
    wrapped = wrap(slurm, "echo 'one'", "--hold")
    bare = slurm.submit(SCRIPT, "--hold", "--export=NONE")
    slurm.user("scancel", wrapped, bare)

    assert wait_script(store, wrapped).endswith(b"\necho 'one'\n")
    assert wait_script(store, bare) == SCRIPT
    assert "USER" not in store.ask("env", bare)
    shown = wait_state(store, bare, "cancelled")
    assert (shown["user"], shown["started"], shown["exit_code"], shown["nodes"]) == ("alice", None, None, [])
    assert shown["ended"]


def test_every_task_of_an_array_has_the_arrays_script(slurm):
    store = slurm.agent(config=QUICK).store
    script = b"#!/bin/sh\nexit $SLURM_ARRAY_TASK_ID\n"
    array = slurm.submit(script, "--array=1-3", "--hold")
    assert wait_state(store, array, "pending")["alias"] == f"{array}_[1-3]"
    slurm.user("scontrol", "release", array)

    for task in (1, 2, 3):
        shown = wait_state(store, f"{array}_{task}", "failed")
        assert shown["exit_code"] == task
        assert shown["stdout_path"] == f"{slurm.home}/slurm-{array}_{task}.out"
        assert os.path.exists(shown["stdout_path"])
        assert wait_script(store, f"{array}_{task}") == script
    assert len(store.ask("jobs")) == 3


def test_each_component_of_a_heterogeneous_job_has_the_real_script(start_slurm):
    cluster = start_slurm(nodes=2)
    store = cluster.agent(config=QUICK).store
    script = b"#!/bin/sh\n#SBATCH --mem=100M\n#SBATCH hetjob\n#SBATCH --mem=300M\necho real\n"
    leader = cluster.submit(script)
    for offset, megabytes in enumerate((100, 300)):
        shown = wait_state(store, f"{leader}+{offset}", "completed")
        assert shown["requested"]["memory_bytes"] == megabytes << 20
        assert wait_script(store, f"{leader}+{offset}") == script
    assert sorted(job["alias"] or "" for job in store.ask("jobs")) == [f"{leader}+0", f"{leader}+1"]


def test_secrets_reach_no_file_of_the_agent(slurm):
    agent = slurm.agent(config=QUICK + "[redact]\nname = ^SITE_THING$\n")
    (slurm.home / "run.sh").write_bytes(SCRIPT)
    job = slurm.user("env", "API_TOKEN=hunter2a", "SITE_THING=hunter2b", "PLAIN=kept", "sbatch", "--parsable",
                     "--hold", "run.sh", "--password", "hunter2c").stdout.strip()
    shown = wait_state(agent.store, job, "pending")
    wait_script(agent.store, job)
    environment = agent.store.ask("env", job)
    assert environment["API_TOKEN"] == environment["SITE_THING"] == "[redacted]"
    assert environment["PLAIN"] == "kept"
    assert shown["command"][1:] == ["--password", "[redacted]"]
    assert agent.stop() == 0
    files = [path for path in agent.store.path.rglob("*") if path.is_file()]
    assert files and not [path for path in files if b"hunter2" in path.read_bytes()]


def test_the_slurm_user_can_run_the_agent_and_another_is_told_why_not(slurm):
    slurm_uid = pwd.getpwnam("slurm").pw_uid
    for name, uid in (("slurms", slurm_uid), ("alices", harness.ALICE_UID)):
        (slurm.directory / name).mkdir(mode=0o700)
        os.chown(slurm.directory / name, uid, uid)
    store = slurm.agent(data="slurms", prefix=harness.as_uid(slurm_uid), config=QUICK).store
    job = slurm.submit(SCRIPT)
    assert wait_state(store, job, "completed")["user"] == "alice"
    assert wait_script(store, job) == SCRIPT

    refused = slurm.user(slurm.bin / "jobtrail-agent", "--data", slurm.directory / "alices", check=False)
    assert refused.returncode == 1
    assert "denied (run as root or as the slurm user)" in refused.stderr


@pytest.mark.slow
def test_killing_the_agent_at_random_moments_loses_no_script(tmp_path):
    spool = staged_spool.StagedSpool(tmp_path)
    rounds, burst = 12, 250
    purged = set()
    for first in range(1, rounds * burst, burst):
        agent = spool.agent()
        killer = threading.Timer(random.uniform(0, 0.2), agent.stop, [signal.SIGKILL])
        killer.start()
        for job in range(first, first + burst):
            spool.submit(job)
        killer.join()
        stored = set(staged_spool.stored_jobs(agent.store))
        assert stored >= purged
        for job in stored - purged:
            spool.purge(job)
        purged = stored

    everything = list(range(1, rounds * burst + 1))
    with spool.agent() as agent:
        harness.wait_for(lambda: staged_spool.stored_jobs(agent.store) == everything, "every job, once")
    assert all(staged_spool.is_stored_exactly(agent.store, job) for job in random.sample(everything, 100))


class StoreInCluster(harness.Store):
    """One on a file system that is mounted only inside the cluster."""

    def __init__(self, cluster, path):
        super().__init__(path)
        self.cluster = cluster

    def cli(self, *arguments, **options):
        return self.cluster.root(self.cluster.bin / "jobtrail", "--data", self.path, *arguments, **options)


@pytest.mark.parametrize("crash", [False, True], ids=["carrying on", "killed while full"])
def test_a_full_disk_loses_no_script(slurm, crash):
    small = slurm.directory / "small"
    small.mkdir()
    slurm.root("mount", "-t", "tmpfs", "-o", "size=16M,mode=700", "tmpfs", small)
    agent = slurm.agent(data="small", config=QUICK)
    store = StoreInCluster(slurm, small)
    scripts = {}

    def submit():
        script = b"#!/bin/sh\n# " + os.urandom(50_000).hex().encode()
        job = slurm.submit(script, "--hold")
        scripts[job] = script
        return job

    wait_script(store, submit())
    filling = slurm.root("dd", "if=/dev/zero", f"of={small}/filler", "bs=4k", check=False)
    assert "No space left" in filling.stderr
    for _ in range(5):
        submit()
    harness.wait_for(lambda: "holding back job scripts" in agent.log, "the agent to meet the full disk")
    if crash:
        agent.stop(signal.SIGKILL)
    slurm.root("rm", small / "filler")
    if crash:
        slurm.agent(data="small", config=QUICK)

    for job, script in scripts.items():
        assert wait_script(store, job) == script
        assert wait_state(store, job, "pending")["user"] == "alice"
    assert len(store.ask("jobs")) == len(scripts)
