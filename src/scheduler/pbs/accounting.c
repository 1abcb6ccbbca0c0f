/* A job's lines are Q, S and E, with R and another S for each rerun, and D or A when it is removed. Several
 * name only the job, and none of Torque's counts attempts, so each job's latest state is remembered. */
#include "scheduler/pbs/accounting.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "scheduler/dialects/dialects.h"
#include "scheduler/log_values.h"
#include "scheduler/pbs/conf.h"
#include "scheduler/pbs/line.h"
#include "scheduler/recent_jobs.h"

static JobStateRecord *state_from(const PbsLine *line, const PbsId *id)
{
    PbsAttributes *attributes = line->attributes;
    JobStateRecord *job = log_job_new(id->number, id->index);
    job->head.cluster = pbs_cluster_of(id->server);
    if (!job->alias && *id->server)
        job->alias = g_strdup(line->full_id);
    job->scheduler_state = g_strndup(&line->type, 1);
    job->partition = log_text(pbs_attribute(attributes, "queue"));
    job->submitted_us = log_time_us(pbs_attribute(attributes, "ctime"));
    if (job->submitted_us == UNKNOWN)
        return job;
    job->scheduler = pbs_line_is_torques(line) ? g_strdup(TORQUE_NAME) : NULL;
    job->user = log_text(pbs_attribute(attributes, "user"));
    job->name = log_text(pbs_attribute(attributes, "jobname"));
    job->account = log_text(pbs_attribute(attributes, "account"));
    if (!job->account && g_strcmp0(pbs_attribute(attributes, "project"), "_pbs_project_default") != 0)
        job->account = log_text(pbs_attribute(attributes, "project"));
    job->started_us = line->type == 'Q' ? UNKNOWN : log_time_us(pbs_attribute(attributes, "start"));
    pbs_set_resources(job, attributes);
    return job;
}

/* Whether the line is about the attempt that `last` is, and not the next. */
static gboolean continues(const JobStateRecord *job, const JobStateRecord *last)
{
    if (job->started_us != UNKNOWN && last->started_us != UNKNOWN)
        return job->started_us == last->started_us &&
               (last->ended_us == UNKNOWN || *job->scheduler_state != 'S');
    return last->ended_us == UNKNOWN;
}

static void inherit(JobStateRecord *job, const JobStateRecord *last, gboolean same_attempt)
{
    auto_record JobStateRecord *lasting = record_copy(last);
    lasting->ended_us = lasting->exit_code = lasting->signal = UNKNOWN;
    g_clear_pointer(&lasting->reason, g_free);
    if (!same_attempt) {
        lasting->attempt++;
        lasting->started_us = lasting->requeued = UNKNOWN;
        g_clear_pointer(&lasting->nodes, g_bytes_unref);
    }
    record_fill(job, lasting);
}

/* Of a job whose earlier lines were not seen. */
static gint64 counted_attempt(const PbsLine *line)
{
    gint64 runs = known_max(parse_count(pbs_attribute(line->attributes, "run_count")),
                            parse_count(pbs_attribute(line->attributes, "start_count")));
    return runs == UNKNOWN ? 0 : runs - 1;
}

static gboolean is_same_job(const PbsLine *line, const JobStateRecord *job, const JobStateRecord *last)
{
    if (job->submitted_us != UNKNOWN && last->submitted_us != UNKNOWN)
        return job->submitted_us == last->submitted_us;
    return line->type != 'Q' || last->state != JOB_RUNNING;
}

static gboolean is_removal(const JobStateRecord *job)
{
    return job && job->scheduler_state && strchr("DA", *job->scheduler_state);
}

static void end_at_line(JobStateRecord *job, const PbsLine *line, JobState state)
{
    job->state = state;
    job->ended_us = known_max(line->time_us, known_max(job->submitted_us, job->started_us));
}

/* A job that runs ends with its E. */
static void read_removal(JobStateRecord *job, const PbsLine *line)
{
    job->reason = log_text(line->text);
    if (line->type == 'M' || job->started_us == UNKNOWN)
        end_at_line(job, line, line->type == 'M' ? JOB_UNKNOWN : JOB_CANCELLED);
    else if (line->type == 'A')
        end_at_line(job, line, JOB_FAILED);
    else
        job->state = JOB_RUNNING;
}

static void read_end(AccountingEntry *entry, const PbsLine *line, const JobStateRecord *removal)
{
    JobStateRecord *job = entry->state;
    end_at_line(job, line, JOB_UNKNOWN);
    if (log_time_us(pbs_attribute(line->attributes, "end")) != UNKNOWN)
        job->ended_us = known_max(log_time_us(pbs_attribute(line->attributes, "end")), job->started_us);
    pbs_line_set_outcome(line, job);
    job->requeued = line->type == 'R' ? TRUE : job->requeued;
    if (job->requeued == TRUE && job->state == JOB_FAILED && !job->reason)
        job->state = JOB_UNKNOWN; /* it was killed to be run again */
    if ((removal && (job->state == JOB_FAILED || job->state == JOB_UNKNOWN)) ||
        (job->started_us == UNKNOWN && job->state == JOB_UNKNOWN))
        job->state = JOB_CANCELLED;
    if (removal && !job->reason)
        job->reason = g_strdup(removal->reason);
    entry->cpu_us = parse_clock_us(pbs_attribute(line->attributes, "resources_used.cput"), SECOND_US);
    if (job->node_count == 1) /* it is a sum over the nodes */
        entry->peak_memory_bytes = parse_bytes(pbs_attribute(line->attributes, "resources_used.mem"), 1);
}

