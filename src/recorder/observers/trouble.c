#include "recorder/observers/trouble.h"

#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "base/list.h"
#include "record/role.h"

enum {
    CANNOT_RUN = 126,
    NOT_FOUND = 127,
    SIGNALLED = 128,
    NOTABLE_SHARE = 10, /* a tenth of the job */
};

static const gint64 tidying_us = 5 * SECOND_US;

static Role role_of_path(const char *executable)
{
    const char *slash = executable ? strrchr(executable, '/') : NULL;
    if (!slash)
        return ROLE_PROGRAM;
    return g_str_equal(slash, "/busybox") ? ROLE_SHELL : role_of(slash + 1);
}

static gboolean is_probe(const Ended *process)
{
    for (const char *word = NULL; (word = list_next(process->arguments, word));) {
        if (g_str_equal(word, "--version") || g_str_equal(word, "--help"))
            return TRUE;
    }
    return role_of_path(process->executable) == ROLE_PROBE;
}

static gboolean was_struck(const RunEnd *end)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGSYS, SIGXCPU, SIGXFSZ};
    for (gsize i = 0; i < G_N_ELEMENTS(faults); i++) {
        if (end->signal == faults[i])
            return TRUE;
    }
    return end->killer == KILLER_OUT_OF_MEMORY || end->killer == KILLER_SCHEDULER ||
           end->killer == KILLER_OUTSIDE;
}

/* A shell's own status repeats a child's, or a test's, unless it could not start a command. Any other
 * parent deals with its children's failures, and fails in turn if they matter. */
static gboolean has_failed(const Ended *process, const RunEnd *end)
{
    if (process->parent_executable && role_of_path(process->parent_executable) != ROLE_SHELL)
        return FALSE;
    if (end->outcome == PROCESS_KILLED)
        return end->signal == SIGKILL && end->killer != KILLER_JOB;
    if (end->exit_code == CANNOT_RUN || end->exit_code == NOT_FOUND)
        return TRUE;
    return end->exit_code > 0 && end->exit_code != SIGNALLED + SIGPIPE && !process->forked &&
           role_of_path(process->executable) != ROLE_SHELL && !is_probe(process);
}

void trouble_note(Trouble *trouble, const Ended *process, const RunEnd *end)
{
    trouble->certain |= end->outcome == PROCESS_KILLED && was_struck(end);
    if (!has_failed(process, end))
        return;
    trouble->failed_us = MAX(trouble->failed_us, end->time_us);
    trouble->heaviest_cpu_us = MAX(trouble->heaviest_cpu_us, process->cpu_us);
}

/* A light program's failure is harmless where the job went on to do its work. */
gboolean trouble_is_bad(const Trouble *trouble, const RunEnd *end, gint64 lasted_us, gint64 cpu_us)
{
    if (trouble->certain || end->outcome == PROCESS_KILLED || end->exit_code > 0)
        return TRUE;
    return trouble->failed_us &&
           (trouble->heaviest_cpu_us >= cpu_us / NOTABLE_SHARE ||
            end->time_us - trouble->failed_us <= MAX(tidying_us, lasted_us / NOTABLE_SHARE));
}
