#include "cli/run_child.h"

#include <errno.h>
#include <glib-unix.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"

static const int passed_on[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                SIGUSR2, SIGALRM, SIGXCPU, SIGWINCH};

/* The command's standard error while that is not this process's, or else -1. */
static int error_output = -1;

/* One that is to be closed at the exec only holds the place of a closed one. */
void child_keep_error_output(void)
{
    auto_descriptor nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (nowhere < 0 || g_getenv("JOBTRAIL_DEBUG") || fcntl(STDERR_FILENO, F_GETFD) != 0)
        return;
    if ((error_output = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)) >= 0)
        dup2(nowhere, STDERR_FILENO);
}

void child_restore_error_output(void)
{
    if (error_output >= 0)
        dup2(error_output, STDERR_FILENO);
    descriptor_clear(&error_output);
}

static gboolean fail_to_run(const char *program, int cause, GError **error)
{
    errno = cause;
    fail_errno(error, "cannot run %s", program);
    return error_advise(error,
                        cause == ENOENT ? "check its name and PATH" : "check that it is an executable file");
}

gboolean child_replace_self(char **command, GError **error)
{
    child_restore_error_output();
    execvp(command[0], command);
    return fail_to_run(command[0], errno, error);
}

gboolean child_prepare(Child *child, GError **error)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    for (gsize i = 0; i < G_N_ELEMENTS(passed_on); i++)
        sigaddset(&signals, passed_on[i]);
    *child = (Child){.signal_file = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC)};
    if (child->signal_file < 0)
        return fail_errno(error, "cannot watch for signals");
    sigprocmask(SIG_BLOCK, &signals, &child->inherited_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &child->inherited_child_action);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    return TRUE;
}

static void G_GNUC_NORETURN become(const Child *child, char **command, char **environment, int report)
{
    sigaction(SIGCHLD, &child->inherited_child_action, NULL);
    sigprocmask(SIG_SETMASK, &child->inherited_mask, NULL);
    child_restore_error_output();
    execvpe(command[0], command, environment);
    int cause = errno;
    file_write_all(report, &cause, sizeof cause);
    _exit(127);
}

gboolean child_start(Child *child, char **command, char **environment, GError **error)
{
    int ends[2], cause = 0;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_errno(error, "cannot run %s", command[0]);
    auto_descriptor report = ends[0];
    child->pid = fork();
    if (child->pid == 0)
        become(child, command, environment, ends[1]);
    descriptor_clear(&ends[1]);
    if (child->pid < 0)
        return fail_errno(error, "cannot run %s", command[0]);
    if (TEMP_FAILURE_RETRY(read(report, &cause, sizeof cause)) <= 0)
        return TRUE;
    waitpid(child->pid, NULL, 0);
    return fail_to_run(command[0], cause, error);
}

static void collect_orphans(Child *child)
{
    siginfo_t ended = {0};
    while (!child->ended && waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid) {
        child->ended = ended.si_pid == child->pid;
        if (!child->ended)
            waitpid(ended.si_pid, NULL, 0);
        ended.si_pid = 0;
    }
}

/* The terminal sends its keys' signals to the command itself, but a hang-up to the session's leader alone. */
static gboolean on_signals(int file, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    Child *child = data;
    for (struct signalfd_siginfo info; read(file, &info, sizeof info) == sizeof info;) {
        if (info.ssi_signo != SIGCHLD && (info.ssi_code != SI_KERNEL || info.ssi_signo == SIGHUP))
            kill(child->pid, (int)info.ssi_signo);
    }
    collect_orphans(child);
    return G_SOURCE_CONTINUE;
}

void child_wait(Child *child)
{
    guint watch = g_unix_fd_add(child->signal_file, G_IO_IN, on_signals, child);
    while (!child->ended)
        g_main_context_iteration(NULL, TRUE);
    g_source_remove(watch);
}
