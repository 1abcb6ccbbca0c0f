"""Links, cookies and the dashboard's files, from the site's server."""

import base64
import gzip
import os
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from askers import Munge, every_question, rich_job, timeless, validate
from conftest import need, need_programs
from harness import BUILD, as_uid, run, wait_for
from job_streams import SECOND, now_us
from servers import TOKEN, TOKENS, Server, make_certificate, write_private
from visitors import SESSION, Visitor, link_for

START = now_us() - 600 * SECOND
ANNA, BO = 1000, 1001
STATUS = "/api/v1/status"
UNKNOWN = (401, "unauthenticated")
FORBIDDEN = (403, "forbidden")


class Site(ExitStack):
    """Servers with one key, and two clusters with a MUNGE key each."""

    def __init__(self, directory):
        super().__init__()
        self.directory = directory
        self.munges = {name: self.enter_context(Munge(directory / name)).socket for name in ("test", "far")}
        for name, socket in self.munges.items():
            (directory / f"{name}.conf").write_text(f"[client]\nmunge_socket = {socket}\n")
        self.key = write_private(directory / "key", "k" * 32)

    def config(self, more=""):
        return (
            f"[access]\nclusters = test\nmunge_socket = {self.munges['test']}\n"
            f"[access.far]\nclusters = far\nmunge_socket = {self.munges['far']}\n"
            f"[web]\nsession_key_file = {self.key}\n{more}"
        )

    def start(self, name, more="", records=(), **options):
        server = self.enter_context(Server(self.directory / name, self.config(more), **options))
        if records:
            assert server.post(records).status == 200
            server.settle_findings()
        return server

    def link(self, uid, server=None, cluster="test"):
        config = self.directory / f"{cluster}.conf"
        return link_for(uid, self.directory, "--server", (server or self.server).url, "--config", config)

    def visitor(self, uid, server=None, cluster="test"):
        return Visitor(self.link(uid, server, cluster), server).sign_in()


@pytest.fixture(scope="module")
def site():
    need(os.geteuid() == 0, "root")
    need_programs("munged", "munge")
    with tempfile.TemporaryDirectory(prefix="jobtrail-test.") as name:
        os.chmod(name, 0o755)
        with Site(Path(name)) as site:
            own = rich_job(2, START, uid=BO)
            others = [*rich_job(1, START, uid=ANNA), *rich_job(1, START + SECOND, uid=BO, cluster="far")]
            site.server, site.innocent = site.start("real", records=own + others), site.start(
                "innocent", records=own
            )
            yield site
            assert site.server.stop() == 0, site.server.log


def test_a_link_signs_in_its_caller_once_and_a_preview_does_not_use_it(site):
    link = site.link(ANNA)
    first = Visitor(link)
    assert link.startswith(site.server.url) and first.secret not in link.partition("#")[0]
    assert first.request("/signin").status == 200
    assert first.request(f"{SESSION}/begin", {"Authorization": f"Bearer {first.secret}"}).status == 405
    assert first.request(SESSION).refusal == UNKNOWN
    session = first.sign_in().request(SESSION)
    validate(SESSION, session)
    expected = {"uid": ANNA, "administrator": False, "clusters": ["test"], "can_sign_out": True}
    assert expected.items() <= session.json.items()
    assert first.jobs() == {"test/1"}
    again = Visitor(link).begin()
    assert again.refusal == UNKNOWN and "has been used" in again.message
    assert first.secret not in site.server.log

    racer = Visitor(site.link(ANNA))
    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(lambda _: racer.begin().status, range(8))) == [200] + [401] * 7


def test_a_cookie_reaches_no_other_users_job_by_any_route(site):
    visitor = site.visitor(BO)
    routes = [*every_question(1), (SESSION, SESSION), (STATUS, STATUS)]
    real = [timeless(visitor.request(target)) for _, target in routes]
    assert visitor.jobs() == {"test/2"}
    visitor.server = site.innocent  # which has the same key, and none of the others' jobs
    assert visitor.jobs() == {"test/2"}
    assert real == [timeless(visitor.request(target)) for _, target in routes]
    assert site.visitor(BO, cluster="far").jobs() == {"far/1"}

    assert visitor.request(f"{SESSION}/link").refusal == UNKNOWN
    assert visitor.request("/api/v1/records", method="POST").refusal == UNKNOWN
    visitor.cookie = None
    assert {visitor.request(target).refusal for _, target in routes} == {UNKNOWN}


def test_no_method_or_spelling_of_a_path_widens_what_a_cookie_gets(site):
    anna, bo = site.visitor(ANNA), site.visitor(BO)
    cookie = {"Cookie": bo.cookie}
    assert anna.request("/api/v1/jobs/1/why").status == 200
    for base in ("", bo.base, anna.base, anna.base + bo.base, "/u/x", "/", f"{bo.base}/.."):
        for path in (
            "/api/v1/jobs/1/why",
            "/api/v1/jobs/2/../1",
            "/api/v1/jobs/%31",
            "/api/v1/jobs/1%00",
            STATUS,
            f"{SESSION}/link",
            f"{SESSION}%2Flink",
            f"{SESSION}/link%00",
            "/../session.key",
        ):
            for method in ("GET", "HEAD", "POST", "PUT", "OPTIONS", "TRACE", "get"):
                answer = site.server.request(base + path, headers=cookie, method=method)
                assert answer.status in (400, 401, 403, 404, 405), (method, base, path)
    assert site.server.request(anna.base + SESSION, headers=cookie).json["uid"] == BO
    assert bo.request(f"{SESSION}/end", method="HEAD").status == 405 and bo.jobs() == {"test/2"}


