#include "insight/health.h"

#include <math.h>

#include "base/clock.h"
#include "insight/overlap.h"

/* A mount under strain lets some probes through, so trouble that returns this soon has not ended. */
#define LULL_US MINUTE_US

/* Nodes probe at different times. */
#define STAGGER_US (15 * SECOND_US)

/* One node's trouble. */
typedef struct {
    const NodeHealth *node;
    TimeSpan span;
    MountHealth state; /* its worst */
    gint64 state_since_us;
} Bout;

static void stretch_clear(void *stretch)
{
    g_free(((Stretch *)stretch)->error);
}

static void node_health_free(void *pointer)
{
    NodeHealth *node = pointer;
    g_free(node->node);
    g_array_unref(node->stretches);
    g_free(node);
}

GPtrArray *health_new(void)
{
    return g_ptr_array_new_with_free_func(node_health_free);
}

MountHealth health_worse(MountHealth a, MountHealth b)
{
    return a == HEALTH_HUNG || b == HEALTH_HUNG ? HEALTH_HUNG : MAX(a, b);
}

static GArray *stretches_of(GPtrArray *nodes, const char *name)
{
    NodeHealth *node = nodes->len > 0 ? nodes->pdata[nodes->len - 1] : NULL;
    if (!node || g_strcmp0(node->node, name) != 0) {
        node = g_new(NodeHealth, 1);
        *node = (NodeHealth){g_strdup(name), g_array_new(FALSE, FALSE, sizeof(Stretch))};
        g_array_set_clear_func(node->stretches, stretch_clear);
        g_ptr_array_add(nodes, node);
    }
    return node->stretches;
}

void health_add(GPtrArray *nodes, const MountHealthRecord *span, gint64 until_us)
{
    if (span->since_us < 0 || span->since_us > until_us)
        return;
    GArray *stretches = stretches_of(nodes, span->head.node);
    Stretch *last = stretches->len > 0 ? &g_array_index(stretches, Stretch, stretches->len - 1) : NULL;
    gboolean goes_on = last && last->state == span->state && last->until_us >= span->since_us;
    if (last && !goes_on)
        last->until_us = MIN(last->until_us, span->since_us);
    if (span->state < HEALTH_OK || span->state > HEALTH_FAILING)
        return;
    if (!goes_on) {
        Stretch next = {(MountHealth)span->state, span->since_us, .worst_latency_us = UNKNOWN,
                        .error = g_strdup(span->error)};
        g_array_append_val(stretches, next);
        last = &g_array_index(stretches, Stretch, stretches->len - 1);
    }
    last->probed_us = span->head.time_us;
    last->until_us =
        MAX(last->since_us, MIN(span->head.time_us, until_us - HEALTH_LASTS_US) + HEALTH_LASTS_US);
    last->worst_latency_us = known_max(last->worst_latency_us, span->worst_latency_us);
    if (span->probes <= 0 || span->latency_us == UNKNOWN)
        return;
    last->probes = known_sum(last->probes, span->probes);
    last->latency_us +=
        ((double)span->latency_us - last->latency_us) * (double)span->probes / (double)last->probes;
}

gint64 health_span_until(const RecordBatch *spans, guint index)
{
    const MountHealthRecord *span = spans->pdata[index];
    const MountHealthRecord *next = index + 1 < spans->len ? spans->pdata[index + 1] : NULL;
    gint64 until_us = MIN(span->head.time_us, G_MAXINT64 - HEALTH_LASTS_US) + HEALTH_LASTS_US;
    gboolean is_followed =
        next && g_strcmp0(next->path, span->path) == 0 && g_strcmp0(next->head.node, span->head.node) == 0;
    return is_followed ? MIN(until_us, next->since_us) : until_us;
}

static void add_bouts(GArray *bouts, const NodeHealth *node)
{
    for (guint i = 0; i < node->stretches->len; i++) {
        const Stretch *stretch = &g_array_index(node->stretches, Stretch, i);
        Bout *last = bouts->len > 0 ? &g_array_index(bouts, Bout, bouts->len - 1) : NULL;
        if (stretch->state == HEALTH_OK)
            continue;
        if (last && last->node == node && stretch->since_us - last->span.until_us <= LULL_US) {
            last->span.until_us = stretch->until_us;
            if (health_worse(last->state, stretch->state) != last->state) {
                last->state = stretch->state;
                last->state_since_us = stretch->since_us;
            }
        } else {
            g_array_append_vals(
                bouts,
                &(Bout){node, {stretch->since_us, stretch->until_us}, stretch->state, stretch->since_us}, 1);
        }
    }
}

