"""jobtrail import xalt, on files that XALT 3.2.4 wrote and on changed copies of them."""

import binascii
import fcntl
import json
import os
import shutil
import signal
import subprocess
import uuid

import pytest

from harness import ALICE_UID, BUILD, CLEAN_ENV, ROOT, Store, as_uid, install, run, wait_for

SAMPLES = ROOT / "tests" / "data" / "xalt"
(PYTHON_RUN,) = SAMPLES.glob("run.*_8754.*")
(PACKAGE,) = SAMPLES.glob("pkg.*")
NUMPY = "/usr/lib/python3/dist-packages/numpy"
NOBODY_UID = 65534


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "data")


@pytest.fixture
def files(tmp_path):
    (tmp_path / "files").mkdir()
    return tmp_path / "files"


def write(path, record):
    """Writes the record as XALT does, with a CRC if it has that field."""
    text = json.dumps({**record, "crc": "0xFFFF"} if "crc" in record else record, separators=(",", ":"))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text.replace("0xFFFF", f"0x{binascii.crc_hqx(text.encode(), 0xFFFF):04X}", 1) + "\n")
    return path


def make_run(numbers=None, top=None, **texts):
    record = json.loads(PYTHON_RUN.read_text())
    record["userT"].update({"run_uuid": str(uuid.uuid4()), **texts})
    record["userDT"].update(numbers or {})
    return {**record, **(top or {})}


def make_package(of_run, **fields):
    return {**json.loads(PACKAGE.read_text()), "xalt_run_uuid": of_run["userT"]["run_uuid"], **fields}


def everything(store):
    return [store.ask(question, "4242") for question in ["jobs", "show", "procs", "software"]]


def packages(store, job="4242"):
    return [(package["language"], package["name"], package["version"])
            for package in store.ask("show", job)["packages"]]


def test_runs_become_one_job_that_claims_no_more_than_xalt_knew(store):
    assert store.ask("import", "xalt", SAMPLES) == {"imported": 5, "skipped": 0, "ignored": 0}
    (listed,) = store.ask("jobs")
    job = store.ask("show", listed["id"])
    assert [job[key] for key in ["cluster", "id", "user", "account", "partition", "state"]] == [
        "testcluster", "4242", "tester", "proj1", "batch", "unknown"]
    assert job["exit_code"] is job["used"]["cpu_seconds"] is job["submitted"] is None
    assert [(gap["cause"], gap["count"]) for gap in job["gaps"]] == [("imported", 3)]
    programs = {program["path"]: program for program in job["executables"]}
    assert set(programs) == {"/srv/example/t/tiny-wm", "/srv/example/t/fate", "/usr/bin/python3.11"}
    assert "/usr/lib/x86_64-linux-gnu/blas/libblas.so.3.11.0" in programs["/usr/bin/python3.11"]["libraries"]
    assert job["modules"] == ["gcc/12"]
    assert packages(store) == [("python", "numpy", None)]
    assert [(process["arguments"], process["outcome"], process["exit_code"])
            for process in store.ask("procs", "4242")][:2] == [
        (["./tiny-wm", "a1", "a 2"], "exited", None), (["./fate"], "gone", None)]
    (link,) = store.ask("software", "4242")["links"]
    assert link["output"] == "/srv/example/t/tiny-wm"
    assert link["compiler"] == "/usr/bin/x86_64-linux-gnu-gcc-12"
    assert link["static_libraries"] == ["/usr/lib/gcc/x86_64-linux-gnu/12/libgcc.a",
                                        "/usr/lib/x86_64-linux-gnu/libc_nonshared.a"]


def test_reports_share_core_hours_by_run_time(store, files):
    for number, (name, start, end) in enumerate([("long", 0, 2700), ("short", 2700, 3600)]):
        times = {"start_time": 1.7e9 + start, "end_time": 1.7e9 + end, "num_cores": 4}
        write(files / f"run.{number}.json", make_run(times, exec_path=f"/apps/{name}/1.0/bin/x"))
    store.cli("import", "xalt", files)
    rows = store.ask("report", "software", "--since", "2023-01-01")
    assert [(row["software"], row["core_hours"], row["cpu_hours"]) for row in rows] == [
        ("long", 3, None), ("short", 1, None)]


