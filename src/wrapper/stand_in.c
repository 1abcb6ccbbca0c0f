#include "wrapper/stand_in.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    sigset_t mask;
    struct sigaction child_action;
} Inherited;

void stand_in_exec(const char *path, char **arguments)
{
    execvp(path, arguments);
    int cause = errno;
    fprintf(stderr, "jobtrail-ld: cannot run %s: %s (mend or remove that file)\n", path, strerror(cause));
    exit(cause == ENOENT ? 127 : 126);
}

/* A terminal stops a whole process group, so the wrapper simply stops with the linker. An ignored SIGCHLD
 * would lose the linker's status. */
static void hold_signals(sigset_t *held, Inherited *inherited)
{
    sigfillset(held);
    sigdelset(held, SIGTSTP);
    sigdelset(held, SIGTTIN);
    sigdelset(held, SIGTTOU);
    sigprocmask(SIG_BLOCK, held, &inherited->mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited->child_action);
}

static void restore_signals(const Inherited *inherited)
{
    sigaction(SIGCHLD, &inherited->child_action, NULL);
    sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
}

static int wait_passing_signals(pid_t linker, const sigset_t *held)
{
    for (int status;;) {
        int number = sigwaitinfo(held, NULL);
        if (number == SIGCHLD && waitpid(linker, &status, WNOHANG) == linker)
            return status;
        if (number > 0 && number != SIGCHLD)
            kill(linker, number);
    }
}

/* A core of the wrapper would overwrite the linker's. */
static _Noreturn void die_of(int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    _exit(128 + number);
}

void stand_in_run(const char *path, char **arguments)
{
    sigset_t held;
    Inherited inherited;
    hold_signals(&held, &inherited);
    pid_t wrapper = getpid(), linker = fork();
    if (linker == 0) {
        /* SIGKILL cannot be passed on. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != wrapper)
            raise(SIGKILL);
    }
    if (linker <= 0) {
        restore_signals(&inherited);
        stand_in_exec(path, arguments);
    }
    int status = wait_passing_signals(linker, &held);
    if (WIFSIGNALED(status))
        die_of(WTERMSIG(status));
    if (WEXITSTATUS(status) != 0)
        exit(WEXITSTATUS(status));
    restore_signals(&inherited);
}
