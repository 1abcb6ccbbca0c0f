#include "scheduler/slurm/queue.h"

#include <string.h>

#include "base/list.h"
#include "scheduler/slurm/fields.h"
#include "scheduler/slurm/pattern.h"

enum {
    ID,
    ARRAY_ID,
    ARRAY_TASK,
    HET_ID,
    HET_OFFSET,
    RESTARTS,
    IS_BATCH,
    UID,
    USER,
    NAME,
    ACCOUNT,
    PARTITION,
    QOS,
    STATE,
    REASON,
    EXIT_STATUS,
    SUBMITTED,
    STARTED,
    ENDED,
    TIME_LIMIT,
    NODES,
    BATCH_HOST,
    RESOURCES,
    TASKS,
    PER_JOB,
    PER_NODE,
    PER_TASK,
    PER_SOCKET,
    COMMAND,
    DIRECTORY,
    STDOUT,
    STDERR,
    COLUMN_COUNT,
};

/* Every release from 20.11 to 26.05 has these. */
static const char *const columns[COLUMN_COUNT] = {
    [ID] = "JobId",
    [ARRAY_ID] = "ArrayJobId",
    [ARRAY_TASK] = "ArrayTaskId",
    [HET_ID] = "HetJobId",
    [HET_OFFSET] = "HetJobOffset",
    [RESTARTS] = "RestartCnt",
    [IS_BATCH] = "BatchFlag",
    [UID] = "UserId",
    [USER] = "UserName",
    [NAME] = "Name",
    [ACCOUNT] = "Account",
    [PARTITION] = "Partition",
    [QOS] = "QOS",
    [STATE] = "State",
    [REASON] = "Reason",
    [EXIT_STATUS] = "exit_code",
    [SUBMITTED] = "SubmitTime",
    [STARTED] = "StartTime",
    [ENDED] = "EndTime",
    [TIME_LIMIT] = "TimeLimit",
    [NODES] = "NodeList",
    [BATCH_HOST] = "BatchHost",
    [RESOURCES] = "tres-alloc",
    [TASKS] = "NumTasks",
    [PER_JOB] = "tres-per-job",
    [PER_NODE] = "tres-per-node",
    [PER_TASK] = "tres-per-task",
    [PER_SOCKET] = "tres-per-socket",
    [COMMAND] = "Command",
    [DIRECTORY] = "WorkDir",
    [STDOUT] = "StdOut",
    [STDERR] = "StdErr",
};

gboolean slurm_queue_is_completing(const JobStateRecord *job)
{
    return g_strcmp0(job->scheduler_state, "COMPLETING") == 0 ||
           g_strcmp0(job->scheduler_state, "STAGE_OUT") == 0;
}

static char *name_of(char *const *fields)
{
    if (slurm_count(fields[ARRAY_TASK]) != UNKNOWN)
        return g_strdup_printf("%s_%s", fields[ARRAY_ID], fields[ARRAY_TASK]);
    if (g_ascii_isdigit(*fields[ARRAY_TASK]))
        return g_strdup_printf("%s_[%s]", fields[ARRAY_ID], fields[ARRAY_TASK]);
    if (slurm_count(fields[HET_ID]) > 0)
        return g_strdup_printf("%s+%s", fields[HET_ID], fields[HET_OFFSET]);
    return g_strdup(fields[ID]);
}

/* For sites that leave GPUs out of AccountingStorageTRES. */
static gint64 gpus_requested(const JobStateRecord *job, char *const *fields)
{
    gint64 per_job = slurm_requested_gpus(fields[PER_JOB]), per_node = slurm_requested_gpus(fields[PER_NODE]),
           per_task = slurm_requested_gpus(fields[PER_TASK]), total;
    if (per_job > 0)
        return per_job;
    if (per_node == 0 && per_task == 0)
        return slurm_requested_gpus(fields[PER_SOCKET]) > 0 ? UNKNOWN : 0;
    gint64 times = per_node > 0 ? job->node_count : slurm_count(fields[TASKS]);
    return times <= 0 || __builtin_mul_overflow(per_node > 0 ? per_node : per_task, times, &total) ? UNKNOWN
                                                                                                   : total;
}

