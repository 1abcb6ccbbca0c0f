#include "store/clickhouse/candidates.h"

#include <string.h>

#define HOUR_QUEUED "intDiv(queued_us, toInt64(3600000000))"

enum {
    FEW_HOURS = 128,
    FEW_SIFTED = 1000,
    FEW_MATCHES = 1000,
    SCRIPTS_PER_SIFTED = 64, /* are searched in one sweep, in the time that it takes to sift a candidate */
};

static void candidate_clear(void *pointer)
{
    job_cursor_clear(&((Candidate *)pointer)->place);
    g_ptr_array_unref(((Candidate *)pointer)->sources);
}

JobCursor cursor_copy(const JobCursor *cursor)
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

static void put_where(GString *sql, const Walking *work, gint64 first_month, gint64 last_month)
{
    g_string_append_printf(sql, "queued_month BETWEEN " NUMERAL " AND " NUMERAL " AND %s", first_month,
                           last_month, work->condition->str);
    require_after(sql, work->reached.job ? &work->reached : work->walk->cursor, !work->reached.job);
    if (work->narrowed)
        g_string_append_printf(sql, " AND %s", work->narrowed);
}

/* Common software fills the first page, and then it would be a waste to read the months' sets of programs. */
static void narrow_to_used(Walking *work, gint64 first_month, gint64 last_month)
{
    g_clear_pointer(&work->narrowed, g_free);
    g_autoptr(GString) rows = g_string_new(NULL);
    put_where(rows, work, first_month, last_month);
    if (work->used && work->reached.job)
        work->narrowed = used_test_narrow(work->used, rows->str);
}

/* No index leads to a time, and counting a month's rows takes a fraction of the time that sorting them does.
 */
GArray *candidates_count(Walking *work, gint64 first_month, gint64 last_month)
{
    narrow_to_used(work, first_month, last_month);
    g_autoptr(GString) sql = g_string_new("SELECT " HOUR_QUEUED " AS hour, count() FROM @jobs WHERE ");
    put_where(sql, work, first_month, last_month);
    g_auto(Answer) answer = client_ask(&work->house->client, "%s GROUP BY hour ORDER BY hour DESC", sql->str);
    GArray *hours = g_array_new(FALSE, FALSE, sizeof(Hour));
    while (answer_next(&answer)) {
        Hour hour = {answer_number(&answer)};
        hour.count = answer_number(&answer);
        g_array_append_val(hours, hour);
    }
    return hours;
}

static void put_hours(GString *sql, const Hour *hours, guint count)
{
    if (count > FEW_HOURS) {
        g_string_append_printf(sql, " BETWEEN " NUMERAL " AND " NUMERAL, hours[count - 1].hour, hours->hour);
        return;
    }
    for (guint i = 0; i < count; i++)
        g_string_append_printf(sql, "%s" NUMERAL, i > 0 ? "," : " IN (", hours[i].hour);
    g_string_append_c(sql, ')');
}

static Answer ask_page(Walking *work, const Hour *hours, guint count)
{
    g_autoptr(GString) sql = g_string_new("SELECT queued_us, job, cluster, lenders");
    if (work->used)
        g_string_append_printf(sql, ", %s", used_test_columns(work->used));
    put_hours(g_string_append(sql, " FROM @jobs PREWHERE " HOUR_QUEUED), hours, count);
    put_where(g_string_append(sql, " WHERE "), work, month_of(hours[count - 1].hour * HOUR_US),
              month_of(hours->hour * HOUR_US));
    return client_ask(&work->house->client, "%s ORDER BY " LATEST_FIRST " LIMIT %u", sql->str, work->page);
}

/* Returns whether those hours may have more. */
static gboolean read_page(Walking *work, const Hour *hours, guint hour_count, GArray *candidates)
{
    g_auto(Answer) answer = ask_page(work, hours, hour_count);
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
        if ((!work->used || used_test_read(work->used, &answer)) && !repeats)
            g_array_append_val(candidates, candidate);
        else
            candidate_clear(&candidate);
    }
    return count == work->page;
}

GArray *candidates_read(Walking *work, GArray *hours)
{
    const Hour *all = (Hour *)hours->data;
    guint count = 0;
    for (gint64 rows = 0; count < hours->len && rows < work->page; count++)
        rows += all[count].count;
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
    g_array_set_clear_func(candidates, candidate_clear);
    gboolean more = read_page(work, all, count, candidates);
    while (more && count > 0 && all[count - 1].hour <= work->reached.queued_us / HOUR_US)
        count--;
    g_array_remove_range(hours, 0, count);
    return candidates;
}

GPtrArray *candidates_ids(const Candidate *candidates, guint count, gboolean with_lenders)
{
    GPtrArray *ids = ids_new();
    for (guint i = 0; i < count; i++) {
        for (guint j = 0; j < (with_lenders ? candidates[i].sources->len : 1); j++)
            g_ptr_array_add(ids, g_strdup(candidates[i].sources->pdata[j]));
    }
    ids_sort_unique(ids);
    return ids;
}

static GPtrArray *find_matches(Walking *work, const char *scripts, guint most)
{
    g_autoptr(GString) text = g_string_new(NULL);
    sql_put_text(text, "", work->walk->text);
    return client_ask_texts(&work->house->client,
                            "SELECT DISTINCT id FROM @records WHERE %s AND "
                            "position(lower(finalizeAggregation(value)), lower(%s)) > 0 LIMIT %u",
                            scripts, text->str, most);
}

/* Once sifting has taken as long as a search of all scripts would, the text is likely to be rare. */
static gboolean narrow_to_matches(Walking *work)
{
    g_autofree char *scripts = g_strdup_printf("part = %d", DATA_SCRIPTS);
    if (work->scripts == 0 && work->sifted >= FEW_SIFTED)
        work->scripts =
            client_ask_number(&work->house->client, "SELECT count() FROM @records WHERE %s", scripts);
    if (work->scripts <= 0 || work->sifted * SCRIPTS_PER_SIFTED < work->scripts)
        return FALSE;
    work->scripts = UNKNOWN;
    g_autoptr(GPtrArray) ids = find_matches(work, scripts, FEW_MATCHES);
    if (ids->len == FEW_MATCHES)
        return FALSE;
    g_autofree char *list = sql_texts(ids);
    g_string_append_printf(work->condition, " AND (id IN %s OR arrayExists(each -> each IN %s, lenders))",
                           list, list);
    return TRUE;
}

gboolean candidates_sift_by_script(Walking *work, GArray *candidates)
{
    g_autoptr(GPtrArray) ids = candidates_ids((Candidate *)candidates->data, candidates->len, TRUE);
    g_autofree char *scripts = entries_of(ids, PART(DATA_SCRIPTS));
    g_autoptr(GPtrArray) found = find_matches(work, scripts, ids->len);
    g_autoptr(GHashTable) matching = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < found->len; i++)
        g_hash_table_add(matching, found->pdata[i]);
    work->sifted += candidates->len - MIN(found->len, candidates->len);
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
    return narrow_to_matches(work);
}
