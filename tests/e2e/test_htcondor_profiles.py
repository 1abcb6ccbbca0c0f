"""jobtrail condor-cron and jobtrail run --chirp. HTCondor's own library reads all that they write."""

import json
import os
import re
import signal
import socket
import socketserver
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

import harness
from conftest import need, need_programs
from harness import run, wait_for
from recorded import MIB, await_file
from schedulers import htcondor
from slow_mount import SlowMount
from test_htcondor import start

SHARE = harness.ROOT / "share" / "htcondor"
CONFIGURATION = (SHARE / "90-jobtrail.conf").read_text()
CONDOR_UID = 4241
HOSTILE = b'a" || x\\\nStart = false\n- $$(y),\xff\xc3\xa9 \\'
AS_TEXT = 'a" || x??Start = false?- ??(y)??\xe9 ?'


class Replayed(htcondor.Replayed):
    config = "[health]\ninterval = 200ms\nslow = 2s\ntimeout = 2s\n"


@pytest.fixture(scope="module")
def evaluate(tmp_path_factory):
    """Gives a function from the lines of one ad to its values."""
    prefix, reader = Path("/opt/jobtrail-tests/classads"), tmp_path_factory.mktemp("classads") / "reader"
    need((prefix / "lib" / "libclassad.so").exists(), "the library from scripts/install-classads")
    need_programs("clang++")
    library = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lclassad"]
    run("clang++", "-std=c++20", Path(__file__).with_name("classad_reader.cpp"), "-o", reader, *library)
    return lambda lines, syntax="old": json.loads(run(reader, syntax, input="\n".join(lines) + "\n").stdout)


@pytest.fixture(scope="module")
def jobs():
    yield from start(Replayed)


def cron(jobs, uid=CONDOR_UID):
    """The lines of each ad, by its name."""
    words = [jobs.cluster.bin / "jobtrail", "condor-cron", jobs.cluster.directory / "log"]
    text = jobs.cluster.root(*harness.as_uid(uid), *words, check=False).stdout
    return {name: lines.splitlines() for lines, name in re.findall(r"(?ms)(.*?)^- (\S+).*?\n", text)}


def await_ad(jobs, name, part):
    def found():
        lines = cron(jobs).get(name, [])
        return lines if part in "\n".join(lines) + "\n" else None

    return wait_for(found, f"{part} in the ad {name}")


def may_start(evaluate, lines):
    [start_line] = re.findall(r"(?m)^START = .*", CONFIGURATION.replace("$(START)", "true"))
    return evaluate([*lines, start_line])["START"]


def slot_ad(slot, job, started):
    return [f'Name = "{slot}@node1"', f'JobId = "{job.partition("#")[2]}"', f"JobStart = {started}"]


def test_a_slots_profile_is_its_jobs_alone(jobs, evaluate):
    program = os.fsencode(jobs.cluster.home / "odd") + b"/" + HOSTILE
    os.mkdir(os.path.dirname(program))
    os.link(jobs.cluster.bin / "act", program)
    submitted = int(time.time())
    script = "act await=begin\ndd if=/dev/zero of=out bs=1M count=3 status=none\nodd/* hold=30 burn=500\n"
    job = jobs.submit("first", script + "act touch=worked await=first-done\n", cpus=8)
    await_ad(jobs, "slot1_1", "Software")
    (jobs.cluster.home / "begin").touch()
    await_file(jobs.cluster, "worked")
    await_ad(jobs, "slot1_1", 'JobtrailSoftwareUsage = "a\\"')
    lines = await_ad(jobs, "slot1_1", f"JobtrailWriteBytesUsage = {3 * MIB}\n")

    ad = evaluate([*lines, *slot_ad("slot1_1", job, submitted), "Cpus = 8", "Memory = 200"])
    assert ad["SlotMergeConstraint"] is True and "Start" not in ad
    assert ad["JobtrailSoftwareUsage"] == AS_TEXT == ad["JobtrailTopSoftwareUsage"].split(",")[0]
    assert 3 * MIB in (ad.get("JobtrailLocalWriteBytesUsage"), ad.get("JobtrailTmpfsWriteBytesUsage"))
    cores = ad["JobtrailCpuSecondsUsage"] / ad["JobtrailElapsedSecondsUsage"]
    assert ad["JobtrailCpuEfficiencyUsage"] == pytest.approx(cores / 8, abs=0.001)
    assert 0.14 < ad["JobtrailMemoryEfficiencyUsage"] < 1
    later = int(time.time()) + 2
    for other in (("slot1_10", job, submitted), ("slot1_1", "#99.0", submitted), ("slot1_1", job, later)):
        assert evaluate([*lines, *slot_ad(*other)])["SlotMergeConstraint"] is False
    assert list(cron(jobs, harness.ALICE_UID)) == ["node"]

    jobs.agent.stop(signal.SIGKILL)
    assert cron(jobs)["slot1_1"] == ["SlotMergeConstraint = false"]
    jobs.start_agent()
    await_ad(jobs, "slot1_1", f"JobtrailWriteBytesUsage = {3 * MIB}\n")

    following = jobs.submit("next", "exec act await=next-done\n")
    (jobs.cluster.home / "first-done").touch()
    ad = evaluate(await_ad(jobs, "slot1_1", f'"{following.partition("#")[2]}"'))
    assert not ad.get("JobtrailWriteBytesUsage") and AS_TEXT not in ad.get("JobtrailTopSoftwareUsage", "")
    (jobs.cluster.home / "next-done").touch()
    wait_for(lambda: list(cron(jobs)) == ["node"], "the slot's ad to go")


