"""The kernel's NFS server on loopback, for tests inside testbed/in-vm, which nothing outlives."""

import subprocess
from contextlib import contextmanager
from pathlib import Path

import harness


@contextmanager
def mounted(directory):
    """Gives a mount of a new export, in which anyone can write."""
    assert harness.EMULATED, "the server would be this machine's"
    exported, mount = directory / "exported", directory / "nfs"
    harness.run(
        "sh",
        "-ec",
        f"""
        mkdir {exported} {mount}
        mount -t tmpfs tmpfs {exported}
        modprobe -a nfsd nfsv4
        mount -t nfsd nfsd /proc/fs/nfsd
        exportfs -i -o rw,fsid=0,no_subtree_check 127.0.0.1:{exported}""",
    )
    with subprocess.Popen(["rpc.mountd", "--foreground", "-N2", "-N3"], env=harness.CLEAN_ENV) as daemon:
        try:
            harness.run("rpc.nfsd", "-N3", "--host", "127.0.0.1", 2)
            Path("/proc/fs/nfsd/v4_end_grace").write_text("Y")
            harness.run("mount", "-t", "nfs4", "127.0.0.1:/", mount)
            yield mount
        finally:
            harness.run("sh", "-c", f"umount -l {mount}; rpc.nfsd 0; exportfs -ua; umount -l {exported}")
            daemon.terminate()
