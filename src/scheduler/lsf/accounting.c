/* A job that is requeued has a record for each run, and none counts them, so those that did not succeed are
 * remembered. */
#include "scheduler/lsf/accounting.h"

#include <string.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "scheduler/dialects/dialects.h"
#include "scheduler/log_values.h"
#include "scheduler/lsf/conf.h"
#include "scheduler/lsf/fields.h"
#include "scheduler/recent_jobs.h"

/* Positions from the line's start, */
enum {
    AT_ENDED = 2,
    AT_ID,
    AT_UID,
    AT_SLOTS = 6,
    AT_SUBMITTED,
    AT_STARTED = 10,
    AT_USER,
    AT_QUEUE,
    AT_REQUEST,
    AT_DIRECTORY = 17,
    AT_OUTPUT = 19,
    AT_ERRORS,
    AT_ASKED_HOSTS = 22,
};

/* and from the end of its two lists of hosts. */
enum {
    AT_STATUS = 0,
    AT_NAME = 2,
    AT_USER_TIME = 4,
    AT_SYSTEM_TIME,
    AT_PROJECT = 24,
    AT_WAIT_STATUS,
    AT_TIME_EVENT = 28,
    AT_INDEX,
    AT_MEMORY_KIB,
    AT_EXIT_INFO = 38,
};

#define STATUS_DONE 0x40

typedef struct {
    const GArray *fields;
    gsize hosts; /* where the count of those that it ran on is */
    gsize rest;
} Finish;

static const struct {
    const char *name;
    JobState state;
    gboolean requeued;
} exit_infos[] = {
    [1] = {"TERM_PREEMPT", JOB_PREEMPTED},
    [2] = {"TERM_WINDOW", JOB_TIMEOUT},
    [3] = {"TERM_LOAD", JOB_PREEMPTED},
    [5] = {"TERM_RUNLIMIT", JOB_TIMEOUT},
    [6] = {"TERM_DEADLINE", JOB_TIMEOUT},
    [7] = {"TERM_PROCESSLIMIT", JOB_FAILED},
    [8] = {"TERM_FORCE_OWNER", JOB_CANCELLED},
    [9] = {"TERM_FORCE_ADMIN", JOB_CANCELLED},
    [10] = {"TERM_REQUEUE_OWNER", JOB_CANCELLED, TRUE},
    [11] = {"TERM_REQUEUE_ADMIN", JOB_CANCELLED, TRUE},
    [12] = {"TERM_CPULIMIT", JOB_TIMEOUT},
    [13] = {"TERM_CHKPNT", JOB_PREEMPTED},
    [14] = {"TERM_OWNER", JOB_CANCELLED},
    [15] = {"TERM_ADMIN", JOB_CANCELLED},
    [16] = {"TERM_MEMLIMIT", JOB_OUT_OF_MEMORY},
    [17] = {"TERM_EXTERNAL_SIGNAL", JOB_FAILED},
    [19] = {"TERM_ZOMBIE", JOB_NODE_FAILURE},
    [20] = {"TERM_SWAP", JOB_OUT_OF_MEMORY},
    [21] = {"TERM_THREADLIMIT", JOB_FAILED},
    [23] = {"TERM_BUCKET_KILL", JOB_CANCELLED},
};

static gboolean pass_list(const GArray *fields, gsize *at)
{
    gint64 count = lsf_number(fields, *at);
    *at += 1 + CLAMP(count, 0, G_MAXINT32);
    return count >= 0;
}

/* Old releases end the record before its exitInfo. */
static gboolean find_parts(Finish *finish, gboolean ended, GError **error)
{
    const GArray *fields = finish->fields;
    finish->hosts = AT_ASKED_HOSTS;
    gboolean sound = pass_list(fields, &finish->hosts);
    finish->rest = finish->hosts;
    sound &= pass_list(fields, &finish->rest);
    if (fields->len <= finish->rest + (ended ? AT_MEMORY_KIB : AT_EXIT_INFO))
        return fail(error, ERROR_INVALID, "it is cut short");
    sound &= lsf_number(fields, AT_ID) > 0 && lsf_number(fields, AT_UID) >= 0 && lsf_text(fields, AT_USER) &&
             lsf_time_us(fields, AT_ENDED) != UNKNOWN && lsf_time_us(fields, AT_SUBMITTED) != UNKNOWN &&
             lsf_number(fields, finish->rest + AT_STATUS) >= 0 &&
             lsf_text(fields, finish->rest + AT_TIME_EVENT) &&
             lsf_number(fields, finish->rest + AT_INDEX) >= 0;
    return sound || fail(error, ERROR_INVALID, "its fields are not those of a JOB_FINISH record");
}

