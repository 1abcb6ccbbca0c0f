"""What is particular to Torque, OpenPBS and LSF, and one agent for several schedulers."""

import time
from contextlib import closing

import pytest

from harness import ALICE_UID
from recorded import FAST_QUEUE, await_file, gaps, runs
from schedulers import Request
from schedulers.staged import Lsf, OpenPbs, Torque
from slurm_tools import wait_script, wait_state

pytestmark = pytest.mark.usefixtures("bpf")

# Loading the hooks is most of an agent's start, and these tests look at no process.
NO_HOOKS = "[capture]\nsource = procfs\n"


def request(cluster, commands):
    return Request("job", f"#!/bin/sh\nPATH={cluster.bin}:$PATH\n{commands}\n".encode())


@pytest.mark.parametrize("kind", [Torque, OpenPbs, Lsf], ids=lambda kind: kind.label)
def test_a_rerun_after_a_long_wait_is_an_attempt_across_a_restart_and_a_new_log(kind):
    with closing(kind()) as driver:
        cluster = driver.cluster
        agent = cluster.agent()
        work = request(cluster, "[ -e first ] || act touch=first await=never\nact touch=second await=go")
        job = driver.submit(work, waited=7200)
        await_file(cluster, "first")
        if kind is OpenPbs:
            wait_script(agent.store, job)
        driver.rerun(job)
        await_file(cluster, "second")
        agent.store.wait(
            job, lambda shown: shown["ended"] and shown["scheduler_state"], "to end", "--attempt=0"
        )
        assert agent.stop() == 0
        driver.call("turn_log")
        store = cluster.agent().store
        (cluster.home / "go").touch()

        wait_state(store, job, "completed")
        second, first = store.wait_recorded(job), store.ask("show", job, "--attempt=0")
        assert (first["attempt"], second["attempt"], second["attempts"]) == (0, 1, 2)
        assert first["state"] == ("cancelled" if kind is Lsf else "unknown")
        assert first["started"] < second["started"] and first["submitted"] == second["submitted"]
        assert [(runs(shown)["act"], shown["user"]) for shown in (first, second)] == 2 * [(1, "alice")]
        assert wait_script(store, job) == work.script
        assert {row["id"] for row in store.ask("jobs") if row["state"] == "pending"} == set()


@pytest.mark.cgroup_v2_on_request
def test_each_form_of_openpbs_cgroup_holds_a_job():
    forms = [
        "pbspro/1.head.example.org",
        r"pbspro.slice/pbspro-2.head\x2da.slice",
        "pbs_jobs.service/jobid/3.head.example.org",
        "pbs_jobs.service/jobs/4",
        "pbs_jobs.service/jobs/5.1/1",
    ]
    with closing(OpenPbs()) as driver:
        store = driver.cluster.agent().store
        jobs = [driver.submit(request(driver.cluster, "act await=go"), cgroup=form) for form in forms]
        for job in jobs:
            wait_script(store, job)
        (driver.cluster.home / "go").touch()
        assert [runs(store.wait_recorded(job)) for job in jobs] == len(forms) * [{"dash": 1, "act": 1}]