def test_a_hung_mount_stops_jobs_from_starting_while_that_is_known(jobs, evaluate):
    with SlowMount(jobs.cluster) as mount:
        assert may_start(evaluate, await_ad(jobs, "node", "Healthy = true"))
        with mount.hung():
            hung = await_ad(jobs, "node", f'HungMounts = "{mount.path}"')
            assert evaluate(hung)["JobtrailHungMounts"] == str(mount.path)
            assert may_start(evaluate, hung) is False
            assert may_start(evaluate, [*hung, "JobtrailValidUntilDate = time() - 1"])
        assert may_start(evaluate, await_ad(jobs, "node", "Healthy = true"))
        with mount.hung():
            hung = await_ad(jobs, "node", "Healthy = false")
            os.kill(jobs.agent.pid, signal.SIGKILL)
            assert may_start(evaluate, hung + await_ad(jobs, "node", "AgentRunning = false"))
    jobs.agent.process.wait(timeout=60)
    jobs.start_agent()


def test_an_agent_without_a_store_has_the_summary_too(jobs):
    jobs.agent.stop()
    sink = f"[sink.files]\ntype = files\npath = {jobs.cluster.directory}/archive\n"
    with jobs.cluster.agent(data="storeless", config=sink) as agent:
        jobs.submit("relayed", "exec act await=relayed\n", cpus=8)
        await_ad(jobs, "slot1_1", 'JobtrailTopSoftwareUsage = "')
        (jobs.cluster.home / "relayed").touch()
        assert not (agent.store.path / "store.sqlite").exists()
    jobs.start_agent()


class Starter(socketserver.StreamRequestHandler):
    """Stands in for the starter's side of chirp."""

    def handle(self):
        if self.server.manner == "hangs":
            self.rfile.read()
        if self.server.manner == "closes" or self.rfile.readline() != b"cookie c00kie\n":
            return
        self.wfile.write(b"0\n")
        for line in self.rfile:
            _, name, expression = re.findall(rb"(?:\\.|\S)+", line)
            self.server.requests.append((line, name.decode(), re.sub(rb"\\(.)", rb"\1", expression).decode()))
            self.wfile.write(b"-2\n" if self.server.manner == "refuses" else b"0\n")


@contextmanager
def starter(sandbox, manner="works"):
    """Gives the list of requests. When it is `down`, its port is bound and does not listen."""
    with socketserver.TCPServer(("127.0.0.1", 0), Starter) as server, socket.socket() as deaf:
        server.manner, server.requests = manner, []
        deaf.bind(("127.0.0.1", 0))
        address = "{} {}".format(*(deaf.getsockname() if manner == "down" else server.server_address))
        (sandbox / ".chirp.config").write_text("nonsense" if manner == "garbled" else f"{address} c00kie\n")
        if manner == "absent":
            (sandbox / ".chirp.config").unlink()
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server.requests
        finally:
            server.shutdown()


@pytest.fixture
def sandbox(root, public_path):
    harness.install(public_path / "bin")
    (public_path / "sandbox").mkdir()
    os.chown(public_path / "sandbox", harness.ALICE_UID, harness.ALICE_UID)
    return public_path / "sandbox"


