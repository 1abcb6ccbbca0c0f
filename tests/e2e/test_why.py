"""jobtrail why on real jobs. Failures that cannot be staged here are in tests/unit/test_api_why.c."""

import json
import os
import re
from typing import NamedTuple

import pytest

from cli_output import read_csv
from conftest import need, need_programs
from failing_cluster import failures, is_recorded, run_all
from failing_jobs import ENDED, FAILING
from harness import ALICE_UID, ROOT, Cluster, Store, as_uid, install, run
from healthy_jobs import HEALTHY
from schedulers.gridengine import FAST_QUEUE, Cell

CASES = {**FAILING, **ENDED}
on_cluster = pytest.mark.xdist_group("why")


class Site(NamedTuple):
    stores: dict
    jobs: dict

    def explain(self, name, agent="full"):
        return self.stores[agent].ask("why", self.jobs[name])

    def text(self, command, name):
        return self.stores["full"].cli(command, self.jobs[name]).stdout


@pytest.fixture(scope="module")
def site():
    need(os.geteuid() == 0 and os.path.exists("/sys/kernel/btf/vmlinux"), "root and a kernel with BTF")
    need_programs(
        "slurmctld", "slurmd", "munged", "ip", "gfortran", "g++", "make", "mpirun", "Rscript", "perl"
    )
    with Cluster(nodes=3) as cluster:
        yield Site(*run_all(cluster))


def check(case, finding):
    assert finding["code"] == case.code
    assert os.path.basename(finding["executable"] or "").startswith(case.program or "")
    assert (finding["subject"] or "").endswith(case.subject or "")
    texts = [finding[name] for name in ("summary", "evidence", "advice")]
    assert all(text.endswith((".", '."')) and "(null)" not in text for text in texts)
    assert [words for words in case.says if words not in " ".join(texts)] == []


@pytest.mark.slow
@on_cluster
@pytest.mark.parametrize("name", CASES)
def test_a_failure_gets_its_cause_first(site, name):
    explanation = site.explain(name)
    print(json.dumps(explanation, indent=1))
    check(CASES[name], explanation["findings"][0])
    assert explanation["state"] == (CASES[name].state or explanation["state"])


@pytest.mark.slow
@on_cluster
@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_job_gets_no_failure(site, name):
    explanation = site.explain(name)
    assert (explanation["state"], failures(explanation)) == ("completed", [])


@pytest.mark.slow
@on_cluster
@pytest.mark.parametrize("agent", ["no-output", "procfs"])
def test_less_evidence_gives_less_and_nothing_wrong(site, agent):
    # With the cause out of sight, these still truly tell of what it led to.
    consequences = {
        "command-then-more": "missing-file",
        "after-source": "missing-package",
        "after-cd": "command-not-found",
        "after-module": "command-not-found",
        "after-main-program": "missing-file",
        "crlf-by-bash": "command-not-found",
        "crash-hidden": "hidden-failure",
        "timeout-after-crash": "timeout",
        "hung-timeout": "timeout",
        "hung-cancelled": "killed",
    }
    told = {name: [f["code"] for f in failures(site.explain(name, agent))] for name in {**CASES, **HEALTHY}}
    assert {name: told[name] for name in HEALTHY if told[name]} == {}
    for name, case in CASES.items():
        if told[name]:
            assert told[name][0] in (case.code, consequences.get(name), "unexplained"), name
        else:
            assert site.explain(name, agent)["state"] == "completed", name
    known = ["memory-growing", "timeout-idle", "node-down"]
    if agent == "no-output":
        known += (
            "segfault illegal command library crlf interpreter file-is-script denied-exec full hidden".split()
        )
        assert site.explain("command", agent)["findings"][0]["subject"] == "frobnicate"
    assert {name: told[name][0] for name in known} == {name: CASES[name].code for name in known}


@pytest.mark.slow
@on_cluster
def test_text_json_and_csv_tell_the_same(site):
    store, job = site.stores["full"], site.jobs["command-then-more"]
    explanation = store.ask("why", job)
    first, second = explanation["findings"]
    assert (first["code"], second["code"]) == ("command-not-found", "missing-file")
    assert store.ask("show", job)["findings"] == [first, second]
    assert "makeinput: command not found" in explanation["error_outputs"][0]["tail"]
    rows = read_csv(store, "why", job)
    assert [(row["code"], row["subject"]) for row in rows] == [
        (f["code"], f["subject"]) for f in (first, second)
    ]
    for command in ("why", "show"):
        assert (
            site.text(command, "command-then-more").splitlines()[2]
            == f"command-not-found: {first['summary']}"
        )
    assert site.text("why", "command-then-more").endswith("  cat: made.input: No such file or directory\n")
    assert "no failure" in site.text("why", "grep")


@pytest.mark.slow
def test_the_same_jobs_get_the_same_findings_under_grid_engine(bpf):
    failing = "segfault command-by-path file-is-script package-python hidden thin-grep".split()
    healthy = "sigpipe grep command-v monitor".split()
    scripts = {
        **{name: FAILING[name].script for name in failing},
        **{name: HEALTHY[name] for name in healthy},
    }
    with Cell() as cell:
        store = cell.agent(config=FAST_QUEUE).store
        start = f"#!/bin/bash\nPATH={cell.bin}:$PATH\necho a >>words.txt\n"
        jobs = {name: cell.submit(f"{start}{script}\n", "-cwd") for name, script in scripts.items()}
        found = {name: failures(store.wait(job, is_recorded, "to be recorded")) for name, job in jobs.items()}
    for name in failing:
        check(FAILING[name], found[name][0])
    assert [name for name in healthy if found[name]] == []


RUN = [
    ("crash", "act crash; exit $?"),
    ("command-not-found", "frobnicate; exit $?"),
    ("missing-package", "python3 -S -c 'import torchlight'"),
    ("missing-file", "sort absent.txt; exit $?"),
    ("permission-denied", "touch plain; ./plain; exit $?"),
    ("hidden-failure", "act burn=300 exit=3; echo done"),
    ("unexplained", "cat absent.rc; act exit=3"),
    (None, "yes | head -1; grep absent /etc/passwd; command -v nvcc; true"),
]


@pytest.mark.parametrize("uid", [0, ALICE_UID], ids=["bpf", "preload"])
def test_the_report_of_a_run_leads_with_the_cause(bpf, public_path, uid):
    programs, home = install(public_path / "bin"), public_path / "home"
    home.mkdir()
    os.chown(home, uid, uid)
    for code, commands in RUN:
        command = [programs / "jobtrail", "--data", home / "data", "run", "--", "bash", "-c", commands]
        run(
            *as_uid(uid),
            "sh",
            "-c",
            '"$@" 2>errors',
            "sh",
            *command,
            cwd=home,
            env={"PATH": f"{programs}:/usr/bin:/bin"},
            check=False,
        )
        report = (home / "errors").read_text()
        led_by = re.search(r"^Job \d+.*\n(?:\n([a-z-]+): )?", report, re.MULTILINE)
        assert led_by[1] == code, report
    assert len(Store(home / "data").ask("jobs", "--user", uid)) == len(RUN)


def test_the_manual_has_every_code_of_failure():
    codes = re.findall(r'"([a-z-]+)", FAILURE', (ROOT / "src/insight/finding.h").read_text())
    assert (
        re.findall(r"^\| `([a-z-]+)` \| [^|]+ \| [^|]+ \|$", (ROOT / "docs/why.md").read_text(), re.MULTILINE)
        == codes
    )
