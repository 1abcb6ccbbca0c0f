#include "base/log.h"
#include "cli/call.h"
#include "cli/render.h"

static gboolean perform(Call *call, GError **error)
{
    gboolean filtered = call->operands[0] || g_hash_table_size(call->parameters) > 0;
    gboolean limit_given = call_get(call, "limit") != NULL;
    guint limit = call->format == OUTPUT_TEXT ? JOBS_TEXT_LIMIT : JOBS_DATA_LIMIT;
    /* One more than is shown tells whether there are more. */
    if (!limit_given)
        call_set(call, "limit", page_printf(call->page, "%u", limit + 1));
    call_set(call, "job", call->operands[0]);

    g_autoptr(json_t) jobs = call_ask(call, "jobs", error);
    if (!jobs)
        return FALSE;
    gboolean cut = !limit_given && json_array_remove(jobs, limit) == 0;
    if (!call_put_data(call, jobs, JOB_COLUMNS ",finding_codes")) {
        if (json_array_size(jobs) > 0)
            render_jobs(call->page, jobs);
        else
            log_line(filtered ? "no job matches" : "no jobs are recorded yet");
    }
    if (!call_flush(call, error))
        return FALSE;
    if (cut)
        log_line("these are only the latest %u jobs (--limit N gives more, and --limit 0 all)", limit);
    return TRUE;
}

static const Option options[] = {
    OWNER_OPTIONS,
    PLACE_OPTIONS,
    {"state", "STATE,...", "only in these states, such as running or failed,timeout"},
    {"finding", "CODE,...",
     "only ended jobs with one of these findings, such as out-of-memory, or any failure or waste"},
    {"since", "TIME", "queued or running since a date (2026-01-05) or an age (2h, 7d)"},
    {"until", "TIME", "queued or running before a date or an age"},
    {"ended-before", "TIME", "only those that ended before a date or an age"},
    {"cpus", "N[-M]", "only with so many CPUs"},
    {"nodes", "N[-M]", "only with so many nodes"},
    SOFTWARE_OPTIONS,
    {"where", "FIELD=VALUE,...", "only those that a report counts in the rows with exactly these values"},
    {"all-attempts", NULL, "list each attempt of a requeued job"},
    {"limit", "N", "at most N; 0 for all (default: 50, or 1000 as JSON or CSV)"},
    {0},
};

const Command command_jobs = {
    "jobs",  "list jobs, the latest first, or the parts of an array", OPERAND_OPTIONAL, "[ID]", options,
    perform,
};
