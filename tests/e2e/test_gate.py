"""Which failures scripts/test forgives."""

import sys

import pytest

from harness import ROOT, run

FAILS_ONCE = """
import pathlib, pytest

def fail_once(name):
    has_failed = pathlib.Path(name).exists()
    pathlib.Path(name).touch()
    assert has_failed

@pytest.mark.xdist_group("together")
@pytest.mark.parametrize("text", ["a@b c"])
def test_grouped(text): fail_once("grouped")
@pytest.mark.parametrize("number", range({}))
def test_alone(number): fail_once(str(number))
def test_sound(): pass
"""


def run_gate(directory, tests, *options):
    (directory / "pytest.ini").write_text("[pytest]\n")
    (directory / "test_some.py").write_text(tests)
    gate = ROOT / "tests" / "e2e" / "gate.py"
    return run(sys.executable, gate, directory, *options, cwd=directory, check=False).returncode


def test_a_few_that_pass_by_themselves_are_named(tmp_path):
    assert run_gate(tmp_path, FAILS_ONCE.format(2), "-n", "2", "--dist", "loadgroup") == 0
    names = ["test_alone[0]", "test_alone[1]", "test_grouped[a@b c]"]
    assert (tmp_path / "unsteady").read_text().splitlines() == [f"test_some.py::{name}" for name in names]


@pytest.mark.parametrize(
    "tests",
    [FAILS_ONCE.format(3), "def test_wrong(): assert False", "def ("],
    ids=["many", "twice", "unread"],
)
def test_other_failures_stand(tmp_path, tests):
    assert run_gate(tmp_path, tests) != 0
    assert not (tmp_path / "unsteady").exists()
