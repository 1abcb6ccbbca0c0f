"""Real Slurm."""

import harness
from conftest import need_programs
from recorded import FAST_QUEUE
from schedulers import Driver


class Slurm(Driver):
    label = scheduler = "slurm"
    config = FAST_QUEUE
    time_request = "--time=[0-9:]+"
    task_variable = "SLURM_ARRAY_TASK_ID"

    def __init__(self):
        need_programs("slurmctld", "slurmd", "munged", "ip")
        self.cluster = harness.Cluster()

    def submit(self, request):
        variables = [f"{name}={value}" for name, value in request.variables.items()]
        options = [
            f"--job-name={request.name}",
            f"--cpus-per-task={request.cpus}",
            f"--mem={request.memory_mib}",
            f"--time=0:{request.seconds}",
            *([f"--array=1-{request.tasks}"] if request.tasks else []),
        ]
        command = ["env", *variables, "sbatch", "--parsable", *options]
        return self.cluster.user(*command, input=request.script, text=False).stdout.decode().strip()

    def delete(self, job):
        self.cluster.user("scancel", job)

    def task(self, job, index):
        return f"{job}_{index}"


DRIVERS = [Slurm]
