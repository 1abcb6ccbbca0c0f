#include "scheduler/htcondor/submissions.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/list.h"
#include "base/units.h"
#include "scheduler/htcondor/attributes.h"
#include "scheduler/htcondor/owner_file.h"

#define LARGEST_SCRIPT_BYTES (16 * MIB)
#define HOLD_WHILE_SPOOLING 16
#define SPOOL_DIRECTORIES 10000
#define REUSE_US MINUTE_US
#define QUEUEING_US (5 * SECOND_US) /* from a job's QDate until its submitter is done with its files */
#define CLOCKS_DIFFER_US MINUTE_US

/* One reading of a file, which takes a process. */
typedef struct {
    char *key;      /* the user and the path */
    gint64 read_us; /* on the wall clock */
    GBytes *script; /* empty if it is none; NULL with an error */
    gint64 modified_us;
    GError *error;
} Reading;

/* A cluster's jobs come one after the other, so its executable is judged once for them all. */
typedef struct {
    char *key; /* the cluster, its owner and time, and the path */
    gint64 read_us;
    GBytes *script;
    const char *gap_cause;
    char *gap_detail;
    SubmissionRecord *record; /* the latest that was made with it, as it was before redaction */
} Executable;

struct Submissions {
    const char *spool;
    Outbox *outbox;
    Reading reading;
    Executable last;
    GHashTable
        *hangs; /* by user: when a file last did not answer, so that their other jobs hold up nobody's */
};

