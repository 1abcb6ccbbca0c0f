#include "recorder/digest.h"

#include <string.h>

#include "base/log.h"
#include "software/rules.h"

typedef struct {
    gint64 cpu_us;
    char *system_package;
    char *software; /* NULL until it is needed; empty if the rules ignore it */
} ProgramTally;

/* Totals start again with each run of the recorder, so all but `earlier` is of one run. */
typedef struct {
    JobSummary *earlier;
    gint64 run;
    NodeTotalsRecord *totals; /* may be NULL */
    GHashTable *mounts;       /* path to MountRecord */
    GHashTable *programs;     /* path to ProgramTally */
    gboolean wanted;
} Tally;

struct Digest {
    RecordOutput next;
    void (*changed)(void *data);
    void *data;
    Rules *rules;        /* may be NULL */
    GHashTable *tallies; /* by key_of */
    GHashTable *health;  /* path to MountHealthRecord */
};

static void program_free(void *pointer)
{
    ProgramTally *program = pointer;
    g_free(program->system_package);
    g_free(program->software);
    g_free(program);
}

static void tally_free(void *pointer)
{
    Tally *tally = pointer;
    job_summary_free(tally->earlier);
    record_clear(&tally->totals);
    g_hash_table_unref(tally->mounts);
    g_hash_table_unref(tally->programs);
    g_free(tally);
}

static char *key_of(const char *job, gint64 first_seen_us)
{
    return g_strdup_printf("%" G_GINT64_FORMAT " %s", first_seen_us, job);
}

static Tally *find_or_add_tally(Digest *digest, const char *job, gint64 first_seen_us)
{
    g_autofree char *key = key_of(job, first_seen_us);
    Tally *tally = g_hash_table_lookup(digest->tallies, key);
    if (tally)
        return tally;
    tally = g_new(Tally, 1);
    *tally = (Tally){job_summary_new(job, first_seen_us), UNKNOWN, NULL,
                     g_hash_table_new_full(g_str_hash, g_str_equal, NULL, record_unref),
                     g_hash_table_new_full(g_str_hash, g_str_equal, g_free, program_free)};
    g_hash_table_insert(digest->tallies, g_steal_pointer(&key), tally);
    return tally;
}

static char *name_software(const Rules *rules, const char *path, const char *system_package)
{
    g_auto(SoftwareName) name = {0};
    if (rules)
        rules_identify(rules, &(SoftwareClue){path, system_package}, &name);
    if (name.ignored)
        return g_strdup("");
    return name.software ? g_strdup(name.software) : g_path_get_basename(path);
}

static void add_software(const Digest *digest, const Tally *tally, JobSummary *summary)
{
    GHashTableIter programs;
    const char *path;
    g_hash_table_iter_init(&programs, tally->programs);
    for (ProgramTally *program; g_hash_table_iter_next(&programs, (void **)&path, (void **)&program);) {
        if (!program->software)
            program->software = name_software(digest->rules, path, program->system_package);
        if (*program->software)
            job_summary_add_software(summary, &(SoftwareShare){program->software, program->cpu_us});
    }
}

static JobSummary *sum_up(const Digest *digest, const Tally *tally)
{
    JobSummary *summary = job_summary_new(tally->earlier->job, tally->earlier->first_seen_us);
    if (tally->totals) {
        summary->time_us = tally->totals->head.time_us;
        summary->cpu_us = tally->totals->usage.cpu_us;
        summary->peak_memory_bytes = tally->totals->peak_memory_bytes;
    }
    GHashTableIter mounts;
    g_hash_table_iter_init(&mounts, tally->mounts);
    for (const MountRecord *mount; g_hash_table_iter_next(&mounts, NULL, (void **)&mount);) {
        const FileUse *use = &mount->use;
        job_summary_add_storage(
            summary, &(StorageShare){mount->storage, use->read_bytes, use->write_bytes, use->metadata_calls});
        summary->io_estimated = MAX(summary->io_estimated, mount->estimated > 0);
    }
    add_software(digest, tally, summary);
    job_summary_add(summary, tally->earlier);
    job_summary_rank(summary);
    return summary;
}

static Tally *tally_of(Digest *digest, const Record *record, gint64 run)
{
    Tally *tally = find_or_add_tally(digest, record->job, record->first_seen_us);
    if (tally->run == run)
        return tally;
    JobSummary *so_far = sum_up(digest, tally);
    job_summary_free(tally->earlier);
    tally->earlier = so_far;
    tally->run = run;
    record_clear(&tally->totals);
    g_hash_table_remove_all(tally->mounts);
    g_hash_table_remove_all(tally->programs);
    return tally;
}

static ProgramTally *program_of(Tally *tally, const char *path)
{
    ProgramTally *program = g_hash_table_lookup(tally->programs, path);
    if (!program) {
        program = g_new(ProgramTally, 1);
        *program = (ProgramTally){UNKNOWN};
        g_hash_table_insert(tally->programs, g_strdup(path), program);
    }
    return program;
}

