/* Choosing what to keep reads all of a job's rows, which is too much for each batch of a wide job. So a table
 * may hold twice as many, and readers choose again. */
#include "store/sqlite/files.h"

#include "store/keep_files.h"

enum {
    KEEP_FILES = KEEP_FIRST_FILES + KEEP_FAILED_FILES + KEEP_HEAVIEST_FILES
};

typedef struct {
    Table table;
    const char *order;
    const char *count_excess; /* of the job ?1 over ?2, and ?3 for each stay */
    const char *remove;
    guint most, most_of_each_stay;
    gboolean (*has_too_many)(const RecordBatch *records);
    GHashTable *(*find_surplus)(const RecordBatch *records);
    const char *cause, *detail;
} Kept;

#define COUNT_EXCESS(table)                                                                                  \
    "SELECT sum((SELECT count(*) FROM " table                                                                \
    " WHERE stay = s.id) - ?3) - ?2 FROM stays s WHERE bound_to = ?1"

static gboolean has_too_many_files(const RecordBatch *files)
{
    guint directories = 0;
    for (guint i = 0; i < files->len; i++)
        directories += ((const FileRecord *)files->pdata[i])->is_directory > 0;
    return directories > KEEP_DIRECTORIES || files->len - directories > KEEP_FILES;
}

static gboolean has_too_many_calls(const RecordBatch *calls)
{
    return calls->len > KEEP_FAILED_CALLS;
}

static const Kept kept_files = {
    TABLE_FILES,
    "WHERE s.bound_to = ? ORDER BY t.path, s.node, s.first_seen_us, t.run, t.mount, t.is_directory",
    COUNT_EXCESS("files"),
    "DELETE FROM files WHERE id = ?",
    KEEP_FILES + KEEP_DIRECTORIES,
    KEEP_FILES_OF_EACH_STAY,
    has_too_many_files,
    keep_surplus_files,
    "files-cut",
    "too many files or directories over all nodes; each one's figures are from the nodes listed with it, and "
    "the mounts' are whole",
};

static const Kept kept_calls = {
    TABLE_FAILED_CALLS,
    "WHERE s.bound_to = ? ORDER BY t.time_us, s.node, t.pid, t.process_number, t.call, t.path",
    COUNT_EXCESS("failed_calls"),
    "DELETE FROM failed_calls WHERE id = ?",
    KEEP_FAILED_CALLS,
    0,
    has_too_many_calls,
    keep_surplus_failed_calls,
    "failed-calls-cut",
    "too many failed calls over all nodes; the latest are kept",
};

gboolean files_put(Database *database, gint64 stay, const Record *record)
{
    Table table = record->kind == RECORD_FILE ? TABLE_FILES : TABLE_FAILED_CALLS;
    Values of_stay = VALUES(NUMBER(stay));
    return !table_renew(database, table, record, of_stay) && table_put(database, table, record, of_stay);
}

static void trim(Database *database, gint64 job, const Kept *kept)
{
    Values room = VALUES(NUMBER(job), NUMBER(2L * kept->most), NUMBER(2L * kept->most_of_each_stay));
    if (database_run(database, kept->count_excess, room) <= 0)
        return;
    g_autoptr(RecordBatch) records = record_batch_new();
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, 2 * sizeof(gint64));
    sqlite3_stmt *query = table_select(database, kept->table, "WHERE s.bound_to = ?", VALUES(NUMBER(job)));
    while (database_next(database, query)) {
        gint64 place[] = {table_row(kept->table, query), table_extra(kept->table, query, 0)};
        g_ptr_array_add(records, table_record(kept->table, query));
        g_array_append_vals(places, place, 1);
    }
    g_autoptr(GHashTable) surplus = kept->find_surplus(records);
    for (guint i = 0; i < records->len; i++) {
        const gint64 *place = &g_array_index(places, gint64, 2L * i);
        if (!g_hash_table_contains(surplus, records->pdata[i]))
            continue;
        database_run(database, kept->remove, VALUES(NUMBER(place[0])));
        database_run(database, "INSERT OR IGNORE INTO file_cuts VALUES (?, ?)",
                     VALUES(NUMBER(place[1]), TEXT(kept->cause)));
    }
}

void files_trim(Database *database, gint64 job)
{
    trim(database, job, &kept_files);
    trim(database, job, &kept_calls);
}

static void add_gap(Job *job, const Kept *kept)
{
    GapRecord *gap = record_new(RECORD_GAP);
    gap->head.cluster = g_strdup(job->state->head.cluster);
    gap->head.job = g_strdup(job->state->head.job);
    gap->cause = g_strdup(kept->cause);
    gap->detail = g_strdup(kept->detail);
    guint place = 0;
    while (place < job->gaps->len && g_strcmp0(((GapRecord *)job->gaps->pdata[place])->cause, gap->cause) < 0)
        place++;
    g_ptr_array_insert(job->gaps, (gint)place, gap);
}

static void load(Database *database, gint64 id, const Kept *kept, Job *job, RecordBatch *batch)
{
    g_autoptr(RecordBatch) records = record_batch_new();
    table_read_all(database, kept->table, kept->order, VALUES(NUMBER(id)), records);
    gboolean cut =
        kept->has_too_many(records) || database_run(database,
                                                    "SELECT 1 FROM stays s JOIN file_cuts t ON t.stay = s.id"
                                                    " WHERE s.bound_to = ? AND t.cause = ?",
                                                    VALUES(NUMBER(id), TEXT(kept->cause))) != UNKNOWN;
    g_autoptr(GHashTable) surplus = cut ? kept->find_surplus(records) : NULL;
    for (guint i = 0; i < records->len; i++) {
        if (!surplus || !g_hash_table_contains(surplus, records->pdata[i]))
            g_ptr_array_add(batch, record_ref(records->pdata[i]));
    }
    if (cut && job->state)
        add_gap(job, kept);
}

void files_load(Database *database, gint64 id, Job *job)
{
    load(database, id, &kept_files, job, job->files);
    load(database, id, &kept_calls, job, job->failed_calls);
}
