/* Applies a batch: first the facts that decide what the jobs are, then the jobs, then their details
 * and the roll-ups. */
#include "base/log.h"
#include "record/wire.h"
#include "store/facts.h"
#include "store/sqlite/assessments.h"
#include "store/sqlite/files.h"
#include "store/sqlite/removed.h"
#include "store/sqlite/rollups.h"
#include "store/sqlite/stays.h"

/* A raw id whose jobs must be worked out again. */
typedef struct {
    char *cluster;
    char *job;
    gboolean spooled; /* it has a new submission */
} StaleId;

typedef struct {
    Database *database;
    Blobs *blobs;
    GPtrArray *stays;      /* StayPart */
    GHashTable *seen;      /* the set of StaleId */
    GQueue stale;          /* the same, in order of arrival, which keeps related rows together */
    GArray *grown;         /* jobs that may have too many details */
    GArray *changed;       /* jobs whose part in the reports may have changed */
    GArray *changed_stays; /* whose jobs are among those, once they are bound */
} Application;

static guint stale_id_hash(const void *id)
{
    return g_str_hash(((const StaleId *)id)->job);
}

static gboolean stale_id_equal(const void *first, const void *second)
{
    const StaleId *a = first, *b = second;
    return g_str_equal(a->job, b->job) && g_str_equal(a->cluster, b->cluster);
}

static void stale_id_free(void *pointer)
{
    StaleId *id = pointer;
    g_free(id->cluster);
    g_free(id->job);
    g_free(id);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StaleId, stale_id_free)

static StaleId *mark_stale(Application *work, const char *cluster, const char *job)
{
    StaleId *id = g_hash_table_lookup(work->seen, &(StaleId){(char *)cluster, (char *)job});
    if (!id) {
        id = g_new(StaleId, 1);
        *id = (StaleId){g_strdup(cluster), g_strdup(job)};
        g_hash_table_add(work->seen, id);
        g_queue_push_tail(&work->stale, id);
    }
    return id;
}

/* One record without a key must not cost the rest of its batch. */
static void put_unplaced(Application *work, const Record *record)
{
    g_autoptr(GString) text = g_string_new(NULL);
    wire_encode(record, text);
    g_autoptr(GBytes) line = g_bytes_new_static(text->str, text->len);
    gint64 blob = blobs_put(work->blobs, line);
    database_run(work->database, "INSERT OR IGNORE INTO unplaced VALUES (?)", VALUES(NUMBER(blob)));
}

static gboolean put_program_fact(Application *work, Table table, const void *record, const StayPart *stay)
{
    gboolean again = !stay->is_new && (table == TABLE_NODE_TOTALS || table == TABLE_EXECUTABLES);
    gboolean written =
        (again ? table_advance : table_put)(work->database, table, record, VALUES(NUMBER(stay->id)));
    if (written && !stay->runs)
        g_array_append_val(work->changed_stays, stay->id);
    return written;
}

/* Those that need no row of a stay. */
static void put_fact(Application *work, const void *record)
{
    const Record *head = record;
    switch (head->kind) {
    case RECORD_SUBMISSION:
        if (submissions_put(work->database, work->blobs, record))
            mark_stale(work, head->cluster, head->job)->spooled = TRUE;
        break;
    case RECORD_JOB_STATE:
        if (table_put(work->database, TABLE_STATES, record, NO_VALUES))
            mark_stale(work, head->cluster, head->job);
        break;
    case RECORD_LINK:
        links_put(work->database, record);
        break;
    case RECORD_MOUNT_HEALTH:
        if (table_advance(work->database, TABLE_MOUNT_HEALTH, record, NO_VALUES))
            assessments_mark_troubled(work->database, record);
        break;
    case RECORD_GAP:
        gaps_put(work->database, record);
        break;
    default:
        break;
    }
}

static void put_stay_fact(Application *work, const void *record, StayPart *stay)
{
    const Record *head = record;
    switch (head->kind) {
    case RECORD_NODE_TOTALS:
        if (put_program_fact(work, TABLE_NODE_TOTALS, record, stay) &&
            stays_sum_up(work->database, stay, record))
            mark_stale(work, head->cluster, head->job);
        break;
    case RECORD_EXECUTABLE:
        put_program_fact(work, TABLE_EXECUTABLES, record, stay);
        break;
    case RECORD_USES:
        put_program_fact(work, TABLE_USES, record, stay);
        break;
    case RECORD_PACKAGE:
        put_program_fact(work, TABLE_PACKAGES, record, stay);
        break;
    case RECORD_MOUNT:
        table_advance(work->database, TABLE_MOUNTS, record, VALUES(NUMBER(stay->id)));
        break;
    case RECORD_GPU:
        table_advance(work->database, TABLE_GPUS, record, VALUES(NUMBER(stay->id)));
        break;
    default:
        put_fact(work, record);
    }
}

/* Returns how many records lacked part of their key. */
static guint put_facts(Application *work, const RecordBatch *batch)
{
    guint keyless = 0;
    g_autoptr(GPtrArray) of_stays = g_ptr_array_sized_new(batch->len);
    for (guint i = 0; i < batch->len; i++) {
        Record *record = batch->pdata[i];
        gboolean placed = fact_has_key(record);
        if (placed && fact_belongs_to_stay(record))
            g_ptr_array_add(of_stays, record);
        else if (placed)
            put_fact(work, record);
        else
            put_unplaced(work, record);
        keyless += !placed && record->kind != RECORD_FOREIGN;
    }
    work->stays = stays_group(work->database, of_stays);
    for (guint i = 0; i < work->stays->len; i++) {
        StayPart *stay = work->stays->pdata[i];
        if (stay->is_new)
            mark_stale(work, stay->head->cluster, stay->head->job);
        for (guint j = 0; j < stay->records->len; j++)
            put_stay_fact(work, stay->records->pdata[j], stay);
    }
    return keyless;
}

