"""What Slurm says of jobs, while the agent runs."""

import os

import pytest

import harness
from slurm_tools import QUICK, QUICK_REQUEUE, requeue, wait_script, wait_state, wrap

SUBMIT_FILTER = """
function slurm_job_submit(job, partitions, uid)
    job.pn_min_memory = 123
    job.account = "filtered"
    return slurm.SUCCESS
end
function slurm_job_modify(change, job, partitions, uid)
    return slurm.SUCCESS
end
"""


def log_calls(cluster, before=""):
    """Wraps Slurm's commands so that each call is logged. Returns an agent's environment and the log."""
    directory = cluster.directory / "wrappers"
    directory.mkdir()
    log = directory / "calls"
    log.touch()
    for name in ("squeue", "sacct", "scontrol", "sinfo", "sstat", "sacctmgr"):
        (directory / name).write_text(f'#!/bin/sh\necho "{name} $(date +%s.%N)" >>{log}\n{before}\n'
                                      f'exec /usr/bin/{name} "$@"\n')
        (directory / name).chmod(0o755)
    return {"PATH": f"{directory}:{harness.CLEAN_ENV['PATH']}"}, log


def test_a_job_is_described_with_no_configuration(start_slurm):
    cluster = start_slurm(nodes=2)
    store = cluster.agent().store
    cluster.user("mkdir", "work")
    job = cluster.user("env", "USER=bob", "SLURM_JOB_UID=1", "sbatch", "--parsable", "--job-name=relax",
                       "-N2", "--mem=300M", "--time=1:30:00", "--account=physics", "--chdir=work",
                       "--output=%x-%4j.%N", "--error=/dev/null", "--wrap", "sleep 1; exit 3").stdout.strip()
    shown = wait_state(store, job, "failed")
    expected = {
        "cluster": "test", "attempt": 0, "name": "relax", "user": "alice", "uid": harness.ALICE_UID,
        "account": "physics", "partition": "batch", "exit_code": 3, "signal": None,
        "nodes": ["node1", "node2"],
        "directory": f"{cluster.home}/work", "stdout_path": f"{cluster.home}/work/relax-{int(job):04}.node1",
        "stderr_path": "/dev/null",
        "requested": {"nodes": 2, "cpus": 2, "memory_bytes": 600 << 20, "gpus": 0, "seconds": 5400},
    }
    assert {name: shown[name] for name in expected} == expected
    times = cluster.root("env", "SLURM_TIME_FORMAT=%FT%TZ", "squeue", "-h", "-tall", "-o%V %S %e").stdout
    assert [shown["submitted"], shown["started"], shown["ended"]] == times.split()


def test_each_way_to_end_has_its_state(slurm):
    store = slurm.agent(config=QUICK).store
    killed = wrap(slurm, "kill -9 $$")
    swollen = wrap(slurm, "tail /dev/zero", "--mem=50M")
    cancelled = wrap(slurm, "sleep 600")
    shown = wait_state(store, killed, "failed")
    assert (shown["exit_code"], shown["signal"]) == (None, 9)
    assert wait_state(store, swollen, "out_of_memory")["signal"] is None
    assert wait_state(store, cancelled, "running")["ended"] is None
    slurm.user("scancel", cancelled)
    assert wait_state(store, cancelled, "cancelled")["nodes"] == ["node1"]


def test_srun_and_salloc_are_jobs_without_scripts(slurm):
    store = slurm.agent(config=QUICK).store
    for command in ("srun", "salloc"):
        job = slurm.user(command, "sh", "-c", "echo $SLURM_JOB_ID").stdout.strip()
        shown = wait_state(store, job, "completed")
        assert (shown["user"], shown["nodes"], shown["stdout_path"]) == ("alice", ["node1"], None)
        assert not store.cli("script", job, check=False).stdout


def test_resources_are_those_that_the_filter_and_later_changes_left(slurm):
    store = slurm.agent(config=QUICK).store
    (slurm.directory / "etc" / "job_submit.lua").write_text(SUBMIT_FILTER)
    with (slurm.directory / "etc" / "slurm.conf").open("a") as conf:
        conf.write("JobSubmitPlugins=lua\n")
    slurm.root("scontrol", "reconfigure")
    job = wrap(slurm, "true", "--hold", "--mem=900M", "--time=10", "--account=asked")
    shown = wait_state(store, job, "pending")
    assert (shown["account"], shown["requested"]["memory_bytes"]) == ("filtered", 123 << 20)

    slurm.root("scontrol", "update", f"job={job}", "MinMemoryNode=456", "TimeLimit=7")
    slurm.user("scontrol", "release", job)
    requested = wait_state(store, job, "completed")["requested"]
    assert (requested["memory_bytes"], requested["seconds"]) == (456 << 20, 420)


