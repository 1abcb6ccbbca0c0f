/* A job's files, mounts and failed calls. */
#pragma once

#include "record/job.h"
#include "store/sqlite/table.h"

/* Takes a FileRecord or a FailedCallRecord. Returns whether the job may now have too many. */
gboolean files_put(Database *database, gint64 stay, const Record *record);

/* Holds the job to twice the limits in record/storage.h and store/keep_files.h. */
void files_trim(Database *database, gint64 job);

/* Gives no more than those limits, and adds a gap if that left some out. */
void files_load(Database *database, gint64 id, Job *job);
