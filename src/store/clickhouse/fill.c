/* From entries to the rows of the scratch store. */
#include "store/clickhouse/workspace.h"
#include "store/sqlite/samples.h"

typedef struct {
    Workspace *workspace;
    RecordBatch *records;
    GArray *stays;           /* Record: a head alone, of no kind, which makes the stay and stores nothing */
    GHashTable *submissions; /* by id and key; they are among the records too */
    GPtrArray *later;        /* the entries that need those to be applied */
} Filling;

void *entry_record(const Entry *entry, ByteReader *body)
{
    gint64 kind = entry->kind == KIND_FIRST_GAP   ? RECORD_GAP
                  : entry->kind == KIND_LINK_COPY ? RECORD_LINK
                                                  : entry->kind;
    *body = entry->body;
    return kind >= 0 && kind < RECORD_FOREIGN && kind != RECORD_SAMPLE ? unpack_record(body, kind) : NULL;
}

static void check_body(Workspace *workspace, const ByteReader *body)
{
    if (body->failed)
        client_damaged(workspace->client, "a record cannot be unpacked");
}

static void add_submission(Filling *work, const Entry *entry, const Subject *subject)
{
    g_autofree char *key = g_strdup_printf(NUMERAL " %s", entry->key, entry->id);
    SubmissionRecord *submission = g_hash_table_lookup(work->submissions, key);
    if (!submission) {
        submission = record_new(RECORD_SUBMISSION);
        submission->head.cluster = g_strdup(subject->cluster);
        submission->head.job = g_strdup(subject->job);
        submission->head.time_us = entry->anchor_us;
        g_ptr_array_add(work->records, submission);
        g_hash_table_insert(work->submissions, g_steal_pointer(&key), submission);
    }
    ByteReader body = entry->body;
    GBytes **content = entry->kind == KIND_SCRIPT ? &submission->script : &submission->environment;
    if (entry->kind != KIND_SPOOLED && !*content)
        *content = unpack_bytes(&body);
    check_body(work->workspace, &body);
}

static void sort_entry(Filling *work, Entry *entry)
{
    const Subject *subject = workspace_subject(work->workspace, entry->id);
    if (entry->kind == KIND_STAY) {
        Record head = {RECORD_KIND_COUNT, 1, subject->cluster, subject->job, (char *)entry->node,
                       entry->anchor_us};
        g_array_append_val(work->stays, head);
    } else if (entry->kind == KIND_SPOOLED || entry->kind == KIND_SCRIPT ||
               entry->kind == KIND_SUBMITTED_ENVIRONMENT) {
        add_submission(work, entry, subject);
    } else if (entry->part == DATA_LINKS || entry->kind == RECORD_SAMPLE ||
               (entry->kind >= KIND_UNPLACED && entry->kind != KIND_FIRST_GAP)) {
        g_ptr_array_add(work->later, entry);
    } else {
        ByteReader body;
        Record *record = entry_record(entry, &body);
        body.failed |= !record;
        check_body(work->workspace, &body);
        if (record)
            g_ptr_array_add(work->records, record);
    }
}

/* A link outlasts its job, whose stay it must not bring back. */
static void put_link(Workspace *workspace, const Entry *entry)
{
    Database *database = workspace->database;
    ByteReader body;
    auto_record LinkRecord *link = entry_record(entry, &body);
    auto_record JobStateRecord *job = body.left > 0 ? unpack_record(&body, RECORD_JOB_STATE) : NULL;
    check_body(workspace, &body);
    links_put(database, link);
    sqlite3_stmt *found = job ? table_find(database, TABLE_LINKS, link, NO_VALUES) : NULL;
    if (found)
        database_run(database,
                     "UPDATE links SET job_account = ?, job_partition = ?, job_cpus = ? WHERE id = ?",
                     VALUES(TEXT(job->account), TEXT(job->partition), NUMBER(job->cpus),
                            NUMBER(table_row(TABLE_LINKS, found))));
}

static void put_unplaced(Workspace *workspace, const Entry *entry)
{
    g_autoptr(Blobs) blobs = blobs_new(workspace->database);
    g_autoptr(GBytes) line = g_bytes_new_static(entry->body.next, entry->body.left);
    database_run(workspace->database, "INSERT OR IGNORE INTO unplaced VALUES (?)",
                 VALUES(NUMBER(blobs_put(blobs, line))));
}

