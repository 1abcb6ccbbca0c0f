"""What `jobtrail run` sees without root, through the preload library."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest

import harness
from conftest import need, need_programs
from preloading import LIBRARY, ends, missed, ordinary_user, packages
from recorded import MIB, executable, gaps, runs, waited_cpu_seconds, with_argument
from test_software import build_id, linked_libraries


@pytest.fixture
def user(public_path):
    return ordinary_user(public_path)


def test_short_processes_are_counted_with_their_use_and_software(user):
    script = "spawn 300 /bin/true; spawn 3 bin/act burn=50 write=2; LOADEDMODULES=gcc/12 ls -d ."
    result, shown = user.record("sh", "-c", script)
    assert runs(shown) == {"dash": 1, "spawn": 2, "true": 300, "act": 3, "ls": 1}
    act, ls = executable(shown, "act"), executable(shown, "ls")
    assert 0.15 <= act["cpu_seconds"] <= waited_cpu_seconds(result.stdout)
    assert (act["all_write_bytes"], executable(shown, "true")["all_write_bytes"]) == (6 * MIB, 0)
    assert set(ls["libraries"]) == linked_libraries("/usr/bin/ls")
    assert (ls["modules"], ls["build_ids"]) == (["gcc/12"], [build_id("/usr/bin/ls")])
    assert "preload library" in missed(shown) and "events-lost" not in gaps(shown)
    assert user.store.ask("env", "last") == user.options["env"]


def test_many_writers_with_large_environments_lose_nothing(user):
    script = "export LARGE=$(printf %100000s); for i in 1 2 3 4; do spawn 120 /bin/true & done; wait"
    _, shown = user.record("sh", "-c", script)
    assert runs(shown) == {"dash": 1, "spawn": 4, "true": 480}
    assert "events-lost" not in gaps(shown)


def test_every_kind_of_end_is_known(user):
    signals = [signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGABRT]
    commands = [
        "ulimit -c 0",
        *(f"env --default-signal act raise={number}" for number in signals),
        "act crash",
        "act exit=3",
        *(f"unruly {verb}" for verb in ("overwrite", "clear", "confine", "_exit")),
    ]
    user.run("sh", "-c", "; ".join(commands))
    processes = user.store.ask("procs", "last")
    assert ends(processes, "act") == [*((None, number) for number in [*signals, signal.SIGSEGV]), (3, None)]
    assert ends(processes, "unruly") == [(7, None)] * 4
    assert with_argument(processes, "overwrite")[0]["arguments"] == ["unruly", "overwrite"]


def test_forks_ranks_static_programs_and_empty_environments(user):
    (user.directory / "script").write_text("#!/bin/bash\nexit 5\n")
    (user.directory / "script").chmod(0o755)
    script = """act children=3 burn=30; static_hello >&-
                env -i printenv; env -i ./script; env -i missing 2>&-
                SLURM_PROCID=1 PMI_RANK=1 OMPI_COMM_WORLD_RANK=1 /bin/true"""
    result, shown = user.record("sh", "-c", script)
    assert result.stdout == ""
    expected = {"dash": 1, "act": 1, "static_hello": 1, "env": 3, "printenv": 1, "bash": 1, "true": 1}
    assert runs(shown) == expected
    processes = user.store.ask("procs", "last")
    parent, *children = with_argument(processes, "children=3")
    assert [(child["forked"], child["parent_pid"]) for child in children] == [(True, parent["pid"])] * 3
    assert min(child["cpu_seconds"] for child in children) >= 0.029
    assert ends(processes, "bash") == [(5, None)]


def test_an_exec_that_fails_is_no_run(user):
    shutil.copy(user.bin / "static_hello", user.bin / "busy")
    with open(user.bin / "busy", "a"):
        _, shown = user.record("sh", "-c", "busy 2>&-; :")
    assert runs(shown) == {"dash": 1}


def wait_until_swept(user, count):
    def swept(_):
        return sum(process["outcome"] == "running" and (process["peak_memory_bytes"] or 0) >= 30 * MIB
                   for process in user.store.ask("procs", "1")) == count
    user.store.wait("1", swept, "to be swept")


def test_what_both_sweeps_and_notes_see_counts_once(user):
    waits = "hold=30 burn=100 touch=started await=go"
    script = f"act {waits} exec=/bin/true & env -i bin/act {waits} & act {waits}; wait"
    process = user.start("sh", "-c", script)
    wait_until_swept(user, 3)
    (user.directory / "go").touch()
    shown = json.loads(process.communicate()[1])
    assert runs(shown) == {"dash": 1, "act": 3, "env": 1, "true": 1}
    assert 0.3 <= executable(shown, "act")["cpu_seconds"] <= shown["used"]["cpu_seconds"]
    assert shown["used"]["all_write_bytes"] == 0


def test_a_pid_namespace_changes_no_count(user):
    own = ["unshare", "--map-current-user", "--pid", "--fork", "--mount-proc"]
    need(user.run(*own, "true").returncode == 0, "user namespaces")
    shutil.rmtree(user.store.path)
    process = user.start(*own, "sh", "-c", "spawn 5 /bin/true; act hold=30 touch=started await=go; ls -d .")
    wait_until_swept(user, 1)
    (user.directory / "go").touch()
    shown = json.loads(process.communicate()[1])
    assert runs(shown) == {"unshare": 1, "dash": 1, "spawn": 1, "true": 5, "act": 1, "ls": 1}
    assert ends(user.store.ask("procs", "1"), "act") == [(0, None)]


def test_a_killed_process_keeps_its_libraries_and_last_sample(user):
    spare = min(linked_libraries("/usr/bin/ls") - linked_libraries("/bin/true"))
    plugin = shutil.copy(spare, user.bin / "plugin.so")
    process = user.start("sh", "-c", f"act load={plugin} hold=30 burn=100 touch=started await=never; :")
    wait_until_swept(user, 1)
    user.store.wait("1", lambda shown: str(plugin) in executable(shown, "act")["libraries"], "to load")
    os.kill(with_argument(user.store.ask("procs", "1"), "hold=30")[0]["pid"], signal.SIGKILL)
    process.communicate()
    [act] = with_argument(user.store.ask("procs", "1"), "hold=30")
    assert act["signal"] == signal.SIGKILL and act["peak_memory_bytes"] >= 30 * MIB


NUMPY = "import numpy, os; print(numpy.__version__, flush=True)"
GENERAL = "pkg load general; safeprod(2, 3); disp(ver('general').Version)"


@pytest.mark.parametrize(
    "language, name, command",
    [
        ("python", "numpy", ["python3", "-c", f"{NUMPY}; os.kill(os.getpid(), 9)"]),
        ("python", "numpy", ["python3", "-I", "-c", NUMPY]),
        ("r", "splines", ["Rscript", "-e", "library(splines); cat(format(packageVersion('splines')))"]),
        ("octave", "general", ["octave-cli", "--norc", "--eval", GENERAL]),
    ],
    ids=["killed-python", "isolated-python", "r", "octave"],
)
def test_packages_are_seen(user, language, name, command):
    need_programs(command[0])
    result, shown = user.record("sh", "-c", 'HOME=$PWD exec "$@" 2>/dev/null', "sh", *command)
    assert packages(shown)[language, name] == result.stdout.strip()


def test_its_directory_is_private_and_does_not_stay(user):
    process = user.start("sh", "-c", 'echo "$JOBTRAIL_DROP" >where; act touch=started await=go')
    directory = Path((user.directory / "where").read_text().strip())
    assert directory.stat().st_mode & 0o777 == 0o700
    user.run("true")
    assert directory.exists()
    process.kill()
    (user.directory / "go").touch()
    process.communicate()
    own = Path(user.run("printenv", "JOBTRAIL_DROP").stdout.strip())
    assert not directory.exists() and not own.exists()


def test_notes_that_found_no_room_are_a_gap(user):
    _, shown = user.record("sh", "-c", "ulimit -f 1; /bin/true")
    assert gaps(shown)["events-lost"] >= 1


def test_without_the_library_the_run_goes_on(user):
    (user.directory / LIBRARY).unlink()
    result, shown = user.record("env")
    assert dict(line.split("=", 1) for line in result.stdout.splitlines()) == user.options["env"]
    assert "preload" not in missed(shown)


def test_with_bpf_nothing_is_preloaded(bpf, public_path):
    jobtrail = harness.install(public_path / "bin") / "jobtrail"
    result = harness.run(jobtrail, "--data", public_path / "data", "run", "--", "env")
    assert result.stdout.splitlines() == [f"{name}={value}" for name, value in harness.CLEAN_ENV.items()]
