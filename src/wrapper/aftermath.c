#include "wrapper/aftermath.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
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
static void close_all(void)
{
#ifdef SYS_close_range
    if (syscall(SYS_close_range, 0, ~0U, 0) == 0)
        return;
#endif
    for (int descriptor = 0; descriptor < COMMON_DESCRIPTORS; descriptor++)
        close(descriptor);
}

/* Makes standard input a pipe from standard output, which is the helper's to keep. Returns its id, or 0. */
static pid_t start_helper(char **arguments)
{
    char path[PATH_MAX + sizeof HELPER] = "";
    char *slash = readlink("/proc/self/exe", path, PATH_MAX) > 0 ? strrchr(path, '/') : NULL;
    int ends[2];
    close_all();
    if (!slash || pipe(ends) != 0 || open("/dev/null", O_WRONLY) != STDERR_FILENO)
        return 0;
    memcpy(slash + 1, HELPER, sizeof HELPER);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    /* Modules bring builds of their own of the libraries that the helper needs. */
    unsetenv("LD_LIBRARY_PATH");
    pid_t helper;
    int failure = posix_spawn(&helper, path, NULL, NULL, arguments, environ);
    close(STDOUT_FILENO);
    return failure ? 0 : helper;
}

/* 1 for a byte, 0 for the end, and -1 if neither came in time. */
static int await(int timeout_ms)
{
    char byte;
    return poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, timeout_ms) == 1
               ? (int)read(STDIN_FILENO, &byte, 1)
               : -1;
}

/* The helper writes a byte once it has done with the output. If it is slow to write the record after that, it
 * is left to finish alone. */
void aftermath_run(char *linker, char **arguments)
{
    arguments[0] = linker;
    pid_t helper = start_helper(arguments);
    if (!helper)
        return;
    int heard = await(OUTPUT_TIMEOUT_MS);
    if (heard < 0)
        kill(helper, SIGKILL);
    else if (heard == 0 || await(RECORD_TIMEOUT_MS) == 0)
        waitpid(helper, NULL, 0);
}
