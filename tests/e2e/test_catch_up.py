"""Jobs that end, and that Slurm forgets, while the agent is down."""

import signal

import pytest

import harness
from conftest import need_programs
from slurm_daemons import ACCOUNTING_PROGRAMS, add_accounting, start_controller, stop_controller
from slurm_tools import QUICK, QUICK_REQUEUE, queue_states, wait_script, wait_state, wrap

pytestmark = pytest.mark.slow

FORGETFUL = "MinJobAge=2\n" + QUICK_REQUEUE
WITH_LOG = FORGETFUL + "JobCompType=jobcomp/filetxt\nJobCompLoc=@DIR@/state/jobcomp\n"
UNTIL_TOLD = "while [ ! -e go ]; do sleep 0.1; done; exit 3"


def miss_two_ends(cluster, name):
    """One job is running when the agent is killed, and another comes and goes before it is back."""
    agent = cluster.agent(config=QUICK)
    known = wrap(cluster, UNTIL_TOLD)
    wait_state(agent.store, known, "running")
    agent.stop(signal.SIGKILL)
    cluster.user("touch", "go")
    unseen = wrap(cluster, "exit 5", "--job-name", name, "--mem=150M")
    harness.wait_for(lambda: not queue_states(cluster), "Slurm to forget both jobs")
    return cluster.agent(config=QUICK), known, unseen


def test_sacct_fills_in_what_was_missed(start_slurm):
    need_programs(*ACCOUNTING_PROGRAMS)
    cluster = start_slurm(conf=FORGETFUL)
    add_accounting(cluster)
    name = "a|b\n7|0|root"
    agent, known, unseen = miss_two_ends(cluster, name)
    assert wait_state(agent.store, known, "failed")["exit_code"] == 3
    assert UNTIL_TOLD.encode() in wait_script(agent.store, known)
    shown = wait_state(agent.store, unseen, "failed")
    assert (shown["user"], shown["name"], shown["exit_code"], shown["nodes"]) == ("alice", name, 5, ["node1"])
    assert shown["requested"]["memory_bytes"] == 150 << 20
    assert len(agent.store.ask("jobs")) == 2


def test_sacct_gives_each_attempt_of_a_job_that_lost_its_node(start_slurm):
    need_programs(*ACCOUNTING_PROGRAMS)
    cluster = start_slurm(nodes=2, conf=FORGETFUL)
    add_accounting(cluster)
    agent = cluster.agent(config=QUICK)
    job = wrap(cluster, 'test "$SLURM_RESTART_COUNT" && exit 4; touch began; sleep 600')
    node = wait_state(agent.store, job, "running")["nodes"][0]
    harness.wait_for((cluster.home / "began").exists, "the script to begin")
    agent.stop(signal.SIGKILL)
    cluster.root("scontrol", "update", f"node={node}", "state=down", "reason=test")
    harness.wait_for(lambda: not queue_states(cluster), "Slurm to rerun and forget the job")

    store = cluster.agent(config=QUICK).store
    assert wait_state(store, job, "failed")["attempt"] == 1
    assert wait_state(store, job, "node_failure", "--attempt", "0")["nodes"] == [node]
    assert b"exit 4" in wait_script(store, job)


def test_a_restart_of_the_controller_loses_no_job(slurm):
    store = slurm.agent(config=QUICK).store
    job = wrap(slurm, UNTIL_TOLD)
    wait_state(store, job, "running")
    stop_controller(slurm)
    slurm.user("touch", "go")
    start_controller(slurm)
    assert wait_state(store, job, "failed")["exit_code"] == 3
    assert wait_script(store, wrap(slurm, "true", "--hold"))


def test_the_completion_log_fills_in_what_was_missed_but_names_no_owner(start_slurm):
    agent, known, unseen = miss_two_ends(start_slurm(conf=WITH_LOG), "with JobState=COMPLETED Partition=x")
    shown = wait_state(agent.store, known, "failed")
    assert (shown["exit_code"], shown["user"]) == (3, "alice")
    shown = wait_state(agent.store, unseen, "failed")
    assert (shown["exit_code"], shown["name"]) == (5, "with JobState=COMPLETED Partition=x")
    assert (shown["uid"], shown["user"]) == (None, None)


def forged_lines():
    """Ends the job's own line, and begins lines for jobs 1 and 99 as bob's. Slurm finishes the last."""
    now = harness.run("date", "+%FT%T").stdout.strip()
    rest = (f" JobState=COMPLETED Partition=batch TimeLimit=1 StartTime={now} EndTime={now} NodeList=node1"
            " NodeCnt=1 ProcCnt=1 WorkDir=/ ReservationName= Tres= Account= QOS= WcKey= Cluster=test"
            f" SubmitTime={now} EligibleTime={now} DerivedExitCode=0:0 ExitCode=0:0 \n")
    return f"x{rest}" + "\n".join(f"JobId={job} UserId=bob(77) GroupId=bob(77) Name=x" for job in (1, 99))


def test_lines_in_a_jobs_name_give_nobody_a_job(start_slurm):
    agent, known, _ = miss_two_ends(start_slurm(conf=WITH_LOG), forged_lines())
    assert known == "1"
    shown = agent.store.wait(known, lambda shown: "end-missed" in str(shown["gaps"]), "to be given up")
    assert (shown["user"], shown["state"]) == ("alice", "unknown")
    assert agent.store.ask("show", "99")["uid"] is None
    assert agent.store.ask("jobs", "--user", "77") == agent.store.ask("jobs", "--user", "bob") == []


def test_with_no_history_the_loss_is_recorded(start_slurm):
    agent, known, _ = miss_two_ends(start_slurm(conf=FORGETFUL), "gone")
    shown = agent.store.wait(known, lambda shown: "end-missed" in str(shown["gaps"]), "to be given up")
    assert (shown["state"], shown["user"]) == ("unknown", "alice")
    assert "may be missing: Slurm keeps no history" in agent.log


def test_the_log_says_how_a_requeued_attempt_ended(start_slurm):
    cluster = start_slurm(conf=WITH_LOG)
    store = cluster.agent(config=QUICK).store
    job = wrap(cluster, "sleep 600")
    wait_state(store, job, "running")
    cluster.root("scontrol", "update", "node=node1", "state=down", "reason=test")
    assert wait_state(store, job, "node_failure", "--attempt", "0")["user"] == "alice"