def test_a_forged_cookie_or_header_fails(site):
    visitor, unused = site.visitor(BO), Visitor(site.link(BO))
    body, signature = visitor.cookie.removeprefix("jobtrail=").split(".")
    fields = base64.urlsafe_b64decode(body + "==")
    of_anna = base64.urlsafe_b64encode(fields.replace(b",%d," % BO, b",%d," % ANNA)).decode().rstrip("=")
    assert of_anna != body
    for value in (f"{of_anna}.{signature}", of_anna, f"{body}.", "", unused.secret, TOKEN):
        assert visitor.request(SESSION, {"Cookie": f"jobtrail={value}"}).refusal == UNKNOWN
    assert unused.begin({"Authorization": f"Bearer {body}.{signature}"}).refusal == UNKNOWN
    assert unused.request(SESSION, {"X-Forwarded-User": "root"}).refusal == UNKNOWN
    assert visitor.request(SESSION, {"X-Forwarded-User": "root"}).json["uid"] == BO


def test_another_sites_page_and_a_rebound_name_are_refused(site):
    visitor, unused = site.visitor(ANNA), Visitor(site.link(ANNA))
    for headers in (
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Host": f"rebound.example:{site.server.port}", "Sec-Fetch-Site": "same-origin"},
        {"Host": "127.0.0.1.rebound.example"},
    ):
        assert visitor.request("/api/v1/jobs", headers).refusal == FORBIDDEN
        assert visitor.request(f"{SESSION}/end", headers, "POST").refusal == FORBIDDEN
        assert unused.begin(headers).refusal == FORBIDDEN
    tunnelled = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert visitor.request(SESSION, tunnelled).status == unused.begin(tunnelled).status == 200


def test_without_tls_a_cookie_keeps_to_a_path_that_only_its_user_knows(site):
    anna, again, bo = (site.visitor(uid) for uid in (ANNA, ANNA, BO))
    assert re.fullmatch("/u/[0-9a-f]{32}", anna.base) and anna.base == again.base != bo.base
    assert anna.attributes == {f"Path={anna.base}/", "Max-Age=43200", "HttpOnly", "SameSite=Strict"}


@pytest.mark.parametrize("prefix, name", [("", "__Host-jobtrail"), ("/a/jobtrail", "__Secure-jobtrail")])
def test_with_tls_a_cookie_is_secure_and_a_link_has_the_public_url(site, prefix, name):
    certificate, key = make_certificate(site.directory)
    public = f"https://jobs.example.org{prefix}"
    more = f"public_url = {public}/\n[server]\ncertificate_file = {certificate}\nkey_file = {key}\n"
    socket = site.directory / f"{name}.socket"
    with site.start(name, more, ca_file=certificate, socket_path=socket) as server:
        link = link_for(ANNA, site.directory, "--server", f"unix:{socket}")
        assert link.startswith(f"{public}/signin#")
        visitor = Visitor(link, server).sign_in()
        assert visitor.cookie.startswith(f"{name}=") and {"Secure", f"Path={prefix}/"} < visitor.attributes
        own = {"Host": "jobs.example.org", "Origin": "https://jobs.example.org"}
        assert visitor.request(SESSION, own).json["uid"] == ANNA
        planted = {"Cookie": visitor.cookie.replace(name, "jobtrail")}
        assert visitor.request(SESSION, planted).refusal == UNKNOWN


def test_signing_out_and_used_links_outlast_a_restart_and_rights_do_not(site):
    with site.start("restarted", records=rich_job(1, START, uid=ANNA)) as server:
        gone, staying = site.visitor(BO, server), site.visitor(BO, server)
        ended = gone.request(f"{SESSION}/end", method="POST")
        validate(f"{SESSION}/end", ended, "post")
        assert ended.headers["Set-Cookie"].startswith(f"jobtrail=; Path={gone.base}/; Max-Age=0;")
        assert gone.request(SESSION).refusal == UNKNOWN and staying.jobs() == set()

        server.stop()
        server.config_file.write_text(site.config(f"[access]\nadministrators = {BO}\n"))
        server.start()
        assert gone.request(SESSION).refusal == gone.begin().refusal == UNKNOWN
        assert staying.jobs() == {"test/1"} and staying.request(SESSION).json["administrator"]

        server.stop()
        server.config_file.write_text(site.config().replace("session_key_file", "; its own, not"))
        server.start()
        assert staying.request(SESSION).refusal == UNKNOWN
        assert (server.store.path / "session.key").stat().st_mode & 0o077 == 0


