"""What the benchmarks read about an agent, and the way to the tests' harness."""

import re
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "e2e"))

MB = 1e6


def cpu_seconds(pid: int) -> float:
    """Of all its threads, to the nanosecond. The number is what clock_getcpuclockid gives."""
    return time.clock_gettime(~pid << 3 | 2)


def proportional_bytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/smaps_rollup").read_text().partition("Pss:")[2].split()[0]) * 1024


def bpf_map_bytes(pid: int) -> int:
    """As the kernel accounts for them. The ring is in the PSS too, so a sum of both counts it twice."""
    total = 0
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        try:
            text = path.read_text()
        except FileNotFoundError:
            continue
        if "map_type:" in text:
            total += sum(map(int, re.findall(r"memlock:\s+(\d+)", text)))
    return total


def memory_bytes(pid: int) -> int:
    return proportional_bytes(pid) + bpf_map_bytes(pid)
