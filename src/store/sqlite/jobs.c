/* Keeps the table of jobs equal to what store/binding.h makes of the facts. */
#include "base/list.h"
#include "store/binding.h"
#include "store/sqlite/assessments.h"
#include "store/sqlite/private.h"

/* A row of jobs. */
typedef struct {
    gint64 id;
    JobStateRecord *state;
    gint64 columns[JOB_COLUMN_COUNT];
} JobRow;

typedef struct {
    Database *database;
    Binding *binding;
    GArray *rows;          /* JobRow, as they were, in the binding's order */
    GArray *stay_jobs;     /* each stay's job, as it was */
    GArray *spooled_uids;  /* each submission's owner, as it was */
    GHashTable *row_index; /* from an Attempt to its place in rows */
} Rebinding;

static void job_row_clear(void *row)
{
    record_unref(((JobRow *)row)->state);
}

static void read_submissions(Database *database, const char *cluster, const char *job, GArray *submissions)
{
    sqlite3_stmt *query = database_query(
        database, "SELECT id, time_us, uid FROM submissions WHERE cluster = ? AND job = ? ORDER BY time_us",
        VALUES(TEXT(cluster), TEXT(job)));
    while (database_next(database, query)) {
        Spooled spooled = {column_number(query, 0), g_strdup(job), column_number(query, 1),
                           column_number(query, 2)};
        g_array_append_val(submissions, spooled);
    }
}

static void read_borrowed(Database *database, Binding *binding)
{
    const char *last = binding->job;
    for (guint i = 0; i < binding->states->len; i++) {
        const char *job = ((JobStateRecord *)binding->states->pdata[i])->submission_job;
        if (job && !g_str_equal(job, last) && !g_str_equal(job, binding->job)) {
            read_submissions(database, binding->cluster, job, binding->borrowed);
            last = job;
        }
    }
}

static void read_stays(Rebinding *work, Values id)
{
    sqlite3_stmt *query =
        database_query(work->database,
                       "SELECT id, node, first_seen_us, scheduler, uid, ended_us, bound_to"
                       " FROM stays WHERE cluster = ? AND job = ? ORDER BY first_seen_us, node",
                       id);
    while (database_next(work->database, query)) {
        Stay stay = {
            .id = column_number(query, 0),
            .node = g_strdup(column_text(query, 1)),
            .first_seen_us = column_number(query, 2),
            .scheduler = g_strdup(column_text(query, 3)),
            .uid = column_number(query, 4),
            .ended_us = column_number(query, 5),
        };
        gint64 job = column_number(query, 6);
        g_array_append_val(work->binding->stays, stay);
        g_array_append_val(work->stay_jobs, job);
    }
}

static void read_rows(Rebinding *work, Values id)
{
    sqlite3_stmt *query =
        table_select(work->database, TABLE_JOBS, "WHERE cluster = ? AND job = ? ORDER BY id", id);
    while (database_next(work->database, query)) {
        JobRow row = {table_row(TABLE_JOBS, query), table_record(TABLE_JOBS, query)};
        for (int i = 0; i < JOB_COLUMN_COUNT; i++)
            row.columns[i] = table_extra(TABLE_JOBS, query, i);
        g_array_append_val(work->rows, row);
    }
}

static void read_facts(Rebinding *work)
{
    Binding *binding = work->binding;
    Values id = VALUES(TEXT(binding->cluster), TEXT(binding->job));
    table_read_all(work->database, TABLE_STATES, "WHERE cluster = ? AND job = ?", id, binding->states);
    read_submissions(work->database, binding->cluster, binding->job, binding->submissions);
    for (guint i = 0; i < binding->submissions->len; i++)
        g_array_append_val(work->spooled_uids, g_array_index(binding->submissions, Spooled, i).uid);
    read_borrowed(work->database, binding);
    read_stays(work, id);
    read_rows(work, id);
}

void jobs_update_nodes(Database *database, gint64 job, GBytes *before, GBytes *after)
{
    if (before && after && g_bytes_equal(before, after))
        return;
    for (const char *node = NULL; (node = list_next(before, node));)
        database_run(database, "DELETE FROM job_nodes WHERE node = ? AND job = ?",
                     VALUES(TEXT(node), NUMBER(job)));
    for (const char *node = NULL; (node = list_next(after, node));)
        database_run(database, "INSERT OR IGNORE INTO job_nodes VALUES (?, ?)",
                     VALUES(TEXT(node), NUMBER(job)));
}

static gint64 left_time(const Attempt *attempt)
{
    const JobStateRecord *state = attempt->state;
    if (state->ended_us != UNKNOWN)
        return state->ended_us;
    if (state->state == JOB_PENDING || state->state == JOB_RUNNING)
        return G_MAXINT64;
    return MAX(attempt->queued_us, state->head.time_us);
}

