"""Slurm's own InfluxDB profile plugin, with a listener in place of the database.

Run as a program, this is the listener: it appends each body that it is sent to a file."""

import subprocess
import sys
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import harness

PORT = 8086
STEP_NAMES = {"-4": "extern", "-5": "batch", "-6": "interactive"}

# For harness.Cluster. It ends in acct_gather.conf, so put other lines for slurm.conf before it.
CONF = f"""
AcctGatherProfileType=acct_gather_profile/influxdb
JobAcctGatherFrequency=task=1
[acct_gather.conf]
ProfileInfluxDBHost=http://127.0.0.1:{PORT}
ProfileInfluxDBDatabase=slurm
ProfileInfluxDBRTPolicy=autogen
ProfileInfluxDBDefault=Task
"""


def is_installed():
    return any(Path("/usr/lib").glob("*/slurm*/acct_gather_profile_influxdb.so"))


class Profile:
    """What the plugin has sent so far. It sends when its buffer is full, and as each task ends."""

    def __init__(self, path):
        self.path = path

    def lines(self):
        return self.path.read_text().split("\n")[:-1]

    def tasks(self, job):
        """For each (step, task), each measurement's values in the order of their times."""
        tasks = defaultdict(lambda: defaultdict(list))
        for series, field, _ in sorted((line.split() for line in self.lines()), key=lambda words: words[2]):
            measurement, *pairs = series.split(",")
            tags = dict(pair.split("=") for pair in pairs)
            if tags["job"] == job and tags["task"].isdigit():
                task = STEP_NAMES.get(tags["step"], tags["step"]), int(tags["task"])
                tasks[task][measurement].append(float(field.removeprefix("value=")))
        return tasks


@contextmanager
def listening(cluster):
    """Listens on the loopback of a cluster that has CONF, and gives a Profile."""
    path = cluster.directory / "profile.lines"
    network = [*cluster.prefix[:2], "--net"]
    with subprocess.Popen([*network, sys.executable, "-B", __file__, path], env=harness.CLEAN_ENV) as process:
        try:
            harness.wait_for(path.exists, "the profile's listener to start")
            yield Profile(path)
        finally:
            process.kill()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.server.output.write(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(204)
        self.send_header("Connection", "close")
        self.end_headers()

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    with HTTPServer(("127.0.0.1", PORT), Handler) as server, open(sys.argv[1], "ab", 0) as server.output:
        server.serve_forever()
