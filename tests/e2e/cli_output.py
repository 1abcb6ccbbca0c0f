"""Reads the command line's output as a terminal or a spreadsheet would."""

import csv
import fcntl
import io
import os
import pty
import struct
import subprocess
import termios
from contextlib import suppress

from harness import BUILD, CLEAN_ENV

JOBTRAIL = BUILD / "bin" / "jobtrail"


def on_terminal(store, *arguments, columns=80, env=None):
    """What the command writes to a terminal of that width."""
    controller, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    with subprocess.Popen([JOBTRAIL, "--data", store.path, *arguments], stdout=terminal,
                          env={**CLEAN_ENV, **(env or {})}) as process:
        os.close(terminal)
        output = b""
        # Once the command has gone, a read fails with EIO.
        with open(controller, "rb", buffering=0) as reader, suppress(OSError):
            while chunk := reader.read(65536):
                output += chunk
    assert process.returncode == 0
    return output.decode().replace("\r\n", "\n")


def read_csv(store, *arguments):
    output = store.cli("--csv", *arguments, text=False).stdout.decode()
    assert output.endswith("\r\n")
    return list(csv.DictReader(io.StringIO(output, newline=""), strict=True))
