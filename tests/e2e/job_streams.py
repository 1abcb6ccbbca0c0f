"""Records as a controller's and a node's agent would make them, for tests that need no real job."""

import random
import time

SECOND = 1_000_000


def now_us():
    return int(time.time()) * SECOND


def scheduler_records(job, start_us, uid=1000, cluster="test", script="#!/bin/sh\n", ended=True):
    head = {"cluster": cluster, "job": str(job)}
    state = {
        **head,
        "kind": "job_state",
        "scheduler": "slurm",
        "source": "queue",
        "attempt": 0,
        "uid": uid,
        "submission_job": str(job),
        "submitted_us": start_us - SECOND,
        "started_us": start_us,
    }
    end = {
        **state,
        "time_us": start_us + 60 * SECOND,
        "state": "completed",
        "exit_code": 0,
        "ended_us": start_us + 60 * SECOND,
    }
    return [
        {
            **head,
            "kind": "submission",
            "time_us": start_us - SECOND,
            "script": script,
            "environment": ["HOME=/home/a", "NOISE=1", "API_TOKEN=hunter2hunter2"],
        },
        {**state, "time_us": start_us, "state": "running"},
        *([end] if ended else []),
    ]


def node_records(job, start_us, node="node1", uid=1000, cluster="test", reports=6, ended=True):
    """A stay with a report every 10 s, and a process in each."""
    draw = random.Random(f"{job} {node}")
    stay = {"cluster": cluster, "job": str(job), "node": node, "first_seen_us": start_us}
    records, cpu_us = [], 0
    for number in range(1, reports + 1):
        head = {**stay, "time_us": start_us + number * 10 * SECOND}
        path, used_us = ("/usr/bin/sort", "/apps/solver")[number % 2], draw.randrange(SECOND)
        cpu_us += used_us
        records += [
            {**head, "kind": "sample", "cpu_us": cpu_us, "memory_bytes": draw.randrange(1 << 30)},
            {
                **head,
                "kind": "process",
                "number": number,
                "pid": number,
                "uid": uid,
                "executable": path,
                "arguments": [path, str(draw.random())],
                "started_us": head["time_us"] - SECOND,
                "ended_us": head["time_us"],
                "outcome": "exited",
                "exit_code": 0,
                "cpu_us": used_us,
            },
            {
                **head,
                "kind": "executable",
                "run": 1,
                "path": path,
                "runs": (number + 1) // 2,
                "cpu_us": number,
            },
            {
                **head,
                "kind": "node_totals",
                "run": 1,
                "scheduler": "slurm",
                "uid": uid,
                "cpu_us": cpu_us,
                "processes": number,
                "unattributed_cpu_us": 0,
            },
        ]
    if ended:
        records[-1]["ended_us"] = records[-1]["time_us"]
    return records


def whole_job(job, start_us, **options):
    return scheduler_records(job, start_us, **options) + node_records(job, start_us, **options)


def gap_causes(shown):
    return {gap["cause"] for gap in shown["gaps"]}
