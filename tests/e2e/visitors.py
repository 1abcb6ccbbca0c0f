"""Signs in to the dashboard over HTTP, as its sign-in page does."""

import http.client
import json
import shutil
from urllib.parse import urlsplit

from harness import BUILD, as_uid, run
from servers import Answer

SESSION = "/api/v1/session"


def fetch(address, target, headers=None, method="GET"):
    connection = http.client.HTTPConnection(address, timeout=60)
    try:
        connection.request(method, target, headers=headers or {})
        return Answer.read(connection.getresponse())
    finally:
        connection.close()


def link_for(uid, directory, *options):
    """What `jobtrail web` gives that user. `directory` is one that they can enter."""
    program = directory / "jobtrail"
    if not program.exists():
        shutil.copy(BUILD / "bin" / "jobtrail", program)
    return json.loads(run(*as_uid(uid), program, "web", "--json", *options).stdout)["url"]


class Visitor:
    """The holder of a link. Requests go to its address, or to `server`."""

    def __init__(self, link, server=None):
        parts = urlsplit(link)
        self.address, self.secret, self.server = parts.netloc, parts.fragment, server
        self.base = parts.path.removesuffix("/signin")
        self.cookie, self.attributes = None, None

    def request(self, path, headers=None, method="GET"):
        headers = {**({"Cookie": self.cookie} if self.cookie else {}), **(headers or {})}
        if self.server:
            return self.server.request(self.base + path, headers=headers, method=method)
        return fetch(self.address, self.base + path, headers, method)

    def begin(self, headers=None):
        return self.request(
            f"{SESSION}/begin", {"Authorization": f"Bearer {self.secret}", **(headers or {})}, "POST"
        )

    def sign_in(self):
        answer = self.begin()
        assert answer.status == 200, answer.body
        self.cookie, *attributes = answer.headers["Set-Cookie"].split("; ")
        self.attributes = set(attributes)
        return self

    def jobs(self):
        return {f"{job['cluster']}/{job['id']}" for job in self.request("/api/v1/jobs").json["items"]}
