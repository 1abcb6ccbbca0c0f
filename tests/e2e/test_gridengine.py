"""Jobs that are known by descent, and what only Grid Engine has. test_schedulers.py has the rest."""

import gzip
import json
import os
import shutil
from pathlib import Path

import pytest

import harness
from conftest import need
from recorded import FAST_QUEUE as FAST_SLURM
from recorded import MIB, await_file, executable, gaps, processes_of, runs, with_argument
from schedulers.gridengine import FAST_QUEUE, Cell

SAMPLED = FAST_QUEUE + "[sample]\ninterval = 1s\n"
UNIFIED = Path("/sys/fs/cgroup/cgroup.controllers").exists()


@pytest.fixture(scope="module")
def shared_cell():
    need(os.geteuid() == 0, "root")
    need(Path("/sys/kernel/btf/vmlinux").exists(), "a kernel with BTF")
    with Cell() as cell:
        yield cell


@pytest.fixture
def cell(shared_cell):
    """The tests share the daemons, and each has agents and a home of its own."""
    yield shared_cell
    statuses = [agent.stop() for agent in shared_cell.agents]
    logs = [shared_cell.agents.pop().log for _ in statuses]
    shared_cell.user("qdel", "*", check=False)
    for path in [*shared_cell.home.iterdir(), *shared_cell.directory.glob("data*/")]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert not any(statuses), "".join(logs)


def submit(cell, commands, *options, **others):
    return cell.submit(
        f"#!/bin/sh\nPATH={cell.bin}:/usr/lib/gridengine:$PATH\n{commands}\n", *options, **others
    )


def recorded(store, job, *arguments):
    def done(shown):
        return shown["hosts"] and all(host["ended"] for host in shown["hosts"]) and shown["ended"]

    return store.wait(job, done, "to be recorded", *arguments)


def await_process(store, job, argument):
    def found():
        return with_argument(
            json.loads(store.cli("--json", "procs", job, check=False).stdout or "[]"), argument
        )

    return harness.wait_for(found, f"a process of job {job} with {argument}")


def await_memory(store, job, mebibytes):
    def found():
        samples = json.loads(store.cli("--json", "metrics", job, check=False).stdout or "[]")
        return any((sample["anonymous_bytes"] or 0) >= mebibytes * MIB for sample in samples)

    harness.wait_for(found, f"a sample of job {job} with {mebibytes} MiB")


def in_cgroups(cell, path, commands):
    """Runs the commands for the cgroup of that path, as $at, in each hierarchy that counts."""
    mounts = "." if UNIFIED else "memory cpuacct"
    cell.root("sh", "-ec", f"for mount in {mounts}; do at=/sys/fs/cgroup/$mount{path}; {commands}; done")


def make_scope(cell, job, limit_mib):
    """As Open Cluster Scheduler has systemd do."""
    scope = f"/ocs6444.slice/ocs6444-jobs.slice/ocs6444.{job}.scope"
    in_cgroups(cell, scope, "mkdir -p $at")
    if UNIFIED:
        in_cgroups(cell, scope, "for up in ../.. ..; do echo +memory >$at/$up/cgroup.subtree_control; done")
    limit = "memory.max" if UNIFIED else "memory.limit_in_bytes"
    in_cgroups(cell, scope, f"[ ! -e $at/{limit} ] || echo {limit_mib}M >$at/{limit}")
    return scope


@pytest.mark.parametrize("source", ["bpf", "procfs"])
def test_running_jobs_are_found_with_their_daemons_and_followed_across_a_restart(cell, source):
    """The first daemon has lost its parent before any agent runs, and the second while the agent is down."""
    config = f"{SAMPLED}[capture]\nsource = {source}\n"
    job = submit(
        cell,
        """env -i $(which act) daemon touch=first burn=200 await=end
        act await=down
        act daemon touch=second await=end
        act await=end""",
    )
    other = submit(cell, "act daemon touch=other await=end\nact await=end")
    await_file(cell, "first")
    await_file(cell, "other")
    agent = cell.agent(config=config)
    await_process(agent.store, job, "touch=first")
    assert agent.stop() == 0
    (cell.home / "down").touch()
    await_file(cell, "second")
    store = cell.agent(config=config).store
    await_process(store, job, "touch=second")
    store.wait(job, lambda shown: (executable(shown, "act")["cpu_seconds"] or 0) >= 0.19, "to have its time")
    (cell.home / "end").touch()
    shown = recorded(store, job)

    assert (shown["state"], shown["user"], len(shown["hosts"])) == ("completed", "alice", 1)
    assert {"agent-late", "agent-down"} <= set(gaps(shown))
    assert 0.19 <= executable(shown, "act")["cpu_seconds"]
    processes = processes_of(store, job)
    assert len(with_argument(processes, "touch=first")) == 1
    assert not with_argument(processes, "touch=other")
    assert {process["uid"] for process in processes} == {harness.ALICE_UID}
    assert "sge_shepherd" not in runs(shown)
    assert store.cli("script", job).stdout.startswith("#!/bin/sh\n")
    assert await_process(store, other, "touch=other")


