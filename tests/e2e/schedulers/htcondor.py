"""HTCondor: replayed from captured files, and also the real one where CONDOR_PREFIX names an installation."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

import condor_replay
import harness
from conftest import need_programs
from schedulers import Driver


class Pool(harness.Cluster):
    """As testbed/with-condor starts it."""

    def __init__(self, prefix, conf):
        with tempfile.NamedTemporaryFile("w") as extra:
            print(conf, file=extra, flush=True)
            waiter = ["sh", "-c", 'echo "$CLUSTER_DIR"; read -r _']
            self.process = subprocess.Popen(
                [harness.TESTBED / "with-condor", "--conf", extra.name, *waiter],
                env={**harness.CLEAN_ENV, "CONDOR_PREFIX": str(prefix)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            line = self.process.stdout.readline().strip()
        assert line, f"HTCondor did not start: with-condor exited with {self.process.wait()}"
        self.directory, self.home, self.agents = Path(line), Path(line, "home"), []
        self.bin = harness.install(self.directory / "programs")
        first = harness.children_of(harness.children_of(self.process.pid)[0])[0]
        namespaces = [f"--{name}" for name in ("mount", "uts", "ipc", "net", "pid", "cgroup")]
        self.prefix = [
            "nsenter",
            f"--target={first}",
            *namespaces,
            "env",
            f"CONDOR_CONFIG={line}/etc/condor_config",
        ]


class Live(Driver):
    label = scheduler = "htcondor"
    marks = [pytest.mark.slow]
    first_task = 0
    task_variable = "TASK"

    def __init__(self, conf="", prefix=None):
        need_programs("ip")
        self.cluster = Pool(prefix or os.environ["CONDOR_PREFIX"], conf)

    def submit(self, request, *commands, options=()):
        """`commands` are further lines of the submit description."""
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
            *commands,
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
