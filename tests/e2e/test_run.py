"""`jobtrail run`: one command, no daemon, with and without root."""

import fcntl
import json
import os
import pty
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

import harness
from recorded import MIB, about_mib, gaps, runs, waited_cpu_seconds, with_argument

NO_ACCOUNT_UID = 54321


class Laptop:
    """A directory with the programs and a store, for root or for a user without an account."""

    def __init__(self, directory, prefix):
        self.directory = directory
        self.bin = harness.install(directory / "bin")
        self.store = harness.Store(directory / "data")
        self.words = [*prefix, self.bin / "jobtrail", "--data", self.store.path, "--json", "run", "--"]
        self.options = {"cwd": directory, "env": {**harness.CLEAN_ENV, "PATH": f"{self.bin}:/usr/bin:/bin"}}

    def run(self, *command, **options):
        return harness.run(*self.words, *command, check=False, **self.options, **options)

    def record(self, *command):
        result = self.run(*command)
        return result, json.loads(result.stderr)

    def start(self, *command, **options):
        process = subprocess.Popen([*self.words, *command], stderr=subprocess.PIPE, **self.options, **options)
        harness.wait_for((self.directory / "started").exists, "the command to start")
        return process


@pytest.fixture
def user(public_path):
    if os.geteuid() != 0:
        return Laptop(public_path, [])
    os.chown(public_path, NO_ACCOUNT_UID, NO_ACCOUNT_UID)
    return Laptop(public_path, harness.as_uid(NO_ACCOUNT_UID))


@pytest.fixture
def admin(bpf, public_path):
    return Laptop(public_path, [])


@pytest.fixture(params=["user", "admin"])
def anyone(request):
    return request.getfixturevalue(request.param)


def test_with_root_every_process_is_seen_and_no_other(admin):
    process = admin.start(
        "spawn",
        "1",
        "/bin/sh",
        "-c",
        "act touch=started await=go; spawn 200 /bin/true >&-; env -i bin/static_hello; act burn=500",
        stdout=subprocess.PIPE,
        text=True,
    )
    harness.run("touch", admin.directory / "go")
    output, report = process.communicate()
    shown = json.loads(report)
    assert runs(shown) == {"spawn": 2, "dash": 1, "act": 2, "true": 200, "env": 1, "static_hello": 1}
    assert shown["used"]["cpu_seconds"] == pytest.approx(waited_cpu_seconds(output), rel=0.02)
    assert shown["hosts"][0]["capture"] == "bpf"
    assert set(gaps(shown)) <= {"memory-estimated"}


def test_without_root_totals_are_right_and_the_rest_is_a_gap(user):
    result, shown = user.record("spawn", "1", "/bin/sh", "-c", "act hold=80 write=6; act burn=400")
    assert shown["used"]["cpu_seconds"] == pytest.approx(waited_cpu_seconds(result.stdout), rel=0.02)
    assert shown["used"]["peak_memory_bytes"] == about_mib(80)
    assert shown["used"]["all_write_bytes"] == 6 * MIB + len(result.stdout)
    [missed] = [gap for gap in shown["gaps"] if gap["cause"] == "short-processes-missed"]
    assert "BPF needs root" in missed["detail"]


def test_without_root_long_processes_are_seen_even_as_orphans(user):
    process = user.start("sh", "-c", "act daemon hold=30 touch=started await=go; act await=go")
    user.store.wait(
        "1", lambda shown: runs(shown).get("act") and shown["used"]["processes"] >= 3, "to show both"
    )
    (user.directory / "go").touch()
    process.communicate()
    assert with_argument(user.store.ask("procs", "1"), "daemon")[-1]["peak_memory_bytes"] == about_mib(30)


def test_a_process_of_a_few_pages_never_has_no_memory(anyone):
    process = anyone.start("act", "touch=started", "await=go")

    def alive():
        samples = json.loads(anyone.store.cli("--json", "metrics", "1", check=False).stdout or "[]")
        return [sample for sample in samples if sample["resident_bytes"]]

    samples = harness.wait_for(alive, "a sample")
    (anyone.directory / "go").touch()
    process.communicate()
    assert 0 not in [sample["memory_bytes"] for sample in samples]


