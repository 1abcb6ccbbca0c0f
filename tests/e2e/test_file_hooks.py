"""What the hooks count of jobs' calls on files, against what tests/programs/io.c did."""

import errno
import os
import platform
from contextlib import nullcontext
from pathlib import Path

import pytest

import harness
import nfs_server
from recorded import FAST_QUEUE, MIB, gaps, submit
from slow_mount import SlowMount

pytestmark = pytest.mark.usefixtures("bpf")

UNLIMITED = FAST_QUEUE + "[capture]\nbudget = none\n"
READS = ["read=1", "read=20@500", "readv=300", "readv=4000@9", "readv2=50000", "readv2=600000@1"]
WRITES = [word.replace("read", "write") for word in READS]
COPIES = [f"{call}={size}" for call in ("copy", "sendfile", "splice") for size in ("7000", "80@3")]
INPUT_BYTES, INPUT_TIME = 3 * MIB, 1_700_000_000


def by_path(store, job, *options):
    return {row["path"]: row for row in store.ask("files", job, *options)}


def figures(row, **expected):
    assert {name: row[name] for name in expected} == expected, row["path"]


def size_of(word):
    return int(word.partition("=")[2].partition("@")[0])


def name_of(word):
    return word.replace("=", "-").replace("@", "-at-")


def make_input(path):
    with path.open("w") as file:
        file.truncate(INPUT_BYTES)
    path.chmod(0o666)
    os.utime(path, (INPUT_TIME, INPUT_TIME))


def every_call(place, times):
    """Each call has a file of its own, which every job uses."""
    words = []
    for word in READS + WRITES + COPIES:
        words += [f"open={place}/{name_of(word)}"] + [f"to={place}/{name_of(word)}.copy"] * (word in COPIES)
        words += [f"times={times}", word]
    pattern = "read=4095 read=4096 read=65536@0 read=1048576@65536 read=1@0"
    metadata = f"mkdir={place}/{times} next={place}/{times}/ remove={place}/{times}/0"
    stats = f"times=5 try-stat={place}/pattern times=3 try-stat={place}/{times}/missing"
    return f"""
        io {' '.join(words)} from={place}/pattern {pattern} {metadata} {stats}
        io from= read=123 <{place}/inherited
        cd {place}/{times} && io try-open=../locked try-open=./nowhere; cd
    """


def check_every_call(store, job, place, times):
    files = by_path(store, job)
    for word in READS + COPIES:
        figures(
            files[f"{place}/{name_of(word)}"],
            reads=times,
            read_bytes=times * size_of(word),
            writes=0,
            opens=1,
            size_bytes=INPUT_BYTES,
            estimated=False,
            random_reads=times if "@" in word else 0,
        )
    for word in WRITES + COPIES:
        path = f"{place}/{name_of(word)}" + ".copy" * (word in COPIES)
        figures(files[path], writes=times, write_bytes=times * size_of(word), reads=0, opens=1)
    figures(
        files[f"{place}/pattern"],
        reads=5,
        random_reads=2,
        reads_under_4k=2,
        reads_under_64k=1,
        reads_under_1m=1,
        reads_from_1m=1,
        modified="2023-11-14T22:13:20.000Z",
    )
    figures(files[f"{place}/inherited"], read_bytes=123)
    figures(files[f"{place}/locked"], denied=1, opens=0)
    figures(files[f"{place}/{times}/nowhere"], not_found=1, opens=0)

    mount = by_path(store, job, "--by", "mount")[str(place)]
    copied = sum(map(size_of, READS + COPIES))
    figures(
        mount,
        write_bytes=times * copied + 1,
        not_found=4,
        denied=1,
        estimated=False,
        read_bytes=times * copied + 4095 + 4096 + 65536 + MIB + 1 + 123,
    )
    opens = len(READS + WRITES + 2 * COPIES) + 3
    assert mount["opens"] == opens
    # Two opens fail, and the rest is mkdir, unlink and the stats. fentry sees the shell's chdir too.
    assert mount["metadata_calls"] == opens + 2 + 2 + 8 + harness.EMULATED
    assert mount["io_seconds"] > 0 if harness.EMULATED else mount["io_seconds"] is None
    return mount


def fill(place):
    for name in [*map(name_of, READS + WRITES + COPIES), "pattern", "inherited", "locked"]:
        make_input(place / name)
    for word in COPIES:
        make_input(place / f"{name_of(word)}.copy")
    (place / "locked").chmod(0)


