"""The end of a failed job's errors, from real jobs."""

import os
import sqlite3
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import pytest

from harness import BUILD, CLEAN_ENV, Store, children_of, wait_for


def kept(store, job):
    query = "SELECT step, path, tail FROM error_outputs JOIN stays s ON s.id = stay WHERE job = ?"
    with closing(sqlite3.connect(f"file:{store.path}/store.sqlite?mode=ro", uri=True)) as database:
        return database.execute(query, [job]).fetchall()


def holders(agent, path):
    """The uids of the agent's readers that have the file open."""
    uids = []
    for reader in (pid for inspector in children_of(agent.pid) for pid in children_of(inspector)):
        with suppress(OSError):
            if any(os.path.samefile(link, path) for link in Path(f"/proc/{reader}/fd").iterdir()):
                uids.append(int(Path(f"/proc/{reader}/status").read_text().split("Uid:")[1].split()[1]))
    return uids


def run_held(slurm, agent, script):
    """Runs the script once a reader holds its errors. Returns the job and the path of those."""
    errors, gate = slurm.home / "errors", slurm.home / "gate"
    errors.unlink(missing_ok=True)
    if not gate.exists():
        slurm.user("mkfifo", gate)
    job = slurm.submit(
        f"#!/bin/bash\nread -r _ <{gate}\n{script}\n", f"--error={errors}", "--output=/dev/null"
    )
    assert wait_for(lambda: holders(agent, errors), "a reader to hold the errors") == [errors.stat().st_uid]
    gate.write_text("\n")
    agent.store.wait_recorded(job)
    return job, errors


@pytest.mark.slow
def test_only_jobs_that_end_badly_keep_their_errors(bpf, slurm):
    agent = slurm.agent()

    job, errors = run_held(
        slurm,
        agent,
        """seq 5000 >&2
        srun sh -c 'echo "step says HF_TOKEN=hunter2hunter2" >&2; exit 1'
        printf '\\377 last\\n' >&2; rm errors; exit 3""",
    )
    [(step, path, tail)] = kept(agent.store, job)
    assert (step, path) == ("batch", str(errors))
    assert b"4999\n5000\nstep says HF_TOKEN=[redacted]\n" in tail and tail.endswith(b"\xff last\n")
    assert 4000 < len(tail) <= 4096 and len(tail.split(b"\n")[0]) == len("4500")
    wait_for(lambda: agent.store.ask("jobs", job, "--finding", "failure"), "the job to be listed as failed")

    job, _ = run_held(slurm, agent, "cat /no/input; echo done")
    assert b"/no/input: No such file" in kept(agent.store, job)[0][2]

    job, errors = run_held(
        slurm, agent, "echo private >&2; yes | head -1; grep -q x /dev/null; command -v no; true"
    )
    assert kept(agent.store, job) == []
    wait_for(lambda: not holders(agent, errors), "the reader to go")


def test_a_job_that_is_over_at_once_keeps_them_unless_its_user_cannot_read_them(bpf, slurm):
    errors = slurm.home / "errors"
    slurm.user("install", "-m", "0200", "/dev/null", errors)
    agent = slurm.agent()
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


def test_run_keeps_nothing_of_a_pipe(tmp_path):
    store = Store(tmp_path / "data")
    assert "mine" in store.cli("run", "--", "sh", "-c", "echo mine >&2; exit 1", check=False).stderr
    shown = store.ask("show", "last")
    assert kept(store, shown["id"]) == []
    assert "error-output-unread" not in [gap["cause"] for gap in shown["gaps"]]
