"""Records of a made-up centre: who submits what, and when. The same seed gives the same jobs."""

import random
from collections import namedtuple

from stays import GIB, HOUR, MOUNTS, SECOND, Job, stay_records

DAY = 24 * HOUR
NODES = [f"n{number:03}" for number in range(1, 97)]
CORES = 64
FIRST_UID = 5000

# `share` is of the CPUs that it keeps busy. `uses` is Python's packages, or else libraries.
Code = namedtuple("Code", "name field versions program sizes hours share uses gpus", defaults=[0])
MPI = ["libmpi.so.40", "libopenblas.so.0"]
FFT = [*MPI, "libfftw3.so.3"]
NETCDF = [*MPI, "libnetcdf.so.19", "libhdf5.so.310"]
CODES = [
    Code("VASP", "mat", ["6.3.2", "6.4.3"], "vasp_std", [64, 128, 256], 9, 0.97, [*FFT, "libscalapack.so.2"]),
    Code("QuantumESPRESSO", "mat", ["7.2", "7.3.1"], "pw.x", [32, 64, 128], 6, 0.93, FFT),
    Code("LAMMPS", "mat", ["2Aug2023", "29Aug2024"], "lmp", [16, 64, 128], 7, 0.96, FFT),
    Code("GROMACS", "chem", ["2023.3", "2024.1", "2024.4"], "gmx_mpi", [64, 128], 14, 0.98, FFT),
    Code("CP2K", "chem", ["2023.1", "2024.2"], "cp2k.popt", [64, 128], 8, 0.9, [*FFT, "libxc.so.15"]),
    Code("ORCA", "chem", ["5.0.4", "6.0.1"], "orca", [8, 16, 32], 5, 0.7, MPI),
    Code("OpenFOAM", "cfd", ["v2312", "v2406"], "simpleFoam", [32, 128, 256], 6, 0.92, MPI),
    Code("WRF", "clim", ["4.5.1"], "wrf.exe", [128, 256], 8, 0.88, NETCDF),
    Code("BLAST+", "bio", ["2.14.1", "2.16.0"], "blastp", [4, 16], 2, 0.6, ["libz.so.1"]),
    Code("SAMtools", "bio", ["1.18", "1.21"], "samtools", [1, 8], 0.4, 0.2, ["libhts.so.3", "libz.so.1"]),
    Code(
        "Python", "ml", ["3.11.5", "3.12.3"], "python", [8, 16], 4, 0.35, ["torch/2.3.1", "numpy/1.26.4"], 2
    ),
    Code("Python", "bio", ["3.11.5"], "python", [1, 4, 32], 1, 0.1, ["pandas/2.2.2", "numpy/1.25.1"]),
    Code("Python", "clim", ["3.12.3"], "python", [1, 8], 1, 0.8, ["xarray/2024.5.0", "scipy/1.13.1"]),
    Code(None, "cfd", [None], "solver", [64, 192], 5, 0.85, NETCDF),
    Code(None, "astro", [None], "nbody", [16, 64, 256], 9, 0.94, [*FFT, "libgsl.so.27"]),
]
FIELDS = sorted({code.field for code in CODES})
NAMES = {
    "mat": ["relax", "bands", "phonons", "neb"],
    "chem": ["equilibrate", "production", "optimise"],
    "cfd": ["wing-les", "channel", "mesh-study"],
    "clim": ["downscale", "ensemble", "regrid"],
    "bio": ["align", "annotate", "sort-reads"],
    "ml": ["train", "finetune", "sweep"],
    "astro": ["halo", "merger"],
}
ENDINGS = {
    "completed": 82,
    "failed": 8,
    "timeout": 3,
    "out_of_memory": 3,
    "cancelled": 3.6,
    "node_failure": 0.4,
}
USERS = [(FIRST_UID + number, FIELDS[number % len(FIELDS)]) for number in range(42)]


def user_name(uid, field):
    return f"{field}{uid - FIRST_UID + 1:02}"


