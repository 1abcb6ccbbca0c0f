"""Whole further builds, as a site would make them. The sources are gone before the programs run."""

import os
import re
import shutil
from pathlib import Path

import pytest

from harness import BUILD, ROOT, Agent, run
from installing import HASTE, check_job_is_recorded_in_full, machine_fixture, manual_steps  # noqa: F401

pytestmark = [pytest.mark.release, pytest.mark.slow]


def build_by_the_manual(sources, destination, *prefix):
    """It installs below `destination`, as if that were the root."""
    env = {**os.environ, "DESTDIR": str(destination), "CCACHE_BASEDIR": str(sources)}
    if shutil.which("ccache"):
        env["CMAKE_C_COMPILER_LAUNCHER"] = "ccache"
    run(*prefix, "bash", "-e", "-c", manual_steps("From source")[0], cwd=sources, env=env, timeout=3600)
    dashboard = next(
        path
        for path in (sources / "build/generated/web/bundle", sources / "web/dist")
        if (path / "app.js").exists()
    )
    assert (dashboard / "app.js").read_bytes() in (destination / "usr/local/bin/jobtrail-server").read_bytes()
    shutil.rmtree(sources)
    return destination / "usr/local"


def test_a_clone_is_installed_and_set_up_by_the_manual(machine, tmp_path):
    run("git", "clone", ROOT.as_uri(), tmp_path / "clone")
    installed = build_by_the_manual(tmp_path / "clone", machine.directory / "installed")
    machine.shell(
        f"cp --archive --remove-destination {installed}/* /usr/local\n" + manual_steps("From source")[1]
    )
    machine.set_up_cluster()
    check_job_is_recorded_in_full(machine, machine.ask_as_alice)


def test_the_archive_builds_with_no_network_and_records_with_the_units_capabilities(slurm, bpf, tmp_path):
    archive = run(ROOT / "scripts/package", "--build", BUILD, "--output", tmp_path, "source").stdout.strip()
    run("tar", "-xf", archive, cwd=tmp_path)
    sources = Path(archive.removesuffix(".tar.gz"))
    installed = build_by_the_manual(sources, slurm.directory / "installed", "unshare", "--net")

    unit = (installed / "lib/systemd/system/jobtrail-agent.service").read_text()
    kept = "".join(f",+{name.lower()}" for name in re.findall(r"CAP_(\w+)", unit))
    confined = [*slurm.prefix, "setpriv", "--no-new-privs", f"--bounding-set=-all{kept}"]
    data = slurm.directory / "data"

    def ask(*arguments):
        return run(installed / "bin/jobtrail", "--data", data, *arguments, check=False).stdout

    with Agent(data, prefix=confined, config=HASTE, program=installed / "bin/jobtrail-agent"):
        check_job_is_recorded_in_full(slurm, ask)
