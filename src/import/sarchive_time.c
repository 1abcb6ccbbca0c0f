#include "import/sarchive_time.h"

#include <string.h>
#include <sys/stat.h>

#include "base/list.h"
#include "scheduler/users.h"
#include "store/binding.h"

/* Folders are named in the local time of a host that may not be this one. */
#define ZONE_SLACK_US (14 * HOUR_US)

/* No cluster takes jobs this fast for a whole month, and no copy is this slow. */
#define COPIED_FILE_US (50 * MILLISECOND_US)

/* From YYYY, YYYYMM or YYYYMMDD. */
static void read_period(ArchiveFolder *folder, const char *name)
{
    gsize length = strlen(name);
    if (strspn(name, G_CSET_DIGITS) != length || (length != 4 && length != 6 && length != 8))
        return;
    g_autofree char *date = g_strdup_printf("%.4s-%.2s-%.2sT00:00:00Z", name, length > 4 ? name + 4 : "01",
                                            length > 6 ? name + 6 : "01");
    g_autoptr(GDateTime) start = g_date_time_new_from_iso8601(date, NULL);
    g_autoptr(GDateTime) end =
        start ? g_date_time_add_full(start, length == 4, length == 6, length == 8, 0, 0, 0) : NULL;
    if (!end || g_date_time_get_year(start) < 1970)
        return;
    folder->since_us = g_date_time_to_unix(start) * SECOND_US - ZONE_SLACK_US;
    folder->until_us = g_date_time_to_unix(end) * SECOND_US + ZONE_SLACK_US;
    folder->is_day = length == 8;
    folder->is_month = length == 6;
}

static gboolean looks_copied(const char *folder)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    gint64 scripts = 0, first_us = G_MAXINT64, last_us = 0;
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat status;
        if ((!g_str_has_suffix(name, "_script") && !g_str_has_suffix(name, ".SC")) ||
            lstat(path, &status) != 0)
            continue;
        gint64 time_us = status.st_mtim.tv_sec * SECOND_US + status.st_mtim.tv_nsec / 1000;
        first_us = MIN(first_us, time_us);
        last_us = MAX(last_us, time_us);
        scripts++;
    }
    return scripts > 1 && last_us - first_us < scripts * COPIED_FILE_US;
}

void archive_folder_look(ArchiveFolder *folder, const ImportFile *file)
{
    g_autofree char *path = g_path_get_dirname(file->path);
    if (g_strcmp0(path, folder->path) == 0)
        return;
    archive_folder_clear(folder);
    *folder = (ArchiveFolder){g_steal_pointer(&path), 0, G_MAXINT64 / 4};
    g_autofree char *whole = realpath(folder->path, NULL);
    g_autofree char *name = g_path_get_basename(whole ? whole : folder->path);
    read_period(folder, name);
    folder->looks_copied = !folder->is_day && looks_copied(folder->path);
}

void archive_folder_clear(ArchiveFolder *folder)
{
    g_clear_pointer(&folder->path, g_free);
}

/* A job that the submission may be of. */
typedef struct {
    gint64 time_us; /* of its submission; UNKNOWN for no job */
    SubmissionRecord *held;
} Candidate;

typedef struct {
    const ArchiveFolder *folder;
    const SubmissionRecord *submission;
    const char *user; /* the environment's word, which can keep a script from a job but give it to none */
    gboolean timed;   /* the file's time is believed */
    Candidate near;   /* by that time */
    Candidate named;  /* by the folder and the user */
    gboolean several; /* jobs fit those */
    gboolean rival;   /* the file's time would give it to another user's job */
    gboolean stub;
} Search;

static gboolean in_folder(const ArchiveFolder *folder, gint64 time_us)
{
    return time_us >= folder->since_us && time_us <= folder->until_us;
}

static gboolean is_believed(const ArchiveFolder *folder, gint64 modified_us)
{
    return in_folder(folder, modified_us) && !folder->looks_copied;
}

gint64 archive_likely_time(const ArchiveFolder *folder, gint64 modified_us)
{
    return is_believed(folder, modified_us) || folder->since_us == 0 ? modified_us
                                                                     : folder->since_us + ZONE_SLACK_US;
}

/* Above 0 if the job is that user's, below 0 if it is another's, and 0 if that is not known. */
static int compare_owner(const JobStateRecord *state, const char *user)
{
    if (user && state->user)
        return g_str_equal(user, state->user) ? 1 : -1;
    gint64 uid = user ? users_uid_of(user) : UNKNOWN;
    if (uid == UNKNOWN || state->uid == UNKNOWN)
        return 0;
    return uid == state->uid ? 1 : -1;
}

