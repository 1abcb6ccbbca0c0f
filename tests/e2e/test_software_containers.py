"""Programs, libraries and packages inside Apptainer, with no bind mounts or settings."""

import re
import shutil
import sys
from pathlib import Path

import pytest

import harness
from conftest import need, need_programs
from recorded import FAST, executable, job_output, submit
from test_software_real import mapped_libraries, packages, said_packages

pytestmark = [pytest.mark.usefixtures("bpf"), pytest.mark.slow]

PYTHON = Path(sys.executable).resolve()
SITE = "usr/lib/python3/dist-packages"

# The host has another numpy at the same path.
FILES = {
    f"{SITE}/numpy/__init__.py": "__version__ = '0.1.7'\n",
    f"{SITE}/numpy-0.1.7.dist-info/METADATA": "Name: numpy\nVersion: 0.1.7\n",
    f"{SITE}/sklearn/__init__.py": "from . import _json\n__version__ = '3.1'\n",
    f"{SITE}/scikit_learn-3.1.dist-info/METADATA": "Name: scikit-learn\nVersion: 3.1\n",
    f"{SITE}/scikit_learn-3.1.dist-info/RECORD": "sklearn/__init__.py,,\nsklearn/_json.so,,\n",
    f"{SITE}/unused/__init__.py": "",
    f"{SITE}/unused-1.dist-info/METADATA": "Name: unused\nVersion: 1\n",
    "opt/fit.py": """
import numpy, os, sklearn, sys, time
print("package numpy", numpy.__version__)
print("package scikit-learn", sklearn.__version__)
print(open("/proc/self/maps").read(), flush=True)
while not os.path.exists(sys.argv[1]): time.sleep(0.02)
""",
}


def make_tree(root):
    """The host's Python with only what it needs to start, under a version that the host lacks."""
    for folder in ("etc", "tmp", "proc", "sys", "dev", "var/tmp", "bin"):
        (root / folder).mkdir(parents=True)
    for name in ("passwd", "group", "hosts", "resolv.conf", "localtime"):
        (root / "etc" / name).touch()
    library = Path("/usr/lib") / PYTHON.name
    needed = [
        PYTHON,
        library / "os.py",
        *(library / "encodings").glob("*.py"),
        *re.findall(r"(/\S+) \(0x", harness.run("ldd", PYTHON).stdout),
    ]
    for path in map(Path, needed):
        (root / path.parent.relative_to("/")).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path.relative_to("/"))
    shutil.copy(shutil.which("busybox"), root / "bin" / "sh")
    package = f"{PYTHON.name}-minimal"
    database = {
        "var/lib/dpkg/status": f"Package: {package}\nVersion: 3.99.1-2\n",
        f"var/lib/dpkg/info/{package}.list": f"{PYTHON}\n",
    }
    for name, text in {**FILES, **database}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    shutil.copy(*library.glob("lib-dynload/_json.*"), root / SITE / "sklearn/_json.so")
    harness.run("chown", "-R", f"{harness.ALICE_UID}:{harness.ALICE_UID}", root)


def offer_fuse(cluster):
    """Gives the cluster's mount namespace its own /dev, in which users may open fuse as on a real node."""
    cluster.root(
        "sh",
        "-ec",
        f"""
        mkdir {cluster.directory}/dev && mount -t tmpfs -o mode=755 tmpfs {cluster.directory}/dev
        cd {cluster.directory}/dev
        for name in null zero full random urandom tty ptmx fd stdin stdout stderr; do cp -a /dev/$name .; done
        mknod -m 666 fuse c 10 229
        for name in shm pts; do mkdir $name && mount --bind /dev/$name $name; done
        mount --move . /dev""",
    )


def holders(agent):
    """The mount namespaces that the agent has open."""
    return harness.run("find", f"/proc/{agent.pid}/fd", "-lname", "mnt:*", check=False).stdout


def test_python_in_a_directory_a_mounted_image_and_an_unpacked_one(slurm, apptainer):
    need_programs("busybox")
    need(Path("/dev/fuse").exists(), "a kernel with FUSE")
    make_tree(slurm.home / "tree")
    offer_fuse(slurm)
    path = f"PATH={apptainer.parent}:/usr/bin:/bin"
    slurm.user("env", path, "apptainer", "build", "--mksquashfs-args", "-noD -noF", "image.sif", "tree")
    agent = slurm.agent(config=FAST)
    ways = {
        "tree": f"{slurm.home}/tree",
        "image.sif": f"{slurm.home}/image.sif",
        "--unsquash image.sif": "image.sif",
    }
    for way, image in ways.items():
        job = submit(slurm, f"{path} apptainer exec {way} {PYTHON} /opt/fit.py end$SLURM_JOB_ID", "--mem=800")
        agent.store.wait(job, lambda shown: len(shown["packages"]) >= 2, "to show its packages")
        harness.wait_for(lambda: not holders(agent), "the agent to leave the container")
        slurm.user("touch", f"end{job}")
        shown, output = agent.store.wait_recorded(job), job_output(slurm, job)

        python = executable(shown, PYTHON.name)
        assert packages(shown, "python") == said_packages(output), way
        assert (python["software"], python["version"]) == ("Python", "3.99.1")
        assert (python["containers"], python["scripts"]) == ([image], ["/opt/fit.py"])
        assert set(python["libraries"]) == mapped_libraries(output)
        assert f"/{SITE}/sklearn/_json.so" in python["libraries"]

    # Apptainer complains of an image that stays busy after the container has ended.
    job = submit(slurm, f"{path} apptainer exec image.sif {PYTHON} /opt/fit.py /", "--mem=800")
    assert agent.store.wait_recorded(job)["state"] == "completed"
    assert "timeout" not in job_output(slurm, job)
