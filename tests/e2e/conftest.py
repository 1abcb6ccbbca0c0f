import os
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

import harness


def need(available, what):
    """Skips the test where this machine lacks something. With CI=true, that is a failure."""
    if available:
        return
    if os.environ.get("CI") == "true":
        pytest.fail(f"needs {what}, and CI may skip nothing")
    pytest.skip(f"needs {what}")


def need_programs(*names):
    for name in names:
        need(shutil.which(name, path=harness.CLEAN_ENV["PATH"]), f"the program {name}")


@pytest.fixture
def root():
    need(os.geteuid() == 0, "root")


@pytest.fixture
def bpf(root):
    need(Path("/sys/kernel/btf/vmlinux").exists(), "a kernel with BTF")


@pytest.fixture
def public_path():
    """Like tmp_path, but other users can enter it."""
    with tempfile.TemporaryDirectory(prefix="jobtrail-test.") as name:
        os.chmod(name, 0o755)
        yield Path(name).resolve()


@pytest.fixture
def start_slurm(root):
    """Gives a function that starts a harness.Cluster for the length of the test."""
    need_programs("slurmctld", "slurmd", "munged", "ip")
    with ExitStack() as clusters:
        yield lambda **options: clusters.enter_context(harness.Cluster(**options))


@pytest.fixture
def slurm(start_slurm):
    return start_slurm()


@pytest.fixture
def apptainer():
    """The path of the program: the machine's own, or the one from scripts/install-apptainer."""
    path = shutil.which("apptainer", path=harness.CLEAN_ENV["PATH"] + ":/opt/jobtrail-tests/apptainer/bin")
    need(path, "the program apptainer")
    return Path(path)
