"""The records of files: sampled without hooks, switched off, bounded, filtered, and as evidence."""

import json
import os
import subprocess

import pytest

import harness
from recorded import FAST, MIB, await_file, gaps, submit
from slow_mount import SlowMount

# The shell, a fork and a dup all hold the same two openings, until the test has seen them.
COPY_AND_HOLD = """
exec 3<input 4>output 5<&3
dd bs=64k count=16 status=none <&3 >&4
{}
(until [ -e seen ]; do sleep 0.1; done)
"""


def files(store, job, *options):
    result = store.cli("--json", "files", job, *options, check=False)
    return {os.path.basename(row["path"]): row for row in json.loads(result.stdout or "[]")}


def await_bytes(store, job, name, field, count):
    harness.wait_for(lambda: files(store, job).get(name, {}).get(field, 0) >= count, f"the bytes of {name}")


def assert_copy_was_sampled(store, job):
    rows = files(store, job)
    assert (rows["input"]["read_bytes"], rows["input"]["write_bytes"]) == (MIB, 0)
    assert (rows["output"]["read_bytes"], rows["output"]["write_bytes"]) == (0, MIB)
    assert rows["input"]["estimated"] and rows["input"]["reads"] is None
    assert "files-sampled" in gaps(store.ask("show", job))
    return rows


def test_sampling_goes_on_past_a_hung_mount_and_counts_nothing_twice_after_a_restart(slurm):
    config = FAST + "[capture]\nfiles = sampled\n[health]\nenabled = no\n"
    agent = slurm.agent(config=config)
    (slurm.home / "input").write_bytes(bytes(3 * MIB))
    with SlowMount(slurm) as mount:
        job = submit(
            slurm,
            f"""
            exec 6<{mount.path}/data
            touch opened; until [ -e hung ]; do sleep 0.1; done
            head -c 1 <&6 >/dev/null &
            {COPY_AND_HOLD.format("")}
            wait""",
        )
        await_file(slurm, "opened")
        with mount.hung():
            (slurm.home / "hung").touch()
            await_bytes(agent.store, job, "output", "write_bytes", MIB)
            assert agent.stop() == 0
            store = slurm.agent(config=config).store
            samples = len(store.ask("metrics", job))
            harness.wait_for(lambda: len(store.ask("metrics", job)) > samples + 2, "the next agent's samples")
        (slurm.home / "seen").touch()
        shown = store.wait_recorded(job)
    rows = assert_copy_was_sampled(store, job)
    assert (rows["data"]["storage"], rows["data"]["size_bytes"]) == ("ceph", None)
    assert shown["used"]["write_bytes"] == store.ask("metrics", job)[-1]["write_bytes"] == MIB


def start_run(directory, config, command, prefix=()):
    (directory / "conf").write_text(config)
    program = harness.install(directory / "bin") / "jobtrail"
    words = [*prefix, program, "--config", "conf", "--data", "data", "run", "--", "sh", "-c", command]
    return subprocess.Popen(words, cwd=directory, env=harness.CLEAN_ENV, stdin=subprocess.DEVNULL)


def test_without_root_a_run_is_sampled_and_knows_its_inputs_sizes(public_path):
    prefix = harness.as_uid(54321) if os.geteuid() == 0 else []
    public_path.chmod(0o777)
    (public_path / "input").write_bytes(bytes(3 * MIB))
    os.utime(public_path / "input", (0, 86400))
    store = harness.Store(public_path / "data")
    with start_run(public_path, "", COPY_AND_HOLD.format("touch copied"), prefix) as process:
        try:
            harness.wait_for((public_path / "copied").exists, "the copy")
            await_bytes(store, "1", "output", "write_bytes", MIB)
        finally:
            (public_path / "seen").touch()
    assert process.returncode == 0
    row = assert_copy_was_sampled(store, "1")["input"]
    assert (row["size_bytes"], row["modified"][:10]) == (3 * MIB, "1970-01-02")


def record_run(directory, config, command):
    with start_run(directory, config, command):
        return harness.Store(directory / "data")


