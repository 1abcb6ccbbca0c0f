"""What the tests of links share: a small project with a module's libraries, and the wrapper."""

import json
import re
import shutil
from pathlib import Path

import harness

WRAPPER = harness.BUILD / "libexec" / "jobtrail"
SYSTEM_PATH = harness.CLEAN_ENV["PATH"]
MODULES = "gcc/12:solver/2.1"

SOURCES = {
    "solve.c": "int solve(void) { return 1; }\nint solve_unused(void) { return 2; }\n",
    "mesh.c": "int mesh(void) { return 2; }\n",
    "spare.c": "int mesh_unused(void) { return 3; }\n",
    "main.c": '#include <stdio.h>\nint solve(void), mesh(void);\n'
              'int main(void) { printf("%d\\n", solve() + mesh()); }\n',
    "empty.c": "int main(void) { return 0; }\n",
}
MAKE = """
gcc -fPIC -c *.c
mkdir lib
gcc -shared -Wl,-soname,libsolve.so.2 -o lib/libsolve.so.2.1 solve.o
ln -s libsolve.so.2.1 lib/libsolve.so.2
ln -s libsolve.so.2 lib/libsolve.so
ar rc lib/libsolve.a solve.o
ar rc lib/libmesh.a mesh.o spare.o
"""


def make_project(directory):
    """Sources and objects, with libsolve (shared and static) and libmesh (static) in lib."""
    directory.mkdir(exist_ok=True)
    for name, text in SOURCES.items():
        (directory / name).write_text(text)
    harness.run("sh", "-ec", MAKE, cwd=directory)
    return directory


def libraries_of(project):
    return [f"-L{project}/lib", f"-Wl,-rpath,{project}/lib", "-lsolve", "-lmesh"]


def copy_wrapper(directory):
    return Path(shutil.copytree(WRAPPER, directory, symlinks=True))


def build_id(path):
    """As binutils reads it."""
    found = re.findall(r"Build ID: (\w+)", harness.run("readelf", "-n", path).stdout)
    assert len(found) <= 1
    return found[0] if found else None


def inspect(path):
    command = [harness.BUILD / "bin" / "jobtrail", "inspect", "--json", path]
    return json.loads(harness.run(*command, env={"JOBTRAIL_DATA": "/nonexistent"}).stdout)


def dropped(directory, count=1):
    """The wrapper's records, for which it does not wait on a busy machine."""
    harness.wait_for(lambda: len(list(directory.glob("*.jsonl"))) >= count, "the wrapper's records")
    return [json.loads(path.read_text()) for path in directory.glob("*.jsonl")]


class Site:
    """A directory to build in, with the wrapper and a drop directory."""

    def __init__(self, directory, wrapper=WRAPPER):
        self.directory = directory
        self.drop = directory / "drop"
        self.drop.mkdir()
        self.drop.chmod(0o1733)
        self.env = {"PATH": f"{wrapper}:{SYSTEM_PATH}", "JOBTRAIL_LINKS": str(self.drop),
                    "LOADEDMODULES": MODULES}

    def bare(self, *command, **options):
        return harness.run(*command, cwd=self.directory, **options)

    def wrapped(self, *command, env=None, **options):
        return self.bare(*command, env={**self.env, **(env or {})}, **options)

    def record(self, *command, **options):
        self.wrapped(*command, **options)
        [link] = dropped(self.drop)
        return link
