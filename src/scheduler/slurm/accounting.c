#include "scheduler/slurm/accounting.h"

#include <string.h>

#include "base/clock.h"
#include "scheduler/slurm/fields.h"

/* Every release from 20.11 to 26.05 has these. */
const char *const sacct_column_names[SACCT_COLUMN_COUNT] = {
    "JobIDRaw", "JobID",   "UID",       "User",    "JobName",  "Account", "Partition",
    "QOS",      "State",   "ExitCode",  "Submit",  "Start",    "End",     "TimelimitRaw",
    "NodeList", "ReqTRES", "AllocTRES", "WorkDir", "TotalCPU", "MaxRSS",
};

JobStateRecord *slurm_accounting_parse(char *const *fields)
{
    JobStateRecord *job = slurm_job_new(fields[SACCT_ID], STATE_FROM_ACCOUNTING);
    if (!job)
        return NULL;
    slurm_set_alias(job, fields[SACCT_ALIAS]);
    slurm_set_owner(job, fields[SACCT_UID], fields[SACCT_USER]);
    job->name = slurm_user_text(fields[SACCT_NAME]);
    job->account = slurm_user_text(fields[SACCT_ACCOUNT]);
    job->partition = slurm_user_text(fields[SACCT_PARTITION]);
    job->qos = slurm_user_text(fields[SACCT_QOS]);
    job->submitted_us = slurm_time_us(fields[SACCT_SUBMITTED]);
    job->time_limit_us = slurm_time_limit_us(fields[SACCT_TIME_LIMIT]);
    job->directory = slurm_user_text(fields[SACCT_DIRECTORY]);
    slurm_set_resources(job, *fields[SACCT_GRANTED] ? fields[SACCT_GRANTED] : fields[SACCT_REQUESTED]);
    slurm_set_progress(job, &(SlurmProgress){fields[SACCT_STATE], slurm_time_us(fields[SACCT_STARTED]),
                                             slurm_time_us(fields[SACCT_ENDED]), fields[SACCT_NODES],
                                             fields[SACCT_EXIT_STATUS]});
    if (g_str_equal(job->scheduler_state, "REQUEUED"))
        job->requeued = TRUE;
    return job;
}

gboolean slurm_accounting_may_go_on(const JobStateRecord *job)
{
    return job->state == JOB_PREEMPTED || job->state == JOB_NODE_FAILURE;
}

gboolean slurm_accounting_follows(const JobStateRecord *job, const JobStateRecord *earlier)
{
    return earlier->uid == job->uid && earlier->submitted_us < job->submitted_us;
}

/* An attempt that may have gone on is held back, to see if a later one follows. */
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
        if (slurm_accounting_follows(job, earlier))
            earlier->requeued = TRUE;
        relay->reader(relay->data, earlier);
        g_hash_table_remove(relay->interrupted, job->head.job);
    }
    if (slurm_accounting_may_go_on(job))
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

static char *format_option(guint columns)
{
    GString *option = g_string_new("--format");
    for (guint i = 0; i < columns; i++)
        g_string_append_printf(option, "%c%s", i ? ',' : '=', sacct_column_names[i]);
    return g_string_free(option, FALSE);
}

/* sacct takes its delimiter only as an argument, which others can read. So it is asked only for attempts that
 * had ended, with their names fixed, before that was chosen. */
gboolean slurm_accounting_run(SlurmTable *table, const SlurmClient *client, const char *cluster,
                              gint64 since_us, gint64 until_us, GError **error)
{
    g_autofree char *delimiter = g_strconcat("--delimiter=", table->delimiter, NULL);
    g_autofree char *since = time_option("--starttime", since_us);
    g_autofree char *until = time_option("--endtime", until_us);
    g_autofree char *format = format_option(table->columns);
    g_autofree char *place = cluster ? g_strconcat("--clusters=", cluster, NULL) : g_strdup("--local");
    const char *ended = "--state=BF,CA,CD,DL,F,NF,OOM,PR,RQ,TO";
    const char *jobs_only = table->columns > SACCT_CPU_TIME ? NULL : "--allocations";
    const char *arguments[] = {
        "sacct",   "--allusers", place, "--duplicates", "--noheader", "--noconvert", "--parsable",
        delimiter, format,       ended, since,          until,        jobs_only,     NULL};
    return slurm_table_run(table, client, arguments, NULL, error);
}

gboolean slurm_accounting_ask(const SlurmClient *client, gint64 since_us, gint64 until_us,
                              SlurmJobReader reader, void *data, GError **error)
{
    g_autoptr(GHashTable) interrupted = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, record_unref);
    Relay relay = {reader, data, interrupted};
    g_auto(SlurmTable) table;
    slurm_table_init(&table, SACCT_CPU_TIME, slurm_accounting_parse, relay_job, &relay);
    if (!slurm_accounting_run(&table, client, NULL, since_us, until_us, error))
        return FALSE;
    g_hash_table_foreach(interrupted, relay_held_job, &relay);
    return TRUE;
}
