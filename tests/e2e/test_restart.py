"""Jobs that run while the agent starts, stops, dies or falls behind."""

import signal

import pytest

import harness
from recorded import (
    FAST,
    MIB,
    PROCFS,
    await_file,
    executable,
    gaps,
    job_output,
    processes_of,
    runs,
    submit,
    waited_cpu_seconds,
    with_argument,
)

pytestmark = pytest.mark.usefixtures("bpf")


def run_work(cluster, commands):
    (cluster.home / "work").write_text(commands)
    return submit(cluster, "exec spawn 1 /bin/sh work")


def test_a_job_that_was_running_first_is_picked_up(slurm):
    job = run_work(slurm, "act burn=400; act burn=300 write=2 touch=started await=go burn=300; static_hello")
    await_file(slurm, "started")
    store = slurm.agent(config=FAST).store
    slurm.user("touch", "go")
    shown = store.wait_recorded(job)

    assert runs(shown) == {"spawn": 1, "dash": 1, "act": 1, "static_hello": 1}
    assert gaps(shown) == {"agent-late": 1}
    assert shown["used"]["cpu_seconds"] == pytest.approx(waited_cpu_seconds(job_output(slurm, job)), rel=0.02)
    assert shown["used"]["unattributed_cpu_seconds"] == pytest.approx(0.4, abs=0.05)
    assert executable(shown, "act")["all_write_bytes"] == 2 * MIB
    spawn, shell, act, hello = processes_of(store, job)
    assert [process["parent_number"] for process in (shell, act, hello)] == [
        spawn["number"],
        shell["number"],
        shell["number"],
    ]


@pytest.mark.parametrize(
    "how, first_source",
    [
        pytest.param(signal.SIGTERM, "", id="stopped"),
        pytest.param(signal.SIGKILL, "", id="killed", marks=pytest.mark.cgroup_v2_on_request),
        pytest.param(signal.SIGTERM, PROCFS, id="from-procfs"),
    ],
)
def test_a_restart_counts_nothing_twice(slurm, how, first_source):
    agent = slurm.agent(config=FAST + first_source)
    job = run_work(
        slurm,
        """
        act burn=500 write=1 await=down burn=500 write=2 touch=burnt await=up burn=500 write=4 &
        act await=down burn=500 touch=missed
        wait
        static_hello""",
    )
    agent.store.wait(
        job,
        lambda shown: runs(shown).get("act") == 2 and executable(shown, "act")["all_write_bytes"],
        "to report its first part",
    )
    agent.stop(how)
    slurm.user("touch", "down")
    await_file(slurm, "burnt")
    await_file(slurm, "missed")
    store = slurm.agent(config=FAST).store
    slurm.user("touch", "up")
    shown = store.wait_recorded(job)

    assert [runs(shown)[name] for name in ("spawn", "act", "static_hello")] == [1, 2, 1]
    assert gaps(shown)["agent-down"] == 1 and "agent-late" not in gaps(shown)
    # What is recovered from the cgroup holds slurmstepd's own time too, which emulation makes large. It stays
    # far below a burn that was counted twice.
    waited = waited_cpu_seconds(job_output(slurm, job))
    assert 0.97 * waited <= shown["used"]["cpu_seconds"] <= waited + 0.08 * harness.SLOWNESS
    assert executable(shown, "act")["all_write_bytes"] == 7 * MIB
    processes = processes_of(store, job)
    assert {process["stay"] for process in processes} == {0}
    [through], [missed] = with_argument(processes, "await=up"), with_argument(processes, "touch=missed")
    assert (through["all_write_bytes"], through["exit_code"]) == (7 * MIB, 0)
    assert missed["outcome"] == "gone"
    cpu = [sample["cpu_seconds"] for sample in store.ask("metrics", job)]
    assert cpu == sorted(cpu) and cpu[-1] == pytest.approx(shown["used"]["cpu_seconds"])


def test_a_job_that_ended_while_the_agent_was_down_is_closed(slurm):
    agent = slurm.agent(config=FAST)
    job = submit(slurm, "act burn=200 await=go")
    before = agent.store.wait(job, lambda shown: (shown["used"]["cpu_seconds"] or 0) >= 0.2, "to report")
    agent.stop(signal.SIGKILL)
    slurm.user("touch", "go")
    harness.wait_for(lambda: not slurm.root("squeue", "--noheader").stdout, "the job to end")
    store = slurm.agent(config=FAST).store
    shown = store.wait_recorded(job)

    assert gaps(shown) == {"agent-down": 1}
    assert shown["used"]["cpu_seconds"] == pytest.approx(before["used"]["cpu_seconds"], abs=0.05)
    assert {process["outcome"] for process in processes_of(store, job)} == {"gone"}
    assert not list((store.path / "state" / "jobs").glob("*.json"))


def test_events_lost_to_a_full_ring_are_a_gap_and_their_cpu_time_is_recovered(slurm):
    agent = slurm.agent(config=FAST)
    filler = "x" * 15000
    flood = f"spawn 1000 /bin/true {filler} >/dev/null"
    job = run_work(slurm, f"act touch=started await=go; {flood}; act touch=done await=end")
    await_file(slurm, "started")
    with agent.paused():
        slurm.user("touch", "go")
        await_file(slurm, "done")
        # It takes the shares of several jobs to fill the ring to its end.
        for _ in range(5):
            slurm.user("srun", slurm.bin / "spawn", 60, "/bin/true", filler[:4000])
        neighbour = submit(slurm, "spawn 50 /bin/true; act touch=neighbour await=end")
        await_file(slurm, "neighbour")
    agent.store.wait(
        job, lambda shown: runs(shown).get("act") == 2, "to find the process whose start was lost"
    )
    slurm.user("touch", "end")
    shown = agent.store.wait_recorded(job)

    assert gaps(agent.store.wait_recorded(neighbour))["events-lost"] >= 50
    assert 0 < runs(shown)["true"] < 1000
    assert gaps(shown)["events-lost"] >= 1000 - runs(shown)["true"]
    assert shown["used"]["cpu_seconds"] == pytest.approx(waited_cpu_seconds(job_output(slurm, job)), rel=0.02)
