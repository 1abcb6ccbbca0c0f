"""Login sessions, in cgroups that the tests make inside a throwaway cluster's cgroup namespace."""

import json
import re
import shutil
import signal
import subprocess

import pytest

import harness
from harness import ALICE_UID
from recorded import FAST, PROCFS, executable, gaps, runs, submit

LOGINS = "[login]\ncgroups = user.slice, /site/logins/\n"
ALICES = f"user.slice/user-{ALICE_UID}.slice"
AS_ALICE = " ".join(harness.as_uid(ALICE_UID))
NO_SLURM = ["env", "-u", "SLURM_CONF"]
TOP = "top=/sys/fs/cgroup; test -e $top/cgroup.controllers || top=$top/memory"


def enter(cgroup):
    """What pam_systemd does for sshd."""
    return f"{TOP}; mkdir -p $top/{cgroup} && echo $$ >$top/{cgroup}/cgroup.procs"


def remove(cluster, cgroup):
    command = f"{TOP}; rmdir $top/{cgroup}"
    harness.wait_for(lambda: cluster.root("sh", "-c", command, check=False).returncode == 0, "its end")


def log_in(cluster, cgroup, commands):
    cluster.root("sh", "-c", f"{enter(cgroup)} && {commands}")
    remove(cluster, cgroup)


def stay_logged_in(cluster, cgroup):
    """A session of alice's that runs cat until its input is closed."""
    return subprocess.Popen([*cluster.prefix, "sh", "-c", f"{enter(cgroup)} && exec {AS_ALICE} cat"],
                            env=harness.CLEAN_ENV, stdin=subprocess.PIPE)


def sessions(store):
    return store.ask("jobs", "--cluster", "login")


def await_session(store, name, condition):
    def find():
        return [job["id"] for job in sessions(store) if re.fullmatch(f"head-{name}-[0-9a-f]{{8}}", job["id"])]
    [job] = harness.wait_for(find, f"the session {name}")
    return store.wait(job, condition, "to be as expected")


def is_whole(shown):
    return shown["state"] == "completed" and shown["user"] and any(host["ended"] for host in shown["hosts"])


def is_running_cat(shown):
    return shown["state"] == "running" and shown["user"] == "alice" and "cat" in runs(shown)


@pytest.mark.cgroup_v2_on_request
def test_sessions_are_jobs_beside_slurms(bpf, slurm):
    store = slurm.agent(config=FAST + LOGINS).store
    job = submit(slurm, "uname")
    assert "uname" in runs(store.wait_recorded(job))
    for unlisted in ["a.slice/session-1.scope", f"a/{ALICES}/session-2.scope", f"{ALICES}/user@4242.service"]:
        log_in(slurm, unlisted, f"{AS_ALICE} whoami")
    log_in(slurm, f"{ALICES}/session-7.scope", f"hostname && {AS_ALICE} sh -c 'id; id'")
    log_in(slurm, "site/logins/ssh_1", f"hostname && {AS_ALICE} date")
    log_in(slurm, "user.slice/user-0.slice/session-8.scope", f"hostname && {AS_ALICE} tty -s; true")

    alices = await_session(store, "7", is_whole)
    assert (alices["user"], alices["name"], alices["nodes"]) == ("alice", "login", ["head"])
    assert runs(alices) == {"dash": 1, "id": 2}
    plain = await_session(store, "ssh-1", is_whole)
    assert (plain["user"], runs(plain)) == ("alice", {"date": 1})
    roots = await_session(store, "8", is_whole)
    assert roots["user"] == "root" and {"hostname", "tty"} <= set(runs(roots))
    assert len(sessions(store)) == 3

    slurm.agents[0].stop()
    harness.run("chown", "-R", ALICE_UID, store.path)

    def as_alice(*words):
        return json.loads(slurm.user(slurm.bin / "jobtrail", "--data", store.path, "--json", *words).stdout)
    assert as_alice("show", "last")["id"] == job
    assert as_alice("show", "last", "--cluster", "login")["id"] == plain["id"]


