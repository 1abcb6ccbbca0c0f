"""A throwaway machine with systemd and Slurm, and the steps of docs/install.md to follow on it."""

import json
import re

import pytest

from conftest import need_programs
from harness import ROOT, Cluster, Testbed, children_of, wait_for
from recorded import FAST, executable

SERVER = "jobtrail.example.org"
CONFIGURATION = "/etc/jobtrail/jobtrail.conf"
HASTE = FAST + "[capture]\nbudget = none\n[client]\ninterval = 0s\n"

# Its files are closed to all but alice, so only a reader with her identity finds their build id and version.
JOB = """#!/bin/sh
umask 077
mkdir -p private/secret_sauce
echo '__version__ = "1"' >private/secret_sauce/__init__.py
mkdir private/secret_sauce-4.2.dist-info
printf 'Name: secret_sauce\\nVersion: 4.2\\n' >private/secret_sauce-4.2.dist-info/METADATA
cp /usr/bin/head private/own-head
private/own-head -c 100000 /dev/zero >result
PYTHONPATH=private python3 -c 'import secret_sauce'
echo 'the sauce has split' >&2
exit 3
"""


def manual_steps(heading):
    """The shell blocks below that heading of docs/install.md."""
    section = (ROOT / "docs" / "install.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"```sh\n(.*?)```", section, re.DOTALL)


def check_job_is_recorded_in_full(cluster, ask):
    """`ask` gives the output of a command of jobtrail, or nothing if that fails. Returns the job."""
    job = cluster.submit(JOB)

    def whole_record():
        shown = json.loads(ask("--json", "show", job) or "null")
        ended = shown and shown["state"] == "failed" and [host for host in shown["hosts"] if host["ended"]]
        return ended and shown["packages"] and "the sauce has split" in ask("why", job) and shown

    shown = wait_for(whole_record, "the job's record")
    assert (shown["user"], shown["exit_code"], shown["gaps"]) == ("alice", 3, [])
    assert [host["capture"] for host in shown["hosts"]] == ["bpf"]
    assert ("secret_sauce", "4.2") in [(package["name"], package["version"]) for package in shown["packages"]]
    own = executable(shown, "own-head")
    assert own["build_ids"] and any("libc" in library for library in own["libraries"])
    assert {file["path"]: file["write_bytes"] for file in shown["files"]}[f"{cluster.home}/result"] == 100000
    assert ask("script", job) == JOB
    return job


class Machine(Cluster):
    """What testbed/with-systemd starts. It is the server, the controller and the node at once."""

    def __init__(self):
        Testbed.__init__(self, "with-systemd")
        self.prefix[1] = f"--target={self.find_init()}"
        self.shell(f"echo 127.0.0.1 {SERVER} >>/etc/hosts")

    def find_init(self):
        """Between the script and process 1 stand with-slurm and unshare."""
        pids = [self.process.pid]
        for _ in range(3):
            pids = [child for pid in pids for child in children_of(pid)]
        (init,) = pids
        return init

    def shell(self, script):
        """Runs it as root, in the cluster's directory."""
        return self.root("bash", "-e", "-c", f"cd {self.directory}; PATH=/usr/local/bin:$PATH\n{script}")

    def unit(self, name, setting):
        return self.root("systemctl", "show", "--value", "--property", setting, name).stdout.strip()

    def set_up_cluster(self):
        """All the manual's steps after the installation."""
        self.root("tee", "--append", CONFIGURATION, input=HASTE)
        for step in manual_steps("Setting up a cluster")[1:]:
            self.shell(step.replace("0.0.0.0", "127.0.0.1"))

    def ask_as_alice(self, *arguments):
        return self.user("env", "PATH=/usr/local/bin:/usr/bin", "jobtrail", *arguments, check=False).stdout

    def close(self):
        log = self.directory / "log" / "units.log"
        print(log.read_text(errors="replace") if log.exists() else "no unit has run")
        super().close()


@pytest.fixture(name="machine")
def machine_fixture(bpf):
    need_programs("slurmctld", "slurmd", "munged", "systemd-analyze", "openssl")
    with Machine() as started:
        yield started
