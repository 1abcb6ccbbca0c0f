/* The ids whose jobs a sink has yet to send, in a file that survives the machine. */
#pragma once

#include <glib.h>

typedef struct {
    char *cluster;
    char *job;
    gint64 since_us; /* the attempts that ended before this are not meant */
    gint64 noted_us; /* when there was last news of it */
} OwedJob;

typedef struct {
    char *path;
    GHashTable *set; /* of OwedJob; removing one frees it */
} OwedJobs;

/* A file that does not exist is an empty list. Clear the list after a failure too. */
gboolean owed_jobs_load(OwedJobs *owed, const char *path, GError **error);
gboolean owed_jobs_save(const OwedJobs *owed, GError **error);
void owed_jobs_clear(OwedJobs *owed);

/* Copies it, or widens the entry that the id has. */
void owed_jobs_add(OwedJobs *owed, const OwedJob *job);
