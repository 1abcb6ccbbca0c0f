/* spawn COUNT PROGRAM [ARGUMENT...]: runs the program that many times, one after the other. Then it prints
 * the CPU seconds of itself and its children, as wait4 gave them. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static double seconds(const struct rusage *usage)
{
    return (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) +
           (double)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) / 1e6;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    struct rusage usage;
    double total = 0;
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
        int status;
        pid_t child = fork();
        if (child == 0) {
            execv(argv[2], argv + 2);
            _exit(127);
        }
        if (child < 0 || wait4(child, &status, 0, &usage) != child || status != 0)
            return 1;
        total += seconds(&usage);
    }
    getrusage(RUSAGE_SELF, &usage);
    return printf("cpu_seconds %.6f\n", total + seconds(&usage)) < 0;
}
