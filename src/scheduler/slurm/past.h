/* Joins sacct's rows, each job's followed by its steps', into the attempts that have ended. */
#pragma once

#include "scheduler/slurm/accounting.h"

typedef struct {
    JobStateRecord *state; /* lacks only its time */
    gint64 cpu_us;
    gint64 peak_memory_bytes; /* of its largest task */
    gboolean again;           /* it came before, and this state corrects that one */
} PastJob;

/* It may change the state. */
typedef void PastJobReader(void *data, const PastJob *job);

typedef struct SlurmPast SlurmPast;

SlurmPast *slurm_past_new(PastJobReader *reader, void *data);
void slurm_past_free(SlurmPast *past);

typedef enum {
    PAST_ROW_TAKEN,
    PAST_ROW_UNFINISHED, /* a job that is left out, because it had not ended */
    PAST_ROW_BAD,        /* with ERROR_INVALID */
} PastRow;

/* `fields` has every SacctColumn. */
PastRow slurm_past_add(SlurmPast *past, const char *cluster, StateSource source, char *const *fields,
                       GError **error);

/* Says that no more steps of the latest job will come. */
void slurm_past_flush(SlurmPast *past);
