"""Torque, OpenPBS and LSF, staged around real processes in real cgroups by the program in ../staged."""

import json
import shutil
import subprocess
from dataclasses import asdict
from pathlib import Path

import harness
from conftest import need_programs
from harness import Testbed
from schedulers import Driver

PYTHON = Path("/usr/bin/python3")


class Staged(Driver):
    daemon = None  # the name of the program that starts jobs
    variable = None  # by which the scheduler's own programs find its configuration

    def __init__(self, cluster=None):
        """It joins `cluster`, if there is one, and then leaves it open."""
        need_programs("ip")
        self.owns_cluster = not cluster
        self.cluster = cluster or Testbed("with-namespaces")
        self.root = self.cluster.directory / "spool" / self.scheduler
        program = shutil.copy(PYTHON, self.cluster.directory / self.daemon)
        source = Path(__file__).parents[1] / "staged"
        command = [*self.cluster.prefix, program, "-B", source, self.scheduler, self.root, self.cluster.home]
        self.process = subprocess.Popen(
            command, env=harness.CLEAN_ENV, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        assert self.process.stdout.readline(), f"the staged {self.scheduler} did not start"
        self.cluster.prefix += [self.variable.format(root=self.root)] if self.variable else []

    def call(self, method, **arguments):
        print(json.dumps({"method": method, **arguments}), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def submit(self, request, **options):
        return self.call(
            "submit", **{**asdict(request), "script": request.script.decode("latin-1")}, **options
        )

    def delete(self, job):
        self.call("stop", id=job, fate="deleted")

    def rerun(self, job):
        self.call("stop", id=job, fate="rerun")

    def task(self, job, index):
        return f"{job}[{index}]"

    def close(self):
        self.process.communicate()
        if self.owns_cluster:
            super().close()


class Torque(Staged):
    label = scheduler = "torque"
    daemon = "pbs_mom"
    time_request = "-l walltime=[0-9:]+"
    task_variable = "PBS_ARRAYID"


class OpenPbs(Staged):
    label = scheduler = "pbs"
    daemon = "pbs_mom"
    variable = "PBS_CONF_FILE={root}/pbs.conf"
    time_request = "-l walltime=[0-9:]+"
    task_variable = "PBS_ARRAY_INDEX"


class Lsf(Staged):
    label = scheduler = "lsf"
    daemon = "sbatchd"
    variable = "LSF_ENVDIR={root}"
    time_request = "-W [0-9:]+"
    task_variable = "LSB_JOBINDEX"
    wrapper_programs = ("cat", "chmod")


DRIVERS = [Torque, OpenPbs, Lsf]
