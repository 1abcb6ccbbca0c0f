"""Who the server takes a caller for, and what it shows them."""

import grp
import json
import pwd
from contextlib import ExitStack

import pytest

from askers import BUILD_ID, Munge, ask, credential, every_question, rich_job, timeless, validate
from conftest import need_programs
from harness import ALICE_UID, BUILD, run, wait_for
from job_streams import SECOND, now_us
from recorded import FAST
from servers import METRICS_TOKEN, NODE_TOKEN, TOKEN, Server

START = now_us() - 600 * SECOND
JOBS = "/api/v1/jobs"


@pytest.fixture
def site(root, public_path):
    """Starts servers and mungeds for the length of the test."""
    need_programs("munged", "munge")

    class Site(ExitStack):
        def munge(self, name="munge", **options):
            return self.enter_context(Munge(public_path / name, **options)).socket

        def server(self, config, records=(), name="server", **options):
            server = self.enter_context(Server(public_path / name, config, **options))
            if records:
                assert server.post(records).status == 200
                server.settle_findings()
            return server

    with Site() as started:
        yield started


def seen(server, socket, uid):
    return {f"{job['cluster']}/{job['id']}" for job in ask(server, socket, uid, JOBS).json["items"]}


def assert_alike(server, innocent, socket, uid, job):
    for path, target in every_question(job):
        assert timeless(ask(server, socket, uid, target)) == timeless(
            ask(innocent, socket, uid, target)
        ), target


@pytest.mark.slow
def test_a_job_on_two_nodes_is_one_record_that_only_its_owner_can_find(start_slurm, site):
    slurm = start_slurm(nodes=2)
    munge = slurm.directory / "run" / "munge.sock"
    server, innocent = (
        site.server(
            f"[access]\nmunge_socket = {munge}\n",
            name=name,
            prefix=slurm.prefix,
            socket_path=slurm.directory / f"{name}.socket",
        )
        for name in ("real", "innocent")
    )
    client = slurm.directory / "client.conf"
    client.write_text(f"[client]\nurl = {server.url}\nmunge_socket = {munge}\nserver_user = root\n")
    prompt = FAST + "[client]\ninterval = 0s\n"
    # As on a controller of its own, this agent finds no job's cgroups.
    blind = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /sys/fs/cgroup && exec "$@"', "-"]
    slurm.agent(*server.agent_options(), data="head", config=prompt, prefix=blind)
    for node in ("node1", "node2"):
        slurm.agent("--node", node, *server.agent_options(NODE_TOKEN), data=node, config=prompt)
    job = slurm.submit("#!/bin/sh\nsrun sh -c 'until [ -e done ]; do sleep 0.2; done'\n", "--nodes=2")

    def as_owner(*words):
        return slurm.user(slurm.bin / "jobtrail", "--config", client, "--json", *words, check=False).stdout

    def wait_shown(state, ended):
        def attempt():
            shown = json.loads(as_owner("show", job) or "null")
            hosts = shown and [(host["node"], bool(host["ended"])) for host in shown["hosts"]]
            return hosts == [("node1", ended), ("node2", ended)] and shown["state"] == state

        wait_for(attempt, f"the job to be {state} on both nodes")
        assert [each["id"] for each in json.loads(as_owner("jobs", "--all-attempts"))] == [job]

    wait_shown("running", ended=False)
    assert_alike(server, innocent, munge, ALICE_UID + 1, job)
    (slurm.home / "done").touch()
    wait_shown("completed", ended=True)
    assert "until [ -e done ]" in json.loads(as_owner("script", "last"))["script"]
    assert_alike(server, innocent, munge, ALICE_UID + 1, job)
    for path, target in every_question(job):
        validate(path, ask(server, munge, ALICE_UID, target))


def test_one_uid_on_two_clusters_is_two_people_and_each_root_has_its_own(site):
    here, there = site.munge("here"), site.munge("there")
    config = (
        f"[access]\nclusters = test\nmunge_socket = {here}\nsite_administrators = 7\n"
        f"[access.far]\nclusters = far\nmunge_socket = {there}\n"
    )
    near = rich_job(1, START)
    others = [*rich_job(1, START + SECOND, cluster="far"), *rich_job(2, START, cluster="unlisted")]
    server, innocent = site.server(config, near + others), site.server(config, near, name="innocent")
    for uid in (1000, 0):
        assert seen(server, here, uid) == {"test/1"} and seen(server, there, uid) == {"far/1"}
        assert_alike(server, innocent, here, uid, 1)
    assert seen(server, here, 7) == {"test/1", "far/1", "unlisted/2"} and seen(server, there, 7) == set()


def test_a_second_cluster_stops_answers_until_the_site_says_whose_users_it_has(site):
    munge = site.munge()
    config = f"[access]\nmunge_socket = {munge}\n"
    server = site.server(config, rich_job(1, START) + rich_job(2, START, cluster="login"))
    assert seen(server, munge, 1000) == {"test/1", "login/2"}
    server.post(rich_job(3, START, cluster="far"))
    server.settle()
    for uid in (1000, 0):
        answer = ask(server, munge, uid, JOBS)
        assert answer.refusal == (403, "forbidden") and "clusters = *" in answer.message
    server.stop()
    server.config_file.write_text(config + "clusters = *\n")
    server.start()
    assert seen(server, munge, 1000) == {"test/1", "login/2", "far/3"}


