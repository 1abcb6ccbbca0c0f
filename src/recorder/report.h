/* Turns the state of a stay into samples and totals. */
#pragma once

#include "recorder/stay.h"

/* Reads the cgroups of the job and its steps. For a sample, a sweep must follow. */
void report_read_cgroups(Stay *stay);

/* Clears the sums that the coming sweep fills. */
void report_prepare_sweep(Stay *stay);

/* Brings the totals up to date, and closes the steps that are over. `swept` says that the cgroups were read
 * and then all processes were swept. */
void report_settle(Stay *stay, gboolean swept);

void report_queue_samples(Stay *stay, gint64 time_us);

/* Of the tasks that have begun or ended since their last sample, or of all. */
void report_queue_task_samples(Stay *stay, gboolean all, gint64 time_us);

/* The processes that are due, ended or not. */
void report_queue_processes(Stay *stay, gint64 now_us);

/* Those of this run of the agent. */
gint64 report_oom_kills(const Stay *stay);

/* The node's totals, and the executables and software that have changed. */
void report_queue_totals(Stay *stay, gboolean final);
