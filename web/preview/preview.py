"""Serves a made-up centre, and takes screenshots of routes: in both themes, and on a narrow screen.

The screenshots show web/src as it is now. With no route, it prints a link to the dashboard as last built."""

import argparse
import itertools
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from centre import centre_records

WEB = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(WEB.parent / "tests" / "e2e"))

from harness import BUILD, run, wait_for  # noqa: E402
from servers import Server  # noqa: E402


def fill(server):
    records = centre_records(int(time.time()) * 1_000_000)
    while batch := list(itertools.islice(records, 5000)):
        answer = server.post(batch)
        assert answer.status == 200, answer.body
    server.settle()
    wait_for(lambda: server.request("/api/v1/findings").json["unassessed_jobs"] == 0, "the findings", 300)


def silence_agents(server):
    """Three nodes with no job report once."""
    for node in ("n097", "n098", "login2"):
        assert server.post([], query=f"?node={node}").status == 200
    wait_for(lambda: server.metrics()["silent_nodes"] >= 3, "their silence")


def read_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("routes", nargs="*", metavar="ROUTE", help="such as /jobs or '/jobs/last?tab=files'")
    parser.add_argument("--empty", action="store_true", help="serve a store with nothing in it")
    parser.add_argument("--refill", action="store_true", help="make the store again, so that it ends now")
    parser.add_argument("--looks", default="light,dark,narrow", help="also manual; default: %(default)s")
    parser.add_argument("--out", type=Path, default=BUILD / "preview" / "shots", help="default: %(default)s")
    return parser.parse_args()


def main():
    options = read_options()
    data = BUILD / "preview" / ("empty" if options.empty else "centre")
    if options.refill:
        shutil.rmtree(data, ignore_errors=True)
    is_new = not data.exists()
    data.parent.mkdir(exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as scratch,
        Server(data, "[server]\nsilent_after = 1s\n", socket_path=f"{scratch}/socket") as server,
    ):
        if is_new and not options.empty:
            fill(server)
        if not options.empty:
            silence_agents(server)
        link = run(BUILD / "bin" / "jobtrail", "--server", f"unix:{server.socket_path}", "web").stdout.strip()
        if not options.routes:
            input(f"{link}\nEnter stops the server. ")
            return 0
        subprocess.run(["node", WEB / "build.mjs", scratch], check=True)
        words = [link, scratch, options.out / data.name, options.looks, *options.routes]
        return subprocess.run(["node", WEB / "preview" / "shoot.mjs", *words]).returncode


if __name__ == "__main__":
    sys.exit(main())