def mount_tmpfs(cluster, name, size):
    """Gives its path in the cluster, and the way to it from outside."""
    path = cluster.directory / name
    cluster.root("sh", "-c", f"mkdir {path} && mount -t tmpfs -o size={size} tmpfs {path}")
    first_process = cluster.prefix[1].partition("=")[2]
    return path, Path(f"/proc/{first_process}/root{path}")


def failed_calls(store, job):
    return {
        (row["call"], row["path"], row["error"], row["count"]) for row in store.ask("files", job, "--failed")
    }


def check_evidence(cluster, store, full):
    home = cluster.home
    probes = " ".join(f"try-open=/opt/{place}/{name}" for name in "abcdefghij" for place in "xyz")
    job = submit(
        cluster,
        f"""
        mkdir -p a b && echo text >a/junk && chmod +x a/junk && echo text >a/plain && echo text >b/found
        io try-open=forgiven
        io times=2 try-open=input.dat try-open=a/found try-open=b/found {probes} exit=1
        io try-exec=a/junk try-exec=a/plain try-exec={home}/absent exit=1
        PATH=/x:/y:/usr/bin {cluster.bin}/io search-exec=true
        PATH=/x:{home}/a:/1:/2:/3:/4:/5:/6 {cluster.bin}/io search-exec=plain exit=1
        io open={full}/output write=4096 times=3 try-write=4096
        echo 12 | io from= read=2 from=/proc/self/stat read=2 open=/dev/null write=2 try-stat=/sys/kernel
        io from=b/found map open=compatible 32-bit uring aio
    """,
    )
    shown = store.wait_recorded(job)
    assert failed_calls(store, job) == {
        ("open", f"{home}/input.dat", "ENOENT", 2),
        *(("open", f"/opt/z/{name}", "ENOENT", 1) for name in "ghij"),
        ("exec", f"{home}/a/junk", "ENOEXEC", 1),
        ("exec", f"{home}/a/plain", "EACCES", 1),
        ("exec", f"{home}/absent", "ENOENT", 1),
        ("write", f"{full}/output", "ENOSPC", 3),
    }
    files = by_path(store, job)
    figures(files[f"{full}/output"], write_bytes=4096, no_space=3)
    figures(files[f"{home}/b/found"], mappings=1)
    figures(files[f"{home}/compatible"], writes=0)
    everywhere = [*files, *by_path(store, job, "--by", "directory"), *by_path(store, job, "--by", "mount")]
    assert not [path for path in everywhere if path.startswith(("/proc", "/sys", "/dev"))]
    stated = gaps(shown)
    assert (stated["mapped-files"], stated["asynchronous-io"]) == (1, 2)
    assert harness.EMULATED or platform.machine() != "x86_64" or stated["32-bit-calls"] == 1


@pytest.fixture
def nfs(public_path):
    """Only in QEMU. It must outlast the cluster, whose copy of the mount cannot go without the server."""
    with nfs_server.mounted(public_path) if harness.EMULATED else nullcontext() as mount:
        yield mount


@pytest.mark.both_cgroup_versions
def test_two_jobs_get_their_own_exact_figures_and_evidence(nfs, start_slurm):
    cluster = start_slurm()
    memory, outside = mount_tmpfs(cluster, "memory", "64m")
    full, _ = mount_tmpfs(cluster, "full", "4k")
    places = {memory: "tmpfs", **({nfs: "nfs"} if nfs else {})}
    for place in filter(None, [outside, nfs]):
        fill(place)
    agent = cluster.agent(config=UNLIMITED, env={"JOBTRAIL_DEBUG": "1"})
    assert not harness.EMULATED or "file hooks: fentry" in agent.log
    with open("/sys/kernel/btf/vmlinux", "rb") as kernel:
        assert (b"\0bpf_rdonly_cast\0" in kernel.read()) == ("direct loads" in agent.log)

    together = "touch ready{0}; act await=ready2 await=ready3\n"
    jobs = {
        times: submit(
            cluster,
            together.format(times) + "".join(every_call(place, times) for place in places),
            "--mem=100M",
        )
        for times in (2, 3)
    }
    for times, job in jobs.items():
        assert not gaps(agent.store.wait_recorded(job)).keys() & {"mapped-files", "files-unnamed"}
        for place, storage in places.items():
            assert check_every_call(agent.store, job, place, times)["storage"] == storage
    check_evidence(cluster, agent.store, full)


