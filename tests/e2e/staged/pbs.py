"""The spools and logs of Torque and OpenPBS, as their sources write them."""

import struct
import time
from pathlib import Path
from xml.sax.saxutils import escape

from daemon import HOST, UID, UNIFIED, Daemon, append, make_cgroup, remove_cgroup, write


class Pbs(Daemon):
    """What Torque and OpenPBS share."""

    server = "head.example.org"
    days_ahead = 0

    def full_id(self, job):
        return f"{job.id}.{self.server}"

    def log(self, kind, full_id, text):
        day = time.strftime("%Y%m%d", time.localtime(time.time() + 86400 * self.days_ahead))
        line = f"{time.strftime('%m/%d/%Y %H:%M:%S')};{kind};{full_id};{text}"
        append(self.root / "server_priv/accounting" / day, line)

    def turn_log(self):
        self.days_ahead += 1

    def describe(self, job, own, resources):
        times = " ".join(f"{name}={job.submitted}" for name in ("ctime", "qtime", "etime"))
        start = f" start={job.started} {own}" if job.started else ""
        asked = {"mem": f"{job.memory_mib}mb", "nodect": 1, **resources, "walltime": job.clock_limit}
        listed = " ".join(f"Resource_List.{name}={value}" for name, value in asked.items())
        return f"jobname={job.name} queue=batch {times}{start} {listed}"

    def outcome(self, job, status):
        used = "cput=00:00:01", "mem=2048kb", "vmem=4096kb", "walltime=00:00:01"
        resources = " ".join(f"resources_used.{item}" for item in used)
        return f"session=7 end={int(time.time())} Exit_status={status} {resources}"

    def note_stop(self, job):
        if job.fate == "deleted":
            self.log("D", self.full_id(job), "requestor=alice@head")


class Torque(Pbs):
    subdirectories = True

    def __init__(self, root, home):
        super().__init__(root, home)
        (root / "server_priv/jobs").mkdir(parents=True)
        (root / "server_name").write_text(f"{self.server}\n")

    def use_subdirectories(self, value):
        self.subdirectories = value

    def path(self, job, stem, suffix):
        folder = str(job.number % 10) if self.subdirectories else ""
        return self.root / "server_priv/jobs" / folder / f"{stem}.{self.server}{suffix}"

    def job_file(self, job):
        variables = ",".join(
            f"{name}={value}" for name, value in {"PBS_O_QUEUE": "batch", **job.variables}.items()
        )
        attributes = {
            "Job_Name": job.name,
            "job_state": "Q",
            "ctime": job.submitted,
            "Error_Path": f"head:{self.home}/{job.name}.e{job.number}",
            "Output_Path": f"head:{self.home}/{job.name}.o{job.number}",
            "Variable_List": variables,
            "euser": "alice",
            "init_work_dir": self.home,
            **({"job_array_request": f"1-{job.tasks}"} if job.tasks else {}),
        }
        asked = {"nodes": f"1:ppn={job.cpus}", "mem": f"{job.memory_mib}mb", "walltime": job.clock_limit}

        def elements(values):
            return "".join(
                f'<{name} flags="1">{escape(str(value))}</{name}>\n' for name, value in values.items()
            )

        return (
            f'<?xml version="1.0"?>\n<job>\n<jobid>{self.full_id(job)}</jobid>\n<attributes>\n'
            f"{elements(attributes)}<Resource_List>\n{elements(asked)}</Resource_List>\n"
            "</attributes>\n</job>\n"
        )

    def enqueue(self, job):
        stem = f"{job.number}[]" if job.tasks else job.number
        job.files.append(write(self.path(job, stem, ".SC"), job.script))
        job.files.append(write(self.path(job, stem, ".TA" if job.tasks else ".JB"), self.job_file(job)))

    def enqueue_task(self, job):
        if job.index is not None:
            job.files.append(write(self.path(job, f"{job.number}-{job.index}", ".JB"), self.job_file(job)))
        self.log("Q", self.full_id(job), "queue=batch")

    def text(self, job):
        own = f"owner=alice@head exec_host={HOST}/0-{job.cpus - 1}"
        return "user=alice group=alice " + self.describe(job, own, {"nodes": f"1:ppn={job.cpus}"})

    def dispatch(self, job):
        job.files.append(write(self.root / f"mom_priv/jobs/{self.full_id(job)}.SC", job.script, UID))
        self.log("S", self.full_id(job), self.text(job))
        return [job.files[-1]], {"PBS_ARRAYID": str(job.index)}

    def cgroup_of(self, job):
        return f"torque/{self.full_id(job)}"

    def note_end(self, job, status):
        if job.fate == "rerun":
            self.log("R", self.full_id(job), "")
        else:
            outcome = self.outcome(job, status if status >= 0 else 256 - status)
            self.log("E", self.full_id(job), f"{self.text(job)} {outcome}")


class OpenPbs(Pbs):
    def __init__(self, root, home):
        super().__init__(root, home)
        (root / "mom_priv/jobs").mkdir(parents=True)
        make_cgroup("pbs_jobs.service")
        roles = "PBS_START_SERVER=1\nPBS_START_MOM=1\n"
        (root / "pbs.conf").write_text(f"PBS_SERVER={self.server}\n{roles}PBS_HOME={root}\n")

    def disable_hook(self):
        remove_cgroup("pbs_jobs.service")

    def text(self, job):
        own = f"exec_host={HOST}/0*{job.cpus} exec_vnode=({HOST}:ncpus={job.cpus})"
        resources = {"ncpus": job.cpus, "select": f"1:ncpus={job.cpus}:mem={job.memory_mib}mb"}
        return "user=alice group=alice project=_pbs_project_default " + self.describe(job, own, resources)

    def enqueue(self, job):
        self.log("Q", f"{job.number}{'[]' if job.tasks else ''}.{self.server}", self.text(job))

    def job_file(self, job):
        """Fixed fields, then a struct svrattrl for each attribute."""

        def attribute(name, value):
            name, value = name.encode() + b"\0", value.encode() + b"\0\0"
            return (
                struct.pack("72x5i4x", 96 + len(name) + len(value), len(name), 0, len(value), 1)
                + name
                + value
            )

        special = {ord(letter): "\\" + letter for letter in "\"',\\"}
        variables = {"PBS_O_QUEUE": "batch", **job.variables}
        listed = ",".join(f"{name}={value}".translate(special) for name, value in variables.items())
        attributes = (
            attribute("Job_Name", job.name) + attribute("Variable_List", listed) + attribute("euser", "alice")
        )
        return struct.pack("24x1500s", self.full_id(job).encode()) + attributes + struct.pack("72xi20x", -711)

    def dispatch(self, job):
        stem = self.root / "mom_priv/jobs" / self.full_id(job)
        job.files += [
            write(Path(f"{stem}.JB"), self.job_file(job)),
            write(Path(f"{stem}.SC"), job.script, UID),
        ]
        self.log("S", self.full_id(job), self.text(job))
        return [job.files[-1]], {"PBS_ARRAY_INDEX": str(job.index)}

    def cgroup_of(self, job):
        if UNIFIED:
            return f"pbs_jobs.service/jobs/{job.number}.{(job.index or 0) + 1}/1"
        return f"pbs_jobs.service/jobid/{self.full_id(job)}"

    def note_end(self, job, status):
        status = -11 if job.fate == "rerun" else status if status >= 0 else 256 - status
        text = f"{self.text(job)} {self.outcome(job, status)} run_count={job.runs}"
        self.log("R" if job.fate == "rerun" else "E", self.full_id(job), text)
