"""Each command on a job that real Slurm ran and the agent recorded."""

import re

import pytest

from cli_output import on_terminal, read_csv
from harness import wait_for

SCRIPT = b"""#!/bin/bash
# caf\xe9 \x1b[2J\ttabbed
export ADDED=yes
for i in $(seq 40); do /bin/true; done
sleep 600 &
until [ "$(readlink /proc/$!/exe)" = /usr/bin/sleep ]; do :; done
kill -KILL $!
srun -N2 sleep 1
exit 3"""


def flatten(document, prefix=""):
    for name, value in document.items():
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def assert_csv_agrees_with_json(store, *arguments):
    documents = store.ask(*arguments)
    rows = read_csv(store, *arguments)
    assert len(rows) == len(documents) > 0
    objects = [dict(flatten(document)) for document in documents]
    assert set(rows[0]) <= set().union(*objects)
    for row, fields in zip(rows, objects):
        numbers = {name: fields[name] for name in row if type(fields.get(name)) in (int, float)}
        assert {name: float(row[name]) for name in numbers} == numbers


def check_report(store, job):
    report = store.cli("show", job).stdout
    assert report.startswith(f"Job {job} (relax): failed with exit code 3\n")
    assert re.search(r"Where +node\[1-2\]", report)
    assert re.search(r" 40 .* /usr/bin/true\n", report)
    assert re.search(r"SIGKILL, sent by bash \(pid \d+\) +sleep 600\n", report)


def check_script(store, job):
    assert store.cli("script", job, text=False).stdout == SCRIPT
    shown = on_terminal(store, "script", job)
    assert "\n# caf\\xe9 \\x1b[2J\ttabbed\n" in shown and shown.endswith("\nexit 3\n")


def check_environments(store, job):
    assert "ADDED" not in store.ask("env", job)
    assert store.ask("env", job, "--step", "0")["ADDED"] == "yes"
    assert "+ADDED=yes\n" in store.cli("env", job, "--executable", "true", "--diff").stdout
    assert re.search(r"batch +\d+ +/usr/bin/true\n", store.cli("env", job, "--list").stdout)


def check_processes(store, job):
    tree = store.cli("procs", job).stdout
    assert "├ 40 × /bin/true\n" in tree and "\nNode node2\n" in tree
    assert store.cli("procs", job, "--unfold").stdout.count("├ /bin/true\n") == 40
    assert "/bin/true" not in store.cli("procs", job, "--failed").stdout


@pytest.mark.slow
def test_every_command_tells_of_a_real_job(bpf, start_slurm):
    slurm = start_slurm(nodes=2)
    store = slurm.agent().store
    job = slurm.submit(SCRIPT, "--nodes=2", "--job-name=relax")
    store.wait_recorded(job)

    check_report(store, job)
    check_script(store, job)
    check_environments(store, job)
    check_processes(store, job)
    assert "summed over node[1-2]" in store.cli("metrics", job).stdout
    for arguments in [["jobs"], ["procs", job], ["metrics", job], ["env", job, "--list"]]:
        assert_csv_agrees_with_json(store, *arguments)


def test_the_default_limit_says_when_it_cut_the_list(slurm):
    store = slurm.agent().store
    slurm.user("sh", "-c", "for i in $(seq 51); do sbatch --hold --wrap true; done")
    wait_for(lambda: len(store.ask("jobs")) == 51, "all the jobs")

    cut = store.cli("jobs")
    assert cut.stdout.count("\n") == 1 + 50 and "only the latest 50 jobs" in cut.stderr
    for limit, count in [(0, 51), (50, 50)]:
        chosen = store.cli("jobs", "--limit", limit)
        assert (chosen.stdout.count("\n"), chosen.stderr) == (1 + count, "")
