/* Answers a report: whole months from their sums if those will do, other whole days from roll-ups, the days
 * at its edges from each job's shares, and running jobs from their records. */
#include "base/clock.h"
#include "base/list.h"
#include "store/binding.h"
#include "store/sqlite/months.h"
#include "store/sqlite/visible.h"

/* Every query here takes the same parameters, and uses those that it needs. */
#define SINCE "?7"
#define UNTIL "?8"
#define FIRST_DAY "?9" /* of the whole days that are being counted */
#define END_DAY "?10"  /* the first after them */
#define WANTED                                                                                               \
    "(?2 IS NULL OR cluster = ?2) AND (?3 IS NULL OR uid = ?3) AND (?4 IS NULL OR user = ?4)"                \
    " AND (?5 IS NULL OR account = ?5) AND (?6 IS NULL OR \"partition\" = ?6)"
#define IN_SPAN "time_us >= " SINCE " AND time_us < " UNTIL

#define WHOLE_DAYS                                                                                           \
    "SELECT " COHORT_COLUMNS ", last_us, jobs, members, shares, nodes FROM rollups"                          \
    " WHERE day >= " FIRST_DAY " AND day < " END_DAY
#define WHOLE_MONTHS "first_day >= " FIRST_DAY " AND first_day < " END_DAY
#define CLOSED_MONTHS                                                                                        \
    "SELECT " COHORT_COLUMNS                                                                                 \
    ", sets FROM (SELECT *, NULL AS \"partition\", NULL AS size FROM months) WHERE " WHOLE_MONTHS
#define OPEN_MONTHS                                                                                          \
    "SELECT " COHORT_COLUMNS ", last_us, jobs, members, shares, nodes"                                       \
    " FROM open_months o CROSS JOIN " OF_OPEN_MONTH " AND " WHOLE_MONTHS
#define EDGE_DAYS                                                                                            \
    "SELECT " COHORT_COLUMNS ", time_us, 1, members, f.shares, nodes"                                        \
    " FROM rollups r CROSS JOIN job_shares f ON f.rollup = r.id"                                             \
    " WHERE day IN (" FIRST_DAY " - 1, " END_DAY ") AND " IN_SPAN
#define RUNNING_JOBS "SELECT j.id FROM job_shares f CROSS JOIN jobs j ON j.id = f.job WHERE f.rollup IS NULL"

/* A link has the account, partition and size of its builder's job, if one made it. */
#define LINKS                                                                                                \
    "SELECT * FROM (SELECT l.cluster, l.uid, coalesce(l.user, j.user) AS user,"                              \
    " coalesce(j.account, job_account) AS account, coalesce(j.\"partition\", job_partition) AS "             \
    "\"partition\","                                                                                         \
    " coalesce(j.cpus, job_cpus), l.time_us, l.compiler, j.node_count FROM links l"                          \
    " LEFT JOIN stays s USING (job, cluster, first_seen_us, node)"                                           \
    " LEFT JOIN jobs j ON j.id = s.bound_to AND j.uid = l.uid) WHERE " IN_SPAN

typedef struct {
    Database *database;
    const Viewer *viewer;
    const ReportQuestion *question;
    gint64 since_us;
    gint64 until_us;
    Tally *tally;
    Counter *counter;
    gint64 first_day;
    gint64 end_day;
} Reporting;

static sqlite3_stmt *start(const Reporting *work, const char *select, VisibleKind kind)
{
    const Cohort *only = &work->question->only;
    g_autofree char *visible = visible_condition(work->viewer, kind);
    g_autofree char *sql = g_strdup_printf("%s AND %s AND " WANTED, select, visible);
    return database_query(work->database, sql,
                          VALUES(NUMBER(work->viewer->uid), TEXT(only->cluster), NUMBER(only->uid),
                                 TEXT(only->user), TEXT(only->account), TEXT(only->partition),
                                 NUMBER(work->since_us), NUMBER(work->until_us), NUMBER(work->first_day),
                                 NUMBER(work->end_day)));
}

static void count_finished(const Reporting *work, const char *select)
{
    g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(Member));
    g_autoptr(GArray) shares = g_array_new(FALSE, FALSE, sizeof(Share));
    sqlite3_stmt *query = start(work, select, VISIBLE_JOBS);
    while (database_next(work->database, query)) {
        Cohort cohort = cohort_read(query);
        cohort.nodes = column_number(query, 10);
        members_read(work->database, query, 8, members);
        shares_reset(shares, members->len);
        shares_read(work->database, query, 9, shares);
        tally_begin(work->tally, &cohort, time_bounded(column_number(query, 6)), column_number(query, 7), 0);
        for (guint i = 0; i < members->len; i++) {
            const Member *member = &g_array_index(members, Member, i);
            tally_share(work->tally, counter_label_member(work->counter, &cohort, member),
                        g_array_index(shares, Share, i));
        }
    }
}

