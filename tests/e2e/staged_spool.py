"""A spool written as slurmctld writes it, for more jobs than a real one can take in a test."""

import hashlib
import os
import shutil
import struct
from pathlib import Path

import harness

# With no cgroup plugin, the agent records no process of this machine.
CONF = """ClusterName=staged
SlurmctldHost=localhost
StateSaveLocation={spool}
ProctrackType=proctrack/linuxproc
MinJobAge=0
"""


def noise(seed: object) -> str:
    return hashlib.sha256(str(seed).encode()).hexdigest()[:12]


SCRIPT_BODY = "".join(f"srun ./solve --input /scratch/case/{noise(line)}.in\n" for line in range(20))
SHARED_ENVIRONMENT = [f"TOOL_{tool}_ROOT=/apps/software/{noise(tool)}/1.{tool}/x86_64-linux-gnu\0".encode()
                      for tool in range(64)]


def script_of(job: int) -> bytes:
    """About 1 KB, and no two alike."""
    return f"#!/bin/bash\n#SBATCH --job-name=case-{job}\n{SCRIPT_BODY}echo {noise(job)}\n".encode()


def write_file(path: str, *pieces: bytes) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
    for piece in pieces:
        os.write(descriptor, piece)
    os.close(descriptor)


class StagedSpool:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.path = directory / "spool"
        self.path.mkdir()
        (directory / "slurm.conf").write_text(CONF.format(spool=self.path))
        (directory / "squeue").write_text("#!/bin/sh\n")
        (directory / "squeue").chmod(0o755)

    def agent(self) -> harness.Agent:
        """An agent that watches this spool, and finds the queue empty."""
        environment = {"SLURM_CONF": str(self.directory / "slurm.conf"), "PATH": str(self.directory)}
        return harness.Agent(self.directory / "data", env=environment)

    def job_path(self, job: int) -> str:
        return f"{self.path}/hash.{job % 10}/job.{job}"

    def submit(self, job: int) -> None:
        """Spools the script, and an environment of about 4 KB that is the job's own."""
        path = self.job_path(job)
        try:
            os.mkdir(path, 0o700)
        except FileNotFoundError:
            os.makedirs(path, 0o700)
        variables = [f"SLURM_JOB_NAME=case-{job}\0".encode(), *SHARED_ENVIRONMENT]
        write_file(f"{path}/environment", struct.pack("=I", len(variables)), b"".join(variables))
        write_file(f"{path}/script", script_of(job) + b"\0")

    def purge(self, job: int) -> None:
        shutil.rmtree(self.job_path(job))


def stored_jobs(store: harness.Store) -> list[int]:
    return sorted(int(job["id"]) for job in store.ask("jobs", "--limit", "0"))


def is_stored_exactly(store: harness.Store, job: int) -> bool:
    return bool(store.cli("script", job, text=False).stdout == script_of(job)
                and store.ask("env", job)["SLURM_JOB_NAME"] == f"case-{job}")
