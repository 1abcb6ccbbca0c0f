"""GPUs, through a stand-in for NVML, under real Slurm and `jobtrail run`."""

import ctypes
import json
import os
import shutil
import signal
import subprocess

import pytest

import harness
from fake_node import GIB, GpuNode, series, wait_latest
from recorded import FAST, PROCFS, await_file, gaps, job_output, runs, submit

PTRACE_SEIZE, WAIT_FOR_ALL = 0x4206, 0x40000000


def gpus(shown):
    return {gpu["uuid"]: gpu for gpu in shown["gpus"]}


def start_gpu_slurm(start_slurm, node, constrained):
    """The testbed's node has no GPUs, so it gets them by a reconfiguration."""
    node.make_devices()
    cluster = start_slurm(
        conf=f"GresTypes=gpu\n[gres.conf]\nName=gpu File={node.root}/dev/nvidia[0-1]\n"
        f"[cgroup.conf]\nConstrainDevices={'yes' if constrained else 'no'}\n"
    )
    conf = cluster.directory / "etc" / "slurm.conf"
    text = conf.read_text().replace("RealMemory=", "Gres=gpu:2 RealMemory=")
    conf.write_text(text.replace("Default=YES", "Default=YES OverSubscribe=FORCE:4"))
    cluster.root("scontrol", "reconfigure")
    return cluster


def start_holder(cluster, node, name, *options):
    """Starts a job that has the driver open until the file NAME.go exists. Returns its id and its pid."""
    commands = f"exec 3<{node.root}/dev/nvidiactl; echo $$; touch {name}; exec act await={name}.go"
    job = submit(cluster, commands, *options)
    await_file(cluster, name)
    return job, int(job_output(cluster, job))


def finish(cluster, store, job, name):
    cluster.user("touch", f"{name}.go")
    return store.wait_recorded(job)


@pytest.mark.cgroup_v2_on_request
def test_the_allocation_is_the_device_cgroups(start_slurm, public_path, root):
    """Inside the job, its GPU has the index 0, which is GPU-a's outside."""
    node = GpuNode(public_path)
    cluster = start_gpu_slurm(start_slurm, node, constrained=True)
    store = cluster.agent(config=PROCFS + node.config).store
    job = submit(cluster, "exec sleep 600", "--gres=gpu:1")
    [gpu] = store.wait(job, lambda shown: shown["gpus"], "to have a GPU")["gpus"]
    assert (gpu["uuid"], gpu["allocated"]) == ("GPU-b", True)


@pytest.mark.slow
def test_jobs_on_one_node_get_their_own_figures(start_slurm, public_path, bpf):
    node = GpuNode(public_path)
    cluster = start_gpu_slurm(start_slurm, node, constrained=True)
    agent = cluster.agent(config=FAST + node.config)
    store = agent.store

    forger, _ = start_holder(cluster, node, "forger", "--export=ALL,CUDA_VISIBLE_DEVICES=GPU-a")
    harness.wait_for(lambda: len(store.ask("metrics", forger)) > 1, "the job without GPUs to be sampled")
    assert node.openings == 0
    idle, _ = start_holder(cluster, node, "idle", "--gres=gpu:1")
    busy, pid = start_holder(cluster, node, "busy", "--gres=gpu:1")
    node.script(f"compute 0 pid={pid} memory={2 * GIB} percent=70")
    wait_latest(store, busy, "gpu", "GPU-a", gpu_percent=80, gpu_memory_bytes=2 * GIB, power_watts=250)
    wait_latest(store, idle, "gpu", "GPU-b", gpu_percent=0, gpu_memory_bytes=0, power_watts=60)
    node.change(0, energy=5000000 + 300000)
    wait_latest(store, busy, "gpu", "GPU-a", energy_joules=300)
    node.script()

    cluster.user("touch", "idle.go")
    shown = finish(cluster, store, busy, "busy")
    [used] = shown["gpus"]
    assert (used["uuid"], used["model"], used["allocated"]) == ("GPU-a", "Stand-in 80GB", True)
    assert (used["peak_memory_bytes"], used["capacity_bytes"]) == (2 * GIB, 80 * GIB)
    assert (used["energy_joules"], used["shared"]) == (300, False)
    assert 0 < used["gpu_percent"] <= 80
    assert not {"gpu-unread", "gpu-unattributed"} & set(gaps(shown))
    [unused] = store.wait_recorded(idle)["gpus"]
    assert (unused["uuid"], unused["gpu_percent"], unused["energy_joules"]) == ("GPU-b", 0, 0)
    harness.wait_for(lambda: not node.helpers("jobtrail-nvml"), "NVML to be closed")

    short = submit(cluster, "sleep 0.5", "--gres=gpu:2")
    assert finish(cluster, store, forger, "forger")["gpus"] == []
    assert set(gpus(store.wait_recorded(short))) == {"GPU-a", "GPU-b"}
    assert "GPU" not in agent.log
    agent.stop()
    harness.wait_for(lambda: not node.helpers("jobtrail-gpu"), "the helper to end with the agent")


