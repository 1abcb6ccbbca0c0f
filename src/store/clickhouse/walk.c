/* Lists of jobs. ClickHouse names candidates in order, from rows that may be outdated, and the scratch store
 * decides from their records. */
#include <string.h>

#include "store/clickhouse/candidates.h"
#include "store/facts.h"

/* A match stands for the later jobs that share its submission, so a search must know the first of them. */
static void add_siblings(Walking *work, const Candidate *candidates, guint count, GPtrArray *ids)
{
    g_autoptr(GPtrArray) sources = candidates_ids(candidates, count, TRUE);
    g_autofree char *list = sql_texts(sources);
    g_auto(Answer) answer = client_ask(
        &work->house->client,
        "SELECT id FROM @jobs WHERE queued_month >= " NUMERAL
        " AND arrayExists(each -> each IN %s, lenders) AND %s ORDER BY " LATEST_FIRST " LIMIT %d BY lenders",
        month_of(candidates->place.queued_us), list, work->condition->str, SPARE);
    while (answer_next(&answer))
        g_ptr_array_add(ids, g_strdup(answer_text(&answer)));
    ids_sort_unique(ids);
}

static Needs needs_of(const Walk *walk)
{
    Needs needs = walk->needs;
    needs.job |= walk->filter->findings ? JOB_PART_FINDINGS : 0;
    for (Topic topic = 0; topic < TOPIC_COUNT; topic++) {
        const Labeller *labeller = walk->filter->used[topic];
        needs.parts |= labeller ? PART(PART_SOFTWARE) : 0;
        needs.compilers |= labeller && labeller->topic == TOPIC_COMPILERS;
    }
    return needs;
}

static void ask_about(Walking *work, JobRange *range)
{
    const Walk *walk = work->walk;
    Workspace *workspace = work->house->workspace;
    g_auto(JobCursor) cursor = cursor_copy(&range->first);
    workspace->database->range = range;
    walk->ask(workspace->store, &work->filter, walk->cursor ? &cursor : NULL, walk->context,
              &work->house->client.error);
    workspace->database->range = NULL;
    if (work->filter.limit != UNKNOWN)
        work->filter.limit -= range->taken;
    work->has_asked = TRUE;
    work->is_over =
        (walk->cursor ? cursor.job != NULL : work->filter.limit == 0) || (walk->done && *walk->done);
    if (walk->cursor) {
        job_cursor_clear(walk->cursor);
        *walk->cursor = cursor_copy(&cursor);
    }
}

static gboolean same_place(const JobCursor *a, const JobCursor *b)
{
    return a->queued_us == b->queued_us && g_str_equal(a->job, b->job) && g_str_equal(a->cluster, b->cluster);
}

static gboolean goes_on(const Walking *work)
{
    return !work->is_over && !work->house->client.error;
}

static void take_candidates(Walking *work, const GArray *all)
{
    const Walk *walk = work->walk;
    Needs needs = needs_of(walk);
    guint at_once = ids_at_once(needs_parts(&needs));
    for (guint first = 0; first < all->len && goes_on(work);) {
        const Candidate *some = &g_array_index(all, Candidate, first);
        guint count = MIN(at_once, all->len - first);
        while (first + count < all->len && same_place(&some[count].place, &some[count - 1].place))
            count++;
        JobRange range = {work->has_asked ? some->place
                          : walk->cursor  ? *walk->cursor
                                          : (JobCursor){0},
                          some[count - 1].place};
        g_autoptr(GPtrArray) ids = candidates_ids(some, count, FALSE);
        if (walk->text && range.first.job)
            add_siblings(work, some, count, ids);
        workspace_load_jobs(work->house->workspace, ids, &needs);
        if (at_once > 1 && house_forgive_size(work->house)) {
            at_once = MAX(count / 4, 1);
            continue;
        }
        if (!work->house->client.error)
            ask_about(work, &range);
        first += count;
    }
}

