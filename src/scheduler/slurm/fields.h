/* The values that squeue, sacct and the completion log share. What cannot be read is NULL or UNKNOWN. */
#pragma once

#include "record/record.h"

/* A record with no cluster or time yet, or NULL if `id` is no job id. */
JobStateRecord *slurm_job_new(const char *id, StateSource source);

/* Whether the attempt is neither waiting nor running. */
gboolean slurm_job_is_over(const JobStateRecord *job);

/* A copy, or NULL for nothing and for Slurm's words for nothing. */
char *slurm_text(const char *text);

/* The same for text of the user's own choosing, which may well be "None". */
char *slurm_user_text(const char *text);

gint64 slurm_count(const char *text);

/* From seconds since the epoch. */
gint64 slurm_time_us(const char *text);

/* From MINUTES, M:S, H:M:S or D-H:M:S. No limit is UNKNOWN. */
gint64 slurm_time_limit_us(const char *text);

/* From M:S, H:M:S or D-H:M:S, perhaps with a fraction. Slurm prints 0 where it measured nothing, so that is
 * UNKNOWN. */
gint64 slurm_cpu_time_us(const char *text);

void slurm_set_owner(JobStateRecord *job, const char *uid, const char *user);

/* From "12_3", "12+1" or "12_[4-9%2]"; a plain id is no alias. All parts share the first part's submission.
 */
void slurm_set_alias(JobStateRecord *job, const char *name);

/* From "cpu=4,mem=8G,node=1,gres/gpu=2". */
void slurm_set_resources(JobStateRecord *job, const char *tres);

/* The GPUs in a request such as "gres:gpu:a100:2,gres/fpga=1", or 0. */
gint64 slurm_requested_gpus(const char *request);

/* From CODE:SIGNAL, or a wait status. */
void slurm_set_exit_status(JobStateRecord *job, const char *text);

typedef struct {
    const char *state;
    gint64 started_us;
    gint64 ended_us;
    const char *nodes;
    const char *exit_status; /* CODE:SIGNAL, or a wait status */
} SlurmProgress;

/* Keeps those that are facts in that state. Slurm also fills them with plans and placeholders. */
void slurm_set_progress(JobStateRecord *job, const SlurmProgress *progress);
