/* Single processes, run-time environments and error output, of which a job keeps a bounded number. */
#include "store/facts.h"
#include "store/keep.h"
#include "store/sqlite/private.h"

enum {
    ENVIRONMENT_BASE = 1, /* among the table's extras */
};

static EnvironmentRecord *read_whole_environment(Blobs *blobs, sqlite3_stmt *query)
{
    EnvironmentRecord *record = table_record(TABLE_ENVIRONMENTS, query);
    g_autoptr(GBytes) packed = record->environment;
    record->environment =
        blobs_restore(blobs, table_extra(TABLE_ENVIRONMENTS, query, ENVIRONMENT_BASE), packed);
    return record;
}

/* The submitted environment; failing that, the first that came for this job. */
static gint64 choose_base(Database *database, Blobs *blobs, gint64 stay, GBytes *environment)
{
    gint64 base =
        database_run(database,
                     "SELECT coalesce((SELECT environment FROM submissions WHERE id = j.submission),"
                     " (SELECT base FROM stays o JOIN environments e ON e.stay = o.id"
                     "  WHERE o.bound_to = j.id AND base IS NOT NULL LIMIT 1))"
                     " FROM stays s JOIN jobs j ON j.id = s.bound_to WHERE s.id = ?",
                     VALUES(NUMBER(stay)));
    return base != UNKNOWN ? base : blobs_put_environment(blobs, environment);
}

gboolean environments_put(Database *database, Blobs *blobs, gint64 stay, const EnvironmentRecord *record)
{
    sqlite3_stmt *found = table_find(database, TABLE_ENVIRONMENTS, record, VALUES(NUMBER(stay)));
    auto_record EnvironmentRecord *held = found ? read_whole_environment(blobs, found) : NULL;
    gint64 row = found ? table_row(TABLE_ENVIRONMENTS, found) : UNKNOWN;
    sqlite3_reset(found);
    if (held && !fact_outranks(record, held))
        return FALSE;
    gint64 base = choose_base(database, blobs, stay, record->environment);
    g_autoptr(GBytes) packed = blobs_subtract(blobs, base, record->environment);
    EnvironmentRecord stored = *record;
    stored.environment = packed;
    table_write(database, TABLE_ENVIRONMENTS, row, &stored, VALUES(NUMBER(stay), NUMBER(base)));
    return TRUE;
}

void environments_load(Database *database, Blobs *blobs, gint64 job, RecordBatch *batch)
{
    sqlite3_stmt *query =
        table_select(database, TABLE_ENVIRONMENTS,
                     "WHERE s.bound_to = ? ORDER BY t.time_us, s.node, t.process_number, s.first_seen_us",
                     VALUES(NUMBER(job)));
    while (database_next(database, query))
        g_ptr_array_add(batch, read_whole_environment(blobs, query));
}

void environments_of_stay(Database *database, Blobs *blobs, gint64 stay, RecordBatch *batch)
{
    sqlite3_stmt *query =
        table_select(database, TABLE_ENVIRONMENTS, "WHERE t.stay = ? ORDER BY t.time_us, t.process_number",
                     VALUES(NUMBER(stay)));
    while (database_next(database, query))
        g_ptr_array_add(batch, read_whole_environment(blobs, query));
}

#define ERROR_OUTPUTS_OF_JOB "WHERE s.bound_to = ? ORDER BY s.first_seen_us, s.node, t.step"

void error_outputs_load(Database *database, gint64 job, RecordBatch *batch)
{
    table_read_all(database, TABLE_ERROR_OUTPUTS, ERROR_OUTPUTS_OF_JOB, VALUES(NUMBER(job)), batch);
}

static void trim_error_outputs(Database *database, gint64 job)
{
    g_autoptr(GArray) surplus = g_array_new(FALSE, FALSE, 2 * sizeof(gint64));
    sqlite3_stmt *query = database_query(
        database,
        "SELECT t.id, s.id FROM stays s JOIN error_outputs t ON t.stay = s.id " ERROR_OUTPUTS_OF_JOB
        " LIMIT -1 OFFSET ?",
        VALUES(NUMBER(job), NUMBER(KEEP_ERROR_OUTPUTS)));
    while (database_next(database, query))
        g_array_append_vals(surplus, (gint64[]){column_number(query, 0), column_number(query, 1)}, 1);
    for (guint i = 0; i < surplus->len; i++) {
        const gint64 *place = &g_array_index(surplus, gint64, 2L * i);
        database_run(database, "DELETE FROM error_outputs WHERE id = ?", VALUES(NUMBER(place[0])));
        gaps_put_of_stay(database, place[1], "error-output-cut", "too many files of errors over all nodes");
    }
}

