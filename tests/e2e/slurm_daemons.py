"""Stops and starts a test cluster's controller, and gives it slurmdbd. The soak uses it too."""

import signal

import harness

ACCOUNTING_PROGRAMS = ("slurmdbd", "mariadbd")
SLURMDBD_CONF = """AuthInfo=socket={directory}/run/munge.sock
DbdHost=localhost
SlurmUser=slurm
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
PidFile={directory}/state/slurmdbd.pid
"""


def start_daemon(cluster, *command):
    """It lives in the cluster's private network, and ends with the cluster."""
    cluster.root("sh", "-c", 'log=$1; shift; "$@" >>"$log" 2>&1 &', "sh",
                 cluster.directory / "log" / f"{command[0]}.log", *command)


def await_command(cluster, *command):
    harness.wait_for(lambda: cluster.root(*command, check=False).returncode == 0, " ".join(command))


def stop_controller(cluster, how=signal.SIGTERM):
    cluster.root("kill", f"-{how.value}", (cluster.directory / "state" / "slurmctld.pid").read_text().strip())
    harness.wait_for(lambda: cluster.root("pgrep", "-x", "-r", "RSD", "slurmctld", check=False).returncode,
                     "slurmctld to exit")


def start_controller(cluster):
    start_daemon(cluster, "slurmctld", "-D")
    await_command(cluster, "squeue")


def add_accounting(cluster):
    directory = cluster.directory
    (directory / "db").mkdir()
    start_daemon(cluster, "mariadbd", "--no-defaults", "--user=root", f"--datadir={directory}/db",
                 f"--socket={directory}/run/db.sock", "--bind-address=127.0.0.1", "--skip-grant-tables",
                 "--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0")
    harness.wait_for((directory / "run" / "db.sock").exists, "the database")
    (directory / "etc" / "slurmdbd.conf").write_text(SLURMDBD_CONF.format(directory=directory))
    cluster.root("chown", "slurm:", directory / "etc" / "slurmdbd.conf")
    (directory / "etc" / "slurmdbd.conf").chmod(0o600)
    stop_controller(cluster)
    with (directory / "etc" / "slurm.conf").open("a") as conf:
        conf.write("AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageHost=127.0.0.1\n"
                   f"AccountingStoragePass={directory}/run/munge.sock\n")
    start_daemon(cluster, "slurmdbd", "-D")
    await_command(cluster, "sacctmgr", "list", "cluster")
    start_controller(cluster)
