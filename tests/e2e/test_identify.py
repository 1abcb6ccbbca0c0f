"""jobtrail identify, with the real dpkg and Lmod."""

import base64
import csv
import io
import json
import os
from pathlib import Path

import pytest

import harness
from conftest import need, need_programs

SPIDER = Path("/usr/share/lmod/lmod/libexec/spider")
GMX = "/apps/gromacs/2024.1/bin/gmx"


def identify(*words, **options):
    return harness.run(harness.BUILD / "bin" / "jobtrail", "identify", *words, **options)


def names(*words, **options):
    return json.loads(identify("--json", *words, **options).stdout)


def test_every_format_answers_without_a_store(tmp_path):
    env = {"JOBTRAIL_DATA": str(tmp_path / "none")}
    known, own = names(GMX, "/home/alice/a.out", env=env)
    assert known == {"path": GMX, "software": "GROMACS", "version": "2024.1", "local_version": "2024.1",
                     "user_compiled": False, "ignored": False, "module": None,
                     "rule": "built-in: application tree", "resolved_path": None}
    assert (own["software"], own["version"], own["user_compiled"]) == (None, None, True)
    [row] = csv.DictReader(io.StringIO(identify("--csv", GMX, env=env).stdout))
    assert (row["path"], row["software"], row["version"]) == (GMX, "GROMACS", "2024.1")
    assert identify(GMX, env=env).stdout.split() == [
        GMX, *"Software GROMACS Version 2024.1 User compiled no Rule built-in: application tree".split()]
    assert not (tmp_path / "none").exists()
    assert identify(check=False).returncode == 2


def test_odd_paths_survive_and_cannot_drive_a_terminal():
    path = b"/apps/caf\xe9\x1b[2J/1.2/bin/x"
    [found] = names(path)
    assert base64.b64decode(found["path_base64"]) == path
    assert base64.b64decode(found["software_base64"]) == b"caf\xe9\x1b[2J"
    assert "\x1b" not in identify(path).stdout


def test_a_relative_path_and_a_link(public_path):
    (public_path / "vasp.6.4.2").mkdir()
    (public_path / "vasp.6.4.2" / "vasp_std").touch()
    (public_path / "run").symlink_to("vasp.6.4.2/vasp_std")
    relative, link = names("none/.././vasp_gam", "../run", cwd=public_path / "vasp.6.4.2")
    assert (relative["software"], relative["version"]) == ("VASP", "6.4.2")
    assert link["resolved_path"] == str(public_path / "vasp.6.4.2" / "vasp_std")


@pytest.mark.parametrize("program, package", [
    ("/bin/sed", "sed"), ("/bin/ls", "coreutils"), ("/bin/sh", "dash"), ("/usr/bin/getent", "libc-bin"),
    ("/bin/mount", "mount"), ("/usr/bin/passwd", "passwd"), ("/usr/bin/tput", "ncurses-bin")])
def test_packages_agree_with_dpkg(program, package):
    need_programs("dpkg-query")
    version = harness.run("dpkg-query", "--show", "--showformat", "${Version}", package).stdout
    [found] = names(program)
    assert (found["software"], found["local_version"]) == (package, version)


def test_a_site_rule_shows_its_line_and_a_bad_one_is_refused(tmp_path):
    config = tmp_path / "site.conf"
    config.write_text("[rule.md]\npath = /gromacs/(\\d+)\nsoftware = MD\nversion = {1}\n")
    [found] = names("--config", config, GMX)
    assert (found["software"], found["version"], found["rule"]) == ("MD", "2024", f"{config}:2")
    config.write_text("[rule.md]\npath = /gromacs/\nsoftware = {name}\n")
    refused = identify("--config", config, GMX, check=False)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert f"{config}:3: " in refused.stderr


@pytest.mark.parametrize("form", ["jsonReverseMapT", "xalt_rmapT"])
def test_the_map_that_lmod_makes_is_read(tmp_path, form):
    need(SPIDER.exists(), "Lmod")
    modules = {"core/gcc/12.2.lua": f'prepend_path("PATH", "{tmp_path}/a/bin")\n'
                                    f'prepend_path("MODULEPATH", "{tmp_path}/gcc")\n',
               "gcc/lammps/2Aug2023.lua": f'prepend_path("LD_LIBRARY_PATH", "{tmp_path}/b/lib")\n',
               "core/bio/samtools/1.9": f"#%Module\nprepend-path PATH {tmp_path}/c/\n"}
    for name, text in modules.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    for directory in "a/bin", "b/lib", "c":
        os.makedirs(tmp_path / directory)
    made = harness.run(SPIDER, "-o", form, tmp_path / "core", env={"HOME": str(tmp_path)})
    (tmp_path / "map.json").write_text(made.stdout)
    (tmp_path / "site.conf").write_text("[software]\nlmod_reverse_map = map.json\n")
    found = names("--config", "site.conf", "a/bin/x", "b/bin/x", "c/x", cwd=tmp_path)
    assert [(each["module"], each["software"], each["version"], each["user_compiled"]) for each in found] == [
        ("gcc/12.2", "GCC", "12.2", False),
        ("lammps/2Aug2023", "LAMMPS", "2Aug2023", False),
        ("bio/samtools/1.9", "SAMtools", "1.9", False),
    ]
