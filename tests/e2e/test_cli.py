"""The command line's manners, on jobs that `jobtrail run` recorded."""

import json
import os
import re
import signal
import subprocess

import pytest

from cli_output import JOBTRAIL, on_terminal, read_csv
from harness import ALICE_UID, CLEAN_ENV, Store, as_uid, run

HOSTILE = "=1+1,\"x\"\n\x1b]0;title\x07\u009b\u202e"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Holds a job named "fine", and then one with a hostile name that failed."""
    recorded = Store(tmp_path_factory.mktemp("cli") / "data")
    recorded.cli("run", "--name", "fine", "--", "true")
    recorded.cli("run", "--name", HOSTILE, "--", "sh", "-c", "exit 3", HOSTILE, check=False,
                 env={"ODD": HOSTILE, "BYTES": "caf\udce9", "A": "1", "A_base64": "real"})
    return recorded


def without_colour(text):
    return re.sub(r"\x1b\[\d+m", "", text)


def assert_one_line(result, status, *parts):
    assert (result.returncode, result.stdout) == (status, "")
    assert result.stderr.startswith("jobtrail: ") and result.stderr.count("\n") == 1
    for part in parts:
        assert part in result.stderr


@pytest.mark.parametrize("arguments, message", [
    ([], "jobtrail help"),
    (["shwo", "1"], "the nearest is show"),
    (["24"], "jobtrail show 24"),
    (["help", "prcs"], "the nearest is procs"),
    (["jobs", "--usr", "x"], "the nearest is --user"),
    (["jobs", "--use=x"], "unknown option --use "),
    (["jobs", "-u", "x"], "unknown option -u"),
    (["jobs", "--\x1b[2J\n"], "--\\x1b[2J\\n"),
    (["--user", "x", "jobs"], "put it after the command"),
    (["jobs", "--user"], "--user USER"),
    (["jobs", "--user", "--json"], "--user needs a value"),
    (["jobs", "--data="], "--data needs a value"),
    (["jobs", "--json=yes"], "takes no value"),
    (["jobs", "--json", "--csv"], "give one of them"),
    (["jobs", "--state", "failed", "--state", "running"], "given twice"),
    (["jobs", "--state", "done"], "completed"),
    (["jobs", "--since", "yesterday"], "2026-01-05"),
    (["jobs", "--limit", "-1"], "a whole number"),
    (["show"], '"last"'),
    (["show", "1", "2"], "one word too many"),
    (["show", "last", "--attempt", "x"], "a whole number"),
    (["run"], "jobtrail run -- COMMAND"),
])
def test_a_wrong_call_gets_one_line_with_the_cure(store, arguments, message):
    assert_one_line(store.cli(*arguments, check=False), 2, message)


@pytest.mark.parametrize("arguments, message", [
    (["show", "999"], "999"),
    (["show", "last", "--attempt", "5"], "attempt"),
    (["show", "1", "--cluster", "elsewhere"], "elsewhere"),
    (["script", "last"], "has no script"),
    (["env", "last", "--executable", "absent"], "--list"),
    (["metrics", "last", "--node", "absent"], "absent"),
])
def test_what_is_not_there_gets_one_line(store, arguments, message):
    assert_one_line(store.cli(*arguments, check=False), 1, message)


def test_a_missing_store_is_named_and_not_made(tmp_path):
    assert_one_line(Store(tmp_path / "absent").cli("jobs", check=False), 1, str(tmp_path / "absent"))
    assert not list(tmp_path.iterdir())


def test_a_user_with_no_store_is_told_where_the_systems_is(root, public_path):
    program = public_path / "jobtrail"
    run("cp", JOBTRAIL, program)
    result = run(*as_uid(ALICE_UID), program, "jobs", env={"HOME": str(public_path)}, check=False)
    assert_one_line(result, 1, f"{public_path}/.local/share/jobtrail", "/var/lib/jobtrail", "jobtrail run")


def test_the_stores_owner_sees_every_job_and_other_readers_their_own(root, public_path):
    program = public_path / "jobtrail"
    run("cp", JOBTRAIL, program)
    store = Store(public_path / "data")
    store.cli("run", "true")
    run("chown", "-R", ALICE_UID, store.path)
    run("chmod", "-R", "a+rwX", store.path)

    def ask_as(uid, *arguments):
        return run(*as_uid(uid), program, "--data", store.path, "--json", *arguments, check=False)
    (job,) = json.loads(ask_as(ALICE_UID, "jobs").stdout)
    assert job["uid"] == 0
    assert json.loads(ask_as(ALICE_UID + 1, "jobs").stdout) == []
    assert_one_line(ask_as(ALICE_UID + 1, "show", "last"), 1, "no job of yours")
    assert_one_line(ask_as(ALICE_UID + 1, "show", job["id"]), 1, f"no job {job['id']}")


def test_help_and_version_need_no_store():
    overview = run(JOBTRAIL, "--help").stdout
    assert overview == run(JOBTRAIL, "help").stdout == run(JOBTRAIL, "-h").stdout
    for command in ["run", "jobs", "show", "script", "env", "procs", "metrics"]:
        assert f"\n  {command} " in overview
        usage = run(JOBTRAIL, command, "--help").stdout
        assert usage.startswith(f"Usage: jobtrail {command} ")
        assert usage == run(JOBTRAIL, "help", command).stdout
    assert re.fullmatch(r"jobtrail \d+\.\d+\.\d+\n", run(JOBTRAIL, "--version").stdout)


def test_global_options_go_anywhere_and_beat_the_environment(store):
    expected = store.cli("--json", "jobs").stdout
    assert [job["name"] for job in json.loads(expected)] == [HOSTILE, "fine"]
    assert run(JOBTRAIL, "jobs", "--json", env={"JOBTRAIL_DATA": str(store.path)}).stdout == expected
    chosen = run(JOBTRAIL, "jobs", f"--data={store.path}", "--json", env={"JOBTRAIL_DATA": "/absent"})
    assert chosen.stdout == expected


def test_jobs_are_filtered(store):
    assert [job["name"] for job in store.ask("jobs", "--state", "completed", "--since", "1d")] == ["fine"]
    assert store.ask("jobs", "--state", "out-of-memory,node_failure") == []
    nothing = store.cli("jobs", "--until", "1d")
    assert (nothing.stdout, nothing.stderr) == ("", "jobtrail: no job matches\n")


@pytest.mark.parametrize("arguments", ["jobs", "show last", "env last", "procs last"])
@pytest.mark.parametrize("output", [[], ["--json"], ["--csv"]], ids=str)
def test_users_text_never_drives_the_terminal(store, arguments, output):
    text = without_colour(on_terminal(store, *arguments.split(), *output, columns=300)).replace("\r\n", "\n")
    assert "]0;title" in text or arguments == "procs last"
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", text)


def test_text_suits_the_terminal(store):
    coloured = on_terminal(store, "show", "last", columns=50)
    plain = on_terminal(store, "show", "last", columns=50, env={"NO_COLOR": "1"})
    assert "\x1b[31mfailed with exit code 3\x1b[0m" in coloured and plain == without_colour(coloured)
    assert max(map(len, plain.splitlines())) <= 50 and not plain.isascii()
    assert on_terminal(store, "show", "last", columns=50, env={"LANG": "C"}).isascii()
    assert "\x1b" not in store.cli("show", "last").stdout


def test_csv_is_safe_in_a_spreadsheet(store):
    failed, fine = read_csv(store, "jobs")
    assert (failed["name"], failed["exit_code"], failed["account"]) == ("'" + HOSTILE, "3", "")
    assert float(fine["used.cpu_seconds"]) == store.ask("show", fine["id"])["used"]["cpu_seconds"]
    assert read_csv(store, "jobs", "--name", "absent") == []


def test_the_environment_keeps_its_bytes(store):
    environment = store.ask("env", "last")
    assert (environment["ODD"], environment["BYTES_base64"]) == (HOSTILE, "Y2Fm6Q==")
    lines = store.cli("env", "last").stdout.splitlines()
    assert lines[:3] == ["A=1", "A_base64=real", "BYTES=caf\\xe9"] and "BYTES_base64" not in "".join(lines)
    assert {"name": "A_base64", "value": "real"} in read_csv(store, "env", "last")


def test_a_reader_that_leaves_is_no_failure(store):
    read_end, write_end = os.pipe()
    os.close(read_end)
    result = subprocess.run([JOBTRAIL, "--data", store.path, "jobs"], stdout=write_end,
                            stderr=subprocess.PIPE)
    os.close(write_end)
    assert (result.returncode, result.stderr) == (0, b"")


@pytest.mark.parametrize("redirection, cause", [(">/dev/full", "no space left"), (">&-", "bad file")])
def test_output_that_cannot_be_written_is_a_failure(store, redirection, cause):
    result = run("sh", "-c", f'"$@" {redirection}', "sh", JOBTRAIL, "--data", store.path, "jobs", check=False)
    assert_one_line(result, 1, "cannot write the output", cause)


def test_run_reports_on_stderr_and_leaves_the_command_its_options(tmp_path):
    store = Store(tmp_path / "data")
    result = store.cli("run", "--json", "sh", "-c", 'echo "$@"; exit 7', "sh", "--csv", "--help", check=False)
    assert (result.returncode, result.stdout) == (7, "--csv --help\n")
    assert json.loads(result.stderr) == store.ask("show", "last")
    assert store.cli("run", "--", "true").stderr == store.cli("show", "last").stdout


def test_run_ends_like_the_command_even_if_nobody_reads_the_report(tmp_path):
    read_end, write_end = os.pipe()
    os.close(read_end)
    result = subprocess.run([JOBTRAIL, "--data", tmp_path / "data", "run", "sh", "-c", "kill $$"],
                            stderr=write_end, env=CLEAN_ENV)
    os.close(write_end)
    assert result.returncode == -signal.SIGTERM


@pytest.mark.parametrize("setting", ["--default-signal=PIPE", "--ignore-signal=PIPE"])
def test_run_leaves_the_command_its_inherited_signals(tmp_path, setting):
    probe = ["grep", "SigIgn", "/proc/self/status"]
    recorded = run("env", setting, JOBTRAIL, "--data", tmp_path / "data", "run", *probe)
    assert recorded.stdout == run("env", setting, *probe).stdout


def test_run_fails_to_start_as_a_shell_does(tmp_path):
    store = Store(tmp_path / "data")
    (tmp_path / "plain").touch()
    assert_one_line(store.cli("run", "--", "no-such-program", check=False), 127, "no-such-program")
    assert_one_line(store.cli("run", "--", tmp_path / "plain", check=False), 126, "permission denied")
    missing = store.cli("run", "--config", tmp_path / "absent.conf", "echo", "ran", check=False)
    assert_one_line(missing, 1, "absent.conf")
