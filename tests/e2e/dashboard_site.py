"""The site that all of web/tests share: real jobs of two users under real Slurm, in a real server.

As a program, it runs those tests, and passes its arguments to Playwright."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import datetime, timezone

from harness import ALICE_UID, BUILD, ROOT, Cluster, as_uid, wait_for
from recorded import FAST, await_file
from servers import NODE_TOKEN, TOKEN, Server
from slurm_tools import requeue

WEB = ROOT / "web"
UIDS = {"root": 0, "alice": ALICE_UID, "bob": ALICE_UID + 1}

# It would end a script, a comment or an attribute, and then run. It can be part of a path.
MARKUP = "--></script>\"'><img src=x onerror=alert(1)>"

AGENT = FAST + "task_interval = 1s\n[capture]\nbudget = none\n[client]\ninterval = 0s\n"
# As on a controller of its own, an agent behind these words finds no job's cgroups.
WITHOUT_CGROUPS = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /sys/fs/cgroup && exec "$@"', "-"]

WORK = """
import sys, time, yaml
held = bytearray(24 << 20)
with open(sys.argv[1], "wb") as output:
    for _ in range(12):
        output.write(held[: 1 << 18])
        sum(range(200000))
        time.sleep(0.25)
"""
WIDE = """#!/bin/bash
export LOADEDMODULES=python/3.11:openmpi/4.1.6
srun hostname
srun sh -c 'exec /usr/bin/python3 work.py "out.$SLURM_PROCID"'
"""
SOLVE = "#!/bin/sh\nexport SOLVER_MODE={mode}\nsort {input} >sorted.$SLURM_JOB_ID\n"
MARKED = """#!/bin/bash
# {markup}
mkdir -p "./$MARKUP" && cp /bin/cat "./$MARKUP/cat" && echo text >"./$MARKUP/=1+1"
export LOADEDMODULES="$MARKUP"
"./$MARKUP/cat" "./$MARKUP/=1+1" "./$MARKUP/absent"
"""
REQUEUED = """#!/bin/sh
[ -n "$SLURM_RESTART_COUNT" ] || { touch requeue-me; sleep 600; }
"""


def add_bob(slurm):
    home = slurm.directory / "bob"
    home.mkdir()
    os.chown(home, UIDS["bob"], UIDS["bob"])
    with (slurm.directory / "etc" / "passwd").open("a") as passwd:
        passwd.write(f"bob:x:{UIDS['bob']}:{UIDS['bob']}::{home}:/bin/sh\n")
    return home


def submit_jobs(slurm):
    """From each job's name in the tests to its id."""
    (slurm.home / "work.py").write_text(WORK)
    (slurm.home / "input").write_text("b\na\n")

    def submit(name, script, *options):
        return slurm.submit(script, f"--job-name={name}", "--mem=100M", "--time=30", *options)

    bob = [*as_uid(UIDS["bob"]), "env", "-C", add_bob(slurm), "sbatch", "--parsable", "--mem=100M"]
    marked = ["env", f"MARKUP={MARKUP}", "sbatch", "--parsable", "--mem=100M", f"--job-name=={MARKUP}"]
    return {
        "requeued": submit("again", REQUEUED, "--requeue"),
        "wide": submit("relax", WIDE, "--nodes=2", "--ntasks=2", "--account=physics"),
        "good": submit("solve", SOLVE.format(mode="safe", input="input")),
        "failed": submit("solve", SOLVE.format(mode="fast", input="absent")),
        "markup": slurm.user(*marked, input=MARKED.format(markup=MARKUP)).stdout.strip(),
        "bobs": slurm.root(*bob, "--job-name=private", "--wrap=wc /etc/passwd").stdout.strip(),
        "running": submit("monitor", "#!/bin/sh\nsleep 1700\n"),
    }


def report_hung_mount(server, cluster):
    """No mount can hang here, so these probes are made up: node1 has lost one that node2 finds well."""
    now_us = int(time.time() * 1e6)
    mount = {"kind": "mount_health", "cluster": cluster, "path": f"/mnt/{MARKUP}", "storage": "nfs"}
    probes = {**mount, "device": "files:/data", "automounted": False, "probes": 9, "time_us": now_us}
    states = [
        {"node": "node1", "state": "hung", "since_us": now_us - 100_000_000},
        {"node": "node2", "state": "ok", "since_us": now_us - 900_000_000, "latency_us": 900},
    ]
    assert server.post([{**probes, **state} for state in states]).status == 200


def await_error_output(store, job):
    try:
        wait_for(lambda: store.ask("why", job)["error_outputs"], "the error output")
    except AssertionError as fault:
        raise AssertionError(f"{fault} of {store.ask('why', job)}") from None


def record(slurm, server):
    def options(token):
        return "--server", f"unix:{server.socket_path}", *server.agent_options(token)[2:]

    slurm.agent(*options(TOKEN), data="head", config=AGENT, prefix=WITHOUT_CGROUPS)
    for node in ("node1", "node2"):
        slurm.agent("--node", node, *options(NODE_TOKEN), data=node, config=AGENT)
    # The jobs run side by side, however few processors this machine has.
    slurm.root("scontrol", "update", "PartitionName=batch", "OverSubscribe=FORCE:8")
    jobs = submit_jobs(slurm)
    await_file(slurm, "requeue-me")
    requeue(slurm, jobs["requeued"])
    server.store.wait(jobs["requeued"], lambda shown: shown["attempt"] == 1, "to come again")
    for name in jobs.keys() - {"running"}:
        server.store.wait_recorded(jobs[name])
    server.store.wait(jobs["running"], lambda shown: shown["executables"], "to run")
    # These come after a job's end, from the reader of users' files.
    server.store.wait(jobs["wide"], lambda shown: shown["packages"], "to have its packages")
    for name in ("failed", "markup"):
        await_error_output(server.store, jobs[name])
    report_hung_mount(server, server.store.ask("show", jobs["wide"])["cluster"])
    server.settle_findings()
    return jobs


@contextmanager
def recorded_site():
    """Gives what web/tests/site.ts describes. The server has the cluster's users, and this host's network."""
    with Cluster(nodes=2) as slurm:
        options = {
            "prefix": [*slurm.prefix[:2], "--mount", "--pid"],
            "socket_path": slurm.directory / "server.socket",
        }
        with Server(slurm.directory / "server", **options) as server:
            yield {
                "jobs": record(slurm, server),
                "recorded": datetime.now(timezone.utc).isoformat().replace("+00:00", "Z"),
                "markup": MARKUP,
                "uids": UIDS,
                "jobtrail": str(slurm.bin / "jobtrail"),
                "server": f"unix:{server.socket_path}",
                "store": str(server.store.path),
                "inCluster": slurm.prefix,
                "asAlice": str(slurm.directory / "bin" / "as-user"),
            }
        # Their logs are of use only if recording fails.
        while slurm.agents:
            slurm.agents.pop().stop(signal.SIGKILL)


def run_playwright(*arguments):
    """Returns its exit status."""
    if not (WEB / "node_modules" / "@playwright").exists():
        subprocess.run(["npm", "ci"], cwd=WEB, check=True)
    with recorded_site() as site:
        command = [shutil.which("node"), WEB / "node_modules" / "@playwright" / "test" / "cli.js", "test"]
        env = {**os.environ, "JOBTRAIL_SITE": json.dumps(site), "JOBTRAIL_BUILD": str(BUILD)}
        return subprocess.run([*command, *arguments], cwd=WEB, env=env, stdin=subprocess.DEVNULL).returncode


if __name__ == "__main__":
    sys.exit(run_playwright(*sys.argv[1:]))
