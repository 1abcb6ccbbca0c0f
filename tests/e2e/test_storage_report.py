"""jobtrail report storage and top on real jobs, at the default settings. The verdict's rules are in
tests/unit/test_api_verdict.c."""

import fcntl
from contextlib import ExitStack

import pytest

from cli_output import read_csv
from harness import wait_for
from recorded import FAST_QUEUE, gaps, submit
from servers import Server
from slow_mount import SlowMount

STORM = "for i in $(seq 16); do (while [ -e {0}/data$i ]; do :; done) & done; wait"
READ = "dd if={0}/data.input of=/dev/null bs=128k"
HAMMER = "io from=cheap until=calm read=1@0"
GLANCE = "io from=cheap times=100 read=1@0"


def start(cluster, *works, prelude=":"):
    script = "".join(f"({work}) &\n" for work in works)
    return submit(cluster, f"{prelude} &\nflock --shared gate true\n{script}wait", "--mem=60M")


def judged(store, mount, condition):
    def attempt():
        found = store.ask("report", "storage", "--mount", mount.path)["mounts"]
        return found and found[0]["verdict"] and condition(found[0]) and found[0]

    try:
        return wait_for(attempt, f"a verdict on {mount.path}", timeout=180)
    finally:
        print(store.cli("report", "storage", "--mount", mount.path).stdout)


def culprits(report):
    return {job["id"] for job in report["verdict"]["jobs"]}


@pytest.mark.slow
def test_a_hot_file_a_storm_and_a_hang_get_their_verdicts_within_and_over_the_budget(bpf, slurm):
    slurm.root("scontrol", "update", "PartitionName=batch", "OverSubscribe=FORCE:30")
    (slurm.home / "cheap").write_text("x")
    store = slurm.agent(config=FAST_QUEUE).store
    store.wait_recorded(submit(slurm, "true"))  # from here on, the probes bear the node's name in Slurm
    with ExitStack() as stack:
        hot, storm, costly, hung = [
            stack.enter_context(SlowMount(slurm, name)) for name in ("hot", "storm", "costly", "hung")
        ]
        stack.callback(slurm.root, "scancel", "--user=alice")
        gate = stack.enter_context((slurm.home / "gate").open("w"))
        fcntl.flock(gate, fcntl.LOCK_EX)
        read, stall = READ.format(hot.path), READ.format(hung.path)
        offender = start(slurm, read, STORM.format(costly.path), stall, prelude=HAMMER)
        readers = {offender, *(start(slurm, read) for _ in range(19))}
        stormer = start(slurm, STORM.format(storm.path), prelude=GLANCE)
        victim = start(slurm, stall, prelude=GLANCE)
        for mount in (hot, storm, costly, hung):
            mount.set("delay", 20)
        store.wait(
            offender, lambda shown: "files-estimated" in gaps(shown), "to trip the budget", timeout=180
        )
        gate.close()
        wait_for(lambda: store.ask("top", "--mount", hung.path), "a job to read what will hang")
        stack.enter_context(hung.hung())

        report = judged(store, hot, lambda found: culprits(found) == readers and found["hot_files"])
        assert report["verdict"]["load"] == "bytes"
        assert "20 jobs of alice" in report["verdict"]["summary"]
        assert f"mostly on {hot.path}/data.input" in report["verdict"]["summary"]
        assert [file["path"] for file in report["hot_files"]] == [f"{hot.path}/data.input"]

        for mount, job in ((storm, stormer), (costly, offender)):
            verdict = judged(store, mount, lambda found: culprits(found) == {job})["verdict"]
            assert verdict["load"] == "metadata" and f"job {job} of alice" in verdict["summary"]

        verdict = judged(store, hung, lambda found: found["health"]["state"] == "hung")["verdict"]
        assert (verdict["cause"], verdict["certain"], verdict["jobs"]) == ("storage", False, [])

        mounts = store.ask("report", "storage")["mounts"]
        [cheap] = [file for mount in mounts for file in mount["hot_files"] if file["path"].endswith("/cheap")]
        assert set(cheap["jobs"]) == {offender, stormer, victim}
        assert (cheap["node"], cheap["estimated"]) == ("node1", True)

        wait_for(
            lambda: {job["id"] for job in store.ask("top", "--mount", hot.path)} == readers,
            "top to list the readers",
        )
        rows = read_csv(store, "report", "storage", "--mount", storm.path)
        assert [(row["id"], row["mount.verdict.cause"]) for row in rows] == [(stormer, "load")]


@pytest.mark.slow
def test_a_mount_that_hangs_on_one_node_alone_is_that_nodes_fault(slurm):
    """Each agent keeps a mount of its own at one path. Good health is news only when an agent starts."""
    server = Server(slurm.directory / "server", prefix=slurm.prefix, program=slurm.bin / "jobtrail-server")
    slurm.agents.append(server)

    def start_node(name):
        config = "[health]\ninterval = 200ms\nslow = 2s\ntimeout = 2s\n"
        options = "--node", name, *server.agent_options()
        slurm.agent(*options, data=name, config=config, prefix=["unshare", "--mount"])

    with SlowMount(slurm) as faulty:
        start_node("node1")
        slurm.root("umount", "--lazy", faulty.path)
        with faulty.hung(), SlowMount(slurm):
            judged(server.store, faulty, lambda found: found["health"]["state"] == "hung")
            start_node("node2")
            report = judged(server.store, faulty, lambda found: found["health"]["node_count"] == 2)
    verdict = report["verdict"]
    assert (verdict["cause"], verdict["certain"], verdict["nodes"]) == ("node", True, ["node1"])
