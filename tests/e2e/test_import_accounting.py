"""`jobtrail import pbs` and `import lsf`. The two logs in tests/data tell of the same four jobs."""

import json

import pytest

import harness
from conftest import need_programs
from harness import Store

LOGS = {"pbs": harness.ROOT / "tests/data/pbs/openpbs.log", "lsf": harness.ROOT / "tests/data/lsf/lsb.acct"}
each_format = pytest.mark.parametrize("kind", LOGS)


def bring(directory, kind, *paths, **options):
    """Imports into a store in the directory. Returns the summary, the messages and the store's jobs."""
    store = Store(directory / "data")
    result = store.cli("--json", "import", kind, "--cluster=c", *paths, check=False, **options)
    summary = json.loads(result.stdout)
    assert result.returncode == (summary["skipped"] > 0)
    jobs = store.ask("jobs")
    return summary, result.stderr, [store.ask("show", job["id"]) for job in jobs]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return {kind: bring(tmp_path_factory.mktemp(kind), kind, path)[2] for kind, path in LOGS.items()}


@each_format
def test_a_log_gives_its_jobs_and_a_repeat_changes_nothing(tmp_path, clean, kind):
    for _ in range(2):
        summary, _, jobs = bring(tmp_path, kind, LOGS[kind])
        assert (summary["imported"], summary["skipped"], jobs) == (5, 0, clean[kind])
    jobs = {job["id"]: job for job in jobs}
    assert {name: (job["state"], job["exit_code"], job["attempts"]) for name, job in jobs.items()} == {
        "1": ("completed", 0, 1),
        "2": ("failed", 3, 2),
        "3": ("cancelled", None, 1),
        "4[7]": ("out_of_memory", None, 1),
    }
    plain = jobs["1"]
    assert (plain["scheduler"], plain["user"], plain["name"], plain["nodes"]) == (
        kind,
        "ann",
        "plain",
        ["n1"],
    )
    assert (plain["started"], plain["ended"]) == ("2026-01-05T10:00:05Z", "2026-01-05T10:10:05Z")
    assert (plain["used"]["cpu_seconds"], plain["used"]["peak_memory_bytes"]) == (600, 2 << 20)
    asked = {"pbs": (4, 8 << 30, 3600), "lsf": (2, 2000 << 20, 3600)}[kind]
    assert tuple(plain["requested"][name] for name in ("cpus", "memory_bytes", "seconds")) == asked
    assert Store(tmp_path / "data").ask("show", 4)["id"] == "4[7]"


@each_format
def test_an_untidy_log_reads_like_a_clean_one_and_bad_lines_are_named(tmp_path, clean, kind):
    first, *rest = LOGS[kind].read_text().splitlines()
    lines = [first, "", "no record", *rest, "  "]
    (tmp_path / "untidy").write_bytes(("\ufeff" + "\r\n".join(lines)).encode())
    (tmp_path / "unended").write_text(rest[-1])
    (tmp_path / "with-a-cut").write_text(rest[-1].replace("plain", "other")[:330])
    paths = [tmp_path / name for name in ("untidy", "unended", "with-a-cut")]
    summary, log, jobs = bring(tmp_path, kind, *paths)
    assert (summary["skipped"], jobs) == (2, clean[kind])
    assert (
        f"line 3 of {paths[0]}: it does not start" in log and f"line 1 of {paths[2]}: it is cut short" in log
    )


@each_format
def test_rotated_and_compressed_files_are_read_oldest_first(tmp_path, clean, kind):
    programs = {"gzip": "gz", "zstd": "zst", "xz": "xz", "bzip2": "bz2"}
    need_programs(*programs)
    lines = LOGS[kind].read_bytes().splitlines(keepends=True)
    logs = tmp_path / "logs"
    logs.mkdir()
    size = len(lines) // 5
    for place, (program, ending) in enumerate(programs.items()):
        packed = harness.run(program, input=b"".join([lines.pop(0) for _ in range(size)]), text=False).stdout
        (logs / f"log.{12 - 3 * place}.{ending}").write_bytes(packed)
    (logs / "log").write_bytes(b"".join(lines))
    assert bring(tmp_path / "folder", kind, logs)[2] == clean[kind]
    assert bring(tmp_path / "named", kind, *sorted(logs.iterdir()))[2] == clean[kind]


def test_a_damaged_archive_a_missing_program_and_other_formats_are_named(tmp_path):
    packed = harness.run("gzip", input=LOGS["lsf"].read_bytes(), text=False).stdout
    (tmp_path / "cut.gz").write_bytes(packed[:-6])
    summary, log, _ = bring(tmp_path, "lsf", tmp_path / "cut.gz")
    assert (summary["imported"], summary["skipped"]) == (5, 1) and "damaged or cut short" in log
    assert "(install gzip)" in bring(tmp_path, "lsf", tmp_path / "cut.gz", env={"PATH": str(tmp_path)})[1]

    (tmp_path / "returns").write_bytes(LOGS["lsf"].read_bytes().replace(b"\n", b"\r"))
    assert "CR alone" in bring(tmp_path, "lsf", tmp_path / "returns")[1]

    summary, log, _ = bring(tmp_path, "lsf", input=LOGS["pbs"].read_text() * 3)
    assert (summary["imported"], summary["skipped"]) == (0, 45)
    assert len(log.splitlines()) == 21 and "25 more lines at the start of standard input" in log


def test_the_cluster_is_the_one_in_the_ids_or_this_hosts(tmp_path):
    store = Store(tmp_path / "data")
    store.cli("import", "pbs", LOGS["pbs"])
    refusal = store.cli("import", "lsf", LOGS["lsf"], check=False)
    assert refusal.returncode == 2 and "give --cluster" in refusal.stderr
    for name in ("lsf.conf", "lsf.cluster.ocean"):
        (tmp_path / name).touch()
    store.cli("import", "lsf", LOGS["lsf"], env={"LSF_ENVDIR": str(tmp_path)})
    assert {(job["scheduler"], job["cluster"]) for job in store.ask("jobs")} == {
        ("pbs", "head"),
        ("lsf", "ocean"),
    }