def wrapped(sandbox, *words, **options):
    environment = {"HOME": str(sandbox), "TMPDIR": str(sandbox)}
    environment["_CONDOR_CHIRP_CONFIG"] = str(sandbox / ".chirp.config")
    environment["_CONDOR_JOB_AD"] = str(sandbox / ".job.ad")
    wrapper = [*harness.as_uid(harness.ALICE_UID), sandbox.parent / "bin" / "jobtrail", "run", "--chirp"]
    return run(*wrapper, *words, env=environment, cwd=sandbox, check=False, **options)


def left_in(sandbox):
    return {path.name for path in sandbox.iterdir()} - {".chirp.config"}


def test_chirp_gets_the_profile_while_the_job_runs_and_at_its_end(sandbox, evaluate):
    os.link(sandbox.parent / "bin" / "act", os.fsencode(sandbox.parent / "bin") + b"/" + HOSTILE)
    script = 'exec 3>out; head -c 4096 /dev/zero >&3; ../bin/act await=heard; exec "../bin/$0" burn=600'

    def tells_of_writing(request):
        return request[1] == "ChirpJobtrailWriteBytes" and int(request[2]) >= 4096

    def await_request():
        wait_for(lambda: any(map(tells_of_writing, list(requests))), "a request")
        (sandbox / "heard").touch()

    with starter(sandbox) as requests:
        threading.Thread(target=await_request, daemon=True).start()
        result = wrapped(sandbox, "--", "sh", "-c", script, HOSTILE)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert left_in(sandbox) == {"out", "heard"}
    for line, name, expression in requests:
        assert line.startswith(b"set_job_attr_delayed ChirpJobtrail") and len(expression.encode()) <= 993
    ad = evaluate([f"{name} = {value}" for _, name, value in requests] + ["CpusProvisioned = 2"], "new")
    assert (ad["ChirpJobtrailSoftware"], ad["ChirpJobtrailCpuSeconds"] >= 0.55) == (AS_TEXT, True)
    cores = ad["ChirpJobtrailCpuSeconds"] / ad["ChirpJobtrailElapsedSeconds"]
    assert ad["ChirpJobtrailCpuEfficiency"] == pytest.approx(cores / 2, abs=0.002)
    assert ad["ChirpJobtrailWriteBytes"] >= 4096 and ad["ChirpJobtrailIoEstimated"] is True


@pytest.mark.parametrize("manner", ["absent", "garbled", "down", "closes", "refuses", "hangs"])
def test_the_job_does_not_notice_a_chirp_that_fails(sandbox, manner):
    with starter(sandbox, manner):
        result = wrapped(sandbox, "--", "sh", "-c", "cat; echo err >&2; ls /proc/$$/fd; exit 7", input="in\n")
    assert (result.returncode, result.stdout.split(), result.stderr) == (7, ["in", "0", "1", "2"], "err\n")
    assert not left_in(sandbox)


@pytest.mark.parametrize("options", [[], ["--config", "/nonexistent"], ["--data", "/proc/nonexistent"]])
def test_the_job_runs_and_ends_in_its_own_way_whatever_the_options(sandbox, options):
    with starter(sandbox) as requests:
        killed = wrapped(sandbox, *options, "--", "sh", "-c", "echo ran; kill -USR1 $$")
        missing = wrapped(sandbox, *options, "--", "nonexistent")
    assert (killed.returncode, killed.stdout, killed.stderr) == (-signal.SIGUSR1, "ran\n", "")
    assert missing.returncode == 127 and "cannot run nonexistent" in missing.stderr
    assert bool(requests) == ("--config" not in options)


def test_a_wrapper_with_a_store_keeps_the_paths_for_a_sink(sandbox):
    (sandbox / ".job.ad").write_text('GlobalJobId = "ap#12.3#1700000000"\n')
    (sandbox / "sinks.conf").write_text(f"[sink.log]\ntype = files\nformat = jsonl\npath = {sandbox}/sent\n")
    with starter(sandbox) as requests:
        assert wrapped(sandbox, "--data", "store", "--", "cat", ".job.ad").stderr == ""
    export = ["export", "--data", "store", "--config", "sinks.conf", "--sink", "log"]
    run(*harness.as_uid(harness.ALICE_UID), sandbox.parent / "bin" / "jobtrail", *export, cwd=sandbox)
    sent = "".join(path.read_text() for path in (sandbox / "sent").glob("*.jsonl"))
    assert requests and '"ap#12.3#1700000000"' in sent and 'bin/cat"' in sent
