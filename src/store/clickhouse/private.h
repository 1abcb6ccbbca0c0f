/* What the files of the ClickHouse store share. ClickHouse chooses jobs and adds up reports. The rules about
 * a job are applied by the SQLite store's code, to the records of a few ids at a time, in a scratch store. */
#pragma once

#include "store/clickhouse/format.h"
#include "store/clickhouse/workspace.h"

typedef struct {
    const StoreType *type;
    Client client;
    Workspace *workspace;
    StoreAccess access;
    gint64 checked_us; /* when the format was last seen to be right; UNKNOWN before that */
    Strays strays;

    /* The ids up to `stale_after` have been listed for this fingerprint, and `stale` has those that are left
     * of them. */
    gint64 fingerprint;
    char *stale_after; /* NULL once all have */
    GPtrArray *stale;
} House;

/* open.c. Each call of the interface starts with this, and ends with client_end. */
House *house_begin(Store *store);

/* ids.c. Arrays of ids own their texts. */
GPtrArray *ids_new(void);
void ids_sort_unique(GPtrArray *ids);

/* How many ids with those parts are loaded at once. */
guint ids_at_once(guint parts);

/* Hands over some of the ids at a time, and fewer if an answer is too large. Each call must load before it
 * does anything else. */
typedef void IdsVisitor(House *house, const GPtrArray *ids, void *context);
void ids_visit(House *house, const GPtrArray *ids, guint at_once, IdsVisitor *visit, void *context);

/* The next ids of the table's rows that pass the condition, in order. Moves `after` on, to NULL at the end.
 */
GPtrArray *ids_read_page(House *house, const char *table, const char *condition, char **after);

/* Both together, for all such rows. */
void ids_visit_where(House *house, const char *table, const char *condition, guint at_once, IdsVisitor *visit,
                     void *context);

/* Likewise the own ids of the links of about that time. Either end may be UNKNOWN. */
void links_visit(House *house, gint64 since_us, gint64 until_us, IdsVisitor *visit, void *context);

/* Whether the failure was an answer that was too large, which it then forgets. */
gboolean house_forgive_size(House *house);

/* Whether `ids` is one id that was too large to load. It logs that, so that upkeep can go on with the others.
 */
gboolean house_passes_over(House *house, const GPtrArray *ids, const char *work);

/* reconcile.c. Makes the ids' rows of `jobs` what their entries say. */
void jobs_reconcile(House *house, const GPtrArray *ids);

/* Likewise from what the scratch store holds, which must be PARTS_DERIVED or more of the ids. It is checked
 * afterwards, so it may be outdated, or a guess. */
void jobs_reconcile_loaded(House *house, const GPtrArray *ids);

/* After rows of `jobs` have changed, which outdates their days' roll-ups. */
void days_count_change(Client *client, GArray *days);

/* Leaves tombstones for the rows that pass the condition. */
void jobs_bury(House *house, const char *condition);

/* assess.c. Assesses the ended jobs of ids that have no entries but those that were sent, which it takes
 * over, and writes their rows. */
void jobs_assess_sent(House *house, Answer sent, const GPtrArray *ids, const Assessor *assessor);

/* conditions.c. Each appends conditions on `jobs` or a roll-up, after " AND ". */
void sql_require_visible(GString *sql, const Viewer *viewer);
void sql_require_cohort(GString *sql, const Cohort *only);

/* It lets through every job that passes the filter, and few others. `used` is left out. */
void sql_require_filter(GString *sql, const JobFilter *filter);

/* The column starts with the three texts, of which the last byte is ASCII. */
void sql_put_prefix(GString *sql, const char *column, const char *first, const char *second, const char *end);

/* The ids that may be meant by a name, or with `parts` those of the array or heterogeneous job that has it.
 */
void sql_put_named(GString *sql, const char *name, gboolean parts);

