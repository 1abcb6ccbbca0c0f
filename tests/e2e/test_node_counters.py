"""The node's energy and traffic, from a made-up /sys and /proc."""

import json
import os

import pytest

import harness
from fake_node import FakeNode, series, wait_latest
from recorded import FAST, await_file, gaps, submit

PACKAGE = "sys/class/powercap/intel-rapl:0"
PORT = "sys/class/infiniband/mlx5_0/ports/1/counters"
LUSTRE = "sys/kernel/debug/lustre/llite/scratch-ffff8800/stats"
RANGE_UJ = 262143328850
JOULE = 10**6


def write_storage(node, read_bytes):
    node.write(LUSTRE, f"snapshot_time 1.5 secs.nsecs\nread_bytes 2 samples [bytes] 1 9 {read_bytes}")
    node.write(
        "proc/self/mountstats",
        f"device s:/h mounted on /home with fstype nfs4 statvers=1.1\n\tbytes:\t{read_bytes} 0 0 0 0 0 0 0",
    )


@pytest.fixture
def node(public_path):
    node = FakeNode(public_path / "node")
    node.write(f"{PACKAGE}/name", "package-0")
    node.write(f"{PACKAGE}/max_energy_range_uj", RANGE_UJ)
    node.write(f"{PACKAGE}/energy_uj", RANGE_UJ - 100 * JOULE)
    node.write(f"{PORT}/port_rcv_data", 1000)
    node.write("proc/fs/nfsfs/servers", "")
    write_storage(node, 5000)
    (node.root / "proc/stat").symlink_to("/proc/stat")
    return node


def test_each_job_has_the_nodes_counters_from_its_own_start(slurm, node):
    store = slurm.agent(config=FAST + node.config).store
    first = submit(slurm, "act await=go")
    wait_latest(store, first, "energy", "rapl", energy_joules=0)
    node.write(f"{PACKAGE}/energy_uj", 200 * JOULE)
    node.write(f"{PORT}/port_rcv_data", 1250)
    write_storage(node, 5700)
    wait_latest(store, first, "energy", "rapl", energy_joules=300, covers="node")
    wait_latest(store, first, "infiniband", "mlx5_0/1", received_bytes=1000, sent_bytes=None, covers="node")
    wait_latest(store, first, "lustre", "scratch", read_bytes=700, covers="node")
    wait_latest(store, first, "nfs", "/home", read_bytes=700, covers="node")

    second = submit(slurm, "touch second; until [ -e go ]; do sleep 0.05; done")
    await_file(slurm, "second")
    wait_latest(store, second, "energy", "rapl", energy_joules=0)
    node.write(f"{PACKAGE}/energy_uj", 250 * JOULE)
    node.write(f"{PORT}/port_rcv_data", 1300)
    write_storage(node, 10)
    wait_latest(store, second, "infiniband", "mlx5_0/1", received_bytes=200)
    store.wait(first, lambda shown: "counters-reset" in gaps(shown), "to have a gap")
    slurm.user("touch", "go")
    earlier, later = store.wait_recorded(first), store.wait_recorded(second)

    assert (earlier["energy"]["whole_node_joules"], later["energy"]["whole_node_joules"]) == (350, 50)
    assert 0 < later["energy"]["estimated_job_joules"] <= 50
    assert not [cause for cause in {**gaps(earlier), **gaps(later)} if cause.startswith("energy")]
    assert series(store, first, "infiniband")[-1]["received_bytes"] == 1200
    assert series(store, first, "lustre")[-1]["read_bytes"] == 700
    assert series(store, second, "lustre") == []


def record(node, config, script):
    store = harness.Store(node.root.parent / "data")
    conf = node.root.parent / "conf"
    conf.write_text(FAST + node.config + config)
    result = store.cli("--json", "run", "--config", conf, "--", "sh", "-c", script, cwd=node.root)
    return store, json.loads(result.stderr)


def test_run_reads_them_at_its_very_end_and_a_read_that_hangs_stops_no_other(node):
    os.mkfifo(node.root / PORT / "port_xmit_data")
    script = f"""
        until {harness.BUILD}/bin/jobtrail --data ../data --json metrics 1 2>&1 | grep -q cpu_cores; do
            sleep 0.2
        done
        echo 0 >{PACKAGE}/energy_uj
        sed -i s/5000/5001/ {LUSTRE} proc/self/mountstats
        sleep 0.2"""
    store, shown = record(node, "nfs = no\n", script)

    assert shown["energy"]["whole_node_joules"] == 100
    assert series(store, "1", "lustre")[-1]["read_bytes"] == 1
    assert series(store, "1", "nfs") == series(store, "1", "infiniband") == []
    assert "counters-late" in gaps(shown)


def test_energy_can_be_turned_off(node):
    _, shown = record(node, "energy = no\n", "true")
    assert shown["energy"] == {"whole_node_joules": None, "estimated_job_joules": None}


def test_a_root_that_does_not_exist_is_refused(tmp_path):
    (tmp_path / "conf").write_text("[counters]\nroot = /no/such\n")
    result = harness.Store(tmp_path / "data").cli("run", "--config", tmp_path / "conf", "true", check=False)
    assert result.returncode != 0
    assert "conf:2: [counters]: /no/such is not a directory" in result.stderr
