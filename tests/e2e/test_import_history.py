"""`jobtrail import sacct` and `import sarchive`."""

import json
import os
import struct
from datetime import datetime, timezone

import pytest

from conftest import need_programs
from harness import Store, wait_for
from servers import Server
from slurm_daemons import ACCOUNTING_PROGRAMS, add_accounting
from slurm_tools import QUICK, QUICK_REQUEUE, queue_states, requeue, wrap

HEADER = "JobID|JobIDRaw|JobName|UID|User|State|ExitCode|Submit|Start|End|NCPUS|TotalCPU|MaxRSS"


def row(job, day, user="ann", name="n", state="COMPLETED", alias=None):
    times = "|".join(f"2024-03-{day:02}T10:{minute}:00" for minute in ("00", "01", "31"))
    uid = {"ann": 7001, "ben": 7002}[user]
    return f"{alias or job}|{job}|{name}|{uid}|{user}|{state}|3:0|{times}|4|00:00:00|"


def step(job, name, cpu, memory):
    return f"{job}.{name}|{job}.{name}|s|||COMPLETED|0:0|Unknown|Unknown|Unknown|4|{cpu}|{memory}"


SAVED = [
    HEADER,
    row(5, 1, name="a|b\nc", state="FAILED"),
    step(5, "batch", "01:00.500", "2M"),
    step(5, "0", "1-00:00:00", "1024K"),
    row(7, 2, alias="6_0"),
    row(8, 2, state="NODE_FAIL"),
    row(8, 3),
    row(9, 3, state="RUNNING"),
    row(12, 3, name="allocation").replace("7001|ann", "0|root"),
]


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "data")


def bring(store, *arguments, **options):
    result = store.cli("--json", "import", "--cluster", "c", *arguments, check=False, **options)
    return json.loads(result.stdout), result.stderr


def bring_rows(store, *rows):
    return bring(store, "sacct", input="\n".join([HEADER, *rows, ""]))


def test_saved_output_gives_jobs_with_their_steps_figures(store):
    with Server(store.path):
        for _ in range(2):
            summary, _ = bring_rows(store, *SAVED[1:])
            assert (summary["imported"], summary["skipped"], summary["ignored"]) == (4, 0, 2)
    shown = store.ask("show", 5)
    assert (shown["name"], shown["user"], shown["exit_code"]) == ("a|b\nc", "ann", 3)
    assert (shown["used"]["cpu_seconds"], shown["used"]["peak_memory_bytes"]) == (86460.5, 2 << 20)
    assert store.ask("show", "6_0")["used"]["cpu_seconds"] is None
    assert store.ask("show", 8)["attempts"] == 2
    assert len(store.ask("jobs")) == 3


def test_untidy_files_read_like_clean_ones_and_bad_lines_are_named(store, tmp_path):
    clean = Store(tmp_path / "clean")
    bring_rows(clean, *SAVED[1:])
    lines = [*SAVED[:4], "", row(11, 4).replace("7001", "7,001"), HEADER, *SAVED[4:], row(10, 4)[:30]]
    (tmp_path / "untidy").write_text("\ufeff" + "\r\n".join(lines))
    summary, log = bring(store, "sacct", tmp_path / "untidy")
    assert summary["skipped"] == 2 and "line 7 of" in log and "line 14 of" in log
    assert store.ask("jobs") == clean.ask("jobs")


def test_a_header_without_needed_columns_says_which(store):
    summary, log = bring(store, "sacct", "-", input="JobID|State\n1|COMPLETED\n")
    assert summary["skipped"] == 1 and "lacks User,Submit,End" in log


def test_a_row_that_a_name_forged_wins_no_job(store):
    _, log = bring_rows(store, row(5, 1, "ben"), row(5, 1, "ann"))
    assert "another owner" in log and [job["user"] for job in store.ask("jobs")] == [None]


