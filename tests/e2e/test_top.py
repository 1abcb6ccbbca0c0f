"""jobtrail top on a terminal."""

import fcntl
import os
import pty
import select
import signal
import subprocess
import termios

import pytest

from cli_output import JOBTRAIL, read_csv
from harness import CLEAN_ENV, Store, wait_for

LEAVE = b"\033[?25h\033[?1049l"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """It has a running job."""
    store = Store(tmp_path_factory.mktemp("top") / "data")
    command = [JOBTRAIL, "--data", store.path, "run", "--name", "waiting", "cat"]
    with subprocess.Popen(command, env=CLEAN_ENV, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL):
        wait_for(lambda: "waiting" in store.cli("top", check=False).stdout, "the job to show")
        yield store


class Session:
    def __init__(self, store, *arguments):
        self.controller, self.terminal = pty.openpty()
        self.settings = termios.tcgetattr(self.terminal)
        self.output = b""
        self.process = subprocess.Popen(
            [JOBTRAIL, "--data", store.path, "top", *arguments],
            env={**CLEAN_ENV, "TERM": "xterm"},
            stdin=self.terminal,
            stdout=self.terminal,
            stderr=self.terminal,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    def expect(self, text):
        """Waits for the text, and forgets all up to its end."""

        def arrived():
            while text not in self.output and select.select([self.controller], [], [], 0)[0]:
                self.output += os.read(self.controller, 65536)
            return text in self.output

        wait_for(arrived, repr(text))
        self.output = self.output.split(text, 1)[1]

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.process.kill()
        self.process.wait()
        os.close(self.controller)
        os.close(self.terminal)


@pytest.mark.parametrize(("key", "status"), [(b"q", 0), (b"\x03", -signal.SIGINT)])
def test_it_refreshes_sorts_by_key_and_restores_the_terminal(store, key, status):
    with Session(store, "--interval", "100ms") as session:
        for text in (b"by cpu", b"waiting", b"by cpu"):
            session.expect(text)
        assert termios.tcgetattr(session.terminal) != session.settings
        os.write(session.controller, b"m")
        session.expect(b"by memory")
        os.write(session.controller, key)
        session.expect(LEAVE)
        assert session.process.wait(timeout=60) == status
        assert termios.tcgetattr(session.terminal) == session.settings


def test_an_error_comes_after_the_terminal_is_restored(store):
    with Session(store, "--sort", "size") as session:
        session.expect(LEAVE)
        session.expect(b"choose from cpu")
        assert session.process.wait(timeout=60) == 2


def test_it_prints_once_when_told_or_as_data(store):
    with Session(store, "--once") as session:
        session.expect(b"waiting")
        assert session.process.wait(timeout=60) == 0
    assert [job["name"] for job in read_csv(store, "top")] == ["waiting"]
    assert store.ask("top", "--name", "other") == []
