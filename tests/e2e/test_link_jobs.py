"""Links in recorded work, and the later runs that are tied to them."""

import os

import pytest

import building
import harness
import recorded


def link_command(project, output):
    return f"gcc {project}/main.o -o {output} {' '.join(building.libraries_of(project))}"


def links_of(store, job):
    """By the name of the output."""
    links = store.ask("software", job)["links"]
    named = {os.path.basename(link["output"]): link for link in links}
    assert len(named) == len(links)
    return named


def test_a_later_job_is_tied_to_the_link_of_a_moved_program(bpf, slurm):
    project = building.make_project(slurm.directory / "project")
    store, builder, _ = recorded.record(slurm, f"""
        export LOADEDMODULES={building.MODULES}
        {link_command(project, "app")}
        echo -Wl,--defsym=other=1 >options
        {link_command(project, "from_file")} @options
        LOADEDMODULES=other/1 {link_command(project, "long")} $(seq -f -Wl,--defsym=n%g=1 2000)
        gcc -r {project}/main.o -o partial.o
        gcc {project}/main.o -o failed || true""")
    links = links_of(store, builder)
    long = links.pop("long")
    assert ("--defsym=n2000=1" in long["arguments"], long["modules"]) == (True, ["other/1"])
    assert set(links) == {"app", "from_file"}
    for name, link in links.items():
        assert link["build_id"] == building.build_id(slurm.home / name)
        assert (link["uid"], link["job"], link["directory"]) == (harness.ALICE_UID, builder, str(slurm.home))
        assert link["compiler"] == os.path.realpath("/usr/bin/gcc")
        assert link["linker"] == os.path.realpath("/usr/bin/ld")
        assert link["modules"] == building.MODULES.split(":")
        assert link["shared_libraries"][0] == f"{project}/lib/libsolve.so.2.1"
        assert link["static_libraries"][0] == f"{project}/lib/libmesh.a"
        assert link["functions"] == ["mesh", "solve"]

    (slurm.home / "app").rename(slurm.home / "moved")
    runner = recorded.submit(slurm, "./moved")
    store.wait_recorded(runner)
    assert links_of(store, runner) == {"app": links["app"]}
    assert store.ask("inspect", slurm.home / "moved")["links"] == [links["app"]]


@pytest.mark.parametrize("uid", [0, harness.ALICE_UID], ids=["bpf", "preload"])
def test_libraries_at_the_end_of_a_very_long_line_are_kept(bpf, public_path, uid):
    """Given a response file, GCC hides the linker's line, so then its own is the long one."""
    project = building.make_project(public_path / "project")
    (public_path / "options").write_text("-Wl,--defsym=other=1")
    os.chown(public_path, uid, uid)
    store = harness.Store(public_path / "data")
    jobtrail = [*harness.as_uid(uid), harness.install(public_path / "bin") / "jobtrail", "--data", store.path]
    start = f"gcc {project}/main.o $(seq -f -Wl,--defsym=name_%0100g=1 1500)"
    libraries = " ".join(building.libraries_of(project))
    script = f"""
        {start} -o long {libraries}
        {start} -o hidden @options {libraries}
        {start} -o too_long $(seq -f -Wl,--defsym=more_%0100g=1 3500) {libraries}
        /bin/true $(seq 30000)"""
    harness.run(*jobtrail, "run", "--", "sh", "-ec", script, cwd=public_path)
    links = links_of(store, "1")
    for name in "long", "hidden":
        assert f"{project}/lib/libsolve.so.2.1" in links[name]["shared_libraries"]
        assert f"{project}/lib/libmesh.a" in links[name]["static_libraries"]
    assert (links["too_long"]["arguments"][-1], links["too_long"]["static_libraries"]) == ("...", [])
    sizes = [sum(len(word) + 1 for word in process["arguments"]) for process in store.ask("procs", "1")]
    assert max(sizes) == pytest.approx(16384, abs=1)


def test_each_link_has_its_own_modules(bpf, public_path):
    """The environments have one size, by which the hooks tell those of other programs apart."""
    project = building.make_project(public_path / "project")
    store = harness.Store(public_path / "data")
    modules = {"a": "solver/2.1", "b": "solver/2.2", "c": "solver/2.1"}
    links = [f"LOADEDMODULES={module} {link_command(project, name)}" for name, module in modules.items()]
    store.cli("run", "--", "sh", "-ec", "\n".join(links), cwd=public_path)
    assert {name: link["modules"][0] for name, link in links_of(store, "last").items()} == modules


def test_a_link_that_both_the_agent_and_the_wrapper_saw_is_one_record(bpf, slurm):
    project = building.make_project(slurm.directory / "project")
    site = building.Site(slurm.directory, building.copy_wrapper(slurm.directory / "wrapper"))
    store, job, _ = recorded.record(slurm, f"""
        export PATH={site.env["PATH"]} JOBTRAIL_LINKS={site.drop}
        {link_command(project, "with_id")}
        {link_command(project, "without_id")} -Wl,--build-id=none
        SOURCE_DATE_EPOCH=1 {link_command(project, "reproducible")} -s""")
    links = links_of(store, job)
    assert set(links) == {"with_id", "without_id", "reproducible"}
    assert links["without_id"]["linker"] == os.path.realpath("/usr/bin/ld")
    building.dropped(site.drop, len(links))
    assert store.ask("import", "links", site.drop)["imported"] == len(links)
    for name, link in links.items():
        assert store.ask("inspect", slurm.home / name)["links"] == [link]


@pytest.mark.parametrize("uid", [0, harness.ALICE_UID], ids=["bpf", "preload"])
@pytest.mark.parametrize("wrapped", [False, True], ids=["bare", "wrapped"])
def test_jobtrail_run_ties_a_run_to_an_earlier_link(bpf, public_path, uid, wrapped):
    project = building.make_project(public_path / "project")
    os.chown(public_path, uid, uid)
    store = harness.Store(public_path / "data")
    jobtrail = [*harness.as_uid(uid), harness.install(public_path / "bin") / "jobtrail", "--data", store.path]
    env = {"COMPILER_PATH": building.copy_wrapper(public_path / "wrapper"), "JOBTRAIL_LINKS": ""}
    harness.run(*jobtrail, "run", "--", *link_command(project, "app").split(), cwd=public_path,
                env=env if wrapped else None)
    [link] = links_of(store, "1").values()
    assert (link["functions"], link["uid"], bool(link["watermark"])) == (["mesh", "solve"], uid, wrapped)
    assert link["compiler"] == os.path.realpath("/usr/bin/gcc")
    (public_path / "app").rename(public_path / "moved")
    assert harness.run(*jobtrail, "run", "--", public_path / "moved").stdout == "3\n"
    assert links_of(store, "2") == {"app": link}
