/* One step of assessing: chooses jobs, lets the assessor read each of them as any reader would, and writes
 * the results for those that have not changed meanwhile. */
#include "base/clock.h"
#include "store/findings_tally.h"
#include "store/retention.h"
#include "store/sqlite/assessments.h"
#include "store/sqlite/rollups.h"

#define STEP_US (100 * MILLISECOND_US)

#define MOST_JOBS "512"
enum {
    WINDOW = 8192 /* assessments whose fingerprints one step looks at */
};

/* ?1 is now, which a clock that was set back can put before the change. */
static const char changed_jobs[] = "SELECT job, changed_us, NULL FROM unassessed u WHERE abs(?1 - "
                                   "changed_us) >= ?3 OR abs(?1 - changed_us) >= ?2"
                                   " AND NOT EXISTS (SELECT 1 FROM stays INDEXED BY stays_by_binding WHERE "
                                   "bound_to = u.job AND ended_us IS NULL)"
                                   " ORDER BY job DESC LIMIT " MOST_JOBS;

static const char stale_jobs[] =
    "SELECT job, NULL, id FROM assessments a NOT INDEXED WHERE id BETWEEN ?1 - ?2 AND ?1 - 1 AND job IS NOT "
    "NULL"
    " AND fingerprint IS NOT ?3 AND NOT EXISTS (SELECT 1 FROM unassessed WHERE job = a.job)"
    " ORDER BY id DESC LIMIT " MOST_JOBS;

/* Such a job keeps its findings, since what is left of its records would give fewer. */
static const char has_lost_evidence[] =
    "SELECT 1 FROM jobs WHERE id = ?1 AND EXISTS (SELECT 1 " ASSESSMENT_OF_JOB(
        "jobs") " AND codes IS NOT NULL)"
                " AND (EXISTS (SELECT 1 FROM stays WHERE bound_to = ?1 AND expired & ?2)"
                " OR EXISTS (SELECT 1 FROM submissions WHERE id = jobs.submission AND expired & ?2))";
#define EVIDENCE (~(1 << DATA_ENVIRONMENTS | 1 << DATA_LINKS))

typedef struct {
    gint64 job;
    gint64 changed_us; /* as in unassessed; UNKNOWN if it is not there */
    gint64 row;        /* of assessments, if it was chosen for its fingerprint */
    enum {
        OUTCOME_FAILED,
        OUTCOME_ASSESSED,
        OUTCOME_KEPT,
        OUTCOME_GONE, /* or running again */
    } outcome;
    JobStateRecord *state;
    gint64 left_us;
    Assessment assessment;
} Task;

static void task_clear(void *pointer)
{
    Task *task = pointer;
    record_unref(task->state);
    g_free(task->assessment.node);
    g_free(task->assessment.executable);
}

static void read_job(Database *database, Task *task)
{
    sqlite3_stmt *query = table_select(database, TABLE_JOBS, "WHERE id = ?", VALUES(NUMBER(task->job)));
    task->left_us = database_next(database, query) ? table_extra(TABLE_JOBS, query, JOB_LEFT_US) : G_MAXINT64;
    if (task->left_us == G_MAXINT64) {
        task->outcome = OUTCOME_GONE;
        return;
    }
    task->state = table_record(TABLE_JOBS, query);
    if (database_run(database, has_lost_evidence, VALUES(NUMBER(task->job), NUMBER(EVIDENCE))) != UNKNOWN)
        task->outcome = OUTCOME_KEPT;
}

static void add_tasks(Database *database, const char *sql, Values values, GArray *tasks)
{
    sqlite3_stmt *query = database_query(database, sql, values);
    while (database_next(database, query)) {
        Task task = {column_number(query, 0), column_number(query, 1), column_number(query, 2),
                     .assessment = ASSESSMENT_INIT};
        g_array_append_val(tasks, task);
    }
}

/* The latest come first. Returns whether it has moved on through those with other fingerprints. */
static gboolean choose_stale(Store *store, const Assessor *assessor, GArray *tasks)
{
    Database *database = store->database;
    if (store->stale_below == UNKNOWN || store->fingerprint != assessor->fingerprint)
        store->stale_below = MAX(database_run(database, "SELECT max(id) FROM assessments", NO_VALUES), 0) + 1;
    store->fingerprint = assessor->fingerprint;
    if (store->stale_below <= 1)
        return FALSE;
    add_tasks(database, stale_jobs,
              VALUES(NUMBER(store->stale_below), NUMBER(WINDOW), NUMBER(assessor->fingerprint)), tasks);
    if (tasks->len == 0 && !database->error)
        store->stale_below -= WINDOW;
    return TRUE;
}

static void assess(Store *store, const Assessor *assessor, Task *task)
{
    g_autoptr(GError) error = NULL;
    const Record *head = &task->state->head;
    store->assessed_job = task->job;
    if (assessor->assess(store, &(JobSelector){head->cluster, head->job, task->state->attempt},
                         &task->assessment, &error))
        task->outcome = OUTCOME_ASSESSED;
    else
        log_fault(&store->unassessable, "job %s has no findings in lists and reports: %s", head->job,
                  error->message);
    store->assessed_job = UNKNOWN;
}

