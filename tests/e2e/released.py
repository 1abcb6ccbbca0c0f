"""Makes tests/data/released/VERSION from real Slurm jobs, for later releases to open. Run it as root."""

import json
import lzma
import platform
import re
import shutil
import signal
import socket
import sqlite3
import struct
import tempfile
from contextlib import closing
from pathlib import Path

from harness import BUILD, ROOT, Agent, Cluster, run, wait_for
from recorded import FAST, await_file, submit
from servers import feed_journal, write_private

RELEASES = ROOT / "tests" / "data" / "released"
ACCOUNT = "physics"
STAY = ("cluster", "job", "node", "first_seen_us", "run", "time_us")

WORK = """
export LOADEDMODULES=solver/1.2
echo 'int main(void) { return 0; }' >main.c && gcc main.c -o solver && ./solver
python3 -S -c 'import sys; sys.path.append("/usr/lib/python3/dist-packages"); import six'
head -c 300000 /dev/zero >../scratch/mesh; cat ../scratch/mesh >/dev/null
srun act hold=8 burn=200 nap=1500
"""
ERASED = "JobIDRaw|User|UID|State|Submit|Start|End\n900|bob|4300|COMPLETED|1700000000|1700000001|1700000002\n"


def behind(directory):
    """A sink that takes nothing, so that the journal keeps all."""
    token = write_private(directory / "token", "0123456789abcdef\n")
    return f"[sink.behind]\ntype = server\nurl = unix:{directory}/none\ntoken_file = {token}\n"


def run_jobs(slurm, store):
    """Returns the ids of those that have ended, and that of one that still runs."""
    own = (f"--account={ACCOUNT}", "--mem=300")
    ended = [
        submit(slurm, WORK, *own, "--nodes=2", "--job-name=solve"),
        submit(slurm, "echo caf\xe9 >&2; ./missing; cat ../scratch/none; act crash", *own),
    ]
    array = slurm.submit(b"#!/bin/sh\n# caf\xe9 in Latin-1\n", *own, "--array=1-2")
    for job in [*ended, f"{array}_1", f"{array}_2"]:
        store.wait_recorded(job)
    running = submit(slurm, "exec act touch=started await=never", "--mem=300")
    await_file(slurm, "started")
    wait_for(lambda: store.cli("--json", "metrics", running, check=False).stdout.count("time") > 1, "samples")
    return [*ended, f"{array}_1", f"{array}_2"], running


def record_jobs():
    """Returns the ids as run_jobs does, and the agent's records without the testbed's path."""
    with Cluster(nodes=2) as slurm:
        scratch = slurm.directory / "scratch"
        scratch.mkdir()
        slurm.root("mount", "-t", "tmpfs", "-o", "mode=777", "scratch", scratch)
        shared = f"[storage.scratch]\npath = {scratch}\nshared = yes\n[health]\ninterval = 1s\n"
        agent = slurm.agent(config=f"{FAST}{shared}[sink.store]\ntype = store\n{behind(slurm.directory)}")
        ended, running = run_jobs(slurm, agent.store)
        agent.stop(signal.SIGKILL)
        lines = run("zstd", "-dc", *sorted(agent.store.path.glob("journal/*.zst")), check=False).stdout
        lines = lines.replace(str(slurm.directory), "/tmp/cluster").replace(slurm.directory.name, "cluster")
    return ended, running, [json.loads(line) for line in lines.split("\n")[:-1]]


def disguise(records):
    """The namespaces hide all of the machine but this."""
    records[:] = [each for each in records if each["kind"] != "mount_health" or each["device"] == "scratch"]
    for record in records:
        if record["kind"] == "node_totals":
            record.update(kernel="6.1.0", processor="A processor")
        if record["kind"] in ("mount", "mount_health") and record.get("device") != "scratch":
            record["device"] = "/dev/disk"


def stage(records, job):
    """What takes hardware, or a later release, on the first of that job's nodes."""
    totals = [record for record in records if record["kind"] == "node_totals" and record["job"] == job]
    stay = {name: totals[-1][name] for name in STAY}
    gpu = {
        "kind": "gpu",
        "uuid": "GPU-1",
        "model": "A GPU",
        "allocated": True,
        "measured_us": 9,
        "busy_us": 3,
    }
    samples = [
        {"kind": "sample", "source": source, "subject": "GPU-1", "time_us": time_us, "energy_uj": step << 20}
        for source in ("gpu", "energy")
        for step, time_us in enumerate([stay["first_seen_us"], stay["time_us"]])
    ]
    gap = {"kind": "gap", "cause": "events-lost", "detail": "the ring was full", "count": 2}
    return [{**stay, **part} for part in [gpu, *samples, gap, {"kind": "of_a_later_release"}]]


