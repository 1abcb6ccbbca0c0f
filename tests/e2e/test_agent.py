"""The agent's options, configuration, start and stop."""

import os
import signal
import stat
from contextlib import suppress
from pathlib import Path

import pytest

import harness
from recorded import FAST_QUEUE, submit
from slow_mount import SlowMount

AGENT = harness.BUILD / "bin" / "jobtrail-agent"


def refusal(*arguments):
    result = harness.run(AGENT, *arguments, check=False, timeout=30)
    assert result.stderr.count("\n") == 1, result.stderr
    return result.returncode, result.stderr


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["--dta", "x"], "--dta"),
        (["--data"], "--data"),
        (["--node="], "--node is empty"),
        (["start"], 'unexpected argument "start"'),
    ],
)
def test_a_wrong_call_gets_one_line(arguments, message):
    status, line = refusal(*arguments)
    assert status == 2 and message in line


@pytest.mark.parametrize(
    "config, parts",
    [
        ("[sample]\n\nintervall = 5s\n", ["agent.conf:3", "intervall", "interval"]),
        ("[sample]\ninterval = soon\n", ["agent.conf:2", "soon"]),
        ("[sample]\ninterval = 10ms\n", ["agent.conf:2", "1s"]),
        ("[capture]\nsource = ebpf\n", ["agent.conf:2", "bpf"]),
        ("[sink.copy]\ntype = tape\n", ["[sink.copy]", "tape", "store"]),
    ],
)
def test_a_bad_configuration_gets_one_line(tmp_path, config, parts):
    (tmp_path / "agent.conf").write_text(config)
    status, line = refusal("--config", tmp_path / "agent.conf", "--data", tmp_path / "data")
    assert status == 1 and all(part in line for part in parts), line


def test_a_second_agent_on_the_same_data_is_refused(tmp_path):
    with harness.Agent(tmp_path / "data") as first:
        status, line = refusal("--data", tmp_path / "data")
        assert status == 1 and str(tmp_path / "data") in line
        assert first.stop() == 0


def test_it_waits_for_a_scheduler_and_says_so(tmp_path):
    with harness.Agent(tmp_path / "data") as agent:
        assert "no scheduler" in agent.log
        assert agent.store.ask("jobs") == []
        assert agent.stop(signal.SIGINT) == 0


def is_searching(agent):
    with suppress(FileNotFoundError, ProcessLookupError):
        return "scout\n" in (name.read_text() for name in Path(f"/proc/{agent.pid}/task").glob("*/comm"))


def test_another_schedulers_path_that_hangs_stops_nothing(slurm):
    with SlowMount(slurm) as mount:
        agent = slurm.agent(config=FAST_QUEUE, env={"LSF_ENVDIR": str(mount.path)})
        with mount.hung():
            harness.wait_for(lambda: is_searching(agent), "the search to begin")
            shown = agent.store.wait_recorded(submit(slurm, "/bin/true"))
            assert shown["state"] == "completed" and shown["hosts"][0]["ended"]
            assert is_searching(agent)
            assert agent.stop() == 0


def test_all_that_it_keeps_is_private(slurm):
    agent = slurm.agent(config=FAST_QUEUE)
    job = submit(slurm, "act await=go")
    agent.store.wait(job, lambda shown: shown["hosts"], "to be reported")
    assert agent.stop() == 0
    paths = [agent.store.path, *agent.store.path.rglob("*")]
    assert any(path.parent.name == "jobs" for path in paths)
    assert [path for path in paths if stat.S_IMODE(os.stat(path).st_mode) & 0o077] == []


def test_each_sink_section_gets_every_record(slurm):
    stores = [harness.Store(slurm.directory / name) for name in ("one", "two")]
    sections = "".join(f"[sink.{store.path.name}]\ntype = store\npath = {store.path}\n" for store in stores)
    slurm.agent(config=FAST_QUEUE + sections)
    job = submit(slurm, "act")
    one, two = (store.wait_recorded(job) for store in stores)
    assert one == two and one["executables"]
