"""Turns the hooks of an agent that has gone on and off, in far less time than it takes to start one."""

import ctypes
import ctypes.util
import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import meters

LIBBPF = ctypes.CDLL(ctypes.util.find_library("bpf"), use_errno=True)
RING_MAP_TYPE = "27"


def call(function: str, *arguments: int | None) -> int:
    if (result := int(getattr(LIBBPF, function)(*arguments))) < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


def descriptors(pid: int, field: str, value: str) -> list[dict[str, str]]:
    texts = map(meters.read, Path(f"/proc/{pid}/fdinfo").iterdir())
    described = [dict(line.split(":\t", 1) for line in text.splitlines() if ":\t" in line) for text in texts]
    return [one for one in described if one.get(field) == value]


def has_fentry(pid: int) -> bool:
    """Such hooks take seconds to detach."""
    return bool(descriptors(pid, "link_type", "tracing"))


class Switch:
    """Keeps the agent's very programs and maps, as it has set them up, and empties their ring."""

    def __init__(self, pid: int) -> None:
        links = descriptors(pid, "link_type", "raw_tracepoint")
        [ring] = descriptors(pid, "map_type", RING_MAP_TYPE)
        self.programs = [call("bpf_prog_get_fd_by_id", int(link["prog_id"])) for link in links]
        self.ring = call("bpf_map_get_fd_by_id", int(ring["map_id"]))
        self.consumed = mmap.mmap(self.ring, mmap.PAGESIZE)
        self.produced = mmap.mmap(self.ring, mmap.PAGESIZE, prot=mmap.PROT_READ, offset=mmap.PAGESIZE)

    def discard_messages(self) -> bool:
        """Returns whether there were any."""
        before, self.consumed[:8] = self.consumed[:8], self.produced[:8]
        return self.consumed[:8] != before

    @contextmanager
    def on(self) -> Iterator[None]:
        if self.discard_messages():
            raise SystemExit("the hooks ran while they were off")
        links = [call("bpf_raw_tracepoint_open", None, program) for program in self.programs]
        try:
            yield
        finally:
            for link in links:
                os.close(link)
        if not self.discard_messages():
            raise SystemExit("the hooks saw nothing of the job")

    def close(self) -> None:
        self.consumed.close()
        self.produced.close()
        for descriptor in (*self.programs, self.ring):
            os.close(descriptor)


def count_links() -> int:
    """Of anyone's BPF programs."""
    count, link = 0, ctypes.c_uint32()
    while LIBBPF.bpf_link_get_next_id(link.value, ctypes.byref(link)) == 0:
        count += 1
    return count
