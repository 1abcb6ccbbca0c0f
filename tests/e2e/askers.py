"""Asks a server as its users do, and knows its OpenAPI file."""

import json
import re
import subprocess
from urllib.parse import quote, urlencode

import jsonschema
import yaml

from harness import BUILD, CLEAN_ENV, as_uid, run, wait_for
from job_streams import SECOND, node_records, scheduler_records

OPENAPI_PATH = BUILD / "generated" / "openapi.yaml"
OPENAPI = yaml.safe_load(OPENAPI_PATH.read_text())
QUESTIONS = {
    path: item["get"]
    for path, item in OPENAPI["paths"].items()
    if "get" in item and "security" not in item["get"]
}
BUILD_ID = "ab" * 20
REPORTS = "software versions modules libraries packages compilers user-compiled origins total".split()


def validate(path, answer, method="get"):
    responses = OPENAPI["paths"][path][method]["responses"]
    schema = responses.get(str(answer.status), responses["default"])["content"]["application/json"]["schema"]
    jsonschema.Draft202012Validator({**schema, "components": OPENAPI["components"]}).validate(answer.json)


def target_of(path, job="", **parameters):
    return path.replace("{job}", quote(str(job), safe="")) + (
        f"?{urlencode(parameters)}" if parameters else ""
    )


def every_question(job):
    """Each route with the ways of asking it that could tell of that job, as (path, target)."""
    ways = {
        "jobs": [
            {},
            {"limit": 1},
            {"all-attempts": "true"},
            {"node": "node1"},
            {"software": "*"},
            {"where": "user_compiled=false", "cpus": "2-4"},
        ],
        "{job}": [{}, {"attempt": 7}, {"cluster": "test"}],
        "env": [{}, {"list": "true"}, {"diff": "true"}, {"attributes": "true"}],
        "diff": [{}, {"base": job}, {"base": "last"}, {"base-attempt": 0}],
        "procs": [{}, {"node": "nowhere"}],
        "files": [{}, {"by": "mount"}, {"by": "directory"}, {"failed": "true"}],
        "metrics": [{}, *({"source": source} for source in "mount gpu energy infiniband lustre nfs".split())],
        "search": [{"text": "/bin/sh"}],
        "report": [
            {"report": name, "by": "day,cluster,account,user,partition,size,nodes"} for name in REPORTS
        ],
        "findings": [{}, {"by": "day,cluster,account,user,partition,size,software,node"}, {"by": "code"}],
        "links": [{"build-id": BUILD_ID}],
        "storage": [{"since": "2h"}],
    }
    for path, question in QUESTIONS.items():
        for parameters in ways.get(path.rpartition("/")[2], [{}]):
            for name in (job, "last") if "{job}" in path else ("",):
                yield path, target_of(path, name, **parameters)
        if any(each["name"] == "job" and each["in"] == "query" for each in question["parameters"]):
            yield path, f"{path}?job={job}"


def timeless(answer):
    """The storage report, the roll-ups and an accounting record say what time it is."""
    document = json.loads(re.sub(rb'createTime=\\"[^"]*"', b"", answer.body))
    if isinstance(document, dict) and "mounts" in document:
        document = {**document, "since": None, "until": None}
    if isinstance(document, dict) and "numbers" in document:
        document = {**document, "written": None}
    return answer.status, document


def rich_job(job, start_us, uid=1000, cluster="test", account="physics", ended=True):
    """A job with a record of every kind, and some text that is not UTF-8."""
    owner = {"uid": uid, "cluster": cluster, "ended": ended}
    submission, *states = scheduler_records(job, start_us, **owner)
    submission.update(script="#!/bin/sh\necho \ufffd\n", script_base64="IyEvYmluL3NoCmVjaG8g/wo=")
    for state in states:
        state.update(
            account=account,
            user=f"user{uid}",
            nodes=["node1"],
            cpus=2,
            partition="main",
            name="caf\ufffd",
            name_base64="Y2Fm6Q==",
        )
    stay = {
        "cluster": cluster,
        "job": str(job),
        "node": "node1",
        "first_seen_us": start_us,
        "run": 1,
        "time_us": start_us + 60 * SECOND,
    }
    use = {"read_bytes": 1 << 30, "reads": 3, "first_used_us": start_us, "last_used_us": stay["time_us"]}
    parts = [
        {"kind": "environment", "process_number": 1, "step": "batch", "environment": ["HOME=/b"]},
        {"kind": "process", "number": 9, "pid": 9, "outcome": "killed", "signal": 9, "killer": "outside"},
        {
            "kind": "uses",
            "path": "/apps/solver",
            "build_ids": [BUILD_ID],
            "libraries": ["/lib/libm.so.6"],
            "modules": ["solver/1"],
        },
        {"kind": "package", "executable": "/apps/solver", "language": "python", "name": "numpy"},
        {"kind": "link", "build_id": BUILD_ID, "output": f"/home/{job}", "uid": uid, "compiler": "gcc"},
        {"kind": "mount", "path": "/scratch", "device": "fs:/scratch", "shared": True, **use},
        {"kind": "file", "mount": "/scratch", "path": "/scratch/in", "size_bytes": 7, "number": 1, **use},
        {"kind": "file", "mount": "/scratch", "path": "/scratch", "is_directory": True, **use},
        {"kind": "failed_call", "pid": 1, "call": "open", "path": "/none", "error": "ENOENT", "count": 1},
        {"kind": "error_output", "step": "batch", "path": "/scratch/errors", "tail": "oh\n"},
        {"kind": "gpu", "uuid": "GPU-1", "allocated": True, "measured_us": 3, "busy_us": 1},
        {"kind": "gap", "cause": "events-lost", "count": 2},
        *(
            {
                "kind": "sample",
                "source": source,
                "subject": "/scratch",
                "time_us": start_us + step * SECOND,
                "read_bytes": step << 25,
                "reads": step << 8,
                "energy_uj": step,
                "sent_bytes": step,
            }
            for source in "mount gpu energy infiniband lustre nfs".split()
            for step in (0, 30, 60)
        ),
    ]
    return [submission, *states, *node_records(job, start_us, **owner), *({**stay, **part} for part in parts)]


class Munge:
    """A munged with a key of its own, in a new directory whose parents all can enter."""

    def __init__(self, directory, key=None):
        directory.mkdir(mode=0o755)
        self.socket, self.key = directory / "socket", directory / "key"
        self.key.touch(0o600)
        self.key.write_text(key or str(directory) * 8)
        files = [f"--{name}-file={directory / name}" for name in ("key", "pid", "seed")]
        self.process = subprocess.Popen(
            ["munged", "-F", "-f", f"--socket={self.socket}", *files],
            env=CLEAN_ENV,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        wait_for(lambda: run("munge", "-n", "-S", self.socket, check=False).returncode == 0, "munged")

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.process.terminate()
        self.process.wait()


def credential(socket, uid, payload):
    made = run(*as_uid(uid), "munge", "-S", socket, "-s", payload).stdout.strip()
    return {"Authorization": f"MUNGE {made}"}


def ask(server, socket, uid, target):
    return server.request(target, headers=credential(socket, uid, f"jobtrail GET {server.url}{target}"))
