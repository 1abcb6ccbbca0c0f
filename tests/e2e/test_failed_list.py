"""The list from which scripts/test takes the tests to run again."""

import sys

from harness import ROOT, run

TESTS = """
import pytest

@pytest.mark.xdist_group("together")
@pytest.mark.parametrize("text", ["a@b c"])
def test_grouped(text): assert False
def test_alone(): assert False
def test_broken(absent): pass
def test_sound(): pass
"""


def test_it_has_the_failures_of_every_worker(tmp_path):
    (tmp_path / "test_some.py").write_text(TESTS)
    listed = tmp_path / "failed"
    env = {"JOBTRAIL_FAILED_TESTS": str(listed), "PYTHONPATH": str(ROOT / "tests" / "e2e")}
    command = [sys.executable, "-m", "pytest", "-p", "conftest", "-n", "2", "--dist", "loadgroup"]
    assert run(*command, cwd=tmp_path, env=env, check=False).returncode == 1
    names = ["test_alone", "test_broken", "test_grouped[a@b c]"]
    assert listed.read_text().splitlines() == [f"test_some.py::{name}" for name in names]