static void take_uses(Digest *digest, const UsesRecord *uses)
{
    ProgramTally *program = program_of(tally_of(digest, &uses->head, uses->run), uses->path);
    g_free(program->system_package);
    program->system_package = g_strdup(uses->system_package);
    g_clear_pointer(&program->software, g_free);
}

static void take_mount(Digest *digest, const MountRecord *mount)
{
    MountRecord *copy = record_copy(mount);
    g_hash_table_replace(tally_of(digest, &mount->head, mount->run)->mounts, copy->path, copy);
}

static void take_totals(Digest *digest, const NodeTotalsRecord *totals)
{
    Tally *tally = tally_of(digest, &totals->head, totals->run);
    record_clear(&tally->totals);
    tally->totals = record_copy(totals);
}

static void take_stay_record(Digest *digest, const Record *record)
{
    const ExecutableRecord *executable = (const void *)record;
    if (record->kind == RECORD_NODE_TOTALS)
        take_totals(digest, (const void *)record);
    else if (record->kind == RECORD_MOUNT && ((const MountRecord *)record)->storage)
        take_mount(digest, (const void *)record);
    else if (record->kind == RECORD_USES)
        take_uses(digest, (const void *)record);
    else if (record->kind == RECORD_EXECUTABLE)
        program_of(tally_of(digest, record, executable->run), executable->path)->cpu_us =
            executable->usage.cpu_us;
}

static void take_health(Digest *digest, const MountHealthRecord *health)
{
    if (health->state == UNKNOWN) {
        g_hash_table_remove(digest->health, health->path);
        return;
    }
    MountHealthRecord *copy = record_copy(health);
    g_hash_table_replace(digest->health, copy->path, copy);
}

/* What a filter leaves out of the records must not hide a hung mount. */
static void offer(void *context, RecordBatch *batch)
{
    Digest *digest = context;
    for (guint i = 0; i < batch->len; i++) {
        if (((const Record *)batch->pdata[i])->kind == RECORD_MOUNT_HEALTH)
            take_health(digest, batch->pdata[i]);
    }
    if (digest->next.offer)
        digest->next.offer(digest->next.context, batch);
    for (guint i = 0; i < batch->len; i++)
        take_stay_record(digest, batch->pdata[i]);
    digest->changed(digest->data);
}

static void offer_again(void *context, RecordBatch *batch)
{
    const RecordOutput *next = &((Digest *)context)->next;
    if (next->offer)
        (next->offer_again ? next->offer_again : next->offer)(next->context, batch);
}

Digest *digest_new(const Config *config, RecordOutput next, void (*changed)(void *data), void *data)
{
    g_autoptr(GError) error = NULL;
    Digest *digest = g_new(Digest, 1);
    *digest = (Digest){next,
                       changed,
                       data,
                       rules_load(config, &error),
                       g_hash_table_new_full(g_str_hash, g_str_equal, g_free, tally_free),
                       g_hash_table_new_full(g_str_hash, g_str_equal, NULL, record_unref)};
    if (error)
        log_line("%s; summaries will name software by its file", error->message);
    return digest;
}

void digest_free(Digest *digest)
{
    g_clear_pointer(&digest->rules, rules_free);
    g_hash_table_unref(digest->tallies);
    g_hash_table_unref(digest->health);
    g_free(digest);
}

RecordOutput digest_output(Digest *digest)
{
    return (RecordOutput){.offer = offer, .context = digest, .offer_again = offer_again};
}

void digest_resume(Digest *digest, const JobSummary *earlier)
{
    job_summary_add(find_or_add_tally(digest, earlier->job, earlier->first_seen_us)->earlier, earlier);
}

JobSummary *digest_summarise(Digest *digest, const Record *head)
{
    g_autofree char *key = key_of(head->job, head->first_seen_us);
    Tally *tally = g_hash_table_lookup(digest->tallies, key);
    if (!tally)
        return NULL;
    tally->wanted = TRUE;
    return tally->totals || tally->earlier->time_us != UNKNOWN ? sum_up(digest, tally) : NULL;
}

static gboolean is_unwanted(G_GNUC_UNUSED void *key, void *value, G_GNUC_UNUSED void *data)
{
    Tally *tally = value;
    gboolean wanted = tally->wanted;
    tally->wanted = FALSE;
    return !wanted;
}

void digest_prune(Digest *digest)
{
    g_hash_table_foreach_remove(digest->tallies, is_unwanted, NULL);
}

void digest_list_mounts(const Digest *digest, RecordBatch *mounts)
{
    g_autoptr(GList) paths = g_list_sort(g_hash_table_get_keys(digest->health), (GCompareFunc)strcmp);
    for (const GList *path = paths; path; path = path->next)
        g_ptr_array_add(mounts, record_ref(g_hash_table_lookup(digest->health, path->data)));
}
