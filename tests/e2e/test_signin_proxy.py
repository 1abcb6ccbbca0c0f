"""The dashboard behind a real Apache, set up as docs/dashboard-access.md says for Open OnDemand."""

import base64
import hashlib
import os
import pwd
import re
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml

from askers import rich_job
from conftest import need, need_programs
from harness import CLEAN_ENV, ROOT, as_uid, run, wait_for
from job_streams import SECOND, now_us
from servers import Answer, Server, write_private
from visitors import SESSION, Visitor, fetch, link_for

ANNA, BO, APACHE = (pwd.getpwnam(name) for name in ("daemon", "bin", "nobody"))
HEADER = "X-Forwarded-User"
SECRET = "s" * 32
MODULES = "mpm_event authn_core authn_file authz_core authz_user auth_basic headers alias proxy proxy_http"


def documented_directives(socket_path):
    text = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/dashboard-access.md").read_text(), re.S)[1]
    lines = "\n".join(yaml.safe_load(text)["custom_vhost_directives"])
    basic = "AuthType Basic\nAuthName test\nAuthUserFile users"
    return lines.replace("/run/jobtrail/server.sock", str(socket_path)).replace(
        "AuthType openid-connect", basic
    )


@contextmanager
def apache(directory, directives):
    """Gives its address. The port is held from before Apache binds it, so that nothing else can take it."""
    digest = base64.b64encode(hashlib.sha1(b"password").digest()).decode()
    (directory / "users").write_text(
        "".join(f"{name}:{{SHA}}{digest}\n" for name in ("daemon", "bin", "stranger"))
    )
    modules = "".join(
        f"LoadModule {name}_module /usr/lib/apache2/modules/mod_{name}.so\n" for name in MODULES.split()
    )
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        address = "%s:%d" % holder.getsockname()
        (directory / "apache.conf").write_text(
            f"{modules}ServerName localhost\nListen {address}\nPidFile pid\nErrorLog errors\nStartServers 1\n"
            f"DefaultRuntimeDir .\nUser #{APACHE.pw_uid}\nGroup #{APACHE.pw_gid}\n{directives}\n"
        )
        command = ["apache2", "-d", directory, "-f", "apache.conf", "-DFOREGROUND"]
        process = subprocess.Popen(command, env=CLEAN_ENV, stdin=subprocess.DEVNULL, start_new_session=True)
        try:
            wait_for(lambda: (directory / "pid").exists() or process.poll() is not None, "Apache")
            assert process.poll() is None
            yield address
        finally:
            process.terminate()
            process.wait(timeout=60)


@pytest.fixture(scope="module")
def site():
    """A server, with Apache's address as `portal`. Below /plain, Apache names nobody and keeps the prefix."""
    need(os.geteuid() == 0, "root")
    need_programs("apache2", "curl")
    with tempfile.TemporaryDirectory(prefix="jobtrail-test.") as name:
        os.chmod(name, 0o755)
        directory = Path(name)
        path = directory / "socket"
        plain = f'ProxyPass /plain "unix:{path}|http://localhost/plain"\n<Location /plain>\n'
        plain += f"RequestHeader unset {HEADER}\n</Location>"
        with apache(directory, f"{documented_directives(path)}\n{plain}") as portal:
            config = (
                f"[web]\npublic_url = http://{portal}/plain\nuser_header = {HEADER}\nproxy_user = nobody\n"
            )
            with Server(directory / "server", config, socket_path=path) as server:
                start = now_us() - 600 * SECOND
                server.post([*rich_job(1, start, uid=ANNA.pw_uid), *rich_job(2, start, uid=BO.pw_uid)])
                server.settle()
                server.portal = portal
                yield server
                assert server.stop() == 0, server.log


def through(site, user, path, headers=None):
    password = base64.b64encode(f"{user}:password".encode()).decode()
    return fetch(site.portal, f"/jobtrail{path}", {"Authorization": f"Basic {password}", **(headers or {})})


