#include "base/log.h"
#include "cli/call.h"
#include "cli/render.h"

#define COLUMNS                                                                                              \
    "time,node,step,cpu_seconds,cpu_cores,memory_bytes,anonymous_bytes,shared_bytes,cache_bytes,all_read_"   \
    "bytes,"                                                                                                 \
    "all_read_bytes_per_second,all_write_bytes,all_write_bytes_per_second,block_read_bytes,block_read_"      \
    "bytes_per_second,"                                                                                      \
    "block_write_bytes,block_write_bytes_per_second,processes"

static gboolean perform(Call *call, GError **error)
{
    g_autoptr(json_t) document = call_ask(call, call->format == OUTPUT_TEXT ? "timeline" : "metrics", error);
    if (!document)
        return FALSE;
    if (call_put_data(call, document, COLUMNS))
        return TRUE;
    if (json_get_number(document, "samples") > 0)
        render_timeline(call->page, document);
    else
        log_line("no sample of job %s is recorded", call_get(call, "job"));
    return TRUE;
}

static const Option options[] = {
    {"node", "NAME", "only on this node"},
    {"step", "STEP", "only this step, such as batch or 0"},
    {0},
};

const Command command_metrics = {
    "metrics", "chart a job's CPU, memory and I/O over time", OPERAND_JOB, "JOB", options, perform,
};