def test_the_tunnel_names_no_user_for_a_uid_without_an_account(site):
    site.link(ANNA)  # puts the program where others can run it
    words = ["web", "--server", site.server.url, "--config", site.directory / "test.conf"]
    link_line, tunnel_line = run(*as_uid(987654), site.directory / "jobtrail", *words).stderr.splitlines()
    assert "open this link" in link_line and tunnel_line.endswith(
        f":{site.server.port} {os.uname().nodename}"
    )


def test_links_and_sessions_expire(site):
    with site.start("brief", "link_lifetime = 1s\nsession_lifetime = 1s\n") as server:
        late = Visitor(site.link(ANNA, server))
        visitor = Visitor(site.link(ANNA), server).sign_in()  # with a lasting link from the other server
        assert "Max-Age=1" in visitor.attributes
        wait_for(lambda: visitor.request(SESSION).status == 401, "the session to expire")
        assert "has expired" in late.begin().message


def test_files_come_with_the_policy_and_are_compressed_and_cached(site):
    page = site.server.request("/")
    policy = dict(part.split(" ", 1) for part in page.headers["Content-Security-Policy"].split("; "))
    assert {policy[name] for name in ("default-src", "frame-ancestors", "base-uri", "form-action")} == {
        "'none'"
    }
    assert policy["script-src"] == policy["style-src"] == policy["connect-src"] == "'self'"
    assert page.headers["Referrer-Policy"] == "no-referrer" and b"app.js" in page.body
    for name, kind in (("app.js", "text/javascript"), ("app.css", "text/css"), ("signin", "text/html")):
        plain = site.server.request(f"/{name}", headers={"Accept-Encoding": "gzip;q=0"})
        packed = site.server.request(f"/{name}", headers={"Accept-Encoding": "br, gzip"})
        assert plain.headers["Content-Type"].startswith(kind) and gzip.decompress(packed.body) == plain.body
        assert site.server.request(f"/{name}", headers={"If-None-Match": plain.headers["ETag"]}).status == 304
        assert site.server.request(f"/{name}", headers={"If-None-Match": page.headers["ETag"]}).status == 200
    assert site.server.request("/../real.conf").refusal == (404, "not-found")

    visitor = site.visitor(ANNA)
    assert visitor.request("").headers["Location"] == f"./{visitor.base[3:]}/"
    packed = visitor.request("/api/v1/jobs/1", {"Accept-Encoding": "gzip, zstd"})
    assert packed.headers["Content-Encoding"] == "zstd" and packed.headers["Cache-Control"] == "no-store"
    assert run("zstd", "-d", input=packed.body, text=False).stdout == visitor.request("/api/v1/jobs/1").body


def test_administrators_see_their_silent_agents_and_the_servers_sinks(site):
    tokens = TOKENS + "".join(f"{name}-0123456789abcdef cluster={name}\n" for name in ("test", "far"))
    with site.start("watched", "[server]\nsilent_after = 1s\n", tokens=tokens) as server:
        for node, token in (("a", TOKEN), ("b", "test-0123456789abcdef"), ("c", "far-0123456789abcdef")):
            assert server.post([], token, f"?node={node}").status == 200
        wait_for(lambda: server.metrics()["silent_nodes"] == 3, "the nodes to fall silent")
        here, there = (site.visitor(0, server, cluster).request(STATUS) for cluster in ("test", "far"))
        for answer, nodes in ((here, [("test", "b"), (None, "a")]), (there, [("far", "c")])):
            validate(STATUS, answer)
            agents = answer.json["agents"]
            assert [(each["cluster"], each["node"]) for each in agents["silent_nodes"]] == nodes
            assert agents["known"] == agents["silent"] == len(nodes)
        assert [sink["name"] for sink in here.json["sinks"]] == ["store"] and there.json["sinks"] is None
        assert site.visitor(ANNA, server).request(STATUS).refusal == FORBIDDEN


@pytest.mark.parametrize(
    "settings, cause",
    [
        ("public_url = jobs.example.org", "write https://HOST"),
        ("user_header = X-User", "anyone could send this header"),
        ("proxy_user = root", "set socket in [server]"),
        ("proxy_user = no such user\n[server]\nsocket = socket", "there is no such user"),
        ("proxy_secret_file = long", "set user_header"),
        ("user_header = X-User\nproxy_secret_file = short", "short enough to guess"),
        ("session_key_file = public", "chmod"),
    ],
)
def test_an_unsafe_setting_stops_the_server(tmp_path, settings, cause):
    write_private(tmp_path / "short", "secret\n")
    write_private(tmp_path / "long", "s" * 32)
    write_private(tmp_path / "public", "s" * 32).chmod(0o644)
    (tmp_path / "conf").write_text(f"[web]\n{settings}\n")
    options = ("--data", tmp_path / "data", "--config", tmp_path / "conf", "--listen", "127.0.0.1:0")
    result = run(BUILD / "bin" / "jobtrail-server", *options, check=False, timeout=60)
    assert result.returncode == 1 and cause in result.stderr
