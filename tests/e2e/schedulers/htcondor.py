"""HTCondor: replayed from captured files, and also the real one where CONDOR_PREFIX names an installation."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

import condor_replay
from conftest import need_programs
from harness import Testbed
from schedulers import Driver


class Live(Driver):
    label = scheduler = "htcondor"
    marks = [pytest.mark.slow]
    first_task = 0
    time_request = "allowed_execute_duration = [0-9]+"
    task_variable = "TASK"

    def __init__(self, conf="", prefix=None):
        need_programs("ip")
        installation = {"CONDOR_PREFIX": str(prefix or os.environ["CONDOR_PREFIX"])}
        with tempfile.NamedTemporaryFile("w") as extra:
            print(conf, file=extra, flush=True)
            self.cluster = Testbed("with-condor", "--conf", extra.name, env=installation)
        self.cluster.prefix += [f"CONDOR_CONFIG={self.cluster.directory}/etc/condor_config"]

    def submit(self, request, *commands, options=()):
        """`commands` are further lines of the submit description, in place of the one for errors."""
        script = self.cluster.home / f"{request.name}.sh"
        script.write_bytes(request.script)
        script.chmod(0o755)
        variables = " ".join(
            f"{name}='{value}'" for name, value in {**request.variables, "TASK": "$(ProcId)"}.items()
        )
        description = [
            f"executable = {script}",
            f"batch_name = {request.name}",
            f'environment = "{variables}"',
            f"request_cpus = {request.cpus}",
            f"request_memory = {request.memory_mib}",
            f"allowed_execute_duration = {request.seconds}",
            *([f"error = {request.name}.$(ProcId).err"] if not commands else commands),
            f"queue {request.tasks or 1}",
        ]
        answer = self.cluster.user(
            "condor_submit", "-terse", *options, "-", input="\n".join(description) + "\n"
        )
        return f"node1#{answer.stdout.split()[0]}"

    def delete(self, job):
        self.cluster.user("condor_rm", job.partition("#")[2])

    def task(self, job, index):
        return f"{job.partition('.')[0]}.{index}"


class Replayed(Live):
    label = "htcondor-replayed"
    marks = ()

    def __init__(self):
        self.prefix = Path(tempfile.mkdtemp(prefix="condor-replay."))
        condor_replay.install(self.prefix)
        super().__init__(prefix=self.prefix)

    def close(self):
        super().close()
        shutil.rmtree(self.prefix)


DRIVERS = [Replayed, *([Live] if os.environ.get("CONDOR_PREFIX") else [])]
