"""LSF's job files and lsb.acct, as its manuals and its open relatives have them."""

import os
import time

from daemon import HOST, UID, UNIFIED, Daemon, append, write


class Lsf(Daemon):
    def __init__(self, root, home):
        super().__init__(root, home)
        self.logs = root / "work/lsftest/logdir"
        (self.logs / "info").mkdir(parents=True)
        (self.logs / "lsb.acct").touch()
        (root / "lsf.cluster.lsftest").touch()
        (root / "lsf.conf").write_text(f'LSB_SHAREDIR={root}/work\nLSF_MASTER_LIST="spare {HOST}"\n')

    def turn_log(self):
        for number in range(len(list(self.logs.glob("lsb.acct.*"))), 0, -1):
            (self.logs / f"lsb.acct.{number}").rename(self.logs / f"lsb.acct.{number + 1}")
        (self.logs / "lsb.acct").rename(self.logs / "lsb.acct.1")
        (self.logs / "lsb.acct").touch()

    def job_file(self, job):
        exports = "".join(f"{name}='{value}'; export {name}\n" for name, value in job.variables.items())
        start = f"#! /bin/sh\n\n{exports}$LSB_TRAPSIGS\n# LSBATCH: User input\n( cat <<_USER_\\SCRIPT_\n"
        end = (
            "\n_USER_SCRIPT_\n) > $LSB_JOBFILENAME.shell\n"
            "chmod u+x $LSB_JOBFILENAME.shell\n$LSB_JOBFILENAME.shell\n"
            "\nExitStat=$?\nwait\n# LSBATCH: End user input\nexit $ExitStat\n# LSBATCH: edata\n"
        )
        return start.encode() + job.script + end.encode() + b"\0\1"

    def enqueue(self, job):
        """Odd jobs go where MAX_INFO_DIRS would put them."""
        folder = "1" if job.number % 2 else ""
        job.files.append(
            write(self.logs / "info" / folder / f"{job.submitted}.{job.number}", self.job_file(job))
        )

    def dispatch(self, job):
        copy = write(self.home / f"{job.submitted}.{job.number}.{job.index}", self.job_file(job), UID)
        return [copy], {"LSB_JOBFILENAME": str(copy), "LSB_JOBINDEX": str(job.index or 0)}

    def cgroup_of(self, job):
        return f"lsf/lsftest/job.{job.id}.{os.getpid()}.{job.started}" + ("/leaf" if UNIFIED else "")

    def note_end(self, job, status):
        name = job.name if job.index is None else f"{job.name}[{job.index}]"
        info = {"deleted": 14, "rerun": 10}.get(job.fate, 0)
        request = f"rusage[mem={job.memory_mib}.00]"
        fields = [
            *(
                "JOB_FINISH",
                "10.1",
                int(time.time()),
                job.number,
                UID,
                33554434,
                job.cpus,
                job.submitted,
                0,
                0,
            ),
            *(job.started, "alice", "normal", request, "", "", HOST, str(self.home), "", "%J.out", ""),
            *(f"{job.submitted}.{job.number}", 0, 1, HOST, 32 if status else 64, 60.0, name, 'echo "a b"'),
            *(0.5, 0.25, *[0] * 17, "", "default", status << 8 if status >= 0 else -status, job.cpus, "", ""),
            *(job.index or 0, 2048, 0, "", "", "", "", 0, "", info, "", -1, "/alice", "", "", "", -1, "", ""),
            *(
                1040,
                "",
                0,
                0,
                job.seconds,
                0,
                2048,
                f"select[type == local] order[r15s:pg] {request} ",
                "",
                -1,
            ),
        ]
        words = (
            '"{}"'.format(item.replace('"', '""')) if isinstance(item, str) else str(item) for item in fields
        )
        append(self.logs / "lsb.acct", " ".join(words))
