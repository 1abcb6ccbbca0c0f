#include "store/sqlite/assessments.h"

#include "base/clock.h"

#define HAS_ENDED "left_us < 9223372036854775807"

void assessments_mark(Database *database, gint64 job)
{
    if (database->is_scratch)
        return;
    database_run(database,
                 "INSERT OR REPLACE INTO unassessed SELECT ?1, ?2"
                 " WHERE EXISTS (SELECT 1 FROM jobs WHERE id = ?1 AND " HAS_ENDED ")"
                 " OR EXISTS (SELECT 1 FROM assessments WHERE job = ?1)",
                 VALUES(NUMBER(job), NUMBER(g_get_real_time())));
}

/* A span comes within minutes, so only the node's latest jobs are looked at. */
void assessments_mark_troubled(Database *database, const MountHealthRecord *span)
{
    if (span->state <= HEALTH_OK)
        return;
    database_run(database,
                 "INSERT OR REPLACE INTO unassessed SELECT id, ?1 FROM jobs NOT INDEXED WHERE id IN"
                 " (SELECT job FROM job_nodes WHERE node = ?2 ORDER BY job DESC LIMIT 256)"
                 " AND cluster = ?3 AND state <> ?4 AND left_us BETWEEN ?5 AND ?6 + ?7",
                 VALUES(NUMBER(g_get_real_time()), TEXT(span->head.node), TEXT(span->head.cluster),
                        NUMBER(JOB_COMPLETED), NUMBER(span->since_us), NUMBER(span->head.time_us),
                        NUMBER(2 * MOUNT_HEALTH_REFRESH_US)));
}

void assessments_detach(Database *database, gint64 job)
{
    database_run(database, "DELETE FROM unassessed WHERE job = ?", VALUES(NUMBER(job)));
    database_run(database, "UPDATE assessments SET job = NULL WHERE job = ?", VALUES(NUMBER(job)));
}

void assessments_load(Database *database, gint64 id, Job *job)
{
    sqlite3_stmt *query = database_query(database,
                                         "SELECT codes, failure FROM jobs, assessments a WHERE jobs.id = ?1 "
                                         "AND a.job = ?1 AND a.time_us = left_us",
                                         VALUES(NUMBER(id)));
    if (!database_next(database, query))
        return;
    job->finding_codes = column_number(query, 0);
    job->first_failure = column_number(query, 1);
}
