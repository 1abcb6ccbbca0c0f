"""Runs the tests marked both_cgroup_versions again under Debian's kernel in QEMU."""

import os
import re
import sys
from pathlib import Path

import pytest

import harness
from conftest import need_programs

MARKS = ["both_cgroup_versions", *(["cgroup_v2_on_request"] if os.environ.get("ALL_IN_QEMU") == "1" else [])]
MARK = re.compile("|".join(rf"mark\.{name}" for name in MARKS))


@pytest.mark.slow
def test_on_cgroup_v2(root):
    need_programs("qemu-system-x86_64", "slurmctld", "depmod", "cpio")
    # Collecting the other files would be slow there.
    files = [path for path in Path(__file__).parent.glob("test_*.py") if MARK.search(path.read_text())]
    inside = 'test -e /sys/fs/cgroup/cgroup.controllers && exec "$@"'
    result = harness.run(
        harness.TESTBED / "in-vm",
        "sh",
        "-c",
        inside,
        "sh",
        "env",
        "CI=true",
        f"JOBTRAIL_BUILD={harness.BUILD}",
        sys.executable,
        "-m",
        "pytest",
        "-m",
        " or ".join(MARKS),
        "--durations=0",
        *sorted(files),
        cwd=harness.ROOT,
        timeout=1000,
        env={"IN_VM_MEM": "2G", "IN_VM_TIMEOUT": "900", "HOME": str(Path.home())},
    )
    print(result.stdout)
    assert re.search(r"\d+ passed", result.stdout)
