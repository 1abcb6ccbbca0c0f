"""A made-up /sys, /proc and /dev for `root` in [counters], and a stand-in NVML."""

import json
import os
import shutil
import stat
from pathlib import Path

import harness

GIB = 2**30
LOCAL_MAJOR = 240  # no driver has it


class FakeNode:
    def __init__(self, root):
        self.root = root
        self.config = f"[counters]\nroot = {root}\n"

    def write(self, name, content):
        """Readers see the old content or the new."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.root / "draft"
        draft.write_text(f"{content}\n")
        draft.rename(path)


class GpuNode(FakeNode):
    """Its GPUs are GPU-a and GPU-b, whose minor numbers run against their indexes."""

    def __init__(self, root, version=3):
        super().__init__(root)
        self.write("proc/driver/nvidia/version", "stand-in")
        self.write("dev/nvidiactl", "")
        self.write("opened", "")
        (root / "opened").chmod(0o666)
        shutil.copy(harness.BUILD / "tests" / f"libnvml-v{version}.so", root / "libnvml.so")
        self.config += f"[gpu]\nlibrary = {root}/libnvml.so\n"
        self.gpus = [
            {"uuid": "GPU-a", "minor": 1, "percent": 80, "power": 250000, "energy": 5000000},
            {"uuid": "GPU-b", "minor": 0, "percent": 3, "power": 60000, "energy": 7000000},
        ]
        self.lines = ()
        self.script()

    def make_devices(self):
        for minor in (0, 1):
            os.mknod(self.root / f"dev/nvidia{minor}", stat.S_IFCHR | 0o600, os.makedev(LOCAL_MAJOR, minor))

    def script(self, *lines):
        """Takes the lines beside those of `gpus`; see nvml/stand_in.c."""
        self.lines = lines
        figures = [{"capacity": 80 * GIB, "memory": 9 * GIB, **gpu} for gpu in self.gpus]
        words = [" ".join(f"{key}={value}" for key, value in gpu.items()) for gpu in figures]
        self.write("script", "\n".join([*(f"gpu {i} {text}" for i, text in enumerate(words)), *lines]))

    def change(self, index, **figures):
        self.gpus[index].update(figures)
        self.script(*self.lines)

    @property
    def openings(self):
        return len((self.root / "opened").read_text().split())

    def helpers(self, name):
        """The pids of its keepers (jobtrail-gpu) or workers (jobtrail-nvml)."""
        found = harness.run("pgrep", "-f", f"/jobtrail-gpu {self.root} ", check=False).stdout.split()
        return [int(pid) for pid in found if read_name(pid) == name]


def read_name(pid):
    try:
        return Path(f"/proc/{pid}/comm").read_text().strip()
    except OSError:
        return None


def series(store, job, source, subject=None):
    result = store.cli("--json", "metrics", job, "--source", source, check=False)
    return [row for row in json.loads(result.stdout or "[]") if subject in (None, row["subject"])]


def wait_latest(store, job, source, subject, **figures):
    """Waits until the series' latest sample has those figures, and returns it."""
    rows = []

    def matches():
        rows[:] = series(store, job, source, subject)[-1:]
        return rows and figures.items() <= rows[0].items()

    try:
        harness.wait_for(matches, f"{subject} of job {job} to have {figures}", timeout=30)
    except AssertionError:
        print("the latest was", rows)
        raise
    return rows[0]
