"""The end of a failed job's errors, from real jobs."""

import os
import re
import resource
import signal
import sqlite3
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import pytest

from conftest import need, need_programs
from harness import BUILD, CLEAN_ENV, Cluster, Store, children_of, wait_for
from recorded import FAST_QUEUE


def kept(store, job):
    query = "SELECT step, path, tail FROM error_outputs JOIN stays s ON s.id = stay WHERE job = ?"
    with closing(sqlite3.connect(f"file:{store.path}/store.sqlite?mode=ro", uri=True)) as database:
        return database.execute(query, [job]).fetchall()


on_cluster = pytest.mark.xdist_group("error-output")


@pytest.fixture(scope="module")
def site():
    need(os.geteuid() == 0 and os.path.exists("/sys/kernel/btf/vmlinux"), "root and a kernel with BTF")
    need_programs("slurmctld", "slurmd", "munged", "ip")
    with Cluster() as slurm:
        slurm.user("mkfifo", "gate")
        yield slurm, slurm.agent(config=FAST_QUEUE, prefix=["prlimit", "--nofile=1024:"])


def holders(agent, path):
    """The agent's readers that have the file open, or had until it was removed."""
    found = []
    for reader in (pid for inspector in children_of(agent.pid) for pid in children_of(inspector)):
        with suppress(OSError):
            links = [os.readlink(link) for link in Path(f"/proc/{reader}/fd").iterdir()]
            found += [reader for link in links if link.removesuffix(" (deleted)") == str(path)]
    return found


def start_held(slurm, agent, name, script):
    """The script waits for `release`. Returns the job, the path of its errors, and the reader of those."""
    errors = slurm.home / name
    job = slurm.submit(f"#!/bin/bash\nread -r _ <gate\n{script}\n", f"--error={errors}", "--output=/dev/null")
    [reader] = wait_for(lambda: holders(agent, errors), "a reader to hold the errors")
    assert re.search(r"^Uid:(\t4242){4}$", Path(f"/proc/{reader}/status").read_text(), re.MULTILINE)
    return job, errors, reader


def release(slurm):
    (slurm.home / "gate").write_text("\n")


def run_held(slurm, agent, script):
    (slurm.home / "errors").unlink(missing_ok=True)
    job, errors, _ = start_held(slurm, agent, "errors", script)
    release(slurm)
    agent.store.wait_recorded(job)
    return job, errors


@on_cluster
def test_only_jobs_that_end_badly_keep_their_errors(site):
    slurm, agent = site
    job, errors = run_held(
        slurm,
        agent,
        """seq 5000 >&2
        srun sh -c 'echo "step says HF_TOKEN=hunter2hunter2" >&2; exit 1'
        printf '\\377 last\\n' >&2; rm errors; exit 3""",
    )
    [(step, path, tail)] = kept(agent.store, job)
    assert (step, path) == ("batch", str(errors))
    assert b"4999\n5000\n" in tail and b"\nstep says HF_TOKEN=[redacted]\n" in tail
    assert tail.endswith(b"\xff last\n")
    assert 4000 < len(tail) <= 4096 and len(tail.split(b"\n")[0]) == len("4500")
    wait_for(lambda: agent.store.ask("jobs", job, "--finding", "failure"), "the job to be listed as failed")

    job, _ = run_held(slurm, agent, "cat /no/input; echo done")
    assert b"/no/input: No such file" in kept(agent.store, job)[0][2]

    job, errors = run_held(
        slurm, agent, "echo private >&2; yes | head -1; grep -q x /dev/null; command -v no; true"
    )
    assert kept(agent.store, job) == []
    wait_for(lambda: not holders(agent, errors), "the reader to go")


@on_cluster
def test_the_file_is_let_go_when_the_job_ends_though_the_agent_stands_still(site):
    slurm, agent = site
    job, errors, _ = start_held(slurm, agent, "stalled", "echo oh >&2; rm stalled; exit 1")
    with agent.paused():
        release(slurm)
        wait_for(lambda: not holders(agent, errors), "the reader to let go")
    agent.store.wait_recorded(job)
    assert kept(agent.store, job) == [("batch", str(errors), b"oh\n")]


@on_cluster
def test_the_file_is_let_go_once_the_job_writes_elsewhere(site):
    slurm, agent = site
    script = "exec 3>&2 2>other; read -r _ <gate2; echo late >&3; exit 1"
    slurm.user("mkfifo", "gate2")
    job, errors, _ = start_held(slurm, agent, "first", script)
    release(slurm)
    wait_for(lambda: not holders(agent, errors), "the reader to let go")
    (slurm.home / "gate2").write_text("\n")
    agent.store.wait_recorded(job)
    assert kept(agent.store, job) == [("batch", str(errors), b"late\n")]