def test_a_mount_stays_exact_and_a_neighbour_named_when_a_job_has_too_many_files(slurm):
    memory, _ = mount_tmpfs(slurm, "memory", "256m")
    agent = slurm.agent(config=UNLIMITED + "software = no\n")
    crowd = submit(slurm, f"io times=50000 next={memory}/; touch crowded; act await=done", "--mem=400M")
    neighbour = submit(slurm, f"act await=crowded; io open={memory}/mine write=77; touch done", "--mem=100M")

    assert gaps(agent.store.wait_recorded(crowd))["files-unnamed"] > 0
    for level in ("mount", "directory"):
        figures(by_path(agent.store, crowd, "--by", level)[str(memory)], write_bytes=50000, opens=50000)
    assert "files-unnamed" not in gaps(agent.store.wait_recorded(neighbour))
    figures(by_path(agent.store, neighbour)[f"{memory}/mine"], write_bytes=77, opens=1)


def test_what_slurm_does_counts_only_where_it_acts_for_the_user(start_slurm):
    """slurmstepd writes the labelled output, and tries to run the program that is not there."""
    cluster = start_slurm(conf="PrologFlags=Contain\n")
    store = cluster.agent(config=UNLIMITED).store
    script = """
        cp $(command -v io) slurmstepd; ./slurmstepd open=mine write=1000
        srun -O -n2 -o plain.%t echo 1234
        srun -O -n2 -o labelled.%t --label echo 1234
        srun ./absent 2>/dev/null"""
    job = submit(cluster, script)
    shown = store.wait_recorded(job)

    written = {row["path"]: row["write_bytes"] for row in store.ask("files", job) if row["write_bytes"]}
    assert written == {
        str(path): path.stat().st_size for path in cluster.home.iterdir() if path.stat().st_size
    }
    assert len(written) == 6 and shown["used"]["write_bytes"] == sum(written.values())
    assert ("exec", f"{cluster.home}/absent", "ENOENT", 1) in failed_calls(store, job)

    idle = cluster.submit("#!/nowhere\n", "--output=/dev/null")
    store.wait_recorded(idle)
    assert sum(row["mappings"] for row in store.ask("files", idle, "--by", "mount")) == 0
    assert [row["call"] for row in store.ask("files", idle, "--failed")] == ["exec"]


def test_an_open_that_is_over_quota_is_counted_and_is_evidence_even_after_success(slurm):
    store = slurm.agent(config=UNLIMITED).store
    with SlowMount(slurm) as mount:
        mount.set("error", errno.EDQUOT)
        job = submit(slurm, f"io times=2 try-open={mount.path}/output")
        store.wait_recorded(job)
    figures(by_path(store, job)[f"{mount.path}/output"], over_quota=2, opens=0)
    figures(by_path(store, job, "--by", "mount")[str(mount.path)], over_quota=2, storage="ceph")
    assert failed_calls(store, job) == {("write", f"{mount.path}/output", "EDQUOT", 2)}


def test_a_stat_through_a_link_counts_for_the_mount_that_it_reaches(slurm):
    memory, _ = mount_tmpfs(slurm, "memory", "1m")
    (slurm.home / "link").symlink_to(memory)
    agent = slurm.agent(config=UNLIMITED)
    job = submit(
        slurm, f"io open=link/file times=7 try-stat={slurm.home}/link/file times=2 try-stat=link/file"
    )
    agent.store.wait_recorded(job)
    figures(by_path(agent.store, job, "--by", "mount")[str(memory)], metadata_calls=10)


def test_the_root_directory_has_a_name(tmp_path):
    store = harness.Store(tmp_path / "data")
    store.cli("run", "--", "sh", "-c", "cd /; ls; cat absent", check=False)
    assert "files-unnamed" not in {gap["cause"] for gap in store.ask("show", "last")["gaps"]}
    assert all(path.startswith("/") for path in by_path(store, "last", "--by", "directory"))


def test_the_last_misses_take_the_places_of_longer_and_shorter_ones(tmp_path):
    store = harness.Store(tmp_path / "data")
    paths = [f"{tmp_path}/{letter * size}" for letter, size in zip("abcdefgh", (90, 1, 40, 9, 1, 90, 9, 40))]
    store.cli("run", "--", "sh", "-c", 'for path; do true <"$path"; done', "sh", *paths, check=False)
    assert failed_calls(store, "last") == {("open", path, "ENOENT", 1) for path in paths[-4:]}


def test_run_as_root_counts_a_descriptor_that_was_open_before_the_hooks(tmp_path):
    make_input(tmp_path / "input")
    store = harness.Store(tmp_path / "data")
    with (tmp_path / "input").open() as file:
        store.cli(
            "run", "--", harness.BUILD / "tests/programs/io", "from=", "times=3", "read=1000", stdin=file
        )
    figures(by_path(store, "last")[f"{tmp_path}/input"], read_bytes=3000, opens=0, size_bytes=INPUT_BYTES)