def draw_job(draw, number, submitted_us, age, now_us):
    """`age` goes from 1 for the first job to 0 for the last, and makes new versions take over."""
    [(uid, field)] = draw.choices(USERS, [1 / (4 + place) for place in range(len(USERS))])
    code = draw.choice([code for code in CODES if code.field == field])
    version = code.versions[int(min(max(draw.gauss(1 - age, 0.3), 0), 0.99) * len(code.versions))]
    cpus = draw.choice(code.sizes)
    [state] = draw.choices(list(ENDINGS), list(ENDINGS.values()))
    hours = min(code.hours * draw.lognormvariate(-0.3, 0.7), 47) * (0.1 if state == "failed" else 1)
    limit_us = next(limit for limit in (1, 4, 12, 24, 48) if limit > hours) * HOUR
    started_us = submitted_us + int(draw.random() ** 4 * 4 * 3600 + 1) * SECOND
    ended_us = started_us + (limit_us if state == "timeout" else int(hours * 3600 + 5) * SECOND)
    if ended_us > now_us:
        state, ended_us = "running" if started_us < now_us else "pending", None
    count = -(-cpus // CORES)
    first = draw.randrange(len(NODES) - count)
    return Job(
        id=str(410000 + number),
        user=user_name(uid, field),
        uid=uid,
        account=f"{field}-proj",
        name=draw.choice(NAMES[field]),
        code=code,
        version=version,
        state=state,
        cpus=cpus,
        nodes=NODES[first:][:count],
        submitted_us=submitted_us,
        started_us=started_us,
        ended_us=ended_us,
        limit_us=limit_us,
        now_us=now_us,
        detailed=now_us - submitted_us < DAY,
    )


def scheduler_records(job):
    head = {"cluster": "kestrel", "job": job.id}
    script = (
        f"#!/bin/bash\n#SBATCH --job-name={job.name}\n#SBATCH --account={job.account}\n"
        f"#SBATCH --nodes={len(job.nodes)}\n#SBATCH --ntasks={job.cpus}\n"
        f"#SBATCH --time={job.limit_us // HOUR}:00:00\n\nmodule load {' '.join(job.modules)}\n"
        f"cd {job.directory}\ncp ~/inputs/{job.name}.in .\nsrun {job.code.program} {job.name}.in\n"
        "tar czf results.tar.gz output\n"
    )
    environment = [
        f"HOME=/home/{job.user}",
        f"USER={job.user}",
        "PATH=/usr/local/bin:/usr/bin",
        "LANG=C.UTF-8",
    ]
    yield {
        **head,
        "kind": "submission",
        "time_us": job.submitted_us,
        "script": script,
        "environment": environment,
    }
    state = {
        **head,
        "kind": "job_state",
        "time_us": job.until_us,
        "scheduler": "slurm",
        "source": "queue",
        "attempt": 0,
        "submission_job": job.id,
        "name": job.name,
        "user": job.user,
        "uid": job.uid,
        "account": job.account,
        "partition": "gpu" if job.code.gpus else "main" if job.cpus >= CORES else "shared",
        "qos": "normal",
        "state": job.state,
        "submitted_us": job.submitted_us,
        "node_count": len(job.nodes),
        "cpus": job.cpus,
        "memory_bytes": job.cpus * 2 * GIB,
        "gpus": job.code.gpus * len(job.nodes),
        "time_limit_us": job.limit_us,
        "command": ["sbatch", "run.sh"],
        "directory": job.directory,
        "stdout_path": f"{job.directory}/slurm-{job.id}.out",
    }
    if job.state != "pending":
        state.update(started_us=job.started_us, nodes=job.nodes)
    if job.ended_us:
        state.update(ended_us=job.ended_us, exit_code={"failed": 139, "out_of_memory": 137}.get(job.state, 0))
    yield state


def trouble_on(path, number):
    """/scratch is slow under the sweep on most nodes, and one node has lost /home."""
    if path == "/scratch" and number % 5:
        latency_us = 300000 + 9000 * number
        return {"state": "slow", "latency_us": latency_us, "worst_latency_us": 2 * latency_us}
    if path == "/home" and number == 40:
        return {"state": "hung", "latency_us": 200 * SECOND, "worst_latency_us": 200 * SECOND}
    return None


def health_records(now_us):
    for number, node in enumerate(NODES):
        for path, storage in MOUNTS.items():
            head = {
                "kind": "mount_health",
                "cluster": "kestrel",
                "node": node,
                "path": path,
                "storage": storage,
                "device": f"{storage}:{path}",
                "automounted": False,
                "probes": 100,
            }
            trouble = trouble_on(path, number)
            turn_us = now_us - (200 + number) * SECOND if trouble else now_us
            fine = {"state": "ok", "latency_us": 900 + 7 * number, "worst_latency_us": 4000}
            yield {**head, **fine, "since_us": now_us - DAY, "time_us": turn_us}
            if trouble:
                yield {**head, **trouble, "since_us": turn_us, "time_us": now_us}


def staged_jobs(first_number, now_us):
    """One that trained on GPUs of two nodes. Then a sweep that reads one file, and a job that lists many."""

    def job(number, program, **facts):
        drawn = vars(draw_job(random.Random(number), first_number + number, now_us - HOUR, 0, now_us))
        code = next(code for code in CODES if code.program == program)
        uid = next(uid for uid, field in USERS if field == code.field)
        owner = {"uid": uid, "user": user_name(uid, code.field), "account": f"{code.field}-proj"}
        start = {"state": "running", "started_us": now_us - (330 - number) * SECOND, "ended_us": None}
        size = {"cpus": 16, "nodes": [NODES[number]], "limit_us": 4 * HOUR}
        return Job(**{**drawn, **owner, **start, **size, "code": code, "version": code.versions[-1], **facts})

    past = {"submitted_us": now_us - 4 * HOUR, "started_us": now_us - 3 * HOUR, "ended_us": now_us - HOUR}
    yield job(0, "python", name="train", state="completed", cpus=32, nodes=NODES[-2:], **past)
    for number in range(1, 13):
        yield job(number, "blastp", name="sweep", bytes_per_second=(700 + 20 * number) << 20)
    yield job(13, "simpleFoam", name="clean-up", calls_per_second=4200)


def job_records(job):
    yield from scheduler_records(job)
    for node in job.nodes if job.state != "pending" else ():
        yield from stay_records(job, node)


def centre_records(now_us, count=4000, days=120):
    draw = random.Random(1)
    weights = [
        (0.4 if day % 7 in (3, 4) else 1) * (1 + day / days) * draw.uniform(0.7, 1.3) for day in range(days)
    ]
    start_us = now_us - days * DAY
    chosen = draw.choices(range(days), weights, k=count)
    for number, offset_us in enumerate(sorted(day * DAY + draw.randrange(86400) * SECOND for day in chosen)):
        yield from job_records(draw_job(draw, number, start_us + offset_us, 1 - number / count, now_us))
    for job in staged_jobs(count, now_us):
        yield from job_records(job)
    yield from health_records(now_us)
