"""Jobs that fail, each with the first finding that it should get."""

from typing import NamedTuple

from staged_files import MPIRUN, PYTHON


class Failing(NamedTuple):
    code: str
    script: str  # without a first line of its own, bash runs it
    program: str = None  # the start of its executable's name
    subject: str = None  # the end of it
    says: tuple = ()  # somewhere in the summary, the evidence or the advice
    options: tuple = ()
    state: str = None


def case(code, script, program=None, subject=None, *says, options=(), state=None):
    return Failing(code, script, program, subject, says, options, state)


FAILING = {
    "memory-at-once": case("out-of-memory", "act hold=400", "act", None, "100 MiB", "--mem="),
    "memory-growing": case(
        "out-of-memory", f"{PYTHON} grow.py\necho done", "python3", None, "grow.py", "100 MiB", "grew by"
    ),
    "memory-in-step": case(
        "out-of-memory", "srun act hold=400\necho done", "act", None, "100 MiB", state="completed"
    ),
    "memory-refused": case(
        "out-of-memory", f"ulimit -v 300000\n{PYTHON} -c 'bytearray(1 << 30)'", "python3", None, "MemoryError"
    ),
    "segfault": case("crash", "act crash", "act", None, "SIGSEGV", "segmentation fault"),
    "assertion": case("crash", "./asserts\nexit 1", "asserts", None, "SIGABRT", "n > 5"),
    "crash-in-step": case("crash", "srun act raise=8", "act", None, "SIGFPE"),
    "crash-of-rank": case("crash", f"{MPIRUN} ./ranks crash", "ranks", None, "SIGSEGV"),
    "crash-hidden": case("crash", "act burn=200 crash\necho done", "act", None, "SIGSEGV", state="completed"),
    "illegal": case("illegal-instruction", "./newer", "newer", None, "SIGILL", "processor"),
    "illegal-in-step": case("illegal-instruction", "srun ./newer", "newer", None, "SIGILL"),
    "command": case(
        "command-not-found", "frobnicate input", None, "frobnicate", "module load frobnicate/2.1"
    ),
    "command-in-sh": case("command-not-found", "#!/bin/sh\nnamd3 mdrun", None, "namd3"),
    "command-by-path": case("command-not-found", "./solver", None, "/solver"),
    "command-in-step": case("command-not-found", "srun vasp_std", None, "vasp_std"),
    "command-in-python": case(
        "command-not-found",
        f"{PYTHON} -c 'import subprocess; subprocess.run([\"samtools\"])'",
        None,
        "samtools",
    ),
    "command-in-make": case("command-not-found", "make -f broken.mk", None, "frobcc"),
    "command-then-more": case(
        "command-not-found", "makeinput -o made.input\ncat made.input", None, "makeinput"
    ),
    "command-hidden": case(
        "command-not-found", "lmp_gpu -in melt\necho done", None, "lmp_gpu", state="completed"
    ),
    "library": case("missing-library", "./asks", "asks", "libanswer.so.3", "module load answer/3"),
    "library-in-step": case("missing-library", "srun ./asks 2>/dev/null", "asks", "libanswer.so.3"),
    "library-in-python": case(
        "missing-library",
        f"{PYTHON} -c 'import ctypes; ctypes.CDLL(\"libcudart.so.99\")'",
        "python3",
        "libcudart.so.99",
    ),
    "package-python": case(
        "missing-package", f"{PYTHON} -c 'import torchlight.nn'", "python3", "torchlight", "Python"
    ),
    "package-as-command": case("missing-package", f"{PYTHON} -m trainer", "python3", "trainer"),
    "package-r": case(
        "missing-package",
        "Rscript --default-packages=base -e 'library(Seurat9)'",
        "R",
        "Seurat9",
        "R package",
    ),
    "package-perl": case("missing-package", "perl -e 'use Bio::Absent;'", "perl", "Bio::Absent"),
    "interpreter": case("bad-interpreter", "./old.py", None, "/opt/python2/bin/python", "old.py"),
    "interpreter-of-job": case("bad-interpreter", "#!/opt/bin/zsh\necho hello", None, "/opt/bin/zsh"),
    "interpreter-by-env": case("bad-interpreter", "./future.py", None, "python9", "future.py"),
    "interpreter-of-binary": case("bad-interpreter", "./foreign", None, "/opt/glibc/ld.so", "another system"),
    "crlf": case("bad-interpreter", "./dos.sh", None, "dos.sh", "has Windows line endings", "dos2unix"),
    "crlf-by-env": case("bad-interpreter", "./dos.py", None, "dos.py", "Windows line endings"),
    "file": case("missing-file", "sort absent.txt", "sort", "/absent.txt"),
    "file-in-python": case("missing-file", f"{PYTHON} -c 'open(\"data/in.csv\")'", "python3", "/data/in.csv"),
    "file-redirected": case("missing-file", "set -e\nwc -l <absent.in\necho done", "bash", "/absent.in"),
    "file-is-script": case("missing-file", f"{PYTHON} trian.py", "python3", "/trian.py"),
    "file-in-r": case(
        "missing-file", "Rscript --default-packages=base -e 'readLines(\"counts.tsv\")'", "R", "/counts.tsv"
    ),
    "file-in-fortran": case("missing-file", "./reads", "reads", "fort.in"),
    "file-in-tar": case("missing-file", "tar xf absent.tar", "tar", "/absent.tar"),
    "directory": case("missing-file", "cd results/run7 || exit 1", None, "results/run7"),
    "denied-read": case("permission-denied", "sort locked.dat", "sort", "/locked.dat"),
    "denied-write": case(
        "permission-denied", f'{PYTHON} -c \'open("/usr/results.txt", "w")\'', "python3", "/usr/results.txt"
    ),
    "denied-exec": case("permission-denied", "./plain.sh", None, "plain.sh", "chmod +x"),
    "denied-read-only": case(
        "permission-denied", "cp words.txt frozen/", "cp", "frozen/words.txt", "read-only"
    ),
    "full": case("disk-full", "dd if=/dev/zero of=full/big bs=64k count=64", "dd", "/full/big"),
    "full-in-python": case(
        "disk-full", f'{PYTHON} -c \'open("full/more", "wb").write(bytes(4 << 20))\'', "python3", "/full/more"
    ),
    "full-hidden": case(
        "disk-full", "head -c 4M /dev/zero >full/quiet\necho done", "head", "/full/quiet", state="completed"
    ),
    "quota": case(
        "disk-full", "cp words.txt ../quota/copy || touch ../quota/copy", None, "/quota/copy", "quota"
    ),
    "hidden": case(
        "hidden-failure", "act burn=300 exit=3\necho done", "act", None, "code 3", "set -e", state="completed"
    ),
    "hidden-by-pipe": case(
        "hidden-failure", "act burn=300 exit=2 | tee log.txt", "act", None, "pipefail", state="completed"
    ),
    "hidden-in-step": case(
        "hidden-failure",
        f"srun {PYTHON} -c 'sum(range(10 ** 7)); 1 / 0'\ndate",
        "python3",
        None,
        "ZeroDivisionError",
        state="completed",
    ),
    "killed-by-job": case(
        "killed",
        "timeout --foreground --preserve-status -s KILL 2 sleep 600",
        "sleep",
        None,
        "SIGKILL",
        "timeout",
    ),
    "killed-by-limit": case("killed", "ulimit -S -t 1\nact burn=600000", "act", None, "SIGXCPU", "CPU time"),
    "after-module": case("command-not-found", "module load solver\nsolver9 input", None, "module", "bash -l"),
    "after-source": case(
        "missing-file",
        f"source env/bin/activate\n{PYTHON} -c 'import keras9'",
        None,
        "env/bin/activate",
        "likely cause",
    ),
    "after-cd": case("missing-file", "cd run7\n./solver", None, "run7", "likely cause"),
    "after-main-program": case("crash", "act burn=200 crash\ncat result.dat", "act"),
    "before-cleanup": case(
        "missing-file",
        f"{PYTHON} -c 'open(\"mesh.dat\")'\nstatus=$?\nrm absent.tmp\nexit $status",
        "python3",
        "/mesh.dat",
    ),
    "after-warning": case(
        "missing-package",
        "echo 'W libcuda.so.1: cannot open shared object file: No such file' >&2\n"
        f"{PYTHON} -c 'import keras9'",
        "python3",
        "keras9",
    ),
    "in-wrapper": case("crash", "bash -c 'nice act crash; exit $?' || exit 1", "act"),
    "in-pipeline": case("crash", "set -o pipefail\nact nap=300 crash | gzip -d", "act"),
    "in-python-driver": case(
        "crash", f'{PYTHON} -c \'import subprocess; subprocess.check_call(["act", "crash"])\'', "act"
    ),
    "in-background": case(
        "hidden-failure", "act burn=200 exit=9 &\nwait", "act", None, "wait $pid", state="completed"
    ),
    "by-exec": case("crash", "cat absent.rc\nexec act crash", "act"),
    "crlf-in-sh": case("bad-interpreter", "#!/bin/sh\n./dos.sh", None, "dos.sh", "has Windows line endings"),
    "crlf-in-step": case("bad-interpreter", "srun ./dos.sh", None, "dos.sh", "has Windows line endings"),
    "crlf-by-bash": case(
        "bad-interpreter",
        "printf 'set -e\\r\\n\\r\\n' >typed.sh\nbash typed.sh",
        "bash",
        "typed.sh",
        "has Windows line endings",
    ),
    "before-failed-archive": case("crash", "act crash\nrc=$?\ntar czf none.tgz absent.out\nexit $rc", "act"),
    "file-despite-module": case("missing-file", "module load gcc\nsort absent.txt", "sort", "/absent.txt"),
    "file-for-tar": case("missing-file", "tar cf none.tar absent.out", "tar", "absent.out"),
    "directory-above": case("missing-file", "mkdir /absent/run", "mkdir", "/absent/run", "could not make"),
    "thin-format": case("unexplained", "gzip -cd words.txt", "gzip", None, "reported an error"),
    "in-conda": case(
        "missing-package", f"./conda run {PYTHON} -m scanpy9", "python3", "scanpy9", "`python3 -S -m"
    ),
    "hidden-status-printed": case("hidden-failure", "act exit=2\necho code $?", "act", None, "Check whether"),
    "hidden-but-tested": case(
        "hidden-failure",
        "if act burn=200 exit=1; then echo converged; fi",
        "act",
        None,
        "allows for",
        "exit 1",
    ),
    "empty-variable": case(
        "permission-denied", "cp words.txt $OUT/results.txt", "cp", "/results.txt", "variable"
    ),
    "directive-of-memory": case(
        "ignored-directive", "#SBATCH --mem=1G\nact hold=400", None, "--mem=1G", "100 MiB in place of 1.0 GiB"
    ),
    "thin-configure": case("unexplained", "./configure FFTW", None, None, "cannot find FFTW"),
    "thin-syntax": case("unexplained", "nvcc9 -V\nif true; then", "bash", None, "syntax error"),
    "thin-step-refused": case("unexplained", "srun -N3 true", "srun", None, "Only allocated"),
    "thin-last-test": case("unexplained", "[ -f core ] && rm core", "bash", None, "last line is a test"),
    "thin-redirected": case("unexplained", "act exit=3 >act.log 2>&1", "act", None, "script sends them"),
    "thin-after-import": case(
        "unexplained", f"{PYTHON} -c 'import cupy' || true\n{PYTHON} -c 'raise SystemExit(1)'", "python3"
    ),
    "thin-after-tool": case(
        "unexplained",
        f"nvidia-smi\n{PYTHON} -c 'import os; os.system(\"nvcc -V\"); [][1]'",
        "python3",
        None,
        "IndexError",
    ),
    "thin-exit-127": case("unexplained", "exit 127", None, None, "code 127"),
    "thin-exit-139": case("unexplained", "act exit=139", "act", None, "code 139"),
    "thin-grep": case("unexplained", "grep absent words.txt", "grep", None, "found nothing"),
    "thin": case(
        "unexplained",
        f"{PYTHON} -c 'raise ValueError(\"mesh is not closed\")'",
        "python3",
        None,
        "mesh is not closed",
    ),
    "thin-after-probes": case(
        "unexplained",
        f"cat absent.conf\n{PYTHON} -c 'try: open(\"site.ini\")\nexcept OSError: pass\nraise SystemExit(4)'",
        "python3",
        None,
        "code 4",
    ),
    "thin-misleading": case(
        "unexplained",
        "echo 'nvcc: command not found; Segmentation fault; No space left on device' >&2\nexit 5",
        None,
        None,
        "code 5",
    ),
}

