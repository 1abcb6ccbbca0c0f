"""The Lmod module, and the agent that collects what it brings about."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

import harness
from conftest import need
from preloading import HEAD, LIBRARY, MARK, START, Drop, ends, missed, ordinary_user, packages
from recorded import FAST, PROCFS, await_file, executable, job_output, runs, submit
from test_software import build_id, linked_libraries

LMOD = Path("/usr/share/lmod/lmod/init/sh")
BOB_UID = 4343


def load_module(prefix):
    need(LMOD.exists(), "Lmod")
    return f". {LMOD}; module use {prefix}/share/jobtrail/modulefiles; module load jobtrail"


def start_agent(slurm, source=PROCFS):
    return slurm.agent(config=f"{FAST}{source}drop_directory = {slurm.directory}/drop\n")


def test_a_job_is_recorded_after_module_purge(slurm):
    agent = slurm.agent(config=FAST + PROCFS)
    job = submit(
        slurm,
        f"""act await=go
        {load_module(slurm.directory)}
        module purge 2>/dev/null
        spawn 100 /bin/true >/dev/null
        srun --ntasks=2 --overcommit act exit=4 2>/dev/null
        python3 -c 'import numpy; print(numpy.__version__)'
        module --force purge
        env | grep -c 'lib/jobtrail\\|libjobtrail'""",
    )
    assert "preload library" not in missed(agent.store.wait(job, lambda shown: shown["gaps"], "to be seen"))
    slurm.user("touch", "go")
    shown = agent.store.wait_recorded(job)
    version, left = job_output(slurm, job).split()
    assert (runs(shown)["true"], runs(shown)["spawn"], left) == (100, 1, "0")
    assert packages(shown)["python", "numpy"] == version
    assert set(executable(shown, "act")["libraries"]) == linked_libraries(slurm.bin / "act")
    assert executable(shown, "act")["build_ids"] == [build_id(slurm.bin / "act")]
    processes = agent.store.ask("procs", job)
    assert [process["step"] for process in processes if "exit=4" in process["arguments"][:2]] == ["0", "0"]
    assert ends(processes, "act") == [(None, None), (4, None), (4, None)], "the first ran without the library"
    assert "preload library" in missed(shown)
    assert "jobtrail" in slurm.root("ls", "/dev/shm").stdout
    agent.stop()
    assert "jobtrail" not in slurm.root("ls", "/dev/shm").stdout


def start_note(slurm, pid, ticks, program, cgroups):
    namespace = int(slurm.root("stat", "-L", "-c", "%i", "/proc/self/ns/pid").stdout)
    parts = [b"", b"", b"", program.encode(), b"/", cgroups]
    numbers = [MARK, START, pid, namespace, *map(len, parts), 0, ticks, 1]
    head = HEAD.pack(*numbers, *[0] * (HEAD.size // 8 - len(numbers)))
    return head + b"".join(parts) + HEAD.pack(~MARK, *[0] * (HEAD.size // 8 - 1))[:8]


def put(slurm, uid, data):
    draft = slurm.directory / "draft"
    draft.write_bytes(data)
    draft.chmod(0o600)
    os.chown(draft, uid, uid)
    placed = draft.rename(slurm.directory / "drop" / str(harness.ALICE_UID))
    harness.wait_for(lambda: not placed.exists(), "the agent to take the file")


def test_a_note_counts_only_for_its_owners_job_and_processes(slurm):
    agent = start_agent(slurm)
    job = submit(slurm, "cat /proc/self/cgroup >cgroups; act touch=started await=go")
    await_file(slurm, "started")
    cgroups = (slurm.home / "cgroups").read_bytes()
    first_ticks = int(slurm.root("cat", "/proc/1/stat").stdout.rpartition(")")[2].split()[19])
    put(slurm, BOB_UID, start_note(slurm, 90001, 1, "/bobs", cgroups))
    put(slurm, harness.ALICE_UID, b"damage" + start_note(slurm, 90002, 1, "/alices", cgroups))
    put(slurm, harness.ALICE_UID, start_note(slurm, 1, first_ticks, "/in-roots-place", cgroups))
    agent.store.wait(job, lambda shown: "in-roots-place" in runs(shown), "to take the notes")
    (slurm.home / "go").touch()
    shown = agent.store.wait_recorded(job)
    assert set(runs(shown)) - {"cat"} == {"dash", "act", "alices", "in-roots-place"}
    assert not executable(shown, "in-roots-place")["libraries"]


def test_with_bpf_the_library_is_idle(bpf, slurm):
    start_agent(slurm).stop(signal.SIGKILL)
    assert (slurm.directory / "drop").exists()
    agent = start_agent(slurm, source="[capture]\nsource = bpf\n")
    variables = f"JOBTRAIL_DROP={slurm.directory}/drop LD_PRELOAD={slurm.directory / LIBRARY}"
    shown = agent.store.wait_recorded(submit(slurm, f"{variables} spawn 10 /bin/true"))
    assert runs(shown)["true"] == 10
    assert set(executable(shown, "true")["libraries"]) == linked_libraries("/bin/true")
    assert not (slurm.directory / "drop").exists()


def make_container(directory, *programs):
    """A directory image with a static shell, and those programs of the host with their libraries."""
    need(Path("/bin/busybox").exists(), "busybox")
    image = directory / "image"
    for folder in "bin etc tmp proc sys dev root var/tmp .singularity.d/libs".split():
        (image / folder).mkdir(parents=True)
    for name in ("passwd", "group", "hosts", "resolv.conf", "localtime"):
        (image / "etc" / name).touch()
    shutil.copy("/bin/busybox", image / "bin" / "sh")
    for program in programs:
        shutil.copy(program, image / "bin")
        for library in [word for word in harness.run("ldd", program).stdout.split() if word.startswith("/")]:
            (image / library[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(library, image / library[1:])
    return image


@pytest.mark.parametrize("options", ["", "--cleanenv --pid"])
def test_the_module_carries_the_library_into_apptainer(apptainer, public_path, options):
    user = ordinary_user(public_path)
    image = make_container(public_path, user.bin / "spawn", user.bin / "act")
    script = f"""export HOME=$PWD PATH=$PATH:{apptainer.parent}
        unset LD_PRELOAD APPTAINER_CONTAINLIBS APPTAINERENV_LD_PRELOAD
        {load_module(public_path)}
        apptainer --silent exec {options} {image} /bin/spawn 20 /bin/act 2>&1"""
    result, shown = user.record("bash", "-c", script)
    assert re.fullmatch(r"cpu_seconds \S+\n", result.stdout)
    assert (runs(shown)["spawn"], runs(shown)["act"]) == (1, 20)
    assert executable(shown, "act")["containers"] == [str(image)]


@pytest.mark.parametrize("options", ["", "--containall", "--writable --no-home"])
def test_a_container_that_has_no_use_for_the_library_runs_as_it_would(apptainer, public_path, options):
    drop = Drop(public_path)
    image = make_container(public_path, "/bin/true")
    harness.run("chown", "-R", public_path.stat().st_uid, image)
    script = f"""export HOME=$PWD PATH=$PATH:{apptainer.parent}; {load_module(public_path)}
        apptainer --silent exec {options} {image} /bin/sh -c '/bin/true && echo fine'"""
    result = drop.run("bash", "-c", script)
    assert (result.returncode, result.stdout, result.stderr) == (0, "fine\n", "")