static void choose(Candidate *candidate, const Job *job)
{
    record_unref(candidate->held);
    *candidate = (Candidate){job->state->submitted_us, job->submission ? record_ref(job->submission) : NULL};
}

static void consider_by_name(Search *search, const Job *job, int owner)
{
    gint64 time_us = job->state->submitted_us;
    gboolean owned = owner > 0 || (owner == 0 && search->folder->is_day);
    if (!owned || !in_folder(search->folder, time_us) ||
        time_us > search->submission->head.time_us + BINDING_SLACK_US)
        return;
    search->several |=
        search->named.time_us != UNKNOWN && ABS(search->named.time_us - time_us) > BINDING_SLACK_US;
    choose(&search->named, job);
}

static gboolean consider(void *context, const Job *job, G_GNUC_UNUSED GError **error)
{
    Search *search = context;
    const JobStateRecord *state = job->state;
    const Record *head = &search->submission->head;
    gint64 began_us = time_bounded(state->submitted_us != UNKNOWN ? state->submitted_us : state->started_us);
    gboolean alive = time_distance(head->time_us, began_us, state->ended_us) <= BINDING_SLACK_US;
    int owner = compare_owner(state, search->user);
    search->rival |= alive && owner < 0;
    if (state->submitted_us == UNKNOWN || !state->submission_job || state->attempt > 0 || owner < 0)
        return TRUE;
    /* Of a script alone, the store makes a job without an owner, which is no word of the scheduler's. */
    gboolean near = search->timed && ABS(head->time_us - began_us) <= BINDING_SLACK_US;
    if (state->source == UNKNOWN && (!near || state->uid == UNKNOWN))
        return TRUE;
    /* A slow copy's time may meet a later job with the id, so the user or a short period has to agree too. */
    gboolean confirmed = owner > 0 || search->folder->is_day || search->folder->is_month;
    if (!g_str_equal(state->submission_job, head->job))
        search->stub |= state->alias && strchr(state->alias, '+') && in_folder(search->folder, began_us) &&
                        (near || !search->timed);
    else if (near && confirmed)
        choose(&search->near, job);
    else
        consider_by_name(search, job, owner);
    return TRUE;
}

/* What the store holds already stays, and only gains a half that it lacked. */
static Dating join(SubmissionRecord *submission, const Candidate *job, gboolean keeps_time)
{
    const SubmissionRecord *held = job->held;
    if (!held) {
        submission->head.time_us = keeps_time ? submission->head.time_us : job->time_us;
        return DATED_BY_JOB;
    }
    if ((held->script || !submission->script) && (held->environment || !submission->environment))
        return DATED_NEEDLESS;
    if (held->script)
        g_clear_pointer(&submission->script, g_bytes_unref);
    if (held->environment)
        g_clear_pointer(&submission->environment, g_bytes_unref);
    submission->head.time_us = UNKNOWN;
    record_fill(submission, held);
    return DATED_BY_JOB;
}

static Dating decide(const Search *search, SubmissionRecord *submission)
{
    if (search->near.time_us != UNKNOWN)
        return join(submission, &search->near, !search->rival);
    if (search->stub)
        return DATED_NEEDLESS;
    /* A job that has another script is not this one's, if the file's time says that there was a later one. */
    const SubmissionRecord *held = search->named.held;
    gboolean other = search->timed && held && held->script && submission->script &&
                     !g_bytes_equal(held->script, submission->script);
    if (search->named.time_us != UNKNOWN && !search->several && !other)
        return join(submission, &search->named, FALSE);
    return DATED_NOT;
}

gboolean archive_date(Store *store, const ArchiveFolder *folder, SubmissionRecord *submission, Dating *dating,
                      GError **error)
{
    const char *user = list_lookup(submission->environment, "USER");
    Search search = {
        folder,
        submission,
        user ? user : list_lookup(submission->environment, "LOGNAME"),
        .timed = is_believed(folder, submission->head.time_us),
        .near.time_us = UNKNOWN,
        .named.time_us = UNKNOWN,
    };
    JobFilter filter = JOB_FILTER_INIT;
    filter.cluster = submission->head.cluster;
    filter.job = submission->head.job;
    filter.all_attempts = TRUE;
    gboolean searched = store_visit_jobs(store, &(Viewer){.administrator = TRUE}, &filter,
                                         JOB_PART_SUBMISSION, consider, &search, error);
    *dating = decide(&search, submission);
    record_unref(search.near.held);
    record_unref(search.named.held);
    return searched;
}
