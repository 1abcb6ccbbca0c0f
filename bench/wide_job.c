/* wide_job DIR NODES HOURS   stores job 1, which has a sample from each of its nodes every 10 s */
#include <stdio.h>

#include "base/clock.h"
#include "base/error.h"
#include "history/year.h"

enum {
    CORES = 128,
    UID = 10000,
};

#define INTERVAL_US (10 * SECOND_US)
#define MEMORY_BYTES (G_GINT64_CONSTANT(256) << 30)

static void *add(RecordBatch *batch, RecordKind kind, const void *like)
{
    void *record = like ? record_new_like(kind, like) : record_new(kind);
    g_ptr_array_add(batch, record);
    return record;
}

static JobStateRecord *add_state(RecordBatch *batch, int nodes, gint64 length_us)
{
    JobStateRecord *state = add(batch, RECORD_JOB_STATE, NULL);
    GString *names = g_string_new(NULL);
    for (int node = 0; node < nodes; node++)
        g_string_append_printf(names, "node%04d%c", node, '\0');
    state->head.cluster = g_strdup("wide");
    state->head.job = g_strdup("1");
    state->scheduler = g_strdup("slurm");
    state->source = STATE_FROM_QUEUE;
    state->attempt = 0;
    state->uid = UID;
    state->state = JOB_COMPLETED;
    state->nodes = g_string_free_to_bytes(names);
    state->node_count = nodes;
    state->cpus = (gint64)nodes * CORES;
    state->memory_bytes = nodes * MEMORY_BYTES;
    state->submitted_us = state->started_us = YEAR_START_US;
    state->head.time_us = state->ended_us = YEAR_START_US + length_us;
    return state;
}

/* It computes less while it writes, for the last five minutes of every four hours. */
static void advance(gint64 *values, gint64 age_us, double speed, GRand *random)
{
    gboolean writes = age_us % (4 * HOUR_US) > 4 * HOUR_US - 5 * MINUTE_US;
    for (guint metric = 0; metric < METRIC_READS; metric++) {
        if (metric != METRIC_CPU_US)
            values[metric] = metric_info[metric].counter * values[metric] + g_rand_int_range(random, 0, 4096);
    }
    values[METRIC_CPU_US] +=
        (gint64)(CORES * INTERVAL_US * speed * (writes ? 0.3 : g_rand_double_range(random, 0.97, 1)));
    values[METRIC_WRITE_BYTES] += writes * (G_GINT64_CONSTANT(1) << 30);
    values[METRIC_ANONYMOUS_BYTES] += (gint64)(MEMORY_BYTES * speed * 0.7);
}

static void add_node(RecordBatch *batch, const JobStateRecord *state, int node, GRand *random)
{
    NodeTotalsRecord *totals = add(batch, RECORD_NODE_TOTALS, state);
    totals->head.node = g_strdup_printf("node%04d", node);
    totals->head.first_seen_us = totals->run = state->started_us;
    totals->uid = UID;
    totals->ended_us = state->ended_us;
    totals->memory_limit_bytes = MEMORY_BYTES;
    gint64 values[METRIC_COUNT] = {0};
    double speed = node % 97 == 5 ? 0.6 : g_rand_double_range(random, 0.9, 1);
    for (gint64 age_us = INTERVAL_US; age_us <= state->ended_us - state->started_us; age_us += INTERVAL_US) {
        SampleRecord *sample = add(batch, RECORD_SAMPLE, totals);
        sample->head.time_us = state->started_us + age_us;
        advance(values, age_us, speed, random);
        for (guint metric = 0; metric < METRIC_READS; metric++)
            sample->values[metric] = values[metric];
    }
    totals->usage.cpu_us = values[METRIC_CPU_US];
    totals->peak_memory_bytes = values[METRIC_ANONYMOUS_BYTES];
    totals->read_bytes = values[METRIC_READ_BYTES];
    totals->write_bytes = values[METRIC_WRITE_BYTES];
}

static gboolean fill(Store *store, int nodes, gint64 length_us, GError **error)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(RecordBatch) head = record_batch_new();
    const JobStateRecord *state = add_state(head, nodes, length_us);
    for (int node = 0; node < nodes; node++) {
        g_autoptr(RecordBatch) batch = record_batch_new();
        add_node(batch, state, node, random);
        if (!store_apply(store, batch, error))
            return FALSE;
    }
    return store_apply(store, head, error);
}

int main(int count, char **words)
{
    if (count != 4) {
        fputs("usage: wide_job DIR NODES HOURS\n", stderr);
        return 2;
    }
    GError *error = NULL;
    g_autoptr(Store) store = store_open(words[1], STORE_WRITE, &error);
    if (store)
        fill(store, (int)g_ascii_strtoll(words[2], NULL, 10), g_ascii_strtoll(words[3], NULL, 10) * HOUR_US,
             &error);
    return error ? error_report(error) : 0;
}
