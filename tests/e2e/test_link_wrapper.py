"""The `ld` wrapper changes nothing about a link but the notes at the end of its output."""

import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import building
import harness
from building import SYSTEM_PATH, WRAPPER
from conftest import need, need_programs

ELF_HEADER_BYTES = 64


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return building.make_project(tmp_path_factory.mktemp("project").resolve())


@pytest.fixture
def site(public_path, project):
    for name in "empty.o", "main.o", "mesh.o":
        shutil.copy(project / name, public_path)
    return building.Site(public_path)


def outcome(result):
    return result.returncode, result.stdout, result.stderr


def same_as_bare(site, *command, env=None, **options):
    """Returns the bytes of a.out after the bare and the wrapped run."""
    results, outputs, output = [], [], site.directory / "a.out"
    for run, environment in (site.bare, None), (site.wrapped, env):
        output.unlink(missing_ok=True)
        results.append(outcome(run(*command, env=environment, check=False, **options)))
        outputs.append(output.read_bytes() if output.exists() else None)
    assert results[0] == results[1]
    return outputs


def is_marked(site):
    return building.inspect(site.directory / "a.out")["watermark"] is not None


def script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path.parent


def is_gone(pid):
    return harness.run("ps", "-o", "stat=", "-p", pid, check=False).stdout[:1] in ("", "Z")


@pytest.mark.parametrize("command", [
    "gcc empty.o -Wl,--trace,-Map=/dev/stdout,--dependency-file=/dev/stderr",
    "gcc empty.o -Wl,-z,nonsense,--build-id=none",
    "gcc -static empty.o",
    "ld empty.o",
])
def test_the_linkers_bytes_and_words_stay(site, command):
    bare, wrapped = same_as_bare(site, *command.split())
    assert wrapped[ELF_HEADER_BYTES:len(bare)] == bare[ELF_HEADER_BYTES:]
    assert is_marked(site) and building.build_id(site.directory / "a.out")


@pytest.mark.parametrize("command", [
    "gcc main.o", "ld --nonsense", "ld", "ld --version", "ld.gold missing.o", "ld -r empty.o",
    "ld -e main --oformat binary empty.o", "gcc empty.o -o /dev/null",
])
def test_failures_and_other_outputs_are_untouched_and_unrecorded(site, command):
    bare, wrapped = same_as_bare(site, *command.split())
    assert wrapped == bare
    assert not list(site.drop.iterdir())


def test_a_reproducible_build_gets_a_record_and_no_mark(site):
    bare, wrapped = same_as_bare(site, "gcc", "empty.o", env={"SOURCE_DATE_EPOCH": "1"})
    assert wrapped == bare
    assert building.dropped(site.drop)[0]["build_id"] == building.build_id(site.directory / "a.out")


@pytest.mark.parametrize("target", ["i386", "powerpc", "powerpc64", "aarch64"])
def test_any_machines_output_is_marked(site, project, target):
    need_programs("ld.lld")
    site.bare("clang", f"--target={target}-linux-gnu", "-c", project / "empty.c")
    link = site.record("ld.lld", "-e", "main", "empty.o")
    assert site.bare("readelf", "--all", "a.out").stderr == ""
    assert link["build_id"] == building.build_id(site.directory / "a.out") == link["watermark"]


@pytest.mark.parametrize("env", [
    {"JOBTRAIL_LINKS": "/nonexistent"}, {"JOBTRAIL_LINKS": "/proc"}, {"JOBTRAIL_LINKS": ""},
    {"TMPDIR": "/nonexistent"}, {"LD_LIBRARY_PATH": "broken"},
])
def test_the_mark_needs_no_directory_and_no_library_of_the_users(site, env):
    script(site.directory / "broken" / "libglib-2.0.so.0", "")
    same_as_bare(site, "ld", "empty.o", env=env)
    assert is_marked(site)


