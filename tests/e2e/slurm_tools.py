"""What the tests of submissions and of job state share."""

import time

import harness

QUICK = "[slurm]\npoll_interval = 200ms\n"

# A requeued job waits until its old credential has expired, by default for two minutes.
QUICK_REQUEUE = "AuthInfo=socket=@DIR@/run/munge.sock,cred_expire=5\n"


def wrap(cluster, command, *options):
    return cluster.user("sbatch", "--parsable", *options, "--wrap", command).stdout.strip()


def wait_state(store, job, state, *arguments):
    """Waits for the scheduler's own word: the spool or a node can suggest a state before it speaks."""
    return store.wait(job, lambda shown: shown["state"] == state and shown["scheduler_state"],
                      f"to be {state}", *arguments)


def wait_script(store, job, *arguments):
    def script():
        return store.cli("script", job, *arguments, check=False, text=False).stdout
    return harness.wait_for(script, f"the script of job {job}")


def queue_states(cluster):
    lines = cluster.root("squeue", "--noheader", "--states=all", "--format=%A %T").stdout.splitlines()
    return dict(line.split() for line in lines)


def requeue(cluster, job):
    """Requeues a running job, and lets it start again at once."""
    cluster.root("scontrol", "requeue", job)
    harness.wait_for(lambda: queue_states(cluster)[job] == "PENDING", "the requeue")
    # A daemon of the first attempt that is still tidying up would take the next one's files and cgroups.
    daemons = ["pgrep", "-f", rf"^slurmstepd: \[{job}\."]
    harness.wait_for(lambda: not cluster.root(*daemons, check=False).stdout, "the first attempt to leave")
    # slurmd refuses a credential from the very second in which it revoked the first attempt's.
    revoked = int(time.time())
    harness.wait_for(lambda: time.time() > revoked + 1.1, "the next second")
    cluster.root("scontrol", "update", f"job={job}", "starttime=now")
