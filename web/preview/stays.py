"""What the nodes of a made-up centre record of one job. A `detailed` job has processes, files and samples."""

import math
import random
import uuid
from types import SimpleNamespace

SECOND = 1_000_000
HOUR = 3600 * SECOND
GIB = 1 << 30
MOUNTS = {"/scratch": "lustre", "/home": "nfs", "/apps": "nfs"}
SIGNALS = {"failed": 11, "out_of_memory": 9, "timeout": 15, "cancelled": 15}


class Job(SimpleNamespace):
    bytes_per_second = calls_per_second = None

    def __init__(self, **facts):
        super().__init__(**facts)
        code, version = self.code, f"{self.version}-foss-2024a"
        self.until_us = self.ended_us or self.now_us
        self.directory = f"/scratch/{self.user}/{self.name}"
        self.modules = ["OpenMPI/5.0.3", *([f"{code.name}/{version}"] if code.name else [])]
        tree = f"/apps/software/{code.name}/{version}/bin" if code.name else f"/home/{self.user}/src/build"
        self.program = f"{tree}/{code.program}"


class Stay:
    def __init__(self, job, node):
        self.job, self.draw = job, random.Random(f"{job.id} {node}")
        self.place, self.cpus = job.nodes.index(node), job.cpus // len(job.nodes)
        self.span_us = job.until_us - job.started_us
        self.cores = self.cpus * job.code.share * self.draw.uniform(0.9, 1)
        if int(job.id) % 11 == 5 and self.place > 0:
            self.cores = 0.001  # only the first node has work
        self.cpu_us = int(self.cores * self.span_us)
        self.limit = self.cpus * 2 * GIB
        self.peak = int(self.limit * (1 if job.state == "out_of_memory" else self.draw.uniform(0.3, 0.7)))
        rate = self.draw.lognormvariate(16 if job.code.field == "bio" else 14, 1)
        rate = job.bytes_per_second or rate
        self.read, self.written = (int(rate * share * self.span_us / SECOND) for share in (1, 0.4))
        self.head = {"cluster": "kestrel", "job": job.id, "node": node, "first_seen_us": job.started_us}

    def record(self, kind, **fields):
        known = {name: value for name, value in fields.items() if value is not None}
        return {**self.head, "kind": kind, "time_us": self.job.until_us, **known}


def totals(stay):
    job, python = stay.job, stay.job.code.program == "python"
    usage = {"run": 1, "cpu_us": stay.cpu_us, "all_read_bytes": stay.read, "all_write_bytes": stay.written}
    yield stay.record(
        "node_totals",
        **usage,
        scheduler="slurm",
        uid=job.uid,
        kernel="5.14.0-427.el9.x86_64",
        capture="bpf",
        processor="AMD EPYC 9334 32-Core Processor",
        processes=len(list(processes(stay))),
        unattributed_cpu_us=0,
        peak_memory_bytes=stay.peak,
        memory_limit_bytes=stay.limit,
        read_bytes=stay.read,
        write_bytes=stay.written,
        oom_kills=int(job.state == "out_of_memory"),
        ended_us=job.ended_us,
    )
    yield stay.record(
        "executable",
        **usage,
        path=job.program,
        runs=stay.cpus,
        failures=int(job.state in SIGNALS),
        peak_memory_bytes=stay.peak // stay.cpus,
    )
    libraries = [f"/apps/lib/{name}" for name in (["libpython3.so"] if python else job.code.uses)]
    yield stay.record("uses", run=1, path=job.program, modules=job.modules, libraries=libraries)
    for name, version in (each.split("/") for each in job.code.uses if python):
        yield stay.record("package", executable=job.program, language="python", name=name, version=version)
    for tool in ("bash", "cp", "srun", "tar") if job.detailed and stay.place == 0 else ():
        yield stay.record(
            "executable",
            run=1,
            path=f"/usr/bin/{tool}",
            runs=1,
            failures=0,
            cpu_us=stay.draw.randrange(SECOND),
            peak_memory_bytes=5 << 20,
        )
    for number in range(job.code.gpus):
        yield stay.record(
            "gpu",
            run=1,
            uuid=gpu_uuid(stay, number),
            model="NVIDIA A100-SXM4-80GB",
            allocated=True,
            measured_us=stay.span_us,
            busy_us=int(stay.span_us * gpu_share(job, number)),
            peak_memory_bytes=31 * GIB,
            capacity_bytes=80 * GIB,
        )


def gpu_uuid(stay, number):
    return f"GPU-{uuid.uuid5(uuid.NAMESPACE_DNS, stay.head['node'] + str(number))}"


def gpu_share(job, number):
    return 0 if number and int(job.id) % 3 == 0 else 0.8


