"""Every process of a real Slurm job, as the BPF hooks see it."""

import base64
import platform
import signal
from collections import Counter

import pytest

import harness
from recorded import (
    FAST_QUEUE,
    MIB,
    about_mib,
    await_file,
    executable,
    gaps,
    job_output,
    processes_of,
    record,
    runs,
    submit,
    waited_cpu_seconds,
    with_argument,
)

pytestmark = pytest.mark.usefixtures("bpf")

WORK = """
i=0
while [ $i -lt 500 ]; do /bin/true; i=$((i + 1)); done
static_hello
srun --nodes=2 spawn 1 "$(command -v act)" burn=1000
act touch=started await=never &
until [ -e started ]; do :; done
kill -KILL $!
wait
"""


@pytest.mark.both_cgroup_versions
def test_a_two_node_job_shows_exactly_its_runs_and_cpu_time(start_slurm):
    cluster = start_slurm(nodes=2)
    (cluster.home / "work").write_text(WORK)
    store, job, shown = record(cluster, "exec spawn 1 /bin/sh work", "--nodes=2")

    assert runs(shown) == {"dash": 2, "spawn": 3, "true": 500, "static_hello": 1, "srun": 1, "act": 3}
    assert shown["used"]["cpu_seconds"] == pytest.approx(
        waited_cpu_seconds(job_output(cluster, job)), rel=0.02
    )
    assert shown["used"]["unattributed_cpu_seconds"] < 0.01 * shown["used"]["cpu_seconds"]
    assert (shown["state"], shown["user"], shown["gaps"]) == ("completed", "alice", [])
    assert [(host["node"], host["capture"], host["kernel"]) for host in shown["hosts"]] == [
        (node, "bpf", platform.release()) for node in ("node1", "node2")
    ]
    assert all(host["processor"] in open("/proc/cpuinfo").read() for host in shown["hosts"])

    processes = processes_of(store, job)
    execs = Counter(process["executable"] for process in processes if not process["forked"])
    assert execs == {entry["path"]: entry["runs"] for entry in shown["executables"]}
    assert {process["uid"] for process in processes} == {harness.ALICE_UID}
    tasks = [
        process for process in with_argument(processes, "burn=1000") if process["executable"].endswith("/act")
    ]
    assert sorted((task["node"], task["step"]) for task in tasks) == [("node1", "0"), ("node2", "0")]

    [shell] = [
        process
        for process in processes
        if process["arguments"] == ["/bin/sh", "work"] and not process["forked"]
    ]
    [victim] = with_argument(processes, "await=never")
    assert (victim["outcome"], victim["signal"], victim["exit_code"]) == ("killed", 9, None)
    assert victim["killed_by"] == {
        "kind": "job",
        "uid": harness.ALICE_UID,
        "pid": shell["pid"],
        "executable": shell["executable"],
    }
    assert (victim["parent_number"], victim["parent_pid"]) == (shell["number"], shell["pid"])
    assert (victim["directory"], victim["step"]) == (str(cluster.home), "batch")
    assert shell["started"] <= victim["started"] <= victim["ended"] <= shell["ended"]


def test_a_process_outside_any_job_leaves_no_trace(slurm):
    agent = slurm.agent(config=FAST_QUEUE)
    job = submit(slurm, "act touch=started await=go")
    await_file(slurm, "started")
    slurm.user("env", "BYSTANDER=unrecorded", slurm.bin / "static_hello", "unrecorded")
    slurm.user("touch", "go")
    shown = agent.store.wait_recorded(job)
    assert agent.stop() == 0

    assert runs(shown) == {"dash": 1, "act": 1}
    assert [entry["id"] for entry in agent.store.ask("jobs")] == [job]
    assert [entry["executable"] for entry in agent.store.ask("env", job, "--list")] == [
        process["executable"] for process in processes_of(agent.store, job)
    ]
    assert "unrecorded" not in agent.store.cli("--json", "procs", job).stdout


