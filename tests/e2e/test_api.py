"""The API against its OpenAPI file, and the command line through it. Who sees what is in test_access.py."""

import copy
import json
import os
import re
import shutil
import socket
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import jsonschema
import pytest

from askers import (
    OPENAPI,
    OPENAPI_PATH,
    QUESTIONS,
    REPORTS,
    Munge,
    ask,
    every_question,
    rich_job,
    target_of,
    validate,
)
from conftest import need, need_programs
from harness import BUILD, ROOT, Agent, as_uid, install, run, wait_for
from job_streams import SECOND, now_us, scheduler_records, whole_job
from servers import RECORDS, TOKEN, Server, feed_journal, make_certificate, write_private

START = now_us() - 600 * SECOND
OLD = 1_700_000_000 * SECOND  # 2023-11-14T22:13:20Z
JOBTRAIL = BUILD / "bin" / "jobtrail"
PROGRAM = "/usr/bin/true"
MANY = 1100


def health(state, since, until, latency_us):
    return {
        "kind": "mount_health",
        "cluster": "test",
        "node": "node1",
        "path": "/scratch",
        "state": state,
        "device": "fs:/scratch",
        "since_us": START + since * SECOND,
        "time_us": START + until * SECOND,
        "probes": 9,
        "latency_us": latency_us,
        "worst_latency_us": latency_us,
    }


