/* What the job used on each node, and the nodes on which that is nothing. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/units.h"
#include "insight/waste/audit.h"

/* Counters are not read at one instant, so rates over less than this are noise. */
#define SHORTEST_STRETCH_US (900 * MILLISECOND_US)

/* A node that holds more than this may be there for its memory. */
#define IDLE_NODE_BYTES (256 * MIB)

#define MOST_NAMED_NODES 4

static int compare_names(const void *name, const void *node)
{
    return strcmp(name, ((const NodeUse *)node)->name);
}

NodeUse *audit_node(const Audit *audit, const char *name)
{
    const GArray *nodes = audit->nodes;
    return name && nodes->len > 0 ? bsearch(name, nodes->data, nodes->len, sizeof(NodeUse), compare_names)
                                  : NULL;
}

/* A scheduler's accounts miss what was started behind its back on other nodes, or was killed. Their peak of
 * memory may be one task's. */
static gboolean trusts_import(const Audit *audit)
{
    return audit->finished && audit->node_count == 1 && audit->job->nodes->len == 1;
}

/* Returns whether every record has its CPU time. */
static gboolean add_totals(Audit *audit)
{
    gboolean known = TRUE;
    NodeUse *node = NULL;
    for (guint i = 0; i < audit->job->nodes->len; i++) {
        const NodeTotalsRecord *totals = audit->job->nodes->pdata[i];
        gboolean imported = totals->head.node && g_str_has_prefix(totals->head.node, IMPORTED_NODE_PREFIX);
        if (!totals->head.node || (imported && !trusts_import(audit)))
            continue;
        if (!node || !g_str_equal(node->name, totals->head.node)) {
            NodeUse next = {totals->head.node, .stretch_us = INFINITY, UNKNOWN, UNKNOWN, UNKNOWN};
            g_array_append_val(audit->nodes, next);
            node = &g_array_index(audit->nodes, NodeUse, audit->nodes->len - 1);
        }
        known &= totals->usage.cpu_us != UNKNOWN;
        node->cpu_us += (double)MAX(totals->usage.cpu_us, 0);
        if (!imported)
            node->peak_memory_bytes = known_max(node->peak_memory_bytes, totals->peak_memory_bytes);
        node->memory_limit_bytes = known_max(node->memory_limit_bytes, totals->memory_limit_bytes);
        node->ended = totals->ended_us != UNKNOWN;
    }
    return known;
}

/* Takes one stay's series of the whole job. Its counters start at 0 with the stay. */
static void add_series(NodeUse *node, SampleRecord *const *samples, guint count)
{
    double since_us = (double)samples[0]->head.first_seen_us, before_us = 0, wait_us = 0, longest_us = 0;
    for (guint i = 0; i < count; i++) {
        const gint64 *values = samples[i]->values;
        double span_us = (double)samples[i]->head.time_us - since_us;
        node->peak_virtual_bytes = known_max(node->peak_virtual_bytes, values[METRIC_VIRTUAL_BYTES]);
        wait_us = fmax(wait_us, (double)values[METRIC_CPU_WAIT_US]);
        if (values[METRIC_CPU_US] == UNKNOWN || span_us < SHORTEST_STRETCH_US)
            continue;
        double demand_us = (double)values[METRIC_CPU_US] + wait_us;
        node->peak_cpus = fmax(node->peak_cpus, (demand_us - before_us) / span_us);
        longest_us = fmax(longest_us, span_us);
        since_us += span_us;
        before_us = demand_us;
    }
    node->wait_us += wait_us;
    if (longest_us > 0)
        node->stretch_us = isinf(node->stretch_us) ? longest_us : fmax(node->stretch_us, longest_us);
}

static void add_samples(const Audit *audit)
{
    SampleRecord *const *samples = (SampleRecord *const *)audit->job->samples->pdata;
    guint count = audit->job->samples->len;
    for (guint first = 0, next = 0; first < count; first = next) {
        while (next < count && samples_share_series(samples[first], samples[next]))
            next++;
        NodeUse *node = audit_node(audit, samples[first]->head.node);
        if (node && !samples[first]->step && samples[first]->source == UNKNOWN)
            add_series(node, samples + first, next - first);
    }
}