gint64 processes_count(Database *database, gint64 job)
{
    return database_run(database,
                        "SELECT count(*) FROM stays s JOIN processes t ON t.stay = s.id WHERE s.bound_to = ?",
                        VALUES(NUMBER(job)));
}

static gint64 environments_count(Database *database, gint64 job)
{
    return database_run(
        database, "SELECT count(*) FROM stays s JOIN environments t ON t.stay = s.id WHERE s.bound_to = ?",
        VALUES(NUMBER(job)));
}

/* Each of these reads the row's id, the stay, and no more than store/keep.h looks at. */
typedef struct {
    const char *select;
    void *(*read)(sqlite3_stmt *query);
    GHashTable *(*find_surplus)(const RecordBatch *records);
    const char *mark; /* run for each row that goes, if not NULL */
    const char *remove;
} Trimmer;

static void *read_process_rank(sqlite3_stmt *query)
{
    ProcessRecord *process = record_new(RECORD_PROCESS);
    process->number = column_number(query, 3);
    process->started_us = column_number(query, 4);
    process->ended_us = column_number(query, 5);
    process->usage.cpu_us = column_number(query, 6);
    process->outcome = column_number(query, 7);
    process->exit_code = column_number(query, 8);
    return process;
}

static void *read_environment_rank(sqlite3_stmt *query)
{
    EnvironmentRecord *record = record_new(RECORD_ENVIRONMENT);
    record->process_number = column_number(query, 3);
    record->head.time_us = column_number(query, 4);
    record->step = g_strdup(column_text(query, 5));
    record->executable = g_strdup(column_text(query, 6));
    return record;
}

static const Trimmer process_trimmer = {
    "SELECT t.id, node, first_seen_us, number, started_us, t.ended_us, cpu_us, outcome, exit_code"
    " FROM stays s JOIN processes t ON t.stay = s.id WHERE s.bound_to = ?",
    read_process_rank,
    keep_surplus_processes,
    NULL,
    "DELETE FROM processes WHERE id = ?",
};

static const Trimmer environment_trimmer = {
    "SELECT t.id, node, first_seen_us, process_number, time_us, step, executable"
    " FROM stays s JOIN environments t ON t.stay = s.id WHERE s.bound_to = ?",
    read_environment_rank,
    keep_surplus_environments,
    "UPDATE stays SET environments_cut = 1 WHERE id = (SELECT stay FROM environments WHERE id = ?)",
    "DELETE FROM environments WHERE id = ?",
};

static void trim(Database *database, gint64 job, const Trimmer *trimmer)
{
    g_autoptr(RecordBatch) records = record_batch_new();
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(gint64));
    sqlite3_stmt *query = database_query(database, trimmer->select, VALUES(NUMBER(job)));
    while (database_next(database, query)) {
        gint64 row = column_number(query, 0);
        Record *record = trimmer->read(query);
        record->node = g_strdup(column_text(query, 1));
        record->first_seen_us = column_number(query, 2);
        g_ptr_array_add(records, record);
        g_array_append_val(rows, row);
    }
    g_autoptr(GHashTable) surplus = trimmer->find_surplus(records);
    for (guint i = 0; i < records->len; i++) {
        if (!g_hash_table_contains(surplus, records->pdata[i]))
            continue;
        Values row = VALUES(NUMBER(g_array_index(rows, gint64, i)));
        if (trimmer->mark)
            database_run(database, trimmer->mark, row);
        database_run(database, trimmer->remove, row);
    }
}

void details_trim(Database *database, gint64 job)
{
    if (processes_count(database, job) > KEEP_FIRST_PROCESSES)
        trim(database, job, &process_trimmer);
    if (environments_count(database, job) > KEEP_ENVIRONMENTS)
        trim(database, job, &environment_trimmer);
    trim_error_outputs(database, job);
}
