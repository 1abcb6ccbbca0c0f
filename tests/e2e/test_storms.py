"""Jobs that do one thing to excess, each beside a bystander whose record must stay whole. FULL_STORMS=1 gives
them their full size, and pytest's -s shows what each took of the agent."""

import base64
import os
import re
from pathlib import Path

import pytest

from conftest import need, need_programs
from failing_cluster import is_recorded
from harness import Cluster, wait_for
from recorded import FAST_QUEUE, MIB, executable, gaps, processes_of, runs, submit

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("storms")]

FULL = os.environ.get("FULL_STORMS") == "1"
SIZES = {
    "forks": (2700, 200_000),
    "crowd": (600, 5000),
    "arguments": (40, 2500),
    "flood": (300, 4000),
    "threads": (2000, 8000),
    "files": (6000, 1_000_000),
    "paths": (20, 300),
}
MOST_GROWTH_BYTES = 150 * MIB
PATIENCE_SECONDS = 1800 if FULL else 300

# The budget would spare the agent most of a storm, and the bystander's figures could become estimates.
CONFIG = FAST_QUEUE + "[capture]\nbudget = none\n"
BYSTANDER = """
act await=now
MARK=mine spawn 20 /bin/true one two >/dev/null
io open=result times=5 write=1000
cat absent.input
act touch=done await=leave exit=3"""


class Site:
    def __init__(self, slurm):
        self.slurm, self.agent = slurm, slurm.agent(config=CONFIG)
        self.store = self.agent.store
        self.scratch = slurm.directory / "scratch"
        slurm.root("sh", "-c", f"mkdir {self.scratch} && mount -t tmpfs -o nr_inodes=2m tmpfs {self.scratch}")
        self.idle_bytes = self.memory_bytes("VmRSS")

    def memory_bytes(self, name):
        return (
            int(re.search(rf"{name}:\s+(\d+)", Path(f"/proc/{self.agent.pid}/status").read_text())[1]) * 1024
        )

    def start(self, kind):
        """The storm waits for `break`, and the bystander for `now`. A storm that gathers processes or threads
        keeps them until `disperse`."""
        self.kind, self.size = kind, SIZES[kind][FULL]
        self.home, self.work = self.slurm.home / kind, self.scratch / kind
        self.slurm.user("scancel", "--user=alice")  # those of a test that failed would keep the node
        self.slurm.user("mkdir", self.home, self.work)
        Path(f"/proc/{self.agent.pid}/clear_refs").write_text("5")
        storm = f"act await=break; cd {self.work}; storm {kind} {self.size} && : >{self.home}/over"
        self.storm = submit(self.slurm, storm, f"--chdir={self.home}", "--mem=1800M")
        self.bystander = submit(self.slurm, BYSTANDER, f"--chdir={self.home}", "--mem=100M")
        for job in (self.storm, self.bystander):
            self.store.wait(job, lambda shown: runs(shown).get("act"), "to be seen", timeout=PATIENCE_SECONDS)

    def mark(self, name):
        (self.home / name).touch()

    def await_marks(self, *names):
        wait_for(lambda: all((self.home / name).exists() for name in names), names, timeout=PATIENCE_SECONDS)

    def await_gathering(self):
        wait_for(
            lambda: self.slurm.root("find", self.work, "-name", "gathered").stdout,
            "the gathering",
            PATIENCE_SECONDS,
        )

    def finish(self):
        """Checks what holds for all storms, and returns the storm's record."""
        self.slurm.user("touch", self.work / "disperse")
        self.await_marks("over", "done")
        self.mark("leave")
        self.store.wait(self.storm, is_recorded, "to be stored", timeout=PATIENCE_SECONDS)
        shown = self.store.wait_recorded(self.storm)
        self.check_bystander(self.store.wait_recorded(self.bystander))
        growth = self.memory_bytes("VmHWM") - self.idle_bytes
        print(
            f"{self.kind} {self.size}: the agent grew by {growth / MIB:.0f} MiB at most; gaps {gaps(shown)}"
        )
        assert growth < MOST_GROWTH_BYTES
        assert shown["state"] == "completed"
        return shown

    def check_bystander(self, shown):
        store, job = self.store, self.bystander
        assert gaps(shown) == {}
        assert runs(shown) == {"dash": 1, "act": 2, "spawn": 1, "true": 20, "io": 1, "cat": 1}
        assert any("libc.so" in path for path in executable(shown, "cat")["libraries"])
        processes = processes_of(store, job)
        assert [process["exit_code"] for process in processes] == [3] + [0] * 23 + [1, 3]
        assert [process["arguments"] for process in processes].count(["/bin/true", "one", "two"]) == 20
        assert store.ask("env", job, "--executable", "spawn")["MARK"] == "mine"
        [result] = [row for row in store.ask("files", job) if row["path"] == f"{self.home}/result"]
        assert (result["write_bytes"], result["writes"]) == (5000, 5)
        assert f"{self.home}/absent.input" in [row["path"] for row in store.ask("files", job, "--failed")]
        assert "absent.input: No such file" in store.ask("why", job)["error_outputs"][0]["tail"]
        assert store.ask("metrics", job)[-1]["cpu_seconds"] == pytest.approx(shown["used"]["cpu_seconds"])

    def weather(self, kind):
        self.start(kind)
        self.mark("break")
        self.mark("now")
        return self.finish()


