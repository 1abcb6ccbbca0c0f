/* The attempts that ended in a span of time, from one call of sacct. */
#pragma once

#include "scheduler/slurm/table.h"

/* `until_us` must have passed. After a failure, the jobs that `reader` got are true, but they are not all. */
gboolean slurm_accounting_ask(const SlurmClient *client, gint64 since_us, gint64 until_us,
                              SlurmJobReader reader, void *data, GError **error);

typedef enum {
    SACCT_ID,
    SACCT_ALIAS,
    SACCT_UID,
    SACCT_USER,
    SACCT_NAME,
    SACCT_ACCOUNT,
    SACCT_PARTITION,
    SACCT_QOS,
    SACCT_STATE,
    SACCT_EXIT_STATUS,
    SACCT_SUBMITTED,
    SACCT_STARTED,
    SACCT_ENDED,
    SACCT_TIME_LIMIT,
    SACCT_NODES,
    SACCT_REQUESTED,
    SACCT_GRANTED,
    SACCT_DIRECTORY,
    SACCT_CPU_TIME, /* this and the next come from steps */
    SACCT_PEAK_MEMORY,
    SACCT_COLUMN_COUNT,
} SacctColumn;

extern const char *const sacct_column_names[SACCT_COLUMN_COUNT];

/* A SlurmRowParser for the columns before SACCT_CPU_TIME. */
JobStateRecord *slurm_accounting_parse(char *const *fields);

/* sacct does not say whether a job went on after it was preempted or lost a node. It did if a later attempt
 * with its id follows. */
gboolean slurm_accounting_may_go_on(const JobStateRecord *job);
gboolean slurm_accounting_follows(const JobStateRecord *job, const JobStateRecord *earlier);

/* Runs sacct for as many of the columns as the table has, with steps if any of those needs them. A NULL
 * `cluster` is the local one. */
gboolean slurm_accounting_run(SlurmTable *table, const SlurmClient *client, const char *cluster,
                              gint64 since_us, gint64 until_us, GError **error);
