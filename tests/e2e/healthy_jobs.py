"""Jobs in which nothing is wrong, though most have a process or an open that fails."""

from staged_files import MPIRUN, PYTHON

HEALTHY = {
    "c": "cc -O2 -o healthy-c asks.c answer.c && ./healthy-c",
    "c++": "echo 'int main() {}' | g++ -xc++ -o healthy-cxx - && ./healthy-cxx",
    "fortran": "printf 'print *, 1\\nend\\n' >f.f90\ngfortran -o healthy-f f.f90\n./healthy-f",
    "make": "make",
    "configure": "for header in absent.h stdio.h other.h; do "
    'echo "#include <$header>" | cc -E - >/dev/null; done\necho configured',
    "crashing-probe": "if ./newer 2>/dev/null; then echo fast; else echo slow; fi\nact burn=300",
    "python": "python3 -c 'import json, sqlite3; print(json.dumps(1))'",
    "python-optional": f"{PYTHON} -c 'try: import cupy\nexcept ImportError as e: print(e)\n"
    'try: open("user.cfg")\nexcept OSError as e: print(e)\'',
    "python-probe": f"{PYTHON} -c 'import cupy' || echo no GPU\necho done",
    "python-tool-probe": f'{PYTHON} -c \'import subprocess\ntry: subprocess.run(["nvidia-smi"])\n'
    "except OSError: pass'",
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
    "fallback": f"act burn=100 exit=1 || {PYTHON} -c 'sum(range(3 * 10 ** 7))'",
    "no-first-line": "./bare.sh",
    "archive": "tar czf words.tgz words.txt && tar tzf words.tgz | awk '{ print }' | sed s/a/b/",
    "configure-crashing": "./configure",
    "suite-expecting-crash": f"{PYTHON} test_faults.py",
    "make-lenient": "make -f lenient.mk",
    "status-tested": "act exit=1\nif [ $? -ne 0 ]; then echo no restart file; fi",
    "status-kept": "act exit=2; rc=$?\ncase $rc in 2) echo nothing to do;; esac",
    # These two also show which modules give what.
    "module-command": "export LOADEDMODULES=frobnicate/2.1 PATH=$PWD/apps/frobnicate/2.1/bin:$PATH\n"
    "frobnicate",
    "module-library": "mkdir -p apps/answer/3\ncp -r lib apps/answer/3\n"
    "LOADEDMODULES=answer/3 LD_LIBRARY_PATH=$PWD/apps/answer/3/lib ./asks",
}
