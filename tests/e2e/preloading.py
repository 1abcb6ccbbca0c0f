"""What the tests of the preload library, the Python hook and their module share."""

import os
import struct
from collections import namedtuple

import harness
from test_run import Laptop

LIBRARY = "lib/jobtrail/libjobtrail-preload.so"
HOOK = "lib/jobtrail/python"
NOBODY_UID = 65534

OPEN, MAP, START = 1, 2, 3
MARK = 0x32FE65746F6EFF4A
HEAD = struct.Struct("29q")
Note = namedtuple("Note", "kind pid parts")


def ordinary_user(directory):
    """One with an account, which Apptainer insists on."""
    if os.geteuid() != 0:
        return Laptop(directory, [])
    os.chown(directory, NOBODY_UID, NOBODY_UID)
    return Laptop(directory, harness.as_uid(NOBODY_UID))


class Drop:
    """A drop directory that nobody empties, and an ordinary user's commands that write to it."""

    def __init__(self, directory):
        self.directory = directory
        self.user = ordinary_user(directory)
        self.prefix = self.user.words[: self.user.words.index(self.user.bin / "jobtrail")]
        self.path = directory / "drop"
        self.path.mkdir()
        self.path.chmod(0o1777)
        (self.path / "endings").symlink_to(" .py ")
        self.file = self.path / str(directory.stat().st_uid)

    def run(self, *command, **variables):
        words = [f"{name}={value}" for name, value in {"JOBTRAIL_DROP": self.path, **variables}.items()]
        return harness.run(*self.prefix, "env", *words, *command, check=False, **self.user.options)

    def preloaded(self, *command, **variables):
        return self.run(*command, LD_PRELOAD=self.directory / LIBRARY, **variables)

    def notes(self):
        data, at = self.file.read_bytes(), 0
        while at < len(data):
            head, parts = HEAD.unpack_from(data, at), []
            at += HEAD.size
            for size in head[4:10]:
                parts.append(data[at:][:size])
                at += size
            assert (head[0], *struct.unpack_from("q", data, at)) == (MARK, ~MARK)
            at += 8
            yield Note(head[1], head[2], parts)


def ends(processes, name):
    """How each run of that program ended."""
    found = [process for process in processes if process["executable"].endswith(f"/{name}")]
    return [(process["exit_code"], process["signal"]) for process in found if not process["forked"]]


def packages(shown):
    return {(package["language"], package["name"]): package["version"] for package in shown["packages"]}


def missed(shown):
    [gap] = [gap for gap in shown["gaps"] if gap["cause"] == "short-processes-missed"]
    return gap["detail"]