#define JOB_PARTITION "stage, queued_month, left_month, month"
#define IS_CHANGED "stage < 2 AND left_month < 999999 AND evidence != 0"
G_STATIC_ASSERT(STAGE_SETTLED == 2 && OPEN_MONTH == 999999);

/* For "@jobs FINAL": the rows that hold, among those that pass the condition on partitions and the one on
 * rows. */
char *sql_current_jobs(const char *partitions, const char *condition);

/* Names in the table `names`. The first leads to ids, and the others to the months in which such jobs were
 * queued. */
#define NAME_OF_ALIAS "alias:"
#define NAME_OF_CLUSTER "cluster:"
char *name_of_person(const char *kind, const char *text, gint64 number);

/* walk.c */
typedef struct {
    const Viewer *viewer;
    const JobFilter *filter;
    JobCursor *cursor; /* may be NULL */
    Needs needs;
    const char *text; /* if not NULL, only jobs whose script may hold it */

    /* Asks the scratch store, which lists one stretch of the jobs. Its filter has the limit that is left. */
    void (*ask)(Store *scratch, const JobFilter *filter, JobCursor *cursor, void *context, GError **error);
    void *context;
    const gboolean *done; /* if not NULL, it ends the walk */
} Walk;

#define LATEST_FIRST "queued_us DESC, length(job) DESC, job DESC, cluster"
void jobs_walk(House *house, const Walk *walk);

/* The months in which jobs were queued, up to that time, the latest first. `name` is from name_of_person, or
 * NULL. */
GArray *jobs_months(House *house, const char *name, gint64 until_us);

/* labels.c. Labels the programs in the columns of `jobs` and of roll-ups, and asks the labeller once for
 * each. */
typedef struct Labels Labels;
Labels *labels_new(House *house, const Viewer *viewer, const Labeller *labeller, Tally *tally);
void labels_free(Labels *labels);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Labels, labels_free)

/* The column with a topic's lists, or an empty text. */
const char *labels_column(Topic topic);

/* Takes the next program from both columns. The result is as from tally_label, and lasts until the next call.
 */
const GPtrArray *labels_next(Labels *labels, const Cohort *cohort, ByteReader *programs, ByteReader *lists);

/* rollups.c. Sums the days that have changed afresh. With `waits`, the old sums are gone when it returns. */
void rollups_refresh(House *house, Upkeep *upkeep, gboolean waits);

typedef enum {
    SUMS_SOFTWARE,
    SUMS_FINDINGS,
} Sums;

typedef struct {
    Sums sums;
    const Viewer *viewer;
    const ReportQuestion *question;
    Grouping by;
    const char *columns; /* that the jobs of a row agree in, beside the cohort and the period */
} SumsQuestion;

/* Each row has the cohort, as answer_cohort reads it, the latest time, the number of jobs, `columns`, and the
 * arrays of sums. It gives an answer for the days that have roll-ups and one for the others. */
void rollups_ask(House *house, const SumsQuestion *asked, Answer answers[2]);
Cohort answer_cohort(Answer *answer, Grouping by);

/* deletion.c. Deletes on every shard. With `waits`, no node that is up has the rows when it returns. */
void house_delete(House *house, const char *table, const char *condition, gboolean waits);

/* Both take partitions of `records`, each as "(PART, MONTH)". The first gives a condition. */
char *sql_partitions(const GPtrArray *partitions);
void house_drop_partitions(House *house, const GPtrArray *partitions);

/* passes.c */
void passes_forget_expired(House *house);

/* reclaim.c. Lets the caller stop the work. Returns whether it goes on. */
gboolean house_rest(House *house, const Upkeep *upkeep);

void upkeep_put_row(GString *rows, const char *name, gint64 value, gint64 version);

/* Notes the partitions of `records` that are to get tombstones: a set of "(PART, MONTH)". */
void reclaim_note(House *house, GHashTable *partitions);

/* Rids the tables of what tombstones bury. Unless it waits, some may be left for the next time. */
void reclaim_buried(House *house, const Upkeep *upkeep, gboolean waits);