/* An array's tasks share the submission of another id. */
static void mark_borrowers_stale(Application *work, const StaleId *id)
{
    sqlite3_stmt *query = database_query(
        work->database,
        "SELECT job FROM states WHERE submission_job = ? AND cluster = ? AND submission_job <> job",
        VALUES(TEXT(id->job), TEXT(id->cluster)));
    while (database_next(work->database, query))
        mark_stale(work, id->cluster, column_text(query, 0));
}

/* This ends, because the owner of a submission depends on the facts of its own id alone. */
static void rebind_stale(Application *work)
{
    while (!g_queue_is_empty(&work->stale)) {
        g_autoptr(StaleId) id = g_queue_pop_head(&work->stale);
        g_hash_table_remove(work->seen, id);
        if (jobs_rebind(work->database, id->cluster, id->job, work->grown, work->changed) || id->spooled)
            mark_borrowers_stale(work, id);
    }
}

static gboolean put_detail(Application *work, const void *record, gint64 stay)
{
    RecordKind kind = ((const Record *)record)->kind;
    if (kind == RECORD_PROCESS && ((const ProcessRecord *)record)->outcome == PROCESS_RUNNING)
        return table_advance(work->database, TABLE_PROCESSES, record, VALUES(NUMBER(stay)));
    if (kind == RECORD_PROCESS)
        return table_put(work->database, TABLE_PROCESSES, record, VALUES(NUMBER(stay)));
    if (kind == RECORD_FILE || kind == RECORD_FAILED_CALL)
        return files_put(work->database, stay, record);
    if (kind == RECORD_ERROR_OUTPUT)
        return table_put(work->database, TABLE_ERROR_OUTPUTS, record, VALUES(NUMBER(stay)));
    return kind == RECORD_ENVIRONMENT && environments_put(work->database, work->blobs, stay, record);
}

static gint64 job_of_stay(Application *work, gint64 stay)
{
    return database_run(work->database, "SELECT bound_to FROM stays WHERE id = ?", VALUES(NUMBER(stay)));
}

static void put_details(Application *work)
{
    for (guint i = 0; i < work->stays->len; i++) {
        const StayPart *stay = work->stays->pdata[i];
        gboolean grown = FALSE;
        for (guint j = 0; j < stay->records->len; j++)
            grown |= put_detail(work, stay->records->pdata[j], stay->id);
        if (grown) {
            gint64 job = job_of_stay(work, stay->id);
            g_array_append_val(work->grown, job);
        }
        if (!stay->runs)
            assessments_mark(work->database, job_of_stay(work, stay->id));
        samples_put(work->database, stay->id, &stay->samples, stay->ended_us != UNKNOWN);
    }
    samples_tidy(work->database);
}

static void trim_grown(Application *work)
{
    ids_make_unique(work->grown);
    for (guint i = 0; i < work->grown->len; i++) {
        details_trim(work->database, g_array_index(work->grown, gint64, i));
        files_trim(work->database, g_array_index(work->grown, gint64, i));
    }
}

static void roll_up_changed(Application *work)
{
    ids_make_unique(work->changed_stays);
    for (guint i = 0; i < work->changed_stays->len; i++) {
        gint64 job = job_of_stay(work, g_array_index(work->changed_stays, gint64, i));
        g_array_append_val(work->changed, job);
    }
    ids_make_unique(work->changed);
    rollups_update(work->database, work->changed);
}

void apply_log_strays(Strays *strays, guint ignored, guint keyless, const char *store)
{
    if (ignored > 0)
        log_fault(&strays->ignored, "records of jobs that have expired or were erased (%u) are ignored",
                  ignored);
    if (keyless > 0)
        log_fault(&strays->keyless, "records that lack their job, node or time (%u) are kept apart in %s",
                  keyless, store);
}

gboolean sqlite_apply(Store *store, const RecordBatch *batch, GError **error)
{
    g_autoptr(Blobs) blobs = blobs_new(store->database);
    g_autoptr(GHashTable) seen = g_hash_table_new(stale_id_hash, stale_id_equal);
    g_autoptr(GArray) grown = g_array_new(FALSE, FALSE, sizeof(gint64));
    g_autoptr(GArray) changed = g_array_new(FALSE, FALSE, sizeof(gint64));
    g_autoptr(GArray) changed_stays = g_array_new(FALSE, FALSE, sizeof(gint64));
    Application work = {store->database, blobs, NULL, seen, G_QUEUE_INIT, grown, changed, changed_stays};

    store_prepare_for(store, batch);
    store_begin(store, STORE_WRITE);
    g_autoptr(RecordBatch) left = removed_sift(store->database, batch);
    guint keyless = put_facts(&work, left ? left : batch);
    rebind_stale(&work);
    put_details(&work);
    trim_grown(&work);
    roll_up_changed(&work);
    g_ptr_array_unref(work.stays);
    if (!database_end(store->database, error))
        return FALSE;
    apply_log_strays(&store->strays, left ? batch->len - left->len : 0, keyless, store->database->path);
    return TRUE;
}

gboolean sqlite_apply_past(Store *store, const RecordBatch *batch, G_GNUC_UNUSED const Assessor *assessor,
                           GError **error)
{
    return sqlite_apply(store, batch, error);
}
