"""Real Grid Engine, with either kind of spool."""

from pathlib import Path

from conftest import need, need_programs
from harness import Testbed
from schedulers import Driver

PREFIXES = (Path("/"), Path("/opt/jobtrail-tests/gridengine"))
FAST_QUEUE = "[gridengine]\npoll_interval = 300ms\n"


def find_programs():
    """The directory of Grid Engine's programs, outside any cell."""
    found = [path for prefix in PREFIXES if (path := prefix / "usr/lib/gridengine/sge_qmaster").exists()]
    need(found, "Grid Engine (scripts/install-gridengine)")
    return found[0].parent


class Cell(Testbed):
    """As testbed/with-gridengine starts it. Agents get no variable that tells of it."""

    def __init__(self, spool="classic"):
        find_programs()
        need_programs("ip")
        super().__init__("with-gridengine", "--spool", spool)

    def submit(self, script, *options, variables=()):
        data = script.encode() if isinstance(script, str) else script
        printed = self.user("env", *variables, "qsub", "-terse", *options, input=data, text=False).stdout
        return printed.decode().strip().partition(".")[0]


class Classic(Driver):
    scheduler = "gridengine"
    label, spool = "gridengine-classic", "classic"
    config = FAST_QUEUE
    gaps = ("memory-estimated",)
    time_request = "-l h_rt=[0-9:]+"
    task_variable = "SGE_TASK_ID"

    def __init__(self):
        self.cluster = Cell(self.spool)

    def submit(self, request):
        options = [
            *("-V", "-N", request.name, "-l", f"h_rt={request.seconds},h_vmem={request.memory_mib}M"),
            *(("-pe", "smp", request.cpus) if request.cpus > 1 else ()),
            *(("-t", f"1-{request.tasks}") if request.tasks else ()),
        ]
        variables = [f"{name}={value}" for name, value in request.variables.items()]
        return self.cluster.submit(request.script, *options, variables=variables)

    def delete(self, job):
        self.cluster.user("qdel", job)

    def task(self, job, index):
        return f"{job}.{index}"


class BerkeleyDb(Classic):
    label, spool = "gridengine-berkeleydb", "berkeleydb"


DRIVERS = [Classic, BerkeleyDb]