@pytest.mark.parametrize("source", ["bpf", "procfs"])
def test_a_scope_gives_the_limit_and_a_child_outside_it_still_counts(cell, source):
    store = cell.agent(config=f"{SAMPLED}[capture]\nsource = {source}\n").store
    job = submit(
        cell,
        """act touch=outside hold=40 await=end &
        echo $$ >pid
        act await=moved
        act hold=30 await=end
        wait""",
    )
    await_file(cell, "outside")
    pid = harness.wait_for(lambda: (cell.home / "pid").exists() and (cell.home / "pid").read_text(), "a pid")
    in_cgroups(cell, make_scope(cell, job, 200), f"echo {int(pid)} >$at/cgroup.procs")
    (cell.home / "moved").touch()
    await_memory(store, job, 69)
    store.wait(job, lambda shown: shown["hosts"][0]["memory_limit_bytes"], "to have its scope's limit")
    (cell.home / "end").touch()
    shown = recorded(store, job)

    assert shown["hosts"][0]["memory_limit_bytes"] == 200 * MIB
    assert 69 * MIB <= shown["used"]["peak_memory_bytes"] < 95 * MIB
    assert with_argument(processes_of(store, job), "touch=outside")


def test_a_process_in_the_scope_is_the_jobs_without_its_descent_or_group(cell):
    job = submit(cell, "echo $$ >pid\nexec act touch=started await=end")
    await_file(cell, "started")
    scope = make_scope(cell, job, 200)
    stranger = f"{cell.directory}/bin/as-user {cell.bin}/act daemon touch=joined await=end >/dev/null 2>&1"
    cell.root("sh", "-c", stranger)
    await_file(cell, "joined")
    pids = f"$(cat {cell.home}/pid) $(pgrep -f '^{cell.bin}/act daemon touch=joined')"
    in_cgroups(cell, scope, f"for pid in {pids}; do echo $pid >$at/cgroup.procs; done")
    store = cell.agent(config=SAMPLED).store
    assert await_process(store, job, "touch=joined")
    cell.root("pkill", "-f", f"^{cell.bin}/act daemon touch=joined")


def test_a_users_shepherd_starts_no_job_and_roots_needs_its_daemon(cell):
    store = cell.agent(config=SAMPLED).store
    active = cell.home / "active_jobs" / "900.2"
    active.mkdir(parents=True)
    for name in ("sge_execd", "sge_shepherd"):
        shutil.copy("/bin/dash", cell.home / name)
    shepherd = f"cd {active}; {cell.home}/sge_shepherd -c '{cell.bin}/static_hello inner; :'; :"
    cell.user(cell.home / "sge_execd", "-c", shepherd)
    cell.root("sh", "-c", shepherd)
    job = submit(cell, f'./sge_execd -c "{shepherd}"')
    shown = recorded(store, job)

    assert {name: runs(shown)[name] for name in ("sge_execd", "sge_shepherd", "static_hello")} == {
        "sge_execd": 1,
        "sge_shepherd": 1,
        "static_hello": 1,
    }
    assert not [row for row in store.ask("jobs") if row["id"].startswith("900")]


def test_readers_lack_the_jobs_group(cell):
    """Grid Engine limits and kills by that group."""
    store = cell.agent(config=FAST_QUEUE).store
    job = submit(cell, "act touch=started await=end")
    await_file(cell, "started")
    group = (cell.directory / f"execd/node1/active_jobs/{job}.1/addgrpid").read_text().strip()

    def groups_of(program):
        listing = cell.root("ps", "-u", harness.ALICE_UID, "-o", "supgid:80=,exe:200=").stdout
        return [line.split()[0].split(",") for line in listing.splitlines() if line.strip().endswith(program)]

    readers = harness.wait_for(lambda: groups_of("/jobtrail-agent"), "a reader")
    assert all(groups == [str(harness.ALICE_UID)] for groups in readers)
    assert any(group in groups for groups in groups_of("/act"))
    (cell.home / "end").touch()
    shown = recorded(store, job)
    assert (shown["state"], runs(shown)["act"]) == ("completed", 1)


