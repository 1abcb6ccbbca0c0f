"""What the jobs of failing_jobs.py and healthy_jobs.py run and read."""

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
printf 'open(10, file="fort.in", status="old")\nend\n' | gfortran -ffree-form -o reads -xf95 -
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
    time.sleep(0.1)
END
printf '#!/opt/python2/bin/python\nprint 1\n' >old.py
printf '#!/bin/sh\r\necho hello\r\n' >dos.sh
printf '#!/usr/bin/env python3\r\nprint(1)\r\n' >dos.py
printf '#!/usr/bin/env python9\nprint(1)\n' >future.py
printf '#!/bin/sh\necho hello\n' >plain.sh
printf 'echo hello\n' >bare.sh
chmod +x old.py dos.sh dos.py future.py bare.sh
cat >configure <<'END'
#!/bin/sh
act burn=150 crash 2>/dev/null
test "$1" || exit 0
echo "configure: error: cannot find $1" >&2
exit 1
END
cat >conda <<END
#!/usr/bin/python3 -S
import os, sys
sys.exit(os.spawnvp(os.P_WAIT, "sh", ["sh", "-c", '"\$@"; exit \$?', *sys.argv[1:]]))
END
chmod +x configure conda
echo 'import os; assert os.system("act burn=150 crash")' >test_faults.py
printf 'all:\n\t-act burn=150 exit=1\n' >lenient.mk
echo secret >locked.dat
chmod 0 locked.dat
printf 'b\na\nc\n' >words.txt
printf -- '-include absent.d\nall:\n\t-false\n\tcc -c answer.c -o made.o\n' >Makefile
printf 'all:\n\tfrobcc -c answer.c\n' >broken.mk
mkdir -p apps/frobnicate/2.1/bin
cp /usr/bin/true apps/frobnicate/2.1/bin/frobnicate
"""

MPIRUN = "mpirun -np 2 --oversubscribe --bind-to none --mca oob_tcp_if_include lo"
MPIRUN += " --mca pml ob1 --mca btl self,vader"
PYTHON = "python3 -S"
