/* The files that the jobs read and did not make. Their sizes and times are known, and not their contents. */
#include <string.h>

#include "base/clock.h"
#include "base/list.h"
#include "base/units.h"
#include "insight/diff/comparison.h"

/* One path, over all of a job's nodes. */
typedef struct {
    const FileRecord *first_read; /* NULL if it was not read */
    gboolean written, not_found, denied;
} Touched;

typedef struct {
    GHashTable *touched; /* by path */
    GHashTable *inputs;  /* the FileRecords of some of those */
} Files;

static gboolean is_systems(const char *path)
{
    static const char *const directories[] = {"/etc/",     "/usr/lib",  "/usr/share/", "/usr/include/",
                                              "/usr/bin/", "/lib/",     "/lib64/",     "/run/",
                                              "/var/run/", "/var/lib/", "/var/cache/"};
    for (gsize i = 0; i < G_N_ELEMENTS(directories); i++) {
        if (g_str_has_prefix(path, directories[i]))
            return TRUE;
    }
    return FALSE;
}

static gboolean was_there_before(const FileRecord *file)
{
    return file->modified_us != UNKNOWN && file->modified_us < file->head.first_seen_us;
}

static GHashTable *list_touched(const Job *job)
{
    GHashTable *table = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    for (guint i = 0; i < job->files->len; i++) {
        const FileRecord *file = job->files->pdata[i];
        if (!file->path || file->is_directory == TRUE)
            continue;
        Touched *touched = g_hash_table_lookup(table, file->path);
        if (!touched)
            g_hash_table_insert(table, file->path, touched = g_new0(Touched, 1));
        const FileUse *use = &file->use;
        gboolean read = use->read_bytes > 0 || use->reads > 0 || use->mappings > 0;
        if (read && (!touched->first_read || file->first_used_us < touched->first_read->first_used_us))
            touched->first_read = file;
        touched->written |= use->write_bytes > 0;
        touched->not_found |= use->not_found > 0;
        touched->denied |= use->denied > 0;
    }
    return table;
}

/* Executables, libraries and the scheduler's copy of the script have sections of their own. */
static void drop_software(GHashTable *inputs, const Side *side)
{
    const SubmissionRecord *submission = side->job->submission;
    gint64 script_bytes =
        submission && submission->script ? (gint64)g_bytes_get_size(submission->script) : -1;
    for (guint i = 0; i < side->programs->len; i++) {
        const UsesRecord *uses = ((const Program *)side->programs->pdata[i])->uses;
        if (uses->path)
            g_hash_table_remove(inputs, uses->path);
        for (const char *path = NULL; (path = list_next(uses->libraries, path));)
            g_hash_table_remove(inputs, path);
        for (const char *path = NULL; (path = list_next(uses->scripts, path));) {
            const FileRecord *file = g_hash_table_lookup(inputs, path);
            if (file && file->size_bytes == script_bytes)
                g_hash_table_remove(inputs, path);
        }
    }
}

static Files files_of(const Side *side)
{
    Files files = {list_touched(side->job), g_hash_table_new(g_str_hash, g_str_equal)};
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, files.touched);
    for (void *path, *value; g_hash_table_iter_next(&iterator, &path, &value);) {
        const Touched *touched = value;
        if (touched->first_read && (!touched->written || was_there_before(touched->first_read)) &&
            !is_systems(path))
            g_hash_table_insert(files.inputs, path, (void *)touched->first_read);
    }
    drop_software(files.inputs, side);
    return files;
}

static const char *describe(Comparison *comparison, const FileRecord *file)
{
    if (!file || file->size_bytes == UNKNOWN)
        return NULL;
    const char *size = comparison_keep(comparison, units_format_size(file->size_bytes));
    if (file->modified_us == UNKNOWN)
        return size;
    return comparison_join(comparison, size, ", modified ",
                           comparison_keep(comparison, clock_format(file->modified_us, CLOCK_SECONDS)));
}

/* A copy that was staged for the job, or that it made by renaming, is new in every run. */
static gboolean has_telling_time(const Side *side, const FileRecord *file, gboolean same_path)
{
    return was_there_before(file) && (same_path || file->modified_us < side->job->state->submitted_us);
}

static const char *find_change(Comparison *comparison, const FileRecord *a, const FileRecord *b)
{
    gboolean same_path = g_str_equal(a->path, b->path);
    if (a->size_bytes != b->size_bytes) {
        gboolean larger = b->size_bytes > a->size_bytes;
        gint64 bytes = larger ? b->size_bytes - a->size_bytes : a->size_bytes - b->size_bytes;
        return comparison_join(comparison, comparison_keep(comparison, units_format_size(bytes)), " ",
                               larger ? "larger" : "smaller");
    }
    if (a->modified_us == b->modified_us || !has_telling_time(&comparison->before, a, same_path) ||
        !has_telling_time(&comparison->after, b, same_path))
        return NULL;
    return same_path ? "written again, with the same size" : "another file of the same size";
}