@pytest.mark.slow
def test_without_a_device_cgroup_a_job_gets_only_what_its_processes_do(start_slurm, public_path, bpf):
    node = GpuNode(public_path)
    cluster = start_gpu_slurm(start_slurm, node, constrained=False)
    store = cluster.agent(config=FAST + node.config).store
    owner, owner_pid = start_holder(cluster, node, "owner", "--gres=gpu:1")
    forger, forger_pid = start_holder(cluster, node, "forger", "--export=ALL,CUDA_VISIBLE_DEVICES=GPU-a")
    owners = f"compute 0 pid={owner_pid} memory={2 * GIB} percent=50"

    node.script(owners)
    wait_latest(store, owner, "gpu", "GPU-a", gpu_percent=80, power_watts=250)
    node.script(owners, f"compute 0 pid={forger_pid} memory={GIB} percent=20")
    wait_latest(store, owner, "gpu", "GPU-a", gpu_percent=50, gpu_memory_bytes=2 * GIB, power_watts=None)
    wait_latest(store, forger, "gpu", "GPU-a", gpu_percent=20, gpu_memory_bytes=GIB)
    # The agent is in a pid namespace, where this process is not the one that the driver means.
    node.script(f"compute 0 pid=1 memory={GIB} percent=20")
    wait_latest(store, owner, "gpu", "GPU-a", gpu_percent=None, gpu_memory_bytes=None)

    cluster.user("touch", "owner.go")
    [forged] = finish(cluster, store, forger, "forger")["gpus"]
    assert (forged["peak_memory_bytes"], forged["energy_joules"]) == (GIB, None)
    assert {row["power_watts"] for row in series(store, forger, "gpu")} == {None}
    shown = store.wait_recorded(owner)
    assert [(gpu["uuid"], gpu["allocated"], gpu["shared"]) for gpu in shown["gpus"]] == [
        ("GPU-a", True, True)
    ]
    assert "gpu-unattributed" in gaps(shown)


@pytest.mark.slow
def test_a_driver_that_hangs_costs_only_its_own_figures(start_slurm, public_path, bpf):
    node = GpuNode(public_path)
    cluster = start_gpu_slurm(start_slurm, node, constrained=True)
    agent = cluster.agent(config=FAST + node.config + "timeout = 1s\n")
    store = agent.store
    job, _ = start_holder(cluster, node, "job", "--gres=gpu:2")
    wait_latest(store, job, "gpu", "GPU-a", power_watts=250)

    # A process stays, however it is killed, until its tracer lets it go.
    [worker] = node.helpers("jobtrail-nvml")
    assert ctypes.CDLL(None).ptrace(PTRACE_SEIZE, worker, None, None) == 0
    try:
        openings = node.openings
        node.script("fault 0 power=hang")
        store.wait(job, lambda shown: gaps(shown).get("gpu-unread", 0) >= 2, "to miss two readings")
        assert node.openings == openings
        assert "cannot read GPUs: GPU 0: NVML did not answer in time" in agent.log
    finally:
        os.kill(worker, signal.SIGKILL)
        os.waitpid(worker, WAIT_FOR_ALL)
    node.change(1, power=61000)
    wait_latest(store, job, "gpu", "GPU-b", power_watts=61)
    wait_latest(store, job, "gpu", "GPU-a", power_watts=None, gpu_percent=None)

    node.script()
    os.kill(node.helpers("jobtrail-gpu")[0], signal.SIGKILL)
    wait_latest(store, job, "gpu", "GPU-a", power_watts=250)
    assert finish(cluster, store, job, "job")["state"] == "completed"


