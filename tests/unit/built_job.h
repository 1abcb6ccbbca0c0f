/* Jobs built in memory, and their findings of waste. */
#pragma once

#include "base/clock.h"
#include "base/units.h"
#include "insight/finding.h"

#define BUILT_START_US (20000 * DAY_US)
#define BUILT_RUN_US (10 * HOUR_US)

/* It completed under Slurm after BUILT_RUN_US, and no node has reported yet. */
Job *built_job(gint64 nodes, gint64 cpus);

/* A record of the stay on "nodeN", which is added to `batch`. Add them in the order that job.h gives. */
void *built_record(RecordBatch *batch, RecordKind kind, int node);

/* Its totals, and a hundred samples in which it keeps that many CPUs busy. */
NodeTotalsRecord *built_node(Job *job, int node, double busy_cpus);

/* Adds to a counter of the job on its first node, evenly from one sample to a later one. */
void built_phase(Job *job, Metric metric, guint from, guint to, double cpus);

void built_gap(Job *job, const char *cause);
void built_script(Job *job, const char *script);

/* Fails unless the job's findings of waste and of directives have these codes, between spaces. The findings
 * last until the next call. NULL stands for the default thresholds. */
Finding **built_expect(const Job *job, const Thresholds *thresholds, const char *codes);
