#include "base/log.h"
#include "cli/call.h"
#include "cli/render.h"

#define COLUMNS                                                                                              \
    "node,stay,number,parent_number,pid,parent_pid,uid,step,executable,arguments,directory,forked,started,"  \
    "ended," USAGE_COLUMNS("") ",outcome,exit_code,signal,killed_by.kind,killed_by.uid,killed_by.pid,"       \
                               "killed_by.executable"

static gboolean put_omissions(Call *call, GError **error)
{
    g_autoptr(json_t) job = call_ask_about_job(call, "show", NULL, error);
    const json_t *gaps = json_object_get(job, "gaps");
    for (gsize i = 0; i < json_array_size(gaps); i++) {
        const json_t *gap = json_array_get(gaps, i);
        if (!field_is(gap, "cause", "processes-not-kept"))
            continue;
        const char *count = format_count(call->page, json_get_number(gap, "count"), "process", "processes");
        page_put_wrapped(call->page, STYLE_WARNING,
                         page_join(call->page, "Not kept, but counted in the job's totals", ": ", count));
    }
    return job != NULL;
}

static gboolean perform(Call *call, GError **error)
{
    gboolean unfolded = call_get(call, "unfold") != NULL;
    gboolean failed = call_get(call, "failed") != NULL;
    call_set(call, "unfold", NULL);
    g_autoptr(json_t) processes = call_ask(call, "procs", error);
    if (!processes)
        return FALSE;
    if (call_put_data(call, processes, COLUMNS))
        return TRUE;
    if (json_array_size(processes) == 0)
        log_line("no %sprocess of job %s is recorded", failed ? "failed " : "", call_get(call, "job"));
    else if (failed && !unfolded)
        render_failures(call->page, processes, G_MAXSIZE, 0);
    else
        render_process_trees(call->page, processes, unfolded);
    return put_omissions(call, error);
}

static const Option options[] = {
    {"node", "NAME", "only on this node"},
    {"failed", NULL, "only those that ended with a signal or an exit code other than 0"},
    {"unfold", NULL, "give each of many like processes its own line"},
    {0},
};

const Command command_procs = {
    "procs", "print the tree of a job's processes", OPERAND_JOB, "JOB", options, perform,
};