def test_hostile_text_stays_text(slurm):
    store = slurm.agent(config=QUICK).store
    name = "a|b,c\n99|0|root|COMPLETED\n\x1b[2J %s 'é"
    directory = slurm.home / "new\nline |"
    slurm.user("mkdir", directory)
    hostile = wrap(slurm, "true", "--job-name", name, "--comment", name, "--chdir", directory)
    binary = wrap(slurm, "true", "--job-name", b"caf\xe9")
    shown = wait_state(store, hostile, "completed")
    assert (shown["name"], shown["directory"], shown["user"]) == (name, str(directory), "alice")
    assert os.path.exists(shown["stdout_path"])
    assert wait_state(store, binary, "completed")["name_base64"] == "Y2Fm6Q=="
    assert len(store.ask("jobs")) == 2


@pytest.mark.slow
def test_a_requeue_keeps_each_attempt(start_slurm):
    cluster = start_slurm(conf=QUICK_REQUEUE)
    store = cluster.agent(config=QUICK).store
    script = b'#!/bin/sh\n[ "$SLURM_RESTART_COUNT" ] && exit 4\ntouch began\nexec sleep 600\n'
    job = cluster.submit(script)
    wait_state(store, job, "running")
    harness.wait_for((cluster.home / "began").exists, "the script to begin")
    requeue(cluster, job)

    second = wait_state(store, job, "failed")
    first = store.ask("show", job, "--attempt", "0")
    assert (second["attempt"], second["attempts"], second["exit_code"]) == (1, 2, 4)
    assert (first["scheduler_state"], first["exit_code"], first["nodes"]) == ("REQUEUED", None, ["node1"])
    assert first["started"] <= first["ended"] and first["submitted"] < second["submitted"]
    assert wait_script(store, job) == store.cli("script", job, "--attempt", "0", text=False).stdout == script


@pytest.mark.parametrize("role", ["--node", "another host"])
def test_a_nodes_agent_makes_no_call_and_reads_no_spool(slurm, role):
    environment, calls = log_calls(slurm)
    if role == "--node":
        node = slurm.agent("--node", "node1", data="node", config=QUICK, env=environment)
    else:
        node = slurm.agent(data="node", config=QUICK, env=environment,
                           prefix=["unshare", "--uts", "sh", "-c", 'hostname node1 && exec "$@"', "sh"])
    controller = slurm.agent(config=QUICK)
    job = wrap(slurm, "true")
    wait_state(controller.store, job, "completed")
    assert node.stop() == 0
    assert calls.read_text() == ""
    assert not node.store.cli("script", job, check=False).stdout

    slurm.agent(data="witness", env=environment)
    harness.wait_for(calls.read_text, "the same wrappers to log a controller's call")


def test_one_call_serves_all_jobs(slurm):
    jobs = [wrap(slurm, "true", "--hold") for _ in range(20)]
    environment, calls = log_calls(slurm)
    store = slurm.agent(config="[slurm]\npoll_interval = 1h\n", env=environment).store
    for job in jobs:
        wait_state(store, job, "pending")
    assert [line.split()[0] for line in calls.read_text().splitlines()] == ["squeue"]


def test_slow_replies_are_asked_for_less_often(slurm):
    environment, calls = log_calls(slurm, before="sleep 0.4")
    slurm.agent(config=QUICK, env=environment)
    harness.wait_for(lambda: calls.read_text().count("\n") >= 2, "two calls")
    first, second = (float(line.split()[1]) for line in calls.read_text().splitlines()[:2])
    assert second - first >= 0.4 * 6


def test_a_hung_controller_holds_up_neither_scripts_nor_the_agents_exit(slurm):
    environment, calls = log_calls(slurm, before="sleep 600")
    agent = slurm.agent(env=environment)
    harness.wait_for(calls.read_text, "a call")
    assert wait_script(agent.store, wrap(slurm, "true", "--hold"))
    assert agent.stop() == 0
