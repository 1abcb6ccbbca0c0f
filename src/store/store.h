/* Where records end up. The store binds them to jobs, and answers whole questions for a viewer.
 * A Store belongs to one thread; several processes may have the same one open. */
#pragma once

#include "record/job.h"
#include "store/report.h"
#include "store/viewer.h"

typedef struct Store Store;

typedef enum {
    STORE_READ,   /* it must exist */
    STORE_WRITE,  /* creates or migrates it */
    STORE_CHANGE, /* migrates it, but it must exist */
} StoreAccess;

/* The directory's own, or the one that store/location.h has put in its place.
 * A store from a newer release, or a file that is no store, is refused untouched. */
Store *store_open(const char *data_directory, StoreAccess access, GError **error);
void store_close(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)

/* Applies all of the batch, durably, or none of it. ERROR_INVALID means that it never will. */
gboolean store_apply(Store *store, const RecordBatch *batch, GError **error);

/* From now on, a call that is still at work at that time of the monotonic clock fails with ERROR_TIMEOUT.
 * UNKNOWN means never. */
void store_set_deadline(Store *store, gint64 deadline_us);

/* From `least` up to, but not including, `beyond`. A count that is unknown is taken as 0. */
typedef struct {
    gint64 least;
    gint64 beyond;
} CountRange;

/* NULL, UNKNOWN, and a `states` or `beyond` of 0 match everything. */
typedef struct {
    const char *cluster;
    const char *job; /* a raw id or alias; an array's or heterogeneous job's id matches all its parts */
    const char *user;
    gint64 uid;
    const char *account;
    const char *partition;
    const char *name; /* with * and ? */
    const char *node;
    gint64 since_us; /* jobs that were queued or running at some time in this span */
    gint64 until_us;
    gint64 ended_before_us;
    CountRange cpus;
    CountRange nodes;
    guint states;          /* 1 << JobState for each one wanted */
    gboolean all_attempts; /* else only each job's latest */
    gint64 limit;
    gint64 findings; /* 1 << code for each of which a job must have one; 0 matches everything */
    const Labeller *used[TOPIC_COUNT]; /* in any order; each must give one of the job's programs a label */
} JobFilter;

#define JOB_FILTER_INIT                                                                                      \
    {                                                                                                        \
        .uid = UNKNOWN, .since_us = UNKNOWN, .until_us = UNKNOWN, .ended_before_us = UNKNOWN,                \
        .limit = UNKNOWN                                                                                     \
    }

/* Returns Jobs without parts, the latest submitted first. */
GPtrArray *store_list_jobs(Store *store, const Viewer *viewer, const JobFilter *filter, GError **error);

/* Hands the same jobs, with their parts, to `visit` one at a time, until it fails. It must not use the store.
 */
typedef gboolean JobVisitor(void *context, const Job *job, GError **error);
gboolean store_visit_jobs(Store *store, const Viewer *viewer, const JobFilter *filter, JobParts parts,
                          JobVisitor *visit, void *context, GError **error);

typedef struct {
    const char *cluster; /* NULL for any; an error if that leaves a choice */
    const char *job;     /* a raw id, an alias, or "last" for the viewer's own latest job */
    gint64 attempt;      /* UNKNOWN for the latest */
} JobSelector;

/* Of jobs that had the same id, takes the latest that the viewer may see. Fails with ERROR_NOT_FOUND. */
Job *store_load_job(Store *store, const Viewer *viewer, const JobSelector *selector, JobParts parts,
                    GError **error);

/* The LinkRecords with that build id or that watermark, either of which may be NULL. The latest first. Only
 * its builder and administrators see one. */
RecordBatch *store_find_links(Store *store, const Viewer *viewer, const char *build_id, const char *watermark,
                              GError **error);

/* Over the jobs and links that the viewer may see. */
Report *store_report(Store *store, const Viewer *viewer, const ReportQuestion *question, GError **error);

typedef struct {
    gint64 number; /* from 1 */
    GBytes *text;  /* without its end */
} ScriptLine;

typedef struct {
    Job *job;      /* without parts */
    GArray *lines; /* ScriptLine */
} ScriptMatch;

void script_match_free(void *pointer);
