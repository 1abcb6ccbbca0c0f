/* A job's files, mounts and failed calls. */
#pragma once

#include "record/job.h"
#include "store/sqlite/table.h"

/* Takes a FileRecord or a FailedCallRecord. Returns whether the job may now have too many. */
gboolean files_put(Database *database, gint64 stay, const Record *record);

/* Holds the job to the limits in record/storage.h. */
void files_trim(Database *database, gint64 job);

void files_load(Database *database, gint64 id, Job *job);