static void write_row(Database *database, JobRow *row, const JobStateRecord *state, const gint64 *columns)
{
    gboolean same = row->state && record_equal(row->state, state);
    Value extras[JOB_COLUMN_COUNT];
    for (int i = 0; i < JOB_COLUMN_COUNT; i++) {
        extras[i] = NUMBER(columns[i]);
        same = same && row->columns[i] == columns[i];
    }
    if (same)
        return;
    row->id = table_write(database, TABLE_JOBS, row->id, state, (Values){extras, JOB_COLUMN_COUNT});
    jobs_update_nodes(database, row->id, row->state ? row->state->nodes : NULL, state->nodes);
    assessments_mark(database, row->id);
}

static void write_generation(Rebinding *work, guint number)
{
    const Generation *generation = work->binding->generations->pdata[number];
    for (guint i = 0; i < generation->attempts->len; i++) {
        Attempt *attempt = generation->attempts->pdata[i];
        const gint64 columns[JOB_COLUMN_COUNT] = {
            [JOB_GENERATION] = number,
            [JOB_ATTEMPTS] = generation_last(generation)->state->attempt + 1,
            [JOB_BEGAN_US] = generation_first(generation)->queued_us,
            [JOB_QUEUED_US] = attempt->queued_us,
            [JOB_LEFT_US] = left_time(attempt),
            [JOB_SUBMISSION] = generation->submission,
        };
        guint place = g_hash_table_size(work->row_index);
        if (place == work->rows->len)
            g_array_append_vals(work->rows, &(JobRow){.id = UNKNOWN}, 1);
        write_row(work->database, &g_array_index(work->rows, JobRow, place), attempt->state, columns);
        g_hash_table_insert(work->row_index, attempt, GUINT_TO_POINTER(place));
    }
}

static void write_jobs(Rebinding *work)
{
    for (guint i = 0; i < work->binding->generations->len; i++)
        write_generation(work, i);
    for (guint i = g_hash_table_size(work->row_index); i < work->rows->len; i++) {
        const JobRow *row = &g_array_index(work->rows, JobRow, i);
        jobs_update_nodes(work->database, row->id, row->state->nodes, NULL);
        database_run(work->database, "DELETE FROM jobs WHERE id = ?", VALUES(NUMBER(row->id)));
        assessments_mark(work->database, row->id);
    }
}

static void write_stays(Rebinding *work, GArray *grown)
{
    g_autoptr(GArray) moved = g_array_new(FALSE, FALSE, sizeof(gint64));
    for (guint i = 0; i < work->binding->stays->len; i++) {
        const Stay *stay = &g_array_index(work->binding->stays, Stay, i);
        guint place = GPOINTER_TO_UINT(g_hash_table_lookup(work->row_index, stay->attempt));
        gint64 job = stay->attempt ? g_array_index(work->rows, JobRow, place).id : UNKNOWN;
        if (job == g_array_index(work->stay_jobs, gint64, i))
            continue;
        database_run(work->database, "UPDATE stays SET bound_to = ? WHERE id = ?",
                     VALUES(NUMBER(job), NUMBER(stay->id)));
        g_array_append_val(grown, job);
        g_array_append_val(moved, job);
        g_array_append_val(moved, g_array_index(work->stay_jobs, gint64, i));
    }
    ids_make_unique(moved);
    for (guint i = 0; i < moved->len; i++)
        assessments_mark(work->database, g_array_index(moved, gint64, i));
}

static gboolean write_submission_owners(Rebinding *work)
{
    gboolean changed = FALSE;
    for (guint i = 0; i < work->binding->submissions->len; i++) {
        const Spooled *spooled = &g_array_index(work->binding->submissions, Spooled, i);
        if (spooled->uid == g_array_index(work->spooled_uids, gint64, i))
            continue;
        database_run(work->database, "UPDATE submissions SET uid = ? WHERE id = ?",
                     VALUES(NUMBER(spooled->uid), NUMBER(spooled->id)));
        changed = TRUE;
    }
    return changed;
}

gboolean jobs_rebind(Database *database, const char *cluster, const char *job, GArray *grown, GArray *changed)
{
    g_autoptr(Binding) binding = binding_new(cluster, job);
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(JobRow));
    g_autoptr(GArray) stay_jobs = g_array_new(FALSE, FALSE, sizeof(gint64));
    g_autoptr(GArray) spooled_uids = g_array_new(FALSE, FALSE, sizeof(gint64));
    g_autoptr(GHashTable) row_index = g_hash_table_new(NULL, NULL);
    g_array_set_clear_func(rows, job_row_clear);
    Rebinding work = {database, binding, rows, stay_jobs, spooled_uids, row_index};

    read_facts(&work);
    binding_solve(binding);
    write_jobs(&work);
    write_stays(&work, grown);
    for (guint i = 0; binding->stays->len > 0 && i < rows->len; i++)
        g_array_append_val(changed, g_array_index(rows, JobRow, i).id);
    return write_submission_owners(&work);
}
