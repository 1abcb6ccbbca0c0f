"""Stands in for an HTCondor installation. It plays the captured files of tests/data/htcondor, with each job's
own values, around real processes in real cgroups.

`install` lays it out for testbed/with-condor. Each program there runs this file with its name as the first
argument. The two that the agent knows by their executables are copies of Python.
"""

import itertools
import json
import os
import pwd
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
CPUS = 8
SETTINGS = """DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD STARTD
SCHEDD = {0}/sbin/condor_schedd
BASE_CGROUP = htcondor
EXECUTE = {0}/execute
HISTORY = {0}/spool/history
JOB_QUEUE_LOG = {0}/spool/job_queue.log
LOG = {0}/log
SCHEDD_DAEMON_AD_FILE = {0}/spool/.schedd_classad
SPOOL = {0}/spool
STARTD_HISTORY = {0}/log/startd_history
STARTER_LOG = {0}/log/StarterLog"""


def install(prefix):
    for folder in ("bin", "sbin"):
        (prefix / folder).mkdir()
    shutil.copytree(HERE.parent / "data" / "htcondor", prefix / "captured")
    replay = shutil.copy(__file__, prefix)
    for name in ("condor_startd", "condor_starter"):
        shutil.copy("/usr/bin/python3", prefix / "sbin" / name)
    runners = {f"bin/condor_{name}": "/usr/bin/python3" for name in ("config_val", "rm", "submit")}
    for name, python in {**runners, "sbin/condor_master": prefix / "sbin" / "condor_startd"}.items():
        (prefix / name).write_text(f'#!/bin/sh\nexec {python} -IS {replay} {Path(name).name} "$@"\n')
    (prefix / "bin" / "condor_status").write_text('#!/bin/sh\nls "$CLUSTER_DIR/spool/.schedd_classad"\n')
    for program in [*prefix.glob("*bin/*"), prefix]:
        program.chmod(0o755)


def pool_directory():
    return Path(os.environ["CONDOR_CONFIG"]).parents[1]


def captured(name):
    return (HERE / "captured" / name).read_text()


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def ad_text(name, values):
    """A captured ad with these values in place of its own."""
    ad = dict(line.split(" = ", 1) for line in captured(name).splitlines())
    for other_jobs in ("Args", "ExitCode"):
        ad.pop(other_jobs, None)
    return "".join(f"{name} = {value}\n" for name, value in sorted({**ad, **values}.items()))


def enter_slot(slot, pid):
    name = f"htcondor/condor{str(pool_directory() / 'execute').replace('/', '_')}_{slot}@node1"
    root = Path("/sys/fs/cgroup")
    unified = (root / "cgroup.controllers").exists()
    for mount in (
        [root] if unified else [root / controller for controller in ("memory", "cpuacct", "freezer")]
    ):
        (mount / name).mkdir(parents=True, exist_ok=True)
        if unified:
            (mount / "htcondor" / "cgroup.subtree_control").write_text("+cpu +memory")
        (mount / name / "cgroup.procs").write_text(str(pid))


def log_start(slot, ad, user):
    """The captured starter's lines up to its job's start."""
    text = captured("StarterLog.slot1_1").partition("About to exec")[0].rpartition("\n")[0] + "\n"
    text = re.sub(
        r"(?m)^\S+ \S+ \(pid:\d+\)", f"{time.strftime('%m/%d/%y %H:%M:%S')} (pid:{os.getpid()})", text
    )
    text = re.sub(r"PID = \d+", f"PID = {os.getpid()}", text).replace("as user alice", f"as user {user}")
    append(
        pool_directory() / "log" / f"StarterLog.{slot}",
        text.replace(" 1.0", " {ClusterId}.{ProcId}".format(**ad)),
    )


def kill_all(group):
    try:
        os.killpg(group, signal.SIGKILL)
    except ProcessLookupError:
        pass


def condor_starter(*arguments):
    """Reads a job's ad, runs the job, and prints its return code. With +MoveLate, the job is moved to its
    cgroup only once it has a child, as happens by chance in HTCondor 23.0."""
    slot, ad = arguments[arguments.index("-a") + 1], json.load(sys.stdin)
    user = pwd.getpwnam("nobody" if ad.get("RunAsOwner") == "false" else "alice")
    scratch = pool_directory() / "execute" / f"dir_{os.getpid()}"
    scratch.mkdir(0o700)
    (scratch / ".job.ad").write_text(ad_text("job.ad", ad))
    (scratch / ".machine.ad").write_text(f'Name = "{slot}@node1"\nRemoteScheddName = "node1"\n')
    os.chown(scratch, user.pw_uid, user.pw_gid)
    log_start(slot, ad, user.pw_name)

    def become_job():
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        if "MoveLate" not in ad:
            enter_slot(slot, os.getpid())
        os.setgroups([])
        os.setgid(user.pw_gid)
        os.setuid(user.pw_uid)
        os.dup2(os.open("_condor_stderr", os.O_WRONLY | os.O_CREAT, 0o644), 2)

    variables = dict(word.split("=", 1) for word in shlex.split(ad["Environment"][1:-1]))
    variables["_CONDOR_JOB_AD"] = str(scratch / ".job.ad")
    signal.pthread_sigmask(signal.SIG_SETMASK, [signal.SIGTERM])
    job = subprocess.Popen(
        [ad["Cmd"][1:-1]], env=variables, cwd=scratch, stdout=2, preexec_fn=become_job, start_new_session=True
    )
    signal.signal(signal.SIGTERM, lambda *_: kill_all(job.pid))
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    if "MoveLate" in ad:
        while not has_child(job.pid):
            time.sleep(0.01)
        enter_slot(slot, job.pid)
    print(job.wait())
    kill_all(job.pid)
    shutil.rmtree(scratch)


