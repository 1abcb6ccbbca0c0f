"""What the stand-ins share: they run each job as alice in a real cgroup."""

import json
import os
import select
import signal
import subprocess
import sys
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

UID = 4242
CGROUPS = Path("/sys/fs/cgroup")
UNIFIED = (CGROUPS / "cgroup.controllers").exists()
MOUNTS = [CGROUPS] if UNIFIED else [CGROUPS / "cpuacct", CGROUPS / "memory"]
HOST = os.uname().nodename


@dataclass
class Job:
    number: int
    submitted: int
    name: str
    script: bytes
    variables: dict
    cpus: int
    memory_mib: int
    seconds: int
    tasks: int
    cgroup: str = None  # in place of the scheduler's usual one
    index: int = None
    runs: int = 0
    started: int = 0
    fate: str = None  # "deleted" or "rerun"
    files: list = field(default_factory=list)  # that go when it ends

    @property
    def id(self):
        return str(self.number) if self.index is None else f"{self.number}[{self.index}]"

    @property
    def clock_limit(self):
        return time.strftime("%H:%M:%S", time.gmtime(self.seconds))


def make_cgroup(path):
    for mount in MOUNTS:
        (mount / path).mkdir(parents=True)
    for parent in reversed(Path(path).parents) if UNIFIED else ():
        (CGROUPS / parent / "cgroup.subtree_control").write_text("+cpu +memory")


def remove_cgroup(path):
    """Kills what is left in it, as the schedulers do."""
    for directory in (mount / path for mount in MOUNTS):
        while pids := (directory / "cgroup.procs").read_text().split():
            subprocess.run(["kill", "-KILL", *pids], stderr=subprocess.DEVNULL)
        directory.rmdir()
        if directory.name in ("leaf", "R0.t0", "1"):
            directory.parent.rmdir()


def write(path, content, uid=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    path.chmod(0o700)
    os.chown(path, uid, uid)
    return path


def append(path, line):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as log:
        print(line, file=log)


class Daemon:
    def __init__(self, root, home):
        self.root, self.home = root, home
        self.count = 0
        self.running = {}  # (job, process) by a descriptor of the process

    def submit(self, script, waited=0, held=False, **request):
        """`waited` is for how many seconds the job has been in the queue."""
        self.count += 1
        job = Job(self.count, int(time.time()) - waited, script=script.encode("latin-1"), **request)
        self.enqueue(job)
        for index in range(1, job.tasks + 1) if job.tasks else [None]:
            task = replace(job, index=index, files=list(job.files) if index is None else [])
            self.enqueue_task(task)
            if not held:
                self.start(task)
        return job.id

    def enqueue_task(self, job):
        pass

    def start(self, job):
        job.runs, job.started, job.fate = job.runs + 1, int(time.time()) + (job.runs > 0), None
        time.sleep(max(job.started - time.time(), 0))  # the logs tell runs apart by their seconds
        command, variables = self.dispatch(job)
        job.cgroup = job.cgroup or self.cgroup_of(job)
        make_cgroup(job.cgroup)

        def enter():
            for mount in MOUNTS:
                (mount / job.cgroup / "cgroup.procs").write_text("0")
            os.setgroups([])
            os.setgid(UID)
            os.setuid(UID)
            os.dup2(os.open(f"{job.name}.e{job.id}", os.O_WRONLY | os.O_CREAT, 0o600), 2)

        environment = {"HOME": str(self.home), "PATH": "/usr/bin:/bin", **job.variables, **variables}
        null = subprocess.DEVNULL
        process = subprocess.Popen(
            command,
            env=environment,
            cwd=self.home,
            stdin=null,
            stdout=null,
            stderr=null,
            preexec_fn=enter,
            start_new_session=True,
        )
        self.running[os.pidfd_open(process.pid)] = (job, process)

    def stop(self, id, fate):
        [(job, process)] = [pair for pair in self.running.values() if pair[0].id == id]
        job.fate = fate
        self.note_stop(job)
        os.killpg(process.pid, signal.SIGTERM)

    def note_stop(self, job):
        pass

    def reap(self, descriptor):
        job, process = self.running.pop(descriptor)
        os.close(descriptor)
        status = process.wait()
        remove_cgroup(job.cgroup)
        self.note_end(job, status)
        if job.fate == "rerun":
            self.start(job)
            return
        for path in job.files:
            path.unlink(missing_ok=True)

    def serve(self):
        """Calls come one at a time, so none waits in the input's buffer."""
        while True:
            for ready in select.select([0, *self.running], [], [])[0]:
                if ready:
                    self.reap(ready)
                elif line := sys.stdin.readline():
                    call = json.loads(line)
                    print(json.dumps(getattr(self, call.pop("method"))(**call)), flush=True)
                else:
                    return