/* An array itself is no job, but its deletion is that of its tasks. */
static char *array_id(const PbsId *id)
{
    return g_strdup_printf("%" G_GINT64_FORMAT "[]", id->number);
}

static void note_array(RecentJobs *jobs, const PbsLine *line, const PbsId *id)
{
    auto_record JobStateRecord *array = state_from(line, id);
    g_free(array->head.job);
    array->head.job = array_id(id);
    array->head.time_us = line->time_us;
    array->reason = log_text(line->text);
    if (is_removal(array))
        recent_jobs_put(jobs, array);
    else
        recent_jobs_forget(jobs, array->head.job);
}

static const JobStateRecord *find_removal(RecentJobs *jobs, const PbsId *id, const JobStateRecord *last)
{
    g_autofree char *array = id->index == UNKNOWN ? NULL : array_id(id);
    return is_removal(last) ? last : array ? recent_jobs_find(jobs, array) : NULL;
}

static void set_defaults(JobStateRecord *job, const PbsLine *line)
{
    if (job->attempt == UNKNOWN)
        job->attempt = counted_attempt(line);
    if (job->source == UNKNOWN)
        job->source = STATE_FROM_LOG;
}

static gboolean check(const PbsLine *line, const JobStateRecord *job, const JobStateRecord *last,
                      GError **error)
{
    gboolean is_full = line->type == 'S' || line->type == 'E';
    if (is_full && (job->submitted_us == UNKNOWN || !job->user))
        return fail(error, ERROR_INVALID, "it has no user or no ctime");
    if (line->type == 'E' && log_time_us(pbs_attribute(line->attributes, "end")) == UNKNOWN)
        return fail(error, ERROR_INVALID, "it has no end time");
    return !last || !last->user || !job->user || g_str_equal(last->user, job->user) ||
           fail(error, ERROR_INVALID, "it gives job %s to another user than its earlier lines do",
                job->head.job);
}

static gboolean read_job(RecentJobs *jobs, const PbsLine *line, const PbsId *id, AccountingEntry *entry,
                         GError **error)
{
    JobStateRecord *job = entry->state = state_from(line, id);
    entry->logged_id = line->full_id;
    const JobStateRecord *last = recent_jobs_find(jobs, job->head.job);
    last = last && is_same_job(line, job, last) ? last : NULL;
    if (!check(line, job, last, error))
        return FALSE;
    if (last)
        inherit(job, last, continues(job, last) || (line->type == 'E' && job->started_us == UNKNOWN));
    set_defaults(job, line);

    if (line->type == 'Q' || line->type == 'S')
        job->state = line->type == 'S' || job->started_us != UNKNOWN ? JOB_RUNNING : JOB_PENDING;
    else if (line->type == 'E' || line->type == 'R')
        read_end(entry, line, find_removal(jobs, id, last));
    else
        read_removal(job, line);

    gboolean is_known = job->submitted_us != UNKNOWN;
    if (job->ended_us == UNKNOWN || job->requeued == TRUE)
        recent_jobs_put(jobs, job);
    else
        recent_jobs_forget(jobs, job->head.job);
    if (!is_known && job->ended_us != UNKNOWN)
        accounting_entry_clear(entry);
    return TRUE;
}

/* A deletion of a job that nothing is known of may be that of one that runs. */
static void note_unknown_removal(RecentJobs *jobs, const PbsLine *line, const PbsId *id)
{
    auto_record JobStateRecord *job = state_from(line, id);
    job->reason = log_text(line->text);
    recent_jobs_put(jobs, job);
}

static gboolean parse(void *jobs, char *text, gboolean ended, AccountingEntry *entry, GError **error)
{
    g_auto(PbsLine) line;
    if (!pbs_line_parse(text, ended, &line, error))
        return FALSE;
    if (!strchr("QSERDAM", line.type))
        return TRUE;
    PbsId id;
    if (!pbs_id_parse(line.full_id, &id)) /* a range of tasks can be deleted */
        return line.type == 'D' || fail(error, ERROR_INVALID, "\"%.40s\" is no job id", line.full_id);
    g_autofree char *job = log_job_id(id.number, id.index);
    if (id.is_array)
        note_array(jobs, &line, &id);
    else if (line.type == 'D' && !recent_jobs_find(jobs, job))
        note_unknown_removal(jobs, &line, &id);
    else
        return read_job(jobs, &line, &id, entry, error);
    return TRUE;
}

static char *local_cluster(const Config *config)
{
    g_autoptr(PbsConf) conf = pbs_conf_load(config, NULL);
    return conf ? g_strdup(conf->cluster) : NULL;
}

const AccountingFormat pbs_accounting = {
    .name = "pbs",
    .parse = parse,
    .local_cluster = local_cluster,
    RECENT_JOBS_PARSER,
};