# The test ends these from outside, once each has made the file NAME.ready.
WAIT = "touch $SLURM_JOB_NAME.ready\n"
ENDED = {
    "timeout-working": case(
        "timeout", f"{WAIT}{PYTHON} steady.py", "python3", None, "still working", "--time="
    ),
    "timeout-idle": case("timeout", f"{WAIT}sleep 600", "sleep", None, "idle"),
    "timeout-blocked": case(
        "timeout", f"{WAIT}dd if=../slow/data.input of=/dev/null bs=4k", "dd", "/slow", "blocked on I/O"
    ),
    "timeout-after-crash": case("crash", f"act burn=200 crash &\n{WAIT}sleep 600", "act", state="timeout"),
    "hung-timeout": case(
        "hung-mount",
        f"head -c1 ../hangs/data\n{WAIT}act await=hung.flag\ncat ../hangs/data.input",
        None,
        "/hangs",
        state="timeout",
    ),
    "hung-cancelled": case(
        "hung-mount",
        f"head -c1 ../hangs/data\n{WAIT}act await=hung.flag\nls ../hangs/data.more",
        None,
        "/hangs",
        state="cancelled",
    ),
    "cancelled": case("killed", f"{WAIT}sleep 600", None, None, "cancelled", state="cancelled"),
    "killed-from-outside": case(
        "killed",
        "sh -c 'echo $$ >victim.pid; exec act touch=killed-from-outside.ready await=never'",
        "act",
        None,
        "SIGKILL",
        "root",
    ),
    "node-down": case(
        "node-failure",
        f"{WAIT}sleep 600",
        None,
        None,
        "node2",
        options=("-w", "node2", "-p", "spare", "--no-requeue"),
    ),
    "node-down-of-two": case(
        "node-failure", f"{WAIT}srun sleep 600", None, None, options=("-N2", "-p", "spare", "--no-requeue")
    ),
}