def on_socket(site, uid, path, *headers):
    options = [word for header in headers for word in ("-H", header)]
    curl = ["curl", "-sw", "%{http_code}", "--unix-socket", site.socket_path, *options]
    text = run(*as_uid(uid), *curl, f"http://localhost{path}").stdout
    return Answer(int(text[-3:]), {}, text[:-3])


def test_the_portal_names_the_user_whatever_the_browser_says(site):
    assert through(site, "daemon", "").headers["Location"].endswith("/jobtrail/")
    assert through(site, "daemon", "/").body == site.request("/").body
    assert through(site, "daemon", "/app.js").body == site.request("/app.js").body
    for user, own, other in (("daemon", "1", "2"), ("bin", "2", "1")):
        for headers in ({}, {HEADER: "root"}):
            session = through(site, user, SESSION, headers).json
            assert (session["user"], session["can_sign_out"]) == (user, False)
            assert [job["id"] for job in through(site, user, "/api/v1/jobs", headers).json["items"]] == [own]
            assert through(site, user, f"/api/v1/jobs/{other}", headers).status == 404
    assert 'no user "stranger"' in through(site, "stranger", SESSION).message
    assert through(site, "daemon", SESSION, {"Sec-Fetch-Site": "cross-site"}).status == 403
    assert through(site, "daemon", f"{SESSION}/link").status == 401
    assert fetch(site.portal, f"/jobtrail{SESSION}", {HEADER: "root"}).status == 401


def test_the_header_counts_only_from_the_proxy_which_is_nobody_itself(site):
    claim = f"{HEADER}: daemon"
    assert on_socket(site, APACHE.pw_uid, SESSION, claim).json["uid"] == ANNA.pw_uid
    assert on_socket(site, BO.pw_uid, SESSION).json["uid"] == BO.pw_uid
    for answer in (
        on_socket(site, BO.pw_uid, SESSION, claim),
        fetch(site.listen, SESSION, {HEADER: "daemon"}),
    ):
        assert answer.status == 403 and "only the site's proxy" in answer.message
    for headers in (
        [claim, f"{HEADER}: bin"],
        [f"{HEADER}: 0"],
        [f"{HEADER};"],
        [claim, "Host: rebound.example"],
    ):
        assert on_socket(site, APACHE.pw_uid, SESSION, *headers).status == 403
    for path in (SESSION, f"{SESSION}/link"):
        assert on_socket(site, APACHE.pw_uid, path).status == 401
        # A proxy or a tunnel that the site has not named lends nobody its user.
        assert on_socket(site, BO.pw_uid, path, "X-Forwarded-For: 127.0.0.1").status == 401
        assert on_socket(site, BO.pw_uid, path, "Host: rebound.example").status == 403


def test_links_work_under_a_prefix_behind_a_proxy_that_names_nobody(site):
    link = link_for(BO.pw_uid, site.socket_path.parent, "--server", f"unix:{site.socket_path}")
    assert link.startswith(f"http://{site.portal}/plain/")
    assert fetch(site.portal, "/plain").headers["Location"] == "./plain/"
    visitor = Visitor(link)
    assert visitor.request("/signin.js").status == 200
    assert visitor.request(SESSION, {HEADER: "root"}).status == 401
    assert visitor.sign_in().jobs() == {"test/2"}
    assert visitor.request(f"{SESSION}/end", {"Origin": f"http://{site.portal}"}, "POST").status == 200
    assert visitor.request(SESSION).status == 401


def test_a_proxy_on_another_host_proves_itself_with_a_secret(tmp_path):
    write_private(tmp_path / "secret", f"{SECRET}\n")
    with Server(
        tmp_path / "server", f"[web]\nuser_header = {HEADER}\nproxy_secret_file = secret\n"
    ) as server:
        for secret, status in ((SECRET, 200), (SECRET[1:], 403), (SECRET + "s", 403), ("", 403), (None, 403)):
            proof = {} if secret is None else {"X-Jobtrail-Proxy-Secret": secret}
            assert server.request(SESSION, headers={HEADER: "daemon", **proof}).status == status
        assert server.request(SESSION, headers={"X-Jobtrail-Proxy-Secret": SECRET}).status == 401