def check_for_traces(content):
    cpu = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.M)
    mounts = [line.split()[1] for line in Path("/proc/self/mounts").read_text().splitlines()]
    own_mounts = [
        path for path in mounts if path.count("/") > 1 and not re.match("/(dev|etc|proc|sys)/", path)
    ]
    traces = [
        *own_mounts,
        ROOT,
        BUILD,
        f"{Path.home()}/",
        socket.gethostname(),
        platform.release(),
        *(cpu.groups() if cpu else ()),
    ]
    for trace in traces:
        found = re.search(rb".{0,80}(?<![\w.-])%b.{0,80}" % re.escape(str(trace).encode()), content)
        assert not found, f"this machine shows in {found[0]!r}"


def has_had_all(cursor):
    """By the frames' numbers, which docs/journal.md describes."""
    last = 0
    for segment in cursor.parent.glob("*.zst"):
        frames = segment.read_bytes()
        while frames:
            header_bytes, number, payload_bytes = struct.unpack_from("<4xIQI", frames)
            end = 8 + header_bytes + payload_bytes
            last, frames = max(last, number), frames[end:]
    return int.from_bytes(cursor.read_bytes()[:8], "little") > last


def deliver(directory, records):
    data = directory / "data"
    feed_journal(data, records)
    sinks = "[sink.store]\ntype = store\n[sink.archive]\ntype = files\npath = archive\nperiod = none\n"
    with Agent(data, config=sinks + behind(directory)) as agent:
        cursors = [data / "journal" / f"{name}.cursor" for name in ("store", "archive")]
        wait_for(lambda: all(has_had_all(cursor) for cursor in cursors), "the sinks to have all")
        agent.stop(signal.SIGKILL)
    return agent.store


def write_data(directory, records, running):
    """Has this release write its journal, its store and its archive. The running job comes after the pruning,
    which would merge its samples."""
    store = deliver(directory, [record for record in records if record.get("job") != running])
    store.cli("import", "sacct", "--cluster=test", input=ERASED)
    store.cli("erase", "--user=4300", "--yes")
    store.cli("--config=/dev/null", "prune")
    return deliver(directory, [record for record in records if record.get("job") == running])


def list_questions(ended, running):
    """None depends on today's date: a job that runs is asked only for what it has done."""
    questions = [
        ["jobs", f"--account={ACCOUNT}"],
        ["metrics", running],
        ["script", running],
        ["search", "gcc"],
    ]
    for job in ended:
        questions += [["show", job], ["script", job], ["env", job]]
    for job in ended[:2]:
        questions += [["procs", job], ["software", job], ["env", job, "--list"]]
    first = ended[0]
    questions.append(["files", ended[1], "--failed"])
    questions += [
        ["files", first, "--mount=/tmp/cluster/scratch"],
        ["files", first, "--by=mount"],
        ["env", first, "--step=0"],
    ]
    for option in ("--step=all", "--task=all", "--source=mount", "--source=gpu", "--source=energy"):
        questions.append(["metrics", first, option])
    for report in "software versions modules libraries packages compilers total failures".split():
        questions.append(["report", report, f"--account={ACCOUNT}", "--since=2001-01-01"])
    return questions


def ask(store, question):
    return store.ask("--config=/dev/null", *question)


def keep(store, answers, release):
    shutil.rmtree(release, ignore_errors=True)
    shutil.copytree(store.path / "journal", release / "journal", ignore=shutil.ignore_patterns("absent.*"))
    shutil.copytree(store.path.parent / "archive", release / "archive")
    assert not (store.path / "store.sqlite-wal").exists()
    (release / "store.sqlite.xz").write_bytes(lzma.compress((store.path / "store.sqlite").read_bytes()))
    lines = [json.dumps({"question": question, "answer": answer}) + "\n" for question, answer in answers]
    (release / "answers.jsonl.xz").write_bytes(lzma.compress("".join(lines).encode()))
    run("chmod", "-R", "a+rX", release)


def list_empty_tables(store):
    with closing(sqlite3.connect(store.path / "store.sqlite")) as database:
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return [name for name in tables if not database.execute(f"SELECT 1 FROM {name}").fetchone()]


def main():
    release = RELEASES / run(BUILD / "bin" / "jobtrail", "--version").stdout.split()[-1]
    ended, running, records = record_jobs()
    disguise(records)
    records += stage(records, ended[0])
    with tempfile.TemporaryDirectory() as directory:
        store = write_data(Path(directory), records, running)
        answers = [(question, ask(store, question)) for question in list_questions(ended, running)]
        assert all(answer for _, answer in answers), [question for question, answer in answers if not answer]
        empty_tables = list_empty_tables(store)  # which also takes in the write-ahead log
        # All that is compressed was made from the records, and can spell a short host name by chance.
        texts = re.findall(rb"[ -~]{16,}", (store.path / "store.sqlite").read_bytes())
        check_for_traces(b"\n".join([json.dumps([records, answers]).encode(), *texts]))
        print("kinds of record:", *sorted({record["kind"] for record in records}))
        print("empty tables:", *empty_tables)
        keep(store, answers, release)
    print(run("du", "-sb", release).stdout, end="")


if __name__ == "__main__":
    main()
