#include "scheduler/slurm/completion.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "scheduler/slurm/fields.h"

/* A job's line is written when it starts COMPLETING, which can be well before the queue says how it ended. */
#define REWIND_BYTES MIB
#define MAX_LINE_BYTES (16 * KIB)
#define MAX_JOBS 250000

/* Slurm starts each of its lines with this, whatever the user makes of the rest. */
#define HEAD "^JobId=(?<id>\\d+) UserId=\\S*\\((?<uid>\\d+)\\) GroupId="
#define REST                                                                                                 \
    ".*?\\(\\d+\\) Name=(?<name>.*) JobState=(?<state>\\w+) Partition=(?<partition>\\S*) "                   \
    "TimeLimit=(?<limit>\\S*) StartTime=(?<started>\\S*) EndTime=(?<ended>\\S*) NodeList=(?<nodes>\\S*) "    \
    "NodeCnt=\\d+ ProcCnt=(?<cpus>\\d+) WorkDir=(?<directory>.*) ReservationName=\\S* Tres=(?<tres>\\S*) "   \
    "Account=(?<account>.*) QOS=(?<qos>\\S*) WcKey=.* SubmitTime=(?<submitted>\\S*) EligibleTime=\\S*"       \
    "(?: ArrayJobId=(?<array>\\d+) ArrayTaskId=(?<task>\\d+))?"                                              \
    "(?: HetJobId=(?<het>\\d+) HetJobOffset=(?<offset>\\d+))? DerivedExitCode=\\S* ExitCode=(?<exit>\\S*) "

/* All that the log says of one job id. */
typedef struct {
    gint64 uid;
    gboolean disputed;
    gboolean recent; /* it has a line after the position asked for */
    RecordBatch *attempts;
} Claims;

typedef struct {
    GRegex *boundary;
    GRegex *head;
    GRegex *line;
    GHashTable *claims; /* by job id */
    gboolean whole;
} Reading;

static void claims_free(gpointer data)
{
    g_ptr_array_unref(((Claims *)data)->attempts);
    g_free(data);
}

LogPosition slurm_completion_end(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? (LogPosition){(gint64)status.st_ino, status.st_size} : (LogPosition){0};
}

/* A line's named parts, which live as long as this does. */
typedef struct {
    const GMatchInfo *match;
    GPtrArray *texts;
} Parts;

static const char *part(Parts *parts, const char *name)
{
    char *text = g_match_info_fetch_named(parts->match, name);
    g_ptr_array_add(parts->texts, text);
    return text ? text : "";
}

static gint64 time_part(Parts *parts, const char *name)
{
    gint64 time_us;
    return clock_parse(part(parts, name), &time_us) ? time_us : UNKNOWN;
}

static char *alias_of(Parts *parts)
{
    if (*part(parts, "array"))
        return g_strdup_printf("%s_%s", part(parts, "array"), part(parts, "task"));
    if (*part(parts, "het"))
        return g_strdup_printf("%s+%s", part(parts, "het"), part(parts, "offset"));
    return g_strdup(part(parts, "id"));
}

static JobStateRecord *job_from(Parts *parts)
{
    JobStateRecord *job = slurm_job_new(part(parts, "id"), STATE_FROM_LOG);
    if (!job)
        return NULL;
    g_autofree char *alias = alias_of(parts);
    slurm_set_alias(job, alias);
    job->uid = slurm_count(part(parts, "uid"));
    job->name = slurm_user_text(part(parts, "name"));
    job->account = slurm_user_text(part(parts, "account"));
    job->partition = slurm_user_text(part(parts, "partition"));
    job->qos = slurm_user_text(part(parts, "qos"));
    job->directory = slurm_user_text(part(parts, "directory"));
    job->submitted_us = time_part(parts, "submitted");
    job->time_limit_us = slurm_time_limit_us(part(parts, "limit"));
    slurm_set_resources(job, part(parts, "tres"));
    if (slurm_count(part(parts, "cpus")) > 0)
        job->cpus = slurm_count(part(parts, "cpus"));

    /* The log leaves out a state's flags, and a requeue is a flag on PENDING. */
    const char *state = part(parts, "state");
    if (g_str_equal(state, "PENDING")) {
        state = "REQUEUED";
        job->requeued = TRUE;
    }
    slurm_set_progress(job, &(SlurmProgress){state, time_part(parts, "started"), time_part(parts, "ended"),
                                             part(parts, "nodes"), part(parts, "exit")});
    return job;
}

static JobStateRecord *parse_line(const Reading *reading, const char *line)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (strlen(line) > MAX_LINE_BYTES || !g_regex_match(reading->line, line, 0, &match))
        return NULL;
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    return job_from(&(Parts){match, texts});
}

