/* Limits of memory and time far above what a job needed. Only a job that finished shows what that is. */
#include <math.h>

#include "base/clock.h"
#include "base/units.h"
#include "insight/waste/audit.h"

typedef struct {
    gint64 below, step;
} Rounding;

static const Rounding memory_steps[] = {
    {GIB, 128 * MIB}, {4 * GIB, 512 * MIB}, {64 * GIB, GIB}, {0, 4 * GIB}};
static const Rounding time_steps[] = {{HOUR_US, 5 * MINUTE_US}, {6 * HOUR_US, 15 * MINUTE_US}, {0, HOUR_US}};

static double add_headroom(const Audit *audit, double needed, const Rounding *rounding)
{
    needed *= 1 + (double)audit->thresholds->headroom_percent / 100;
    while (rounding->below > 0 && needed >= (double)rounding->below)
        rounding++;
    return fmax(1, ceil(needed / (double)rounding->step)) * (double)rounding->step;
}

/* The node with the highest peak; NULL if a working node's is not known. `part` gets the largest part of its
 * own limit that a node used, since nodes can have unequal shares. */
static const NodeUse *find_fullest(const Audit *audit, double *peak, double *part)
{
    const NodeUse *fullest = NULL;
    for (guint i = 0; i < audit->nodes->len; i++) {
        const NodeUse *node = &g_array_index(audit->nodes, NodeUse, i);
        gint64 bytes = node->peak_memory_bytes;
        if (audit->directives->memory_is_virtual)
            bytes = node->peak_virtual_bytes == UNKNOWN ? UNKNOWN : MAX(bytes, node->peak_virtual_bytes);
        if (bytes == UNKNOWN && !node->idle)
            return NULL;
        if ((double)bytes > *peak) {
            fullest = node;
            *peak = (double)bytes;
        }
        if (node->memory_limit_bytes > 0)
            *part = fmax(*part, (double)bytes / (double)node->memory_limit_bytes);
    }
    return fullest;
}

/* A node's peak leaves out mapped files. A program that has them resident runs slowly without room for them.
 */
static double find_largest_process(const Audit *audit)
{
    gint64 bytes = 0;
    for (guint i = 0; i < audit->job->executables->len; i++)
        bytes = MAX(bytes, ((const ExecutableRecord *)audit->job->executables->pdata[i])->peak_memory_bytes);
    return (double)bytes;
}

void examine_memory(Audit *audit)
{
    if (!audit->finished || !audit->whole || audit_has_gap(audit, (const char *[]){"memory-estimated", NULL}))
        return;
    double peak = 0, part = 0, had = (double)audit->state->memory_bytes / audit->node_count;
    const NodeUse *fullest = find_fullest(audit, &peak, &part);
    double needed = fmax(fmax(peak, part * had), find_largest_process(audit));
    double fit = add_headroom(audit, needed, memory_steps);
    if (!fullest || 100 * needed >= (double)audit->thresholds->excess_memory_percent * had || fit >= had ||
        (had - fit) * audit->node_count < (double)audit->thresholds->least_memory_bytes)
        return;

    Finding *finding = findings_add(audit->findings, CODE_EXCESS_MEMORY);
    finding->summary =
        g_strdup_printf("The job needed %s of the %s of memory that it had%s.", say_size(audit, needed),
                        say_size(audit, had), audit->node_count > 1 ? " on each node" : "");
    finding->evidence = g_strdup_printf(
        "Its highest peak was %s%s, on %s.", say_size(audit, peak),
        audit->directives->memory_is_virtual ? " of address space" : " without cache", fullest->name);
    finding->advice = g_strdup("Other jobs cannot use memory that is reserved.");
    finding->node = g_strdup(fullest->name);
    audit->fit.memory_bytes = audit_figure(fit * audit->node_count);
    g_ptr_array_add(audit->resizing, finding);
}

void examine_time(Audit *audit)
{
    double limit_us = (double)audit->state->time_limit_us,
           fit_us = add_headroom(audit, audit->run_us, time_steps);
    /* A later attempt may have gone on from where the last one stopped. */
    if (!audit->finished || audit->state->attempt > 0 || fit_us >= limit_us ||
        100 * audit->run_us >= (double)audit->thresholds->excess_time_percent * limit_us ||
        limit_us - fit_us < (double)audit->thresholds->least_time_us)
        return;
    Finding *finding = findings_add(audit->findings, CODE_EXCESS_TIME);
    finding->summary =
        g_strdup_printf("The job needed %.0f%% of its time limit.", ceil(100 * audit->run_us / limit_us));
    finding->evidence = g_strdup_printf("It ran for %s, and its limit was %s.",
                                        say_duration(audit, audit->run_us), say_duration(audit, limit_us));
    finding->advice = g_strdup("A job with a shorter limit fits into gaps, and often starts sooner.");
    Wish wish = WISH_UNKNOWN;
    wish.time_limit_us = audit_figure(fit_us);
    audit_suggest(audit, finding, &wish);
}