def test_forks_threads_daemons_and_clean_environments(slurm):
    store, job, shown = record(
        slurm,
        f"""
        env -i {slurm.bin}/static_hello
        act children=3 burn=100 exit=7
        act threads=4 burn=100 write=5
        act daemon burn=100 touch=done
        act await=done
        act threads=1 exec={slurm.bin}/static_hello from-a-thread""",
    )
    processes = processes_of(store, job)
    assert runs(shown) == {"dash": 1, "env": 1, "static_hello": 2, "act": 5}
    assert store.ask("env", job, "--executable", "static_hello") == {}

    parent, *forks = with_argument(processes, "children=3")
    assert [(fork["forked"], fork["parent_number"], fork["exit_code"]) for fork in forks] == 3 * [
        (True, parent["number"], 7)
    ]
    assert all(0.099 <= fork["cpu_seconds"] < 0.15 for fork in forks) and parent["cpu_seconds"] < 0.05
    assert executable(shown, "act")["failures"] == 3

    [threaded] = with_argument(processes, "threads=4")
    assert 0.396 <= threaded["cpu_seconds"] < 0.5
    assert threaded["all_write_bytes"] == 20 * MIB
    assert executable(shown, "dash")["all_write_bytes"] == 0

    assert [process["cpu_seconds"] >= 0.099 for process in with_argument(processes, "daemon")] == [
        False,
        False,
        True,
    ]

    before, after = with_argument(processes, "from-a-thread")
    assert (before["outcome"], after["outcome"]) == ("replaced", "exited")
    assert (after["pid"], after["parent_number"]) == (before["pid"], before["number"])


def test_each_program_of_a_process_has_its_own_use(slurm):
    store, job, _ = record(slurm, f"act hold=60 burn=200 write=3 exec={slurm.bin}/act hold=100 write=1")
    first, second = with_argument(processes_of(store, job), "hold=100")
    assert (first["all_write_bytes"], second["all_write_bytes"]) == (3 * MIB, MIB)
    assert first["cpu_seconds"] > 0.19
    assert (first["peak_memory_bytes"], second["peak_memory_bytes"]) == (about_mib(60, 5), about_mib(100, 5))


def test_who_sent_the_fatal_signal(slurm):
    store = slurm.agent(config=FAST_QUEUE).store
    job = submit(
        slurm,
        f"""
        ulimit -c 0
        act crash
        yes | act
        timeout -s KILL 0.1 sleep 100
        act raise={signal.SIGABRT:d}
        act touch=first await=by-command & act await=first; /bin/kill -USR1 $!; wait
        act touch=second await=by-outsider & echo $! >pid; wait
        exec act touch=third await=by-scheduler""",
    )
    await_file(slurm, "second")
    pid = harness.wait_for(
        lambda: (slurm.home / "pid").exists() and (slurm.home / "pid").read_text(), "the pid"
    )
    slurm.root("/bin/kill", "-KILL", pid.strip())
    await_file(slurm, "third")
    slurm.user("scancel", job)
    store.wait_recorded(job)

    def ending(argument):
        [process] = with_argument(store.ask("procs", job, "--failed"), argument)
        killer = process["killed_by"]
        return process["signal"], killer["kind"], killer["uid"], killer["executable"]

    alice = harness.ALICE_UID
    assert ending("crash") == (signal.SIGSEGV, "kernel", None, None)
    assert ending("yes") == (signal.SIGPIPE, "kernel", None, None)
    assert ending("timeout") == (signal.SIGKILL, "self", alice, "/usr/bin/timeout")
    assert ending(f"raise={signal.SIGABRT:d}") == (signal.SIGABRT, "self", alice, f"{slurm.bin}/act")
    assert ending("await=by-command") == (signal.SIGUSR1, "job", alice, "/usr/bin/kill")
    assert ending("await=by-outsider") == (signal.SIGKILL, "outside", 0, None)
    assert ending("await=by-scheduler") == (signal.SIGTERM, "scheduler", 0, None)


@pytest.mark.both_cgroup_versions
def test_an_oom_kill_names_its_victim(slurm):
    store, job, shown = record(slurm, "act hold=400; true", "--mem=100")
    [victim] = with_argument(processes_of(store, job), "hold=400")
    assert (victim["signal"], victim["killed_by"]["kind"]) == (9, "out_of_memory")
    assert shown["used"]["oom_kills"] == 1
    assert shown["hosts"][0]["memory_limit_bytes"] == 100 * MIB
    assert 80 * MIB < shown["used"]["peak_memory_bytes"] <= 100 * MIB


