/* When a script in sarchive's tree was submitted. The store binds a script to a job by that time, so it
 * decides who may read it. The files say it only by their own times, which a copy may have lost. */
#pragma once

#include "import/import.h"

/* What is known of the folder that was looked at last. Starts zeroed. */
typedef struct {
    char *path;
    gint64 since_us, until_us; /* the span that its name gives; all time if it has no such name */
    gboolean is_day, is_month;
    gboolean looks_copied; /* its files were written faster than jobs come */
} ArchiveFolder;

void archive_folder_look(ArchiveFolder *folder, const ImportFile *file);
void archive_folder_clear(ArchiveFolder *folder);

/* The file's time if that is believed, and else the start of the folder's period, if it has one. */
gint64 archive_likely_time(const ArchiveFolder *folder, gint64 modified_us);

typedef enum {
    DATED_BY_JOB,   /* the store has its job */
    DATED_NOT,      /* it must wait for its job: a copy's time would give it to whoever had the id then */
    DATED_NEEDLESS, /* the store has all that it says, or it is the stub of a heterogeneous job's part */
} Dating;

/* Gives the submission, which has the file's time, the one to store it under. */
gboolean archive_date(Store *store, const ArchiveFolder *folder, SubmissionRecord *submission, Dating *dating,
                      GError **error);
