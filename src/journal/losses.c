#include "journal/losses.h"

#include <errno.h>
#include <unistd.h>

#include "base/files.h"
#include "base/units.h"
#include "journal/lines.h"
#include "record/stay_key.h"

#define MAX_FILE_BYTES (256 * MIB)
#define MAX_TOLD_GAPS 1024

static const struct {
    const char *code;
    const char *detail;
} causes[] = {
    [LOSS_JOURNAL_FULL] = {"journal-full", "records were dropped from a full journal before their delivery"},
    [LOSS_UNWRITTEN] = {"journal-unwritten",
                        "records were dropped because the journal's disk was full or slow"},
    [LOSS_DAMAGED] = {"journal-damaged", "records could not be read back from the journal"},
    [LOSS_REJECTED] = {"sink-rejected", "records were refused by their destination and set aside"},
};

/* Both tables are sets of GapRecords. Each gap has a `run` of its own, so one that is forgotten and begun
 * again adds to the job's total. Remembering told ones keeps a lasting fault to one gap for each job. */
struct Losses {
    char *path;
    GMutex save_lock; /* taken before `lock` */
    GMutex lock;
    GHashTable *untold;
    GHashTable *told;
    gboolean unsaved;
    gint64 latest_us;
};

static gboolean gap_equal(gconstpointer a, gconstpointer b)
{
    return stay_key_equal(a, b) &&
           g_strcmp0(((const GapRecord *)a)->cause, ((const GapRecord *)b)->cause) == 0;
}

static void load(Losses *losses)
{
    g_autoptr(GBytes) saved = file_read(AT_FDCWD, losses->path, MAX_FILE_BYTES);
    if (!saved && errno == ENOENT)
        return;
    g_autoptr(RecordBatch) gaps = saved ? lines_decompress(saved, MAX_FILE_BYTES) : NULL;
    if (!gaps) {
        losses_add(losses, LOSS_DAMAGED, NULL, 1);
        return;
    }
    for (guint i = 0; i < gaps->len; i++) {
        const Record *gap = gaps->pdata[i];
        if (gap->kind == RECORD_GAP)
            g_hash_table_add(losses->untold, record_ref(gap));
        losses->latest_us = MAX(losses->latest_us, gap->time_us);
    }
}

Losses *losses_open(const char *path)
{
    Losses *losses = g_new0(Losses, 1);
    losses->path = g_strdup(path);
    g_mutex_init(&losses->save_lock);
    g_mutex_init(&losses->lock);
    losses->untold = g_hash_table_new_full(stay_key_hash, gap_equal, record_unref, NULL);
    losses->told = g_hash_table_new_full(stay_key_hash, gap_equal, record_unref, NULL);
    load(losses);
    return losses;
}

void losses_free(Losses *losses)
{
    g_hash_table_unref(losses->untold);
    g_hash_table_unref(losses->told);
    g_mutex_clear(&losses->lock);
    g_mutex_clear(&losses->save_lock);
    g_free(losses->path);
    g_free(losses);
}

static GapRecord *find_untold(Losses *losses, LossCause cause, const Record *subject)
{
    GapRecord key = {.head = {.first_seen_us = UNKNOWN}, .cause = (char *)causes[cause].code};
    if (subject) {
        key.head = (Record){.cluster = subject->cluster,
                            .job = subject->job,
                            .node = subject->node,
                            .first_seen_us = subject->first_seen_us};
    }
    GapRecord *gap = g_hash_table_lookup(losses->untold, &key);
    if (gap || (subject && g_hash_table_size(losses->untold) >= LOSSES_MAX_GAPS))
        return gap;

    gap = g_hash_table_lookup(losses->told, &key);
    if (gap) {
        g_hash_table_steal(losses->told, gap);
    } else {
        gap = record_new_like(RECORD_GAP, &key);
        gap->run = losses->latest_us;
        gap->cause = g_strdup(causes[cause].code);
        gap->detail = g_strdup(causes[cause].detail);
    }
    g_hash_table_add(losses->untold, gap);
    return gap;
}

void losses_add(Losses *losses, LossCause cause, const Record *subject, gint64 count)
{
    gint64 now_us = g_get_real_time();
    g_mutex_lock(&losses->lock);
    /* The later record of a key holds, even if the clock is set back. */
    losses->latest_us = MAX(losses->latest_us + 1, now_us);
    GapRecord *gap = find_untold(losses, cause, subject);
    if (!gap)
        gap = find_untold(losses, cause, NULL);
    gap->count = known_sum(gap->count, count);
    gap->head.time_us = losses->latest_us;
    losses->unsaved = TRUE;
    g_mutex_unlock(&losses->lock);
}

RecordBatch *losses_untold(Losses *losses)
{
    RecordBatch *gaps = record_batch_new();
    GHashTableIter each;
    gpointer gap;
    g_mutex_lock(&losses->lock);
    for (g_hash_table_iter_init(&each, losses->untold); g_hash_table_iter_next(&each, &gap, NULL);)
        g_ptr_array_add(gaps, record_copy(gap));
    g_mutex_unlock(&losses->lock);
    return gaps;
}

void losses_told(Losses *losses, const RecordBatch *gaps)
{
    g_mutex_lock(&losses->lock);
    for (guint i = 0; i < gaps->len; i++) {
        GapRecord *gap = g_hash_table_lookup(losses->untold, gaps->pdata[i]);
        if (!gap || !record_equal(gap, gaps->pdata[i]))
            continue;
        if (g_hash_table_size(losses->told) >= MAX_TOLD_GAPS)
            g_hash_table_remove_all(losses->told);
        g_hash_table_steal(losses->untold, gap);
        g_hash_table_add(losses->told, gap);
        losses->unsaved = TRUE;
    }
    g_mutex_unlock(&losses->lock);
}

/* Returns what it was. */
static gboolean set_unsaved(Losses *losses, gboolean unsaved)
{
    g_mutex_lock(&losses->lock);
    gboolean before = losses->unsaved;
    losses->unsaved = unsaved;
    g_mutex_unlock(&losses->lock);
    return before;
}

static gboolean write_file(Losses *losses)
{
    g_autoptr(RecordBatch) gaps = losses_untold(losses);
    if (gaps->len == 0)
        return unlink(losses->path) == 0 || errno == ENOENT;
    g_autoptr(GBytes) data = lines_compress(gaps, MAX_FILE_BYTES);
    return data && file_replace(losses->path, g_bytes_get_data(data, NULL), g_bytes_get_size(data),
                                FILE_DURABLE, NULL);
}

void losses_save(Losses *losses)
{
    g_mutex_lock(&losses->save_lock);
    if (set_unsaved(losses, FALSE) && !write_file(losses))
        set_unsaved(losses, TRUE);
    g_mutex_unlock(&losses->save_lock);
}