@on_cluster
def test_a_reader_that_is_killed_is_replaced_and_follows_no_link_to_anothers_file(site):
    slurm, agent = site
    (slurm.home / "roots").write_text("root's own\n")
    (slurm.home / "roots").chmod(0o600)
    tails = []
    for name, swap in (("left", ""), ("swapped", "ln -sf roots swapped;")):
        job, _, reader = start_held(slurm, agent, name, f"echo oh >&2; {swap} exit 1")
        os.kill(reader, signal.SIGKILL)
        release(slurm)
        agent.store.wait_recorded(job)
        tails += [(name, tail) for _, _, tail in kept(agent.store, job)]
    # One that is killed before its first answer is replaced at once, and so before the swap.
    assert set(tails) - {("swapped", b"oh\n")} == {("left", b"oh\n")}


@on_cluster
def test_the_agent_may_have_descriptors_for_thousands_of_jobs(site):
    soft, hard = resource.prlimit(site[1].pid, resource.RLIMIT_NOFILE)
    assert soft == hard


@on_cluster
def test_a_job_that_is_over_at_once_keeps_them_unless_its_user_cannot_read_them(site):
    slurm, agent = site
    errors = slurm.home / "closed"
    slurm.user("install", "-m", "0200", "/dev/null", errors)
    with agent.paused():
        brief, closed = (
            slurm.submit("#!/bin/sh\necho oh >&2; exit 1\n", *more) for more in ([], [f"--error={errors}"])
        )
        wait_for(lambda: not slurm.user("squeue", "--noheader").stdout, "the jobs to end")
    assert "error-output-unread" in [gap["cause"] for gap in agent.store.wait_recorded(closed)["gaps"]]
    assert kept(agent.store, closed) == []
    agent.store.wait_recorded(brief)
    assert kept(agent.store, brief) == [("batch", f"{slurm.home}/slurm-{brief}.out", b"oh\n")]


@pytest.mark.parametrize(
    "script, config, tail",
    [
        ("echo mine >&2; exit 1", "", b"mine\n"),
        ("echo mine >&2; kill -SEGV $$", "[capture]\nsource = procfs", b"mine\n"),
        ("echo mine >&2", "", None),
        ("echo mine >&2; exit 1", "[capture]\nerror_output = no", None),
        ("echo mine >&2; exit 1", "[filter.logs]\naction = skip\nfile = /errors$", None),
    ],
)
def test_run_keeps_what_its_command_wrote_to_a_file(tmp_path, script, config, tail):
    store, errors = Store(tmp_path / "data"), tmp_path / "errors"
    errors.write_text("an earlier command's\n")
    (tmp_path / "conf").write_text(config + "\n")
    with errors.open("a") as file:
        subprocess.run(
            [
                BUILD / "bin" / "jobtrail",
                "--config",
                tmp_path / "conf",
                "--data",
                store.path,
                "run",
                "--",
                "sh",
                "-c",
                script,
            ],
            env=CLEAN_ENV,
            cwd=tmp_path,
            stdin=subprocess.DEVNULL,
            stderr=file,
        )
    shown = store.ask("show", "last")
    assert kept(store, shown["id"]) == ([(None, str(errors), tail)] if tail else [])
    gaps = [gap["cause"] for gap in shown["gaps"] if gap["cause"].startswith("error-output")]
    assert gaps == (["error-output-filtered"] if "filter" in config else [])


@on_cluster
def test_a_quoted_directive_loses_what_the_site_calls_secret(site, tmp_path):
    slurm, agent = site
    job = slurm.submit("#!/bin/sh\ntrue\n#SBATCH --comment=case-4711\n")
    agent.store.wait_recorded(job)
    assert "case-4711" in agent.store.cli("why", job).stdout
    (tmp_path / "conf").write_text("[redact]\nvalue = case-\\d+\n")
    told = agent.store.cli("--config", tmp_path / "conf", "--json", "why", job).stdout
    assert "--comment=[redacted]" in told and "case-4711" not in told


def test_run_keeps_nothing_of_a_pipe(tmp_path):
    store = Store(tmp_path / "data")
    assert "mine" in store.cli("run", "--", "sh", "-c", "echo mine >&2; exit 1", check=False).stderr
    shown = store.ask("show", "last")
    assert kept(store, shown["id"]) == []
    assert "error-output-unread" not in [gap["cause"] for gap in shown["gaps"]]
