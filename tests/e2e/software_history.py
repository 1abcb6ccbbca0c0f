"""Made-up jobs of several months, with the variety and the oddities that the reports on software meet.

As a program, it fills a store in the directory that it is given, and writes jobtrail.conf there."""

import base64
import json
import random
import sys
from pathlib import Path

from job_streams import SECOND, scheduler_records
from servers import Server

DAY = 86400 * SECOND
FIRST_DAY = 1_735_689_600 * SECOND  # 2025-01-01
MARKUP = "<!--</script><img src=x onerror=alert(1)>"

# One uid has had two names, one person has a name alone, and some jobs are nobody's.
PEOPLE = [
    (7001, "ursula"),
    (7002, "victor"),
    (7002, "victoria"),
    (7003, "wm"),
    (None, "xavier"),
    (7004, None),
]
ACCOUNTS = ["plasma", "zeolite", None]
PRIVATE_WORDS = ["ursula", "victor", "xavier", "plasma", "zeolite", "wm-", "yolanda", "u.name", "thesis"]
PROGRAMS = [
    "/apps/software/GROMACS/2023.3-foss-2023a/bin/gmx",
    "/apps/software/GROMACS/2024.1-foss-2023b/bin/gmx",
    "/apps/software/GROMACS/2024.1-foss-2023b/bin/gmx_mpi",
    "/apps/software/Python/3.11.5-GCCcore-13.2.0/bin/python",
    "/apps/software/ZeoliteKit/1.0-foss-2023b/bin/kit",
    "/home/ursula/gromacs-2024.1/bin/gmx",
    "/home/ursula/thesis/a.out",
    "/home/victor/miniconda3/envs/work/bin/thesis_run",
    "/usr/bin/ignored",
]
LIBRARIES = [
    "/usr/lib64/libm.so.6",
    "/usr/lib64/libm.so.6.1",
    "/usr/lib64/libXavier.so",
    "/apps/fftw/3.3/lib/libfftw3.so.3",
    "/home/yolanda/lib/libsolve.so",
    "/nfs/staff/u.name/libsolve.so",
    "/opt/a,b=100%/lib*.so",
    "/opt/caf\udce9/libodd.so",
    "/opt/caf\udce8/libodd.so",
]
MODULES = ["gcc/13", "gcc/13/extras", "GCC/13", "wm-tools/1", "yolanda/2", "/home/ursula/modules/own", MARKUP]
PACKAGES = [
    ("python", "numpy", "1.26"),
    ("python", "numpy", None),
    ("r", "numpy", "1.26"),
    ("python", "plasma_fit", "1"),
]
SITE_MODULES = {"/apps/fftw/3.3/lib": "fftw/3.3", "/apps/gcc/13/bin": "gcc/13", "/apps/idle/1/bin": "idle/1"}


def exact_list(name, texts):
    """As a record has texts that may not be UTF-8."""
    encoded = [text.encode(errors="surrogateescape") for text in texts]
    return {
        name: [each.decode(errors="replace") for each in encoded],
        f"{name}_base64": [base64.b64encode(each).decode() for each in encoded],
    }


def program_records(draw, stay, path):
    cpu_us = draw.randrange(10**4, 10**13) if draw.random() < 0.8 else None
    yield {**stay, "kind": "executable", "path": path, "runs": 1, "cpu_us": cpu_us}
    libraries = exact_list("libraries", draw.sample(LIBRARIES, draw.randrange(4)))
    yield {
        **stay,
        "kind": "uses",
        "path": path,
        "modules": draw.sample(MODULES, draw.randrange(3)),
        **libraries,
    }
    for language, name, version in draw.sample(PACKAGES, 2 if path.endswith("python") else 0):
        package = {"language": language, "name": name, "version": version}
        yield {**stay, "kind": "package", "executable": path, **package}


def job_records(number):
    """Jobs come in threes that run the same, on days that are near."""
    draw = random.Random(number // 3)
    start_us = FIRST_DAY + draw.randrange(100) * DAY + random.Random(number).randrange(2 * 86400) * SECOND
    uid, user = draw.choice(PEOPLE) if draw.random() < 0.9 else (None, None)
    cluster, cpus = draw.choice(["north", "south"]), draw.choice([None, 1, 4, 5, 128, 1024])
    *_, state = scheduler_records(number, start_us, uid=uid, cluster=cluster)
    state.update(user=user, account=draw.choice(ACCOUNTS), partition=draw.choice(["main", "plasma-nodes"]))
    yield {**state, "cpus": cpus, "node_count": cpus and -(-cpus // draw.choice([32, 128]))}
    stay = {"cluster": cluster, "job": str(number), "node": "node1", "first_seen_us": start_us, "run": 1}
    stay["time_us"] = state["ended_us"]
    yield {**stay, "kind": "node_totals", "uid": uid, "ended_us": state["ended_us"]}
    for path in draw.sample(PROGRAMS, draw.randint(1, 3)):
        yield from program_records(draw, stay, path)


def write_settings(directory):
    (directory / "map.json").write_text(json.dumps({"reverseMapT": SITE_MODULES}))
    text = f"[software]\nlmod_reverse_map = {directory}/map.json\n"
    text += "[rule.tools]\npath = /usr/bin/ignored\nignore = yes\n"
    (directory / "jobtrail.conf").write_text(text)
    return text


def fill(server):
    answer = server.post([record for number in range(300) for record in job_records(number)])
    assert answer.status == 200, answer.body
    server.settle()


if __name__ == "__main__":
    with Server(Path(sys.argv[1]) / "server", config=write_settings(Path(sys.argv[1]))) as filled:
        fill(filled)
        print(filled.store.path)
