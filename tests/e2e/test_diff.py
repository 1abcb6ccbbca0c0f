"""jobtrail diff on real jobs under real Slurm, and through a server. The unit tests have its rules."""

import csv
import io
import os
import textwrap

import pytest

from askers import BUILD_ID, Munge, ask, rich_job, validate
from conftest import need, need_programs
from harness import wait_for
from job_streams import SECOND, now_us
from recorded import FAST_QUEUE
from servers import Server

LMOD = "/usr/share/lmod/lmod/init/sh"
DIFF = "/api/v1/jobs/{job}/diff"

# Much in it is new in every run.
SCRIPT = f"""#!/bin/bash
#SBATCH --job-name=solve --mem=200M --time=10
. {LMOD}
module use "$HOME/modules"
module load kit/1.0
export SCRATCH=$(mktemp -d) STAMP=$(date +%F_%T) RESULT=out-$SLURM_JOB_ID.$$.dat
cp input.dat /usr/bin/true "$SCRATCH"
"$SCRATCH/true" && ./solver && srun mesh "$SCRATCH/input.dat"
PYTHONPATH=$HOME/packages /usr/bin/python3 analyse.py >"$RESULT"
status=$?
rm -r "$SCRATCH"
exit $status
"""


class Project:
    """Alice's files, and her runs of them. Each run is wholly recorded before the files change again."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.store = cluster.agent(config=FAST_QUEUE).store
        self.write("input.dat", "1 2 3\n")
        self.write("analyse.py", "import tidy\nprint(tidy.clean(open('input.dat').read()))\n")
        for version in ("1.0", "2.0"):
            root = cluster.home / "apps" / "kit" / version
            self.write(
                f"modules/kit/{version}.lua",
                f"""
                prepend_path("PATH", "{root}/bin")
                setenv("KIT_ROOT", "{root}")
                setenv("KIT_VERSION", "{version}")""",
            )
            cluster.user("install", "-D", "/usr/bin/wc", root / "bin" / "mesh")
        self.install("1.4.0", "clean")
        self.build(1)

    def write(self, name, text):
        self.cluster.user("install", "-D", "-m644", "/dev/null", name)
        (self.cluster.home / name).write_text(textwrap.dedent(text))

    def install(self, version, function):
        """As pip would, and with an extension."""
        self.write("packages/tidy/__init__.py", f"from . import part_{function}\n{function} = str.strip\n")
        self.write(
            f"packages/tidy/part_{function}.py", "import ctypes\nctypes.CDLL(__file__[:-3] + '.lib.so')\n"
        )
        self.cluster.user("cc", "-shared", "-xc", "/dev/null", "-o", f"packages/tidy/part_{function}.lib.so")
        self.write(f"packages/tidy-{version}.dist-info/METADATA", f"Name: tidy\nVersion: {version}\n")
        self.write(f"packages/tidy-{version}.dist-info/top_level.txt", "tidy\n")

    def build(self, number):
        source = f"int number = {number}; int main(void) {{ return 0; }}"
        self.cluster.user("cc", "-Wl,--build-id", "-xc", "-", "-o", "solver", input=source)

    def run(self, script=SCRIPT, *options):
        job = self.cluster.submit(script, *options)
        self.store.wait_recorded(job)

        def is_read(shown):
            own = [each for each in shown["executables"] if each["path"] == str(self.cluster.home / "solver")]
            return shown["packages"] and own and own[0]["build_ids"]

        self.store.wait(job, is_read, "to have its software")
        wait_for(lambda: self.store.cli("script", job, check=False).stdout, "the script")
        return job

    def differences(self, *jobs):
        """A loaded machine may make any run take longer."""
        found = self.store.ask("diff", *jobs)["differences"]
        print(self.store.cli("diff", *jobs).stdout)
        return [
            (each["section"], each["name"], each["before"], each["after"])
            for each in found
            if each["name"] != "run time"
        ]


@pytest.mark.slow
def test_each_change_shows_alone(slurm, bpf):
    need(os.path.exists(LMOD), "Lmod")
    need_programs("cc")
    project = Project(slurm)
    store, home = project.store, slurm.home

    first, again = project.run(), project.run()
    assert project.differences(first, again) == []
    alone = store.cli("diff", first, check=False)
    assert alone.returncode == 1 and f"no earlier job like {first} that succeeded" in alone.stderr

    (home / "packages").rename(home / "old")
    project.install("2.0.1", "scrub")
    broken = project.run()
    assert project.differences(first, broken) == [("packages", "tidy", "1.4.0", "2.0.1")]
    chosen = store.ask("diff", broken)
    assert chosen["base"]["id"] == again
    assert chosen["likeness"] == "the same name and directory, and the same script"
    assert (
        f"job {again}, which succeeded\n  The package tidy (1.4.0 to 2.0.1).\n"
        in store.cli("why", broken).stdout
    )
    assert store.ask("why", again)["comparison"] is None

    (home / "packages").rename(home / "new")
    (home / "old").rename(home / "packages")
    project.build(2)
    rebuilt = project.run()
    builds = [
        "build " + executable_at(store, job, home / "solver")["build_ids"][0][:12] for job in (again, rebuilt)
    ]
    assert store.ask("diff", rebuilt)["base"]["id"] == again
    assert project.differences(rebuilt) == [("executables", str(home / "solver"), *builds)]

    project.write("input.dat", "1 2 3 4\n")
    edited = project.run(SCRIPT.replace("kit/1.0", "kit/2.0\nexport MODE=fast"), "--mem=300M")
    found = project.differences(rebuilt, edited)
    section, name, before, after = found.pop()
    assert (section, name, before[:4], after[:4]) == ("inputs", str(home / "input.dat"), "6 B,", "8 B,")
    assert found == [
        ("script", "script", None, None),
        ("request", "memory", "200 MiB", "300 MiB"),
        ("environment", "MODE", None, "fast"),
        ("modules", "kit", "1.0", "2.0"),
        ("executables", "mesh", f"{home}/apps/kit/1.0/bin/mesh", f"{home}/apps/kit/2.0/bin/mesh"),
    ]
    lines = "\n-module load kit/1.0\n+module load kit/2.0\n+export MODE=fast\n"
    assert lines in store.cli("diff", rebuilt, edited).stdout
    rows = list(csv.DictReader(io.StringIO(store.cli("diff", rebuilt, edited, "--csv").stdout)))
    assert lines in rows[0]["detail"] and (rows[1]["name"], rows[1]["after"]) == ("memory", "300 MiB")


def executable_at(store, job, path):
    [found] = [each for each in store.ask("software", job)["executables"] if each["path"] == str(path)]
    return found


def rebuilt_job(job, start_us, **owner):
    records = rich_job(job, start_us, **owner)
    for record in records:
        if record["kind"] == "uses":
            record["build_ids"] = [BUILD_ID[::-1]]
        if record["kind"] == "link":
            record["build_id"] = BUILD_ID[::-1]
    return records


def test_both_jobs_are_under_the_viewers_rights(root, public_path):
    need_programs("munged")
    start = now_us() - 900 * SECOND
    records = [
        *rich_job(1, start),
        *rich_job(2, start + 100 * SECOND, account="secret"),
        *rebuilt_job(3, start + 200 * SECOND),
        *rich_job(4, start + 150 * SECOND, uid=1001, account="other"),
        *rich_job(3, start, cluster="far"),
    ]
    with Munge(public_path / "munge") as munge:
        config = f"[access]\nmunge_socket = {munge.socket}\nclusters = test far\n"
        config += "[coordinators.physics]\ncluster = test\naccounts = physics\nusers = 2000\n"
        with Server(public_path / "server", config) as server:
            server.post(records)
            server.settle()

            def diff(uid, job, query=""):
                answer = ask(server, munge.socket, uid, f"/api/v1/jobs/{job}/diff?cluster=test{query}")
                validate(DIFF, answer)
                return answer

            for uid, job, base in ((1000, 3, 4), (1000, 4, 3), (2000, 3, 2), (1001, 4, 1)):
                assert diff(uid, job, f"&base={base}").refusal == (404, "not-found")
            assert diff(1000, 3, "&base=4").message == diff(1000, 3, "&base=5").message.replace("5", "4")
            assert diff(1001, 4).json["base"] is None

            own, coordinated = diff(1000, 3, "&base=1").json, diff(2000, 3, "&base=1").json
            assert [each["detail"][:11] for each in own["differences"]] == ["rebuilt at "]
            assert [each["detail"] for each in coordinated["differences"]] == ["rebuilt"]
            assert [diff(uid, 3).json["base"]["id"] for uid in (1000, 2000)] == ["2", "1"]

            across = diff(1000, 3, "&base-cluster=far").json
            assert (across["base"]["cluster"], across["differences"][0]["name"]) == ("far", "cluster")
            assert "no recorded attempt 2" in diff(1000, 3, "&base-attempt=2").message
