/* What two jobs asked for, where they ran, and what they used. */
#include <string.h>

#include "base/clock.h"
#include "base/list.h"
#include "base/units.h"
#include "insight/diff/comparison.h"
#include "scheduler/dialect.h"

/* Use differs if the larger is this much of the smaller, and above it by the figure's own floor. */
#define NOTABLE_RATIO 1.25

typedef char *Format(gint64 figure);

static char *format_count(gint64 count)
{
    return g_strdup_printf("%" G_GINT64_FORMAT, count);
}

static Difference *compare_texts(Comparison *comparison, Section section, const char *name,
                                 const char *before, const char *after)
{
    if ((!before && !after) || !comparison_knows(comparison, section, before != NULL, after != NULL, name) ||
        g_strcmp0(before, after) == 0)
        return NULL;
    return comparison_add(comparison, section, CHANGE_CHANGED, name, before, after, NULL);
}

static void compare_figures(Comparison *comparison, Section section, const char *name, gint64 before,
                            gint64 after, Format *format)
{
    const char *a = before == UNKNOWN ? NULL : comparison_keep(comparison, format(before));
    const char *b = after == UNKNOWN ? NULL : comparison_keep(comparison, format(after));
    if (a && b && before != after)
        comparison_add(comparison, section, CHANGE_CHANGED, name, a, b, NULL);
    else
        compare_texts(comparison, section, name, a, b);
}

static const char *join_list(Comparison *comparison, GBytes *list, const char *separator)
{
    GString *text = g_string_new(NULL);
    for (const char *item = NULL; (item = list_next(list, item));)
        g_string_append(g_string_append(text, text->len > 0 ? separator : ""), item);
    return comparison_keep(comparison, g_string_free(text, text->len == 0));
}

static void compare_directories(Comparison *comparison, char *before, char *after)
{
    if (comparison_is_alike(comparison, before, after))
        return;
    if (compare_texts(comparison, SECTION_REQUEST, "directory", before, after)) {
        g_ptr_array_add(comparison->before.roots, before);
        g_ptr_array_add(comparison->after.roots, after);
    }
}

static void compare_commands(Comparison *comparison, GBytes *before, GBytes *after)
{
    const char *a = list_next(before, NULL), *b = list_next(after, NULL);
    while (a && b && comparison_is_alike(comparison, a, b)) {
        a = list_next(before, a);
        b = list_next(after, b);
    }
    if (a || b)
        compare_texts(comparison, SECTION_REQUEST, "command", join_list(comparison, before, " "),
                      join_list(comparison, after, " "));
}

static const char *find_tasks(const Job *job)
{
    const EnvironmentRecord *first = job->environments->len > 0 ? job->environments->pdata[0] : NULL;
    return first ? dialect_tasks(job->state, first->environment) : NULL;
}

void compare_request(Comparison *comparison)
{
    const JobStateRecord *a = comparison->before.job->state, *b = comparison->after.job->state;
    const Section section = SECTION_REQUEST;
    compare_directories(comparison, a->directory, b->directory);
    compare_commands(comparison, a->command, b->command);
    compare_texts(comparison, section, "cluster", a->head.cluster, b->head.cluster);
    compare_texts(comparison, section, "user", a->user, b->user);
    compare_texts(comparison, section, "account", a->account, b->account);
    compare_texts(comparison, section, "partition", a->partition, b->partition);
    compare_texts(comparison, section, "QOS", a->qos, b->qos);
    compare_figures(comparison, section, "node count", a->node_count, b->node_count, format_count);
    compare_figures(comparison, section, "CPU count", a->cpus, b->cpus, format_count);
    const char *tasks[] = {find_tasks(comparison->before.job), find_tasks(comparison->after.job)};
    if (tasks[0] && tasks[1])
        compare_texts(comparison, section, "task count", tasks[0], tasks[1]);
    compare_figures(comparison, section, "memory", a->memory_bytes, b->memory_bytes, units_format_size);
    compare_figures(comparison, section, "GPU count", a->gpus, b->gpus, format_count);
    compare_figures(comparison, section, "time limit", a->time_limit_us, b->time_limit_us,
                    units_format_duration);
}

