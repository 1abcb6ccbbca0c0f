"""Private ClickHouse servers on loopback: one node, shards, or replicas with ZooKeeper.

As a program it serves the unit tests: `clickhouse.py start|stop STATE_FILE`.
"""

import hashlib
import json
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from contextlib import suppress
from pathlib import Path

SERVER = shutil.which("clickhouse-server", path=os.environ.get("PATH", "") + ":/usr/sbin")
ZOOKEEPER = Path("/usr/share/java/zookeeper.jar")
USER, PASSWORD = "jobtrail", "a password"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_ports(count):
    """Below the range that the kernel hands out, so that a port stays free while its server is down."""
    ports, port = [], 10000 + int.from_bytes(os.urandom(4), "big") % 20000
    while len(ports) < count:
        port += 1
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
                ports.append(port)
            except OSError:
                pass
    return ports


class Daemon:
    """Each opens its port before it serves, so it must answer its GREETING with READY."""

    def __init__(self, directory, command, port):
        self.directory, self.command, self.port, self.process = directory, command, port, None
        directory.mkdir(parents=True)

    def launch(self):
        with open(self.directory / "log", "ab") as log:
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env={}, cwd=self.directory
            )

    def wait(self):
        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), timeout=10) as probe:
                probe.sendall(self.GREETING)
                if self.READY in probe.recv(4096):
                    return
            time.sleep(0.05)
        raise AssertionError(f"{self.command[0]} did not start:\n{(self.directory / 'log').read_text()}")

    def start(self):
        self.launch()
        self.wait()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()


class ZooKeeper(Daemon):
    """It is ready once it grants a session, with the timeout that was asked for."""

    GREETING, READY = struct.pack(">iiqiqi16x", 44, 0, 0, 4000, 0, 16), struct.pack(">ii", 0, 4000)

    def __init__(self, directory, port):
        java = [
            shutil.which("java"),
            "-Xmx256m",
            "-XX:TieredStopAtLevel=1",
            "-XX:-UsePerfData",
            "-cp",
            ZOOKEEPER,
        ]
        super().__init__(
            directory, [*java, "org.apache.zookeeper.server.ZooKeeperServerMain", "zoo.cfg"], port
        )
        (directory / "zoo.cfg").write_text(
            f"tickTime=2000\ndataDir={directory}/data\nclientPort={port}\nclientPortAddress=127.0.0.1\n"
            "admin.enableServer=false\nforceSync=no\n"
        )


class Node(Daemon):
    """Only its peers may use `default`, from loopback and without a password. jobtrail logs in as USER."""

    GREETING, READY = b"GET /ping HTTP/1.0\r\n\r\n", b"200 OK"

    def __init__(self, directory, ports):
        super().__init__(directory, [SERVER, f"--config-file={directory}/config.xml"], ports[0])
        _, self.native_port, self.replication_port, self.tls_port = ports
        self.url, self.tls_url = f"http://127.0.0.1:{self.port}", f"https://127.0.0.1:{self.tls_port}"

    def configure(self, more):
        rights = "<networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota>"
        digest = hashlib.sha256(PASSWORD.encode()).hexdigest()
        (self.directory / "users.xml").write_text(
            "<yandex><profiles><default><background_pool_size>4</background_pool_size></default></profiles>"
            f"<quotas><default/></quotas><users><default><password/>{rights}</default>"
            f"<{USER}><password_sha256_hex>{digest}</password_sha256_hex>{rights}</{USER}></users></yandex>"
        )
        (self.directory / "config.xml").write_text(
            "<yandex><logger><level>warning</level><console>1</console></logger><timezone>UTC</timezone>"
            f"<listen_host>127.0.0.1</listen_host><http_port>{self.port}</http_port>"
            f"<tcp_port>{self.native_port}</tcp_port><interserver_http_host>127.0.0.1</interserver_http_host>"
            f"<interserver_http_port>{self.replication_port}</interserver_http_port>"
            f"<path>{self.directory}/data/</path><users_config>users.xml</users_config>"
            f"<mark_cache_size>5368709120</mark_cache_size>{more}</yandex>"
        )

    def query(self, sql):
        """The answer as tab-separated text."""
        try:
            with DIRECT.open(self.url, sql.encode(), timeout=120) as answer:
                return answer.read().decode(errors="replace").rstrip("\n")
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{sql}: {error.read().decode(errors='replace')}") from None


