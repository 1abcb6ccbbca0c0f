/* Turns the entries that are seen in a spool into records, each once. Belongs to the watcher's thread. */
#pragma once

#include "scheduler/spool.h"

typedef struct SpoolArchive SpoolArchive;

SpoolArchive *spool_archive_new(const SchedulerSettings *settings, const SpoolLayout *layout,
                                const SpoolOptions *options);

/* Tries once more to hand over what it holds. */
void spool_archive_free(SpoolArchive *archive);

/* The path is there. If `doubt` is set, it may not be the entry of that name that was archived. */
void spool_archive_notice(SpoolArchive *archive, const char *path, gboolean doubt);

/* Between these two, every entry in the spool is noticed. Those that were not are forgotten. */
void spool_archive_begin_scan(SpoolArchive *archive);
void spool_archive_end_scan(SpoolArchive *archive);

/* Reads some of the entries that wait, from the spool with that descriptor, and hands them over. Returns how
 * long it has nothing to do: 0 if there is more, G_MAXINT64 if nothing waits. */
gint64 spool_archive_work(SpoolArchive *archive, int spool);

/* Makes every entry that waits due now. */
void spool_archive_hurry(SpoolArchive *archive);
