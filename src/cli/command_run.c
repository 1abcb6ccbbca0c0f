#include <signal.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/call.h"
#include "cli/run_chirp.h"
#include "program/paths.h"

enum {
    STATUS_CANNOT_START = 126,
    STATUS_NOT_FOUND = 127,
};

static void do_nothing(G_GNUC_UNUSED int number)
{
}

/* A write that fails must not end the recording. The command would inherit SIG_IGN, but not a handler. */
static void survive(int number)
{
    if (signal(number, do_nothing) == SIG_IGN)
        signal(number, SIG_IGN);
}

static gboolean report(Call *call, const char *job, GError **error)
{
    call_redirect(call, STDERR_FILENO);
    call_set(call, "cluster", RUN_CLUSTER);
    call_set(call, "job", job);
    if (call->format == OUTPUT_TEXT && call->page->terminal.interactive)
        page_end_line(call->page);
    return command_show.perform(call, error) && call_flush(call, error);
}

static gboolean perform(Call *call, GError **error)
{
    survive(SIGPIPE);
    survive(SIGXFSZ);
    gboolean chirps = call_get(call, "chirp") != NULL;
    g_autofree char *directory = chirps ? g_strdup(call->data) : paths_data_directory(call->data);
    RunRequest request = {directory, call_config_path(call), call_get(call, "name"), call->operands};
    RunResult result = {0};
    g_autoptr(GError) failure = NULL;
    gboolean recorded = (chirps ? run_chirping : run_command)(&request, &result, &failure);
    g_autofree char *job = result.job;
    if (!job && !result.unstartable) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    }

    /* The command's status holds, whatever became of its record or its report. */
    if (!recorded || (!chirps && !report(call, job, &failure)))
        error_report(failure);
    if (job)
        call->status = run_exit_like(result.wait_status);
    else
        call->status =
            g_error_matches(failure, ERROR_DOMAIN, ERROR_NOT_FOUND) ? STATUS_NOT_FOUND : STATUS_CANNOT_START;
    return TRUE;
}

static const Option options[] = {
    {"name", "NAME", "the job's name (default: the command's)"},
    {"chirp", NULL, "wrap an HTCondor job: report by chirp, and keep a record only with --data"},
    {0},
};

const Command command_run = {
    "run",
    "record a command, report on stderr, and exit as it did",
    OPERAND_COMMAND,
    "-- COMMAND...",
    options,
    perform,
    .local_only = TRUE,
};