def test_order_repeats_and_instalments_change_nothing(store, tmp_path):
    store.cli("import", "xalt", SAMPLES)
    expected = everything(store)
    store.cli("import", "xalt", SAMPLES, SAMPLES)
    assert everything(store) == expected

    other = Store(tmp_path / "other")
    for path in sorted(SAMPLES.glob("[rl]*"), reverse=True):
        other.cli("import", "xalt", path)
    other.cli("import", "xalt", PACKAGE, PYTHON_RUN)
    assert everything(other) == expected


@pytest.mark.parametrize("order", [1, -1])
def test_an_old_start_and_end_without_a_crc_are_one_run_with_its_libraries(store, files, order):
    end = make_run(top={"libA": []})
    del end["crc"], end["userDT"]["probability"], end["userT"]["scheduler"]
    start = {**end, "libA": [["/opt/libmpi.so.12", "61605359"]], "userDT": {**end["userDT"], "end_time": 0}}
    for path in [write(files / "run.aaa.json", start), write(files / "run.zzz.json", end)][::order]:
        store.cli("import", "xalt", path)
    (program,) = store.ask("show", "4242")["executables"]
    assert (program["runs"], program["libraries"]) == (1, ["/opt/libmpi.so.12"])
    assert [process["outcome"] for process in store.ask("procs", "4242")] == ["exited"]


def test_packages_find_their_run_in_another_directory_and_keep_only_their_own_version(store, files):
    record = make_run()
    write(files / "run" / "017" / "run.1.json", record)
    write(files / "pkg" / "pkg.1.json", make_package(record))
    write(files / "pkg" / "pkg.2.json", make_package(
        record, package_name="numpy.fft", package_path=f"{NUMPY}/fft/__init__.py"))
    write(files / "pkg" / "pkg.3.json", make_package(record, program="R", package_name="data.table",
                                                     package_version="1.14", package_path="/R/data.table"))
    store.cli("import", "xalt", files)
    assert packages(store) == [("python", "numpy", None), ("r", "data.table", "1.14")]


def test_sampled_runs_are_marked_and_runs_outside_jobs_are_kept(store, files):
    write(files / "run.1.json", make_run({"probability": 0.01}, job_id="unknown", scheduler="unknown"))
    store.cli("import", "xalt", files)
    job = store.ask("show", "login-tester-2026-12-25")
    assert {gap["cause"]: gap["count"] for gap in job["gaps"]} == {"imported": 1, "runs-sampled": 99}
    assert job["executables"][0]["runs"] == 1


def test_odd_text_survives_and_secrets_do_not(store, files):
    arguments = ["x", "--password=hunter2hunter2", "a\0b", "\\u0000"]
    write(files / "run.1.json", make_run(top={"cmdlineA": arguments}, exec_path="/home/ren\\u00e9/a.out"))
    store.cli("import", "xalt", files)
    (process,) = store.ask("procs", "4242")
    assert process["executable"] == "/home/ren\u00e9/a.out"
    assert process["arguments"] == ["x", "--password=[redacted]", "a\ufffdb", "\\u0000"]