/* A host is named for each slot, or as "16*HOST". */
static void set_nodes(JobStateRecord *job, const Finish *finish)
{
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    for (gsize at = finish->hosts + 1; at < finish->rest && lsf_text(finish->fields, at); at++) {
        const char *host = lsf_text(finish->fields, at), *star = strchr(host, '*');
        g_ptr_array_add(hosts, (char *)(star ? star + 1 : host));
    }
    g_ptr_array_add(hosts, NULL);
    log_set_nodes(job, (char *const *)hosts->pdata);
}

/* From "rusage[mem=4000.00/task]". With no such word, the site's settings say whether it is for each slot or
 * each host. */
static gint64 reserved_bytes(const JobStateRecord *job, const char *request)
{
    const char *usage = request ? strstr(request, "rusage[") : NULL;
    g_autofree char *list = usage ? g_strndup(usage, strcspn(usage, "]")) : g_strdup("");
    g_auto(GStrv) items = g_strsplit_set(list, "[:, ", -1);
    char **item = items;
    while (*item && !g_str_has_prefix(*item, "mem="))
        item++;
    if (!*item)
        return UNKNOWN;
    g_auto(GStrv) parts = g_strsplit(*item, "/", 2);
    gint64 times = g_strcmp0(parts[1], "job") == 0                                    ? 1
                   : g_strcmp0(parts[1], "host") == 0                                 ? job->node_count
                   : g_strcmp0(parts[1], "task") == 0 || job->cpus == job->node_count ? job->cpus
                                                                                      : UNKNOWN;
    return known_product(parse_bytes(parts[0] + strlen("mem="), MIB), times);
}

/* The fields after exitInfo differ between releases. In all, the run limit is the third before the request
 * that LSF made of the job's and the queue's. */
static void set_request(JobStateRecord *job, const Finish *finish)
{
    const GArray *fields = finish->fields;
    const char *request = lsf_text(fields, AT_REQUEST);
    job->cpus = lsf_number(fields, AT_SLOTS) > 0 ? lsf_number(fields, AT_SLOTS) : UNKNOWN;
    for (gsize at = finish->rest + AT_EXIT_INFO; at < fields->len; at++) {
        const char *text = lsf_text(fields, at);
        if (!text || !g_str_has_prefix(text, "select[") || lsf_number(fields, at - 1) == UNKNOWN ||
            lsf_number(fields, at - 2) == UNKNOWN || lsf_number(fields, at - 3) == UNKNOWN)
            continue;
        job->time_limit_us = lsf_number(fields, at - 3) > 0 ? lsf_seconds_us(fields, at - 3) : UNKNOWN;
        request = text;
        break;
    }
    job->memory_bytes = reserved_bytes(job, request);
}

static char *output_path(const JobStateRecord *job, const char *pattern, gint64 id, gint64 index)
{
    if (!pattern || !*pattern || (*pattern != '/' && !job->directory))
        return NULL;
    GString *path = g_string_new(*pattern == '/' ? "" : job->directory);
    g_string_append(path, *pattern == '/' ? "" : "/");
    for (; *pattern; pattern++) {
        if (*pattern == '%' && (pattern[1] == 'J' || pattern[1] == 'I'))
            g_string_append_printf(path, "%" G_GINT64_FORMAT, *++pattern == 'J' ? id : index);
        else
            g_string_append_c(path, *pattern);
    }
    return g_string_free(path, FALSE);
}

/* A directory in the user's home is written without that. */
static void set_paths(JobStateRecord *job, const GArray *fields, gint64 id, gint64 index)
{
    const char *directory = lsf_text(fields, AT_DIRECTORY), *errors = lsf_text(fields, AT_ERRORS);
    job->directory = directory && *directory == '/' ? g_strdup(directory) : NULL;
    job->stdout_path = output_path(job, lsf_text(fields, AT_OUTPUT), id, index);
    job->stderr_path = errors && *errors ? output_path(job, errors, id, index) : g_strdup(job->stdout_path);
}