@pytest.fixture(scope="module")
def site():
    need(os.geteuid() == 0 and os.path.exists("/sys/kernel/btf/vmlinux"), "root and a kernel with BTF")
    need_programs("slurmctld", "slurmd", "munged", "ip")
    with Cluster() as slurm:
        yield Site(slurm)


def test_a_fork_storm_is_counted_and_its_first_processes_kept(site):
    shown = site.weather("forks")
    lacking = gaps(shown)
    kept = len(site.store.ask("procs", site.storm))
    assert 0 < kept <= 2500
    assert kept + lacking.get("processes-not-kept", 0) + lacking.get("events-lost", 0) > site.size


def test_a_crowd_with_long_arguments_leaves_room_for_the_failed_calls_of_others(site):
    site.start("crowd")
    site.mark("break")
    site.await_gathering()
    site.mark("now")
    site.await_marks("done")
    lacking = gaps(site.finish())
    assert lacking["arguments-cut"] + lacking.get("events-lost", 0) >= site.size
    assert lacking["file-calls-missed"] > 0 and lacking["software-cut"] > 0


def test_the_longest_arguments_and_environments_are_cut(site):
    shown = site.weather("arguments")
    lacking = gaps(shown)
    assert lacking["arguments-cut"] + lacking.get("events-lost", 0) >= site.size
    assert lacking["environments-not-kept"] > 0
    assert (
        lacking["environment-cut"] + lacking["environments-not-kept"] + lacking.get("events-lost", 0)
        >= site.size
    )


def test_a_storm_that_fills_the_ring_leaves_room_for_others(site):
    site.start("flood")
    with site.agent.paused():
        site.mark("break")
        site.await_marks("over")
        site.mark("now")
        site.await_marks("done")
    shown = site.finish()
    assert gaps(shown)["events-lost"] >= site.size - sum(runs(shown).values()) > 0


def test_thousands_of_threads_are_one_process(site):
    site.start("threads")
    site.mark("break")
    site.mark("now")
    site.await_gathering()
    wait_for(
        lambda: site.size + 2 in [sample["threads"] for sample in site.store.ask("metrics", site.storm)],
        "a sample of all threads",
    )
    shown = site.finish()
    assert runs(shown)["storm"] == 1 and set(gaps(shown)) <= {"events-lost"}


def test_files_with_any_bytes_in_their_names_add_up_to_their_mount(site):
    shown = site.weather("files")
    [mount] = [
        row for row in site.store.ask("files", site.storm, "--by=mount") if row["path"] == str(site.scratch)
    ]
    assert (mount["write_bytes"], mount["writes"]) == (site.size, site.size)
    files = site.store.ask("files", site.storm, "--limit=0")
    assert len(files) < 3000 and {"files-not-kept", "files-unnamed"} & set(gaps(shown))
    path = next(base64.b64decode(row["path_base64"]) for row in files if "path_base64" in row)
    site.slurm.root("test", "-f", path)


def test_paths_beyond_path_max_are_cut(site):
    shown = site.weather("paths")
    processes = [process for process in site.store.ask("procs", site.storm) if "fail" in process["arguments"]]
    paths = [base64.b64decode(process["executable_base64"]) for process in processes]
    whole = [path for path in paths if path.startswith(bytes(site.work))]
    site.slurm.root("test", "-f", whole[0])
    assert max(map(len, paths)) < 4096
    assert gaps(shown)["arguments-cut"] >= len(paths) - len(whole) > 0
