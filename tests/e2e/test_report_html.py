"""From a report's rows to their jobs, and the file of `report software --html`, which web/tests open."""

import base64
import gzip
import json
import os
import re
import shutil
import stat
import tempfile
from pathlib import Path
from urllib.parse import quote, urlencode

import pytest

import software_history
from conftest import need
from harness import BUILD, as_uid, run
from servers import Server

FIELDS = {
    "software": ["software"],
    "versions": ["software", "version", "user_compiled"],
    "origins": ["user_compiled"],
    "modules": ["module"],
    "libraries": ["library"],
    "packages": ["language", "name", "version"],
}


@pytest.fixture(scope="module")
def server():
    need(os.geteuid() == 0, "root")
    with tempfile.TemporaryDirectory(prefix="jobtrail-test.") as name:
        os.chmod(name, 0o755)
        config = software_history.write_settings(Path(name)) + "[access]\nclusters = *\n"
        with Server(Path(name) / "server", config=config, socket_path=Path(name) / "socket") as started:
            software_history.fill(started)
            yield started


def ask(server, question, **parameters):
    answer = server.request(f"/api/v1/{question}?{urlencode(parameters)}")
    assert answer.status == 200, answer.body
    return answer.json


def jobtrail(server, *words, local=False, **options):
    config = server.socket_path.parent / "jobtrail.conf"
    place = (
        ["--data", server.store.path, "--config", config]
        if local
        else ["--server", f"unix:{server.socket_path}"]
    )
    return run(BUILD / "bin" / "jobtrail", *place, *words, **options)


def where_of(row, fields):
    def value(field):
        if f"{field}_base64" in row:
            return base64.b64decode(row[f"{field}_base64"])
        return json.dumps(row[field]) if isinstance(row[field], bool) else row[field] or ""

    return ",".join(f"{field}={quote(value(field))}" for field in fields)


def embedded(html):
    parts = dict(re.findall(r'<script type="application/gzip" id="(\w+)">([^<]*)<', html))
    document, numbers = (gzip.decompress(base64.b64decode(parts[name])) for name in ("document", "numbers"))
    return {**json.loads(document), "written": None}, numbers


def count_jobs(server, **filters):
    return len(ask(server, "jobs", limit=1000, **filters)["items"])


@pytest.mark.parametrize("report", FIELDS)
def test_where_gives_exactly_a_row_and_its_jobs(server, report):
    rows = ask(server, "report", report=report, since="2025-01-20", until="2025-03-10")
    assert len(rows) > 1
    for row in rows:
        filters = {"where": where_of(row, FIELDS[report]), "since": "2025-01-20T00:00:00Z"}
        assert ask(server, "report", report=report, until="2025-03-10", **filters) == [row]
        assert count_jobs(server, **filters, **{"ended-before": "2025-03-10T00:00:00Z"}) == row["jobs"]


def test_jobs_are_counted_and_found_by_their_cpus_and_nodes(server):
    where = "software=GROMACS,software=Python,user_compiled=false"
    rows = ask(server, "report", report="total", by="size,nodes", where=where)
    assert [(row["size"], row["nodes"]) for row in rows] == [
        (None, None),
        *((size, "1") for size in ("1", "2-4", "5-16", "65-256")),
        ("65-256", "2-4"),
        ("257-1024", "5-16"),
        ("257-1024", "17-64"),
    ]
    for row in rows:
        sizes = {"cpus": row["size"] or "unknown", "nodes": row["nodes"] or "unknown"}
        assert count_jobs(server, where=where, **sizes) == row["jobs"]
    assert sum(row["jobs"] for row in rows) == count_jobs(server, where=where)


def test_the_file_is_private_and_the_same_from_a_store_and_a_server(server, tmp_path):
    file = tmp_path / "report.html"
    file.write_text("the last one")
    file.chmod(0o644)
    jobtrail(server, "report", "software", "--since", "2025-02-01", "--html", file)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600 and list(tmp_path.iterdir()) == [file]
    local = jobtrail(server, "report", "software", "--since", "2025-02-01", "--html", "-", local=True).stdout
    assert embedded(file.read_text()) == embedded(local)
    assert {"module": software_history.MARKUP} in embedded(local)[0]["modules"]
    assert "onerror=alert" not in local


def test_a_users_file_has_their_jobs_alone(server):
    program = shutil.copy(BUILD / "bin" / "jobtrail", server.socket_path.parent)
    words = ["--server", f"unix:{server.socket_path}", "report", "software", "--html", "-"]
    document, _ = embedded(run(*as_uid(7001), program, *words).stdout)
    assert (document["users"], document["all_jobs"]) == ([{"user": "ursula"}], False)


@pytest.mark.parametrize("only", [[], ["--user", "wm"]])
def test_an_anonymous_file_names_nobody(server, only):
    def texts(*words):
        document, numbers = embedded(
            jobtrail(server, "report", "software", "--html", "-", *only, *words).stdout
        )
        return json.dumps(document, ensure_ascii=False), numbers

    (named, numbers), (anonymous, same_numbers) = texts(), texts("--anonymous")
    private = [*software_history.PRIVATE_WORDS, '"wm"', "7003"]
    assert only or [word for word in private if word not in named.lower()] == []
    assert [word for word in [*private, "_base64"] if word in anonymous.lower()] == []
    assert numbers == same_numbers
    assert len(set(re.findall(r'"user": "user-\d+"', anonymous))) == named.count('"user": "') > 0
    for kept in ("GROMACS", "2024.1", "/usr/lib64/libm.so.6", "…/libsolve.so", "gcc/13", "numpy"):
        assert f'"{kept}"' in anonymous


@pytest.mark.parametrize(
    "words, status, cause",
    [
        ("report modules --html FILE", 2, "--html belongs to one report"),
        ("report software --html FILE --by month", 2, "leave out --by"),
        ("report software --html FILE --json", 2, "leave out --json"),
        ("report software --anonymous", 2, "add --html FILE"),
        ("report software --html FILE --since never", 2, "never"),
        ("report software --html FILE.d/report.html", 1, "give --html another file"),
        ("report software --html FILE.link", 1, "is not a plain file"),
        ("report modules --where software=x", 2, "such as module"),
        ("report software --where software", 2, "write FIELD=VALUE"),
        ("report software --where software=100%", 2, "write %25"),
        ("report unused-modules --where module=x", 2, "leave out --where"),
        ("jobs --where module=a,library=b", 2, "fields of one report"),
        ("jobs --where user_compiled=perhaps", 2, "true or false"),
        ("jobs --cpus 8-4", 2, "a range such as"),
        ("jobs --nodes=-1", 2, "a range such as"),
    ],
)
def test_a_wrong_call_is_explained_and_leaves_the_file_alone(server, tmp_path, words, status, cause):
    file = tmp_path / "report.html"
    file.write_text("the last one")
    Path(f"{file}.link").symlink_to(file)
    done = jobtrail(server, *words.replace("FILE", str(file)).split(), check=False)
    assert done.returncode == status and cause in done.stderr
    assert file.read_text() == "the last one" and len(list(tmp_path.iterdir())) == 2