def test_run_time_environments_are_kept_and_redacted(slurm):
    store, job, _ = record(
        slurm,
        """
        export STAGE=one API_TOKEN=hunter2hunter2
        static_hello --password=hunter2hunter2
        STAGE=two static_hello
        STAGE=three srun act""",
    )
    first_run = store.ask("env", job, "--executable", "static_hello")
    assert (first_run["STAGE"], first_run["API_TOKEN"]) == ("one", "[redacted]")
    assert store.ask("env", job, "--step", "0")["STAGE"] == "three"
    assert "STAGE" not in store.ask("env", job, "--step", "batch")
    assert store.ask("env", job, "--step", "batch")["SLURM_JOB_ID"] == job
    assert "SLURM_JOB_ID" not in store.ask("env", job)
    assert with_argument(processes_of(store, job), "--password=[redacted]")


def test_odd_and_long_arguments_paths_and_environments(slurm):
    store, job, shown = record(
        slurm,
        r"""
        odd=$(printf 'caf\351 \n.')
        mkdir "$odd" && cd "$odd" && cp "$(command -v static_hello)" "$odd"
        "./$odd" "$odd" ''
        long=$(printf '%0100000d' 0)
        A=$long B=$long static_hello "$long"
        A=$long B=$long C=$long D=$long E=$long F=$long act""",
    )
    processes = processes_of(store, job)
    [odd] = [process for process in processes if "executable_base64" in process]
    name, home = b"caf\xe9 \n.", bytes(slurm.home)
    assert base64.b64decode(odd["executable_base64"]) == b"/".join([home, name, name])
    assert base64.b64decode(odd["directory_base64"]) == b"/".join([home, name])
    assert [base64.b64decode(word) for word in odd["arguments_base64"]] == [b"./" + name, name, b""]

    [long] = with_argument(processes, "static_hello")
    assert long["arguments"][1] == "0" * (16384 - len("static_hello") - 1)
    assert store.ask("env", job, "--executable", "static_hello")["B"] == "0" * 100000
    assert gaps(shown) == {"arguments-cut": 1, "environment-cut": 1}


def test_totals_stay_exact_when_single_processes_are_not_kept(slurm):
    store, job, shown = record(slurm, "spawn 3000 /bin/true; act exit=5; act burn=100; spawn 500 /bin/true")
    processes = store.ask("procs", job)
    assert runs(shown) == {"dash": 1, "spawn": 2, "true": 3500, "act": 2}
    assert 2000 < len(processes) <= 2500
    assert gaps(shown) == {"processes-not-kept": 3505 - len(processes)}
    assert [process["number"] for process in processes[:2000]] == list(range(1, 2001))
    assert with_argument(processes, "exit=5") and with_argument(processes, "burn=100")


def test_a_task_moved_into_another_job_changes_job(slurm):
    store = slurm.agent(config=FAST_QUEUE).store
    first = submit(
        slurm, "act write=2 touch=before await=moved write=5 touch=after & echo $! >pid; act await=after"
    )
    await_file(slurm, "before")
    pid = harness.wait_for(
        lambda: (slurm.home / "pid").exists() and (slurm.home / "pid").read_text(), "the pid"
    )
    second = submit(slurm, "act touch=second await=after nap=200")
    await_file(slurm, "second")
    slurm.root(
        "sh",
        "-c",
        f"echo {pid.strip()} | tee /sys/fs/cgroup/freezer/slurm*/uid_*/job_{second}/step_batch/cgroup.procs",
    )
    slurm.user("touch", "moved")
    for job in (first, second):
        store.wait_recorded(job)

    [left], [arrived] = (with_argument(processes_of(store, job), "await=moved") for job in (first, second))
    assert (left["outcome"], left["all_write_bytes"]) == ("replaced", 2 * MIB)
    assert arrived["all_write_bytes"] == 5 * MIB


def test_a_node_agent_records_its_own_node_alone(start_slurm):
    cluster = start_slurm(nodes=2)
    store = cluster.agent("--node", "node2").store
    job = submit(cluster, "srun static_hello", "--nodes=2")
    shown = store.wait(job, lambda shown: shown["hosts"] and shown["hosts"][0]["ended"], "to leave node2")
    assert [host["node"] for host in shown["hosts"]] == ["node2"]
    assert (runs(shown), shown["uid"]) == ({"static_hello": 1}, harness.ALICE_UID)


def test_an_agent_outside_the_namespaces_of_another_cluster_sees_none_of_its_jobs(start_slurm):
    watched, other = start_slurm(), start_slurm()
    store = watched.agent(config=FAST_QUEUE).store
    other.user("srun", other.bin / "static_hello")
    job = submit(watched, "act")
    assert runs(store.wait_recorded(job)) == {"dash": 1, "act": 1}
    assert len(store.ask("jobs", "--all-attempts")) == 1
