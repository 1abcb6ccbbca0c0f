#include "wrapper/aftermath.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define HELPER "jobtrail-watermark"

enum {
    OUTPUT_TIMEOUT_MS = 10000,
    RECORD_TIMEOUT_MS = 250,
    COMMON_DESCRIPTORS = 1024,
};

/* Whoever reads the link's output waits until all who hold its descriptors have gone. */
static void keep_only(int progress)
{
    dup2(progress, STDOUT_FILENO);
    close(STDIN_FILENO);
    dup2(open("/dev/null", O_RDWR), STDERR_FILENO);
#ifdef SYS_close_range
    if (syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0) == 0)
        return;
#endif
    for (int descriptor = STDERR_FILENO + 1; descriptor < COMMON_DESCRIPTORS; descriptor++)
        close(descriptor);
}

static _Noreturn void become_helper(char **arguments, int progress)
{
    char path[PATH_MAX + sizeof HELPER] = "";
    char *slash = readlink("/proc/self/exe", path, PATH_MAX) > 0 ? strrchr(path, '/') : NULL;
    if (!slash)
        _exit(1);
    memcpy(slash + 1, HELPER, sizeof HELPER);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    /* Modules bring builds of their own of the libraries that the helper needs. */
    unsetenv("LD_LIBRARY_PATH");
    keep_only(progress);
    execv(path, arguments);
    _exit(1);
}

/* 1 for a byte, 0 for the end, and -1 if neither came in time. */
static int await(int progress, int timeout_ms)
{
    char byte;
    return poll(&(struct pollfd){progress, POLLIN}, 1, timeout_ms) == 1 ? (int)read(progress, &byte, 1) : -1;
}

/* The helper writes a byte once it has done with the output. If it is slow to write the record after that, it
 * is left to finish alone. */
void aftermath_run(char *linker, char **arguments)
{
    int progress[2];
    arguments[0] = linker;
    pid_t helper = pipe(progress) == 0 ? fork() : -1;
    if (helper == 0)
        become_helper(arguments, progress[1]);
    if (helper < 0)
        return;
    close(progress[1]);
    int heard = await(progress[0], OUTPUT_TIMEOUT_MS);
    if (heard < 0)
        kill(helper, SIGKILL);
    else if (heard == 0 || await(progress[0], RECORD_TIMEOUT_MS) == 0)
        waitpid(helper, NULL, 0);
}
