#include "server/vigil.h"

#include "base/log.h"
#include "base/units.h"
#include "filter/omissions.h"
#include "store/open_stays.h"

/* In one sweep. The rest wait for the next. */
#define MOST_CLOSED_BYTES (32 * MIB)

struct Vigil {
    char *data_directory;
    gint64 silent_after_us;
    RecordOutput output;
    LogFault fault;
    GHashTable *stored; /* from the hash of an open stay's latest totals to when a sweep first saw them */

    GMutex lock;
    GHashTable *heard; /* from a stay's hash to when its totals last came, on the monotonic clock */
    gint64 listening_since_us;
};

Vigil *vigil_new(const char *data_directory, gint64 silent_after_us, RecordOutput output)
{
    Vigil *vigil = g_new(Vigil, 1);
    *vigil = (Vigil){g_strdup(data_directory),
                     silent_after_us,
                     output,
                     .stored = g_hash_table_new(NULL, NULL),
                     .heard = g_hash_table_new(NULL, NULL),
                     .listening_since_us = g_get_monotonic_time()};
    g_mutex_init(&vigil->lock);
    return vigil;
}

void vigil_free(Vigil *vigil)
{
    g_hash_table_unref(vigil->heard);
    g_hash_table_unref(vigil->stored);
    g_mutex_clear(&vigil->lock);
    g_free(vigil->data_directory);
    g_free(vigil);
}

static void *key_of(const Record *stay)
{
    return GSIZE_TO_POINTER(
        tally_key(tally_key(tally_key(stay->first_seen_us, stay->cluster), stay->job), stay->node));
}

void vigil_note_records(Vigil *vigil, const RecordBatch *records)
{
    gint64 now_us = g_get_monotonic_time();
    g_mutex_lock(&vigil->lock);
    for (guint i = 0; i < records->len; i++) {
        if (((const Record *)records->pdata[i])->kind == RECORD_NODE_TOTALS)
            g_hash_table_insert(vigil->heard, key_of(records->pdata[i]), GSIZE_TO_POINTER(now_us));
    }
    g_mutex_unlock(&vigil->lock);
}

void vigil_note_deafness(Vigil *vigil)
{
    g_mutex_lock(&vigil->lock);
    vigil->listening_since_us = g_get_monotonic_time();
    g_mutex_unlock(&vigil->lock);
}

static gboolean is_before(G_GNUC_UNUSED void *key, void *heard_us, void *limit_us)
{
    return (gint64)GPOINTER_TO_SIZE(heard_us) < *(gint64 *)limit_us;
}

/* Returns whether the server has listened for long enough to tell silence. */
static gboolean forget_silent(Vigil *vigil)
{
    gint64 limit_us = g_get_monotonic_time() - vigil->silent_after_us;
    g_mutex_lock(&vigil->lock);
    g_hash_table_foreach_remove(vigil->heard, is_before, &limit_us);
    gboolean listened = vigil->listening_since_us < limit_us;
    g_mutex_unlock(&vigil->lock);
    return listened;
}

/* They are only just later than the node's last word, and the same whenever they are made. */
static void add_closing(RecordBatch *closings, const NodeTotalsRecord *last)
{
    NodeTotalsRecord *totals = record_copy(last);
    totals->ended_us = known_max(last->head.time_us, last->head.first_seen_us);
    totals->head.time_us = known_sum(totals->ended_us, 1);
    GapRecord *gap = record_new_like(RECORD_GAP, totals);
    gap->cause = g_strdup(GAP_NODE_SILENT);
    gap->detail =
        g_strdup("the node fell silent while the job ran; its end and figures are those of its last report");
    gap->count = 1;
    g_ptr_array_add(closings, gap);
    g_ptr_array_add(closings, totals);
}

typedef struct {
    Vigil *vigil;
    GHashTable *earlier; /* the last sweep's `stored` */
    gint64 now_us;
    gboolean listened;
    gsize bytes;
} Sweep;

/* Another program may write to the store too. Its stays are never heard here, but their totals move on. */
static gboolean is_silent(void *context, const NodeTotalsRecord *latest)
{
    Sweep *sweep = context;
    Vigil *vigil = sweep->vigil;
    void *key = key_of(&latest->head),
         *report = GSIZE_TO_POINTER(GPOINTER_TO_SIZE(key) + latest->head.time_us);
    void *since_us = g_hash_table_lookup(sweep->earlier, report);
    if (!since_us)
        since_us = GSIZE_TO_POINTER(sweep->now_us);
    g_hash_table_insert(vigil->stored, report, since_us);
    g_mutex_lock(&vigil->lock);
    gboolean heard = g_hash_table_contains(vigil->heard, key);
    g_mutex_unlock(&vigil->lock);
    if (heard || !sweep->listened || sweep->bytes > MOST_CLOSED_BYTES ||
        sweep->now_us - (gint64)GPOINTER_TO_SIZE(since_us) < vigil->silent_after_us)
        return FALSE;
    sweep->bytes += record_size(latest);
    return TRUE;
}

static gboolean close_silent(Vigil *vigil, GError **error)
{
    g_autoptr(GHashTable) earlier = vigil->stored;
    vigil->stored = g_hash_table_new(NULL, NULL);
    Sweep sweep = {vigil, earlier, g_get_monotonic_time(), forget_silent(vigil)};
    g_autoptr(Store) store = store_open(vigil->data_directory, STORE_READ, error);
    g_autoptr(RecordBatch) silent = store ? store_pick_open_stays(store, is_silent, &sweep, error) : NULL;
    if (!silent)
        return FALSE;
    g_autoptr(RecordBatch) closings = record_batch_new();
    for (guint i = 0; i < silent->len; i++)
        add_closing(closings, silent->pdata[i]);
    return vigil->output.append(vigil->output.context, closings, error);
}

void vigil_sweep(Vigil *vigil)
{
    g_autoptr(GError) error = NULL;
    if (!close_silent(vigil, &error))
        log_fault(&vigil->fault, "the jobs of silent nodes stay open for now: %s", error->message);
}
