#include "cli/call.h"
#include "cli/render.h"

static gboolean perform(Call *call, GError **error)
{
    g_autoptr(json_t) job = call_ask_about_job(call, "show", NULL, error);
    if (!job)
        return FALSE;
    if (call_put_data(call, job, JOB_COLUMNS ",used.unattributed_cpu_seconds,used.processes,used.oom_kills"))
        return TRUE;
    g_autoptr(json_t) timeline = call_ask_about_job(call, "timeline", NULL, error);
    g_autoptr(json_t) failed = timeline ? call_ask_about_job(call, "procs", "failed", error) : NULL;
    if (failed)
        render_show(call->page, job, timeline, failed);
    return failed != NULL;
}

const Command command_show = {
    "show", "report what a job asked for, used and ran, and how it ended", OPERAND_JOB, "JOB", NULL, perform,
};