def test_each_damaged_file_is_named_and_costs_no_other(store, files):
    shutil.copytree(SAMPLES, files / "a" / "b")
    text = PYTHON_RUN.read_text()
    (files / "run.cut.json").write_text(text[:900])
    (files / "run.changed.json").write_text(text.replace("proj1", "proj2"))
    (files / "run.empty.json").touch()
    (files / "run.deep.json").write_text("[" * 100000)
    (files / "run.other\x1b.json").write_text("[]")
    with (files / "run.huge.json").open("w") as huge:
        huge.truncate(1 << 36)
    os.mkfifo(files / "run.fifo.json")
    (files / "run.link.json").symlink_to(PYTHON_RUN)
    (files / "loop").symlink_to(files)
    write(files / "run.time.json", make_run({"start_time": 1e300}))
    write(files / "run.id.json", make_run(job_id=["7"]))
    write(files / "pkg.orphan.json", make_package(make_run()))
    reasons = {"run.cut": "cut short", "run.changed": "CRC", "run.empty": "empty", "run.deep": "damaged",
               "run.other\\x1b": "no run, link or pkg", "run.huge": "over 16 MiB", "run.fifo": "no regular",
               "run.link": "symbolic link", "run.time": "start_time", "run.id": "job_id",
               "pkg.orphan": "its run is not", "absent": "No such file"}

    result = store.cli("import", "xalt", files, files / "absent.json", check=False)
    assert result.returncode == 1
    assert result.stdout == "Files: 5 imported, 12 skipped, 1 with other names ignored\n"
    told = dict(line.removeprefix(f"jobtrail: skipped {files}/").split(".json: ")
                for line in result.stderr.splitlines() if "so far" not in line)
    assert set(told) == set(reasons)
    assert all(reasons[name] in told[name] for name in reasons), told
    assert len(store.ask("show", "4242")["executables"]) == 3


def test_a_file_speaks_for_its_owner_alone(root, public_path):
    store, files = Store(public_path / "data"), public_path / "files"
    theirs = make_run(user="nobody", exec_path="/bin/theirs")
    os.chown(write(files / "run.theirs.json", theirs), NOBODY_UID, 0)
    own = make_run(user="gone", exec_path="/own", run_uuid=theirs["userT"]["run_uuid"])
    by_alice = {"run.forged": make_run(user="nobody"), "run.own": own, "pkg.own": make_package(theirs)}
    for name, record in by_alice.items():
        os.chown(write(files / f"{name}.json", record), ALICE_UID, 0)
    result = store.cli("import", "xalt", files, check=False)
    assert f"run.forged.json: it names the user nobody, but belongs to uid {ALICE_UID}" in result.stderr
    assert result.returncode == 1

    run("chmod", "-R", "a+rwX", store.path)
    jobtrail = install(public_path / "bin") / "jobtrail"
    for uid, path, used in [(NOBODY_UID, "/bin/theirs", 0), (ALICE_UID, "/own", 1)]:
        job = json.loads(run(*as_uid(uid), jobtrail, "--data", store.path, "--json", "show", "4242").stdout)
        assert [program["path"] for program in job["executables"]] == [path]
        assert len(job["packages"]) == used


def test_a_killed_import_is_completed_by_the_next_through_a_small_journal(store, files, tmp_path):
    for number in range(600):
        times = {"start_time": 1.7e9 + number, "end_time": 1.7e9 + number + 1}
        write(files / str(number % 7) / f"run.{number}.json", make_run(times, job_id=str(number % 3)))
    (tmp_path / "conf").write_text("[journal]\nmax_size = 1M\n")
    words = ["--config", tmp_path / "conf", "import", "xalt", files]
    with subprocess.Popen([BUILD / "bin" / "jobtrail", "--data", store.path, *words], env=CLEAN_ENV) as first:
        wait_for(lambda: '"id"' in store.cli("--json", "jobs", check=False).stdout, "the first batch")
        first.send_signal(signal.SIGKILL)
    store.cli(*words)
    jobs = [store.ask("show", job["id"]) for job in store.ask("jobs")]
    assert [job["executables"][0]["runs"] for job in jobs] == [200] * 3
    assert {gap["cause"] for job in jobs for gap in job["gaps"]} == {"imported"}


def test_wrong_calls_say_what_to_do(store):
    for words, advice in [([], "FORMAT [PATH"), (["xalt"], "import xalt PATH..."), ([SAMPLES], "one of: ")]:
        result = store.cli("import", *words, check=False)
        assert result.returncode == 2 and advice in result.stderr
    store.cli("import", "xalt", SAMPLES)
    lock = os.open(store.path / "import", os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    result = store.cli("import", "xalt", SAMPLES, check=False)
    os.close(lock)
    assert result.returncode == 1 and "another import" in result.stderr