def test_off_leaves_the_figures_unknown(public_path):
    store = record_run(public_path, "[capture]\nfiles = off\n", "cat conf > copy")
    shown = store.ask("show", "1")
    assert (shown["used"]["read_bytes"], shown["used"]["write_bytes"]) == (None, None)
    assert not files(store, "1") and "files-sampled" not in gaps(shown)


def test_a_file_that_the_site_skips_counts_only_in_its_mount(bpf, public_path):
    config = "[filter.private]\naction = skip\nfile = /private/\n"
    command = "mkdir private; printf 12345 > private/name; printf 12 > open; cat private/absent"
    store = record_run(public_path, config, f"exec 2>/dev/null; {command}")
    listed = [
        store.cli("--json", "files", "1", *options).stdout
        for options in ([], ["--by", "directory"], ["--failed"])
    ]
    assert "/open" in listed[0] and "private/" not in "".join(listed) and "private" not in listed[1]
    shown = store.ask("show", "1")
    assert shown["used"]["write_bytes"] == 7
    assert {"files-filtered", "failed-calls-filtered"} <= set(gaps(shown))


@pytest.fixture
def exact(bpf, slurm):
    return slurm.agent(config=FAST + "[capture]\nbudget = none\n").store


def test_evidence_has_what_made_processes_fail_and_no_searches(slurm, exact):
    full = slurm.directory / "full"
    full.mkdir()
    slurm.root("mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", full)
    job = submit(
        slurm,
        f"""
        env PATH=/no/a:/no/b:/usr/bin true
        env PATH=/no/a:/no/b no-such-tool
        printf '#!/no/interpreter\\n' > broken; chmod +x broken; ./broken
        LD_LIBRARY_PATH=$(seq -s : -f /no/%g 100) cat absent-input
        python3 -c 'try: open("harmless")
except OSError: pass'
        dd if=/dev/zero of={full}/big bs=64k count=3
        true""",
    )
    exact.wait_recorded(job)
    calls = [
        call
        for call in exact.ask("files", job, "--failed")
        if not call["path"].startswith(("/usr/", "/etc/")) and ".so" not in call["path"]
    ]
    assert {(call["call"], os.path.basename(call["path"]), call["error"]) for call in calls} == {
        ("exec", "no-such-tool", "ENOENT"),
        ("exec", "broken", "ENOENT"),
        ("exec", "interpreter", "ENOENT"),
        ("open", "absent-input", "ENOENT"),
        ("write", "big", "ENOSPC"),
    }
    [missing] = [call for call in calls if call["call"] == "open"]
    assert (missing["path"], missing["executable"]) == (f"{slurm.home}/absent-input", "/usr/bin/cat")


# The hooks name only so many files a second, so this goes on until the test has seen enough.
MANY_FILES = """
import email.parser, json, os, time, unittest
count = 0
while not os.path.exists("seen"):
    for count in range(count + 1, count + 151):
        os.makedirs(f"many/{count // 3}", exist_ok=True)
        with open(f"many/{count // 3}/f{count}", "w") as file:
            file.write("12345")
    if count > 1500:
        with open("heavy", "wb") as file:
            file.write(bytes(4 << 20))
    time.sleep(0.25)
"""


def test_many_files_roll_up_and_a_late_heavy_one_is_kept(slurm, exact):
    (slurm.home / "many.py").write_text(MANY_FILES)
    job = submit(slurm, "python3 -B many.py")
    await_bytes(exact, job, "heavy", "write_bytes", 4 * MIB)
    exact.wait(job, lambda shown: gaps(shown).get("files-not-kept", 0) > 500, "to have too many files")
    (slurm.home / "seen").touch()
    shown = exact.wait_recorded(job)
    rows, directories = files(exact, job), exact.ask("files", job, "--by", "directory")
    assert 450 < sum(row["write_bytes"] == 5 for row in rows.values()) <= 1000
    assert len(directories) <= 500 and {"files-not-kept", "directories-merged"} <= set(gaps(shown))
    unnamed_bytes = shown["used"]["write_bytes"] - sum(row["write_bytes"] for row in directories)
    assert unnamed_bytes == 0 or (unnamed_bytes > 0 and "files-unnamed" in gaps(shown))
