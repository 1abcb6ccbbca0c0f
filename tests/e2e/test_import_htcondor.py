"""`jobtrail import htcondor`, on captured history files."""

import gzip

import pytest

import harness

DATA = harness.ROOT / "tests" / "data" / "htcondor"
HISTORY = (DATA / "history").read_bytes()
ENDS = {
    "node1#1.0": (0, "completed", 0),
    "node1#2.0": (1, "cancelled", None),
    "node1#3.0": (1, "failed", 1),
    "node1#4.0": (0, "completed", 0),
    "node1#4.1": (0, "completed", 0),
    "node1#5.0": (0, "completed", 0),
}


def load(tmp_path, content):
    (tmp_path / "history").write_bytes(content)
    store = harness.Store(tmp_path / "data")
    return store, store.cli("import", "htcondor", tmp_path / "history", check=False)


def ends(store):
    return {row["id"]: (row["attempt"], row["state"], row["exit_code"]) for row in store.ask("jobs")}


@pytest.mark.parametrize(
    "content",
    [HISTORY, gzip.compress(HISTORY), HISTORY.replace(b"\n", b"\r\n\r\n"), HISTORY[:-70]],
    ids=["plain", "compressed", "crlf-and-blank-lines", "cut"],
)
def test_a_history_gives_each_jobs_last_attempt(tmp_path, content):
    store, result = load(tmp_path, content)
    assert (result.returncode, ends(store)) == (0, ENDS)


def test_a_bad_line_is_named_and_its_job_is_kept(tmp_path):
    store, result = load(tmp_path, (DATA / "history.1.0").read_bytes().replace(b"\n", b"\n%%%\n", 1))
    assert "skipped line 2 of" in result.stderr
    shown = store.ask("show", "1.0")
    assert (shown["cluster"], shown["user"], shown["exit_code"], shown["nodes"]) == (
        "htcondor",
        "alice",
        3,
        ["node1"],
    )
    assert (shown["requested"]["memory_bytes"], shown["used"]["peak_memory_bytes"]) == (
        100 * 2**20,
        620 * 1024,
    )