/* Only a program that the job is still known to have run, since a filter may have removed it. */
static gint64 find_program(Database *database, gint64 job, const char *path)
{
    sqlite3_stmt *query = database_query(
        database,
        "SELECT u.system_package, u.system_version FROM stays s JOIN executables e ON e.stay = s.id"
        " LEFT JOIN uses u ON u.stay = e.stay AND u.run IS e.run AND u.path = e.path"
        " WHERE s.bound_to = ? AND e.path = ? LIMIT 1",
        VALUES(NUMBER(job), TEXT(path)));
    if (!database_next(database, query))
        return UNKNOWN;
    g_autofree char *package = g_strdup(column_text(query, 0)), *version = g_strdup(column_text(query, 1));
    sqlite3_reset(query);
    return programs_put(database, &(UsesRecord){.path = (char *)path, package, version});
}

static void write_findings(Database *database, const Task *task)
{
    const Assessment *found = &task->assessment;
    g_autoptr(GBytes) wastes = wastes_pack(found);
    database_run(
        database,
        "UPDATE assessments SET codes = ?2, failure = ?3, waste = ?4, node = ?5, program = ?6,"
        " wasted_core_ms = ?7, wasted_gpu_ms = ?8, wastes = ?9 WHERE job = ?1",
        VALUES(NUMBER(task->job), NUMBER(found->codes), NUMBER(found->failure), NUMBER(found->waste),
               TEXT(found->node),
               NUMBER(found->executable ? find_program(database, task->job, found->executable) : UNKNOWN),
               NUMBER(found->wasted.core_ms), NUMBER(found->wasted.gpu_ms), BYTES(wastes)));
}

static void forget_removed_program(Database *database, gint64 job)
{
    database_run(database,
                 "UPDATE assessments SET program = NULL WHERE job = ?1 AND NOT EXISTS (SELECT 1 FROM stays s"
                 " JOIN executables e ON e.stay = s.id JOIN programs p ON p.id = program AND p.path = e.path"
                 " WHERE s.bound_to = ?1)",
                 VALUES(NUMBER(job)));
}

/* One that failed is left without a fingerprint, so that the next writer to start tries again. */
static void write_job(Database *database, const Task *task, gint64 fingerprint)
{
    const JobStateRecord *state = task->state;
    database_run(
        database,
        "INSERT INTO assessments (job, time_us, cluster, uid, user, account, \"partition\", size, core_ms,"
        " fingerprint) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10) ON CONFLICT (job) DO UPDATE SET"
        " codes = CASE WHEN time_us = ?2 THEN codes END, time_us = ?2, cluster = ?3, uid = ?4, user = ?5,"
        " account = ?6, \"partition\" = ?7, size = ?8, core_ms = ?9, fingerprint = ?10",
        VALUES(NUMBER(task->job), NUMBER(task->left_us), TEXT(state->head.cluster), NUMBER(state->uid),
               TEXT(state->user), TEXT(state->account), TEXT(state->partition),
               NUMBER(size_class(state->cpus)), NUMBER(job_core_ms(state, task->left_us)),
               NUMBER(task->outcome == OUTCOME_FAILED ? UNKNOWN : fingerprint)));
    if (task->outcome == OUTCOME_ASSESSED)
        write_findings(database, task);
    else
        forget_removed_program(database, task->job);
}

static void write_task(Database *database, const Task *task, gint64 fingerprint)
{
    Values job = VALUES(NUMBER(task->job));
    if (database_run(database, "SELECT changed_us FROM unassessed WHERE job = ?", job) != task->changed_us)
        return;
    if (task->row != UNKNOWN &&
        database_run(database, "SELECT id FROM assessments WHERE job = ?", job) != task->row)
        return;
    database_run(database, "DELETE FROM unassessed WHERE job = ?", job);
    if (task->outcome == OUTCOME_GONE)
        database_run(database, "DELETE FROM assessments WHERE job = ?", job);
    else
        write_job(database, task, fingerprint);
}

/* Drops the tasks that there is no time for. */
static gboolean work_on(Store *store, const Assessor *assessor, GArray *tasks, GError **error)
{
    gint64 ends_us = g_get_monotonic_time() + STEP_US;
    guint done = 0;
    for (; done < tasks->len && (done == 0 || g_get_monotonic_time() < ends_us); done++) {
        Task *task = &g_array_index(tasks, Task, done);
        read_job(store->database, task);
        if (!database_end(store->database, error))
            return FALSE;
        if (task->outcome == OUTCOME_FAILED)
            assess(store, assessor, task);
    }
    g_array_set_size(tasks, done);
    return TRUE;
}

gboolean sqlite_assess(Store *store, const Assessor *assessor, AssessScope scope, gboolean *more,
                       GError **error)
{
    Database *database = store->database;
    g_autoptr(GArray) tasks = g_array_new(FALSE, FALSE, sizeof(Task));
    g_array_set_clear_func(tasks, task_clear);
    gboolean waits = scope == ASSESS_SETTLED;
    store_begin(store, STORE_READ);
    add_tasks(database, changed_jobs,
              VALUES(NUMBER(g_get_real_time()), NUMBER(waits ? SETTLING_US : 0),
                     NUMBER(waits ? LONG_SETTLING_US : 0)),
              tasks);
    *more = tasks->len > 0 || (scope != ASSESS_CHANGED && choose_stale(store, assessor, tasks));
    if (!database_end(database, error) || !work_on(store, assessor, tasks, error))
        return FALSE;
    if (tasks->len == 0)
        return TRUE;
    store_begin(store, STORE_WRITE);
    for (guint i = 0; i < tasks->len; i++)
        write_task(database, &g_array_index(tasks, Task, i), assessor->fingerprint);
    if (!database_end(database, error))
        return FALSE;
    gint64 last_row = g_array_index(tasks, Task, tasks->len - 1).row;
    store->stale_below = last_row != UNKNOWN ? last_row : store->stale_below;
    return TRUE;
}