static gboolean find_focus(const GArray *bouts, gint64 since_us, gint64 *focus_us)
{
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(TimeSpan));
    for (guint i = 0; i < bouts->len; i++) {
        if (g_array_index(bouts, Bout, i).span.until_us >= since_us)
            g_array_append_val(spans, g_array_index(bouts, Bout, i).span);
    }
    return overlap_peak(spans, focus_us) > 0;
}

static int earliest_first(const void *first, const void *second)
{
    gint64 a = ((const Bout *)first)->span.since_us, b = ((const Bout *)second)->span.since_us;
    return (a > b) - (a < b);
}

/* The start and the state are those of most nodes, so that one node's old fault does not date a new outage.
 */
static void frame(Episode *episode, const GArray *bouts, gint64 focus_us)
{
    g_autoptr(GArray) near = g_array_new(FALSE, FALSE, sizeof(Bout));
    guint votes[HEALTH_FAILING + 1] = {0};
    for (guint i = 0; i < bouts->len; i++) {
        const Bout *bout = &g_array_index(bouts, Bout, i);
        if (bout->span.since_us > focus_us || bout->span.until_us < focus_us - STAGGER_US)
            continue;
        g_array_append_vals(near, bout, 1);
        votes[bout->state]++;
    }
    g_array_sort(near, earliest_first);
    const Bout *middle = &g_array_index(near, Bout, (near->len - 1) / 2);
    episode->since_us = middle->span.since_us;
    episode->state_since_us = middle->state_since_us;
    episode->until_us = focus_us;
    for (MountHealth state = HEALTH_SLOW; state <= HEALTH_FAILING; state++) {
        if (votes[state] == votes[episode->state])
            episode->state = health_worse(episode->state, state);
        else if (votes[state] > votes[episode->state])
            episode->state = state;
    }
}

typedef struct {
    double latency_sum_us, probes;
} Tally;

static void hear_node(Episode *episode, const NodeHealth *node, Tally *tally)
{
    gint64 troubled_us = 0, well_us = 0;
    gboolean present = FALSE, troubled = FALSE, probed = FALSE;
    for (guint i = 0; i < node->stretches->len; i++) {
        const Stretch *stretch = &g_array_index(node->stretches, Stretch, i);
        gint64 shared_us =
            MIN(stretch->until_us, episode->until_us) - MAX(stretch->since_us, episode->since_us);
        present |= shared_us >= 0;
        if (shared_us >= 0 && stretch->state == HEALTH_OK) {
            well_us += shared_us;
            probed |= stretch->probed_us > episode->since_us && stretch->probed_us < episode->until_us;
        } else if (shared_us >= 0) {
            troubled_us += shared_us;
            troubled |= stretch->until_us >= episode->until_us - STAGGER_US;
            episode->error = stretch->error ? stretch->error : episode->error;
            double probes = stretch->state == HEALTH_FAILING ? 0 : (double)stretch->probes;
            tally->latency_sum_us += stretch->latency_us * probes;
            tally->probes += probes;
        }
    }
    if (troubled || 4 * troubled_us > episode->until_us - episode->since_us)
        g_ptr_array_add(episode->troubled, node->node);
    else if (probed || well_us >= HEALTH_SILENCE_US)
        episode->fine++;
    else
        episode->unheard += present;
}

Episode *episode_find(const GPtrArray *nodes, gint64 since_us, gint64 until_us)
{
    g_autoptr(GArray) bouts = g_array_new(FALSE, FALSE, sizeof(Bout));
    for (guint i = 0; i < nodes->len; i++)
        add_bouts(bouts, nodes->pdata[i]);
    gint64 focus_us = UNKNOWN;
    if (!find_focus(bouts, since_us, &focus_us))
        return NULL;
    Episode *episode = g_new(Episode, 1);
    *episode = (Episode){.ongoing = focus_us >= until_us, .troubled = g_ptr_array_new()};
    frame(episode, bouts, focus_us);
    Tally tally = {0};
    for (guint i = 0; i < nodes->len; i++)
        hear_node(episode, nodes->pdata[i], &tally);
    episode->latency_us = tally.probes > 0 ? tally.latency_sum_us / tally.probes : NAN;
    return episode;
}

void episode_free(Episode *episode)
{
    g_ptr_array_unref(episode->troubled);
    g_free(episode);
}