static int latest_first(const void *a, const void *b)
{
    return compare_numbers(*(const gint64 *)b, *(const gint64 *)a);
}

GArray *jobs_months(House *house, const char *name, gint64 until_us)
{
    g_auto(Answer) answer =
        client_ask(&house->client, "SELECT DISTINCT toInt64(id) FROM @names WHERE name LIKE '%s'",
                   name ? name : NAME_OF_CLUSTER "%");
    GArray *months = g_array_new(FALSE, FALSE, sizeof(gint64));
    while (answer_next(&answer)) {
        gint64 month = answer_number(&answer);
        if (until_us == UNKNOWN || month <= month_of(until_us))
            g_array_append_val(months, month);
    }
    g_array_sort(months, latest_first);
    return months;
}

/* Someone with few jobs costs only the months that they have jobs in. */
static GArray *list_months(House *house, const Walk *walk)
{
    const Viewer *viewer = walk->viewer;
    const JobFilter *filter = walk->filter;
    gboolean alone = !viewer->administrator && !viewer->cluster_administrator &&
                     !(viewer->coordinated && viewer->coordinated->account);
    g_autofree char *name = alone || filter->uid != UNKNOWN
                                ? name_of_person("uid", NULL, alone ? viewer->uid : filter->uid)
                            : filter->user    ? name_of_person("user", filter->user, UNKNOWN)
                            : filter->account ? name_of_person("account", filter->account, UNKNOWN)
                                              : NULL;
    return jobs_months(house, name,
                       walk->cursor && walk->cursor->job ? walk->cursor->queued_us : filter->until_us);
}

/* Takes longer pages the longer it finds too little. */
static void walk_hours(Walking *work, gint64 first_month, gint64 last_month)
{
    g_autoptr(GArray) hours = candidates_count(work, first_month, last_month);
    while (hours->len > 0 && goes_on(work)) {
        g_autoptr(GArray) candidates = candidates_read(work, hours);
        gboolean narrowed = work->walk->text && *work->walk->text && candidates->len > 0 &&
                            candidates_sift_by_script(work, candidates);
        take_candidates(work, candidates);
        if (hours->len > 0)
            work->page = MIN(4 * work->page, LARGEST_PAGE);
        if ((narrowed || (work->used && !work->narrowed && hours->len > 0)) && goes_on(work)) {
            g_array_unref(hours);
            hours = candidates_count(work, first_month, last_month);
        }
    }
}

/* Likewise more months at once. */
static void walk_months(Walking *work)
{
    const JobFilter *filter = work->walk->filter;
    g_autoptr(GArray) months = list_months(work->house, work->walk);
    guint width = filter->job || (filter->limit == UNKNOWN && (filter->states || filter->since_us != UNKNOWN))
                      ? months->len
                      : 1;
    for (guint first = 0; first < months->len && goes_on(work); first += width, width *= 2) {
        guint last = MIN(first + width, months->len) - 1;
        walk_hours(work, g_array_index(months, gint64, last), g_array_index(months, gint64, first));
    }
}

void jobs_walk(House *house, const Walk *walk)
{
    gint64 limit = walk->filter->limit;
    g_autoptr(GString) condition = g_string_new("status = 1");
    sql_require_visible(condition, walk->viewer);
    sql_require_filter(condition, walk->filter);
    g_autoptr(UsedTest) used = used_test_new(house, walk->viewer, walk->filter);
    Walking work = {house,
                    walk,
                    condition,
                    *walk->filter,
                    .is_over = limit == 0 && !walk->cursor,
                    .page = limit >= 0 && limit < LARGEST_PAGE / 2 ? 2 * limit + SPARE : LARGEST_PAGE,
                    .used = used};
    walk_months(&work);
    if (walk->cursor && !work.has_asked)
        job_cursor_clear(walk->cursor);
    job_cursor_clear(&work.reached);
    g_free(work.narrowed);
}
