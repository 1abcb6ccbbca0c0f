"""The probes of shared mounts, in the agent and in jobtrail doctor."""

import errno
import json
import re
import sqlite3
import sys
import textwrap
from contextlib import closing
from pathlib import Path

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


def test_mounts_that_come_and_go_leave_nothing_in_the_agent(slurm):
    """Each round has a megabyte of new names, and lasts until the agent has listed its shared mount."""
    agent = slurm.agent(config=CONFIG)
    script = """
        import ctypes, os, sys
        mount = ctypes.CDLL(None).mount
        for number in range(250):
            name = f"{sys.argv[1]}/{number}".encode()
            os.makedirs(name)
            assert mount(name.ljust(4000, b"x"), name, b"tmpfs", 0, None) == 0"""

    def anonymous_kib_after(name):
        top = slurm.directory / name
        slurm.root("sh", "-c", f"mkdir {top} && mount -t tmpfs tmpfs {top}")
        slurm.root(sys.executable, "-c", textwrap.dedent(script), top)
        with SlowMount(slurm, f"{name}.sign") as sign:
            reaches(agent, sign, "ok")
        slurm.root("umount", "--lazy", top)
        return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{agent.pid}/status").read_text())[1])

    sizes = [anonymous_kib_after(f"round{number}") for number in range(8)]
    assert sizes[-1] - sizes[2] < 5000, sizes
