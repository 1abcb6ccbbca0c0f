"""The jobs of soak.py. Each first runs /bin/true a known number of times, by which its record is checked."""

import random
from dataclasses import dataclass

MARKS = 7
FINISH = "finish"


@dataclass(frozen=True)
class Kind:
    name: str
    weight: float
    commands: str
    options: tuple[str, ...] = ()


RESIDENT = Kind("resident", 0, f"until [ -e {FINISH} ]; do sleep 5; done")
LONG = Kind("long", 0, "for _ in $(seq @SECONDS@); do io open=long.$SLURM_JOB_ID write=4096; sleep 1; done")
# Slurm's shortest limit is a minute, and it looks twice a minute.
TIMEOUT = Kind("timeout", 0, "sleep 600", ("--time=1",))
CANCELLED = Kind("cancelled", 2, "sleep 600")

# Each job has paths of its own, so that what is kept for a path must be let go of.
SCRATCH = "mkdir work.$SLURM_JOB_ID; trap 'rm -r ~/work.$SLURM_JOB_ID' EXIT; cd work.$SLURM_JOB_ID; "
MIX = [
    CANCELLED,
    Kind("short", 5, "true"),
    Kind("sampled", 2, "act hold=20 burn=10 nap=12000"),
    Kind("array", 1, "exit $((SLURM_ARRAY_TASK_ID == 2))", ("--array=0-3",)),
    Kind("steps", 1, "srun act nap=500; srun -N1 -n1 static_hello", ("--nodes=2",)),
    Kind("threads", 1, "act threads=20 nap=1500; act children=10 nap=200"),
    Kind("failed", 2, "cat missing.$SLURM_JOB_ID"),
    Kind("crashed", 1, "exec act crash"),
    Kind("swollen", 1, "act hold=80", ("--mem=30M",)),
    Kind("requeued", 1, '[ "$SLURM_RESTART_COUNT" ] || { scontrol requeue $SLURM_JOB_ID && sleep 600; }'),
    Kind("python", 1, "python3 -c 'import json, numpy'"),
    Kind("files", 2, SCRATCH + "io times=300 next=part; cat part* >whole"),
    Kind("program", 1, SCRATCH + "cp /bin/echo own; ./own"),
]


def draw_kind(draw: random.Random) -> Kind:
    return draw.choices(MIX, [kind.weight for kind in MIX])[0]


def script(kind: Kind, programs: str, number: int, seconds: int) -> str:
    commands = kind.commands.replace("@SECONDS@", str(seconds))
    return f"#!/bin/sh\n# {number}\nPATH={programs}:$PATH\nspawn {MARKS} /bin/true\n{commands}\n"
