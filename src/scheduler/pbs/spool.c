/* A job is ID.SC and ID.JB. A Torque array has one script, ID.TA beside it, and N-INDEX.SERVER.JB for each
 * task. With use_jobs_subdirs they are in a folder named for the number's last digit. */
#include "scheduler/pbs/spool.h"

#include <string.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/units.h"
#include "scheduler/log_values.h"
#include "scheduler/pbs/job_file.h"
#include "scheduler/pbs/node_jobs.h"

#define WRITE_PAUSE_US (10 * MILLISECOND_US)
#define WRITE_TRIES 20

static gboolean is_folder(const char *name)
{
    return g_ascii_isdigit(name[0]) && !name[1];
}

/* An array's script is that of the job with its number. */
static char *job_in(const char *path, const char *suffix)
{
    const char *slash = strrchr(path, '/');
    PbsId id;
    if (!g_str_has_suffix(path, suffix) || !pbs_id_parse(slash ? slash + 1 : path, &id))
        return NULL;
    return log_job_id(id.number, id.index);
}

static char *job_of_script(const char *path)
{
    return job_in(path, ".SC");
}

static PbsAttributes *read_job_file(int spool, const char *stem, const char *suffix, gboolean *exists)
{
    g_autofree char *path = g_strconcat(stem, suffix, NULL);
    g_autoptr(GBytes) content = file_read(spool, path, 16 * MIB);
    *exists |= content != NULL;
    return content ? pbs_job_file_parse(content) : NULL;
}

/* Only the server's file says when the job was submitted. On a node, the script's time is cut to a second, as
 * the log's are, so that it is not after a short job's end. */
static SpoolStatus read_script(G_GNUC_UNUSED void *data, int spool, const char *path, RecordBatch *records)
{
    g_autoptr(GBytes) script = NULL;
    gint64 modified_us;
    SpoolStatus status = spool_read_file(spool, path, &script, &modified_us);
    if (status != SPOOL_WHOLE)
        return status;
    g_autofree char *stem = g_strndup(path, strlen(path) - strlen(".SC"));
    gboolean exists = FALSE;
    g_autoptr(PbsAttributes) job = read_job_file(spool, stem, ".JB", &exists);
    if (!job)
        job = read_job_file(spool, stem, ".TA", &exists);
    gint64 submitted_us = job ? log_time_us(pbs_attribute(job, "ctime")) : UNKNOWN;

    SubmissionRecord *submission = record_new(RECORD_SUBMISSION);
    submission->head.job = job_of_script(path);
    submission->head.time_us = submitted_us != UNKNOWN ? submitted_us : modified_us / SECOND_US * SECOND_US;
    submission->script = g_steal_pointer(&script);
    submission->environment = job ? pbs_job_file_environment(job) : NULL;
    g_ptr_array_add(records, submission);
    return submission->environment ? SPOOL_WHOLE : SPOOL_SCRIPT_ONLY;
}

const SpoolLayout torque_spool_layout = {
    .scheduler = "Torque",
    .advice = "run as root",
    .progress = "archived",
    .is_folder = is_folder,
    .job_of = job_of_script,
    .read = read_script,
};

/* A job's other nodes have its job file alone. */
static char *job_on_node(const char *path)
{
    return job_in(path, g_str_has_suffix(path, ".JB") ? ".JB" : ".SC");
}

static SpoolStatus read_on_node(void *jobs, int spool, const char *path, RecordBatch *records)
{
    pbs_node_jobs_note(jobs, path);
    return g_str_has_suffix(path, ".JB") ? SPOOL_WHOLE : read_script(NULL, spool, path, records);
}

const SpoolLayout openpbs_spool_layout = {
    .scheduler = "PBS",
    .advice = "run as root",
    .progress = "archived",
    .job_of = job_on_node,
    .read = read_on_node,
};

/* "HOST:PATH" */
static char *path_on_host(const char *text)
{
    const char *colon = text ? strchr(text, ':') : NULL;
    return log_text(colon ? colon + 1 : text);
}

static gboolean fill_from(JobStateRecord *job, PbsAttributes *attributes, const PbsId *id)
{
    auto_record JobStateRecord *filed = record_new(RECORD_JOB_STATE);
    filed->user = log_text(pbs_attribute(attributes, "euser"));
    filed->submitted_us = log_time_us(pbs_attribute(attributes, "ctime"));
    if (!filed->user || filed->submitted_us == UNKNOWN ||
        (job->user && !g_str_equal(job->user, filed->user)) ||
        (job->submitted_us != UNKNOWN && job->submitted_us != filed->submitted_us))
        return FALSE;
    filed->name = log_text(pbs_attribute(attributes, "Job_Name"));
    filed->account = log_text(pbs_attribute(attributes, "Account_Name"));
    filed->directory = log_text(pbs_attribute(attributes, "init_work_dir"));
    gboolean joined = g_strcmp0(pbs_attribute(attributes, "Join_Path"), "oe") == 0;
    filed->stdout_path = path_on_host(pbs_attribute(attributes, "Output_Path"));
    filed->stderr_path = path_on_host(pbs_attribute(attributes, joined ? "Output_Path" : "Error_Path"));
    filed->submission_job = log_job_id(id->number, UNKNOWN);
    pbs_set_resources(filed, attributes);
    g_clear_pointer(&filed->nodes, g_bytes_unref); /* the file may be ahead of the line */
    record_fill(job, filed);
    return TRUE;
}

/* Releases differ in whether an array's own files have brackets in their names. */
static PbsAttributes *find_job_file(const char *spool, const PbsId *id, gboolean *exists)
{
    g_autofree char *task = id->index == UNKNOWN ? NULL : g_strdup_printf("-%" G_GINT64_FORMAT, id->index);
    const char *const forms[][2] = {{task ? task : "", ".JB"}, {"[]", ".TA"}, {"", ".TA"}};
    PbsAttributes *attributes = NULL;
    for (gsize i = 0; !attributes && i < 2 * (task ? G_N_ELEMENTS(forms) : 1); i++) {
        g_autofree char *folder = i % 2 ? g_strdup_printf("%d/", (int)(id->number % 10)) : g_strdup("");
        g_autofree char *stem = g_strdup_printf("%s/%s%" G_GINT64_FORMAT "%s%s%s", spool, folder, id->number,
                                                forms[i / 2][0], *id->server ? "." : "", id->server);
        attributes = read_job_file(AT_FDCWD, stem, forms[i / 2][1], exists);
    }
    return attributes;
}

void torque_spool_vouch(const char *spool, const char *full_id, JobStateRecord *job)
{
    PbsId id;
    g_autoptr(PbsAttributes) attributes = NULL;
    gboolean exists = pbs_id_parse(full_id, &id);
    for (int tries = 0; exists && !attributes && tries < WRITE_TRIES; tries++) {
        g_usleep(tries > 0 ? WRITE_PAUSE_US : 0);
        exists = FALSE;
        attributes = find_job_file(spool, &id, &exists);
    }
    if (attributes && fill_from(job, attributes, &id))
        job->source = STATE_FROM_ACCOUNTING;
}
