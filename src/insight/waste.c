#include <math.h>

#include "base/list.h"
#include "insight/waste/audit.h"

static void (*const examiners[])(Audit *audit) = {
    examine_gpus,   examine_idle_nodes, examine_oversubscription, examine_balance, examine_idle_cpus,
    examine_memory, examine_time,       examine_storage,
};

/* For a job that runs, up to its nodes' latest report. 0 if it is not known. */
static double measure_run_us(const Job *job)
{
    gint64 until_us = job->state->ended_us;
    for (guint i = 0; job->state->ended_us == UNKNOWN && i < job->nodes->len; i++)
        until_us = MAX(until_us, ((const Record *)job->nodes->pdata[i])->time_us);
    return job->state->started_us == UNKNOWN ? 0 : fmax(0, (double)until_us - (double)job->state->started_us);
}

/* A scheduler may call a job completed whose main program died. */
static gboolean has_finished(const JobStateRecord *state, const Findings *findings)
{
    for (guint i = 0; i < findings->len; i++) {
        FindingCode code = ((const Finding *)findings->pdata[i])->code;
        if (finding_code_kind(code) == FINDING_FAILURE && code != CODE_IGNORED_DIRECTIVE)
            return FALSE;
    }
    return state->state == JOB_COMPLETED && state->exit_code <= 0;
}

/* For `nodes`, in place of the job's. */
static gint64 scale(const Audit *audit, gint64 fit, gint64 had, double nodes)
{
    gint64 amount = fit != UNKNOWN ? fit : had;
    return amount < 0 ? UNKNOWN : audit_figure(ceil((double)amount / audit->node_count * nodes));
}

/* Many schedulers count memory by CPU, and both by node. So findings about a job's size share one request,
 * which repeats the figures that would otherwise shrink with the rest. */
static void suggest_size(const Audit *audit)
{
    Wish size = audit->fit;
    double nodes = size.nodes != UNKNOWN ? (double)size.nodes : audit->node_count;
    if (size.nodes != UNKNOWN && size.cpus == UNKNOWN)
        size.cpus = scale(audit, UNKNOWN, audit->state->cpus, nodes);
    if (size.cpus != UNKNOWN)
        size.memory_bytes = scale(audit, size.memory_bytes, audit->state->memory_bytes, nodes);
    if (size.nodes != UNKNOWN && audit->state->gpus > 0)
        size.gpus = scale(audit, size.gpus, audit->state->gpus, nodes);
    for (guint i = 0; i < audit->resizing->len; i++)
        audit_suggest(audit, audit->resizing->pdata[i], &size);
}

void examine_waste(const Case *subject, Findings *findings)
{
    const JobStateRecord *state = subject->job->state;
    double run_us = measure_run_us(subject->job);
    if (run_us == 0 || run_us < (double)subject->thresholds->shortest_job_us ||
        g_strcmp0(state->scheduler, LOGIN_SCHEDULER) == 0)
        return;
    g_autoptr(Directives) directives = directives_read(state, subject->job->submission);
    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(NodeUse));
    g_autoptr(GPtrArray) resizing = g_ptr_array_new();
    g_autoptr(GPtrArray) phrases = g_ptr_array_new_with_free_func(g_free);
    Audit audit = {
        subject->job,
        state,
        subject->thresholds,
        directives,
        findings,
        .run_us = run_us,
        .node_count = fmax(1, fmax((double)state->node_count, list_length(state->nodes))),
        .ended = state->ended_us != UNKNOWN,
        .finished = state->ended_us != UNKNOWN && has_finished(state, findings),
        .nodes = nodes,
        .held_us = (double)MAX(state->cpus, 0) * run_us,
        .fit = WISH_UNKNOWN,
        .resizing = resizing,
        .phrases = phrases,
    };
    audit_measure_nodes(&audit);
    for (gsize i = 0; i < G_N_ELEMENTS(examiners); i++)
        examiners[i](&audit);
    suggest_size(&audit);
}