def test_a_run_in_the_servers_own_store_is_no_second_cluster(site):
    munge = site.munge()
    server = site.server(f"[access]\nmunge_socket = {munge}\n", rich_job(1, START))
    server.store.cli("run", "--", "true")
    assert seen(server, munge, 1000) == {"test/1"}
    assert {job.partition("/")[0] for job in seen(server, munge, 0)} == {"test", "local"}


def test_coordinators_see_their_accounts_and_administrators_are_named_by_user_or_group(site):
    munge = site.munge()
    by_name, by_group = pwd.getpwnam("daemon"), pwd.getpwnam("nobody")
    config = (
        f"[access]\nclusters = test far\nmunge_socket = {munge}\n"
        f"administrators = daemon, @{grp.getgrgid(by_group.pw_gid).gr_name}, @absent\n"
        "[coordinators.physics]\ncluster = test\naccounts = physics o'brien\nusers = 2000\n"
    )
    theirs = rich_job(1, START) + rich_job(2, START + SECOND, uid=2000, account="art")
    others = rich_job(3, START, account="art") + rich_job(1, START, cluster="far")
    server, innocent = site.server(config, theirs + others), site.server(config, theirs, name="innocent")
    assert seen(server, munge, 2000) == {"test/1", "test/2"}
    assert [link["uid"] for link in ask(server, munge, 2000, f"/api/v1/links?build-id={BUILD_ID}").json] == [
        2000
    ]
    assert_alike(server, innocent, munge, 2000, 3)
    for user in (by_name, by_group):
        assert len(seen(server, munge, user.pw_uid)) == 4
    assert seen(server, munge, 0) == seen(server, munge, 1234) == set()


def test_only_a_fresh_credential_for_this_request_to_this_server_is_taken(site):
    munge, stranger = site.munge(), site.munge("stranger")
    server = site.server(f"[access]\nmunge_socket = {munge}\n")
    payload = f"jobtrail GET {server.url}{JOBS}"
    used = credential(munge, 1000, payload)
    assert server.request(JOBS, headers=used).status == 200
    for headers, cause in (
        (used, "Replayed"),
        (credential(munge, 1000, payload + "/1"), "another request or server"),
        (
            credential(munge, 1000, f"jobtrail GET http://other.invalid:{server.port}{JOBS}"),
            "another request",
        ),
        (credential(munge, 1000, "for another program"), "another request"),
        (credential(stranger, 1000, payload), "this cluster's key"),
        ({"Authorization": "MUNGE nonsense"}, "MUNGE refuses"),
        ({}, "does not say who asks"),
        *(
            ({"Authorization": f"Bearer {token}"}, "reads nothing")
            for token in (TOKEN, NODE_TOKEN, METRICS_TOKEN)
        ),
    ):
        answer = server.request(JOBS, headers=headers)
        assert answer.refusal == (401, "unauthenticated") and cause in answer.message

    client = server.config_file.with_name("client.conf")
    client.write_text(f"[client]\nurl = {server.url}\nmunge_socket = {munge}\nserver_user = 1\n")
    assert "server_user" in run(BUILD / "bin" / "jobtrail", "--config", client, "jobs", check=False).stderr


def test_a_credential_is_taken_once_also_by_two_mungeds_with_one_key(site):
    first, second = (site.munge(name, key="one key " * 8) for name in ("first", "second"))
    server = site.server(f"[access]\nmunge_socket = {first} {second}\n")
    headers = credential(first, 1000, f"jobtrail GET {server.url}{JOBS}")
    assert [server.request(JOBS, headers=headers).status for _ in range(2)] == [200, 401]


def test_a_key_that_two_groups_of_users_share_proves_nobody(site):
    here, there = (site.munge(name, key="one key " * 8) for name in ("here", "there"))
    server = site.server(
        f"[access]\nclusters = a\nmunge_socket = {here}\n"
        f"[access.b]\nclusters = b\nmunge_socket = {there}\n"
    )
    assert ask(server, there, 1000, JOBS).refusal == (403, "forbidden")


@pytest.mark.parametrize(
    "config, cause",
    [
        ("[access.b]\nclusters = b\nmunge_socket = b", "each must name its clusters"),
        ("[access]\nclusters = a\n[access.b]\nclusters = b", "set munge_socket"),
        (
            "[access]\nclusters = a\n[access.b]\nclusters = a\nmunge_socket = b",
            "a is also in another section",
        ),
        (
            "[access]\nclusters = a\n[access.b]\nclusters = b\nmunge_socket = b\nadministrators = @staff",
            "give uids",
        ),
        ("[coordinators.x]\ncluster = a\nusers = 1", "accounts is missing"),
        (
            "[access]\nclusters = a\n[coordinators.x]\ncluster = b\nusers = 1\naccounts = x",
            "users of b are not known",
        ),
    ],
)
def test_a_configuration_that_could_mix_people_up_is_refused(tmp_path, config, cause):
    with pytest.raises(AssertionError, match=cause):
        Server(tmp_path / "server", config + "\n")