def test_what_root_ran_first_does_not_hide_the_users_software(bpf, slurm):
    store = slurm.agent(config=FAST + LOGINS).store
    (slurm.home / "m.c").write_text("int main(void) { return 0; }")
    work = "sh -c 'date && gcc m.c -o $0'"
    log_in(slurm, f"{ALICES}/session-5.scope", f"cd {slurm.home} && {work} roots && {AS_ALICE} {work} hers")
    shown = await_session(store, "5", is_whole)
    assert runs(shown)["date"] == 1
    assert any("/libc.so" in library for library in executable(shown, "date")["libraries"])
    links = store.ask("software", shown["id"])["links"]
    assert [(link["output"], link["uid"]) for link in links] == [(str(slurm.home / "hers"), ALICE_UID)]


@pytest.mark.parametrize("source", ["bpf", "procfs"])
def test_a_session_outlasts_the_agent_without_slurm(bpf, slurm, source):
    options = {"config": FAST + LOGINS + f"[capture]\nsource = {source}\n", "prefix": NO_SLURM}
    agent = slurm.agent(**options)
    assert "Slurm" not in agent.log
    cgroup = f"{ALICES}/session-c3.scope"
    with stay_logged_in(slurm, cgroup):
        first = await_session(agent.store, "c3", is_running_cat)
        agent.stop(signal.SIGKILL)
        agent = slurm.agent(**options)
        await_session(agent.store, "c3", lambda shown: is_running_cat(shown) and "agent-down" in gaps(shown))
        assert agent.stop() == 0
    remove(slurm, cgroup)
    ended = await_session(slurm.agent(**options).store, "c3", is_whole)
    assert (ended["id"], ended["started"], ended["user"]) == (first["id"], first["started"], "alice")
    assert len(sessions(agent.store)) == 1
    assert slurm.agents[-1].stop() == 0


@pytest.mark.slow
def test_slurm_is_found_after_logins(slurm):
    late = slurm.directory / "late.conf"
    slurm.root("sh", "-c", f"mount -t tmpfs tmpfs /etc/slurm && ln -s {late} /etc/slurm/slurm.conf")
    agent = slurm.agent(config=FAST + LOGINS + PROCFS, prefix=NO_SLURM)
    with stay_logged_in(slurm, f"{ALICES}/session-1.scope"):
        await_session(agent.store, "1", is_running_cat)
        late.symlink_to(slurm.directory / "etc" / "slurm.conf")
        harness.wait_for(lambda: "Slurm cluster test" in agent.log, "the agent to find Slurm")
        job = submit(slurm, "exec sleep 100")
        agent.store.wait(job, lambda shown: "sleep" in runs(shown), "to run sleep")
    remove(slurm, f"{ALICES}/session-1.scope")
    await_session(agent.store, "1", is_whole)


def test_a_cgroup_that_users_can_write_to_is_not_believed(slurm):
    slurm.root("sh", "-c", f"{TOP}; mkdir -p $top/site/logins/user-0.slice/session-1.scope")
    slurm.root("sh", "-c", f"{TOP}; chown {ALICE_UID} $top/site/logins")
    agent = slurm.agent(config=FAST + LOGINS)
    assert "site/logins while others than root can write to it" in agent.log
    with stay_logged_in(slurm, f"{ALICES}/session-2.scope"):
        await_session(agent.store, "2", is_running_cat)
    assert agent.stop() == 0
    assert len(sessions(agent.store)) == 1


def test_an_end_that_missed_the_journal_is_told_again(bpf, slurm):
    agent = slurm.agent(config=FAST + LOGINS)
    log_in(slurm, f"{ALICES}/session-4.scope", f"{AS_ALICE} id")
    await_session(agent.store, "4", is_whole)
    assert agent.stop() == 0
    shutil.copytree(agent.store.path / "state", slurm.directory / "other" / "state")
    await_session(slurm.agent(config=FAST + LOGINS, data="other").store, "4", is_whole)
