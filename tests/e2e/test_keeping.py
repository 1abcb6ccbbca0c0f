"""Retention, prune, backup and erase, beside a real server."""

import json
import os
import pty
import sqlite3
import stat
import threading
from contextlib import closing

import pytest

from harness import BUILD, Agent, Store, as_uid, install, run, wait_for
from job_streams import SECOND, gap_causes, node_records, now_us, scheduler_records, whole_job
from servers import Server, feed_journal

DAY = 86400 * SECOND
NOW = now_us() - 600 * SECOND
OWNER = 4243
COMMANDS = [["prune"], ["prune", "--dry-run"], ["erase", "--user", "1000", "--yes"], ["backup"]]


def send(server, *streams):
    assert server.post([record for stream in streams for record in stream]).status == 200
    server.settle()


def job_ids(store):
    return sorted(job["id"] for job in store.ask("jobs", "--limit", "10000"))


def store_bytes(store):
    return b"".join(path.read_bytes() for path in sorted(store.path.glob("store.sqlite*")))


def counts(rows, column):
    return {row["data"]: row[column] for row in rows if row[column]}


def test_the_server_applies_retention_and_its_reports_stay(tmp_path):
    with Server(tmp_path / "data") as server:
        old = [whole_job(job, NOW - 400 * DAY + job * SECOND) for job in range(100, 400)]
        send(server, *old, whole_job(2, NOW - 40 * DAY), whole_job(3, NOW))
        store = server.store
        assert counts(store.ask("prune"), "expired") == {}
        report, size = store.ask("report", "software", "--by", "month"), len(store_bytes(store))
        server.stop()
        server.config_file.write_text(
            "[retention]\ninterval = 100ms\njobs = 365d\nprocesses = 30d\nfull_samples = 30d\n"
        )
        server.start()
        wait_for(lambda: job_ids(store) == ["2", "3"], "the old jobs to go")
        wait_for(lambda: (store.path / "store.sqlite").stat().st_size < size * 0.6, "space to be given back")
        assert {"samples-thinned", "processes-expired"} <= gap_causes(store.ask("show", 2))
        assert store.ask("procs", 2) == [] and len(store.ask("procs", 3)) == 6
        send(server, *old[:3])
        assert job_ids(store) == ["2", "3"]
        assert store.ask("report", "software", "--by", "month") == report != []


def test_an_agent_applies_retention_to_its_own_store(tmp_path):
    data = tmp_path / "data"
    feed_journal(data, whole_job(1, NOW - 40 * DAY) + whole_job(2, NOW))
    with Agent(data, config="[retention]\ninterval = 100ms\njobs = 30d\n") as agent:
        wait_for(lambda: "jobs that have expired: 1" in agent.log, "the old job to go")
        assert job_ids(agent.store) == ["2"]


def test_prune_says_what_would_go_and_then_removes_it(tmp_path):
    config = tmp_path / "site.conf"
    config.write_text("[filter.tools]\naction = skip\npath = /sort$\n[retention]\njobs = 1w\n")
    with Server(tmp_path / "data") as server:
        send(server, whole_job(1, NOW), whole_job(2, NOW - 8 * DAY))
        store, before = server.store, server.store.ask("show", 1)
        foretold = store.ask("--config", config, "prune", "--dry-run")
        assert counts(foretold, "filtered") == {"processes": 6, "software": 2}
        assert counts(foretold, "expired")["jobs"] == 1
        assert store.ask("show", 1) == before and job_ids(store) == ["1", "2"]
        assert counts(store.ask("--config", config, "prune"), "filtered") == counts(foretold, "filtered")
        after = store.ask("show", 1)
        assert after["used"]["cpu_seconds"] == before["used"][
            "cpu_seconds"
        ] and "processes-filtered" in gap_causes(after)
        assert job_ids(store) == ["1"] and "sort" not in store.cli("report", "software").stdout
    config.write_text("[retention]\njobs = 365\n")
    assert "1d" in store.cli("--config", config, "prune", check=False).stderr


def test_a_restarted_server_filters_by_the_owner_of_a_running_job(tmp_path):
    with Server(tmp_path / "data", "[filter.one]\naction = skip\nuser = 1000\n") as server:
        records = node_records(1, NOW, ended=False)
        send(server, scheduler_records(1, NOW, ended=False), records[:4])
        server.stop()
        server.start()
        send(server, [record for record in records[4:] if record["kind"] == "executable"])
        assert "solver" not in json.dumps(server.store.ask("show", 1))