/* Slurm has joined the arguments with blanks. They are split again so that redaction can tell them apart. */
static GBytes *command_of(const char *text)
{
    g_autofree char *line = slurm_user_text(text);
    return line ? list_new(g_strdelimit(line, " ", '\0'), strlen(text)) : NULL;
}

/* With no name given, later releases print nothing, and earlier ones a guess that is wrong for an array. */
static char *output_path(const JobStateRecord *job, char *const *fields, int column, const char *fallback)
{
    g_autofree char *pattern = slurm_user_text(fields[column]);
    g_autofree char *guess = g_strdup_printf("%s/slurm-%s.out", fields[DIRECTORY], fields[ID]);
    g_autofree char *host = job->started_us == UNKNOWN ? NULL : slurm_text(fields[BATCH_HOST]);
    if (pattern && !g_str_equal(pattern, guess))
        return slurm_pattern_resolve(pattern, job, host);
    if (fallback)
        return g_strdup(fallback);
    gboolean in_array = job->alias && strchr(job->alias, '_');
    return slurm_pattern_resolve(in_array ? "slurm-%A_%a.out" : "slurm-%j.out", job, host);
}

static void set_progress(JobStateRecord *job, char *const *fields)
{
    /* In the queue, REQUEUED describes the attempt that waits, not the one that ended. */
    const char *state = g_str_equal(fields[STATE], "REQUEUED") ? "PENDING" : fields[STATE];
    gboolean shrinking = g_str_equal(state, "COMPLETING"); /* it lists only the nodes that are not done */
    SlurmProgress progress = {state, slurm_time_us(fields[STARTED]), slurm_time_us(fields[ENDED]),
                              shrinking ? "" : fields[NODES], fields[EXIT_STATUS]};
    slurm_set_progress(job, &progress);
}

static JobStateRecord *parse_row(char *const *fields)
{
    if (slurm_count(fields[UID]) == UNKNOWN || slurm_time_us(fields[SUBMITTED]) == UNKNOWN)
        return NULL;
    JobStateRecord *job = slurm_job_new(fields[ID], STATE_FROM_QUEUE);
    if (!job)
        return NULL;
    g_autofree char *name = name_of(fields);
    slurm_set_alias(job, name);
    slurm_set_owner(job, fields[UID], fields[USER]);
    job->attempt = MAX(slurm_count(fields[RESTARTS]), 0);
    job->requeued = FALSE;
    job->name = slurm_user_text(fields[NAME]);
    job->account = slurm_user_text(fields[ACCOUNT]);
    job->partition = slurm_user_text(fields[PARTITION]);
    job->qos = slurm_user_text(fields[QOS]);
    job->reason = slurm_text(fields[REASON]);
    job->submitted_us = slurm_time_us(fields[SUBMITTED]);
    job->time_limit_us = slurm_time_limit_us(fields[TIME_LIMIT]);
    job->command = command_of(fields[COMMAND]);
    job->directory = slurm_user_text(fields[DIRECTORY]);
    slurm_set_resources(job, fields[RESOURCES]);
    set_progress(job, fields);
    if (job->gpus == UNKNOWN)
        job->gpus = gpus_requested(job, fields);

    if (slurm_count(fields[IS_BATCH]) <= 0) {
        g_clear_pointer(&job->submission_job, g_free);
    } else if (slurm_count(fields[HET_OFFSET]) <= 0) { /* only the first component runs the script */
        job->stdout_path = output_path(job, fields, STDOUT, NULL);
        job->stderr_path = output_path(job, fields, STDERR, job->stdout_path);
    }
    return job;
}

/* The format goes in the environment, where other users cannot read the delimiter while squeue runs. */
gboolean slurm_queue_ask(const SlurmClient *client, SlurmJobReader reader, void *data, GError **error)
{
    g_auto(SlurmTable) table;
    slurm_table_init(&table, COLUMN_COUNT, parse_row, reader, data);
    g_autoptr(GString) format = g_string_new("SQUEUE_FORMAT2=");
    for (int i = 0; i < COLUMN_COUNT; i++)
        g_string_append_printf(format, "%s%s:0%s", i > 0 ? "," : "", columns[i], table.delimiter);
    const char *arguments[] = {"squeue",     "--all",       "--local", "--states=all",
                               "--noheader", "--noconvert", NULL};
    return slurm_table_run(&table, client, arguments, format->str, error);
}
