"""Shared storage that a test can make slow, fail or hang: programs/slow_fs.c, mounted inside a cluster."""

import os
import signal
import subprocess
from contextlib import contextmanager, suppress

from harness import CLEAN_ENV, children_of


class SlowMount:
    """Its files are `path / "data..."`. It counts as storage of the type ceph."""

    def __init__(self, cluster, name="shared"):
        self.cluster = cluster
        self.path = cluster.directory / name
        self.path.mkdir(exist_ok=True)
        command = [*cluster.prefix, cluster.bin / "slow_fs", self.path]
        self.process = subprocess.Popen(command, env=CLEAN_ENV, stdout=subprocess.PIPE)
        assert self.process.stdout.readline(), "slow_fs could not mount"
        [self.pid] = children_of(self.process.pid)

    def set(self, setting, value):
        """`delay` is the milliseconds that each request takes, and `error` the errno of absent names."""
        self.cluster.root("test", "!", "-e", self.path / f"{setting}={value}")

    @contextmanager
    def hung(self):
        os.kill(self.pid, signal.SIGSTOP)
        try:
            yield
        finally:
            for pid in (self.pid, self.process.pid):
                os.kill(pid, signal.SIGCONT)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.cluster.root("umount", "--lazy", "--no-canonicalize", self.path, check=False)
        self.process.send_signal(signal.SIGCONT)
        if self.process.poll() is None:
            with suppress(ProcessLookupError):  # it ends by itself once it is unmounted
                os.kill(self.pid, signal.SIGKILL)
        self.process.communicate()
