"""What a link record says, against what the real linkers do. The wrapper and the agent share that code."""

import csv
import io
import json
import os
import re
import struct
from pathlib import Path

import pytest

import building
import harness
from conftest import need_programs


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return building.make_project(tmp_path_factory.mktemp("project").resolve())


@pytest.fixture
def site(public_path):
    return building.Site(public_path)


def traced(site, *command):
    """The archives and the shared libraries that GNU ld says it read."""
    paths = {Path(line).resolve() for line in site.bare(*command, "-Wl,--trace").stdout.splitlines()}
    kinds = {str(path): path.read_bytes()[:4] for path in paths if path.suffix != ".o"}
    return [{path for path, magic in kinds.items() if magic == wanted} for wanted in (b"!<ar", b"\x7fELF")]


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_a_link_is_described(site, project, linker):
    need_programs(f"ld.{linker}")
    link = site.record("gcc", f"-fuse-ld={linker}", project / "main.c", "-o", "app",
                       *building.libraries_of(project))
    program = site.directory / "app"
    assert site.bare(program).stdout == "3\n"
    assert site.bare("readelf", "--all", program).stderr == ""
    assert link["build_id"] == building.build_id(program)
    assert link["watermark"] == building.inspect(program)["watermark"]["id"]
    assert (link["output"], link["directory"]) == (str(program), str(site.directory))
    assert link["compiler"] == os.path.realpath("/usr/bin/gcc")
    assert link["linker"] == os.path.realpath(f"/usr/bin/ld.{linker}")
    assert link["shared_libraries"][0] == f"{project}/lib/libsolve.so.2.1"
    assert link["static_libraries"][0] == f"{project}/lib/libmesh.a"
    assert link["functions"] == ["mesh", "solve"]
    assert link["modules"] == ["gcc/12", "solver/2.1"]
    assert "-lsolve" in link["arguments"]


@pytest.mark.parametrize("options", [
    "-lsolve -lmesh -lm",
    "-Wl,-Bstatic -lsolve -Wl,-Bdynamic -lmesh -lm",
    "-static -lsolve -lmesh -lm",
    "-shared -l:libsolve.a {lib}/libmesh.a",
    "-s {lib}/libsolve.so -lmesh",
    "@options",
])
def test_libraries_are_those_that_the_linker_read(site, project, options):
    (site.directory / "options").write_text("-o 'an app' -lsolve -lmesh")
    command = ["gcc", project / "main.o", f"-L{project}/lib", *options.format(lib=project / "lib").split()]
    link = site.record(*command)
    assert [set(link["static_libraries"]), set(link["shared_libraries"])] == traced(site, *command)
    same_member = ["solve_unused"] if f"{project}/lib/libsolve.a" in link["static_libraries"] else []
    assert link["functions"] == ["mesh", "solve", *same_member]


def test_another_machines_library_is_passed_over_and_a_thin_archive_is_read(site, project):
    site.bare("clang", "--target=aarch64-linux-gnu", "-c", project / "solve.c")
    site.bare("ar", "rc", "libsolve.a", "solve.o")
    site.bare("ar", "rcT", "libmesh.a", project / "mesh.o")
    link = site.record("gcc", project / "main.o", "-L.", *building.libraries_of(project))
    assert link["shared_libraries"][0] == f"{project}/lib/libsolve.so.2.1"
    assert link["static_libraries"][0] == f"{site.directory}/libmesh.a"
    assert link["functions"] == ["mesh", "solve"]


def test_the_linkers_own_directories_are_searched(site, project):
    link = site.record("ld", "-shared", project / "mesh.o", "-lm")
    assert Path(link["shared_libraries"][0]).name.startswith("libm")
    assert "compiler" not in link


def test_an_mpi_wrapper_is_the_compiler(site, project):
    need_programs("mpicc.openmpi")
    for name in re.findall(r" -l(\S+)", site.bare("mpicc.openmpi", "--showme", "empty.o").stdout):
        (site.directory / f"lib{name}.a").write_text("!<arch>\n")
    assert site.record("mpicc.openmpi", project / "empty.o", "-L.")["compiler"] == "/usr/bin/mpicc"


def test_the_record_is_private_and_redacted(site, project):
    site.record("gcc", project / "empty.o", "-Wl,--defsym,API_TOKEN=31415926535")
    [path] = site.drop.iterdir()
    assert "API_TOKEN" in path.read_text() and "31415926535" not in path.read_text()
    assert path.stat().st_mode & 0o777 == 0o600


