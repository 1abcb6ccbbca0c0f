"""`jobtrail web` for a store on this host."""

import json
import os
import pty
import signal
import subprocess
from contextlib import contextmanager

import pytest

from harness import BUILD, CLEAN_ENV, run, wait_for
from visitors import SESSION, Visitor, fetch

JOBTRAIL = BUILD / "bin" / "jobtrail"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    directory = tmp_path_factory.mktemp("web") / "data"
    run(JOBTRAIL, "--data", directory, "run", "--", "true")
    return directory


@contextmanager
def serving(data, output, *options, stdin=subprocess.DEVNULL):
    """Gives the process, and a function that waits for its Nth link."""

    def link(number):
        wait_for(lambda: output.read_text().count("\n") >= number or process.poll() is not None, "a link")
        return output.read_text().splitlines()[number - 1]

    command = [JOBTRAIL, "--data", data, "web", *options]
    with output.open("w") as file:
        process = subprocess.Popen(
            command, env=CLEAN_ENV, stdin=stdin, stdout=file, stderr=subprocess.PIPE, text=True
        )
    try:
        yield process, link
    finally:
        process.terminate()
        process.log = process.communicate(timeout=60)[1]
    assert process.returncode == 0, process.log


def test_it_shows_what_the_command_line_does_to_the_holder_of_its_link(data, tmp_path):
    with serving(data, tmp_path / "first") as (process, link):
        visitor = Visitor(link(1))
        host, port = visitor.address.split(":")
        assert host == "127.0.0.1" and visitor.request("/").status == 200
        for path in ("/api/v1/jobs", "/api/v1/jobs/1", SESSION, "/api/v1/status"):
            assert visitor.request(path).status == fetch(visitor.address, path).status == 401
        visitor.sign_in()
        assert visitor.begin().status == 401
        shown = json.loads(run(JOBTRAIL, "--data", data, "show", "1", "--json").stdout)
        assert visitor.request("/api/v1/jobs/1").json == shown
        session = visitor.request(SESSION).json
        assert (session["user"], session["clusters"], session["administrator"]) == (
            shown["user"],
            ["local"],
            True,
        )
        assert visitor.request("/api/v1/status").json == {"agents": None, "sinks": None}
        assert visitor.request(SESSION, {"Host": f"rebound.example:{port}"}).status == 403
        assert visitor.request(f"{SESSION}/link").status == 404

        with serving(data, tmp_path / "second", "--listen", "127.0.0.2:0") as (_, other_link):
            other = Visitor(other_link(1))
            assert other.address.startswith("127.0.0.2:") and other.base != visitor.base
            assert other.request(SESSION, {"Cookie": visitor.cookie}).status == 401
    assert f"ssh -N -L {port}:127.0.0.1:{port} " in process.log and visitor.secret not in process.log


def test_enter_or_a_signal_prints_another_link(data, tmp_path):
    keyboard, terminal = pty.openpty()
    with serving(data, tmp_path / "links", stdin=terminal) as (process, link):
        link(1)
        os.write(keyboard, b"\n")
        link(2)
        process.send_signal(signal.SIGUSR1)
        assert [Visitor(link(number)).sign_in().jobs() for number in (1, 2, 3)] == [{"local/1"}] * 3
    os.close(keyboard)
    os.close(terminal)


def test_a_wrong_call_names_its_cure(data, tmp_path):
    for words, status, cause in (
        (["--data", data, "--listen", "0.0.0.0:0"], 2, "tunnel with ssh"),
        (["--data", data, "--listen", "7788"], 2, "write HOST:PORT"),
        (["--data", data, "12"], 2, "unexpected argument"),
        (["--data", tmp_path], 1, "no store"),
        (["--server", f"unix:{tmp_path}/socket", "--listen", "127.0.0.1:0"], 2, "leave --listen out"),
    ):
        result = run(JOBTRAIL, "web", *words, check=False, timeout=60)
        assert (result.returncode, result.stdout) == (status, "") and cause in result.stderr


def test_the_command_line_starts_without_the_servers_libraries():
    needed = run("readelf", "--dynamic", JOBTRAIL).stdout
    assert "libglib" in needed and "microhttpd" not in needed and "munge" not in needed
