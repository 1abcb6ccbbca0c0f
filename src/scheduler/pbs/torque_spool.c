/* An array has one script, ID.TA beside it, and NUMBER-INDEX.SERVER.JB for each task. With use_jobs_subdirs
 * a job's files are in a folder named for its number's last digit. */
#include "scheduler/pbs/torque_spool.h"

#include <fcntl.h>
#include <string.h>

#include "base/clock.h"
#include "scheduler/log_values.h"
#include "scheduler/pbs/accounting.h"
#include "scheduler/pbs/spool.h"

#define WRITE_PAUSE_US (10 * MILLISECOND_US)
#define WRITE_TRIES 20

static gboolean is_folder(const char *name)
{
    return g_ascii_isdigit(name[0]) && !name[1];
}

static char *job_of(const char *path)
{
    return pbs_spool_job(path, ".SC");
}

/* "HOST:PATH" */
static char *path_on_host(const char *text)
{
    const char *colon = text ? strchr(text, ':') : NULL;
    return log_text(colon ? colon + 1 : text);
}

/* NULL if the file lacks the owner or the time of submission. */
static JobStateRecord *state_in(PbsAttributes *attributes, gint64 number)
{
    auto_record JobStateRecord *job = log_job_new(number, UNKNOWN);
    job->user = log_text(pbs_attribute(attributes, "euser"));
    job->submitted_us = log_time_us(pbs_attribute(attributes, "ctime"));
    if (!job->user || job->submitted_us == UNKNOWN)
        return NULL;
    job->name = log_text(pbs_attribute(attributes, "Job_Name"));
    job->account = log_text(pbs_attribute(attributes, "Account_Name"));
    job->partition = log_text(pbs_attribute(attributes, "queue"));
    job->directory = log_text(pbs_attribute(attributes, "init_work_dir"));
    gboolean joined = g_strcmp0(pbs_attribute(attributes, "Join_Path"), "oe") == 0;
    job->stdout_path = path_on_host(pbs_attribute(attributes, "Output_Path"));
    job->stderr_path = path_on_host(pbs_attribute(attributes, joined ? "Output_Path" : "Error_Path"));
    job->submission_job = g_strdup(job->head.job);
    pbs_set_resources(job, attributes);
    return g_steal_pointer(&job);
}

/* For a job whose lines are from before the agent's time, or are read after its file has gone. Its time makes
 * it yield to every line that is vouched for. */
static void add_state(PbsAttributes *attributes, const Record *submission, RecordBatch *records)
{
    const char *letter = pbs_attribute(attributes, "job_state");
    gboolean is_array = pbs_attribute(attributes, "job_array_request") != NULL;
    JobStateRecord *job =
        letter && *letter != 'C' && !is_array ? state_in(attributes, log_number(submission->job)) : NULL;
    if (!job)
        return;
    job->head.time_us = submission->time_us;
    job->scheduler = g_strdup(TORQUE_NAME);
    job->attempt = 0;
    job->state = *letter == 'R' || *letter == 'E' ? JOB_RUNNING : JOB_PENDING;
    job->started_us =
        job->state == JOB_RUNNING ? log_time_us(pbs_attribute(attributes, "start_time")) : UNKNOWN;
    accounting_complete(&pbs_accounting, NULL, job);
    g_ptr_array_add(records, job);
}

static SpoolStatus read_job(G_GNUC_UNUSED void *data, int spool, const char *path, RecordBatch *records)
{
    g_autoptr(PbsAttributes) attributes = NULL;
    SpoolStatus status = pbs_spool_read_script(spool, path, records, &attributes);
    if (attributes)
        add_state(attributes, records->pdata[0], records);
    return status;
}

const SpoolLayout torque_spool_layout = {
    .scheduler = "Torque",
    .advice = "run as root",
    .progress = "archived",
    .is_folder = is_folder,
    .job_of = job_of,
    .read = read_job,
};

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
        attributes = pbs_spool_read_job_file(AT_FDCWD, stem, forms[i / 2][1], exists);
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
    auto_record JobStateRecord *filed = attributes ? state_in(attributes, id.number) : NULL;
    if (!filed || (job->user && !g_str_equal(job->user, filed->user)) ||
        (job->submitted_us != UNKNOWN && job->submitted_us != filed->submitted_us))
        return;
    g_clear_pointer(&filed->nodes, g_bytes_unref); /* the file may be ahead of the line */
    g_clear_pointer(&job->account, g_free);        /* it decides which coordinators see the job */
    record_fill(job, filed);
    job->source = STATE_FROM_ACCOUNTING;
    accounting_complete(&pbs_accounting, NULL, job);
}