def has_child(parent):
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            if stat.read_text().rpartition(") ")[2].split()[1] == str(parent):
                return True
        except OSError:
            continue
    return False


class Pool:
    """The schedd and the startd in one."""

    def __init__(self):
        self.directory = pool_directory()
        self.room = threading.Condition()
        self.slots, self.starters, self.removed = {}, {}, set()
        self.clusters = itertools.count(1)
        header, _, rest = captured("job_queue.log").partition("105 \n")
        self.cluster_ad = dict(re.findall(r"(?m)^103 01\.-1 (\S+) (.*)$", rest.partition("106 \n")[0]))
        append(self.directory / "spool" / "job_queue.log", header)

    def commit(self, *entries):
        with self.room:
            append(self.directory / "spool" / "job_queue.log", "\n".join(["105 ", *entries, "106 \n"]))

    def update(self, ad, **values):
        ad.update(values)
        self.commit(
            *(f"103 {ad['ClusterId']}.{ad['ProcId']} {name} {value}" for name, value in values.items())
        )

    def condor_submit(self, description):
        *lines, queue = description.splitlines()
        given = dict(line.split(" = ", 1) for line in lines)
        cluster, now = next(self.clusters), int(time.time())
        shared = {
            "ClusterId": cluster,
            "QDate": now,
            "Cmd": f'"{given["executable"]}"',
            "Iwd": f'"{self.directory / "home"}"',
            "JobBatchName": f'"{given["batch_name"]}"',
            "RequestCpus": given["request_cpus"],
            "RequestMemory": given["request_memory"],
            "AllowedExecuteDuration": given["allowed_execute_duration"],
            **{name[1:]: value for name, value in given.items() if name.startswith("+")},
        }
        entries = [f"101 0{cluster}.-1 Job Machine"]
        entries += [
            f"103 0{cluster}.-1 {name} {value}" for name, value in {**self.cluster_ad, **shared}.items()
        ]
        ads = []
        for proc in range(int(queue.split()[1])):
            own = {"ProcId": proc, "JobStatus": 1, "GlobalJobId": f'"node1#{cluster}.{proc}#{now}"'}
            own["Environment"] = given["environment"].replace("$(ProcId)", str(proc))
            entries += [f"101 {cluster}.{proc} Job Machine"]
            entries += [f"103 {cluster}.{proc} {name} {value}" for name, value in own.items()]
            ads.append({**shared, **own})
        self.commit(*entries)
        for ad in ads:
            threading.Thread(target=self.run, args=[ad], daemon=True).start()
        return f"{cluster}.0 - {cluster}.{len(ads) - 1}"

    def condor_rm(self, job):
        self.removed.add(job)
        self.starters[job].terminate()
        return ""

    def claim(self, cpus):
        with self.room:
            self.room.wait_for(lambda: sum(self.slots.values()) + cpus <= CPUS)
            slot = next(f"slot1_{n}" for n in itertools.count(1) if f"slot1_{n}" not in self.slots)
            self.slots[slot] = cpus
            return slot

    def run(self, ad):
        job, slot = "{ClusterId}.{ProcId}".format(**ad), self.claim(int(ad["RequestCpus"]))
        now = int(time.time())
        self.update(ad, LastJobStatus=1, JobStatus=2, EnteredCurrentStatus=now)
        self.update(
            ad, RemoteHost=f'"{slot}@node1"', JobCurrentStartDate=now, NumShadowStarts=1, JobRunCount=1
        )
        words = [
            HERE / "sbin" / "condor_starter",
            "-IS",
            __file__,
            "condor_starter",
            "-f",
            "-a",
            slot,
            "127.0.0.1",
        ]
        self.starters[job] = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        code = int(self.starters[job].communicate(json.dumps(ad))[0])
        end = {"ExitBySignal": "true", "ExitSignal": -code} if code < 0 else {"ExitCode": code}
        self.update(ad, NumJobCompletions=1, **end)
        status = 3 if job in self.removed else 4
        self.update(ad, LastJobStatus=2, JobStatus=status, EnteredCurrentStatus=int(time.time()))
        with self.room:
            for history in ("log/startd_history", "spool/history"):
                append(self.directory / history, ad_text("history.1.0", ad) + "*** Offset = 0\n")
            self.commit(f"102 {job}")
            del self.slots[slot]
            self.room.notify_all()


def condor_master(*_):
    pool = Pool()
    server = socket.create_server(("127.0.0.1", 9618))
    (pool.directory / "spool" / ".schedd_classad").write_text('Name = "node1"\n')
    while True:
        with server.accept()[0] as client:
            name, argument = json.loads(client.makefile().readline())
            client.sendall(getattr(pool, name)(argument).encode())


def call(name, argument):
    with socket.create_connection(("127.0.0.1", 9618)) as server:
        server.sendall(json.dumps([name, argument]).encode() + b"\n")
        print(server.makefile().read())


PROGRAMS = {
    "condor_master": condor_master,
    "condor_starter": condor_starter,
    "condor_config_val": lambda *_: print(SETTINGS.format(pool_directory())),
    "condor_submit": lambda *_: call("condor_submit", sys.stdin.read()),
    "condor_rm": lambda job: call("condor_rm", job),
}

if __name__ == "__main__":
    PROGRAMS[sys.argv[1]](*sys.argv[2:])
