"""Waste and directives in real jobs under real Slurm, with thresholds low enough for jobs of a few seconds.

A loaded machine makes every job longer, and so idler. The job that must not be idle has a single CPU."""

import os
import re
from pathlib import Path

import pytest

from conftest import need
from fake_node import GpuNode
from recorded import FAST
from slow_mount import SlowMount
from test_gpus import start_gpu_slurm

THRESHOLDS = """[findings]
shortest_job = 0s
idle_nodes_percent = 15
small_io_per_second = 1
metadata_per_second = 1
least_core_time = 0s
least_gpu_time = 0s
least_memory = 512M
least_calls = 3000
"""


class Site:
    def __init__(self, cluster, config=""):
        self.cluster = cluster
        self.store = cluster.agent(config=FAST + THRESHOLDS + config).store

    def submit(self, directives, commands, *options):
        script = f"#!/bin/sh\n#SBATCH {directives}\nPATH={self.cluster.bin}:$PATH\n{commands}\n"
        return self.cluster.submit(script, *options)

    def findings(self, job):
        assert self.store.wait_recorded(job)["state"] == "completed"
        self.store.wait(
            job, lambda shown: self.store.cli("script", job, check=False).stdout, "to have a script"
        )
        told = self.store.ask("--config", f"{self.store.path}.conf", "why", job)
        return {finding["code"]: finding for finding in told["findings"]}

    def granted(self, directives, request):
        """What Slurm makes of the request, on the submit line of a script with those directives."""
        job = self.submit(directives, "true", "--hold", *request.split())
        shown = self.cluster.root("scontrol", "show", "job", job).stdout
        resources = re.search(r"TRES=(\S+)", shown)[1]
        return dict(re.findall(r"([\w/]+)=([^\s,]+)", f"{shown} {resources}"))


@pytest.mark.slow
def test_wasted_cpus_nodes_memory_and_time(start_slurm, bpf):
    need(len(os.sched_getaffinity(0)) > 1, "two CPUs")
    site = Site(start_slurm(nodes=2))
    wide = "--nodes=2 --ntasks-per-node=1 --mem=100"
    large = "-c 2 --mem-per-cpu=800 --time=1-0"
    unspread = site.submit(wide, "act burn=1500 nap=500")
    crowded = site.submit("-c 1", "act threads=8 burn=300")
    oversized = site.submit(large, "act hold=120 nap=2500")
    uneven = site.submit("-N 1 -n 2", "srun sh -c 'act burn=$((SLURM_PROCID * 1500))'; sleep 1.5")
    fitted = site.submit("-c 1 --mem=200 --time=5", "act hold=100 burn=1200")

    found = site.findings(unspread)
    assert list(found) == ["idle-nodes"]
    assert (found["idle-nodes"]["node"], found["idle-nodes"]["kind"]) == ("node2", "waste")
    assert found["idle-nodes"]["wasted_core_seconds"] > 0
    granted = site.granted(wide, found["idle-nodes"]["request"])
    assert (granted["node"], granted["cpu"], granted["mem"]) == ("1", "1", "100M")

    found = site.findings(crowded)
    assert list(found) == ["oversubscribed"]
    assert found["oversubscribed"]["executable"].endswith("/act")
    assert int(re.match(r"--cpus-per-task=(\d+)", found["oversubscribed"]["request"])[1]) > 1

    found = site.findings(oversized)
    assert list(found) == ["idle-cpus", "excess-memory", "excess-time"]
    assert found["idle-cpus"]["request"] == found["excess-memory"]["request"]
    granted = site.granted(large, f"{found['idle-cpus']['request']} {found['excess-time']['request']}")
    assert (granted["cpu"], granted["mem"], granted["TimeLimit"]) == ("1", "256M", "00:05:00")
    assert "idle-cpus" not in site.store.cli("why", oversized).stdout, "it is short by the default thresholds"

    found = site.findings(uneven)
    assert "2 tasks of step 0" in found["imbalanced"]["summary"]
    assert re.search(r"\(task 0 on node.\) to .* \(task 1 on node.\)", found["imbalanced"]["evidence"])

    assert site.findings(fitted) == {}


def test_an_unused_gpu_and_burdens_on_shared_storage(start_slurm, public_path, bpf):
    need(Path("/dev/fuse").exists(), "FUSE")
    node = GpuNode(public_path)
    site = Site(start_gpu_slurm(start_slurm, node, constrained=True), node.config)
    with SlowMount(site.cluster) as mount:
        idle = site.submit("--gres=gpu:1", "act await=go")
        busy = site.submit(
            "-c 1", f"cd {mount.path}; io from=data times=7000 read=16 times=7000 try-stat=absent nap=1000"
        )
        found = site.findings(busy)
    assert list(found) == ["small-io", "metadata-storm"]
    assert found["small-io"]["subject"] == f"{mount.path}/data"
    assert "16 B in each" in found["small-io"]["evidence"]
    assert str(mount.path) in found["metadata-storm"]["summary"]

    site.store.wait(
        idle, lambda shown: any(gpu["measured_seconds"] for gpu in shown["gpus"]), "to be measured"
    )
    site.cluster.user("touch", "go")
    found = site.findings(idle)["idle-gpu"]
    assert (found["subject"], found["request"]) == ("GPU-b", "--gres=none")
    assert found["wasted_gpu_seconds"] > 0
    assert "gpu" not in site.granted("--gres=gpu:1", found["request"]).get("TresPerNode", "")


def test_directives_are_judged_as_slurm_reads_them(slurm, bpf):
    site = Site(slurm)
    late = site.submit("-J first\n #SBATCH -J indented", "#SBATCH -J late\ncat <<END\n#SBATCH -J quoted\nEND")
    changed = site.submit("--mem=100 --time=10", "true", "--mem=150", "--time=20")
    rounded = site.submit("-N1 -n 1 --mem-per-cpu=102401K -t 0-0:2:01 # -t 9", "##SBATCH -J off")

    assert site.store.wait_recorded(late)["name"] == "first"
    found = site.findings(late)["ignored-directive"]
    assert re.findall(r"Line (\d+), \"#SBATCH -J (\w+)", found["evidence"]) == [
        ("3", "indented"),
        ("5", "late"),
    ]

    found = site.findings(changed)["request-changed"]
    assert found["kind"] == "note"
    assert found["evidence"] == "It got memory 150 MiB, not 100 MiB; time 20m00s, not 10m00s."

    assert not {"request-changed", "ignored-directive"} & set(site.findings(rounded))

    refusal = slurm.user("sbatch", input="#!/bin/sh\n#SBATCH \N{EN DASH}-hold\ntrue\n", check=False)
    assert refusal.returncode != 0, "Slurm ignores a typographic dash after all"
