#include "base/child.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/units.h"

#define REAP_US SECOND_US

typedef struct {
    const ChildCommand *command;
    pid_t pid;
    int output;
    int errors;
    gint64 deadline_us;
    gint64 output_bytes;
    char complaint[256];
} Child;

/* The agent's own signal mask and ignored signals are not passed on. Returns an errno. */
static int spawn_with(Child *child, int output, int errors)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, errors, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t settings;
    posix_spawnattr_init(&settings);
    posix_spawnattr_setsigmask(&settings, &none);
    posix_spawnattr_setsigdefault(&settings, &all);
    posix_spawnattr_setflags(&settings,
                             POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

    const ChildCommand *command = child->command;
    int cause = posix_spawn(&child->pid, command->arguments[0], &files, &settings,
                            (char *const *)command->arguments, (char *const *)command->environment);
    posix_spawnattr_destroy(&settings);
    posix_spawn_file_actions_destroy(&files);
    return cause;
}

static void close_from(int first)
{
#ifdef SYS_close_range
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
#endif
    for (int descriptor = first, limit = getdtablesize(); descriptor < limit; descriptor++)
        close(descriptor);
}

/* No signal may run this program's handlers in the fork. Returns an errno. */
static int fork_with(Child *child, int output, int errors)
{
    if ((child->pid = fork()) < 0)
        return errno;
    setpgid(child->pid, child->pid);
    if (child->pid > 0)
        return 0;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    dup2(output, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    close_from(STDERR_FILENO + 1);
    _exit(child->command->function(child->command->input));
}

static int open_pipe(int *read_end)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    *read_end = ends[0];
    return ends[1];
}

static gboolean spawn(Child *child, GError **error)
{
    auto_descriptor output = open_pipe(&child->output);
    auto_descriptor errors = open_pipe(&child->errors);
    if (output >= 0 && errors >= 0 &&
        (errno = (child->command->function ? fork_with : spawn_with)(child, output, errors)) == 0)
        return TRUE;
    return fail_errno(error, "cannot run %s", child->command->arguments[0]);
}

static void read_errors(Child *child)
{
    char buffer[4096];
    gssize size = TEMP_FAILURE_RETRY(read(child->errors, buffer, sizeof buffer - 1));
    buffer[MAX(size, 0)] = '\0';
    g_strlcat(child->complaint, buffer, sizeof child->complaint);
    if (size <= 0)
        descriptor_clear(&child->errors);
}

static gboolean read_output(Child *child, ChildReader reader, void *data, GError **error)
{
    char buffer[65536];
    gssize size = TEMP_FAILURE_RETRY(read(child->output, buffer, sizeof buffer));
    if (size <= 0) {
        descriptor_clear(&child->output);
        return TRUE;
    }
    child->output_bytes += size;
    if (child->output_bytes > child->command->max_output_bytes)
        return fail(error, ERROR_FAILED, "%s printed too much", child->command->arguments[0]);
    return reader(data, buffer, size, error);
}

/* Leaves the child unreaped, so that its pid still names its process group. */
static gboolean has_exited(const Child *child)
{
    siginfo_t info = {0};
    return waitid(P_PID, child->pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid != 0;
}

static gboolean follow(Child *child, ChildReader reader, void *data, GError **error)
{
    const ChildCommand *command = child->command;
    for (gboolean open; (open = child->output >= 0 || child->errors >= 0) || !has_exited(child);) {
        gint64 left_us = child->deadline_us - g_get_monotonic_time();
        if (left_us <= 0) {
            g_autofree char *limit = units_format_duration(command->timeout_us);
            return fail(error, ERROR_TIMEOUT, "%s did not answer within %s", command->arguments[0], limit);
        }
        struct pollfd watched[] = {
            {command->cancel, POLLIN}, {child->errors, POLLIN}, {child->output, POLLIN}};
        poll(watched, G_N_ELEMENTS(watched), open ? left_us / MILLISECOND_US + 1 : 2);
        if (watched[0].revents)
            return fail(error, ERROR_FAILED, "%s was cancelled", command->arguments[0]);
        if (watched[1].revents)
            read_errors(child);
        if (watched[2].revents && !read_output(child, reader, data, error))
            return FALSE;
    }
    return TRUE;
}

/* A child that is stuck in a hung file system outlives SIGKILL, and is left behind. */
static int reap(const Child *child)
{
    kill(-child->pid, SIGKILL);
    int status = -1;
    gint64 deadline_us = g_get_monotonic_time() + REAP_US;
    while (waitpid(child->pid, &status, WNOHANG) == 0 && g_get_monotonic_time() < deadline_us)
        g_usleep(MILLISECOND_US);
    return status;
}

static gboolean check_status(Child *child, int status, GError **error)
{
    if (status == 0)
        return TRUE;
    child->complaint[strcspn(child->complaint, "\n")] = '\0';
    return fail(error, ERROR_FAILED, "%s failed: %s", child->command->arguments[0],
                *child->complaint ? child->complaint : "it gave no reason");
}

gboolean child_run(const ChildCommand *command, ChildReader reader, void *data, GError **error)
{
    Child child = {command, .output = -1, .errors = -1,
                   .deadline_us = g_get_monotonic_time() + command->timeout_us};
    gboolean succeeded = FALSE;
    if (spawn(&child, error)) {
        gboolean finished = follow(&child, reader, data, error);
        int status = reap(&child);
        succeeded = finished && check_status(&child, status, error);
    }
    descriptor_clear(&child.output);
    descriptor_clear(&child.errors);
    return succeeded;
}

gboolean child_gather(void *data, const char *output, gsize size, G_GNUC_UNUSED GError **error)
{
    g_string_append_len(data, output, (gssize)size);
    return TRUE;
}
