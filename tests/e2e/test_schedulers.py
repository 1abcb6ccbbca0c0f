"""What every scheduler's jobs get. They run once for each driver in schedulers/, and the tests read them."""

import json
import os
import re
import signal
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

import harness
from conftest import need
from recorded import MIB, await_file, executable, gaps, processes_of, runs, with_argument
from schedulers import Request, all_drivers

VARIABLES = {"PROJECT_NOTE": "two words, a=b", "API_TOKEN": "0a1b2c3d4e5f"}

# Comments with bytes that are no UTF-8, and no line end at the end.
WORK = b"""# caf\xe9 \x01\t
static_hello first
i=0
while [ $i -lt 20 ]; do /bin/true; i=$((i + 1)); done
dd if=input of=output bs=64k status=none
act daemon burn=100 touch=detached
act await=detached hold=30 burn=300 await=sampled
act exit=7
exit 0   """

GREEDY = b"python3 -IS -c 'bytearray(1 << 60)'\n"


class Jobs:
    """One scheduler with an agent, and the jobs that were submitted to it."""

    def __init__(self, driver):
        self.driver = driver
        self.cluster = driver.cluster
        self.requests, self.ids = {}, {}
        self.start_agent()

    def start_agent(self):
        self.agent = self.cluster.agent(config=self.driver.config + "[sample]\ninterval = 1s\n")
        self.store = self.agent.store

    def submit(self, name, commands, **options):
        start = f"#!/bin/sh\nPATH={self.cluster.bin}:/usr/bin:/bin\ncd {self.cluster.home}\n"
        self.requests[name] = Request(name, start.encode() + commands, **options)
        self.ids[name] = self.driver.submit(self.requests[name])
        return self.ids[name]

    def tasks(self):
        indexes = range(self.driver.first_task, self.driver.first_task + self.requests["array"].tasks)
        return {index: self.driver.task(self.ids["array"], index) for index in indexes}

    def samples(self, job):
        return json.loads(self.store.cli("--json", "metrics", job, check=False).stdout or "[]")

    def await_sample(self, job, cpu_seconds):
        def found():
            return any((sample["cpu_seconds"] or 0) >= cpu_seconds for sample in self.samples(job))

        harness.wait_for(found, f"a sample of job {job}")

    def await_script(self, *names):
        """The script that is kept under any of the names."""

        def script():
            scripts = (self.store.cli("script", name, check=False, text=False).stdout for name in names)
            return next(filter(None, scripts), None)

        return harness.wait_for(script, f"the script of job {names[0]}")

    def recorded(self, job):
        """The job's `show` document, once its node and its scheduler have both had their last word."""

        def done(shown):
            left = shown["hosts"] and all(host["ended"] for host in shown["hosts"])
            return left and shown["state"] in harness.FINAL_STATES

        return self.store.wait(job, done, "to be recorded")

    def run_all(self):
        """A spool may drop a script when its job ends, so each job waits until that has been read."""
        home = self.cluster.home
        (home / "input").write_bytes(bytes(3 * MIB))
        self.submit("brief", b"act nap=1100\n", seconds=36000)  # schedulers count whole seconds
        work = self.submit("work", WORK, variables=VARIABLES, memory_mib=300, seconds=1200)
        doomed = self.submit("doomed", b"act touch=doomed await=never\n")
        failing = self.submit("failing", b"act await=archived\nexit 3\n")
        self.submit("greedy", b"act await=archived\n" + GREEDY)
        index = self.driver.task_variable.encode()
        self.submit(
            "array", b"act await=archived\nstatic_hello task-$%s\nexit $%s\n" % (index, index), tasks=2
        )
        await_file(self.cluster, "doomed")
        self.await_script(doomed)
        self.driver.delete(doomed)
        self.await_script(work)
        self.await_sample(work, 0.38)
        (home / "sampled").touch()
        self.await_script(failing)
        self.await_script(self.tasks()[self.driver.first_task], self.ids["array"])
        (home / "archived").touch()
        names = {name: self.ids[name] for name in ("work", "doomed", "failing", "greedy", "brief")}
        self.shown = {name: self.recorded(job) for name, job in {**names, **self.tasks()}.items()}


@pytest.fixture(
    scope="module", params=[pytest.param(kind, id=kind.label, marks=kind.marks) for kind in all_drivers()]
)
def jobs(request):
    need(os.geteuid() == 0, "root")
    need(Path("/sys/kernel/btf/vmlinux").exists(), "a kernel with BTF")
    with closing(request.param()) as driver:
        submitted = Jobs(driver)
        submitted.run_all()
        yield submitted


def test_the_script_and_environment_are_kept(jobs):
    for name in ("work", "doomed", "failing"):
        assert jobs.await_script(jobs.ids[name]) == jobs.requests[name].script
    environment = jobs.store.ask("env", jobs.ids["work"])
    assert environment["PROJECT_NOTE"] == VARIABLES["PROJECT_NOTE"]
    assert environment["API_TOKEN"] != VARIABLES["API_TOKEN"]


def test_the_owner_and_resources_are_the_schedulers(jobs):
    shown = jobs.shown["work"]
    assert (shown["scheduler"], shown["id"], shown["attempt"]) == (jobs.driver.scheduler, jobs.ids["work"], 0)
    assert (shown["name"], shown["user"], shown["uid"]) == ("work", "alice", harness.ALICE_UID)
    asked = {"cpus": 1, "memory_bytes": 300 * MIB, "seconds": 1200}
    assert {name: shown["requested"][name] for name in asked} == {
        name: value if name in jobs.driver.requests else None for name, value in asked.items()
    }
    assert shown["nodes"] == [host["node"] for host in shown["hosts"]]
    assert shown["submitted"] <= shown["started"] <= shown["ended"]


