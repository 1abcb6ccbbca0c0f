#include "import/past_job.h"

#include "record/schema.h"
#include "scheduler/users.h"

static gint64 count_fields(const JobStateRecord *state, gboolean only_known)
{
    gint64 count = 0;
    for (const Field *field = record_schema(RECORD_JOB_STATE)->fields; field->name; field++) {
        gboolean known =
            field_is_number(field) ? FIELD_NUMBER(state, field) != UNKNOWN : FIELD_TEXT(state, field) != NULL;
        count += known || !only_known;
    }
    return count;
}

/* An agent's record with the same key is later than the end by a second or more, and so holds. Of two
 * imports, the fuller one does, by a microsecond for each field. */
void past_job_add_state(JobStateRecord *state, gboolean is_correction, RecordBatch *records)
{
    if (state->uid == UNKNOWN && state->user)
        state->uid = users_uid_of(state->user);
    state->head.time_us =
        state->ended_us + count_fields(state, TRUE) + (is_correction ? count_fields(state, FALSE) : 0);
    g_ptr_array_add(records, record_ref(state));
}

/* A stay finds its job by its uid. For an account that is gone, it needs a state that names the user. */
static void add_claim(const JobStateRecord *state, gint64 first_seen_us, RecordBatch *records)
{
    JobStateRecord *claim = record_new_like(RECORD_JOB_STATE, state);
    claim->source = STATE_FROM_IMPORT;
    claim->submitted_us = first_seen_us;
    claim->user = g_strdup(state->user);
    g_ptr_array_add(records, claim);
}

void past_job_add_usage(const JobStateRecord *state, gint64 cpu_us, gint64 peak_memory_bytes,
                        const char *tool, RecordBatch *records)
{
    if (state->started_us == UNKNOWN || (cpu_us == UNKNOWN && peak_memory_bytes == UNKNOWN) ||
        (state->uid == UNKNOWN && !state->user))
        return;
    NodeTotalsRecord *totals = record_new_like(RECORD_NODE_TOTALS, state);
    totals->head.node = state->uid != UNKNOWN
                            ? g_strdup_printf(IMPORTED_NODE_PREFIX "%" G_GINT64_FORMAT, state->uid)
                            : g_strconcat(IMPORTED_NODE_PREFIX "~", state->user, NULL);
    totals->head.first_seen_us = state->started_us;
    totals->head.time_us = state->ended_us + (cpu_us != UNKNOWN) + (peak_memory_bytes != UNKNOWN);
    totals->run = state->submitted_us;
    totals->scheduler = g_strdup(state->scheduler);
    totals->uid = state->uid;
    totals->capture = g_strdup(tool);
    totals->usage.cpu_us = totals->unattributed_cpu_us = cpu_us;
    totals->peak_memory_bytes = peak_memory_bytes;
    totals->ended_us = state->ended_us;
    g_ptr_array_add(records, totals);
    if (state->uid == UNKNOWN)
        add_claim(state, totals->head.first_seen_us, records);

    GapRecord *gap = record_new_like(RECORD_GAP, totals);
    gap->run = totals->run;
    gap->cause = g_strdup("imported");
    gap->detail =
        g_strdup_printf("%s knows no processes or software, and has a measure of its own for memory", tool);
    gap->count = 1;
    g_ptr_array_add(records, gap);
}
