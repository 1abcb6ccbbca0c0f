"""Starts the real programs and a real, throwaway Slurm. The benchmarks use it too."""

import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("JOBTRAIL_BUILD", ROOT / "build")).resolve()
TESTBED = ROOT / "tests" / "testbed"

# All recorded work starts from this, so that the caller's environment reaches no store.
CLEAN_ENV = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "LANG": "C.UTF-8", "TZ": "UTC"}
EMULATED = Path("/run/in-vm").exists()
SLOWNESS = 3 if EMULATED else 1
ALICE_UID = 4242
FINAL_STATES = {"completed", "failed", "timeout", "out_of_memory", "cancelled", "preempted", "node_failure"}


def wait_for(condition, what, timeout=60):
    """Polls until `condition` returns something true, and returns that. It leaves most of the processor to
    what it waits for."""
    deadline = time.monotonic() + timeout * SLOWNESS
    while True:
        asked = time.monotonic()
        if result := condition():
            return result
        if time.monotonic() > deadline:
            raise AssertionError(f"timed out waiting for {what}")
        time.sleep(min(max(0.05, 3 * (time.monotonic() - asked)), 2))


def run(*command, check=True, env=None, text=True, timeout=300, **options):
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    words = [os.fspath(word) if isinstance(word, (Path, bytes)) else str(word) for word in command]
    result = subprocess.run(words, env={**CLEAN_ENV, **(env or {})}, capture_output=True, text=text,
                            timeout=timeout, errors="surrogateescape" if text else None, **options)
    if check and result.returncode != 0:
        raise AssertionError(f"{command} exited with {result.returncode}:\n{result.stdout}{result.stderr}")
    return result


def as_uid(uid):
    """The words that run a command as that user."""
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]


def install(directory):
    """Copies the programs and the test workloads to where any user can run them, and ../lib with them."""
    directory.mkdir(mode=0o755)
    for program in [*(BUILD / "bin").iterdir(), *(BUILD / "tests" / "programs").glob("*")]:
        shutil.copy(program, directory)
    for folder in ("lib/jobtrail", "share/jobtrail"):
        shutil.copytree(BUILD / folder, directory.parent / folder, dirs_exist_ok=True)
    return directory


def children_of(pid):
    return [int(word) for word in run("pgrep", "-P", pid, check=False).stdout.split()]


class Store:
    """A data directory, asked through the real command line."""

    def __init__(self, path):
        self.path = path

    def cli(self, *arguments, **options):
        return run(BUILD / "bin" / "jobtrail", "--data", self.path, *arguments, **options)

    def ask(self, *arguments):
        return json.loads(self.cli("--json", *arguments).stdout)

    def wait(self, job, condition, what, *arguments, timeout=60):
        """Waits until the job's `show` document meets the condition, and returns it."""
        def attempt():
            result = self.cli("--json", "show", job, *arguments, check=False)
            document = json.loads(result.stdout) if result.returncode == 0 else None
            return document if document and condition(document) else None
        return wait_for(attempt, f"job {job} {what}", timeout)

    def wait_ended(self, job, *arguments):
        """Waits for the scheduler's last word on the job."""
        return self.wait(job, lambda shown: shown["state"] in FINAL_STATES, "to end", *arguments)

    def wait_recorded(self, job, *arguments):
        """Waits for the scheduler's last word and that of each of the job's nodes."""
        def recorded(shown):
            done = {host["node"] for host in shown["hosts"] if host["ended"]}
            return shown["state"] in FINAL_STATES and done >= set(shown["nodes"])
        return self.wait(job, recorded, "to be recorded", *arguments)


class Agent:
    """A running jobtrail-agent. `prefix` is the words that put it in a cluster or make it another user."""

    def __init__(self, data, *arguments, prefix=(), config=None, env=None, program=None):
        self.store = Store(data)
        self.log_path = Path(f"{data}.log")
        if config is not None:
            Path(f"{data}.conf").write_text(config)
            arguments = ("--config", f"{data}.conf", *arguments)
        command = [*prefix, program or BUILD / "bin" / "jobtrail-agent", "--data", data, *arguments]
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen([str(word) for word in command], env={**CLEAN_ENV, **(env or {})},
                                            stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        wait_for(lambda: "ready\n" in self.log or self.process.poll() is not None, "the agent to start")
        if self.process.poll() is not None:
            raise AssertionError(f"the agent exited with {self.process.returncode}:\n{self.log}")
        self.pid = children_of(self.process.pid)[0] if "nsenter" in prefix else self.process.pid

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    @contextmanager
    def paused(self):
        """nsenter stops when its child does, so it needs waking too."""
        os.kill(self.pid, signal.SIGSTOP)
        wait_for(lambda: ") T " in Path(f"/proc/{self.process.pid}/stat").read_text(), "the agent to stop")
        try:
            yield
        finally:
            for pid in (self.pid, self.process.pid):
                os.kill(pid, signal.SIGCONT)

    def stop(self, how=signal.SIGTERM):
        """Returns the exit status."""
        if self.process.poll() is None:
            os.kill(self.pid, how)
        return self.process.wait(timeout=60)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.stop()
        if failure[0]:
            print(self.log)


class Testbed:
    """The namespaces that a script in tests/testbed starts, with the programs in `bin`. Variables can be
    added to its `prefix`."""

    __test__ = False

    def __init__(self, script, *options, env=None, pass_fds=()):
        self.process = subprocess.Popen(
            [TESTBED / script, *options, "sh", "-c", 'echo "$CLUSTER_DIR"; read -r _'],
            env={**CLEAN_ENV, **(env or {})}, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
            pass_fds=pass_fds)
        line = self.process.stdout.readline().strip()
        assert line, f"{script} exited with {self.process.wait()}"
        self.directory = Path(line)
        self.home = self.directory / "home"
        self.bin = install(self.directory / "programs")
        self.agents = []
        first_process = children_of(children_of(self.process.pid)[0])[0]
        self.prefix = ["nsenter", f"--target={first_process}", "--mount", "--uts", "--ipc", "--net", "--pid",
                       "--cgroup", "env"]

    def root(self, *command, **options):
        return run(*self.prefix, *command, **options)

    def user(self, *command, **options):
        """Runs the command as alice, in her home."""
        return self.root(self.directory / "bin" / "as-user", *command, **options)

    def agent(self, *arguments, data="data", prefix=(), **options):
        """Starts an agent inside the cluster, with its data in a folder of the cluster's directory."""
        agent = Agent(self.directory / data, *arguments, prefix=[*self.prefix, *prefix],
                      program=self.bin / "jobtrail-agent", **options)
        self.agents.append(agent)
        return agent

    def close(self):
        for agent in self.agents:
            agent.stop(signal.SIGKILL)
            print(agent.log)
        self.process.communicate(timeout=120)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.close()


class Cluster(Testbed):
    """Slurm, as testbed/with-slurm starts it."""

    def __init__(self, nodes=1, conf=""):
        read_end, write_end = os.pipe()
        os.write(write_end, conf.encode())
        os.close(write_end)
        with open(read_end):
            super().__init__("with-slurm", "--nodes", str(nodes), "--conf", f"/dev/fd/{read_end}",
                             pass_fds=[read_end])
        self.prefix.append(f"SLURM_CONF={self.directory}/etc/slurm.conf")

    def submit(self, script, *options):
        """Submits a script, given as text or bytes, as alice. Returns the job's id."""
        data = script.encode() if isinstance(script, str) else script
        return self.user("sbatch", "--parsable", *options, input=data, text=False).stdout.decode().strip()