def test_every_process_is_recorded_and_none_of_the_schedulers(jobs):
    shown = jobs.shown["work"]
    counts = runs(shown)
    assert counts.pop("dash") >= 1  # some schedulers start the script from one of their own
    wrappers = dict.fromkeys(jobs.driver.wrapper_programs, 1)
    assert counts == {"static_hello": 1, "true": 20, "dd": 1, "act": 3, **wrappers}
    assert set(gaps(shown)) <= set(jobs.driver.gaps)

    processes = processes_of(jobs.store, jobs.ids["work"])
    assert {process["uid"] for process in processes} == {harness.ALICE_UID}
    [failed] = with_argument(processes, "exit=7")
    assert (failed["exit_code"], failed["directory"]) == (7, str(jobs.cluster.home))


def test_cpu_time_and_memory_are_sampled_and_summed(jobs):
    shown = jobs.shown["work"]
    act_seconds = executable(shown, "act")["cpu_seconds"]
    assert 0.38 <= act_seconds
    programs_seconds = sum(entry["cpu_seconds"] for entry in shown["executables"])
    assert 0.9 * act_seconds <= shown["used"]["cpu_seconds"] < 1.5 * programs_seconds + 1
    assert 29 * MIB <= shown["used"]["peak_memory_bytes"] < 100 * MIB  # the kernel counts pages in batches
    seconds = [sample["cpu_seconds"] for sample in jobs.samples(jobs.ids["work"])]
    assert len(seconds) >= 2 and seconds == sorted(seconds)
    assert seconds[-1] == pytest.approx(shown["used"]["cpu_seconds"], rel=0.1)


def test_files_are_counted(jobs):
    rows = {row["path"]: row for row in jobs.store.ask("files", jobs.ids["work"])}
    moved = {name: rows[str(jobs.cluster.home / name)] for name in ("input", "output")}
    assert (moved["input"]["read_bytes"], moved["input"]["write_bytes"]) == (3 * MIB, 0)
    assert (moved["output"]["read_bytes"], moved["output"]["write_bytes"]) == (0, 3 * MIB)


def test_success_an_exit_code_and_a_deletion_are_told_apart(jobs):
    ends = {name: (jobs.shown[name]["state"], jobs.shown[name]["exit_code"]) for name in ("work", "failing")}
    assert ends == {"work": ("completed", 0), "failing": ("failed", 3)}
    assert jobs.shown["doomed"]["state"] == "cancelled"
    [victim] = with_argument(processes_of(jobs.store, jobs.ids["doomed"]), "await=never")
    assert victim["outcome"] == "killed"


def test_a_failure_is_explained_by_its_errors(jobs):
    why = jobs.store.ask("why", jobs.ids["greedy"])
    [output] = why["error_outputs"]
    assert "\nMemoryError\n" in output["tail"]
    assert (why["findings"][0]["code"], why["findings"][0]["executable"][:16]) == (
        "out-of-memory",
        "/usr/bin/python3",
    )


def test_advice_is_in_the_schedulers_terms(jobs, tmp_path):
    (tmp_path / "conf").write_text("[findings]\nshortest_job = 0s\nleast_time = 1s\n")
    why = jobs.store.ask("--config", tmp_path / "conf", "why", jobs.ids["brief"])
    [request] = [finding["request"] for finding in why["findings"] if finding["code"] == "excess-time"]
    assert re.fullmatch(jobs.driver.time_request, request)


def test_each_task_of_an_array_is_a_job_with_the_arrays_script(jobs):
    for index, task in jobs.tasks().items():
        shown = jobs.shown[index]
        assert (shown["state"], shown["exit_code"]) == ("failed" if index else "completed", index)
        assert shown["user"] == "alice"
        assert jobs.await_script(task) == jobs.requests["array"].script
        processes = processes_of(jobs.store, task)
        assert [
            process["arguments"][1]
            for process in processes
            if process["executable"].endswith("/static_hello")
        ] == [f"task-{index}"]


def test_a_job_outlasts_a_restart_of_the_agent(jobs):
    home = jobs.cluster.home
    job = jobs.submit(
        "long", b"act burn=400 await=down burn=100 touch=burnt await=up burn=100\nstatic_hello\nexit 5\n"
    )
    jobs.await_script(job)
    jobs.await_sample(job, 0.38)
    assert jobs.agent.stop(signal.SIGTERM) == 0
    (home / "down").touch()
    await_file(jobs.cluster, "burnt")
    jobs.start_agent()
    (home / "up").touch()
    shown = jobs.recorded(job)

    assert (shown["state"], shown["exit_code"], shown["user"], shown["attempt"]) == ("failed", 5, "alice", 0)
    assert (len(shown["hosts"]), runs(shown)["act"], runs(shown)["static_hello"]) == (1, 1, 1)
    assert "agent-down" in gaps(shown)
    assert 0.57 <= shown["used"]["cpu_seconds"] < executable(shown, "act")["cpu_seconds"] + 2
    assert 0.57 <= executable(shown, "act")["cpu_seconds"] < 0.95  # 1.0 if it counted twice
    assert jobs.await_script(job) == jobs.requests["long"].script
    ended = Counter(row["name"] for row in jobs.store.ask("jobs") if row["state"] in harness.FINAL_STATES)
    assert (ended["work"], ended["failing"], ended["doomed"], ended["long"]) == (1, 1, 1, 1)
