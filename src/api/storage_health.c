/* A mount's health over its nodes. It leaves out how often they probed, which tells whether they had jobs. */
#include <math.h>

#include "api/storage_documents.h"

typedef struct {
    gint64 state; /* at the span's end; UNKNOWN if the node had stopped probing */
    gint64 worst_state;
    double latency_sum_us, weight; /* by time */
    gint64 worst_latency_us;
    gint64 troubled_us;
    gint64 troubled_since_us; /* the start of the latest */
    const char *error;
} Summary;

static Summary summarize(const NodeHealth *node, TimeSpan span)
{
    Summary summary = {UNKNOWN, UNKNOWN, .worst_latency_us = UNKNOWN, .troubled_since_us = UNKNOWN};
    for (guint i = 0; i < node->stretches->len; i++) {
        const Stretch *stretch = &g_array_index(node->stretches, Stretch, i);
        if (stretch->until_us < span.since_us)
            continue;
        summary.state = stretch->until_us >= span.until_us ? (gint64)stretch->state : UNKNOWN;
        summary.worst_state = health_worse((MountHealth)MAX(summary.worst_state, HEALTH_OK), stretch->state);
        summary.worst_latency_us = known_max(summary.worst_latency_us, stretch->worst_latency_us);
        gint64 length_us = stretch->until_us - MAX(stretch->since_us, span.since_us);
        if (stretch->probes > 0) {
            summary.latency_sum_us += stretch->latency_us * (double)(length_us + 1);
            summary.weight += (double)(length_us + 1);
        }
        if (stretch->state == HEALTH_OK)
            continue;
        summary.troubled_us += length_us;
        summary.troubled_since_us = stretch->since_us;
        summary.error = stretch->error;
    }
    return summary;
}

static void put_summary(json_t *object, const Summary *summary)
{
    document_put_choice(object, "state", summary->state, mount_health_names);
    document_put_choice(object, "worst_state", summary->worst_state, mount_health_names);
    document_put_seconds(object, "latency_seconds",
                         summary->weight > 0 ? llround(summary->latency_sum_us / summary->weight) : UNKNOWN);
    document_put_seconds(object, "worst_latency_seconds", summary->worst_latency_us);
}

static void put_troubled(json_t *object, const NodeHealth *node, const Summary *summary)
{
    json_put_text(object, "node", node->node);
    put_summary(object, summary);
    document_put_time(object, "since", summary->troubled_since_us, CLOCK_SECONDS);
    document_put_seconds(object, "troubled_seconds", summary->troubled_us / SECOND_US * SECOND_US);
    json_put_text(object, "error", summary->error);
}

static gint64 worse(gint64 a, gint64 b)
{
    return a == UNKNOWN || b == UNKNOWN ? MAX(a, b) : health_worse((MountHealth)a, (MountHealth)b);
}

json_t *storage_describe_health(const GPtrArray *nodes, TimeSpan span)
{
    Summary all = {UNKNOWN, UNKNOWN, .worst_latency_us = UNKNOWN};
    gint64 counts[HEALTH_FAILING + 1] = {0}, probing = 0;
    g_autoptr(json_t) troubled = json_array();
    for (guint i = 0; i < nodes->len; i++) {
        Summary one = summarize(nodes->pdata[i], span);
        probing += one.worst_state != UNKNOWN;
        if (one.state != UNKNOWN)
            counts[one.state]++;
        if (one.worst_state > HEALTH_OK)
            put_troubled(json_add_object(troubled), nodes->pdata[i], &one);
        all.state = worse(all.state, one.state);
        all.worst_state = worse(all.worst_state, one.worst_state);
        all.worst_latency_us = known_max(all.worst_latency_us, one.worst_latency_us);
        all.latency_sum_us += one.latency_sum_us;
        all.weight += one.weight;
    }
    if (probing == 0)
        return json_null();
    json_t *health = json_object();
    put_summary(health, &all);
    json_put_number(health, "node_count", probing);
    json_t *by_state = json_put_object(health, "nodes_by_state");
    for (MountHealth state = HEALTH_OK; state <= HEALTH_FAILING; state++)
        json_put_number(by_state, mount_health_names[state], counts[state]);
    document_sort(troubled, "troubled_seconds", NULL);
    json_object_set(health, "troubled_nodes", troubled);
    return health;
}
