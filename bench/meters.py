"""What the benchmarks read about an agent, and the way to the tests' harness."""

import os
import re
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "e2e"))

MB = 1e6


def whole_path(text: str) -> str:
    """For an option that is used in another directory."""
    return os.path.abspath(text)


def family(pid: int) -> list[int]:
    """The agent, and the processes through which it reads users' files."""
    children = [
        int(word) for path in Path(f"/proc/{pid}/task").glob("*/children") for word in read(path).split()
    ]
    return [pid, *(member for child in children for member in family(child))]


def read(path: Path) -> str:
    """Empty for a process that has just ended."""
    try:
        return path.read_text()
    except (FileNotFoundError, ProcessLookupError):
        return ""


def own_cpu_seconds(pid: int) -> float:
    """With that of the children that it has collected, which the kernel gives in ticks."""
    ticks = read(Path(f"/proc/{pid}/stat")).rpartition(")")[2].split()[13:15]
    clock = ~pid << 3 | 2  # what clock_getcpuclockid gives
    return time.clock_gettime(clock) + sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") if ticks else 0


def cpu_seconds(pid: int) -> float:
    return sum(map(own_cpu_seconds, family(pid)))


def sum_lines(name: str, text: str) -> int:
    return sum(map(int, re.findall(rf"^{name}:\s+(\d+)", text, re.MULTILINE)))


def bpf_map_bytes(pid: int) -> int:
    """As the kernel accounts for them. The ring is in the PSS too, so a sum of both counts it twice."""
    descriptors = map(read, Path(f"/proc/{pid}/fdinfo").iterdir())
    return sum(sum_lines("memlock", text) for text in descriptors if "map_type:" in text)


def memory_bytes(pid: int) -> int:
    kibibytes = sum(sum_lines("Pss", read(Path(f"/proc/{member}/smaps_rollup"))) for member in family(pid))
    return kibibytes * 1024 + bpf_map_bytes(pid)