def test_a_backup_during_ingestion_is_whole_private_and_usable(tmp_path):
    with Server(tmp_path / "data") as server:
        send(server, whole_job(1, NOW))
        done = threading.Event()

        def feed():
            for job in range(2, 2000):
                if not done.is_set():
                    send(server, whole_job(job, NOW))

        feeder = threading.Thread(target=feed)
        feeder.start()
        try:
            wait_for(lambda: len(job_ids(server.store)) > 2, "more jobs")
            server.store.cli("backup", tmp_path / "copy")
        finally:
            done.set()
            feeder.join()
        copy = Store(tmp_path / "copy")
        modes = [stat.S_IMODE(path.stat().st_mode) for path in (copy.path, *copy.path.iterdir())]
        assert modes == [0o700, 0o600]
        latest = max(job_ids(copy), key=int)
        assert copy.ask("procs", latest) == server.store.ask("procs", latest) != []
        assert "there already" in server.store.cli("backup", copy.path, check=False).stderr
    with closing(sqlite3.connect(copy.path / "store.sqlite")) as file:
        assert file.execute("PRAGMA journal_mode").fetchone() == ("wal",)
    with Server(copy.path) as restored:
        send(restored, whole_job(5000, NOW))
        assert {"1", "5000"} <= set(job_ids(copy))

    with closing(sqlite3.connect(server.store.path / "store.sqlite")) as file:
        (page,) = file.execute("SELECT rootpage FROM sqlite_master WHERE name = 'processes'").fetchone()
    with (server.store.path / "store.sqlite").open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(bytes(4096))
    assert "damaged" in server.store.cli("backup", tmp_path / "bad", check=False).stderr
    assert not list(tmp_path.glob("bad*"))


def test_erase_asks_first_and_leaves_no_byte(tmp_path):
    def marked(job):
        text = json.dumps(whole_job(job, NOW, uid=1001)).replace("/apps/solver", "/home/marker/" + "x" * 5000)
        return [{**record, "user": "marker"} for record in json.loads(text)]

    with Server(tmp_path / "data") as server:
        send(server, *(marked(job) if job % 2 else whole_job(job, NOW) for job in range(1, 41)))
        store, other = server.store, server.store.ask("show", 2)
        assert "add --yes" in store.cli("erase", "--user", "marker", check=False, input="yes\n").stderr
        for answer in (b"no\n", b"yes\n"):
            assert b"marker" in store_bytes(store) and len(job_ids(store)) == 40
            ours, theirs = pty.openpty()
            with open(ours, "wb", 0) as keyboard, open(theirs, "rb") as terminal:
                keyboard.write(answer)
                result = store.cli("erase", "--user", "marker", check=False, stdin=terminal)
        assert result.returncode == 0 and "jobs 20," in result.stdout and "journals, backups" in result.stderr
        assert b"marker" not in store_bytes(store)
        send(server, marked(1), whole_job(42, NOW))
        assert len(job_ids(store)) == 21 and store.ask("show", 2) == other


def test_root_locks_no_unprivileged_server_out_and_others_are_refused(root, public_path):
    data, programs = public_path / "data", install(public_path / "bin")
    data.mkdir()
    os.chown(data, OWNER, OWNER)
    with Server(data, prefix=as_uid(OWNER), uid=OWNER, program=programs / "jobtrail-server") as server:
        send(server, whole_job(1, NOW), whole_job(2, NOW, uid=1001))
        server.stop()
        for words in COMMANDS:
            words = [*words, public_path / "copy"] if words == ["backup"] else words
            refused = run(*as_uid(OWNER + 1), programs / "jobtrail", "--data", data, *words, check=False)
            assert "is not yours" in refused.stderr
            server.store.cli(*words)
        copy = public_path / "copy"
        assert {path.stat().st_uid for path in (*data.rglob("*"), copy, *copy.iterdir())} == {OWNER}
        server.start()
        send(server, whole_job(3, NOW))
        assert job_ids(server.store) == ["2", "3"]


def test_a_store_from_a_newer_release_is_refused_untouched(tmp_path):
    with Server(tmp_path / "data") as server:
        send(server, whole_job(1, NOW))
    with closing(sqlite3.connect(server.store.path / "store.sqlite")) as file:
        file.execute("PRAGMA user_version = 99")
    before = store_bytes(server.store)
    for words in COMMANDS:
        words = [*words, tmp_path / "copy"] if words == ["backup"] else words
        assert "use the newer jobtrail" in server.store.cli(*words, check=False).stderr
        assert run(BUILD / "bin" / "jobtrail", "--server", server.url, *words, check=False).returncode == 2
    with pytest.raises(AssertionError, match="use the newer jobtrail"):
        server.start()
    assert store_bytes(server.store) == before and not list(tmp_path.glob("copy*"))
    missing = run(BUILD / "bin" / "jobtrail", "--data", tmp_path / "none", "prune", check=False)
    assert "there is no store" in missing.stderr and not (tmp_path / "none").exists()
