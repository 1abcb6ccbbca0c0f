#include "cli/call.h"
#include "cli/job_file.h"
#include "cli/render.h"

static const Option options[] = {
    {"html", "FILE", "write its page of the dashboard, with its script and environment, as one file"},
    {0},
};

/* Drawing a job's curves reads all its samples. */
static gboolean is_too_large_to_draw(const json_t *job)
{
    const double most_node_seconds = 5000 * 3600.0;
    double nodes = (double)json_array_size(json_object_get(job, "hosts"));
    return nodes * field_figure(json_object_get(job, "used"), "seconds") > most_node_seconds;
}

static gboolean perform(Call *call, GError **error)
{
    if (call_get(call, "html"))
        return job_file_write(call, error);
    g_autoptr(json_t) job = call_ask_about_job(call, "show", NULL, error);
    if (!job)
        return FALSE;
    if (call_put_data(call, job, JOB_COLUMNS ",used.unattributed_cpu_seconds,used.processes,used.oom_kills"))
        return TRUE;
    gboolean draws = !is_too_large_to_draw(job);
    g_autoptr(json_t) timeline = draws ? call_ask_about_job(call, "timeline", NULL, error) : NULL;
    g_autoptr(json_t) failed = timeline || !draws ? call_ask_about_job(call, "procs", "failed", error) : NULL;
    if (!failed)
        return FALSE;
    render_show(call->page, job, timeline, failed);
    if (!draws) {
        page_end_line(call->page);
        page_put_note(call->page, 0, STYLE_FAINT,
                      "Its curves take a while to read; jobtrail metrics draws them.");
    }
    return TRUE;
}

const Command command_show = {
    "show",  "report what a job asked for, used and ran, and how it ended", OPERAND_JOB, "JOB", options,
    perform,
};
