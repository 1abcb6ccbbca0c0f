"""What each release wrote still opens, and gives that release's answers. scripts/keep-release adds one."""

import json
import lzma
import shutil

import pytest

from harness import Agent, Store, wait_for
from released import RELEASES, ask

pytestmark = pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda path: path.name)


def read_answers(release):
    lines = lzma.decompress((release / "answers.jsonl.xz").read_bytes()).splitlines()
    assert lines
    return [(kept["question"], kept["answer"]) for kept in map(json.loads, lines)]


def cut_to(today, kept):
    """Today's answer, without the fields that have been added since."""
    if isinstance(today, dict) and isinstance(kept, dict):
        return {name: cut_to(value, kept[name]) for name, value in today.items() if name in kept}
    if isinstance(today, list) and isinstance(kept, list) and len(today) == len(kept):
        return [cut_to(*pair) for pair in zip(today, kept)]
    return today


def assert_same_answers(store, release):
    """Pruning is a writer, which brings the format up to date, and it assesses every job."""
    store.cli("--config=/dev/null", "prune")
    for question, kept in read_answers(release):
        assert cut_to(ask(store, question), kept) == kept, question


def test_its_store_gives_its_answers(release, tmp_path):
    (tmp_path / "store.sqlite").touch(0o600)
    (tmp_path / "store.sqlite").write_bytes(lzma.decompress((release / "store.sqlite.xz").read_bytes()))
    assert_same_answers(Store(tmp_path), release)


def test_its_journal_gives_them_to_the_sink_that_was_behind_and_nothing_to_another(release, tmp_path):
    journal = shutil.copytree(release / "journal", tmp_path / "data" / "journal")
    config = "[sink.behind]\ntype = store\n[sink.store]\ntype = store\npath = other\n"
    cursor = (journal / "store.cursor").read_bytes()
    with Agent(tmp_path / "data", config=config) as agent:
        wait_for(lambda: (journal / "behind.cursor").read_bytes() == cursor, "the journal to drain")
        assert agent.stop() == 0
    assert_same_answers(agent.store, release)
    assert Store(tmp_path / "other").ask("jobs") == []


def test_its_archive_can_be_imported(release, tmp_path):
    store = Store(tmp_path)
    summary = store.ask("import", "sarchive", "--cluster=test", "--ownerless", release / "archive")
    assert summary["imported"] == len(list((release / "archive").iterdir()))
    kept = {question[1]: answer for question, answer in read_answers(release) if question[0] == "script"}
    assert store.ask("script", "job.1")["script"] == kept["1"]["script"]