static void set_outcome(JobStateRecord *job, const Finish *finish)
{
    gboolean done = lsf_number(finish->fields, finish->rest + AT_STATUS) & STATUS_DONE;
    gint64 status = lsf_number(finish->fields, finish->rest + AT_WAIT_STATUS);
    gint64 info = lsf_number(finish->fields, finish->rest + AT_EXIT_INFO);
    job->scheduler_state = g_strdup(done ? "DONE" : "EXIT");
    job->state = done ? JOB_COMPLETED : job->started_us == UNKNOWN ? JOB_CANCELLED : JOB_FAILED;
    if (job->started_us != UNKNOWN && status >= 0 && status <= G_MAXUINT16 && (done || status > 0)) {
        if (WIFEXITED((int)status))
            job->exit_code = WEXITSTATUS((int)status);
        else
            job->signal = WTERMSIG((int)status);
    }
    if (done || info < 0 || info >= (gint64)G_N_ELEMENTS(exit_infos) || !exit_infos[info].name)
        return;
    job->state = exit_infos[info].state;
    job->reason = g_strdup(exit_infos[info].name);
    job->requeued = exit_infos[info].requeued ? TRUE : UNKNOWN;
}

static void count_attempt(RecentJobs *jobs, JobStateRecord *job)
{
    const JobStateRecord *last = recent_jobs_find(jobs, job->head.job);
    gboolean follows = last && last->submitted_us == job->submitted_us && last->uid == job->uid;
    job->attempt =
        follows ? last->attempt + (last->ended_us != job->ended_us || last->started_us != job->started_us)
                : 0;
    if (job->state == JOB_COMPLETED) {
        recent_jobs_forget(jobs, job->head.job);
        return;
    }
    auto_record JobStateRecord *brief = record_new_like(RECORD_JOB_STATE, job);
    brief->uid = job->uid;
    brief->attempt = job->attempt;
    brief->submitted_us = job->submitted_us;
    brief->started_us = job->started_us;
    brief->ended_us = job->ended_us;
    recent_jobs_put(jobs, brief);
}

static void read_finish(const Finish *finish, AccountingEntry *entry)
{
    const GArray *fields = finish->fields;
    gint64 id = lsf_number(fields, AT_ID), index = lsf_number(fields, finish->rest + AT_INDEX);
    JobStateRecord *job = entry->state = log_job_new(id, index > 0 ? index : UNKNOWN);
    job->submission_job = log_job_id(id, UNKNOWN);
    job->uid = lsf_number(fields, AT_UID);
    job->user = log_text(lsf_text(fields, AT_USER));
    job->name = log_text(lsf_text(fields, finish->rest + AT_NAME));
    job->account = log_text(lsf_text(fields, finish->rest + AT_PROJECT));
    job->partition = log_text(lsf_text(fields, AT_QUEUE));
    job->submitted_us = lsf_time_us(fields, AT_SUBMITTED);
    job->started_us = lsf_time_us(fields, AT_STARTED);
    job->ended_us = known_max(lsf_time_us(fields, AT_ENDED), job->started_us);
    set_nodes(job, finish);
    set_request(job, finish);
    set_paths(job, fields, id, index);
    set_outcome(job, finish);
    entry->cpu_us = known_sum(lsf_seconds_us(fields, finish->rest + AT_USER_TIME),
                              lsf_seconds_us(fields, finish->rest + AT_SYSTEM_TIME));
    gint64 memory_kib = lsf_number(fields, finish->rest + AT_MEMORY_KIB);
    if (job->node_count == 1 && memory_kib > 0) /* it is a sum over the nodes */
        entry->peak_memory_bytes = known_product(memory_kib, KIB);
}

static gboolean parse(void *jobs, char *line, gboolean ended, AccountingEntry *entry, GError **error)
{
    g_autoptr(GArray) fields = lsf_fields_split(line, ended, error);
    if (!fields)
        return FALSE;
    if (!lsf_text(fields, 0) || !lsf_text(fields, 1) || lsf_time_us(fields, AT_ENDED) == UNKNOWN)
        return fail(error, ERROR_INVALID, "it does not start with a type, a version and a time");
    if (!g_str_equal(lsf_text(fields, 0), "JOB_FINISH"))
        return TRUE;
    Finish finish = {fields};
    if (!find_parts(&finish, ended, error))
        return FALSE;
    read_finish(&finish, entry);
    count_attempt(jobs, entry->state);
    return TRUE;
}

static char *local_cluster(const Config *config)
{
    g_autoptr(LsfConf) conf = lsf_conf_load(config, g_get_host_name(), NULL);
    return conf ? g_strdup(conf->cluster) : NULL;
}

const AccountingFormat lsf_accounting = {
    .name = "lsf",
    .parse = parse,
    .local_cluster = local_cluster,
    RECENT_JOBS_PARSER,
};