def test_torque_knows_a_waiting_job_from_a_flat_spool_and_believes_no_forged_owner():
    with closing(Torque()) as driver:
        cluster = driver.cluster
        store = cluster.agent(config=NO_HOOKS).store
        driver.call("use_subdirectories", value=False)
        job = driver.submit(request(cluster, "true"), held=True)
        shown = wait_state(store, job, "pending")
        assert (shown["user"], shown["requested"]["cpus"], shown["directory"]) == (
            "alice",
            1,
            str(cluster.home),
        )
        assert store.ask("show", "1.head.example.org")["stdout_path"] == f"{cluster.home}/job.o1"

        array = driver.submit(Request("secret", b"#!/bin/sh\n# private\n", tasks=1), held=True)
        wait_script(store, driver.task(array, 1))
        now = int(time.time())
        forged = f"user=root ctime={now} start={now} owner=root@head end={now} Exit_status=0"
        for name in (array, f"{array}[9]"):
            driver.call("log", kind="E", full_id=f"{name}.head.example.org", text=forged)
        driver.call("log", kind="D", full_id="1.head.example.org", text="requestor=alice@head")
        shown = wait_state(store, job, "cancelled")
        assert (shown["user"], shown["started"], shown["reason"]) == ("alice", None, "requestor=alice@head")
        forgeries = [row["id"] for row in store.ask("jobs") if row["user"] == "root"]
        assert sorted(forgeries) == [array, f"{array}[9]"]
        assert store.cli("script", f"{array}[9]", check=False).stdout == ""
        assert wait_script(store, driver.task(array, 1)).endswith(b"private\n")


def test_torque_tells_of_a_job_whose_lines_are_from_before_the_agent():
    with closing(Torque()) as driver:
        job = driver.submit(request(driver.cluster, "true"), held=True)
        driver.call("turn_log")
        driver.call("log", kind="L", full_id="license", text="")
        store = driver.cluster.agent(config=NO_HOOKS).store
        shown = store.wait(job, lambda shown: shown["user"], "to have an owner")
        assert (shown["user"], shown["uid"], shown["state"]) == ("alice", ALICE_UID, "pending")


def test_without_cgroups_an_openpbs_node_still_proves_whose_script_it_is():
    with closing(OpenPbs()) as driver:
        driver.call("disable_hook")
        store = driver.cluster.agent(config=NO_HOOKS).store
        work = request(driver.cluster, "act await=go")
        job = driver.submit(work, waited=7200, cgroup="elsewhere")
        wait_script(store, job)
        (driver.cluster.home / "go").touch()
        shown = store.wait_recorded(job)
        assert (shown["user"], gaps(shown), shown["used"]["cpu_seconds"]) == ("alice", {"no-cgroup": 1}, None)
        assert wait_script(store, job) == work.script and len(store.ask("jobs")) == 1


def test_one_agent_serves_three_schedulers_that_use_the_same_id(slurm):
    with closing(OpenPbs(slurm)) as pbs, closing(Lsf(slurm)) as lsf:
        store = slurm.agent(config=FAST_QUEUE).store
        clusters = {"slurm": "test", "pbs": "head", "lsf": "lsftest"}
        requests = {name: request(slurm, f"static_hello {name}; act await=go") for name in clusters}
        ids = [
            slurm.submit(requests["slurm"].script),
            pbs.submit(requests["pbs"]),
            lsf.submit(requests["lsf"]),
        ]
        assert ids == ["1", "1", "1"]
        for name, cluster in clusters.items():
            assert wait_script(store, "1", f"--cluster={cluster}") == requests[name].script
        (slurm.home / "go").touch()

        for name, cluster in clusters.items():
            shown = store.wait_recorded("1", f"--cluster={cluster}")
            assert (shown["scheduler"], shown["state"], shown["user"]) == (name, "completed", "alice")
            processes = store.ask("procs", "1", f"--cluster={cluster}")
            greetings = [row["arguments"] for row in processes if row["executable"].endswith("/static_hello")]
            assert greetings == [["static_hello", name]]


def test_a_leftover_of_a_scheduler_stops_the_agent_only_if_the_site_names_it():
    with closing(OpenPbs()) as driver:
        cluster = driver.cluster
        leftover = cluster.home / "lsf.conf"
        leftover.touch()
        log = cluster.agent(config=NO_HOOKS, prefix=[f"LSF_ENVDIR={cluster.home}"]).log
        assert "set cluster in [lsf]" in log and "PBS cluster head" in log
        with pytest.raises(AssertionError, match=r"(?s)exited with 1.*set cluster in \[lsf\]"):
            cluster.agent(data="other", config=f"[lsf]\nconf = {leftover}\n")
