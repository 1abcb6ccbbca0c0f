"""The files of share/htcondor in the real HTCondor. Collected only if CONDOR_PREFIX names it."""

import json
import os
import signal
import tempfile
from pathlib import Path

import pytest

import harness
from harness import wait_for
from recorded import MIB
from schedulers import htcondor
from slow_mount import SlowMount
from test_htcondor import start
from test_htcondor_profiles import CONFIGURATION, SHARE, Replayed

__test__ = bool(os.environ.get("CONDOR_PREFIX"))
pytestmark = pytest.mark.slow

QUICKER = """
STARTD_CRON_JOBTRAIL_PERIOD = 1s
STARTER_INITIAL_UPDATE_INTERVAL = 1
STARTER_UPDATE_INTERVAL = 1
SHADOW_QUEUE_UPDATE_INTERVAL = 1
UPDATE_INTERVAL = 300
"""


class Live(htcondor.Live):
    config = Replayed.config


@pytest.fixture(scope="module")
def jobs():
    with tempfile.TemporaryDirectory(prefix="jobtrail-test.") as name:
        os.chmod(name, 0o755)
        program, wrapper = harness.install(Path(name, "bin")) / "jobtrail", Path(name, "wrapper")
        wrapper.write_text(
            (SHARE / "jobtrail-wrapper").read_text().replace("/usr/bin/jobtrail", str(program))
        )
        wrapper.chmod(0o755)
        conf = CONFIGURATION.replace("/usr/bin/jobtrail", str(program))
        yield from start(Live, conf=f"{conf}{QUICKER}USER_JOB_WRAPPER = {wrapper}\n")


def ad_of(jobs, program, job):
    ads = jobs.cluster.user(program, "-json", job.partition("#")[2]).stdout
    return next(iter(json.loads(ads.strip() or "[]")), {})


def value_of(jobs, job, expression):
    return jobs.cluster.user("condor_history", job.partition("#")[2], "-af", expression).stdout.strip()


def finish(jobs, job, sign):
    (jobs.cluster.home / sign).touch()
    return wait_for(lambda: ad_of(jobs, "condor_history", job), "the history")


def test_profiles_reach_the_history_both_ways_and_not_the_next_job(jobs):
    os.link(jobs.cluster.bin / "act", jobs.cluster.home / 'a"b $$(c)\\')
    script = """if mkdir first; then
exec 3>out; head -c 3145728 /dev/zero >&3; exec ./a?b* burn=500 await=first-done
fi
exec act await=second-done
"""
    cluster = jobs.submit("pair", script, "should_transfer_files = yes", cpus=8, tasks=2)
    pair = [jobs.driver.task(cluster, index) for index in (0, 1)]

    def has_worked(job):
        ad = ad_of(jobs, "condor_q", job)
        return ad.get("JobtrailWriteBytesUsage", 0) >= 3 * MIB and ad["JobtrailCpuSecondsUsage"] >= 0.5

    [job] = wait_for(lambda: list(filter(has_worked, pair)), "the profile in the queue")
    [following] = set(pair) - {job}
    wait_for(lambda: ad_of(jobs, "condor_q", job).get("ChirpJobtrailCpuSeconds"), "chirp in the queue")
    first = finish(jobs, job, "first-done")
    for name in ("Jobtrail{}Usage", "ChirpJobtrail{}"):
        assert 'a"b ??(c)?' in first[name.format("TopSoftware")].split(",")
        assert first[name.format("WriteBytes")] >= 3 * MIB
        assert 0 < float(value_of(jobs, job, name.format("CpuEfficiency"))) < 0.2
        assert 0 < float(value_of(jobs, job, name.format("MemoryEfficiency"))) < 1

    wait_for(lambda: ad_of(jobs, "condor_q", following).get("JobtrailSoftwareUsage"), "the next profile")
    second = finish(jobs, following, "second-done")
    assert second["LastRemoteHost"] == first["LastRemoteHost"]
    assert 'a"b' not in second["JobtrailTopSoftwareUsage"] and second.get("JobtrailWriteBytesUsage", 0) < MIB
    assert not list(jobs.cluster.home.glob("*jobtrail*"))


def await_start(jobs, value):
    ask = ["condor_status", "slot1@node1", "-af", "Start"]
    wait_for(lambda: jobs.cluster.user(*ask).stdout.split() == [value], f"START to be {value}")


def test_a_hung_mount_stops_matching_until_it_answers_or_the_agent_dies(jobs):
    with SlowMount(jobs.cluster) as mount:
        with mount.hung():
            await_start(jobs, "false")
            job = jobs.submit("waiting", "true\n")
            wait_for(lambda: "LastRejMatchTime" in ad_of(jobs, "condor_q", job), "the negotiator to refuse")
            assert ad_of(jobs, "condor_q", job)["NumJobStarts"] == 0
        assert jobs.recorded(job)["state"] == "completed"
        with mount.hung():
            await_start(jobs, "false")
            os.kill(jobs.agent.pid, signal.SIGKILL)
            await_start(jobs, "true")
            job = jobs.submit("unwatched", "true\n")
            assert wait_for(lambda: ad_of(jobs, "condor_history", job), "the history")["ExitCode"] == 0
