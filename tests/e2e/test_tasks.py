"""The series of tasks, and the metrics that they share with steps and jobs, under real Slurm."""

import json
import signal
from collections import defaultdict
from pathlib import Path

import pytest

import harness
import slurm_profile
from conftest import need
from recorded import FAST, FAST_QUEUE, MIB, PROCFS, await_file, gaps, submit

EACH_SECOND = FAST + "task_interval = 1s\n"
SOURCES = {"bpf": "", "procfs": PROCFS}
NO_TASK_CGROUPS = "JobAcctGatherType=jobacct_gather/linux\nTaskPlugin=task/none\n"


def start_agents(cluster, config):
    """The store of an agent with each source."""
    return {name: cluster.agent(data=name, config=config + line).store for name, line in SOURCES.items()}


def tasks_of(store, job):
    """The samples of each (step, task)."""
    result = store.cli("--json", "metrics", job, "--step", "all", "--task", "all", check=False)
    tasks = defaultdict(list)
    for sample in json.loads(result.stdout) if result.returncode == 0 else []:
        tasks[sample["step"], sample["task"]].append(sample)
    return tasks


def await_sample(store, job, task, condition, what):
    return harness.wait_for(lambda: next(filter(condition, tasks_of(store, job)[task]), None), what)


def has_written(mebibytes):
    return lambda sample: (sample["all_write_bytes"] or 0) >= mebibytes * MIB


def release(cluster, name="go"):
    (cluster.home / name).touch()


@pytest.mark.parametrize("conf", ["", NO_TASK_CGROUPS], ids=["by_cgroup", "by_descent"])
def test_each_task_has_its_own_figures_under_its_rank(bpf, start_slurm, conf):
    cluster = start_slurm(nodes=2, conf=conf)
    stores = start_agents(cluster, EACH_SECOND)
    job = submit(
        cluster,
        """
        act write=9 await=go &
        srun -O -n4 -m cyclic sh -c '
            n=$((SLURM_PROCID + 1))
            env -i $(command -v act) hold=$((n * 20)) burn=$((n * 50)) threads=$n write=1 await=go
            :'
        wait""",
        "-N2",
    )
    for store in stores.values():
        await_sample(store, job, ("batch", 0), has_written(9), "the script's sample")
        for rank, n in enumerate(range(1, 5)):
            sample = await_sample(store, job, ("0", rank), has_written(n), f"a sample of task {rank}")
            assert (sample["node"], sample["processes"], sample["threads"]) == (
                f"node{rank % 2 + 1}",
                2,
                n + 2,
            )
            assert n * 20 * MIB < sample["resident_bytes"] < (n * 20 + 10) * MIB < sample["virtual_bytes"]
            assert n * 0.05 <= sample["cpu_seconds"] and sample["all_write_bytes"] < (n + 0.1) * MIB
            assert sample["minor_faults"] > 0 and sample["cpu_wait_seconds"] >= 0
            assert bool(sample["cpu_khz"]) == ("MHz" in Path("/proc/cpuinfo").read_text())
    release(cluster)
    for store in stores.values():
        assert "tasks-unknown" not in gaps(store.wait_recorded(job))
        assert set(tasks_of(store, job)) == {("batch", 0), *(("0", rank) for rank in range(4))}


def test_short_tasks_get_their_totals_and_these_add_up_to_the_steps(bpf, slurm):
    """The tasks end within the default interval, and a part of their work is done by orphans."""
    store = slurm.agent(config=FAST_QUEUE).store
    job = submit(
        slurm,
        """
        srun -O -n3 sh -c '
            n=$((SLURM_PROCID + 1))
            act daemon write=$n touch=done$n
            toil pages$n $((n * 50)) act await=done$n threads=2 hold=10 write=$n'""",
    )
    store.wait_recorded(job)
    tasks = tasks_of(store, job)
    totals = [tasks["0", rank][-1] for rank in range(3)]
    for n, total in enumerate(totals, 1):
        assert tasks["0", n - 1][0]["cpu_seconds"] == 0 == total["processes"]
        assert total["all_write_bytes"] == 3 * n * MIB + n * 50 * 4096
        assert total["all_read_bytes"] == pytest.approx(n * 50 * MIB, rel=0.01)
        assert total["major_faults"] >= n * 50
    heading = store.cli("metrics", job, "--step", "0", "--task", "all").stdout
    assert "samples of all tasks of step 0 in" in heading
    step, whole = store.ask("metrics", job, "--step", "0")[-1], store.ask("metrics", job)[-1]
    for name in "minor_faults", "major_faults", "cpu_wait_seconds", "all_write_bytes":
        assert step[name] == pytest.approx(sum(total[name] for total in totals))
        # On a busy machine the job has shown 0.4 ms more of waiting than its tasks. The counts stay exact.
        assert whole[name] == pytest.approx(step[name] + tasks["batch", 0][-1][name], abs=0.01)


def test_every_one_of_many_brief_tasks_is_told_apart(bpf, start_slurm):
    """The hooks pass over most environments that differ at each run, but not those of tasks."""
    cluster = start_slurm(conf=NO_TASK_CGROUPS + "TaskProlog=/bin/true\n")
    store = cluster.agent(config=FAST_QUEUE).store
    job = submit(cluster, "srun -O -n60 act write=1")
    assert "tasks-unknown" not in gaps(store.wait_recorded(job))
    tasks = tasks_of(store, job)
    assert [tasks["0", rank][-1]["all_write_bytes"] for rank in range(60)] == [MIB] * 60