def test_an_output_with_no_room_to_grow_is_as_the_linker_left_it(site):
    site.bare("ld", "empty.o")
    limit = (site.directory / "a.out").stat().st_size + 20
    bare, wrapped = same_as_bare(site, "ld", "empty.o",
                                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert wrapped == bare


def test_closed_descriptors_and_an_ignored_sigchld_do_no_harm(site):
    def prepare():
        os.closerange(0, 3)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    same_as_bare(site, "ld", "main.o", preexec_fn=prepare)
    same_as_bare(site, "ld", "empty.o", preexec_fn=prepare)
    assert is_marked(site) and building.dropped(site.drop)


@pytest.mark.parametrize("helper", [
    None, "echo noise >&2; exit 3", "kill -SEGV $$",
    pytest.param("exec sleep 1000", marks=pytest.mark.slow),
])
def test_a_missing_crashing_or_hanging_helper_costs_only_the_mark(site, helper):
    wrapper = building.copy_wrapper(site.directory / "wrapper")
    (wrapper / "jobtrail-watermark").unlink()
    if helper:
        script(wrapper / "jobtrail-watermark", helper)
    bare, wrapped = same_as_bare(site, "gcc", "empty.o", env={"PATH": f"{wrapper}:{SYSTEM_PATH}"})
    assert wrapped == bare


def test_a_link_does_not_wait_for_a_hung_drop_directory(root, site):
    """Writers to a frozen file system sleep beyond the reach of any signal, as on a dead file server."""
    need_programs("mkfs.ext4", "fsfreeze")
    site.bare("mkfs.ext4", "-q", "image", "4M")
    result = site.wrapped("unshare", "--mount", "sh", "-ec", """
        mount -o loop image drop || exit 77
        trap 'fsfreeze --unfreeze drop' EXIT
        fsfreeze --freeze drop
        output=$(timeout 60 gcc empty.o 2>&1)
        echo "linked [$output]" drop/link*
        trap - EXIT
        fsfreeze --unfreeze drop
        timeout 60 sh -c 'until [ -e drop/*.jsonl ]; do sleep 0.05; done'""", check=False)
    need(result.returncode != 77, "a loop device")
    assert outcome(result) == (0, "linked [] drop/link*\n", "")
    assert is_marked(site)


def test_the_linker_gets_what_the_wrapper_got(site):
    fake = script(site.directory / "fake" / "ld",
                  'printf "[%s]" "$@"; cat; umask; exec grep -E "^Sig(Blk|Ign)" /proc/self/status')

    def prepare():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    results = [outcome(site.bare("ld", "", "a b", env={"PATH": f"{first}{fake}:{SYSTEM_PATH}"}, input="in",
                                 preexec_fn=prepare)) for first in ("", f"{WRAPPER}:")]
    assert results[0] == results[1] and results[0][1].startswith("[][a b]in")


@pytest.mark.parametrize("text, status", [("exit 42", 42), ("kill -ABRT $$", -6), ("kill -KILL $$", -9)])
def test_the_wrapper_ends_as_the_linker_did(site, text, status):
    fake = script(site.directory / "fake" / "ld", text)
    assert outcome(site.wrapped("ld", env={"PATH": f"{WRAPPER}:{fake}"}, check=False)) == (status, "", "")


@pytest.mark.parametrize("number, status", [(signal.SIGTERM, -15), (signal.SIGKILL, -9), (signal.SIGUSR1, 7)])
def test_signals_reach_the_linker(site, number, status):
    fake = script(site.directory / "fake" / "ld", "trap 'exit 7' USR1; echo $$; while :; do sleep 0.05; done")
    with subprocess.Popen([WRAPPER / "ld"], env={"PATH": f"{fake}:{SYSTEM_PATH}"},
                          stdout=subprocess.PIPE) as wrapper:
        linker = int(wrapper.stdout.readline())
        wrapper.send_signal(number)
        assert wrapper.wait(timeout=60) == status
    harness.wait_for(lambda: is_gone(linker), "the linker to end")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_compiler_path_leads_to_the_wrapper(site, compiler):
    same_as_bare(site, compiler, "main.o", env={"PATH": SYSTEM_PATH, "COMPILER_PATH": str(WRAPPER)})
    link = site.record(compiler, "empty.o", env={"PATH": SYSTEM_PATH, "COMPILER_PATH": str(WRAPPER)})
    assert link["compiler"] == os.path.realpath(f"/usr/bin/{compiler}")


@pytest.mark.parametrize("target", [["--target=aarch64-linux-gnu"], ["-target", "aarch64-linux-gnu"], []])
def test_clang_keeps_its_targets_linker(site, target):
    tools = script(site.directory / "cross" / "aarch64-linux-gnu-ld", "echo cross linker")
    (site.directory / "cross" / "aarch64-linux-gnu-clang").symlink_to(shutil.which("clang"))
    command = ["clang" if target else "aarch64-linux-gnu-clang", *target, "-nostdlib", "empty.o"]
    for wrapper in {}, {"COMPILER_PATH": str(WRAPPER)}:
        result = site.wrapped(*command, env={"PATH": f"{tools}:{SYSTEM_PATH}", **wrapper})
        assert result.stdout == "cross linker\n"


def test_link_time_optimisation_gives_one_record(site, project):
    site.record("gcc", "-flto", "-g", project / "empty.c")
    site.bare("./a.out")


def test_the_wrapper_never_takes_itself_for_the_linker(site):
    copy = building.copy_wrapper(site.directory / "copy")
    calls_back = script(site.directory / "other" / "ld", 'exec ld "$@"')
    path = f"{WRAPPER}:{WRAPPER}/:{copy}:{calls_back}"
    site.record("ld", "empty.o", env={"PATH": f"{path}:{SYSTEM_PATH}"})
    assert is_marked(site)
    result = site.wrapped("ld", "empty.o", env={"PATH": path}, check=False)
    assert result.returncode == 127 and "found no other ld" in result.stderr


def test_an_old_file_is_not_taken_for_the_output(site):
    old = Path(shutil.copy("/bin/true", site.directory / "a.out"))
    os.utime(old, (1, 1))
    site.wrapped("ld", "empty.o", env={"PATH": f"{WRAPPER}:{script(site.directory / 'fake' / 'ld', '')}"})
    assert old.read_bytes() == Path("/bin/true").read_bytes()