def test_even_the_shortest_command_has_its_process(anyone):
    result, shown = anyone.record("false", "an argument")
    [process] = anyone.store.ask("procs", "last")
    assert (result.returncode, shown["state"], shown["exit_code"]) == (1, "failed", 1)
    assert (process["executable"], process["arguments"]) == ("/usr/bin/false", ["false", "an argument"])
    assert (process["exit_code"], process["directory"]) == (1, str(anyone.directory))
    assert anyone.store.ask("env", "last") == anyone.options["env"]


def test_the_command_gets_stdin_and_no_other_descriptor(anyone):
    assert anyone.run("cat", input="through\n").stdout == "through\n"
    for command in (
        ["ls", "/proc/self/fd"],
        ["sh", "-c", "ulimit -a; umask; grep '^Sig[BI]' /proc/self/status"],
    ):
        assert anyone.run(*command).stdout == harness.run(*command).stdout


@pytest.mark.parametrize("number, state", [(signal.SIGTERM, "cancelled"), (signal.SIGUSR1, "failed")])
def test_a_signal_is_passed_on_and_ends_the_run_the_same_way(anyone, number, state):
    process = anyone.start("act", "touch=started", "await=never")
    process.send_signal(number)
    shown = json.loads(process.communicate()[1])
    assert (process.returncode, shown["state"], shown["signal"], shown["exit_code"]) == (
        -number,
        state,
        number,
        None,
    )


def test_the_terminals_interrupt_arrives_once(user):
    master, terminal = pty.openpty()
    count = "n=0; trap 'n=$((n + 1))' INT; : >started; until [ $n -gt 0 ]; do :; done; sleep 0.3; exit $n"
    user.words[:0] = ["setsid", "--ctty"]
    process = user.start("sh", "-c", count, stdin=terminal)
    os.write(master, b"\x03")
    process.communicate()
    assert process.returncode == 1


def test_an_interrupt_before_the_start_keeps_the_command_from_running(user):
    user.run("true")
    with open(user.store.path / "runs" / "last") as counter:
        fcntl.flock(counter, fcntl.LOCK_EX)
        process = subprocess.Popen([*user.words, "act", "touch=started"], **user.options)
        harness.wait_for(lambda: harness.children_of(process.pid), "the run to begin")
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == -signal.SIGINT
    assert not (user.directory / "started").exists()


def test_children_that_the_run_inherits_are_not_the_jobs(user):
    user.words[:0] = ["sh", "-c", 'act await=go >&- 2>&- & exec "$@"', "sh"]
    _, shown = user.record("true")
    (user.directory / "go").touch()
    assert runs(shown) == {"true": 1}


def test_a_daemon_does_not_hold_up_the_run(anyone):
    process = anyone.start("sh", "-c", "act daemon touch=started await=go 2>&-; act await=started")
    shown = json.loads(process.communicate()[1])
    (anyone.directory / "go").touch()
    assert gaps(shown)["processes-left-running"] == 1


def test_runs_at_the_same_time_get_their_own_records(user):
    with ThreadPoolExecutor(6) as pool:
        reports = list(pool.map(lambda status: user.record("act", f"exit={status}")[1], range(6)))
    assert [shown["exit_code"] for shown in reports] == list(range(6))
    assert sorted(job["id"] for job in user.store.ask("jobs")) == list("123456")
    assert os.listdir(user.store.path / "runs") == ["last"]


def test_the_next_run_closes_one_that_was_killed(user):
    process = user.start("act", "touch=started", "await=go", "--token=hunter2hunter2")
    harness.wait_for((user.store.path / "runs" / "1" / "job.json").exists, "the note")
    process.kill()
    (user.directory / "go").touch()
    process.communicate()
    assert "hunter2" not in (user.store.path / "runs" / "1" / "job.json").read_text()
    user.run("true")
    assert [(job["id"], job["state"]) for job in user.store.ask("jobs")] == [
        ("2", "completed"),
        ("1", "unknown"),
    ]
    assert os.listdir(user.store.path / "runs") == ["last"]


def test_a_bad_store_fails_before_the_command_starts(user):
    user.run("true")
    [database] = user.store.path.glob("*.sqlite")
    database.write_text("not a database, but long enough to be taken for one\n" * 100)
    result = user.run("act", "touch=started")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert str(database) in result.stderr
    assert not (user.directory / "started").exists()
