"""Jobs that fail, each with the first finding that it should get, and jobs in which nothing is wrong."""

from typing import NamedTuple

# Run once, as the user, in the directory that the jobs share. `full` is a small file system, and `frozen` a
# read-only one.
PREPARATION = r"""
set -e
echo 'int answer(void) { return 0; }' >answer.c
echo 'int answer(void); int main(void) { return answer(); }' >asks.c
mkdir lib
cc -shared -fPIC -o lib/libanswer.so.3 -Wl,-soname,libanswer.so.3 answer.c
cc -o asks asks.c lib/libanswer.so.3
cc -o foreign asks.c answer.c -Wl,--dynamic-linker=/opt/glibc/ld.so
echo 'int main(void) { __builtin_trap(); }' | cc -o newer -xc -
printf '#include <assert.h>\nint main(int n) { assert(n > 5); }\n' | cc -w -o asserts -xc -
cat >ranks.c <<END
#include <stdlib.h>
int MPI_Init(int *, char ***), MPI_Finalize(void);
int main(int count, char **words) {
    MPI_Init(&count, &words);
    if (count > 1 && atoi(getenv("OMPI_COMM_WORLD_RANK")) == 1) *(volatile int *)0 = 1;
    return MPI_Finalize();
}
END
cc -o ranks ranks.c -l:libmpi.so.40
cat >grow.py <<END
import time
held = []
while True:
    held.append(b"x" * (4 << 20))
    time.sleep(0.2)
END
cat >steady.py <<END
import time
while True:
    until = time.process_time() + 0.02
    while time.process_time() < until: pass
    time.sleep(0.15)
END
printf '#!/opt/python2/bin/python\nprint 1\n' >old.py
printf '#!/bin/sh\r\necho hello\r\n' >dos.sh
printf '#!/usr/bin/env python3\r\nprint(1)\r\n' >dos.py
printf '#!/usr/bin/env python9\nprint(1)\n' >future.py
printf '#!/bin/sh\necho hello\n' >plain.sh
printf 'echo hello\n' >bare.sh
chmod +x old.py dos.sh dos.py future.py bare.sh
echo secret >locked.dat
chmod 0 locked.dat
printf 'b\na\nc\n' >words.txt
printf -- '-include absent.d\nall:\n\t-false\n\tcc -c answer.c -o made.o\n' >Makefile
printf 'all:\n\tfrobcc -c answer.c\n' >broken.mk
mkdir -p apps/frobnicate/2.1/bin
cp /usr/bin/true apps/frobnicate/2.1/bin/frobnicate
"""

MPIRUN = "mpirun -np 2 --oversubscribe --bind-to none --mca oob_tcp_if_include lo --mca pml ob1 --mca btl self,vader"
PYTHON = "python3 -S"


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