@pytest.fixture(scope="module")
def site():
    """A server that root asks on its socket, with more jobs than fit a page."""
    need(os.geteuid() == 0, "root")
    need_programs("readelf")
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", PROGRAM).stdout)[1]
    with tempfile.TemporaryDirectory(prefix="jobtrail-test.") as name:
        os.chmod(name, 0o755)
        with Server(Path(name) / "server", socket_path=Path(name) / "socket") as server:
            old = [
                record
                for job in range(MANY)
                for record in scheduler_records(100 + job, OLD + job // 7 * SECOND)
            ]
            readers = [record for job in (1, 2, 3) for record in rich_job(job, START)]
            link = {"kind": "link", "build_id": build_id, "uid": 1, "output": PROGRAM, "time_us": OLD}
            trouble = [health("ok", -900, 0, 500), health("slow", 0, 90, 900_000)]
            records = [
                *old,
                *whole_job(99, OLD),
                *readers,
                *rich_job(4, now_us() - 61 * SECOND, ended=False),
                link,
            ]
            validate(RECORDS, server.post(records + trouble), "post")
            server.settle_findings()
            yield server


def test_the_file_is_served_and_lists_every_route_and_parameter(site):
    assert site.request("/api/v1/openapi.yaml").body == OPENAPI_PATH.read_bytes()
    sources = "".join(path.read_text() for path in (ROOT / "src").glob("*/*.[ch]")).replace("\\\n", "")
    macros = dict(re.findall(r"#define (\w+_PARAMETERS) +(.*)", sources))
    declared = re.findall(r'parameters\[\] = \{([^}]*)\};\s*const Question \w+ = \{"(\w+)"', sources)
    assert len(declared) == len(re.findall(r"^const Question question_", sources, re.M))
    taken = {}
    for words, name in declared:
        while "_PARAMETERS" in words:
            words = re.sub(r"\w+_PARAMETERS", lambda macro: macros[macro[0]], words)
        path = f"jobs/{{job}}/{name}".removesuffix("/show") if '"attempt"' in words else name
        taken[f"/api/v1/{path}"] = set(re.findall(r'"(.+?)"', words))
    assert taken == {path: {each["name"] for each in item["parameters"]} for path, item in QUESTIONS.items()}
    table = "".join((ROOT / "src/server" / name).read_text() for name in ("routes.c", "dashboard.h"))
    table = table.replace('API_ROOT "', '"/api/v1/')
    others = re.findall(r'\{"[A-Z]+", "?([^",]+)', table.replace("RECORDS_ROUTE", RECORDS))
    assert set(others) - {"/api/v1/*", "*"} == set(OPENAPI["paths"]) - set(QUESTIONS)


def test_real_answers_fit_their_schemas_and_an_undocumented_field_does_not(site):
    validate("/healthz", site.request("/healthz"))
    answered = set()
    for path, target in every_question(1):
        answer = site.request(target + "?limit=3" if target in ("/api/v1/jobs", "/api/v1/sgas") else target)
        validate(path, answer)
        if answer.status == 200 and answer.json:
            answered.add(path)
    assert answered == set(QUESTIONS)
    [mount] = site.request("/api/v1/storage?since=2h").json["mounts"]
    assert mount["verdict"] and mount["jobs_by_bytes"]

    shown = site.request("/api/v1/jobs/1")
    for place in (lambda job: job, lambda job: job["hosts"][0]["used"], lambda job: job["files"][0]):
        changed = copy.deepcopy(shown.json)
        place(changed)["novelty"] = 1
        with pytest.raises(jsonschema.ValidationError, match="novelty"):
            validate("/api/v1/jobs/{job}", shown._replace(body=json.dumps(changed)))


@pytest.mark.parametrize(
    "target, refusal, cause",
    [
        ("jobs?usr=a", (400, "bad-request"), "did you mean user?"),
        ("jobs?state=asleep", (400, "bad-request"), 'unknown state "asleep"'),
        ("jobs?limit=1&limit=2", (400, "bad-request"), "limit is given twice"),
        ("jobs/1?job=2", (400, "bad-request"), "job is given twice"),
        ("jobs?cursor=%FF", (400, "bad-request"), "the cursor is malformed"),
        ("jobs/5", (404, "not-found"), "no job 5"),
        *(
            (path, (404, "not-found"), "no such route")
            for path in ("", "show", "jobs/1/top", "top/1", "jobs/%00")
        ),
    ],
)
def test_an_error_names_its_cause(site, target, refusal, cause):
    answer = site.request(f"/api/v1/{target}")
    assert answer.refusal == refusal and cause in answer.message


def test_a_page_is_bounded(site):
    for parameters, size in (({}, 100), ({"limit": 0}, 1000), ({"limit": 10**9}, 1000)):
        page = site.request(target_of("/api/v1/jobs", **parameters)).json
        assert len(page["items"]) == size and page["next"]


def both_ways(site):
    sheet = site.store.path.parent / "declared.csv"
    sheet.write_text("account,software\nphysics,LAMMPS\n")
    return [
        *(["jobs", "--state", "completed", *more] for more in ([], ["--limit", "0"], ["--limit", "1001"])),
        ["jobs", "--limit", "-1"],
        ["jobs", "1"],
        ["jobs", "2", "--name", b"caf\xe9"],
        ["jobs", "--name", "a&b=c+ %#"],
        ["jobs", "--since", "1h", "--until", "5m"],
        ["jobs", "--since", "2023-11-15", "--until", "2023-11-15T07:13:25"],
        ["jobs", "--since", "2024-01-02", "--until", "2024-01-01"],
        ["top", "--once"],
        ["show", "1"],
        ["why", "1"],
        ["diff", "99", "1"],
        ["diff", "2"],
        ["show", b"\xff"],
        ["show", "1/files"],
        ["show", ".."],
        ["show", "1", "--attempt", "3"],
        ["script", "1"],
        ["env", "1"],
        ["env", "1", "--diff"],
        ["procs", "1"],
        ["files", "1"],
        ["files", "1", "--failed"],
        ["metrics", "1"],
        ["metrics", "1", "--source", "mount"],
        ["software", "1"],
        ["metrics", "99", "--since", "2023-11-15T07:13:45"],
        ["search", "/bin/sh", "--limit", "0"],
        ["search", b"\xff"],
        *(["report", name] for name in (REPORTS[0], "compilers", "unused-modules")),
        ["report", "failures", "--by", "user,node,software"],
        ["report", "waste"],
        ["report", "software", "--until", "2023-11-15"],
        ["report", "software", "--declared", sheet],
        ["report", "storage", "--since", "2023-01-01", "--until", iso(START + 120 * SECOND)],
        ["export", "--format", "sgas", "--machine", "m"],
        ["inspect", PROGRAM],
        ["identify", PROGRAM],
        ["doctor", "nothing"],
        ["doctor", "1"],
        ["help"],
    ]


def iso(time_us):
    return run("date", "-u", "+%FT%TZ", f"-d@{time_us // SECOND}").stdout.strip()


@pytest.mark.slow
def test_every_command_answers_the_same_from_a_server(site):
    def outcome(*words):
        result = run(JOBTRAIL, *words, check=False, text=False, env={"TZ": "JST-9"})
        return result.returncode, re.sub(rb'createTime="[^"]*"', b"", result.stdout), result.stderr

    server = ("--server", f"unix:{site.socket_path}")
    calls, succeeded = both_ways(site), set()
    for call in calls:
        for form in ((), ("--json",), ("--csv",)):
            local, remote = outcome("--data", site.store.path, *call, *form), outcome(*server, *call, *form)
            if call[0] == "top":  # its job's time goes on between the two
                local, remote = (re.sub(r"[\d. ]+", "", str(each)) for each in (local, remote))
            assert local == remote, call
        succeeded |= {call[0]} if outcome(*server, *call)[0] == 0 else set()

    overview = run(JOBTRAIL, "help", env={"COLUMNS": "400"}).stdout
    commands = set(re.findall(r"(?m)^  ([\w-]+)", overview.partition("Commands")[2].partition("Options")[0]))
    assert commands > succeeded | {"run", "import"}
    # One looks at this host's mounts and at no store, and the other has test_signin.py.
    for command in commands - succeeded - {"doctor", "web"}:
        status, _, message = outcome(*server, command, "true")
        assert status == 2 and b"works only on a store on this host" in message, f"{command} is not compared"


def test_the_sites_server_is_the_default_and_a_users_own_runs_are_still_found(site, public_path):
    jobtrail, home = install(public_path / "bin") / "jobtrail", public_path / "home"
    home.mkdir()
    os.chown(home, 1000, 1000)
    config = public_path / "site.conf"
    config.write_text(f"[client]\nurl = unix:{public_path}/absent, unix:{site.socket_path}\n")

    def user(*words, env=None, **options):
        return run(
            *as_uid(1000),
            jobtrail,
            *words,
            env={"HOME": home, "JOBTRAIL_CONFIG": config, **(env or {})},
            cwd=home,
            **options,
        )

    def shown(*words):
        job = json.loads(user("--json", "show", *words).stdout)
        return job["cluster"], job["id"]

    assert shown("last") == ("test", "4")
    user("run", "--", "true")
    cluster, job = shown("last")
    assert cluster == "local" and shown(job, "--cluster", "local") == (cluster, job)
    assert f"your own run {job} (add --cluster test" in user("procs", job).stderr
    assert shown("99") == ("test", "99") and shown("last", "--cluster", "test") == ("test", "4")
    assert len(json.loads(user("--json", "jobs", "--data", home / ".local/share/jobtrail").stdout)) == 1
    down = {"JOBTRAIL_SERVER": f"unix:{public_path}/absent"}
    assert "no answer from unix:" in user("jobs", env=down, check=False).stderr
    assert "this is from your own store" in user("show", "last", env=down).stderr


def test_agents_share_a_url_with_a_socket_in_it(public_path):
    token = write_private(public_path / "token", TOKEN)
    with Server(public_path / "near", socket_path=public_path / "socket") as near, Server(
        public_path / "far"
    ) as far:
        for job, server, more in ((1, near, ""), (2, far, far.url)):
            data = public_path / f"agent{job}"
            feed_journal(data, whole_job(job, START))
            with Agent(
                data, config=f"[client]\nurl = unix:{near.socket_path} {more}\ntoken_file = {token}\n"
            ):
                server.store.wait_recorded(job)


def test_the_command_line_checks_the_certificate(root, public_path):
    need_programs("openssl", "munged")
    certificate, key = make_certificate(public_path)
    with Munge(public_path / "munge") as munge:
        settings = f"[server]\ncertificate_file = {certificate}\nkey_file = {key}\n"
        with Server(public_path / "server", f"{settings}[access]\nmunge_socket = {munge.socket}\n") as server:

            def jobs(url, trust):
                config = public_path / "client.conf"
                config.write_text(f"[client]\nmunge_socket = {munge.socket}\n{trust}")
                return run(JOBTRAIL, "--config", config, "--server", url, "--json", "jobs", check=False)

            trust = f"ca_file = {certificate}\n"
            assert jobs(server.url, trust).stdout == "[]\n"
            assert "certificate" in jobs(server.url, "").stderr
            assert "certificate" in jobs(f"https://localhost:{server.port}", trust).stderr


def test_an_answer_that_is_too_large_or_too_slow_is_refused(site, public_path):
    def limited(name, setting):
        site.settle()
        (public_path / name).mkdir()
        for path in site.store.path.glob("store.sqlite*"):
            shutil.copy(path, public_path / name)
        return Server(public_path / name, f"[server]\n{setting}\n", socket_path=public_path / "socket")

    with limited("small", "max_answer_size = 1K") as server:
        for target in ("jobs", "jobs/1/metrics?limit=0", "search?text=sh"):
            answer = server.request(f"/api/v1/{target}")
            assert answer.refusal == (422, "answer-too-large") and "max_answer_size" in answer.message
        assert server.request("/api/v1/jobs/1/script").status == 200
        server.post([health("ok", -hour * 3600 - 9, -hour * 3600, 1) for hour in range(5, 45)])
        server.settle()
        assert "too many probes" in server.request("/api/v1/storage?since=2d").message
        assert server.request("/api/v1/storage?cluster=none&since=2d").status == 200
    with limited("hasty", "query_timeout = 1ms") as server:
        assert server.request("/api/v1/sgas?limit=1000").refusal == (504, "query-timeout")


def test_records_are_stored_while_every_place_for_a_question_is_held(root, public_path):
    """The server's /etc/group is a pipe, so a question waits in the name service until it is let go."""
    need_programs("munged", "unshare")
    group = public_path / "group"
    os.mkfifo(group)
    prefix = ["unshare", "--mount", "sh", "-c", f'mount --bind {group} /etc/group && exec "$@"', "-"]
    with Munge(public_path / "munge") as munge, ThreadPoolExecutor(16) as pool:
        config = f"[access]\nmunge_socket = {munge.socket}\nadministrators = @hpc\n"
        config += "[server]\nquery_threads = 1\n"
        with Server(public_path / "server", config, prefix=prefix) as server:

            def release():
                with suppress(OSError):
                    os.close(os.open(group, os.O_WRONLY | os.O_NONBLOCK))
                return all(question.done() for question in held)

            held = []
            try:
                for uid in [0] * 8 + [1] * 8:
                    held.append(pool.submit(ask, server, munge.socket, uid, "/api/v1/jobs"))
                    wait_for(lambda: server.metrics()["queries"] == len(held), "the question to be held")
                assert ask(server, munge.socket, 0, "/api/v1/jobs").refusal == (429, "too-many-queries")
                assert ask(server, munge.socket, 2, "/api/v1/jobs").refusal == (503, "busy")
                with socket.create_connection(("127.0.0.1", server.port)) as dawdler:
                    dawdler.sendall(b"GET /api/v1/jo")
                    assert server.post(whole_job(1, START)).status == 200
                    server.store.wait_recorded(1)
                assert not any(question.done() for question in held)
            finally:
                wait_for(release, "the questions to be answered")
            assert {question.result().status for question in held} <= {200, 504}
            wait_for(lambda: server.metrics()["queries"] == 0, "the places to be free")