def test_inspect_finds_the_imported_record_of_a_moved_and_stripped_program(site, project):
    link = site.record("gcc", project / "main.o", "-Wl,--build-id=none", *building.libraries_of(project))
    site.bare("strip", "-o", "moved", "a.out")
    moved, store = site.directory / "moved", harness.Store(site.directory / "data")
    assert building.inspect(moved)["links"] is None
    for _ in range(2):
        assert store.ask("import", "links", site.drop)["imported"] == 1

    shown = store.ask("inspect", moved)
    assert shown["build_id"] == building.build_id(moved) == link["build_id"]
    mark = shown["watermark"]
    assert (mark["format"], mark["modules"]) == ("jobtrail", link["modules"])
    assert (mark["host"], mark["compiler"]) == (os.uname().nodename.split(".")[0], link["compiler"])
    assert mark["builder"] == harness.run("id", "-un").stdout.strip()
    [found] = shown["links"]
    assert (found["output"], found["time"]) == (link["output"], mark["time"])

    assert re.search(r"Link record\n(.*\n)* +Functions +mesh solve\n", store.cli("inspect", moved).stdout)
    [row] = csv.DictReader(io.StringIO(store.cli("inspect", "--csv", moved).stdout))
    assert (row["build_id"], row["link.functions"]) == (link["build_id"], "mesh solve")
    assert store.ask("inspect", "/bin/sh")["links"] == []


def test_an_imported_record_is_its_files_owners_and_names_no_job(root, site, project):
    link = site.record("gcc", project / "empty.o")
    [path] = site.drop.iterdir()
    claims = {"uid": 0, "user": "root", "cluster": "test", "job": "1", "first_seen_us": link["time_us"]}
    path.write_text(json.dumps({**link, **claims}))
    os.chown(path, 65534, 65534)
    (site.drop / "link.job.jsonl").write_text(json.dumps({"v": 1, "kind": "job_state", **claims}))
    (site.drop / "link.cut.jsonl").write_text(json.dumps(link)[:100])
    (site.drop / "link.link.jsonl").symlink_to(path)
    os.mkfifo(site.drop / "link.fifo.jsonl")

    store = harness.Store(site.directory / "data")
    result = store.cli("import", "--json", "links", site.drop, check=False)
    assert json.loads(result.stdout) == {"imported": 1, "skipped": 4, "ignored": 0}
    [found] = store.ask("inspect", site.directory / "a.out")["links"]
    assert (found["uid"], found["user"], found["job"], found["cluster"]) == (65534, "nobody", None, None)
    assert store.ask("jobs") == []


XALT_FIELDS = {
    "XALT_Version": "3.2.4", "Build_host": "login_%_%_1", "Build_compiler": "gcc", "Build_User": "tester",
    "Build_compilerPath": "/usr/bin/gcc-12", "Build_UUID": "01a2abb9-2e59-7855-88f4-28ccdb2c31e2",
    "Build_LOADEDMODULES": "gcc/12:fftw/3", "Build_Epoch": "1798177369.7031",
}
XALT_STRINGS = "".join(f'.string "<{name}>%%{value}%%"\n' for name, value in XALT_FIELDS.items())
XALT_BODY = f'.string "XALT_Link_Info"\n{XALT_STRINGS}.zero 7\n.string "XALT_Link_Info_End"\n'


@pytest.mark.parametrize("assembly", [
    f".section .xalt\n{XALT_BODY}",
    '.section .note.xalt.info,"a"\n.balign 4\n.long 5, end - start, 0x746c6158\n.string "XALT"\n.balign 4\n'
    f"start: .byte 2\n{XALT_BODY}end: .balign 4\n",
], ids=["section", "note"])
def test_inspect_reads_xalts_watermark(site, project, assembly):
    (site.directory / "mark.s").write_text(assembly)
    site.bare("gcc", project / "empty.o", "mark.s")
    assert building.inspect(site.directory / "a.out")["watermark"] == {
        "format": "xalt", "id": XALT_FIELDS["Build_UUID"], "builder": "tester", "host": "login 1",
        "time": "2026-12-25T05:42:49Z", "compiler": "/usr/bin/gcc-12", "linker": None,
        "modules": ["gcc/12", "fftw/3"],
    }


@pytest.mark.parametrize("name, message", [
    ("missing", "cannot read"), ("fifo", "is no ELF file"), ("text", "is no ELF file"), (".", "cannot read"),
    ("/bin/sh", "there is no store"),
])
def test_inspect_names_what_is_wrong(site, name, message):
    os.mkfifo(site.directory / "fifo")
    (site.directory / "text").write_text("#!/bin/sh\n" * 100)
    result = harness.Store(site.directory / "none").cli("inspect", site.directory / name, check=False)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert message in result.stderr


@pytest.mark.parametrize("offset, value, count_offset", [(60, 0, 32), (56, 0xFFFF, 44)],
                         ids=["sections", "segments"])
def test_millions_of_headers_take_little_memory(site, project, offset, value, count_offset):
    """Where the ELF header's count has that value, the real one is in the first section's header."""
    site.bare("gcc", project / "empty.o")
    program = site.directory / "a.out"
    data = bytearray(program.read_bytes())
    struct.pack_into("<H", data, offset, value)
    struct.pack_into("<I", data, struct.unpack_from("<Q", data, 40)[0] + count_offset, 5_000_000)
    program.write_bytes(data)
    os.truncate(program, 2**30)
    command = [harness.BUILD / "bin" / "jobtrail", "inspect", program]
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, {"JOBTRAIL_DATA": "/nonexistent"}), 0)
    assert status == 0 and usage.ru_maxrss < 200_000
