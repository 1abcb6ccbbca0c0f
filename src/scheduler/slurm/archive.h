/* Turns the jobs that are seen in the spool into submission records, each once. Belongs to one thread. */
#pragma once

#include "scheduler/scheduler.h"

typedef struct SlurmArchive SlurmArchive;

/* A script whose environment is still not whole after `patience_us` is archived alone. */
SlurmArchive *slurm_archive_new(const SchedulerSettings *settings, const char *cluster, gint64 patience_us);

/* Tries once more to hand over what it holds. */
void slurm_archive_free(SlurmArchive *archive);

/* The job's directory is there. If `doubt` is set, it may not be the one of that name that was archived. */
void slurm_archive_notice(SlurmArchive *archive, guint32 job, gboolean doubt);

/* Between these two, every job in the spool is noticed. Those that were not are forgotten. */
void slurm_archive_begin_scan(SlurmArchive *archive);
void slurm_archive_end_scan(SlurmArchive *archive);

/* Reads some of the jobs that wait, from the spool with that descriptor, and hands them over. Returns how
 * long it has nothing to do: 0 if there is more, G_MAXINT64 if nothing waits. */
gint64 slurm_archive_work(SlurmArchive *archive, int spool);

/* Makes every job that waits due now. */
void slurm_archive_hurry(SlurmArchive *archive);
