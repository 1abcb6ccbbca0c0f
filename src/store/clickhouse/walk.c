/* Lists of jobs. ClickHouse names candidates in order, from rows that may be outdated, and the scratch store
 * decides from their records. */
#include <string.h>

#include "store/clickhouse/private.h"
#include "store/facts.h"

enum {
    LARGEST_PAGE = 20000, /* of candidates */
    SPARE = 16,           /* candidates beyond the limit, since some are outdated */
};

typedef struct {
    JobCursor place;
    GPtrArray *sources; /* the ids whose submission it may have */
} Candidate;

typedef struct {
    House *house;
    const Walk *walk;
    GString *condition;
    JobFilter filter;  /* with the limit that is left */
    JobCursor reached; /* the last candidate so far */
    gboolean has_asked, is_over;
    guint page;
    ReportQuestion questions[TOPIC_COMPILERS]; /* these three are for the filter's `used` */
    Tally *tallies[TOPIC_COMPILERS];
    Labels *labels[TOPIC_COMPILERS];
} Walking;

static void candidate_clear(void *pointer)
{
    job_cursor_clear(&((Candidate *)pointer)->place);
    g_ptr_array_unref(((Candidate *)pointer)->sources);
}

static JobCursor cursor_copy(const JobCursor *cursor)
{
    return (JobCursor){cursor->queued_us, g_strdup(cursor->job), g_strdup(cursor->cluster), cursor->passed};
}

static void require_after(GString *sql, const JobCursor *place, gboolean or_at)
{
    if (!place || !place->job)
        return;
    g_string_append_printf(sql,
                           " AND queued_us <= " NUMERAL " AND (queued_us < " NUMERAL
                           " OR length(job) < %zu OR length(job) = %zu",
                           place->queued_us, place->queued_us, strlen(place->job), strlen(place->job));
    sql_put_text(sql, " AND (job < ", place->job);
    sql_put_text(sql, " OR job = ", place->job);
    sql_put_text(sql, or_at ? " AND cluster >= " : " AND cluster > ", place->cluster);
    g_string_append(sql, "))");
}

/* Those of a job that runs are not in its row, and its compilers depend on links. */
static gboolean may_have_used(Walking *work, Answer *answer)
{
    gboolean passes = TRUE;
    for (Topic topic = 0; topic < TOPIC_COMPILERS; topic++) {
        if (!work->labels[topic])
            continue;
        gboolean found = answer_number(answer) == G_MAXINT64;
        Cohort cohort = answer_cohort(answer, BY_USER | BY_ACCOUNT);
        ByteReader programs = answer_bytes(answer), lists = answer_bytes(answer);
        while (!found && programs.left > 0 && !programs.failed)
            found = labels_next(work->labels[topic], &cohort, &programs, &lists)->len > 0;
        passes = passes && found;
    }
    return passes;
}

static Answer ask_page(Walking *work, gint64 first_month, gint64 last_month)
{
    g_autoptr(GString) sql = g_string_new("SELECT queued_us, job, cluster, lenders");
    for (Topic topic = 0; topic < TOPIC_COMPILERS; topic++) {
        if (work->labels[topic])
            g_string_append_printf(sql, ", left_us, uid, user, account, programs, %s",
                                   labels_column(work->questions[topic].labeller->topic));
    }
    g_string_append_printf(sql, " FROM @jobs WHERE queued_month BETWEEN " NUMERAL " AND " NUMERAL " AND %s",
                           first_month, last_month, work->condition->str);
    require_after(sql, work->reached.job ? &work->reached : work->walk->cursor, !work->reached.job);
    return client_ask(&work->house->client, "%s ORDER BY " LATEST_FIRST " LIMIT %u", sql->str, work->page);
}

/* Returns whether those months may have more. */
static gboolean read_page(Walking *work, gint64 first_month, gint64 last_month, GArray *candidates)
{
    g_auto(Answer) answer = ask_page(work, first_month, last_month);
    guint count = 0;
    for (; answer_next(&answer); count++) {
        job_cursor_clear(&work->reached);
        work->reached.queued_us = answer_number(&answer);
        work->reached.job = g_strdup(answer_text(&answer));
        work->reached.cluster = g_strdup(answer_text(&answer));
        Candidate candidate = {cursor_copy(&work->reached), ids_new()};
        g_ptr_array_add(candidate.sources, id_of_job(candidate.place.cluster, candidate.place.job));
        for (guint lenders = answer_count(&answer); lenders > 0; lenders--)
            g_ptr_array_add(candidate.sources, g_strdup(answer_text(&answer)));
        const Candidate *last =
            candidates->len ? &g_array_index(candidates, Candidate, candidates->len - 1) : NULL;
        gboolean repeats = last && last->place.queued_us == candidate.place.queued_us &&
                           candidate.sources->len == last->sources->len &&
                           g_str_equal(last->sources->pdata[0], candidate.sources->pdata[0]);
        if (may_have_used(work, &answer) && !repeats)
            g_array_append_val(candidates, candidate);
        else
            candidate_clear(&candidate);
    }
    return count == work->page;
}