class Launched:
    """A command under `jobtrail run` that has the driver open until `finish`."""

    def __init__(self, node, directory, prefix=(), **variables):
        programs = harness.install(directory / "bin")
        directory.chmod(0o777)
        (directory / "conf").write_text(FAST + node.config)
        self.store = harness.Store(directory / "data")
        self.process = subprocess.Popen(
            [*prefix, programs / "jobtrail", "--data", self.store.path, "--json", "run"]
            + ["--config", directory / "conf", "--", "sh", "-c"]
            + [f"exec 3<{node.root}/dev/nvidiactl; echo $$; exec cat"],
            env={**harness.CLEAN_ENV, **variables},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        self.pid = int(self.process.stdout.readline())

    def wait(self, subject, **figures):
        return wait_latest(self.store, "1", "gpu", subject, **figures)

    def finish(self):
        """Fails if anything was logged beside the report."""
        return json.loads(self.process.communicate(timeout=60)[1])


@pytest.mark.parametrize(
    "version, prefix, kind",
    [(1, (), "graphics"), (2, harness.as_uid(54321), "mps")],
    ids=["v1-root", "v2-user"],
)
def test_run_reads_older_drivers_and_counts_none_of_its_helpers(public_path, root, version, prefix, kind):
    node = GpuNode(public_path / "node", version)
    launched = Launched(node, public_path, prefix)
    server_program = shutil.copy("/bin/cat", public_path / "nvidia-cuda-mps-server")
    with (node.root / "dev/nvidiactl").open() as driver:
        server = subprocess.Popen([*prefix, server_program], stdin=subprocess.PIPE, stdout=driver)
    del node.gpus[0]["power"]
    node.script(
        f"compute 0 pid={launched.pid} memory={GIB} percent=9",
        f"{kind} 0 pid={launched.pid} memory={GIB}",
        f"{kind} 1 pid={launched.pid} memory={3 * GIB}",
        f"compute 1 pid={server.pid} memory={GIB}",
    )
    launched.wait("GPU-a", gpu_percent=80, gpu_memory_bytes=GIB, power_watts=None)
    launched.wait("GPU-b", gpu_memory_bytes=3 * GIB, power_watts=60)
    node.script("fault 0 all=15", f"compute 1 pid={launched.pid} memory={4 * GIB}", "compute 1 pid=0")
    launched.wait("GPU-b", gpu_memory_bytes=None)
    server.communicate()
    shown = launched.finish()

    assert set(runs(shown)) <= {"dash", "bash", "cat"}
    assert gpus(shown)["GPU-a"]["allocated"] is None
    assert "gpu-unread" in gaps(shown)


@pytest.mark.parametrize("fault", ["9", "crash"])
def test_run_goes_on_where_nvml_does_not_start(public_path, fault):
    node = GpuNode(public_path / "node")
    node.script(f"fault -1 init={fault}")
    launched = Launched(node, public_path, CUDA_VISIBLE_DEVICES="0")
    launched.store.wait("1", lambda shown: "gpu-unread" in gaps(shown), "to have a gap")
    shown = launched.finish()

    assert (shown["state"], shown["gpus"], node.openings) == ("completed", [], 1)


@pytest.mark.parametrize("has_driver", [False, True])
def test_nothing_is_started_with_no_driver_or_when_turned_off(public_path, has_driver):
    node = GpuNode(public_path / "node")
    if has_driver:
        node.config += "enabled = no\n"
    else:
        shutil.rmtree(node.root / "proc/driver")
    launched = Launched(node, public_path, CUDA_VISIBLE_DEVICES="0")
    assert node.helpers("jobtrail-gpu") == []
    shown = launched.finish()

    assert (shown["gpus"], node.openings) == ([], 0)
    assert "gpu-unread" not in gaps(shown)