def archive(folder, job, user, day=None, halves=("script", "environment")):
    """Without a day, the files have the time of a copy."""
    folder.mkdir(parents=True, exist_ok=True)
    content = {
        "script": f"#!/bin/sh\n{user} {job}\n".encode(),
        "environment": struct.pack("I", 1) + f"USER={user}\0".encode(),
    }
    for half in halves:
        path = folder / f"job.{job}_{half}"
        path.write_bytes(content[half])
        if day:
            os.utime(path, (datetime(2024, 3, day, 10, 0, 2, tzinfo=timezone.utc).timestamp(),) * 2)


def readers(store, text):
    """The users who have a job with that in its script."""
    return [user for user in ("ann", "ben") if store.ask("search", text, "--user", user)]


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("scripts_first", [True, False])
def test_scripts_join_their_own_users_jobs_in_either_order(store, tmp_path, timed, scripts_first):
    tree = tmp_path / "tree"
    archive(tree / "20240301", 5, "ann", timed and 1)
    archive(tree / "20240320", 5, "ben", timed and 20)
    archive(tree / "202403", 6, "ann", timed and 2)
    archive(tree / "20240303", 8, "ann", timed and 3, halves=["script"])
    rows = [row(5, 1), row(7, 2, alias="6_0"), row(6, 2, alias="6_1"), row(8, 3), row(5, 20, "ben")]
    if not scripts_first:
        bring_rows(store, *rows)
    summary, _ = bring(store, "sarchive", tree)
    assert (summary["waiting"], summary["ownerless"]) == (4 * scripts_first, 0)
    for _ in range(2):
        assert bring_rows(store, *rows)[0]["waiting"] == 0
        assert (readers(store, "ann 5"), readers(store, "ben 5")) == (["ann"], ["ben"])
        assert store.cli("script", "6_0").stdout == "#!/bin/sh\nann 6\n"
        assert "USER=ann" in store.cli("env", "6_0").stdout
        assert "environment-missed" in {gap["cause"] for gap in store.ask("show", 8)["gaps"]}
        assert len(store.ask("jobs")) == 5
        bring(store, "sarchive", tree)


def test_a_script_without_its_time_goes_to_no_other_user(store, tmp_path):
    bring_rows(store, row(5, 1, "ben"), row(6, 1, "ben"))
    archive(tmp_path / "flat", 5, "ann")
    archive(tmp_path / "flat", 6, "ann", halves=["script"])
    assert bring(store, "sarchive", tmp_path / "flat")[0]["waiting"] == 2
    assert store.ask("search", "ann") == []


@pytest.mark.parametrize("scripts_first", [True, False])
@pytest.mark.parametrize("halves", [("script", "environment"), ("script",)])
def test_a_copys_time_that_passes_for_true_gives_nothing_to_who_had_the_id_then(
    store, tmp_path, scripts_first, halves
):
    """Ann's job is long forgotten, and her script was copied as Ben's job got its id."""
    archive(tmp_path / "flat", 5, "ann", 20, halves)
    if not scripts_first:
        bring_rows(store, row(5, 20, "ben"))
    summary, log = bring(store, "sarchive", tmp_path / "flat")
    assert summary["waiting"] == 1 and "job.5_script waits" in log
    assert bring_rows(store, row(5, 20, "ben"))[0]["waiting"] == 1
    assert store.ask("search", "ann") == []

    (tmp_path / "flat").rename(tmp_path / "unmounted")
    bring_rows(store, row(5, 20, "ben"))
    (tmp_path / "unmounted").rename(tmp_path / "flat")
    assert bring_rows(store, row(5, 20, "ben"))[0]["waiting"] == 1

    for _ in range(2):
        assert bring(store, "sarchive", "--ownerless", tmp_path / "flat")[0]["ownerless"] == 1
        assert bring_rows(store, row(5, 20, "ben"))[0]["waiting"] == 0
        assert store.cli("script", "job.5").stdout == "#!/bin/sh\nann 5\n"
        assert readers(store, "ann 5") == [] and len(store.ask("jobs")) == 2