def test_threads_that_have_ended_still_count(bpf, slurm):
    stores = start_agents(slurm, EACH_SECOND)
    job = submit(slurm, "exec act thread write=3 await=join end write=1 await=go")
    task = "batch", 0
    before = {
        name: await_sample(store, job, task, has_written(3), "a sample") for name, store in stores.items()
    }
    release(slurm, "join")
    for name, store in stores.items():
        after = await_sample(store, job, task, has_written(4), "the sum over both threads")
        assert (before[name]["threads"], after["threads"]) == (2, 1)
        assert after["cpu_wait_seconds"] >= before[name]["cpu_wait_seconds"]
    release(slurm)


@pytest.mark.parametrize("source, how", [("bpf", signal.SIGKILL), ("procfs", signal.SIGTERM)])
def test_a_tasks_counters_go_on_through_a_restart(bpf, slurm, source, how):
    config = EACH_SECOND + SOURCES[source]
    agent = slurm.agent(config=config)
    job = submit(slurm, "srun act burn=300 hold=40 write=1 await=down burn=300 write=2 touch=burnt await=go")
    before = await_sample(agent.store, job, ("0", 0), has_written(1), "a sample before the restart")
    agent.stop(how)
    release(slurm, "down")
    await_file(slurm, "burnt")
    store = slurm.agent(config=config).store
    await_sample(store, job, ("0", 0), has_written(3), "a sample after the restart")
    release(slurm)
    store.wait_recorded(job)

    samples = tasks_of(store, job)["0", 0]
    cpu = [sample["cpu_seconds"] for sample in samples]
    assert cpu == sorted(cpu) and cpu[-1] == pytest.approx(0.7, abs=0.1)
    assert max(sample["cpu_cores"] or 0 for sample in samples) < 1.1
    assert samples[-1]["all_write_bytes"] == pytest.approx(3 * MIB, rel=0.01)
    assert samples[-1]["minor_faults"] == pytest.approx(before["minor_faults"], abs=300)


@pytest.mark.both_cgroup_versions
def test_waits_throttling_and_pressure_are_known_where_the_kernel_counts_them(bpf, slurm):
    """On cgroup v2, the job's task is held to a tenth of a core."""
    unified = Path("/sys/fs/cgroup/cgroup.controllers").exists()
    accounting = Path("/proc/sys/kernel/task_delayacct")
    if harness.EMULATED:
        accounting.write_text("1")
    stores = start_agents(slurm, EACH_SECOND + "[capture]\nsoftware = no\n")
    job = submit(slurm, "exec act touch=started await=limited burn=100 write=1 await=go")
    await_file(slurm, "started")
    if unified:
        limit = f"echo 10000 100000 | tee /sys/fs/cgroup/*/*/job_{job}/step_batch/user/task_0/cpu.max"
        slurm.root("sh", "-c", limit)
    release(slurm, "limited")
    for store in stores.values():
        await_sample(store, job, ("batch", 0), has_written(1), "the work to be done")
        count = len(tasks_of(store, job)["batch", 0])
        sample = harness.wait_for(lambda: tasks_of(store, job)["batch", 0][count:], "a later sample")[-1]
        assert (sample["io_wait_seconds"] is not None) == (accounting.read_text() == "1\n")
        pressures = [sample[f"{name}_pressure_seconds"] for name in ("cpu", "memory", "io")]
        if unified:
            assert sample["throttled_seconds"] > 0.3 and None not in pressures
            assert store.ask("metrics", job)[-1]["cpu_pressure_seconds"] > 0
        else:
            assert pressures == [None] * 3 and sample["throttled_seconds"] is None
    release(slurm)


@pytest.mark.slow
def test_the_shared_metrics_agree_with_slurms_own_profile(bpf, start_slurm):
    """The tasks rest before and after their work, so that all of it lies between the plugin's samples."""
    need(slurm_profile.is_installed(), "Slurm's InfluxDB plugin")
    cluster = start_slurm(conf="JobAcctGatherType=jobacct_gather/linux\n" + slurm_profile.CONF)
    stores = start_agents(cluster, EACH_SECOND)
    with slurm_profile.listening(cluster) as profile:
        job = submit(
            cluster,
            """
            srun -O -n2 sh -c '
                n=$((SLURM_PROCID + 1))
                exec act nap=2500 exec=$(command -v toil) pages$n $((n * 300)) \\
                    act hold=$((n * 60)) burn=$((n * 600)) write=$((n * 100)) await=go nap=2500'""",
        )
        ours = {
            (name, rank): await_sample(store, job, ("0", rank), has_written(100 * (rank + 1)), "the work")
            for name, store in stores.items()
            for rank in (0, 1)
        }
        release(cluster)
        stores["bpf"].wait_recorded(job)
        theirs = profile.tasks(job)
    for (_, rank), sample in ours.items():
        task = theirs["0", rank]
        resting = max(at for at, mebibytes in enumerate(task["WriteMB"]) if mebibytes > 1)
        assert {
            "CPUTime": sample["cpu_seconds"],
            "RSS": sample["resident_bytes"] / 1024,
            "VMSize": sample["virtual_bytes"] / 1024,
            "Pages": sample["major_faults"],
            "ReadMB": sample["all_read_bytes"] / MIB,
            "WriteMB": sample["all_write_bytes"] / MIB,
        } == pytest.approx(
            {
                **{name: sum(task[name]) for name in ("CPUTime", "ReadMB", "WriteMB")},
                **{name: task[name][resting] for name in ("RSS", "VMSize", "Pages")},
            },
            rel=0.05,
        )
        # Without cpufreq the plugin gives MHz. With it, the frequency changes from moment to moment.
        if sample["cpu_khz"] and not Path("/sys/devices/system/cpu/cpu0/cpufreq").exists():
            assert sample["cpu_khz"] / 1000 == pytest.approx(task["CPUFrequency"][resting], rel=0.05)