def processes(stay):
    job = stay.job

    def process(number, path, words, since_us, until_us, step="batch", parent=1, signal=None, code=0, **more):
        ending = (
            {"outcome": "killed", "signal": signal} if signal else {"outcome": "exited", "exit_code": code}
        )
        return stay.record(
            "process",
            number=number,
            parent_number=parent,
            pid=88000 + number,
            uid=job.uid,
            step=step,
            executable=path,
            arguments=[path.rpartition("/")[2], *words],
            directory=job.directory,
            started_us=since_us,
            ended_us=until_us,
            **(ending if until_us else {"outcome": "running"}),
            **{"cpu_us": 9000, "peak_memory_bytes": 5 << 20, **more},
        )

    signal, launch_us = SIGNALS.get(job.state), job.started_us + stay.span_us // 40
    code = 128 + signal if signal else 0
    end_us = job.ended_us and job.ended_us - (0 if signal else stay.span_us // 20)
    if stay.place == 0:
        yield process(1, "/usr/bin/bash", ["run.sh"], job.started_us, job.ended_us, parent=None, code=code)
        yield process(
            2, "/usr/bin/cp", [f"/home/{job.user}/inputs/{job.name}.in", "."], job.started_us, launch_us
        )
        yield process(3, "/usr/bin/srun", [job.code.program, f"{job.name}.in"], launch_us, end_us, code=code)
        if job.state == "completed":
            yield process(4, "/usr/bin/tar", ["czf", "results.tar.gz", "output"], end_us, job.ended_us)
    killer = {11: "kernel", 9: "out_of_memory", 15: "scheduler"}.get(signal)
    for rank in range(min(stay.cpus, 4)):
        yield process(
            10 + rank,
            job.program,
            [f"{job.name}.in"],
            launch_us,
            end_us,
            "0",
            None,
            signal,
            killer=killer,
            cpu_us=stay.cpu_us // stay.cpus,
            peak_memory_bytes=stay.peak // stay.cpus,
        )


def files(stay):
    job = stay.job
    shared = (
        "/scratch/reference/uniref90.fasta" if job.code.field == "bio" else f"{job.directory}/restart.dat"
    )
    uses = [
        ("/scratch", shared, stay.read, 0),
        ("/scratch", f"{job.directory}/output/part{stay.place}.dat", 0, stay.written),
        ("/home", f"/home/{job.user}/inputs/{job.name}.in", 48213, 0),
        ("/apps", "/apps/share/tables.dat", 21 << 20, 0),
    ]

    def calls(read, written):
        return {
            "run": 1,
            "read_bytes": read,
            "write_bytes": written,
            "reads": read >> 18,
            "writes": written >> 20,
            "opens": stay.cpus,
            "metadata_calls": 40 * stay.cpus,
            "estimated": int(job.id) % 7 == 0,
        }

    for number, (mount, path, read, written) in enumerate(uses):
        yield stay.record(
            "file",
            **calls(read, written),
            mount=mount,
            path=path,
            number=number + 1,
            size_bytes=written or min(read, 40 * GIB),
            first_used_us=job.started_us,
            last_used_us=job.until_us,
        )
    for mount, storage in MOUNTS.items():
        read, written = (sum(use[field] for use in uses if use[0] == mount) for field in (2, 3))
        yield stay.record(
            "mount",
            **calls(read, written),
            path=mount,
            device=f"{storage}:{mount}",
            file_system=storage,
            storage=storage,
            shared=True,
        )
    if int(job.id) % 7 == 0:
        yield stay.record(
            "gap",
            run=1,
            cause="files-estimated",
            count=1,
            detail="counting calls on files cost over 2% of the job's CPU time",
        )


def node_samples(stay, elapsed_us, cpu_us, read):
    """The node's power and its network follow the job's computing."""
    at = {"time_us": stay.job.started_us + elapsed_us}
    own_uj = 6 * cpu_us + 250 * stay.job.code.gpus * elapsed_us
    yield stay.record(
        "sample", **at, source="energy", energy_uj=180 * elapsed_us + own_uj, energy_share_uj=own_uj
    )
    exchanged = cpu_us * (9 if len(stay.job.nodes) > 1 else 1)
    traffic = {"received_bytes": exchanged + read, "sent_bytes": exchanged}
    yield stay.record("sample", **at, **traffic, source="infiniband", subject="mlx5_0:1")


def samples(stay, count):
    """It reads at the start, and computes less while it writes a checkpoint."""
    job, step_us = stay.job, stay.span_us // count
    cpu_us = read = written = calls = 0
    for number in range(count + 1):
        along, saving = number / count, number % (count // 6) == 0
        if number:
            cpu_us += int(
                step_us * stay.cores * (0.55 if saving or along < 0.03 else stay.draw.uniform(0.98, 1.02))
            )
            read = int(stay.read * (0.3 * min(along * 12, 1) + 0.7 * along))
            written += saving * stay.written // 6
            calls += (job.calls_per_second or stay.draw.randrange(20, 60)) * step_us // SECOND
        growth = (
            along if job.state == "out_of_memory" else (1 - math.exp(-9 * along)) * stay.draw.uniform(0.97, 1)
        )
        at = {"time_us": job.started_us + number * step_us}
        moved = {"read_bytes": read, "write_bytes": written}
        own = {**at, **moved, "cpu_us": cpu_us, "anonymous_bytes": int(stay.peak * growth), "shared_bytes": 0}
        yield stay.record("sample", **own, processes=stay.cpus + 2, threads=2 * stay.cpus + 2)
        if not job.detailed:
            continue
        yield stay.record("sample", **own, step="0")
        yield stay.record(
            "sample",
            **at,
            **moved,
            source="mount",
            subject="/scratch",
            metadata_calls=calls,
            reads=read >> 18,
            writes=written >> 20,
        )
        yield from node_samples(stay, number * step_us, cpu_us, read)
        for task in range(min(stay.cpus, 2) if number % 4 == 0 else 0):
            shares = {name: own[name] // stay.cpus for name in own.keys() - at.keys()}
            yield stay.record("sample", **at, **shares, step="0", task=stay.place * stay.cpus + task)
        for gpu in range(job.code.gpus):
            percent = int(gpu_share(job, gpu) * stay.draw.uniform(90, 110) * (0.4 if saving else 1))
            yield stay.record(
                "sample",
                **at,
                source="gpu",
                subject=gpu_uuid(stay, gpu),
                gpu_percent=percent,
                gpu_memory_bytes=31 * GIB * (percent > 0),
                power_mw=60000 + 3000 * percent,
            )


def stay_records(job, node):
    stay = Stay(job, node)
    yield from totals(stay)
    if job.detailed or job.state in SIGNALS:
        yield from processes(stay)
    if job.detailed:
        yield from files(stay)
        yield from samples(stay, 180)
