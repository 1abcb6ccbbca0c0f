/* Scripts and environments as they were submitted. */
#include "store/facts.h"
#include "store/sqlite/private.h"

SubmissionRecord *submissions_get(Database *database, Blobs *blobs, gint64 id)
{
    sqlite3_stmt *query = database_query(
        database, "SELECT cluster, job, time_us, script, environment FROM submissions WHERE id = ?",
        VALUES(NUMBER(id)));
    if (!database_next(database, query))
        return NULL;
    SubmissionRecord *submission = record_new(RECORD_SUBMISSION);
    submission->head.cluster = g_strdup(column_text(query, 0));
    submission->head.job = g_strdup(column_text(query, 1));
    submission->head.time_us = column_number(query, 2);
    submission->script = blobs_get(blobs, column_number(query, 3));
    submission->environment = blobs_get(blobs, column_number(query, 4));
    return submission;
}

static gboolean outranks_held(Database *database, Blobs *blobs, gint64 id, const SubmissionRecord *submission)
{
    auto_record SubmissionRecord *held = submissions_get(database, blobs, id);
    if (!held)
        return FALSE;
    /* Neither is kept, so neither may decide. */
    held->head.node = g_strdup(submission->head.node);
    held->head.first_seen_us = submission->head.first_seen_us;
    return fact_outranks(submission, held);
}

gboolean submissions_put(Database *database, Blobs *blobs, const SubmissionRecord *submission)
{
    const Record *head = &submission->head;
    gint64 id =
        database_run(database, "SELECT id FROM submissions WHERE cluster = ? AND job = ? AND time_us = ?",
                     VALUES(TEXT(head->cluster), TEXT(head->job), NUMBER(head->time_us)));
    if (id != UNKNOWN && !outranks_held(database, blobs, id, submission))
        return FALSE;
    gint64 script = blobs_put(blobs, submission->script);
    gint64 environment = blobs_put_environment(blobs, submission->environment);
    if (id != UNKNOWN)
        database_run(database, "UPDATE submissions SET script = ?, environment = ? WHERE id = ?",
                     VALUES(NUMBER(script), NUMBER(environment), NUMBER(id)));
    else
        database_run(
            database,
            "INSERT INTO submissions (cluster, job, time_us, script, environment) VALUES (?, ?, ?, ?, ?)",
            VALUES(TEXT(head->cluster), TEXT(head->job), NUMBER(head->time_us), NUMBER(script),
                   NUMBER(environment)));
    return id == UNKNOWN;
}
