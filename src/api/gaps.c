#include "api/gaps.h"

#include "api/document.h"
#include "base/list.h"

static void add_gap(json_t *array, const char *cause, const char *detail, gint64 count, const char *node)
{
    json_t *gap = json_add_object(array);
    json_put_text(gap, "cause", cause);
    json_put_text(gap, "detail", detail);
    json_put_number(gap, "count", count);
    json_put_text(gap, "node", node);
}

static gboolean is_same_gap(const GapRecord *a, const GapRecord *b)
{
    return g_strcmp0(a->cause, b->cause) == 0 && g_strcmp0(a->head.node, b->head.node) == 0;
}

static void put_gaps(json_t *array, const Job *job, gint64 processes)
{
    gint64 count = UNKNOWN;
    for (guint i = 0; i < job->gaps->len; i++) {
        const GapRecord *gap = job->gaps->pdata[i];
        count = known_sum(count, gap->count);
        if (i + 1 < job->gaps->len && is_same_gap(gap, job->gaps->pdata[i + 1]))
            continue;
        /* A filter takes a gap back when it keeps after all what it had left out. */
        if (count != 0)
            add_gap(array, gap->cause, gap->detail, count, gap->head.node);
        count = UNKNOWN;
    }
    if (job->kept_processes != UNKNOWN && processes > job->kept_processes)
        add_gap(array, "processes-not-kept",
                "these processes count in the totals, but are not listed one by one",
                processes - job->kept_processes, NULL);
}

static gboolean has_had_time(const JobStateRecord *state)
{
    const gint64 last_report_us = 20 * SECOND_US;
    return state->ended_us != UNKNOWN && state->ended_us <= g_get_real_time() - last_report_us;
}

/* A job that came and went while no agent watched the spool is known only from the scheduler's history, and
 * no agent can tell whether an earlier one kept its script. */
static void put_unseen_script(json_t *array, const Job *job)
{
    const JobStateRecord *state = job->state;
    if (!job->lacks_submission || !state->submission_job || !has_had_time(state) ||
        (state->source != STATE_FROM_LOG && state->source != STATE_FROM_ACCOUNTING))
        return;
    if (!job_has_gap(job, "script-missed") && !job_has_gap(job, "imported"))
        add_gap(array, "script-missed", "no agent has sent the job's script to this store, if it had one",
                UNKNOWN, NULL);
}

/* Counts rather than names are compared, since a node's agent may know it by another name. */
static void put_silent_nodes(json_t *array, const Job *job)
{
    const JobStateRecord *state = job->state;
    if (state->started_us == UNKNOWN || !has_had_time(state))
        return;
    gint64 absent = list_length(state->nodes), open = 0;
    for (guint i = 0; i < job->nodes->len; i++) {
        const NodeTotalsRecord *totals = job->nodes->pdata[i];
        const Record *next = i + 1 < job->nodes->len ? job->nodes->pdata[i + 1] : NULL;
        if (next && g_strcmp0(next->node, totals->head.node) == 0)
            continue;
        absent--;
        open += totals->ended_us == UNKNOWN;
    }
    if (absent > 0)
        add_gap(array, "nodes-not-recorded", "no agent has reported on these nodes to this store", absent,
                NULL);
    if (open > 0)
        add_gap(array, "node-ends-missed", "these nodes have not sent their last report", open, NULL);
}

void document_put_gaps(json_t *document, const Job *job)
{
    gint64 processes = UNKNOWN;
    for (guint i = 0; i < job->nodes->len; i++)
        processes = known_sum(processes, ((const NodeTotalsRecord *)job->nodes->pdata[i])->processes);
    json_t *array = json_put_array(document, "gaps");
    put_gaps(array, job, processes);
    put_unseen_script(array, job);
    put_silent_nodes(array, job);
}