def test_reruns_limits_and_parallel_tasks_live_and_imported(cell):
    store = cell.agent(config=SAMPLED).store
    again = submit(cell, 'static_hello run-$RESTARTED\n[ "$RESTARTED" != 0 ] || { act await=seen; exit 99; }')
    late = submit(cell, "act await=never", "-l", "h_rt=1")
    tasks = submit(
        cell, "act await=seen\nqrsh -inherit -cwd node1 $(which static_hello) task", "-pe", "smp", 2
    )
    await_process(store, again, "await=seen")
    await_process(store, tasks, "await=seen")
    (cell.home / "seen").touch()

    store.wait(again, lambda shown: shown["attempt"] == 1 and shown["state"] == "completed", "to run again")
    first = recorded(store, again, "--attempt", 0)
    assert (first["state"], first["exit_code"], first["attempts"]) == ("failed", 99, 2)

    shown = recorded(store, late)
    assert (shown["state"], shown["requested"]["seconds"]) == ("timeout", 1)

    shown = recorded(store, tasks)
    assert (shown["state"], shown["requested"]["cpus"], shown["nodes"]) == ("completed", 2, ["node1"])
    [task] = with_argument(processes_of(store, tasks), "task")[-1:]
    assert (task["step"], Path(task["executable"]).name) == ("1.node1", "static_hello")
    assert not {"qrsh_starter", "sge_shepherd"} & set(runs(shown))

    log = (cell.directory / "root/default/common/accounting").read_bytes()
    (cell.home / "old.gz").write_bytes(gzip.compress(log.replace(b"\n", b"\r\n\r\n")))
    imported = harness.Store(cell.directory / "data-imported")
    cell.root(cell.bin / "jobtrail", "--data", imported.path, "import", "gridengine", cell.home / "old.gz")
    for job in (again, late, tasks):
        live, old = store.ask("show", job), imported.ask("show", job)
        for field in ("cluster", "uid", "attempts", "state", "exit_code", "submitted", "ended"):
            assert old[field] == live[field], (job, field)


def test_the_master_keeps_what_waits_and_users_text_stays_text(cell):
    store = cell.agent(config=SAMPLED).store
    note = "</VA_value><JB_job_number>1</JB_job_number>&amp;\n\\n\udce9"
    job = submit(
        cell, "act await=end", "-h", "-t", "2-9:3", "-V", "-l", "h_rt=60", variables=[f"NOTE={note}"]
    )

    def kept(task):
        harness.wait_for(lambda: store.cli("script", task, check=False).stdout, f"the script of {task}")
        return store.ask("env", task)["NOTE"].startswith(note[:-1])

    assert kept(f"{job}.8")
    shown = store.wait(f"{job}_5", lambda shown: shown["user"], "to have its owner")
    assert (shown["state"], shown["user"], shown["requested"]["seconds"]) == ("pending", "alice", 60)
    cell.user("qrls", job)
    for index in (2, 5, 8):
        store.wait(
            f"{job}.{index}", lambda shown: shown["state"] == "running" and shown["directory"], "to run"
        )
        assert kept(f"{job}.{index}")
    assert sorted(row["id"] for row in store.ask("jobs", job)) == [f"{job}.{n}" for n in (2, 5, 8)]


def test_one_agent_serves_slurm_and_a_grid_engine_that_comes_later(slurm, bpf):
    """The cell is staged in Slurm's namespaces, with a shell in the place of each daemon."""
    root = slurm.directory / "sge"
    agent = slurm.agent(config=FAST_SLURM, env={"SGE_ROOT": str(root)})
    batch = slurm.submit(
        f"#!/bin/sh\n{slurm.bin}/act touch=began await=end\n{slurm.bin}/static_hello slurm\n"
    )
    await_file(slurm, "began")
    active = root / "spool/active_jobs/7.1"
    active.mkdir(parents=True)
    (active / "config").write_text("job_owner=alice\nja_task_id=0\n")
    (active / "pid").touch()
    for name in ("sge_execd", "sge_shepherd"):
        shutil.copy("/bin/dash", root / name)
    (root / "default/common").mkdir(parents=True)
    (root / "default/common/bootstrap").write_text("admin_user none\n")
    harness.wait_for(lambda: agent.log.count("capturing processes") == 2, "the agent to find Grid Engine")
    job = f"{' '.join(harness.as_uid(harness.ALICE_UID))} {slurm.bin}/static_hello engine"
    slurm.root(root / "sge_execd", "-c", f"cd {active}; {root}/sge_shepherd -c '{job}; :'; :")
    (slurm.home / "end").touch()

    shown = agent.store.wait("7", lambda shown: shown["hosts"] and shown["hosts"][0]["ended"], "to end")
    assert (shown["cluster"], shown["scheduler"], shown["uid"]) == (
        "gridengine",
        "gridengine",
        harness.ALICE_UID,
    )
    assert runs(shown) == {"setpriv": 1, "static_hello": 1}
    shown = agent.store.wait_recorded(batch)
    assert (shown["scheduler"], len(shown["hosts"]), runs(shown)["static_hello"]) == ("slurm", 1, 1)
