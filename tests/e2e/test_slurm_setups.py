"""Recording under other configurations of Slurm than the testbed's own."""

import pytest

import harness
from recorded import (
    FAST,
    FAST_QUEUE,
    about_mib,
    await_file,
    gaps,
    processes_of,
    record,
    runs,
    submit,
    with_argument,
)

pytestmark = pytest.mark.usefixtures("bpf")

NO_TRACKING = "ProctrackType=proctrack/linuxproc\nPrologFlags=Alloc\n"


@pytest.mark.parametrize(
    "conf", [NO_TRACKING, NO_TRACKING + "JobAcctGatherType=jobacct_gather/linux\n"], ids=["cpuacct", "cpuset"]
)
def test_any_cgroup_plugin_is_enough(start_slurm, conf):
    _, _, shown = record(start_slurm(conf=conf), "spawn 20 /bin/true; srun act nap=1500")
    assert runs(shown) == {"dash": 1, "spawn": 1, "true": 20, "srun": 1, "act": 1}
    assert shown["gaps"] == []


def test_without_a_memory_cgroup_the_peak_is_an_estimate(start_slurm):
    cluster = start_slurm(conf="TaskPlugin=task/none\nJobAcctGatherType=jobacct_gather/linux\n")
    _, _, shown = record(cluster, "act hold=60 touch=a await=b & act hold=60 touch=b await=a; wait")
    assert shown["used"]["peak_memory_bytes"] == about_mib(120)
    assert gaps(shown) == {"memory-estimated": 1}


def test_a_steps_environment_is_that_after_the_task_prolog(start_slurm, public_path):
    prolog = public_path / "prolog"
    prolog.write_text("#!/bin/sh\necho export FROM_PROLOG=1\n")
    prolog.chmod(0o755)
    store, job, _ = record(start_slurm(conf=f"TaskProlog={prolog}\n"), "true")
    assert store.ask("env", job, "--step", "batch")["FROM_PROLOG"] == "1"


def test_a_suspended_job_goes_on_in_the_same_record(slurm):
    store = slurm.agent(config=FAST).store
    job = submit(slurm, "act touch=started await=go burn=100")
    await_file(slurm, "started")
    slurm.root("scontrol", "suspend", job)
    before = len(store.wait(job, lambda shown: shown["hosts"], "to show") and store.ask("metrics", job))
    harness.wait_for(lambda: len(store.ask("metrics", job)) > before + 1, "samples of the suspended job")
    slurm.root("scontrol", "resume", job)
    slurm.user("touch", "go")
    shown = store.wait_recorded(job)
    [act] = with_argument(processes_of(store, job), "await=go")
    assert (act["exit_code"], act["stay"], shown["gaps"]) == (0, 0, [])


def test_an_empty_cgroup_from_before_the_agent_is_no_job(slurm):
    slurm.root("mkdir", "-p", "/sys/fs/cgroup/freezer/slurm_node1/uid_4242/job_999/step_0")
    store = slurm.agent(config=FAST_QUEUE).store
    job = submit(slurm, "act")
    store.wait_recorded(job)
    assert [entry["id"] for entry in store.ask("jobs")] == [job]
