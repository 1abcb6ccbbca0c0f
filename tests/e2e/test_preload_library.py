"""The preload library must change nothing for a program, whatever state its drop directory is in."""

import os
import re
import shutil
import stat

import pytest

import harness
from conftest import need, need_programs
from preloading import HOOK, LIBRARY, START, Drop
from recorded import MIB

TRACES = "grep -E '^(Sig(Blk|Ign|Cgt)|Threads)' /proc/self/status; ls /proc/self/fd; unruly show"


@pytest.fixture
def drop(public_path):
    (public_path / "module.py").touch()
    return Drop(public_path)


def outcome(result):
    return result.returncode, re.sub(r"LD_PRELOAD=.*\n", "", result.stdout), result.stderr


def assert_leaves_no_trace(drop, before=""):
    command = ["sh", "-c", before + TRACES]
    bare = outcome(drop.run(*command))
    assert "next descriptor 5" in bare[1]
    assert outcome(drop.preloaded(*command)) == bare


def test_it_needs_only_an_old_libc():
    listing = harness.run("readelf", "--wide", "--dynamic", "--version-info", harness.BUILD / LIBRARY).stdout
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", listing)
    assert [name for name in needed if not name.startswith("ld-")] == ["libc.so.6"]
    versions = [tuple(map(int, found.split("."))) for found in re.findall(r"Name: GLIBC_([\d.]+)", listing)]
    assert max(versions) <= (2, 17)
    assert not re.search("RELR|GLIBC_[A-Z]", listing)


def test_signals_descriptors_errno_and_environment_stay_as_they_are(drop):
    assert_leaves_no_trace(drop)
    assert sum(note.kind == START for note in drop.notes()) == 4
    assert stat.S_IMODE(drop.file.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda drop: shutil.rmtree(drop.path), id="missing"),
        pytest.param(lambda drop: (drop.path / "endings").unlink(), id="without-a-collector"),
        pytest.param(lambda drop: drop.path.chmod(0o555), id="unwritable"),
        pytest.param(lambda drop: os.mkfifo(drop.file, 0o666), id="a-fifo"),
        pytest.param(lambda drop: drop.file.symlink_to(drop.directory / "target"), id="a-link"),
    ],
)
def test_a_useless_directory_costs_nothing(drop, spoil):
    spoil(drop)
    assert_leaves_no_trace(drop)
    assert not drop.file.is_file()


def test_it_writes_to_no_other_users_file_or_directory(root, drop):
    drop.file.touch()
    drop.file.chmod(0o666)
    assert_leaves_no_trace(drop)
    assert drop.file.stat().st_size == 0
    drop.file.unlink()
    os.chown(drop.path, harness.ALICE_UID, harness.ALICE_UID)
    assert_leaves_no_trace(drop)
    assert not drop.file.exists()


@pytest.mark.parametrize("variable, path", [("LD_PRELOAD", LIBRARY), ("PYTHONPATH", HOOK)])
def test_two_users_who_are_root_in_their_namespaces_both_leave_notes(root, drop, variable, path):
    need(drop.run("unshare", "-Ur", "true").returncode == 0, "user namespaces")
    first = drop.directory.stat().st_uid
    for uid in [first, harness.ALICE_UID]:
        drop.prefix = [*harness.as_uid(uid), "unshare", "-Ur"]
        ran = drop.run("/usr/bin/python3", "-Bc", "import module", **{variable: drop.directory / path})
        assert ran.returncode == 0, ran.stderr
    files = {file.stat().st_uid: file for file in drop.path.glob("0*")}
    assert set(files) == {first, harness.ALICE_UID}
    for drop.file in files.values():
        assert any(b"/module.py" in note.parts[0] for note in drop.notes())


def test_a_full_file_system_costs_nothing(root, drop):
    mount = 'mount -t tmpfs -o size=4k tmpfs drop && ln -s " .py " drop/endings && exec "$@"'
    drop.prefix[:0] = ["unshare", "--mount", "sh", "-c", mount, "sh"]
    assert_leaves_no_trace(drop, before="spawn 20 /bin/true >/dev/null; ")
    assert drop.preloaded("sh", "-c", "spawn 20 /bin/true >&-; stat -c %a drop/[0-9]*").stdout == "700\n"


def test_a_limit_on_file_sizes_raises_no_signal(drop):
    assert_leaves_no_trace(drop, before="ulimit -f 1; ")


def test_the_space_is_bounded_when_nobody_collects(drop):
    large = {f"LARGE{number}": "x" * 100_000 for number in range(5)}
    assert drop.preloaded("spawn", "60", "/bin/true", **large).returncode == 0
    environments = [note.parts[2] for note in drop.notes() if note.kind == START]
    assert len(environments) == 61 and environments[0] and not environments[-1]
    os.truncate(drop.file, 32 * MIB - 5000)
    assert drop.preloaded("spawn", "20", "/bin/true").returncode == 0
    assert drop.file.stat().st_size <= 32 * MIB
    assert stat.S_IMODE(drop.file.stat().st_mode) == 0o700


@pytest.mark.parametrize("verb", ["overwrite", "clear", "confine", "confine-exec", "_exit"])
def test_unruly_programs_end_as_they_would(drop, verb):
    assert outcome(drop.preloaded("unruly", verb)) == (7, "", "")


def compile_c(drop, name, source, *options):
    need_programs("gcc")
    harness.run("gcc", "-x", "c", "-", "-o", drop.directory / name, *options, input=source)
    return drop.directory / name


def test_a_program_with_address_sanitizer_runs(drop):
    program = compile_c(drop, "sanitized", "int main(void) { return 7; }", "-fsanitize=address")
    assert outcome(drop.preloaded(program, ASAN_OPTIONS="detect_leaks=0")) == (7, "", "")


@pytest.mark.parametrize("style", ["gnu", "sysv"])
def test_a_library_behind_it_still_gets_its_calls(drop, style):
    source = "#include <unistd.h>\n#include <sys/syscall.h>\nvoid _exit(int s) { syscall(SYS_exit, s + 1); }"
    other = compile_c(drop, "other.so", source, "-shared", "-fPIC", f"-Wl,--hash-style={style}")
    assert drop.run("unruly", "_exit", LD_PRELOAD=f"{drop.directory / LIBRARY}:{other}").returncode == 8


def test_the_loader_does_not_complain_where_the_library_is_out_of_reach(drop):
    library = drop.directory / LIBRARY
    os.chown(library.parent, drop.directory.stat().st_uid, -1)
    result = drop.run("sh", "-c", f"rm -f {library}; printenv LD_PRELOAD", LD_PRELOAD=f"{library}:libm.so.6")
    assert (result.stdout, result.stderr) == (":libm.so.6\n", "")
