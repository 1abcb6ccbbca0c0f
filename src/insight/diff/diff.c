#include "base/list.h"
#include "insight/diff/comparison.h"

#define IN(section) (1 << SECTION_##section)
#define IN_SOFTWARE (IN(MODULES) | IN(LIBRARIES) | IN(PACKAGES))
#define IN_RUN (IN_SOFTWARE | IN(EXECUTABLES) | IN(INPUTS))

const char *const section_names[] = {"script",      "request",   "environment", "modules",
                                     "executables", "libraries", "packages",    "inputs",
                                     "nodes",       "kernel",    "use",         NULL};
const char *const change_names[] = {"added", "removed", "changed", NULL};

/* The gaps after which a job may have had more than its record shows. */
static const struct {
    const char *cause;
    guint sections;
} losses[] = {
    {"agent-down", IN_RUN},
    {"agent-late", IN_RUN},
    {"events-lost", IN_RUN},
    {"node-silent", IN_RUN | IN(USE)},
    {"journal-damaged", IN_RUN | IN(USE)},
    {"journal-full", IN_RUN | IN(USE)},
    {"journal-unwritten", IN_RUN | IN(USE)},
    {"sink-rejected", IN_RUN | IN(USE)},
    {"imported", IN(EXECUTABLES)},
    {"runs-sampled", IN_RUN},
    {"short-processes-missed", IN_RUN},
    {"executables-filtered", IN(EXECUTABLES) | IN(MODULES)},
    {"executables-merged", IN(EXECUTABLES) | IN(MODULES)},
    {"environment-cut", IN(ENVIRONMENT) | IN(MODULES)},
    {"variables-filtered", IN(ENVIRONMENT)},
    {"libraries-missed", IN(LIBRARIES) | IN(PACKAGES) | IN(INPUTS)},
    {"software-cut", IN(LIBRARIES) | IN(PACKAGES)},
    {"software-unread", IN(PACKAGES)},
    {"packages-filtered", IN(PACKAGES)},
    {"file-calls-missed", IN(LIBRARIES) | IN(PACKAGES) | IN(INPUTS)},
    {"file-hooks-detached", IN(LIBRARIES) | IN(PACKAGES) | IN(INPUTS)},
    {"files-cut", IN(INPUTS)},
    {"files-expired", IN(INPUTS)},
    {"files-filtered", IN(INPUTS)},
    {"files-not-kept", IN(INPUTS)},
    {"files-sampled", IN(INPUTS)},
    {"files-unnamed", IN(INPUTS)},
};

static const char *find_flaw(Comparison *comparison, const Side *side, Section section)
{
    const Job *job = side->job;
    for (guint i = 0; i < job->gaps->len; i++) {
        const GapRecord *gap = job->gaps->pdata[i];
        for (gsize k = 0; k < G_N_ELEMENTS(losses); k++) {
            if (losses[k].sections & 1 << section && g_strcmp0(losses[k].cause, gap->cause) == 0)
                return comparison_printf(comparison, "%s has the gap %s", side->label, gap->cause);
        }
    }
    if (!((IN_RUN | IN(USE)) & 1 << section))
        return NULL;
    if (job->state->state == JOB_RUNNING)
        return comparison_printf(comparison, "%s is still running", side->label);
    gboolean whole = job->nodes->len >= list_length(job->state->nodes);
    for (guint i = 0; i < job->nodes->len; i++)
        whole &= ((const NodeTotalsRecord *)job->nodes->pdata[i])->ended_us != UNKNOWN;
    return whole ? NULL : comparison_printf(comparison, "not all nodes of %s have reported", side->label);
}

static const char *label_of(Comparison *comparison, const Job *job, const Job *other)
{
    const JobStateRecord *state = job->state;
    const char *label =
        comparison_printf(comparison, "job %s", state->alias ? state->alias : state->head.job);
    if (g_strcmp0(state->head.cluster, other->state->head.cluster) != 0)
        return comparison_printf(comparison, "%s on %s", label, state->head.cluster);
    if (job->attempts > 1)
        return comparison_printf(comparison, "%s, attempt %" G_GINT64_FORMAT, label, state->attempt);
    return label;
}

static Side side_of(Comparison *comparison, const Job *job, const Job *other)
{
    Side side = {job,
                 label_of(comparison, job, other),
                 job_programs(job),
                 .pids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                 .nodes = g_hash_table_new(g_str_hash, g_str_equal),
                 .roots = g_ptr_array_new(),
                 .modules = g_ptr_array_new(),
                 .package_paths = g_hash_table_new(g_str_hash, g_str_equal)};
    for (guint i = 0; i < job->processes->len; i++) {
        const ProcessRecord *process = job->processes->pdata[i];
        g_hash_table_add(side.pids, g_strdup_printf("%" G_GINT64_FORMAT, process->pid));
    }
    for (const char *node = NULL; (node = list_next(job->state->nodes, node));)
        g_hash_table_add(side.nodes, (void *)node);
    for (guint i = 0; i < job->packages->len; i++) {
        const PackageRecord *package = job->packages->pdata[i];
        if (package->path)
            g_hash_table_add(side.package_paths, package->path);
    }
    return side;
}

