#include "scheduler/pbs/spool.h"

#include <string.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/units.h"
#include "scheduler/log_values.h"
#include "scheduler/pbs/job_file.h"

char *pbs_spool_job(const char *path, const char *suffix)
{
    PbsId id;
    if (!g_str_has_suffix(path, suffix) || !pbs_id_parse(path_name(path), &id))
        return NULL;
    return log_job_id(id.number, id.index);
}

PbsAttributes *pbs_spool_read_job_file(int spool, const char *stem, const char *suffix, gboolean *exists)
{
    g_autofree char *path = g_strconcat(stem, suffix, NULL);
    g_autoptr(GBytes) content = file_read(spool, path, 16 * MIB);
    *exists |= content != NULL;
    return content ? pbs_job_file_parse(content) : NULL;
}

/* Only the server's file says when the job was submitted. On a node, the script's time is cut to a second, as
 * the log's are, so that it is not after a short job's end. */
SpoolStatus pbs_spool_read_script(int spool, const char *path, RecordBatch *records, PbsAttributes **job)
{
    g_autoptr(GBytes) script = NULL;
    gint64 modified_us;
    SpoolStatus status = spool_read_file(spool, path, &script, &modified_us);
    if (status != SPOOL_WHOLE)
        return status;
    g_autofree char *stem = g_strndup(path, strlen(path) - strlen(".SC"));
    gboolean exists = FALSE;
    *job = pbs_spool_read_job_file(spool, stem, ".JB", &exists);
    if (!*job)
        *job = pbs_spool_read_job_file(spool, stem, ".TA", &exists);
    gint64 submitted_us = *job ? log_time_us(pbs_attribute(*job, "ctime")) : UNKNOWN;

    SubmissionRecord *submission = record_new(RECORD_SUBMISSION);
    submission->head.job = pbs_spool_job(path, ".SC");
    submission->head.time_us = submitted_us != UNKNOWN ? submitted_us : modified_us / SECOND_US * SECOND_US;
    submission->script = g_steal_pointer(&script);
    submission->environment = *job ? pbs_job_file_environment(*job) : NULL;
    g_ptr_array_add(records, submission);
    return submission->environment ? SPOOL_WHOLE : SPOOL_SCRIPT_ONLY;
}