# fmt: off
FAILING = {
    "memory-at-once": case("out-of-memory", "act hold=400", "act", None, "100 MiB", "--mem="),
    "memory-growing": case("out-of-memory", f"{PYTHON} grow.py\necho done", "python3", None, "grow.py", "100 MiB", "grew by"),
    "memory-in-step": case("out-of-memory", "srun act hold=400\necho done", "act", None, "100 MiB", state="completed"),
    "memory-refused": case("out-of-memory", f"ulimit -v 300000\n{PYTHON} -c 'bytearray(1 << 30)'", "python3", None, "MemoryError"),
    "segfault": case("crash", "act crash", "act", None, "SIGSEGV", "segmentation fault"),
    "assertion": case("crash", "./asserts\nexit 1", "asserts", None, "SIGABRT", "n > 5"),
    "crash-in-step": case("crash", "srun act raise=8", "act", None, "SIGFPE"),
    "crash-of-rank": case("crash", f"{MPIRUN} ./ranks crash", "ranks", None, "SIGSEGV"),
    "crash-hidden": case("crash", "act burn=200 crash\necho done", "act", None, "exited with 0", state="completed"),
    "illegal": case("illegal-instruction", "./newer", "newer", None, "SIGILL", "processor"),
    "illegal-in-step": case("illegal-instruction", "srun ./newer", "newer", None, "SIGILL"),
    "command": case("command-not-found", "frobnicate input", None, "frobnicate", "module load frobnicate/2.1"),
    "command-in-sh": case("command-not-found", "#!/bin/sh\nnamd3 mdrun", None, "namd3"),
    "command-by-path": case("command-not-found", "./solver", None, "/solver"),
    "command-in-step": case("command-not-found", "srun vasp_std", None, "vasp_std"),
    "command-in-python": case("command-not-found", f"{PYTHON} -c 'import subprocess; subprocess.run([\"samtools\"])'", None, "samtools"),
    "command-in-make": case("command-not-found", "make -f broken.mk", None, "frobcc"),
    "command-then-more": case("command-not-found", "makeinput -o made.input\ncat made.input", None, "makeinput"),
    "command-hidden": case("command-not-found", "lmp_gpu -in melt\necho done", None, "lmp_gpu", state="completed"),
    "library": case("missing-library", "./asks", "asks", "libanswer.so.3", "module load answer/3"),
    "library-in-step": case("missing-library", "srun ./asks 2>/dev/null", "asks", "libanswer.so.3"),
    "library-in-python": case("missing-library", f"{PYTHON} -c 'import ctypes; ctypes.CDLL(\"libcudart.so.99\")'", "python3", "libcudart.so.99"),
    "package-python": case("missing-package", f"{PYTHON} -c 'import torchlight.nn'", "python3", "torchlight", "Python"),
    "package-r": case("missing-package", "Rscript --default-packages=base -e 'library(Seurat9)'", "R", "Seurat9", "R package"),
    "package-perl": case("missing-package", "perl -e 'use Bio::Absent;'", "perl", "Bio::Absent"),
    "interpreter": case("bad-interpreter", "./old.py", None, "old.py"),
    "interpreter-of-job": case("bad-interpreter", "#!/opt/bin/zsh\necho hello", None, "/opt/bin/zsh"),
    "interpreter-by-env": case("bad-interpreter", "./future.py", None, "python9", "future.py"),
    "interpreter-of-binary": case("bad-interpreter", "./foreign", None, "foreign"),
    "crlf": case("bad-interpreter", "./dos.sh", None, "dos.sh", "dos2unix"),
    "crlf-by-env": case("bad-interpreter", "./dos.py", None, "dos.py", "Windows line endings"),
    "file": case("missing-file", "sort absent.txt", "sort", "/absent.txt"),
    "file-in-python": case("missing-file", f"{PYTHON} -c 'open(\"data/in.csv\")'", "python3", "/data/in.csv"),
    "file-redirected": case("missing-file", "set -e\nwc -l <absent.in\necho done", "bash", "/absent.in"),
    "file-is-script": case("missing-file", f"{PYTHON} trian.py", "python3", "/trian.py"),
    "file-in-r": case("missing-file", "Rscript --default-packages=base -e 'readLines(\"counts.tsv\")'", "R", "/counts.tsv"),
    "directory": case("missing-file", "cd results/run7 || exit 1", None, "results/run7"),
    "denied-read": case("permission-denied", "sort locked.dat", "sort", "/locked.dat"),
    "denied-write": case("permission-denied", f"{PYTHON} -c 'open(\"/usr/results.txt\", \"w\")'", "python3", "/usr/results.txt"),
    "denied-exec": case("permission-denied", "./plain.sh", None, "plain.sh", "chmod +x"),
    "denied-read-only": case("permission-denied", "cp words.txt frozen/", "cp", "frozen/words.txt", "read-only"),
    "full": case("disk-full", "dd if=/dev/zero of=full/big bs=64k count=64", "dd", "/full/big"),
    "full-in-python": case("disk-full", f"{PYTHON} -c 'open(\"full/more\", \"wb\").write(bytes(4 << 20))'", "python3", "/full/more"),
    "full-hidden": case("disk-full", "head -c 4M /dev/zero >full/quiet\necho done", "head", "/full/quiet", state="completed"),
    "quota": case("disk-full", "cp words.txt ../quota/copy || touch ../quota/copy", None, "/quota/copy", "quota"),
    "hidden": case("hidden-failure", "act burn=300 exit=3\necho done", "act", None, "code 3", "set -e", state="completed"),
    "hidden-by-pipe": case("hidden-failure", "act burn=300 exit=2 | tee log.txt", "act", None, "pipefail", state="completed"),
    "hidden-in-step": case("hidden-failure", f"srun {PYTHON} -c 'sum(range(10 ** 7)); 1 / 0'\ndate", "python3", None, "ZeroDivisionError", state="completed"),
    "killed-by-job": case("killed", "timeout --foreground --preserve-status -s KILL 2 sleep 600", "sleep", None, "SIGKILL", "timeout"),
    "killed-by-limit": case("killed", "ulimit -S -t 1\nact burn=600000", "act", None, "SIGXCPU", "CPU time"),
    "thin": case("unexplained", f"{PYTHON} -c 'raise ValueError(\"mesh is not closed\")'", "python3", None, "mesh is not closed"),
    "thin-after-probes": case("unexplained", f"cat absent.conf\n{PYTHON} -c 'try: open(\"site.ini\")\nexcept OSError: pass\nraise SystemExit(4)'", "python3", None, "code 4"),
    "thin-misleading": case("unexplained", "echo 'nvcc: command not found; Segmentation fault; No space left on device' >&2\nexit 5", None, None, "code 5"),
}

