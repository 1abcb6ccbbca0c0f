"""What each executable of a job used, as the hooks and the readers find it."""

import os
import re
import shutil
import signal

import pytest

import harness
from conftest import need_programs
from recorded import FAST, FAST_QUEUE, PROCFS, await_file, executable, gaps, record, runs, submit

pytestmark = pytest.mark.usefixtures("bpf")


def linked_libraries(program):
    return {os.path.realpath(path) for path in re.findall(r"(/\S+) \(0x", harness.run("ldd", program).stdout)}


def build_id(program):
    return re.search(r"Build ID: (\w+)", harness.run("readelf", "--notes", program).stdout).group(1)


def plugin(cluster, name):
    """A library of that name that nothing else loads."""
    [maths] = [
        path
        for path in linked_libraries(harness.BUILD / "bin" / "jobtrail")
        if "/libm." in path or "/libm-" in path
    ]
    return str(shutil.copy(maths, cluster.bin / name))


@pytest.mark.both_cgroup_versions
def test_libraries_build_ids_scripts_and_modules(slurm):
    loaded = plugin(slurm, "loaded.so")
    (slurm.home / "tool.sh").write_text("exit 0\n")
    agent = slurm.agent(config=FAST_QUEUE, env={"JOBTRAIL_DEBUG": "1"})
    job = submit(
        slurm,
        f"""
        ls >/dev/null
        export LOADEDMODULES=gcc/12:fftw/3.3
        act load={loaded}
        static_hello
        LOADEDMODULES=gcc/12:openblas/0.3.21 CONDA_PREFIX=/conda/envs/x act
        cat {plugin(slurm, "only-read.so")} >/dev/null
        bash ./tool.sh""",
    )
    shown = agent.store.wait_recorded(job)

    act, hello = executable(shown, "act"), executable(shown, "static_hello")
    assert set(act["libraries"]) == linked_libraries(slurm.bin / "act") | {loaded}
    for name in ("ls", "cat"):
        assert set(executable(shown, name)["libraries"]) == linked_libraries(f"/usr/bin/{name}")
    assert not hello["libraries"]
    assert (act["build_ids"], hello["build_ids"]) == ([build_id(act["path"])], [build_id(hello["path"])])
    assert act["modules"] == shown["modules"] == ["fftw/3.3", "gcc/12", "openblas/0.3.21"]
    assert not executable(shown, "ls")["modules"]
    assert act["environments"] == ["/conda/envs/x"]
    assert executable(shown, "bash")["scripts"] == [f"{slurm.home}/tool.sh"]
    assert shown["gaps"] == []
    if harness.EMULATED:
        assert "file hooks: fentry" in agent.log


def test_what_a_preloaded_tracker_misses_has_its_libraries(start_slurm):
    cluster = start_slurm(nodes=2)
    endings = {
        "killed": f"raise={signal.SIGKILL:d}",
        "terminated": f"raise={signal.SIGTERM:d}",
        "interrupted": f"raise={signal.SIGINT:d}",
        "aborted": f"raise={signal.SIGABRT:d}",
        "crashed": "crash",
        "left": "_exit=3",
    }
    for name in [*endings, "bare", "forking", "rank0", "rank1"]:
        shutil.copy(cluster.bin / "act", cluster.bin / name)
    library = plugin(cluster, "plugin.so")
    store, job, shown = record(
        cluster,
        "\n".join(
            [
                "ulimit -c 0",
                *(f"{name} load={library} {ending}" for name, ending in endings.items()),
                f"env -i {cluster.bin}/bare load={library}",
                f"forking children=1 load={library}",
                f"srun sh -c 'exec rank$SLURM_PROCID load={library}'",
                "static_hello",
            ]
        ),
        "--nodes=2",
    )

    for name in [*endings, "bare", "forking", "rank0", "rank1"]:
        used = executable(shown, name)
        assert (used["runs"], library in used["libraries"], used["build_ids"]) == (
            1,
            True,
            [build_id(used["path"])],
        ), name
        assert used["cpu_seconds"] > 0 and used["failures"] == (name in endings)
    assert runs(shown)["static_hello"] == 1


def test_a_rebuilt_program_has_each_build_id_and_never_a_wrong_one(slurm):
    store = slurm.agent(config=FAST).store
    first, second = build_id(slurm.bin / "act"), build_id(slurm.bin / "static_hello")
    job = submit(
        slurm, f"cp {slurm.bin}/act app; ./app; act await=go; cp {slurm.bin}/static_hello app; ./app"
    )
    store.wait(
        job,
        lambda shown: first
        in str([entry for entry in shown["executables"] if entry["path"].endswith("/app")]),
        "to have a build id",
    )
    slurm.user("touch", "go")
    assert set(executable(store.wait_recorded(job), "app")["build_ids"]) == {first, second}


