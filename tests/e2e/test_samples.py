"""A job's use of CPU and memory, over time and in total."""

import json

import pytest

import harness
from recorded import (
    FAST,
    FAST_QUEUE,
    MIB,
    PROCFS,
    about_mib,
    await_file,
    executable,
    gaps,
    job_output,
    processes_of,
    record,
    submit,
    waited_cpu_seconds,
    with_argument,
)


def wait_sample(store, job, condition, what, *arguments):
    def found():
        result = store.cli("--json", "metrics", job, *arguments, check=False)
        return [sample for sample in json.loads(result.stdout or "[]") if condition(sample)]

    return harness.wait_for(found, what)[0]


@pytest.mark.both_cgroup_versions
def test_anonymous_shared_and_cached_memory_are_apart(slurm, bpf):
    store = slurm.agent(config=FAST).store
    job = submit(
        slurm,
        """
        dd if=/dev/zero of=/var/tmp/$$.jobtrail-test bs=1M count=80 2>/dev/null
        exec 3</var/tmp/$$.jobtrail-test
        rm /var/tmp/$$.jobtrail-test
        act hold=30 share=50 children=4 use await=go""",
        "--mem=400",
    )
    # The first may have read the memory before the children were there.
    first = wait_sample(store, job, lambda sample: sample["processes"] == 6, "a sample of all the children")
    sample = wait_sample(store, job, lambda sample: sample["time"] > first["time"], "another")
    slurm.user("touch", "go")
    shown = store.wait_recorded(job)

    assert sample["anonymous_bytes"] == about_mib(30)
    # The machine in QEMU has its files in memory, where they count as shared.
    assert (sample["shared_bytes"], sample["cache_bytes"]) in [
        (about_mib(50, 2), about_mib(80, 40)),
        (about_mib(130, 2), about_mib(0, 40)),
    ]
    assert shown["used"]["peak_memory_bytes"] == about_mib(30 + sample["shared_bytes"] // MIB)
    assert shown["gaps"] == []


def test_samples_by_job_step_and_node_end_at_the_totals(start_slurm, bpf):
    cluster = start_slurm(nodes=2)
    store = cluster.agent(config=FAST).store
    job = submit(cluster, "srun act burn=300 write=4 hold=20 await=go burn=200", "--nodes=2")
    for node in ("node1", "node2"):
        running = wait_sample(
            store,
            job,
            lambda sample: (sample["anonymous_bytes"] or 0) > 20 * MIB,
            "a sample of the step",
            "--step",
            "0",
            "--node",
            node,
        )
        assert (running["all_write_bytes"], running["processes"]) == (4 * MIB, 1)
        assert running["cpu_seconds"] >= 0.299
    assert {process["outcome"] for process in processes_of(store, job)} == {"running"}
    cluster.user("touch", "go")
    shown = store.wait_recorded(job)

    for host in shown["hosts"]:
        samples = store.ask("metrics", job, "--node", host["node"])
        cpu = [sample["cpu_seconds"] for sample in samples]
        assert cpu == sorted(cpu) and (cpu[0], cpu[-1]) == (0, host["used"]["cpu_seconds"])
        assert (samples[-1]["time"], samples[-1]["all_write_bytes"]) == (
            host["ended"],
            host["used"]["all_write_bytes"],
        )
        last = store.ask("metrics", job, "--node", host["node"], "--step", "0")[-1]
        assert running["cpu_seconds"] < last["cpu_seconds"] <= cpu[-1]
        assert last["cpu_seconds"] >= 0.499
    assert store.cli("metrics", job, "--step", "extern", check=False).returncode == 1


def test_a_job_shorter_than_an_interval_has_right_totals(slurm, bpf):
    store, job, shown = record(
        slurm,
        f"exec spawn 1 {slurm.bin}/act hold=120 burn=300 write=7",
        config=FAST_QUEUE + "[sample]\ninterval = 1h\n",
    )
    output = job_output(slurm, job)
    assert shown["used"]["cpu_seconds"] == pytest.approx(waited_cpu_seconds(output), rel=0.02)
    assert shown["used"]["all_write_bytes"] == 7 * MIB + len(output)
    assert shown["used"]["peak_memory_bytes"] == about_mib(120)


def test_the_peak_adds_up_processes_that_ran_together_and_leaves_out_cache(slurm, bpf):
    _, _, shown = record(
        slurm,
        """
        dd if=/dev/zero of=file bs=1M count=150 2>/dev/null
        act hold=70
        act hold=60 touch=a await=b & act hold=60 touch=b await=a; wait
        act hold=70""",
        "--mem=600",
    )
    assert shown["used"]["peak_memory_bytes"] == about_mib(120)


def test_without_bpf_the_cgroup_gives_what_sweeps_miss_and_the_job_says_so(slurm):
    store = slurm.agent(config=FAST + PROCFS).store
    job = submit(
        slurm,
        """
        spawn 300 /bin/true
        spawn 1 "$(command -v act)" burn=300 write=3 hold=40 await=go""",
    )
    wait_sample(
        store,
        job,
        lambda sample: (sample["anonymous_bytes"] or 0) > 40 * MIB and sample["all_write_bytes"] >= 3 * MIB,
        "a sample",
    )
    slurm.user("touch", "go")
    shown = store.wait_recorded(job)

    assert gaps(shown) == {"short-processes-missed": 1, "files-sampled": 1}
    assert shown["hosts"][0]["capture"] == "procfs"
    waited = waited_cpu_seconds(job_output(slurm, job))
    assert 0.95 * waited < shown["used"]["cpu_seconds"] < 1.25 * waited
    named = sum(entry["cpu_seconds"] for entry in shown["executables"])
    assert named + shown["used"]["unattributed_cpu_seconds"] == pytest.approx(
        shown["used"]["cpu_seconds"], abs=1e-4
    )
    assert executable(shown, "act")["all_write_bytes"] == 3 * MIB
    parent, child = with_argument(processes_of(store, job), "await=go")
    assert (child["parent_number"], child["outcome"], child["exit_code"]) == (parent["number"], "gone", None)
    assert store.ask("env", job, "--executable", "act")["SLURM_JOB_ID"] == job
    assert "sleep" not in [entry["path"].rpartition("/")[2] for entry in shown["executables"]]


def test_without_bpf_a_sweep_notices_an_exec(slurm):
    store = slurm.agent(config=FAST + PROCFS).store
    job = submit(slurm, "exec act touch=started await=go exec=/bin/sleep 1000")
    await_file(slurm, "started")
    store.wait(job, lambda shown: "act" in str(shown["executables"]), "to show act")
    slurm.user("touch", "go")
    store.wait(job, lambda shown: "sleep" in str(shown["executables"]), "to show sleep")
    *_, before, after = processes_of(store, job)
    assert (before["outcome"], after["arguments"], after["pid"]) == (
        "replaced",
        ["/bin/sleep", "1000"],
        before["pid"],
    )
