"""Findings over many jobs, from a server's store."""

import csv
import os

import pytest

from askers import validate
from conftest import need
from harness import Store, wait_for
from job_streams import SECOND, node_records, scheduler_records
from servers import Server

START = 1_700_000_000 * SECOND  # 2023-11-14T22:13:20Z
HOUR = 3600 * SECOND


def job(number, user, state, day=0, node="node1", busy=True):
    """An hour on four CPUs."""
    start, uid = START + day * 24 * HOUR, {"ann": 1000, "bob": 1001}[user]
    records = scheduler_records(number, start, uid=uid)
    records[-1].update(
        user=user,
        account=f"of-{user}",
        state=state,
        cpus=4,
        nodes=[node],
        node_count=1,
        ended_us=start + HOUR,
        time_us=start + HOUR,
    )
    totals = node_records(number, start, node, uid)[-1]
    totals.update(cpu_us=(4 if busy else 1) * HOUR, ended_us=start + HOUR, time_us=start + HOUR)
    return [*records, totals, {**totals, "kind": "executable", "path": "/apps/solver", "runs": 1}]


JOBS = [
    *job(1, "ann", "completed"),
    *job(2, "ann", "completed", busy=False),
    *job(3, "ann", "timeout", day=1),
    *job(4, "bob", "out_of_memory", day=1, node="node2"),
    *job(5, "bob", "out_of_memory", day=1, node="node2"),
    *job(6, "bob", "cancelled", day=1),
]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    need(os.geteuid() == 0, "root")
    directory = tmp_path_factory.mktemp("findings")
    with Server(directory / "data", socket_path=directory / "socket") as server:
        assert server.post(JOBS).status == 200
        server.settle_findings()
        yield server


def ranked(store, report, by, *fields, options=()):
    return [
        tuple(row[name] for name in (by, *fields))
        for row in store.ask("report", report, "--by", by, *options)
    ]


def test_failures_and_waste_rank_users_accounts_software_and_nodes(site):
    store = site.store
    assert ranked(store, "failures", "user", "jobs", "failed_jobs", "failed_core_hours", "top_failure") == [
        ("bob", 3, 2, 8, "out-of-memory"),
        ("ann", 3, 1, 4, "timeout"),
    ]
    assert ranked(store, "failures", "node", "jobs", "failed_jobs") == [("node2", 2, 2), ("node1", 4, 1)]
    assert ranked(store, "failures", "account", options=("--limit", 1)) == [("of-bob",)]
    assert ranked(store, "failures", "code", options=("--user", "ann")) == [("timeout",)]
    assert ranked(store, "failures", "user", options=("--until", "2023-11-15")) == []
    assert ranked(store, "waste", "user", "wasteful_jobs", "wasted_core_hours", "top_waste") == [
        ("ann", 1, 3, "idle-cpus")
    ]
    [software] = store.ask("report", "software")
    assert ranked(store, "waste", "software", "jobs", "core_hours") == [(software["software"], 6, 24)]

    [row] = csv.DictReader(store.cli("--csv", "report", "waste").stdout.splitlines())
    assert (row["user"], float(row["wasted_core_hours"])) == ("ann", 3)
    assert (
        store.cli("report", "failures").stdout.splitlines()[1].split()
        == "bob 3 2 12 8.0 out-of-memory".split()
    )
    assert "found no waste" in store.cli("report", "waste", "--user", "bob").stderr
    refused = store.cli("report", "waste", "--by", "colour", check=False)
    assert refused.returncode == 2 and "software, node, code" in refused.stderr


def test_the_server_gives_totals_and_a_series_by_code(site):
    answer = site.request("/api/v1/findings?by=day,code")
    validate("/api/v1/findings", answer)
    total = answer.json["total"]
    assert (total["jobs"], total["core_hours"], total["failed_core_hours"], total["wasted_core_hours"]) == (
        6,
        24,
        12,
        3,
    )
    assert [
        (row["period"], row["code"], row["jobs"], row["failed_core_hours"], row["wasted_core_hours"])
        for row in answer.json["rows"]
        if row["code"] != "killed"
    ] == [
        ("2023-11-14", "idle-cpus", 1, 0, 3),
        ("2023-11-15", "out-of-memory", 2, 8, 0),
        ("2023-11-15", "timeout", 1, 4, 0),
    ]


def test_lists_have_the_codes_that_why_gives(site):
    listed = site.store.ask("jobs")
    assert len(listed) == 6
    for row in listed:
        assert row["finding_codes"] == [each["code"] for each in site.store.ask("why", row["id"])["findings"]]
    for words, ids in (("out-of-memory", "54"), ("timeout, waste", "32"), ("crash", "")):
        assert "".join(row["id"] for row in site.store.ask("jobs", "--finding", words)) == ids
    refused = site.store.cli("jobs", "--finding", "oom", check=False)
    assert refused.returncode == 2 and "out-of-memory" in refused.stderr


def test_new_thresholds_reach_past_jobs(tmp_path):
    with Server(tmp_path / "data") as server:
        server.post(JOBS)
        server.settle()
    assert ranked(server.store, "waste", "user") == [("ann",)]
    with Server(tmp_path / "data", "[findings]\nshortest_job = 2h\n") as server:
        wait_for(lambda: server.store.ask("report", "waste") == [], "the jobs to be assessed again")
    (tmp_path / "usual.conf").write_text("")
    server.store.cli("--config", tmp_path / "usual.conf", "prune")
    assert ranked(server.store, "waste", "user") == [("ann",)]


def test_imported_accounting_is_assessed_before_the_import_ends(tmp_path):
    store = Store(tmp_path / "data")
    times = "2024-01-01T00:00:00|2024-01-01T00:00:00|2024-01-01T02:00:00"
    (tmp_path / "sacct").write_text(
        "JobID|JobIDRaw|Cluster|User|State|ExitCode|AllocCPUS|Submit|Start|End\n"
        f"1|1|old|ann|TIMEOUT|0:0|3|{times}\n2|2|old|ann|FAILED|1:0|3|{times}\n"
        f"3|3|old|ann|COMPLETED|0:0|3|{times}\n"
    )
    store.cli("import", "sacct", tmp_path / "sacct")
    assert ranked(store, "failures", "code", "failed_core_hours") == [("timeout", 6), ("unexplained", 6)]
    assert store.ask("report", "waste") == []
