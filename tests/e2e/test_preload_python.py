"""The Python hook. JOBTRAIL_TEST_PYTHONS names more interpreters, between colons."""

import os
import re
import signal

import pytest

from preloading import HOOK, LIBRARY, MAP, OPEN, Drop

PYTHONS = ["/usr/bin/python3", *filter(None, os.environ.get("JOBTRAIL_TEST_PYTHONS", "").split(":"))]
STATE = """
import sys
print(sys.path)
print(sorted(sys.path_importer_cache))
print(sorted(name for name in sys.modules if sys.modules[name]))
print(getattr(sys.modules.get("sitecustomize"), "__file__", "").rstrip("c"))
import broken
"""

pytestmark = pytest.mark.parametrize("python", PYTHONS)


@pytest.fixture
def drop(public_path):
    (public_path / "own" / "kit").mkdir(parents=True)
    for name in ("kit/__init__.py", "lone.py", "unused.py"):
        (public_path / "own" / name).touch()
    (public_path / "own" / "broken.py").write_text("import kit\nimport absent\n")
    return Drop(public_path)


def hooked(drop, *command, **variables):
    return drop.run(*command, PYTHONPATH=f"{drop.directory / HOOK}:{drop.directory / 'own'}", **variables)


@pytest.mark.parametrize("own_hook", [None, "print('mine')", "import absent", "1 / 0"])
@pytest.mark.parametrize("collected", [True, False])
def test_nothing_visible_changes(drop, python, own_hook, collected):
    if own_hook:
        (drop.directory / "own" / "sitecustomize.py").write_text(own_hook + "\n")
    if not collected:
        (drop.path / "endings").unlink()
    bare = drop.run(python, "-B", "-c", STATE, PYTHONPATH=drop.directory / "own")
    result = hooked(drop, python, "-B", "-c", STATE)
    assert re.search("No module named '?absent", bare.stderr)
    assert (result.returncode, result.stdout, result.stderr) == (bare.returncode, bare.stdout, bare.stderr)
    assert drop.file.exists() == collected


@pytest.mark.parametrize("with_library", [False, True])
def test_a_killed_process_has_reported_its_imports(drop, python, with_library):
    code = """
import os, sys, pkgutil, kit, mmap, _ctypes
list(pkgutil.iter_modules(["own"]))
sys.stdout.write("%d %s" % (os.getpid(), os.path.realpath(_ctypes.__file__)))
sys.stdout.flush()
import lone
os.kill(os.getpid(), 9)"""
    library = drop.directory / LIBRARY if with_library else ""
    result = hooked(drop, python, "-B", "-c", code, LD_PRELOAD=library)
    assert result.returncode == -signal.SIGKILL
    pid, extension = result.stdout.split()
    seen = [(note.kind, note.pid, note.parts[0].rstrip(b"\0").decode()) for note in drop.notes()]
    own = f"{drop.directory}/own"
    assert {entry for entry in seen if entry[2].startswith(own)} == {
        (OPEN, int(pid), f"{own}/kit/__init__.py"),
        (OPEN, int(pid), f"{own}/lone.py"),
    }
    assert (MAP, int(pid), extension) in seen


def test_a_limit_on_file_sizes_raises_no_signal(drop, python):
    code = "import signal; signal.signal(signal.SIGXFSZ, signal.SIG_DFL); import json, decimal, kit"
    assert hooked(drop, "sh", "-c", 'ulimit -f 1; exec "$@"', "sh", python, "-B", "-c", code).returncode == 0