static void put_losses(Workspace *workspace, const Entry *entry)
{
    Database *database = workspace->database;
    ByteReader body = entry->body;
    gint64 lost = unpack_number(&body);
    Value expired = NUMBER(lost & (PART(DATA_KIND_COUNT) - 1));
    const Subject *subject = workspace_subject(workspace, entry->id);
    if (entry->kind == KIND_SPOOLED_LOSS) {
        database_run(
            database,
            "UPDATE submissions SET expired = expired | ? WHERE cluster = ? AND job = ? AND time_us = ?",
            VALUES(expired, TEXT(subject->cluster), TEXT(subject->job), NUMBER(entry->anchor_us)));
        return;
    }
    Value stay = NUMBER(workspace_stay(workspace, entry));
    database_run(database,
                 "UPDATE stays SET expired = expired | ?, environments_cut = coalesce(nullif(?, 0), "
                 "environments_cut) WHERE id = ?",
                 VALUES(expired, NUMBER((lost & LOST_ENVIRONMENTS) != 0), stay));
    if (lost & LOST_FILES)
        database_run(database, "INSERT OR IGNORE INTO file_cuts VALUES (?, 'files-cut')", VALUES(stay));
    if (lost & LOST_FAILED_CALLS)
        database_run(database, "INSERT OR IGNORE INTO file_cuts VALUES (?, 'failed-calls-cut')",
                     VALUES(stay));
}

/* All of a stay's go in at once, so that each of its chunks is packed once. */
static void put_samples(Workspace *workspace, GHashTable *by_stay)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, by_stay);
    for (void *stay, *pieces; g_hash_table_iter_next(&iterator, &stay, &pieces);)
        samples_put(workspace->database, (gint64)GPOINTER_TO_SIZE(stay), &(Block){pieces}, TRUE);
    database_run(workspace->database,
                 "UPDATE chunks SET thinned = 1 WHERE stay IN (SELECT id FROM stays WHERE expired & 1)",
                 NO_VALUES);
}

static void string_free(void *string)
{
    g_string_free(string, TRUE);
}

static void gather_samples(Workspace *workspace, const Entry *entry, GHashTable *by_stay)
{
    gint64 stay = workspace_stay(workspace, entry);
    if (stay == UNKNOWN)
        return; /* its batch is still on its way */
    GString *pieces = g_hash_table_lookup(by_stay, GSIZE_TO_POINTER(stay));
    if (!pieces)
        g_hash_table_insert(by_stay, GSIZE_TO_POINTER(stay), pieces = g_string_new(NULL));
    g_string_append_len(pieces, (const char *)entry->body.next, (gssize)entry->body.left);
}

static void put_later(Workspace *workspace, const GPtrArray *entries)
{
    g_autoptr(GHashTable) samples = g_hash_table_new_full(NULL, NULL, NULL, string_free);
    store_begin(workspace->store, STORE_WRITE);
    for (guint i = 0; i < entries->len; i++) {
        const Entry *entry = entries->pdata[i];
        if (entry->kind == RECORD_LINK || entry->kind == KIND_LINK_COPY)
            put_link(workspace, entry);
        else if (entry->kind == RECORD_SAMPLE)
            gather_samples(workspace, entry, samples);
        else if (entry->kind == KIND_UNPLACED)
            put_unplaced(workspace, entry);
        else if (entry->kind == KIND_STAY_LOSS || entry->kind == KIND_SPOOLED_LOSS)
            put_losses(workspace, entry);
    }
    put_samples(workspace, samples);
    database_run(workspace->database, "INSERT OR IGNORE INTO job_shares (job) SELECT id FROM jobs",
                 NO_VALUES);
    workspace_settle(workspace);
}

void workspace_fill(Workspace *workspace, guint first)
{
    g_autoptr(RecordBatch) records = record_batch_new();
    g_autoptr(GArray) stays = g_array_new(FALSE, FALSE, sizeof(Record));
    g_autoptr(GHashTable) submissions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) later = g_ptr_array_new();
    Filling work = {workspace, records, stays, submissions, later};
    for (guint i = first; i < workspace->entries->len; i++) {
        Entry *entry = &g_array_index(workspace->entries, Entry, i);
        if (!workspace_hides(workspace, entry))
            sort_entry(&work, entry);
    }
    g_autoptr(GPtrArray) batch = g_ptr_array_sized_new(records->len + stays->len);
    for (guint i = 0; i < records->len + stays->len; i++)
        g_ptr_array_add(batch, i < records->len ? records->pdata[i]
                                                : &g_array_index(stays, Record, i - records->len));
    if (!workspace->client->error && store_apply(workspace->store, batch, &workspace->client->error))
        put_later(workspace, later);
}
