"""What a daemon holds while its cluster rests, and whether that grew. For soak.py."""

import json
import os
import time
from pathlib import Path

import meters

import harness

Holdings = dict[str, int]

LOOKS = 6
MEMORY = "private KiB"
# For what the last jobs leave for a while, and caches that still fill. The second half of half an hour has
# over 600 jobs, so a leak of 1 KiB a job, or of a descriptor or entry in ten jobs, exceeds these.
SLACK = {MEMORY: 512, "descriptors": 2, "threads": 2, "BPF KiB": 64, "BPF entries": 32, "state files": 32}
FEWEST_RESTS_FOR_MEMORY = 8
HASH, LPM_TRIE = 1, 11  # the kinds of map that fill up unless entries are deleted


def own_maps(pid: int) -> dict[int, str]:
    """From the id of each to what the kernel says of it."""
    descriptors = map(meters.read, Path(f"/proc/{pid}/fdinfo").iterdir())
    return {meters.sum_lines("map_id", text): text for text in descriptors if "map_type:" in text}


def count_entries(identifier: int) -> int:
    dump = harness.run("bpftool", "--json", "map", "dump", "id", identifier, check=False)
    if dump.returncode != 0 and "No such file" not in dump.stdout:
        raise AssertionError(f"bpftool cannot read map {identifier}: {dump.stdout}{dump.stderr}")
    return len(json.loads(dump.stdout)) if dump.returncode == 0 else 0


def look(pid: int, data: Path) -> Holdings:
    family, maps = meters.family(pid), own_maps(pid)
    status = "".join(meters.read(Path(f"/proc/{member}/status")) for member in family)
    tables = [key for key, text in maps.items() if meters.sum_lines("map_type", text) in (HASH, LPM_TRIE)]
    return {
        MEMORY: meters.sum_lines("RssAnon", status),
        "descriptors": len(list(Path(f"/proc/{pid}/fd").iterdir())),
        "threads": meters.sum_lines("Threads", status),
        "processes": len(family),
        "BPF maps": len(maps),
        "BPF KiB": sum(meters.sum_lines("memlock", text) for text in maps.values()) // 1024,
        "BPF entries": sum(map(count_entries, tables)),
        "state files": sum(len(files) for _, _, files in os.walk(data / "state")),
    }


def measure(daemons: dict[str, harness.Agent]) -> dict[str, Holdings]:
    """The least of several looks, which leaves out what is held for a moment."""
    looks: dict[str, list[Holdings]] = {name: [] for name in daemons}
    for _ in range(LOOKS):
        for name, daemon in daemons.items():
            looks[name].append(look(daemon.pid, daemon.store.path))
        time.sleep(1)
    return {name: {key: min(one[key] for one in all) for key in all[0]} for name, all in looks.items()}


def find_growth(name: str, rests: list[Holdings]) -> list[str]:
    """The first half of the rests is for warming up, and the second may not exceed it."""
    half = len(rests) // 2
    first, second = rests[:half], rests[half:]
    faults = []
    for key in rests[0]:
        before, after = max(rest[key] for rest in first), min(rest[key] for rest in second[-2:])
        if after > before + SLACK.get(key, 0) and (key != MEMORY or len(rests) >= FEWEST_RESTS_FOR_MEMORY):
            faults.append(f"{name}: {key} grew from {before} to {after}")
    return faults