# The test ends these from outside, once each has made the file NAME.ready.
WAIT = "touch $SLURM_JOB_NAME.ready\n"
ENDED = {
    "timeout-working": case("timeout", f"{WAIT}{PYTHON} steady.py", "python3", None, "still working", "--time="),
    "timeout-idle": case("timeout", f"{WAIT}sleep 600", "sleep", None, "idle"),
    "hung-timeout": case("hung-mount", f"head -c1 ../hangs/data\n{WAIT}act await=hung.flag\ncat ../hangs/data.input", None, "/hangs", state="timeout"),
    "hung-cancelled": case("hung-mount", f"head -c1 ../hangs/data\n{WAIT}act await=hung.flag\nls ../hangs/data.more", None, "/hangs", state="cancelled"),
    "cancelled": case("killed", f"{WAIT}sleep 600", None, None, "cancelled", state="cancelled"),
    "killed-from-outside": case("killed", "act touch=killed-from-outside.ready await=never victim", "act", None, "SIGKILL", "root"),
    "node-down": case("node-failure", f"{WAIT}sleep 600", None, None, "node2", options=("-w", "node2", "-p", "spare", "--no-requeue")),
    "node-down-of-two": case("node-failure", f"{WAIT}srun sleep 600", None, None, options=("-N2", "-p", "spare", "--no-requeue")),
}

HEALTHY = {
    "c": "cc -O2 -o healthy-c asks.c answer.c && ./healthy-c",
    "c++": "echo 'int main() {}' | g++ -xc++ -o healthy-cxx - && ./healthy-cxx",
    "fortran": "printf 'print *, 1\\nend\\n' >f.f90\ngfortran -o healthy-f f.f90\n./healthy-f",
    "make": "make",
    "configure": "for header in absent.h stdio.h other.h; do echo \"#include <$header>\" | cc -E - >/dev/null; done\necho configured",
    "crashing-probe": "if ./newer 2>/dev/null; then echo fast; else echo slow; fi\nact burn=300",
    "python": "python3 -c 'import json, sqlite3; print(json.dumps(1))'",
    "python-optional": f"{PYTHON} -c 'try: import cupy\nexcept ImportError as e: print(e)\ntry: open(\"user.cfg\")\nexcept OSError as e: print(e)'",
    "python-probe": f"{PYTHON} -c 'import cupy' || echo no GPU\necho done",
    "python-tool-probe": f"{PYTHON} -c 'import subprocess\ntry: subprocess.run([\"nvidia-smi\"])\nexcept OSError: pass'",
    "python-pool": f"{PYTHON} -c 'import multiprocessing as m\nwith m.Pool(2) as p: p.map(abs, range(9))'",
    "r": "Rscript --default-packages=base -e 'if (!require(absent)) print(sum(1:9))'",
    "perl": "perl -e 'eval { require Absent::Thing }; print 1'",
    "mpi": f"{MPIRUN} ./ranks",
    "steps": "srun true\nsrun hostname",
    "sigpipe": "yes | head -1",
    "sigpipe-heavy": "seq 100000000 | head -5000000 | tail -1",
    "sigpipe-python": f"{PYTHON} -c 'while True: print(1)' | head -1",
    "grep": "grep absent words.txt\necho done",
    "grep-heavy": "seq 3000000 >numbers\ngrep -E '(1|2)+x.*y' numbers | wc -l",
    "diff": "sort words.txt | diff - words.txt\ncmp words.txt answer.c\necho compared",
    "command-v": "command -v nvcc || which icc || type ifort || echo none",
    "silent-probe": "nvidia-smi >/dev/null 2>&1 || echo no GPU\nsort words.txt",
    "probe-before-work": "nvidia-smi\nact burn=300",
    "tests": "/usr/bin/test -e absent\nls absent* 2>/dev/null\nrm absent.tmp\ncat absent.rc\nsort words.txt",
    "find": "find /root /etc/ssl -name absent\necho searched",
    "monitor": "act burn=600000 &\nsleep 1\nkill $!\nwait\ntrue",
    "left-running": "sleep 600 &\nsort words.txt",
    "bounded": "timeout 1 act burn=600000\necho enough",
    "retry": "for try in 1 2; do act burn=200 exit=$((2 - try)) && break; done",
    "fallback": f"act burn=100 exit=1 || {PYTHON} -c 'sum(range(10 ** 7))'",
    "no-first-line": "./bare.sh",
    "archive": "tar czf words.tgz words.txt && tar tzf words.tgz | awk '{ print }' | sed s/a/b/",
    # These two also show which modules give what.
    "module-command": "export LOADEDMODULES=frobnicate/2.1 PATH=$PWD/apps/frobnicate/2.1/bin:$PATH\nfrobnicate",
    "module-library": "mkdir -p apps/answer/3\ncp -r lib apps/answer/3\nLOADEDMODULES=answer/3 LD_LIBRARY_PATH=$PWD/apps/answer/3/lib ./asks",
}
# fmt: on