@pytest.mark.parametrize("swap", ["mkfifo app", "ln -s $SECRET app", "truncate -s 1T app", "mkdir app"])
def test_a_binary_that_is_swapped_neither_stalls_nor_leaks(slurm, swap):
    """The secret is the very same file as the one that ran, so only the reader's identity protects it."""
    agent = slurm.agent(config=FAST_QUEUE)
    secret = slurm.directory / "private" / "secret"
    secret.parent.mkdir(mode=0o700)
    shutil.copy2(slurm.bin / "static_hello", secret)
    shutil.copy2(secret, slurm.home / "app")
    job = submit(
        slurm,
        f"SECRET={secret}; act touch=started await=go; ./app; rm -f app; {swap}; act touch=swapped await=end",
    )
    await_file(slurm, "started")
    with agent.paused():
        slurm.user("touch", "go")
        await_file(slurm, "swapped")
    slurm.user("touch", "end")
    shown = agent.store.wait_recorded(job)
    assert not executable(shown, "app")["build_ids"]
    assert executable(shown, "act")["build_ids"]
    assert gaps(shown) == {"software-unread": 1}


def test_a_reader_has_the_jobs_groups(slurm):
    store = slurm.agent(config=FAST_QUEUE).store
    shared = slurm.directory / "licensed"
    shared.mkdir(mode=0o750)
    os.chown(shared, 0, 777)
    shutil.copy(slurm.bin / "act", shared / "solver")
    job = slurm.root(
        "sbatch",
        "--parsable",
        f"--chdir={slurm.home}",
        "--wrap",
        f"setpriv --reuid=4242 --regid=4242 --groups=5,777 {shared}/solver",
    ).stdout.strip()
    assert executable(store.wait_recorded(job), "solver")["build_ids"] == [build_id(shared / "solver")]


@pytest.mark.slow
def test_a_reader_that_hangs_is_killed_and_holds_up_no_other_job(slurm):
    agent = slurm.agent(config=FAST + "[capture]\nerror_output = no\n")  # which has a reader of its own
    stuck = submit(slurm, "act touch=started; act await=go; static_hello")
    [inspector] = harness.run("pgrep", "-P", agent.pid, "jobtrail-reader").stdout.split()
    [reader] = harness.wait_for(lambda: harness.children_of(inspector), "a reader")
    os.kill(reader, signal.SIGSTOP)
    slurm.user("touch", "go")
    other = agent.store.wait_recorded(submit(slurm, "static_hello"))
    assert executable(other, "static_hello")["build_ids"] and other["gaps"] == []
    assert gaps(agent.store.wait_recorded(stuck))["software-unread"] >= 1


@pytest.mark.parametrize("config", ["", PROCFS], ids=["late", "procfs"])
def test_a_process_found_by_a_sweep_has_its_libraries(slurm, config):
    loaded = plugin(slurm, "loaded.so")
    job = submit(slurm, f"LOADEDMODULES=fftw/3.3 act load={loaded} touch=started await=go")
    await_file(slurm, "started")
    store = slurm.agent(config=FAST + config).store
    slurm.user("touch", "go")
    act = executable(store.wait_recorded(job), "act")
    assert set(act["libraries"]) == linked_libraries(slurm.bin / "act") | {loaded}
    assert (act["build_ids"], act["modules"]) == ([build_id(act["path"])], ["fftw/3.3"])


def test_a_swap_of_modules_and_a_rename_are_noticed(slurm):
    _, _, shown = record(
        slurm,
        f"""
        export PADDING=$(printf '%020000d' 0)
        LOADEDMODULES=gromacs/2023.1 act
        LOADEDMODULES=gromacs/2024.2 act
        cp {slurm.bin}/act a.out; ./a.out; mv a.out solve; ./solve""",
    )
    assert executable(shown, "act")["modules"] == ["gromacs/2023.1", "gromacs/2024.2"]
    assert set(executable(shown, "solve")["libraries"]) == linked_libraries(slurm.bin / "act")


def python_package(cluster, name, version):
    site = cluster.home / name / "site-packages"
    for path, text in {
        "foo/__init__.py": "",
        f"foo-{version}.dist-info/METADATA": f"Name: foo\nVersion: {version}\n",
    }.items():
        (site / path).parent.mkdir(parents=True)
        (site / path).write_text(text)
    harness.run("chown", "-R", harness.ALICE_UID, site.parent)
    return site


def versions(shown):
    return [package["version"] for package in shown["packages"] if package["name"] == "foo"]


IMPORT_LATER = """
import os, time
open("started", "w")
while not os.path.exists("go"): time.sleep(0.02)
import foo
while not os.path.exists("end"): time.sleep(0.02)
"""