/* The values of a string member, sorted and without repeats. */
static const char *join_values(Comparison *comparison, const RecordBatch *records, gsize offset)
{
    g_autoptr(GHashTable) set = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < records->len; i++) {
        char *value = G_STRUCT_MEMBER(char *, records->pdata[i], offset);
        if (value)
            g_hash_table_add(set, value);
    }
    g_autoptr(GPtrArray) values = sorted_keys(set);
    g_ptr_array_add(values, NULL);
    return values->len > 1 ? comparison_keep(comparison, g_strjoinv(", ", (char **)values->pdata)) : NULL;
}

static void compare_members(Comparison *comparison, Section section, const char *name,
                            const RecordBatch *before, const RecordBatch *after, gsize offset)
{
    compare_texts(comparison, section, name, join_values(comparison, before, offset),
                  join_values(comparison, after, offset));
}

void compare_nodes(Comparison *comparison)
{
    const Job *a = comparison->before.job, *b = comparison->after.job;
    Difference *nodes =
        compare_texts(comparison, SECTION_NODES, "nodes", join_list(comparison, a->state->nodes, ","),
                      join_list(comparison, b->state->nodes, ","));
    if (nodes)
        nodes->may_be_cause = FALSE;
    compare_members(comparison, SECTION_NODES, "processor", a->nodes, b->nodes,
                    offsetof(NodeTotalsRecord, processor));
    if (a->gpus->len > 0 && b->gpus->len > 0)
        compare_members(comparison, SECTION_NODES, "GPU model", a->gpus, b->gpus, offsetof(GpuRecord, model));
    compare_members(comparison, SECTION_KERNEL, "kernel", a->nodes, b->nodes,
                    offsetof(NodeTotalsRecord, kernel));
}

static void compare_amounts(Comparison *comparison, const char *name, gint64 before, gint64 after,
                            gint64 floor, Format *format)
{
    double larger = (double)MAX(before, after), smaller = (double)MIN(before, after);
    if (before == UNKNOWN || after == UNKNOWN ||
        (larger >= NOTABLE_RATIO * smaller && larger - smaller >= (double)floor))
        compare_figures(comparison, SECTION_USE, name, before, after, format);
}

static gint64 run_time_us(const JobStateRecord *state)
{
    return state->started_us < 0 || state->ended_us < 0 ? UNKNOWN
                                                        : MAX(state->ended_us - state->started_us, 0);
}

static gint64 peak_gpu_memory_bytes(const Job *job)
{
    gint64 peak = UNKNOWN;
    for (guint i = 0; i < job->gpus->len; i++)
        peak = known_max(peak, ((const GpuRecord *)job->gpus->pdata[i])->peak_memory_bytes);
    return peak;
}

/* Figures that lack a node are still worth seeing, but may differ for that alone. */
static void doubt_partial_figures(Comparison *comparison)
{
    for (Change change = CHANGE_ADDED; change < CHANGE_CHANGED; change++) {
        const char *flaw = comparison->flaws[SECTION_USE][change];
        if (flaw)
            comparison_doubt(comparison, SECTION_USE,
                             comparison_printf(comparison, "whether the figures are whole, since %s", flaw));
    }
}

void compare_use(Comparison *comparison)
{
    const Job *a = comparison->before.job, *b = comparison->after.job;
    gint64 before_us = run_time_us(a->state), after_us = run_time_us(b->state);
    if (!comparison_knows(comparison, SECTION_USE, before_us != UNKNOWN, after_us != UNKNOWN, "finished run"))
        return;
    compare_amounts(comparison, "run time", before_us, after_us, 30 * SECOND_US, units_format_duration);
    if (!comparison_knows(comparison, SECTION_USE, a->nodes->len > 0, b->nodes->len > 0,
                          "figures from its nodes"))
        return;
    guint earlier = comparison->counts[SECTION_USE];
    compare_amounts(comparison, "CPU time", a->usage.cpu_us, b->usage.cpu_us, 10 * SECOND_US,
                    units_format_duration);
    compare_amounts(comparison, "peak memory", a->peak_memory_bytes, b->peak_memory_bytes, 64 * MIB,
                    units_format_size);
    compare_amounts(comparison, "bytes read", a->read_bytes, b->read_bytes, 64 * MIB, units_format_size);
    compare_amounts(comparison, "bytes written", a->write_bytes, b->write_bytes, 64 * MIB, units_format_size);
    if (a->gpus->len > 0 && b->gpus->len > 0)
        compare_amounts(comparison, "peak GPU memory", peak_gpu_memory_bytes(a), peak_gpu_memory_bytes(b),
                        256 * MIB, units_format_size);
    if (comparison->counts[SECTION_USE] > earlier)
        doubt_partial_figures(comparison);
}