/* Python reads a module's source only when its bytecode is stale, so whether it did says little. */
static gboolean is_module_source(const Side *side, const char *path)
{
    if (!g_str_has_suffix(path, ".py"))
        return FALSE;
    for (guint i = 0; i < side->programs->len; i++) {
        GBytes *scripts = ((const Program *)side->programs->pdata[i])->uses->scripts;
        for (const char *script = NULL; (script = list_next(scripts, script));) {
            if (g_str_equal(script, path))
                return FALSE;
        }
    }
    return TRUE;
}

static gboolean follows_from_package(const Comparison *comparison, const Side *side, const char *path)
{
    return comparison->counts[SECTION_PACKAGES] > 0 && side_has_from_package(side, path);
}

/* Returns whether it has dealt with a file that only one job read. */
static gboolean take_software(Comparison *comparison, const FileRecord *file, gboolean added)
{
    const Side *side = added ? &comparison->after : &comparison->before;
    if (side_has_from_module(side, file->path) || follows_from_package(comparison, side, file->path))
        return TRUE;
    if (!is_module_source(side, file->path))
        return side_has_from_package(side, file->path);
    gint64 base_us = comparison->before.job->state->started_us;
    if (added && base_us != UNKNOWN && file->modified_us > base_us && was_there_before(file))
        comparison_add(comparison, SECTION_INPUTS, CHANGE_CHANGED, file->path, NULL,
                       describe(comparison, file),
                       comparison_printf(comparison, "written since %s began", comparison->before.label));
    return TRUE;
}

/* `other` is what the job that did not read it did with that path. */
static void add_lone(Comparison *comparison, const FileRecord *a, const FileRecord *b, const Touched *other)
{
    const FileRecord *file = a ? a : b;
    const char *refusal = !other             ? NULL
                          : other->denied    ? "was denied it"
                          : other->not_found ? "did not find it"
                                             : NULL;
    if (other && (other->first_read || other->written))
        return;
    if (!refusal && file->modified_us != UNKNOWN && !was_there_before(file))
        return;
    if (!refusal && take_software(comparison, file, file == b))
        return;
    const char *label = a ? comparison->after.label : comparison->before.label;
    /* A refusal is evidence, so it holds even if that job's record is not whole. */
    Difference *difference =
        comparison_add(comparison, SECTION_INPUTS, refusal ? CHANGE_CHANGED : change_between(a, b),
                       file->path, describe(comparison, a), describe(comparison, b),
                       refusal ? comparison_join(comparison, label, " ", refusal) : NULL);
    if (difference)
        difference->change = change_between(a, b);
}

typedef struct {
    Files before, after;
    guint unmeasured;
} Inputs;

static void take_inputs(Comparison *comparison, const char *before, const char *after, void *context)
{
    Inputs *inputs = context;
    const FileRecord *a = before ? g_hash_table_lookup(inputs->before.inputs, before) : NULL;
    const FileRecord *b = after ? g_hash_table_lookup(inputs->after.inputs, after) : NULL;
    if (a && b && (a->size_bytes < 0 || b->size_bytes < 0)) {
        inputs->unmeasured++;
    } else if (a && b) {
        const char *change = find_change(comparison, a, b);
        if (change && !follows_from_package(comparison, &comparison->after, after))
            comparison_add(comparison, SECTION_INPUTS, CHANGE_CHANGED, after, describe(comparison, a),
                           describe(comparison, b), change);
    } else if (a) {
        add_lone(comparison, a, NULL, g_hash_table_lookup(inputs->after.touched, before));
    } else if (b) {
        add_lone(comparison, NULL, b, g_hash_table_lookup(inputs->before.touched, after));
    }
}

void compare_inputs(Comparison *comparison)
{
    const Job *base = comparison->before.job, *job = comparison->after.job;
    if (!comparison_knows(comparison, SECTION_INPUTS, base->files->len > 0, job->files->len > 0, "files"))
        return;
    Inputs inputs = {files_of(&comparison->before), files_of(&comparison->after)};
    comparison_pair(comparison, inputs.before.inputs, inputs.after.inputs, NULL, take_inputs, &inputs);
    if (inputs.unmeasured > 0)
        comparison_doubt(comparison, SECTION_INPUTS,
                         comparison_printf(comparison,
                                           "whether %u that both read changed, for lack of a size",
                                           inputs.unmeasured));
    g_hash_table_unref(inputs.before.touched);
    g_hash_table_unref(inputs.before.inputs);
    g_hash_table_unref(inputs.after.touched);
    g_hash_table_unref(inputs.after.inputs);
}
