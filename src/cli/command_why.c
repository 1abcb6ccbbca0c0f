#include "cli/call.h"
#include "cli/render.h"

#define FINDING_COLUMNS                                                                                      \
    "code,kind,summary,evidence,advice,node,executable,pid,subject,time,request,wasted_core_seconds,"        \
    "wasted_gpu_seconds"

static gboolean perform(Call *call, GError **error)
{
    g_autoptr(json_t) explanation = call_ask(call, "why", error);
    if (!explanation)
        return FALSE;
    const json_t *data = call->format == OUTPUT_CSV ? json_object_get(explanation, "findings") : explanation;
    if (!call_put_data(call, data, FINDING_COLUMNS))
        render_why(call->page, explanation);
    return TRUE;
}

const Command command_why = {
    "why", "say why a job failed, what it wasted, and what to do", OPERAND_JOB, "JOB", NULL, perform,
};
