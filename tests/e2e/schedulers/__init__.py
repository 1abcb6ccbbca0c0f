"""A driver for each scheduler that test_schedulers.py runs against. Each file here has a list DRIVERS."""

import importlib
import pkgutil
from dataclasses import dataclass, field


@dataclass
class Request:
    """A job of alice's, to be run in her home on the only node."""

    name: str
    script: bytes
    variables: dict = field(default_factory=dict)  # to be passed on from the submitter's environment
    cpus: int = 1
    memory_mib: int = 200
    seconds: int = 600
    tasks: int = 0  # above 0, an array of so many


class Driver:
    """Starts a scheduler on creation, or calls conftest.need. The user alice has harness.ALICE_UID."""

    label = None  # in the tests' ids
    scheduler = None  # as `show` names it
    marks = ()
    config = ""  # only to make the agent quicker: it must find the scheduler without
    requests = ("cpus", "memory_bytes", "seconds")  # the fields of `requested` that the scheduler knows
    gaps = ()  # the causes that its jobs may have when nothing went wrong
    wrapper_programs = ()  # that a script of the scheduler's runs once, in the job and as its owner
    time_request = None  # a pattern of how its users ask for a time limit
    first_task = 1  # an array's lowest index
    task_variable = None  # holds the index in a task's environment

    # Like harness.Cluster, it has `home`, `bin`, `agent(config=...)` and `close()`.
    cluster = None

    def submit(self, request):
        """Returns the job's id."""
        raise NotImplementedError

    def delete(self, job):
        """Deletes a running job, as its owner."""
        raise NotImplementedError

    def task(self, job, index):
        """What users call that task of an array."""
        raise NotImplementedError

    def close(self):
        self.cluster.close()


def all_drivers():
    modules = (
        importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)
    )
    return [driver for module in modules for driver in module.DRIVERS]
