"""The probes of shared mounts, in the agent and in jobtrail doctor."""

import errno
import json
import sqlite3
from contextlib import closing

import pytest

from harness import children_of, run, wait_for
from slow_mount import SlowMount

STATES = dict(enumerate(["ok", "slow", "hung", "failing"]))
CONFIG = "[health]\ninterval = 200ms\nslow = 600ms\ntimeout = 2s\n"


def states(agent, mount):
    with closing(sqlite3.connect(agent.store.path / "store.sqlite", timeout=30)) as store:
        query = "SELECT state FROM mount_health WHERE path = ? ORDER BY since_us"
        return [STATES.get(state) for state, in store.execute(query, [str(mount.path)])]


def reaches(agent, mount, state):
    wait_for(lambda: states(agent, mount)[-1:] == [state], f"{mount.path} to be {state}")


def doctor(slurm, *options):
    config = slurm.directory / "doctor.conf"
    config.write_text(CONFIG)
    result = slurm.root(
        slurm.bin / "jobtrail",
        "doctor",
        "--mounts",
        "--config",
        config,
        "--data",
        slurm.directory / "data",
        *options,
        check=False,
    )
    return result.returncode, result.stdout


def probes_of(agent):
    names = run("ps", "-o", "comm=", "-p", ",".join(map(str, children_of(agent.pid))), check=False)
    return names.stdout.split().count("jobtrail-probe")


@pytest.mark.slow
def test_a_hung_mount_is_reported_and_stops_nothing(slurm):
    with SlowMount(slurm) as mount, SlowMount(slurm, "other") as other:
        agent = slurm.agent(config=CONFIG)
        reaches(agent, mount, "ok")
        with mount.hung():
            reaches(agent, mount, "hung")
            status, output = doctor(slurm, "--json")
            found = {entry["path"]: entry["state"] for entry in json.loads(output)}
            assert (status, found[str(mount.path)], found[str(other.path)]) == (1, "hung", "ok")
            job = slurm.submit("#!/bin/sh\n/bin/true\n")
            assert agent.store.wait_recorded(job)["state"] == "completed"
            assert 1 <= probes_of(agent) <= 2, "the stuck one, and perhaps one of the other mount"
            assert f"the mount {mount.path} does not answer" in agent.log
        reaches(agent, mount, "ok")
        assert "slow" not in states(agent, mount) and set(states(agent, other)) - {None} == {"ok"}

        mount.set("delay", 300)
        reaches(agent, mount, "slow")
        mount.set("delay", 0)
        mount.set("error", errno.ESTALE)
        reaches(agent, mount, "failing")
        status, output = doctor(slurm)
        assert status == 1 and "Stale file handle" in output
        mount.set("error", errno.EACCES)
        assert doctor(slurm)[0] == 0, "a squashed root is refused, and the mount is well"

        with mount.hung():
            reaches(agent, mount, "hung")
            assert agent.stop() == 0
        assert states(agent, other)[-1] is None, "nothing is known once the probes have stopped"