/* A program's own rate shows a phase that the samples average away. */
static void add_processes(const Audit *audit)
{
    for (guint i = 0; i < audit->job->processes->len; i++) {
        const ProcessRecord *process = audit->job->processes->pdata[i];
        double span_us = (double)process->ended_us - (double)process->started_us;
        NodeUse *node = span_us >= SHORTEST_STRETCH_US ? audit_node(audit, process->head.node) : NULL;
        if (node)
            node->peak_cpus = fmax(node->peak_cpus, (double)process->usage.cpu_us / span_us);
    }
}

static gboolean lost_cpu_time(const Audit *audit)
{
    static const char *const losses[] = {
        "agent-late", "agent-down", "node-silent", "events-lost", "processes-left-running", NULL};
    /* Without a cgroup, nothing makes up for the processes that sweeps miss. */
    return audit_has_gap(audit, losses) ||
           (audit_has_gap(audit, (const char *[]){"short-processes-missed", NULL}) &&
            audit_has_gap(audit, (const char *[]){"memory-estimated", NULL}));
}

void audit_measure_nodes(Audit *audit)
{
    audit->whole =
        add_totals(audit) && audit->ended && audit->nodes->len == audit->node_count && !lost_cpu_time(audit);
    add_samples(audit);
    add_processes(audit);
    for (guint i = 0; i < audit->nodes->len; i++) {
        const NodeUse *node = &g_array_index(audit->nodes, NodeUse, i);
        audit->whole &= node->ended;
        audit->demand_us += node->cpu_us + node->wait_us;
    }
}

static gboolean is_idle(const Audit *audit, const NodeUse *node)
{
    return 100 * (node->cpu_us + node->wait_us) <
               (double)audit->thresholds->idle_nodes_percent * audit->run_us &&
           node->peak_memory_bytes <= IDLE_NODE_BYTES &&
           (double)node->unused_gpus >= (double)audit->state->gpus / audit->node_count;
}

static double count_cpu_us(const Audit *audit)
{
    double cpu_us = 0;
    for (guint i = 0; i < audit->nodes->len; i++)
        cpu_us += g_array_index(audit->nodes, NodeUse, i).cpu_us;
    return cpu_us;
}

/* A node with nothing to do beside others with work. Where all are idle, their CPUs are. */
void examine_idle_nodes(Audit *audit)
{
    if (!audit->whole)
        return;
    g_autoptr(GString) names = g_string_new(NULL);
    const NodeUse *first = NULL;
    double count = 0, demand_us = 0;
    for (guint i = 0; i < audit->nodes->len; i++) {
        const NodeUse *node = &g_array_index(audit->nodes, NodeUse, i);
        if (!is_idle(audit, node))
            continue;
        if (++count <= MOST_NAMED_NODES)
            g_string_append_printf(names, "%s%s", first ? ", " : "", node->name);
        first = first ? first : node;
        demand_us += node->cpu_us + node->wait_us;
    }
    double idle_us = audit->held_us * count / audit->node_count - demand_us;
    if (!first || count == audit->node_count || idle_us < (double)audit->thresholds->least_core_us)
        return;
    for (guint i = 0; i < audit->nodes->len; i++)
        g_array_index(audit->nodes, NodeUse, i).idle =
            is_idle(audit, &g_array_index(audit->nodes, NodeUse, i));

    Finding *finding = findings_add(audit->findings, CODE_IDLE_NODES);
    finding->summary = g_strdup_printf("The job left %.0f of its %.0f nodes idle.", count, audit->node_count);
    finding->evidence = g_strdup_printf(
        "%s%s used %s of CPU time in %s, and the rest of the job %s.", names->str,
        count > MOST_NAMED_NODES ? say(audit, " and %.0f more", count - MOST_NAMED_NODES) : "",
        say_duration(audit, demand_us), say_duration(audit, audit->run_us),
        say_duration(audit, audit->demand_us - demand_us));
    finding->advice =
        g_strdup("A program runs on more than one node only if it is built for that and started "
                 "by a launcher such as mpirun.");
    finding->node = g_strdup(first->name);
    audit_claim(audit, finding, fmin(idle_us, audit->held_us - count_cpu_us(audit)));
    if (audit->finished) {
        audit->fit.nodes = audit_figure(audit->node_count - count);
        g_ptr_array_add(audit->resizing, finding);
    }
}
