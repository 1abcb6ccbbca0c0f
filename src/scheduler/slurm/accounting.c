#include "scheduler/slurm/accounting.h"

#include <string.h>

#include "base/clock.h"
#include "scheduler/slurm/fields.h"

/* Every release from 20.11 to 26.05 has these. */
#define FORMAT                                                                                               \
    "--format=JobIDRaw,JobID,UID,User,JobName,Account,Partition,QOS,State,ExitCode,Submit,Start,End,"        \
    "TimelimitRaw,NodeList,ReqTRES,AllocTRES,WorkDir"

enum {
    ID,
    ALIAS,
    UID,
    USER,
    NAME,
    ACCOUNT,
    PARTITION,
    QOS,
    STATE,
    EXIT_STATUS,
    SUBMITTED,
    STARTED,
    ENDED,
    TIME_LIMIT,
    NODES,
    REQUESTED,
    GRANTED,
    DIRECTORY,
    COLUMN_COUNT,
};

static JobStateRecord *parse_row(char *const *fields)
{
    JobStateRecord *job = slurm_job_new(fields[ID], STATE_FROM_ACCOUNTING);
    if (!job)
        return NULL;
    slurm_set_alias(job, fields[ALIAS]);
    slurm_set_owner(job, fields[UID], fields[USER]);
    job->name = slurm_user_text(fields[NAME]);
    job->account = slurm_user_text(fields[ACCOUNT]);
    job->partition = slurm_user_text(fields[PARTITION]);
    job->qos = slurm_user_text(fields[QOS]);
    job->submitted_us = slurm_time_us(fields[SUBMITTED]);
    job->time_limit_us = slurm_time_limit_us(fields[TIME_LIMIT]);
    job->directory = slurm_user_text(fields[DIRECTORY]);
    slurm_set_resources(job, *fields[GRANTED] ? fields[GRANTED] : fields[REQUESTED]);
    slurm_set_progress(job,
                       &(SlurmProgress){fields[STATE], slurm_time_us(fields[STARTED]),
                                        slurm_time_us(fields[ENDED]), fields[NODES], fields[EXIT_STATUS]});
    if (g_str_equal(job->scheduler_state, "REQUEUED"))
        job->requeued = TRUE;
    return job;
}

/* sacct does not say whether a job went on after it was preempted or lost a node. So such an attempt is held
 * back, to see if a later one follows. */
typedef struct {
    SlurmJobReader reader;
    void *data;
    GHashTable *interrupted; /* by job id */
} Relay;

static void relay_job(void *data, JobStateRecord *job)
{
    Relay *relay = data;
    JobStateRecord *earlier = g_hash_table_lookup(relay->interrupted, job->head.job);
    if (earlier) {
        if (earlier->uid == job->uid && earlier->submitted_us < job->submitted_us)
            earlier->requeued = TRUE;
        relay->reader(relay->data, earlier);
        g_hash_table_remove(relay->interrupted, job->head.job);
    }
    if (job->state == JOB_PREEMPTED || job->state == JOB_NODE_FAILURE)
        g_hash_table_insert(relay->interrupted, job->head.job, record_ref(job));
    else
        relay->reader(relay->data, job);
}

static void relay_held_job(G_GNUC_UNUSED gpointer id, gpointer job, gpointer data)
{
    ((Relay *)data)->reader(((Relay *)data)->data, job);
}

static char *time_option(const char *option, gint64 time_us)
{
    g_autofree char *time = clock_format(time_us, CLOCK_SECONDS);
    return g_strdup_printf("%s=%.*s", option, (int)strcspn(time, "Z"), time);
}

/* sacct takes its delimiter only as an argument, which others can read. So it is asked only for attempts that
 * had ended, with their names fixed, before that was chosen. */
gboolean slurm_accounting_ask(const SlurmClient *client, gint64 since_us, gint64 until_us,
                              SlurmJobReader reader, void *data, GError **error)
{
    g_autoptr(GHashTable) interrupted = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, record_unref);
    Relay relay = {reader, data, interrupted};
    g_auto(SlurmTable) table;
    slurm_table_init(&table, COLUMN_COUNT, parse_row, relay_job, &relay);
    g_autofree char *delimiter = g_strconcat("--delimiter=", table.delimiter, NULL);
    g_autofree char *since = time_option("--starttime", since_us);
    g_autofree char *until = time_option("--endtime", until_us);
    const char *format = FORMAT, *ended = "--state=BF,CA,CD,DL,F,NF,OOM,PR,RQ,TO";
    const char *arguments[] = {
        "sacct",      "--allusers", "--local", "--allocations", "--duplicates", "--noheader", "--noconvert",
        "--parsable", delimiter,    format,    ended,           since,          until,        NULL};
    if (!slurm_table_run(&table, client, arguments, NULL, error))
        return FALSE;
    g_hash_table_foreach(interrupted, relay_held_job, &relay);
    return TRUE;
}
