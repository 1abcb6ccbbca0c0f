"""What the daemons tell a service manager through NOTIFY_SOCKET."""

import os
import signal
import socket
import time
import uuid

import pytest

from harness import Agent
from servers import Server


class Supervisor:
    def __init__(self, name):
        self.env = {"NOTIFY_SOCKET": name}
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind("\0" + name[1:] if name.startswith("@") else name)
        self.socket.settimeout(60)

    def hear(self):
        return dict(line.split("=", 1) for line in self.socket.recv(4096).decode().splitlines())


@pytest.fixture(params=["path", "abstract"])
def supervisor(request, public_path):
    supervisor = Supervisor(f"{public_path}/notify" if request.param == "path" else f"@{uuid.uuid4()}")
    with supervisor.socket:
        yield supervisor


@pytest.mark.parametrize("program", [Agent, Server])
def test_a_daemon_says_that_it_is_ready_that_it_reloads_and_that_it_stops(program, supervisor, tmp_path):
    with program(tmp_path / "data", config="", env=supervisor.env) as daemon:
        ready = supervisor.hear()
        assert ready["READY"] == "1" and ready["STATUS"].startswith(f"keeping records in {tmp_path}/data")
        for config, remark in [("", ""), ("nonsense", "; the reload is refused")]:
            (tmp_path / "data.conf").write_text(config)
            asked_us = time.monotonic_ns() // 1000
            os.kill(daemon.pid, signal.SIGHUP)
            reloading, done = supervisor.hear(), supervisor.hear()
            assert reloading["RELOADING"] == "1" and int(reloading["MONOTONIC_USEC"]) >= asked_us
            assert done["READY"] == "1" and done["STATUS"].partition(",")[0] == ready["STATUS"] + remark
        assert daemon.stop() == 0
        assert supervisor.hear()["STOPPING"] == "1"


def test_a_socket_that_nobody_reads_is_logged_and_stops_nothing(tmp_path):
    with Agent(tmp_path / "data", env={"NOTIFY_SOCKET": f"{tmp_path}/none"}) as agent:
        assert agent.stop() == 0
    assert f"cannot tell the service manager READY=1 at {tmp_path}/none: No such file" in agent.log
