/* sarchive's tree: job.ID_script and job.ID_environment from Slurm, and ID.SERVER.SC from Torque. */
#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "import/cluster.h"
#include "import/sarchive_time.h"
#include "scheduler/slurm/submission.h"

#define SCRIPT "_script"
#define ENVIRONMENT "_environment"
#define TORQUE_SCRIPT ".SC"

enum {
    MOST_NAMED_WAITING = 10
};

typedef struct {
    Import *import;
    Store *store;
    char *cluster;
    gboolean keeps_ownerless;
    ArchiveFolder folder;
} Archive;

typedef enum {
    NAME_OTHER,
    NAME_SCRIPT,
    NAME_ENVIRONMENT,
    NAME_TORQUE_SCRIPT,
} NameKind;

/* `job` may be NULL. */
static NameKind read_name(const char *name, char **job)
{
    gboolean from_slurm = g_str_has_prefix(name, "job.");
    const char *id = name + (from_slurm ? strlen("job.") : 0), *rest = id + strspn(id, G_CSET_DIGITS);
    if (job)
        *job = g_strndup(id, rest - id);
    if (rest == id)
        return NAME_OTHER;
    if (!from_slurm)
        return *rest == '.' && g_str_has_suffix(rest, TORQUE_SCRIPT) ? NAME_TORQUE_SCRIPT : NAME_OTHER;
    if (g_str_equal(rest, SCRIPT))
        return NAME_SCRIPT;
    return g_str_equal(rest, ENVIRONMENT) ? NAME_ENVIRONMENT : NAME_OTHER;
}

static gboolean wants(const char *name)
{
    return read_name(name, NULL) != NAME_OTHER;
}

static GBytes *read_half(const ImportFile *file, const char *job, const char *suffix)
{
    g_autofree char *name = g_strconcat("job.", job, suffix, NULL);
    return import_read_beside(file, name, NULL);
}

/* Slurm ends a script with a NUL, which some releases of sarchive keep. */
static GBytes *script_of(GBytes *file)
{
    gsize size = 0;
    const char *text = file ? g_bytes_get_data(file, &size) : NULL;
    size -= size > 0 && text[size - 1] == '\0';
    return size > 0 ? g_bytes_new_from_bytes(file, 0, size) : NULL;
}

static void add_gap(const SubmissionRecord *submission, RecordBatch *records)
{
    GapRecord *gap = record_new_like(RECORD_GAP, submission);
    gap->run = submission->head.time_us;
    gap->cause = g_strdup(submission->script ? "environment-missed" : "script-missed");
    gap->detail = g_strdup("it was not in sarchive's tree in a form that can be read");
    gap->count = 1;
    g_ptr_array_add(records, gap);
}

/* Under an id that no scheduler's job here has, so that the store can never give it an owner. */
static void disown(Archive *archive, const ImportFile *file, SubmissionRecord *submission)
{
    g_autofree char *id = submission->head.job;
    submission->head.job = g_strconcat("job.", id, NULL);
    submission->head.time_us = archive_likely_time(&archive->folder, file->modified_us);
    import_summary(archive->import)->ownerless++;
}

static void leave_waiting(Archive *archive, const ImportFile *file, const SubmissionRecord *submission)
{
    ImportSummary *summary = import_summary(archive->import);
    summary->imported -= (submission->script != NULL) + (submission->environment != NULL);
    if (summary->waiting++ < MOST_NAMED_WAITING)
        log_line("%s waits for its job", file->path);
}

static gboolean add_submission(Archive *archive, const ImportFile *file, SubmissionRecord *submission,
                               RecordBatch *records, GError **error)
{
    Dating dating = DATED_NOT;
    gboolean from_torque = read_name(file->name, NULL) == NAME_TORQUE_SCRIPT;
    submission->head.cluster = g_strdup(archive->cluster);
    submission->head.time_us = file->modified_us;
    archive_folder_look(&archive->folder, file);
    g_autoptr(GError) failure = NULL;
    if (!from_torque && !archive_date(archive->store, &archive->folder, submission, &dating, &failure))
        return fail(error, ERROR_FAILED, "%s", failure->message);

    if (dating == DATED_NEEDLESS)
        return TRUE;
    if (dating == DATED_NOT && !from_torque && !archive->keeps_ownerless) {
        leave_waiting(archive, file, submission);
        return TRUE;
    }
    if (dating == DATED_NOT)
        disown(archive, file, submission);
    g_ptr_array_add(records, record_ref(submission));
    if (!submission->script || !submission->environment)
        add_gap(submission, records);
    return TRUE;
}

/* The script's turn brings both halves. Each half that is bad is named in its own. */
static gboolean read_file(void *archive, const ImportFile *file, RecordBatch *records, GError **error)
{
    auto_record SubmissionRecord *submission = record_new(RECORD_SUBMISSION);
    NameKind kind = read_name(file->name, &submission->head.job);
    if (kind == NAME_OTHER)
        return fail(error, ERROR_INVALID,
                    "its name is none of job.ID" SCRIPT ", job.ID" ENVIRONMENT " and ID.SERVER.SC");
    if (kind == NAME_ENVIRONMENT) {
        if (!(submission->environment = slurm_submission_environment(file->content)))
            return fail(error, ERROR_INVALID, "it is cut short, or no environment as Slurm writes it");
        g_autoptr(GBytes) half = read_half(file, submission->head.job, SCRIPT);
        g_autoptr(GBytes) script = script_of(half);
        return script || add_submission(archive, file, submission, records, error);
    }
    if (!(submission->script = script_of(file->content)))
        return fail(error, ERROR_INVALID, "it is empty");
    g_autoptr(GBytes) half = kind == NAME_SCRIPT ? read_half(file, submission->head.job, ENVIRONMENT) : NULL;
    submission->environment = slurm_submission_environment(half);
    return add_submission(archive, file, submission, records, error);
}

static void *open_archive(Import *import, const ImportRequest *request, GError **error)
{
    char *cluster = import_cluster(request, error);
    if (!cluster)
        return NULL;
    Archive *archive = g_new(Archive, 1);
    *archive = (Archive){import, request->store, cluster, request->keeps_ownerless};
    return archive;
}

static void close_archive(void *state)
{
    Archive *archive = state;
    archive_folder_clear(&archive->folder);
    g_free(archive->cluster);
    g_free(archive);
}

const ImportFormat sarchive_format = {
    "sarchive", wants, read_file, open_archive, .close = close_archive, .takes_cluster = TRUE};