class ClickHouse:
    """`nodes` lists each shard's replicas in turn. A node keeps its data and ports over kill() and start().
    `tls` is a certificate and its key, for each node's tls_url."""

    def __init__(self, directory, shards=1, replicas=1, tls=None):
        self.directory = Path(directory)
        ports = free_ports(4 * shards * replicas + 1)
        self.zookeeper = ZooKeeper(self.directory / "zookeeper", ports.pop()) if replicas > 1 else None
        self.nodes = [
            Node(self.directory / f"node{i}", [ports.pop() for _ in range(4)])
            for i in range(shards * replicas)
        ]
        self.cluster = "centre" if len(self.nodes) > 1 else None
        self.password_file = self.directory / "password"
        self.password_file.touch(0o600)
        self.password_file.write_text(PASSWORD + "\n")
        for node in self.nodes:
            node.configure(self._describe_cluster(replicas) + (self._describe_tls(node, *tls) if tls else ""))
        try:
            self._start()
        except BaseException:
            self.close()
            raise

    def _describe_cluster(self, replicas):
        hosts = [
            f"<replica><host>127.0.0.1</host><port>{node.native_port}</port></replica>" for node in self.nodes
        ]
        shards = "".join(
            f"<shard><internal_replication>true</internal_replication>{''.join(group)}</shard>"
            for group in zip(*[iter(hosts)] * replicas)
        )
        text = f"<remote_servers><centre>{shards}</centre></remote_servers>"
        if self.zookeeper:
            text += (
                f"<zookeeper><node><host>127.0.0.1</host><port>{self.zookeeper.port}</port></node>"
                "<session_timeout_ms>10000</session_timeout_ms></zookeeper>"
            )
        return text

    @staticmethod
    def _describe_tls(node, certificate, key):
        return (
            f"<https_port>{node.tls_port}</https_port><openSSL><server>"
            f"<certificateFile>{certificate}</certificateFile><privateKeyFile>{key}</privateKeyFile>"
            "<verificationMode>none</verificationMode></server></openSSL>"
        )

    def _start(self):
        if self.zookeeper:
            self.zookeeper.start()
        for node in self.nodes:
            node.launch()
        for node in self.nodes:
            node.wait()

    def keys(self):
        """Those of [store], but for the database."""
        text = f"url = {' '.join(node.url for node in self.nodes)}\n"
        text += f"user = {USER}\npassword_file = {self.password_file}\n"
        return text + (f"cluster = {self.cluster}\n" if self.cluster else "")

    def section(self, database="jobtrail"):
        return f"[store]\n{self.keys()}database = {database}\n"

    def query(self, sql):
        return self.nodes[0].query(sql)

    def close(self):
        for daemon in filter(None, [*self.nodes, self.zookeeper]):
            daemon.kill()

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.close()


def start_for_unit_tests(state):
    """Leaves the keys of two shards in STATE.shards, and those of their first node alone in STATE.node."""
    directory = tempfile.mkdtemp(
        prefix="jobtrail-clickhouse-", dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    )
    house = ClickHouse(directory, shards=2)
    state.write_text(json.dumps({"directory": directory, "pids": [node.process.pid for node in house.nodes]}))
    Path(f"{state}.shards").write_text(house.keys())
    house.nodes, house.cluster = house.nodes[:1], None
    Path(f"{state}.node").write_text(house.keys())


def stop_for_unit_tests(state):
    """The file may be from a run that was cut short, so a process must still be the one that it names."""
    if not state.exists():
        return
    started = json.loads(state.read_text())
    for pid in started["pids"]:
        try:
            if started["directory"].encode() in Path(f"/proc/{pid}/cmdline").read_bytes():
                os.kill(pid, signal.SIGKILL)
        except (FileNotFoundError, ProcessLookupError):
            pass
    shutil.rmtree(started["directory"], ignore_errors=True)
    state.unlink()


if __name__ == "__main__":
    stop_for_unit_tests(Path(sys.argv[2]))
    if sys.argv[1] == "start":
        start_for_unit_tests(Path(sys.argv[2]))