static Reporting within(Reporting work, gint64 first_day, gint64 end_day)
{
    work.first_day = first_day;
    work.end_day = end_day;
    return work;
}

static void count_whole_days(const Reporting *work)
{
    Reporting months = within(*work, month_end(work->first_day - 1), month_start(work->end_day));
    if (months.first_day >= months.end_day || !months_can_answer(work->question)) {
        count_finished(work, WHOLE_DAYS);
        return;
    }
    Reporting before = within(*work, work->first_day, months.first_day);
    Reporting after = within(*work, months.end_day, work->end_day);
    months_count(work->database, start(&months, CLOSED_MONTHS, VISIBLE_JOBS), work->counter, work->tally);
    count_finished(&months, OPEN_MONTHS);
    count_finished(&before, WHOLE_DAYS);
    count_finished(&after, WHOLE_DAYS);
}

static void count_job(const Reporting *work, const Job *job)
{
    g_auto(JobShares) shares = job_shares(job);
    if (shares.time_us < work->since_us || shares.time_us >= work->until_us)
        return;
    tally_begin(work->tally, &shares.cohort, shares.time_us, 1, 0);
    for (guint i = 0; i < shares.programs->len; i++) {
        g_autoptr(GPtrArray) labels =
            counter_label_program(work->counter, &shares.cohort, shares.programs->pdata[i]);
        tally_share(work->tally, labels, g_array_index(shares.shares, Share, i));
    }
}

static void count_running(const Reporting *work)
{
    sqlite3_stmt *query = start(work, RUNNING_JOBS, VISIBLE_JOBS);
    while (database_next(work->database, query)) {
        g_autoptr(Job) job =
            load_topic(work->database, column_number(query, 0), work->question->labeller->topic);
        if (!work->database->error)
            count_job(work, job);
    }
}

static void count_links(const Reporting *work)
{
    sqlite3_stmt *query = start(work, LINKS, VISIBLE_LINKS);
    while (database_next(work->database, query)) {
        Cohort cohort = cohort_read(query);
        cohort.size = size_class(cohort.size);
        cohort.nodes = size_class(column_number(query, 8));
        const char *compiler = column_text(query, 7);
        g_autoptr(GBytes) items = list_from_strv((const char *const[]){compiler ? compiler : "", NULL});
        Use use = {.items = items};
        if (work->question->labeller->by_owner)
            use = (Use){.user = cohort.user, .account = cohort.account, .items = items};
        g_autoptr(GPtrArray) labels = tally_label(work->tally, &use);
        tally_begin(work->tally, &cohort, time_bounded(column_number(query, 6)), 0, 1);
        tally_share(work->tally, labels, (Share){UNKNOWN, UNKNOWN});
    }
}

static Reporting reporting_new(Store *store, const Viewer *viewer, const ReportQuestion *question,
                               Tally *tally, Counter *counter)
{
    gint64 until_us = question->until_us == UNKNOWN ? G_MAXINT64 : question->until_us;
    Reporting work = {store->database, viewer, question, time_bounded(question->since_us),
                      until_us,        tally,  counter};
    return within(work, day_of(work.since_us - 1) + 1, day_of(until_us));
}

void report_count_records(Store *store, const Viewer *viewer, const ReportQuestion *question, Tally *tally,
                          gboolean links)
{
    g_autoptr(Counter) counter = counter_new(store->database, viewer, question->labeller, tally);
    Reporting work = reporting_new(store, viewer, question, tally, counter);
    (links ? count_links : count_running)(&work);
}

Report *sqlite_report(Store *store, const Viewer *viewer, const ReportQuestion *question, GError **error)
{
    g_autoptr(Tally) tally = tally_new(question);
    g_autoptr(Counter) counter = counter_new(store->database, viewer, question->labeller, tally);
    Reporting work = reporting_new(store, viewer, question, tally, counter);

    store_begin(store, STORE_READ);
    count_whole_days(&work);
    count_finished(&work, EDGE_DAYS);
    count_running(&work);
    if (question->labeller->topic == TOPIC_COMPILERS)
        count_links(&work);
    return database_end(store->database, error) ? tally_finish(tally) : NULL;
}