def test_files_are_read_as_the_process_that_opened_them(slurm):
    """Root runs the same interpreter in between."""
    store = slurm.agent(config=FAST).store
    site, secret = python_package(slurm, "mine", "1.0"), slurm.directory / "secret"
    secret.write_text("Name: foo\nVersion: 867.1\n")
    secret.chmod(0o600)
    (site / "foo-1.0.dist-info/METADATA").unlink()
    (site / "foo-1.0.dist-info/METADATA").symlink_to(secret)
    (slurm.home / "later.py").write_text(IMPORT_LATER)
    script = f"""PYTHONPATH={site} {" ".join(harness.as_uid(harness.ALICE_UID))} python3 -B later.py &
        {slurm.bin}/act await=started; python3 -c pass; touch go end; wait"""
    job = slurm.root("sbatch", "--parsable", f"--chdir={slurm.home}", "--wrap", script).stdout.strip()
    assert versions(store.wait_recorded(job)) in (["1.0"], [None])


def test_packages_are_read_in_the_namespace_of_the_process_that_loaded_them(slurm):
    """The host's interpreter runs in between, and has another version at the same path."""
    store = slurm.agent(config=FAST).store
    host, contained = python_package(slurm, "host", "0.5"), python_package(slurm, "contained", "2.0")
    (slurm.home / "later.py").write_text(IMPORT_LATER)
    job = submit(
        slurm,
        f"""
        unshare -Urm sh -c 'mount --bind {contained} {host}; PYTHONPATH={host} exec python3 -B later.py' &
        act await=started; python3 -c pass; touch go; wait""",
    )
    shown = store.wait(job, versions, "to show the package")
    slurm.user("touch", "end")
    assert versions(shown) == ["2.0"]


def test_a_package_that_is_replaced_at_once_is_a_gap_and_not_the_new_version(slurm):
    agent = slurm.agent(config=FAST_QUEUE)
    old, new = python_package(slurm, "old", "1.0"), python_package(slurm, "new", "2.0")
    job = submit(
        slurm,
        f"""act touch=started await=go
        PYTHONPATH={old} python3 -B -c 'import foo'; rm -r {old}; cp -r {new} {old}
        act touch=replaced await=end""",
    )
    await_file(slurm, "started")
    with agent.paused():
        slurm.user("touch", "go")
        await_file(slurm, "replaced")
    slurm.user("touch", "end")
    shown = agent.store.wait_recorded(job)
    assert (versions(shown), gaps(shown)) == ([], {"software-unread": 1})


def test_software_can_be_turned_off(slurm):
    _, _, shown = record(slurm, "act", config=FAST_QUEUE + "[capture]\nsoftware = no\n")
    act = executable(shown, "act")
    assert (act["runs"], bool(act["libraries"]), bool(act["build_ids"]), shown["gaps"]) == (
        1,
        False,
        False,
        [],
    )


def test_programs_in_apptainer_need_no_mounts_or_settings(slurm, apptainer):
    need_programs("busybox")
    image = slurm.home / "image"
    for folder in ("bin", "etc", "tmp", "proc", "sys", "dev", "var/tmp", "opt/inside"):
        (image / folder).mkdir(parents=True)
    for name in ("passwd", "group", "hosts", "resolv.conf", "localtime"):
        (image / "etc" / name).touch()
    shutil.copy(shutil.which("busybox"), image / "bin")
    (image / "bin" / "sh").symlink_to("busybox")
    shutil.copy(slurm.bin / "act", image / "opt/inside/solver")
    libraries = re.findall(r"(/\S+) \(0x", harness.run("ldd", slurm.bin / "act").stdout)
    for library in libraries:
        (image / library[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, image / library[1:])
    harness.run("chown", "-R", harness.ALICE_UID, image)

    store = slurm.agent(config=FAST).store
    job = submit(
        slurm,
        f"""PATH={apptainer.parent}:$PATH
        apptainer exec --containall image /bin/sh -c 'busybox env -i /opt/inside/solver await=never'""",
        "--mem=500",
    )
    store.wait(
        job,
        lambda shown: "solver" in runs(shown) and executable(shown, "solver")["build_ids"],
        "to inspect the program",
    )
    slurm.user("scancel", job)
    shown = store.wait_recorded(job)

    solver = executable(shown, "solver")
    assert (solver["path"], solver["runs"]) == ("/opt/inside/solver", 1)
    assert (solver["containers"], solver["build_ids"]) == ([str(image)], [build_id(slurm.bin / "act")])
    assert set(solver["libraries"]) == set(libraries)
    assert not executable(shown, "apptainer")["containers"]
