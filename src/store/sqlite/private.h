/* What the files of the SQLite store share. A `job` that is a number is a row of the table jobs. */
#pragma once

#include "base/log.h"
#include "store/sqlite/blobs.h"
#include "store/sqlite/lists.h"
#include "store/sqlite/table.h"
#include "store/tally.h"
#include "store/type.h"

typedef struct {
    LogFault ignored;
    LogFault keyless;
} Strays;

/* apply.c. Says how many of a batch's records found no place. */
void apply_log_strays(Strays *strays, guint ignored, guint keyless, const char *store);

struct Store {
    const StoreType *type;
    Database *database;
    StoreAccess access;
    Strays strays;
    LogFault unassessable;
    gint64 assessed_job; /* while an assessor is at work, to which every selector leads; else UNKNOWN */
    gint64 fingerprint;  /* the assessments from the next row on have been checked for this one */
    gint64 stale_below;
    gboolean busy; /* it has had a batch of a size that only a server's journal gives */
};

/* open.c. Starts a transaction, for database_end. It fails if another release has changed the format. */
void store_begin(Store *store, StoreAccess access);

/* An empty store in memory, in which store/clickhouse works on a few jobs at a time. It has no roll-ups: each
 * job that job_shares lists is summed from its records. */
Store *sqlite_open_scratch(void);

/* A stretch of the order of lists, with both its ends. A scratch store that has one lists nothing outside it.
 */
struct JobRange {
    JobCursor first; /* may be no place */
    JobCursor last;
    gint64 taken; /* counts the jobs that were listed */
};

/* report.c. These add to a tally, for a scratch store: the jobs that job_shares lists, or else the links. */
void report_count_records(Store *store, const Viewer *viewer, const ReportQuestion *question, Tally *tally,
                          gboolean links);

/* erase.c. The first steps of store_erase, which leave the bytes in the file. */
gboolean erase_rows(Store *store, const ErasedUser *user, Upkeep *upkeep, GError **error);

/* Spends more memory and a longer log from the first very large batch on. */
void store_prepare_for(Store *store, const RecordBatch *batch);

/* submissions.c. The first returns whether its key is new. */
gboolean submissions_put(Database *database, Blobs *blobs, const SubmissionRecord *submission);
SubmissionRecord *submissions_get(Database *database, Blobs *blobs, gint64 id);

/* jobs.c. Works out the jobs of one raw id again. Adds each job that gained a stay to `grown`, and each
 * whose part in the reports may have changed to `changed`. Returns whether one of the id's submissions has
 * another owner now. */
gboolean jobs_rebind(Database *database, const char *cluster, const char *job, GArray *grown,
                     GArray *changed);

/* For a job whose list of nodes has changed. Either may be NULL. */
void jobs_update_nodes(Database *database, gint64 job, GBytes *before, GBytes *after);

/* details.c */
gboolean environments_put(Database *database, Blobs *blobs, gint64 stay, const EnvironmentRecord *record);
void environments_load(Database *database, Blobs *blobs, gint64 job, RecordBatch *batch);
void environments_of_stay(Database *database, Blobs *blobs, gint64 stay, RecordBatch *batch);
void error_outputs_load(Database *database, gint64 job, RecordBatch *batch);
gint64 processes_count(Database *database, gint64 job);
void details_trim(Database *database, gint64 job);

/* gaps.c */
void gaps_put(Database *database, const GapRecord *gap);
void gaps_put_of_stay(Database *database, gint64 stay, const char *cause, const char *detail);
void gaps_load(Database *database, const Viewer *viewer, gint64 job, RecordBatch *batch);

/* links.c */
void links_put(Database *database, const LinkRecord *link);

/* For a job that has its uses. */
void links_load(Database *database, const Viewer *viewer, gint64 id, Job *job);

/* The list of the compilers that made those build ids, as store/report.h has it. */
GBytes *links_compilers(Database *database, const Viewer *viewer, GBytes *build_ids);

/* use_test.c. A job passes if the labeller gives one of its programs a label. */
typedef struct UseTest UseTest;
UseTest *use_test_new(Database *database, const Viewer *viewer, const Labeller *labeller);
void use_test_free(UseTest *test);
gboolean use_test_passes(UseTest *test, gint64 job);

/* find.c and find_one.c. They give only jobs that the viewer may see. */
void find_prepare(Database *database);
GArray *find_jobs(Database *database, const Viewer *viewer, const JobFilter *filter);

/* Offers the jobs to `take`, the latest first, until it has returned TRUE as often as the limit allows. */
void find_each(Database *database, const Viewer *viewer, const JobFilter *filter,
               gboolean (*take)(void *context, gint64 job), void *context);

/* UNKNOWN, and the database has failed, if there is none. */
gint64 find_job(Store *store, const Viewer *viewer, const JobSelector *selector);

/* load.c. For a job that find.c has chosen. */
Job *load_job(Database *database, const Viewer *viewer, gint64 id, JobParts parts);
Job *load_summary(Database *database, gint64 id);

/* With its state, executables, uses and packages alone. */
Job *load_programs(Database *database, gint64 id);

/* The same with no list but the topic's, which spares unpacking the others. */
Job *load_topic(Database *database, gint64 id, Topic topic);
