/* Chooses the jobs of a replay, and makes batches of what is read. */
#include "store/sqlite/replay.h"

#include "base/files.h"
#include "record/wire.h"

/* A sink that wants whole jobs keeps a list of those that it owes. */
enum {
    MOST_JOBS_UNSETTLED = 1000
};

static const char notes_format[] =
    "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA locking_mode = EXCLUSIVE;"
    "CREATE TABLE chosen (began_us, cluster, job, PRIMARY KEY (began_us, cluster, job)) WITHOUT ROWID;"
    "CREATE TABLE sent (name, id, PRIMARY KEY (name, id)) WITHOUT ROWID; BEGIN";

static void deliver(Replay *replay, gboolean whole)
{
    const ReplayRequest *request = replay->request;
    replay->place.whole = whole;
    if (!replay->error)
        request->deliver(request->context, replay->batch, &replay->place, &replay->error);
    g_ptr_array_set_size(replay->batch, 0);
    replay->batch_bytes = 0;
}

gboolean replay_begin(Replay *replay)
{
    if (!replay->error)
        store_begin(replay->store, STORE_READ);
    return !replay->error;
}

/* A scratch store's rows have other ids each time that it is filled, so their content must tell. */
static gboolean was_sent(Replay *replay, const Record *record)
{
    gboolean shared =
        record->kind == RECORD_SUBMISSION || record->kind == RECORD_MOUNT_HEALTH || !record->job;
    if (!replay->source || !shared)
        return FALSE;
    g_autoptr(GString) line = g_string_new(NULL);
    wire_encode(record, line);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, line->str, (gssize)line->len);
    return !replay_is_first(replay, digest, 0);
}

gboolean replay_end(Replay *replay)
{
    database_end(replay->database, replay->error ? NULL : &replay->error);
    if (!replay->error && replay->notes->error)
        replay->error = g_error_copy(replay->notes->error);
    for (guint i = 0; !replay->error && i < replay->read->len; i++) {
        if (was_sent(replay, replay->read->pdata[i]))
            continue;
        if (replay->batch_bytes >= replay->request->batch_bytes)
            deliver(replay, FALSE);
        g_ptr_array_add(replay->batch, record_ref(replay->read->pdata[i]));
        replay->batch_bytes += record_size(replay->read->pdata[i]);
    }
    g_ptr_array_set_size(replay->read, 0);
    return !replay->error;
}

gboolean replay_is_first(Replay *replay, const char *table, gint64 row)
{
    database_run(replay->notes, "INSERT OR IGNORE INTO sent VALUES (?, ?)", VALUES(TEXT(table), NUMBER(row)));
    return !replay->notes->error && sqlite3_changes(replay->notes->handle) > 0;
}

/* By what lasts: a row of jobs may stand for another job by the time of its turn. */
static gboolean note_choice(void *context, gint64 job)
{
    Replay *replay = context;
    sqlite3_stmt *query = database_query(
        replay->database, "SELECT began_us, cluster, job FROM jobs WHERE id = ?", VALUES(NUMBER(job)));
    if (database_next(replay->database, query))
        database_run(replay->notes, "INSERT OR IGNORE INTO chosen VALUES (?, ?, ?)",
                     VALUES(NUMBER(column_number(query, 0)), TEXT(column_text(query, 1)),
                            TEXT(column_text(query, 2))));
    return TRUE;
}

void replay_choose(Replay *replay, const JobFilter *filter)
{
    replay_begin(replay);
    find_each(replay->database, replay->request->viewer, filter, note_choice, replay);
    replay_end(replay);
}

static sqlite3_stmt *list_following(Replay *replay, sqlite3_stmt *current)
{
    return database_query(replay->notes,
                          "SELECT began_us, cluster, job FROM chosen WHERE (began_us, cluster, job) >= (?, "
                          "?, ?) ORDER BY 1, 2, 3",
                          VALUES(NUMBER(column_number(current, 0)), TEXT(column_text(current, 1)),
                                 TEXT(column_text(current, 2))));
}

static void replay_chosen(Replay *replay)
{
    sqlite3_stmt *query = database_query(
        replay->notes, "SELECT began_us, cluster, job FROM chosen ORDER BY began_us, cluster, job",
        NO_VALUES);
    for (; !replay->error && database_next(replay->notes, query); replay->place.jobs_done++) {
        replay->place.next_us = column_number(query, 0);
        gboolean many = replay->place.jobs_done > 0 && replay->place.jobs_done % MOST_JOBS_UNSETTLED == 0;
        if (many || !replay->place.whole || replay->batch_bytes >= replay->request->batch_bytes / 2)
            deliver(replay, TRUE);
        if (replay->source)
            replay->source->fetch(replay, list_following(replay, query));
        replay_job(replay, column_text(query, 1), column_text(query, 2), replay->place.next_us);
    }
    replay->place.next_us = UNKNOWN;
    replay_end(replay);
    deliver(replay, TRUE);
}

gboolean replay_run(Store *store, const ReplayRequest *request, const ReplaySource *source, GError **error)
{
    g_autofree char *path = g_build_filename(request->scratch_directory, "replay.sqlite", NULL);
    if (!file_replace(path, "", 0, FILE_ATOMIC, error))
        return FALSE;
    g_autoptr(RecordBatch) read = record_batch_new();
    g_autoptr(RecordBatch) batch = record_batch_new();
    Replay replay = {store, store->database, database_open(path),      request,
                     read,  batch,           .place.next_us = UNKNOWN, .source = source};
    database_script(replay.notes, notes_format);
    replay.place.whole = TRUE;
    if (source)
        source->choose(&replay);
    else
        replay_choose(&replay, request->filter);
    replay.place.jobs = database_run(replay.notes, "SELECT count(*) FROM chosen", NO_VALUES);
    (source ? source->jobless : replay_jobless)(&replay);
    replay_chosen(&replay);
    database_end(replay.notes, NULL);
    database_close(replay.notes);
    if (replay.error)
        g_propagate_error(error, replay.error);
    return !replay.error;
}

gboolean sqlite_replay(Store *store, const ReplayRequest *request, GError **error)
{
    return replay_run(store, request, NULL, error);
}