static void side_clear(Side *side)
{
    g_ptr_array_unref(side->programs);
    g_hash_table_unref(side->pids);
    g_hash_table_unref(side->nodes);
    g_ptr_array_unref(side->roots);
    g_ptr_array_unref(side->modules);
    g_hash_table_unref(side->package_paths);
}

static void doubt_changed_script(Comparison *comparison, const Side *side)
{
    if (job_has_gap(side->job, "script-changed"))
        comparison_doubt(
            comparison, SECTION_SCRIPT,
            comparison_printf(comparison, "the script of %s was edited before it was read", side->label));
}

static gboolean ran_without_script(const Job *job)
{
    return (job->submission ? !job->submission->script : !job->state->submission_job) &&
           !job_has_gap(job, "script-missed") && !job_has_gap(job, "script-expired");
}

static void compare_script(Comparison *comparison)
{
    const Job *base = comparison->before.job, *job = comparison->after.job;
    GBytes *before = base->submission ? base->submission->script : NULL;
    GBytes *after = job->submission ? job->submission->script : NULL;
    if (ran_without_script(base) && ran_without_script(job))
        return;
    if (!comparison_knows(comparison, SECTION_SCRIPT, before != NULL, after != NULL, "script"))
        return;
    doubt_changed_script(comparison, &comparison->before);
    doubt_changed_script(comparison, &comparison->after);
    LineDiff *lines = line_diff_new(before, comparison->before.label, after, comparison->after.label);
    comparison->diff->script = lines;
    if (lines->added + lines->removed > 0)
        comparison_add(comparison, SECTION_SCRIPT, CHANGE_CHANGED, "script", NULL, NULL,
                       comparison_printf(comparison, "%u line%s added, %u removed", lines->added,
                                         lines->added == 1 ? "" : "s", lines->removed));
}

static int in_order(const void *first, const void *second)
{
    const Difference *a = *(Difference *const *)first, *b = *(Difference *const *)second;
    if (a->section != b->section)
        return (int)a->section - (int)b->section;
    return (int)((a->change + 1) % 3) - (int)((b->change + 1) % 3);
}

static int by_section(const void *first, const void *second)
{
    return (int)(*(Doubt *const *)first)->section - (int)(*(Doubt *const *)second)->section;
}

/* Returns the place after the section's last. */
static guint finish_section(Comparison *comparison, Section section, guint first)
{
    for (Change change = CHANGE_ADDED; change < CHANGE_CHANGED; change++) {
        const char *owner = change == CHANGE_ADDED ? comparison->after.label : comparison->before.label;
        if (comparison->withheld[section][change] > 0)
            comparison_doubt(comparison, section,
                             comparison_printf(comparison, "%u seen only in %s, but %s",
                                               comparison->withheld[section][change], owner,
                                               comparison->flaws[section][change]));
    }
    guint count = comparison->counts[section];
    if (count <= MOST_DIFFERENCES)
        return first + count;
    g_ptr_array_remove_range(comparison->diff->differences, first + MOST_DIFFERENCES,
                             count - MOST_DIFFERENCES);
    comparison_doubt(
        comparison, section,
        comparison_printf(comparison, "%u more differences are not listed", count - MOST_DIFFERENCES));
    return first + MOST_DIFFERENCES;
}

static void difference_free(void *pointer)
{
    Difference *difference = pointer;
    g_free(difference->name);
    g_free(difference->before);
    g_free(difference->after);
    g_free(difference->detail);
    g_free(difference);
}

static void doubt_free(void *doubt)
{
    g_free(((Doubt *)doubt)->detail);
    g_free(doubt);
}

Diff *diff_jobs(const Job *base, const Job *job)
{
    static void (*const steps[])(Comparison *) = {
        compare_script,    compare_request,     compare_modules, compare_executables, compare_packages,
        compare_libraries, compare_environment, compare_inputs,  compare_nodes,       compare_use,
    };
    Diff *diff = g_new(Diff, 1);
    *diff = (Diff){NULL, g_ptr_array_new_with_free_func(difference_free),
                   g_ptr_array_new_with_free_func(doubt_free)};
    g_autoptr(GStringChunk) texts = g_string_chunk_new(4096);
    g_autoptr(GArray) pairs = g_array_new(FALSE, FALSE, sizeof(ProgramPair));
    Comparison comparison = {.program_pairs = pairs, .diff = diff, .texts = texts};
    comparison.before = side_of(&comparison, base, job);
    comparison.after = side_of(&comparison, job, base);
    for (Section section = 0; section < SECTION_COUNT; section++) {
        comparison.flaws[section][CHANGE_ADDED] = find_flaw(&comparison, &comparison.before, section);
        comparison.flaws[section][CHANGE_REMOVED] = find_flaw(&comparison, &comparison.after, section);
    }

    for (gsize i = 0; i < G_N_ELEMENTS(steps); i++)
        steps[i](&comparison);

    g_ptr_array_sort(diff->differences, in_order);
    for (guint section = 0, first = 0; section < SECTION_COUNT; section++)
        first = finish_section(&comparison, section, first);
    g_ptr_array_sort(diff->doubts, by_section);
    side_clear(&comparison.before);
    side_clear(&comparison.after);
    return diff;
}

void diff_free(Diff *diff)
{
    g_clear_pointer(&diff->script, line_diff_free);
    g_ptr_array_unref(diff->differences);
    g_ptr_array_unref(diff->doubts);
    g_free(diff);
}