Submissions *submissions_new(const char *spool, Outbox *outbox)
{
    Submissions *submissions = g_new(Submissions, 1);
    *submissions =
        (Submissions){spool, outbox, .hangs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return submissions;
}

static void executable_clear(Executable *executable)
{
    g_free(executable->key);
    g_clear_pointer(&executable->script, g_bytes_unref);
    g_free(executable->gap_detail);
    record_clear(&executable->record);
    *executable = (Executable){0};
}

static void reading_clear(Reading *reading)
{
    g_free(reading->key);
    g_clear_pointer(&reading->script, g_bytes_unref);
    g_clear_error(&reading->error);
}

void submissions_free(Submissions *submissions)
{
    reading_clear(&submissions->reading);
    executable_clear(&submissions->last);
    g_hash_table_unref(submissions->hangs);
    g_free(submissions);
}

/* Where copy_to_spool puts the executable. The directory is the schedd's. */
static char *spooled_copy(const Submissions *submissions, gint64 cluster)
{
    g_autofree char *path =
        g_strdup_printf("%s/%" G_GINT64_FORMAT "/cluster%" G_GINT64_FORMAT ".ickpt.subproc0",
                        submissions->spool, cluster % SPOOL_DIRECTORIES, cluster);
    return access(path, F_OK) == 0 ? g_steal_pointer(&path) : NULL;
}

static GBytes *read_as_owner(Submissions *submissions, const char *user, const char *path,
                             struct stat *status, GError **error)
{
    Identity identity;
    GBytes *script = NULL;
    const gint64 *hung_us = g_hash_table_lookup(submissions->hangs, user);
    if (hung_us && g_get_monotonic_time() < *hung_us + REUSE_US) {
        fail(error, ERROR_FAILED, "%s was not read, since another of its owner's files had just hung", path);
    } else if (!owner_identity(user, &identity)) {
        fail(error, ERROR_FAILED, "%s was not read, since the schedd's host has no user %s", path, user);
    } else {
        script =
            owner_file_read(&(OwnerFile){&identity, path, "#!", LARGEST_SCRIPT_BYTES, -1}, status, error);
    }
    if (g_error_matches(*error, ERROR_DOMAIN, ERROR_TIMEOUT)) {
        gint64 *now_us = g_new(gint64, 1);
        *now_us = g_get_monotonic_time();
        g_hash_table_insert(submissions->hangs, g_strdup(user), now_us);
    }
    return script;
}

/* A workflow submits one file as thousands of clusters. Where the agent is behind, it read that file after
 * they were submitted, and reading it again would only be later. */
static const Reading *read_once(Submissions *submissions, const JobStateRecord *job, const char *path)
{
    Reading *reading = &submissions->reading;
    g_autofree char *key = g_strconcat(job->user, " ", path, NULL);
    gint64 now_us = g_get_real_time();
    if (g_strcmp0(key, reading->key) == 0 && reading->read_us >= job->submitted_us + QUEUEING_US &&
        ABS(now_us - reading->read_us) < REUSE_US)
        return reading;
    reading_clear(reading);
    struct stat status = {0};
    *reading = (Reading){g_steal_pointer(&key), now_us};
    reading->script = read_as_owner(submissions, job->user, path, &status, &reading->error);
    reading->modified_us = status.st_mtime * SECOND_US;
    return reading;
}

/* An executable that is not transferred need be only on the nodes. */
static void read_executable(Submissions *submissions, const ClassAd *ad, const JobStateRecord *job,
                            const char *path)
{
    Executable *executable = &submissions->last;
    if (job_ad_has_other_os_user(ad)) {
        executable->gap_cause = "script-missed";
        executable->gap_detail =
            g_strdup_printf("%s was not read, since OsUser is not the job's Owner", path);
        return;
    }
    g_autofree char *copy = spooled_copy(submissions, classad_number(ad, "ClusterId", 1));
    const Reading *reading = read_once(submissions, job, copy ? copy : path);
    if (!reading->script) {
        if (reading->error->code != ERROR_NOT_FOUND || classad_boolean(ad, "TransferExecutable", TRUE)) {
            executable->gap_cause = "script-missed";
            executable->gap_detail = g_strdup(reading->error->message);
        }
    } else if (g_bytes_get_size(reading->script) > 0) {
        executable->script = g_bytes_ref(reading->script);
        if (!copy && !classad_expression(ad, "SUBMIT_Cmd") &&
            reading->modified_us > job->submitted_us + CLOCKS_DIFFER_US) {
            executable->gap_cause = "script-changed";
            executable->gap_detail = g_strdup_printf("%s was changed between submission and reading", path);
        }
    }
}

static void find_executable(Submissions *submissions, const ClassAd *ad, const JobStateRecord *job)
{
    Executable *last = &submissions->last;
    g_autofree char *path = job_ad_executable(ad);
    g_autofree char *key =
        g_strdup_printf("%" G_GINT64_FORMAT " %s %" G_GINT64_FORMAT " %s", classad_number(ad, "ClusterId", 1),
                        job->user, job->submitted_us, path ? path : "");
    if (g_strcmp0(key, last->key) == 0 && g_get_monotonic_time() < last->read_us + REUSE_US)
        return;
    executable_clear(last);
    if (path)
        read_executable(submissions, ad, job, path);
    last->key = g_steal_pointer(&key);
    last->read_us = g_get_monotonic_time();
}

static GBytes *list_environment(Submissions *submissions, const ClassAd *ad, const JobStateRecord *job)
{
    g_autoptr(GBytes) variables = job_ad_environment(ad);
    GString *list = g_string_new(NULL);
    for (const char *item = NULL; (item = list_next(variables, item));)
        list_append(list, item);
    if (!attributes_append(list, ad))
        outbox_add_gap(submissions->outbox, job->head.job, "attributes-cut",
                       "the job's attributes were too large to keep them all");
    return g_string_free_to_bytes(list);
}

char *submissions_add(Submissions *submissions, const ClassAd *ad, const JobStateRecord *job)
{
    if (classad_number(ad, "JobStatus", 1) == STATUS_HELD &&
        classad_number(ad, "HoldReasonCode", 1) == HOLD_WHILE_SPOOLING)
        return NULL;
    find_executable(submissions, ad, job);
    Executable *last = &submissions->last;
    if (last->gap_cause)
        outbox_add_gap(submissions->outbox, job->head.job, last->gap_cause, last->gap_detail);

    g_autoptr(GBytes) environment = list_environment(submissions, ad, job);
    if (!last->record || !g_bytes_equal(environment, last->record->environment)) {
        record_clear(&last->record);
        last->record = record_new_like(RECORD_SUBMISSION, job);
        last->record->head.time_us = job->submitted_us;
        last->record->script = last->script ? g_bytes_ref(last->script) : NULL;
        last->record->environment = g_steal_pointer(&environment);
        auto_record SubmissionRecord *copy = record_copy(last->record);
        outbox_add(submissions->outbox, copy);
    }
    return g_strdup(last->record->head.job);
}
