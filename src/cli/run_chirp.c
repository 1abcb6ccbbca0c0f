#include "cli/run_chirp.h"

#include "base/log.h"
#include "cli/run_child.h"
#include "scheduler/htcondor/chirp.h"

static void send_summary(void *context, const JobSummary *summary, gboolean final)
{
    Chirp **chirp = context;
    if (final)
        chirp_finish(g_steal_pointer(chirp), summary);
    else
        chirp_send(*chirp, summary);
}

/* Returns whether the command has had its turn. */
static gboolean try_recording(const RunRequest *request, RunResult *result, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (!run_command(request, result, &failure))
        log_debug("%s", failure->message);
    if (result->unstartable)
        g_propagate_error(error, g_steal_pointer(&failure));
    return result->job || result->unstartable;
}

static gboolean record(RunRequest request, RunResult *result, GError **error)
{
    g_autofree char *job_name = request.name ? NULL : chirp_job_name();
    Chirp *chirp = chirp_new();
    request.name = request.name ? request.name : job_name;
    request.listener = (RunListener){chirp ? send_summary : NULL, &chirp};
    gboolean done = request.data_directory && try_recording(&request, result, error);
    request.data_directory = NULL;
    done = done || (chirp && try_recording(&request, result, error));
    if (chirp)
        chirp_finish(chirp, NULL);
    return done;
}

gboolean run_chirping(const RunRequest *request, RunResult *result, GError **error)
{
    *result = (RunResult){0};
    child_keep_error_output();
    if (!record(*request, result, error)) {
        child_replace_self(request->command, error);
        result->unstartable = TRUE;
    }
    if (result->unstartable)
        child_restore_error_output();
    return !result->unstartable;
}
