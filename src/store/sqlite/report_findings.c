/* Answers a report on findings from each job's assessment. */
#include "base/list.h"
#include "store/binding.h"
#include "store/findings_tally.h"
#include "store/sqlite/assessments.h"
#include "store/sqlite/counter.h"
#include "store/sqlite/visible.h"

/* After the cohort's. */
enum {
    COLUMN_TIME = 6,
    COLUMN_CODES,
    COLUMN_CORE,
    COLUMN_NODE,
    COLUMN_PROGRAM,
    COLUMN_FAILURE,
    COLUMN_WASTE,
    COLUMN_WASTED_CORE,
    COLUMN_WASTED_GPU,
    COLUMN_WASTES,
};

typedef struct {
    Database *database;
    const Viewer *viewer;
    const FindingsQuestion *question;
    Counter *counter; /* NULL unless programs are to be labelled */
} Reporting;

/* Only the conditions that are wanted, so that SQLite can take an index. */
static sqlite3_stmt *start(const Reporting *work, const char *select, const char *time)
{
    const ReportQuestion *jobs = &work->question->jobs;
    const Cohort *only = &jobs->only;
    g_autofree char *visible = visible_condition(work->viewer, VISIBLE_JOBS);
    g_autoptr(GString) sql = g_string_new(select);
    g_string_append_printf(sql, " AND %s%s%s%s%s%s", visible, only->cluster ? " AND cluster = ?2" : "",
                           only->uid != UNKNOWN ? " AND uid = ?3" : "", only->user ? " AND user = ?4" : "",
                           only->account ? " AND account = ?5" : "",
                           only->partition ? " AND \"partition\" = ?6" : "");
    if (jobs->since_us != UNKNOWN)
        g_string_append_printf(sql, " AND %s >= ?7", time);
    if (jobs->until_us != UNKNOWN)
        g_string_append_printf(sql, " AND %s < ?8", time);
    return database_query(work->database, sql->str,
                          VALUES(NUMBER(work->viewer->uid), TEXT(only->cluster), NUMBER(only->uid),
                                 TEXT(only->user), TEXT(only->account), TEXT(only->partition),
                                 NUMBER(jobs->since_us), NUMBER(jobs->until_us)));
}

static const char *find_label(const Reporting *work, sqlite3_stmt *query)
{
    gint64 program = column_number(query, COLUMN_PROGRAM);
    if (program == UNKNOWN)
        return NULL;
    Cohort owner = work->question->jobs.labeller->by_owner ? cohort_read(query) : COHORT_ANY;
    const char *label =
        list_next(tally_first_label(counter_label_member(work->counter, &owner, &(Member){{program}})), NULL);
    return label && *label ? label : NULL;
}

/* Reading columns is most of the work, and most jobs have no findings. */
static AssessedJob read_job(const Reporting *work, sqlite3_stmt *query)
{
    const FindingsQuestion *question = work->question;
    AssessedJob job = {
        question->jobs.period ? time_bounded(column_number(query, COLUMN_TIME)) : 0,
        question->jobs.by ? cohort_read(query) : COHORT_ANY,
        work->counter ? find_label(work, query) : NULL,
        question->by_node ? column_text(query, COLUMN_NODE) : NULL,
        column_number(query, COLUMN_CODES),
        UNKNOWN,
        UNKNOWN,
        column_number(query, COLUMN_CORE),
    };
    if (!job.codes)
        return job;
    job.failure = column_number(query, COLUMN_FAILURE);
    job.waste = column_number(query, COLUMN_WASTE);
    job.wasted = (Waste){column_number(query, COLUMN_WASTED_CORE), column_number(query, COLUMN_WASTED_GPU)};
    job.wasted_by.next = sqlite3_column_blob(query, COLUMN_WASTES);
    job.wasted_by.left = sqlite3_column_bytes(query, COLUMN_WASTES);
    return job;
}

static char *select_needed(const FindingsQuestion *question)
{
    Grouping by = question->jobs.by;
    if (question->jobs.labeller && question->jobs.labeller->by_owner)
        by |= BY_USER | BY_ACCOUNT;
    return g_strdup_printf("SELECT %s, %s, %s, %s, %s, time_us, codes, core_ms, %s, program, failure, waste,"
                           " wasted_core_ms, wasted_gpu_ms, wastes FROM assessments WHERE codes IS NOT NULL",
                           by & BY_CLUSTER ? "cluster" : "NULL", by & BY_USER ? "uid, user" : "NULL, NULL",
                           by & BY_ACCOUNT ? "account" : "NULL", by & BY_PARTITION ? "\"partition\"" : "NULL",
                           by & BY_SIZE ? "size" : "NULL", question->by_node ? "node" : "NULL");
}

static void count_assessed(const Reporting *work, FindingsTally *tally)
{
    g_autofree char *select = select_needed(work->question);
    sqlite3_stmt *query = start(work, select, "time_us");
    while (database_next(work->database, query)) {
        AssessedJob job = read_job(work, query);
        if (!findings_tally_add(tally, &job))
            database_fail(work->database, ERROR_INVALID, TOO_MANY_FINDINGS_ROWS);
    }
}

static gint64 count_waiting(const Reporting *work)
{
    sqlite3_stmt *query =
        start(work,
              "SELECT count(*) FROM unassessed u CROSS JOIN jobs ON jobs.id = u.job"
              " WHERE left_us < 9223372036854775807 AND NOT EXISTS (SELECT 1 " ASSESSMENT_OF_JOB("jobs") ")",
              "left_us");
    return database_next(work->database, query) ? column_number(query, 0) : 0;
}

FindingsReport *sqlite_report_findings(Store *store, const Viewer *viewer, const FindingsQuestion *question,
                                       GError **error)
{
    const Labeller *labeller = question->jobs.labeller;
    g_autoptr(FindingsTally) tally = findings_tally_new(question);
    g_autoptr(Tally) labels = labeller ? tally_new(&question->jobs) : NULL;
    g_autoptr(Counter) counter = labeller ? counter_new(store->database, viewer, labeller, labels) : NULL;
    Reporting work = {store->database, viewer, question, counter};

    store_begin(store, STORE_READ);
    count_assessed(&work, tally);
    gint64 waiting = count_waiting(&work);
    if (!database_end(store->database, error))
        return NULL;
    FindingsReport *report = findings_tally_finish(tally);
    report->waiting = waiting;
    return report;
}