static GPtrArray *list_sources(const Candidate *candidates, guint count, gboolean with_lenders)
{
    GPtrArray *ids = ids_new();
    for (guint i = 0; i < count; i++) {
        for (guint j = 0; j < (with_lenders ? candidates[i].sources->len : 1); j++)
            g_ptr_array_add(ids, g_strdup(candidates[i].sources->pdata[j]));
    }
    ids_sort_unique(ids);
    return ids;
}

static void sift_by_script(Walking *work, GArray *candidates)
{
    g_autoptr(GPtrArray) ids = list_sources((Candidate *)candidates->data, candidates->len, TRUE);
    g_autofree char *scripts = entries_of(ids, PART(DATA_SCRIPTS));
    g_autoptr(GString) text = g_string_new(NULL);
    sql_put_text(text, "", work->walk->text);
    g_auto(Answer) answer = client_ask(&work->house->client,
                                       "SELECT DISTINCT id FROM @records WHERE %s AND "
                                       "position(lower(finalizeAggregation(value)), lower(%s)) > 0",
                                       scripts, text->str);
    g_autoptr(GHashTable) matching = g_hash_table_new(g_str_hash, g_str_equal);
    while (answer_next(&answer))
        g_hash_table_add(matching, (char *)answer_text(&answer));
    guint kept = 0;
    for (Candidate *all = (Candidate *)candidates->data, *each = all; each < all + candidates->len; each++) {
        gboolean matches = FALSE;
        for (guint i = 0; i < each->sources->len; i++)
            matches |= g_hash_table_contains(matching, each->sources->pdata[i]);
        Candidate other = all[kept];
        if (matches) {
            all[kept++] = *each;
            *each = other;
        }
    }
    g_array_set_size(candidates, kept);
}

/* A match stands for the later jobs that share its submission, so a search must know the first of them. */
static void add_siblings(Walking *work, const Candidate *candidates, guint count, GPtrArray *ids)
{
    g_autoptr(GPtrArray) sources = list_sources(candidates, count, TRUE);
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

static void take_candidates(Walking *work, const GArray *all)
{
    const Walk *walk = work->walk;
    Needs needs = needs_of(walk);
    guint at_once = ids_at_once(needs_parts(&needs));
    for (guint first = 0; first < all->len && !work->is_over && !work->house->client.error;) {
        const Candidate *some = &g_array_index(all, Candidate, first);
        guint count = MIN(at_once, all->len - first);
        while (first + count < all->len && same_place(&some[count].place, &some[count - 1].place))
            count++;
        JobRange range = {work->has_asked ? some->place
                          : walk->cursor  ? *walk->cursor
                                          : (JobCursor){0},
                          some[count - 1].place};
        g_autoptr(GPtrArray) ids = list_sources(some, count, FALSE);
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

/* Takes more months at once, and longer pages, the longer it finds too little. */
static void walk_months(Walking *work)
{
    const JobFilter *filter = work->walk->filter;
    g_autoptr(GArray) months = list_months(work->house, work->walk);
    guint width = filter->job || (filter->limit == UNKNOWN && (filter->states || filter->since_us != UNKNOWN))
                      ? months->len
                      : 1;
    for (guint first = 0; first < months->len && !work->is_over && !work->house->client.error;) {
        g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
        g_array_set_clear_func(candidates, candidate_clear);
        guint end = MIN(first + width, months->len);
        gboolean more = read_page(work, g_array_index(months, gint64, end - 1),
                                  g_array_index(months, gint64, first), candidates);
        if (work->walk->text && *work->walk->text && candidates->len > 0)
            sift_by_script(work, candidates);
        take_candidates(work, candidates);
        work->page = more ? MIN(4 * work->page, LARGEST_PAGE) : work->page;
        first = more ? first : end;
        width = more ? MAX(width / 2, 1) : 2 * width;
    }
}

void jobs_walk(House *house, const Walk *walk)
{
    gint64 limit = walk->filter->limit;
    g_autoptr(GString) condition = g_string_new("status = 1");
    sql_require_visible(condition, walk->viewer);
    sql_require_filter(condition, walk->filter);
    Walking work = {house,
                    walk,
                    condition,
                    *walk->filter,
                    .is_over = limit == 0 && !walk->cursor,
                    .page = limit >= 0 && limit < LARGEST_PAGE / 2 ? 2 * limit + SPARE : LARGEST_PAGE};
    for (Topic topic = 0; topic < TOPIC_COMPILERS; topic++) {
        const Labeller *labeller = work.questions[topic].labeller = walk->filter->used[topic];
        if (!labeller || labeller->topic == TOPIC_COMPILERS)
            continue;
        work.tallies[topic] = tally_new(&work.questions[topic]);
        work.labels[topic] = labels_new(house, walk->viewer, labeller, work.tallies[topic]);
    }
    walk_months(&work);
    if (walk->cursor && !work.has_asked)
        job_cursor_clear(walk->cursor);
    job_cursor_clear(&work.reached);
    for (Topic topic = 0; topic < TOPIC_COMPILERS; topic++) {
        g_clear_pointer(&work.labels[topic], labels_free);
        g_clear_pointer(&work.tallies[topic], tally_free);
    }
}
