"""What HTCondor adds to test_schedulers.py: slots that are reused, and ads that are the user's."""

import os
from contextlib import closing
from pathlib import Path

import pytest

import harness
from conftest import need
from recorded import MIB, await_file, executable, gaps, processes_of, runs
from schedulers import Request, htcondor
from test_schedulers import Jobs

NOBODY_UID = 65534


class CondorJobs(Jobs):
    def submit(self, name, commands, *lines, options=(), **request):
        """`lines` go into the submit description."""
        start = f"#!/bin/sh\nPATH={self.cluster.bin}:/usr/bin:/bin\ncd {self.cluster.home}\n"
        self.requests[name] = Request(name, (start + commands).encode(), **request)
        return self.driver.submit(self.requests[name], *lines, options=options)


def start(kind, **options):
    need(os.geteuid() == 0, "root")
    need(Path("/sys/kernel/btf/vmlinux").exists(), "a kernel with BTF")
    with closing(kind(**options)) as driver:
        yield CondorJobs(driver)


@pytest.fixture(
    scope="module", params=[pytest.param(kind, id=kind.label, marks=kind.marks) for kind in htcondor.DRIVERS]
)
def jobs(request):
    yield from start(request.param)


def steps(jobs, job):
    return {process["step"] for process in processes_of(jobs.store, job)}


def test_a_wrong_path_in_the_configuration_is_named(tmp_path):
    with pytest.raises(AssertionError, match="cannot read /nonexistent.*set conf in"):
        harness.Agent(tmp_path / "data", config="[htcondor]\nconf = /nonexistent\n")


def test_two_jobs_in_one_slot_back_to_back_share_nothing(jobs):
    script = """mkdir first && exec act await=begun hold=80 burn=1000 await=seen
act burn=100 await=seen-too
static_hello
"""
    cluster = jobs.submit("pair", script, cpus=8, tasks=2)
    await_file(jobs.cluster, "first")
    pair = [jobs.driver.task(cluster, index) for index in (0, 1)]
    running = harness.wait_for(lambda: [job for job in pair if jobs.samples(job)], "a sample")[0]
    [waiting] = set(pair) - {running}
    (jobs.cluster.home / "begun").touch()
    for job, seconds, sign in ((running, 0.95, "seen"), (waiting, 0.09, "seen-too")):
        jobs.await_sample(job, seconds)
        (jobs.cluster.home / sign).touch()
    first, second = jobs.recorded(running), jobs.recorded(waiting)

    [slot] = steps(jobs, running) | steps(jobs, waiting)
    assert slot.startswith("slot1_")
    assert ("static_hello" in runs(first), runs(second)["static_hello"]) == (False, 1)
    own_seconds = sum(program["cpu_seconds"] for program in second["executables"])
    assert first["used"]["cpu_seconds"] >= 0.95
    assert 0.09 <= second["used"]["cpu_seconds"] < own_seconds + 0.9
    assert first["used"]["peak_memory_bytes"] > 60 * MIB > second["used"]["peak_memory_bytes"]


def test_a_first_child_that_escapes_the_cgroup_is_counted(jobs):
    script = "(act await=moved burn=500 await=counted; cat /proc/self/cgroup >escaped)\ntrue\n"
    job = jobs.submit("late", script, "+MoveLate = true")
    jobs.await_sample(job, 0)
    (jobs.cluster.home / "moved").touch()
    jobs.await_sample(job, 0.48)
    (jobs.cluster.home / "counted").touch()
    shown = jobs.recorded(job)

    if isinstance(jobs.driver, htcondor.Replayed):
        assert "htcondor" not in (jobs.cluster.home / "escaped").read_text()
    assert (runs(shown)["act"], runs(shown)["cat"]) == (1, 1)
    assert 0.48 <= 0.99 * executable(shown, "act")["cpu_seconds"] <= shown["used"]["cpu_seconds"]