def test_torque_names_and_damaged_halves(store, tmp_path):
    tree = tmp_path / "20240301"
    bring_rows(store, row(5, 1), row(12, 1, "ben"))
    archive(tree, 5, "ann")
    (tree / "job.5_environment").write_bytes(b"\2\0\0\0A=b\0")
    (tree / "12.master.example.SC").write_text("qsub\n")
    (tree / "12.master.example.JB").write_text("<job/>")
    for path in tree.iterdir():
        os.utime(path, (1709287200, 1709287200))
    summary, log = bring(store, "sarchive", tree)
    assert (summary["imported"], summary["skipped"], summary["ignored"]) == (2, 1, 1)
    assert "job.5_environment" in log
    assert store.cli("script", 5).stdout == "#!/bin/sh\nann 5\n"
    assert store.cli("script", "job.12").stdout == "qsub\n" and readers(store, "qsub") == []


def keeps(now, known):
    """Whether all that was known is unchanged."""
    if isinstance(known, dict):
        return all(keeps(now[name], value) for name, value in known.items())
    return known is None or now == known


@pytest.mark.slow
def test_slurmdbd_gives_the_jobs_that_an_agent_saw_and_changes_none(start_slurm):
    need_programs(*ACCOUNTING_PROGRAMS)
    cluster = start_slurm(nodes=2, conf=QUICK_REQUEUE + "SchedulerParameters=bf_interval=1\n")
    add_accounting(cluster)
    agent = cluster.agent(config=QUICK)
    busy = wrap(
        cluster, "srun sh -c 'i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done'; exit 3", "-J", "a|b\nc"
    )
    wrap(cluster, "true", "--array=0-1")
    cluster.submit("#!/bin/sh\n#SBATCH -n1\n#SBATCH hetjob\n#SBATCH -n1\ntrue\n")
    again = wrap(cluster, '[ "$SLURM_RESTART_COUNT" ] || { touch began; sleep 600; }')
    wait_for((cluster.home / "began").exists, "the first attempt")
    requeue(cluster, again)
    wait_for(lambda: set(queue_states(cluster).values()) <= {"COMPLETED", "FAILED"}, "the jobs to end")
    for job in queue_states(cluster):
        agent.store.wait_recorded(job)
    agent.stop()

    def bring_live(data, *arguments, **options):
        command = (cluster.bin / "jobtrail", "--data", data, "--json", "import", "sacct", *arguments)
        return json.loads(cluster.root(*command, **options).stdout)

    def facts(store):
        names = "id alias attempt name user state exit_code nodes".split()
        return sorted(str([job[name] for name in names]) for job in store.ask("jobs", "--all-attempts"))

    live, saved = Store(cluster.directory / "live"), Store(cluster.directory / "saved")
    ended = ("sacct", "-aDPXn", "-S", "now-1hour", "-E", "now", "-s", "CD,F,RQ", "-o", "User")
    wait_for(lambda: cluster.root(*ended).stdout.split() == ["alice"] * 7, "slurmdbd to have all ends")
    wait_for(lambda: bring_live(live.path, "--since", "3d")["imported"] == 7, "the last end to have passed")
    columns = HEADER.replace("|", ",") + ",NodeList,WorkDir"
    text = cluster.root("sacct", "-aDP", "-S", "now-1hour", "-o", columns).stdout
    bring_live(saved.path, input=text)
    assert facts(live) == facts(saved)
    assert live.ask("show", busy)["used"]["cpu_seconds"] == saved.ask("show", busy)["used"]["cpu_seconds"] > 0

    before = agent.store.ask("jobs", "--all-attempts"), agent.store.ask("show", busy)
    bring_live(agent.store.path, "--since", "1h")
    bring_live(agent.store.path, input=text)
    assert facts(agent.store) == facts(live)
    after = agent.store.ask("jobs", "--all-attempts"), agent.store.ask("show", busy)
    for known, now in zip([*before[0], before[1]], [*after[0], after[1]]):
        # The agent may miss how a requeued attempt ended, which the import then tells.
        assert known["state"] == "unknown" or keeps(now, known), (known, now)
