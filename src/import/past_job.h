/* The records of a job that a scheduler's accounting tells of, made so that they yield to an agent's. */
#pragma once

#include "record/record.h"

/* For a state with an end. Gives it its time, and the uid of its user if it has none. A correction outranks
 * the state that it was made from. */
void past_job_add_state(JobStateRecord *state, gboolean is_correction, RecordBatch *records);

/* For such a state, if it started and either figure is known. The store counts them only where no agent
 * recorded that attempt. `tool` is where they are from. */
void past_job_add_usage(const JobStateRecord *state, gint64 cpu_us, gint64 peak_memory_bytes,
                        const char *tool, RecordBatch *records);