@pytest.mark.parametrize(
    "forgery",
    [
        "printf '{ad}' >$ad",
        "sed 's/^GlobalJobId.*/GlobalJobId = \"elsewhere#1.0#1\"/' $ad.old >$ad",
        "ln -s {spool}/history $ad",
    ],
    ids=["other-job", "other-schedd", "link"],
)
def test_a_forged_ad_lets_no_job_pass_as_another(jobs, forgery, request):
    name = request.node.callspec.id.rpartition("-")[2]
    victim = jobs.submit(f"victim-{name}", f"act touch=up-{name} await=done-{name}\n")
    await_file(jobs.cluster, f"up-{name}")
    ad = 'ClusterId = {}\\nProcId = 0\\nGlobalJobId = "{}#1"\\n'.format(victim[6:-2], victim)
    forge = forgery.format(ad=ad, spool=jobs.cluster.directory / "spool")
    script = f"ad=$_CONDOR_JOB_AD\nmv $ad $ad.old && {forge} && act touch=forged-{name} await=done-{name}\n"
    with jobs.agent.paused():
        forger = jobs.submit(f"forger-{name}", script)
        await_file(jobs.cluster, f"forged-{name}")
    jobs.store.wait(forger, lambda shown: shown["hosts"], "to be named")
    (jobs.cluster.home / f"done-{name}").touch()

    assert runs(jobs.recorded(victim)) == {"dash": 1, "act": 1}
    assert runs(jobs.recorded(forger))["mv"] == 1


def test_a_job_that_is_gone_before_the_agent_looks_is_named(jobs):
    history = jobs.cluster.directory / "spool" / "history"
    with jobs.agent.paused():
        job = jobs.submit("brief", "static_hello\n")
        harness.wait_for(lambda: history.exists() and f"{job}#" in history.read_text(), "the job to end")
    shown = jobs.recorded(job)
    assert (shown["state"], runs(shown)["static_hello"]) == ("completed", 1)
    assert "job-unnamed" not in gaps(shown)
    assert jobs.store.ask("show", job.partition("#")[2])["id"] == job


def test_the_submitted_attributes_are_kept_without_secrets(jobs):
    job = jobs.submit("marked", "true\n", '+Experiment = "atlas"', '+UploadToken = "0a1b2c3d4e5f"')
    jobs.await_script(job)
    attributes = jobs.store.ask("env", job, "--attributes")
    assert (attributes["Experiment"], attributes["RequestMemory"]) == ('"atlas"', "200")
    assert "TARGET.Memory >= RequestMemory" in attributes["Requirements"]
    assert "0a1b" not in attributes["UploadToken"]
    assert jobs.store.ask("env", job) == {"TASK": "0"}
    assert 'Experiment="atlas"\n' in jobs.store.cli("env", job, "--attributes").stdout
    assert "for run time" in jobs.store.cli("env", job, "--attributes", "--diff", check=False).stderr


def test_a_slot_users_work_is_its_owners(jobs):
    job = jobs.submit("lent", "act await=lent\n", "+RunAsOwner = false")
    jobs.await_sample(job, 0)
    (jobs.cluster.home / "lent").touch()
    shown = jobs.recorded(job)
    assert (shown["user"], shown["uid"], shown["attempts"]) == ("alice", harness.ALICE_UID, 1)
    assert {process["uid"] for process in processes_of(jobs.store, job)} == {NOBODY_UID}
    assert [row["id"] for row in jobs.store.ask("jobs") if row["uid"] != harness.ALICE_UID] == []


def test_a_slot_users_job_that_forges_its_ads_is_nobodys(jobs):
    script = """cd $(dirname $_CONDOR_JOB_AD)
sed 's/node1"$/two@node1"/' .machine.ad >forged && mv -f forged .machine.ad
exec act await={}/unmasked
"""
    execute = jobs.cluster.directory / "execute"
    with jobs.agent.paused():
        job = jobs.submit("masked", script.format(jobs.cluster.home), "+RunAsOwner = false")
        harness.wait_for(
            lambda: any(ad.stat().st_uid == NOBODY_UID for ad in execute.glob("*/.machine.ad")), "the forgery"
        )
    (jobs.cluster.home / "unmasked").touch()

    def unnamed():
        return [row["id"] for row in jobs.store.ask("jobs") if row["id"].startswith("starter-")]

    [kept] = harness.wait_for(unnamed, "the job to be kept under its starter")
    shown = jobs.store.wait(kept, lambda shown: "job-unnamed" in gaps(shown), "to have its gap")
    assert (shown["uid"], jobs.store.ask("show", job)["hosts"]) == (None, [])
