"""What only the real HTCondor can show. Nothing here is collected unless CONDOR_PREFIX names it."""

import os

import pytest

import harness
from recorded import await_file, gaps, runs
from schedulers import htcondor
from test_htcondor import start, steps

__test__ = bool(os.environ.get("CONDOR_PREFIX"))
pytestmark = pytest.mark.slow

# A second schedd, and logs that rotate all the time.
CONF = """
TWO = $(SCHEDD)
TWO_ARGS = -local-name two
two.SCHEDD_NAME = two
two.SCHEDD_LOG = $(LOG)/SchedLog.two
two.SPOOL = $(LOCAL_DIR)/lock
DAEMON_LIST = $(DAEMON_LIST) TWO
QUEUE_CLEAN_INTERVAL = 2
PERIODIC_EXPR_INTERVAL = 1
MAX_HISTORY_LOG = 8000
CGROUP_MEMORY_LIMIT_POLICY = hard
"""


@pytest.fixture(scope="module")
def jobs():
    yield from start(htcondor.Live, conf=CONF)


def test_two_schedds_give_out_the_same_number(jobs):
    ask = ["condor_status", "-schedd", "-af", "Name"]
    harness.wait_for(lambda: "two@node1" in jobs.cluster.user(*ask).stdout, "the second schedd")
    first = jobs.submit("one", "static_hello\nact await=both\n")
    second = "two@" + jobs.submit("two", "act touch=both\n", options=["-name", "two@node1"])
    assert (first, second) == ("node1#1.0", "two@node1#1.0")
    for job, name, programs in ((first, "one", {"static_hello", "act"}), (second, "two", {"act"})):
        shown = jobs.recorded(job)
        assert (shown["name"], set(runs(shown)) - {"dash"}) == (name, programs)
        assert jobs.await_script(job) == jobs.requests[name].script


def test_a_slot_users_job_does_not_pass_as_that_of_another_schedd(jobs):
    victim = jobs.submit("victim", "act await=passed\n", "+RunAsOwner = false")
    forger = "two@" + jobs.submit(
        "forger",
        "static_hello\nact await=passed\n",
        "+RunAsOwner = false",
        "hold = true",
        options=["-name", "two@node1"],
    )
    assert forger == f"two@{victim}"
    number = victim.partition("#")[2]
    for name, value in (("GlobalJobId", f"{victim}#1"), ("ScheddName", "node1")):
        jobs.cluster.user("condor_qedit", "-name", "two@node1", number, name, f'"{value}"')
    jobs.cluster.user("condor_release", "-name", "two@node1", number)
    for job in (victim, forger):
        jobs.await_sample(job, 0)
    (jobs.cluster.home / "passed").touch()
    assert ["static_hello" in runs(jobs.recorded(job)) for job in (victim, forger)] == [False, True]


def test_an_eviction_a_hold_and_a_retry_are_attempts(jobs):
    script = """n=0; while [ -e run$n ]; do n=$((n + 1)); done
static_hello run$n
[ $n -lt 2 ] && exec act touch=run$n await=never
act touch=run$n nap=1100
exit $((3 - n))
"""
    job = jobs.submit("again", script, "max_retries = 1")
    number = job.partition("#")[2]
    for run, commands in enumerate((["condor_vacate_job"], ["condor_hold", "condor_release"])):
        await_file(jobs.cluster, f"run{run}")
        for command in commands:
            jobs.cluster.user(command, number)
            jobs.store.wait(job, lambda shown: shown["ended"], "to stop", "--attempt", str(run))
    jobs.store.wait(job, lambda shown: shown["state"] == "completed", "to complete")
    assert jobs.recorded(job)["attempts"] == 4
    attempts = [jobs.store.ask("show", job, "--attempt", str(attempt)) for attempt in range(4)]
    assert [shown["state"] for shown in attempts] == ["preempted", "cancelled", "failed", "completed"]
    assert [(len(shown["hosts"]), runs(shown)["static_hello"]) for shown in attempts] == [(1, 1)] * 4


def test_a_job_that_is_held_for_its_memory_or_time_says_so(jobs):
    greedy = jobs.submit("greedy", "exec act nap=1000 hold=600 await=never\n", memory_mib=100)
    slow = jobs.submit("slow", "exec act await=never\n", "allowed_job_duration = 1")
    assert jobs.recorded(greedy)["state"] == "out_of_memory"
    jobs.store.wait(slow, lambda shown: shown["state"] == "timeout", "to be held")


@pytest.mark.parametrize(
    "line, options",
    [
        ("universe = local", []),
        ("max_materialize = 1", []),
        ("copy_to_spool = true", []),
        ("should_transfer_files = yes", ["-spool"]),
    ],
)
def test_other_ways_to_submit(jobs, line, options):
    name = line.split()[0]
    script = f"static_hello\n[ $TASK = 0 ] || act await={name}\n"
    job = jobs.driver.task(jobs.submit(name, script, line, options=options, tasks=2), 1)
    jobs.await_sample(job, 0)
    (jobs.cluster.home / name).touch()
    shown = jobs.recorded(job)
    assert (shown["state"], runs(shown)["static_hello"]) == ("completed", 1)
    assert set(gaps(shown)) <= ({"memory-estimated"} if name == "universe" else set())
    assert jobs.await_script(job) == jobs.requests[name].script
    assert (steps(jobs, job) == {"local"}) == (name == "universe")


def test_a_transfer_plugin_is_not_the_jobs(jobs):
    source = jobs.cluster.home / "fetched"
    source.write_text("text")
    lines = ["should_transfer_files = yes", f"transfer_input_files = file://{source}"]
    shown = jobs.recorded(jobs.submit("fetching", "cat $_CONDOR_SCRATCH_DIR/fetched\n", *lines))
    assert (shown["state"], runs(shown)) == ("completed", {"dash": 1, "cat": 1})


def test_condor_history_imports_as_the_agent_saw_it(jobs, tmp_path):
    job = jobs.driver.task(jobs.submit("past", "exit $((4 + TASK))\n", "arguments = a b", tasks=2), 1)
    recorded = jobs.recorded(job)
    harness.wait_for(lambda: f"{job}#" in jobs.cluster.user("condor_history", "-long").stdout, "the history")
    store = harness.Store(tmp_path / "data")
    store.cli("import", "htcondor", "-", input=jobs.cluster.user("condor_history", "-long").stdout)
    imported = store.ask("show", job)
    fields = ("name", "user", "state", "exit_code", "submitted", "started", "ended", "command", "requested")
    assert [imported[field] for field in fields] == [recorded[field] for field in fields]
