#include "scheduler/slurm/spool.h"

#include <string.h>

#include "base/text.h"
#include "scheduler/slurm/submission.h"

#define HASH_COUNT 10

static gboolean starts_with_folder(const char *path)
{
    return g_str_has_prefix(path, "hash.") && g_ascii_isdigit(path[5]);
}

static gboolean is_folder(const char *name)
{
    return starts_with_folder(name) && !name[6];
}

/* The id in "hash.N/job.ID", if that belongs in the folder; or else 0. */
static guint32 id_in(const char *path)
{
    if (!starts_with_folder(path) || !g_str_has_prefix(path + 6, "/job."))
        return 0;
    const char *digits = path + strlen("hash.N/job.");
    gint64 id;
    if (*digits < '1' || *digits > '9' || !text_to_integer(digits, &id))
        return 0;
    return id <= G_MAXUINT32 && id % HASH_COUNT == path[5] - '0' ? id : 0;
}

static char *job_of(const char *path)
{
    guint32 id = id_in(path);
    return id ? g_strdup_printf("%u", id) : NULL;
}

static SpoolStatus read_job(G_GNUC_UNUSED void *data, int spool, const char *path, RecordBatch *records)
{
    SubmissionRecord *submission = NULL;
    SpoolStatus status = slurm_submission_read(spool, id_in(path), &submission);
    if (submission)
        g_ptr_array_add(records, submission);
    return status;
}

static gint64 version_of(int spool, const char *path)
{
    return slurm_submission_time(spool, id_in(path));
}

const SpoolLayout slurm_spool_layout = {
    .scheduler = "Slurm",
    .advice = "run as root or as the slurm user",
    .progress = "archived",
    .is_folder = is_folder,
    .job_of = job_of,
    .read = read_job,
    .version = version_of,
    .has_directories = TRUE,
};