static Claims *claims_of_line(Reading *reading, const char *line)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(reading->head, line, 0, &match))
        return NULL;
    g_autofree char *id = g_match_info_fetch_named(match, "id");
    g_autofree char *uid = g_match_info_fetch_named(match, "uid");
    Claims *claims = g_hash_table_lookup(reading->claims, id);
    if (!claims) {
        if (g_hash_table_size(reading->claims) >= MAX_JOBS)
            return NULL;
        claims = g_new(Claims, 1);
        *claims = (Claims){slurm_count(uid), .attempts = record_batch_new()};
        g_hash_table_insert(reading->claims, g_steal_pointer(&id), claims);
    }
    claims->disputed |= claims->uid != slurm_count(uid);
    return claims;
}

static void read_line(Reading *reading, const char *line, gboolean recent)
{
    Claims *claims = claims_of_line(reading, line);
    if (!claims) {
        reading->whole &= !recent;
        return;
    }
    claims->recent |= recent;
    auto_record JobStateRecord *job = parse_line(reading, line);
    claims->disputed |= !job;
    if (claims->disputed || job->ended_us == UNKNOWN) /* as on the line for a resize */
        return;
    for (guint i = 0; i < claims->attempts->len; i++)
        claims->disputed |= ((JobStateRecord *)claims->attempts->pdata[i])->submitted_us == job->submitted_us;
    g_ptr_array_add(claims->attempts, g_steal_pointer(&job));
}

/* Older releases cut a long line at 1 KiB, newline and all, so the next one can start anywhere. `old_bytes`
 * of the text are from before the position asked for. */
static void read_joined_lines(Reading *reading, const char *text, gint64 old_bytes)
{
    g_autoptr(GMatchInfo) next = NULL;
    g_regex_match(reading->boundary, text, 0, &next);
    for (int start = 0, end; text[start]; start = end) {
        if (g_match_info_matches(next) && g_match_info_fetch_pos(next, 0, &end, NULL))
            g_match_info_next(next, NULL);
        else
            end = (int)strlen(text);
        g_autofree char *line = g_strndup(text + start, end - start);
        if (*line)
            read_line(reading, line, start >= old_bytes);
    }
}

static gboolean read_file(Reading *reading, const char *path, gint64 offset, GError **error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return fail_errno(error, "cannot read %s", path);
    gint64 at = MAX(offset - REWIND_BYTES, 0);
    fseeko(file, at, SEEK_SET);
    char *line = NULL;
    size_t room = 0;
    for (gssize length; (length = getline(&line, &room, file)) > 0; at += length)
        read_joined_lines(reading, line, offset - at);
    gboolean read = !ferror(file) || fail_errno(error, "cannot read %s", path);
    free(line);
    fclose(file);
    return read;
}

/* The log may have been rotated by renaming it, or by copying and emptying it. */
static gboolean read_files(Reading *reading, const char *path, LogPosition from, GError **error)
{
    LogPosition end = slurm_completion_end(path);
    if (from.inode == 0 || (end.inode == from.inode && end.offset >= from.offset))
        return read_file(reading, path, from.offset, error);

    g_autofree char *rotated = g_strconcat(path, ".1", NULL);
    LogPosition old = slurm_completion_end(rotated);
    gboolean found = old.offset >= from.offset && (old.inode == from.inode || end.inode == from.inode);
    if (!found || !read_file(reading, rotated, from.offset, NULL))
        reading->whole = FALSE;
    return read_file(reading, path, 0, error);
}

gboolean slurm_completion_read(const char *path, LogPosition from, SlurmJobReader reader, void *data,
                               gboolean *whole, GError **error)
{
    const GRegexCompileFlags flags = G_REGEX_RAW | G_REGEX_DOTALL;
    g_autoptr(GRegex) boundary = g_regex_new("JobId=\\d+ UserId=", flags, 0, NULL);
    g_autoptr(GRegex) head = g_regex_new(HEAD, flags, 0, NULL);
    g_autoptr(GRegex) line = g_regex_new(HEAD REST, flags, 0, NULL);
    g_autoptr(GHashTable) all = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, claims_free);
    Reading reading = {boundary, head, line, all, TRUE};
    if (!read_files(&reading, path, from, error))
        return FALSE;

    *whole = reading.whole;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, all);
    for (Claims *claims; g_hash_table_iter_next(&iterator, NULL, (gpointer *)&claims);) {
        *whole &= !(claims->disputed && claims->recent);
        for (guint i = 0; !claims->disputed && i < claims->attempts->len; i++)
            reader(data, claims->attempts->pdata[i]);
    }
    return TRUE;
}
