/* Roll-ups: the sums over a day's jobs that are alike. They are never added to. A day is summed afresh under
 * a new nonce, and its sums are used only while the day's count of changes is what it was before they were
 * made. */
#include "store/binding.h"
#include "store/clickhouse/private.h"

enum {
    FEW_DAYS = 10 /* whose jobs are sooner picked by id than read with all those of their months */
};

/* Arrays, place by place. A place that no job knows stays unknown. */
#define SUM(column)                                                                                          \
    "arrayMap((total, most) -> if(most < 0, most, total), sumForEach(arrayMap(each -> if(each < 0, 0, "      \
    "each), " column ")), maxForEach(" column "))"
#define COHORT "cluster, uid, user, account, `partition`, size, node_size"

typedef struct {
    const char *table;
    const char *day, *month, *time; /* in `jobs` */
    const char *counted;
    const char *alike;
    const char *sums;
} Source;

static const Source sources[] = {
    [SUMS_SOFTWARE] = {"software_days", "day", "month", "time_us", "programs != ''",
                       "programs, libraries, modules, packages, build_ids",
                       SUM("cpu_ms") ", " SUM("core_ms")},
    [SUMS_FINDINGS] = {"findings_days", "left_day", "left_month", "left_us", "codes >= 0",
                       "codes, failure, waste, node, program", SUM("figures")},
};

typedef struct {
    gint64 day, changes;
    gint64 nonce; /* of its latest sums, or 0 */
    gboolean is_summed;
} Day;

static GArray *read_days(Client *client, gint64 first, gint64 last)
{
    g_auto(Answer) answer = client_ask(
        client,
        "SELECT day, sum(counted), argMax(summed, made), max(made) FROM (SELECT day, changes AS counted, "
        "toInt64(0) AS summed, toUInt64(0) AS made FROM @changes"
        " UNION ALL SELECT day, toInt64(0) AS counted, changes AS summed, nonce AS made FROM @summed_days)"
        " WHERE day BETWEEN " NUMERAL " AND " NUMERAL " GROUP BY day ORDER BY day",
        first, last);
    GArray *days = g_array_new(FALSE, FALSE, sizeof(Day));
    while (answer_next(&answer)) {
        Day day = {answer_number(&answer)};
        day.changes = answer_number(&answer);
        day.is_summed = answer_number(&answer) == day.changes;
        day.nonce = answer_number(&answer);
        g_array_append_val(days, day);
    }
    return days;
}

/* For days in order. */
static char *jobs_of_days(const Source *source, const GArray *days, const char *more)
{
    g_autofree char *list = sql_numbers(days);
    g_autoptr(GArray) months = g_array_new(FALSE, FALSE, sizeof(gint64));
    for (guint i = 0; i < days->len; i++)
        g_array_append_vals(months, &(gint64){month_of(g_array_index(days, gint64, i) * DAY_US)}, 1);
    ids_make_unique(months);
    g_autofree char *month_list = sql_numbers(months);
    g_autofree char *partitions = g_strdup_printf("%s IN %s", source->month, month_list);
    g_autofree char *rows = g_strdup_printf("%s IN %s AND status != 0%s", source->day, list, more);
    g_autofree char *current = days->len <= FEW_DAYS ? sql_current_jobs(partitions, rows)
                                                     : g_strconcat(partitions, " AND ", rows, NULL);
    return g_strdup_printf("@jobs FINAL WHERE %s AND %s", current, source->counted);
}

static void sum_days(House *house, const Day *days, guint count)
{
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(gint64));
    g_autoptr(GString) rows = g_string_new(NULL);
    gint64 nonce = g_get_real_time();
    for (guint i = 0; i < count; i++)
        nonce = MAX(nonce, days[i].nonce + 1 + g_random_int_range(0, SECOND_US));
    for (guint i = 0; i < count; i++) {
        if (days[i].is_summed)
            continue;
        g_array_append_val(numbers, days[i].day);
        row_put_number(rows, days[i].day);
        row_put_number(rows, days[i].changes);
        row_put_number(rows, nonce);
    }
    for (const Source *source = sources; numbers->len > 0 && source < sources + G_N_ELEMENTS(sources);
         source++) {
        g_autofree char *jobs = jobs_of_days(source, numbers, "");
        client_run(&house->client,
                   "INSERT INTO @%s SELECT %s, toInt64(" NUMERAL "), any(%s), " COHORT
                   ", count(), max(%s), %s, %s FROM %s GROUP BY %s, " COHORT ", %s",
                   source->table, source->day, nonce, source->month, source->time, source->alike,
                   source->sums, jobs, source->day, source->alike);
    }
    client_insert(&house->client, "summed_days", rows);
}

/* Sums with a later nonce than the day's may be under way. */
static void delete_old_sums(House *house, gboolean waits)
{
    g_autoptr(GArray) days = read_days(&house->client, -G_MAXINT64, G_MAXINT64);
    for (const Source *source = sources; source < sources + G_N_ELEMENTS(sources); source++) {
        g_auto(Answer) answer =
            client_ask(&house->client, "SELECT DISTINCT day, nonce FROM @%s ORDER BY day", source->table);
        g_autoptr(GString) old = g_string_new("(day, nonce) IN ((0, 0), (0, 1)");
        gsize none = old->len;
        for (const Day *day = (Day *)days->data, *end = day + days->len; answer_next(&answer);) {
            gint64 number = answer_number(&answer), nonce = answer_number(&answer);
            while (day < end && day->day < number)
                day++;
            if (day < end && day->day == number && nonce < day->nonce)
                g_string_append_printf(old, ", (" NUMERAL ", " NUMERAL ")", number, nonce);
        }
        if (old->len > none)
            house_delete(house, source->table, g_string_append_c(old, ')')->str, waits);
    }
}

void rollups_refresh(House *house, Upkeep *upkeep, gboolean waits)
{
    g_autoptr(GArray) all = read_days(&house->client, -G_MAXINT64, G_MAXINT64);
    const Day *days = (Day *)all->data;
    for (guint first = 0, count; first < all->len && house_rest(house, upkeep); first += count) {
        for (count = 1; first + count < all->len && days[first + count].day < month_end(days[first].day);)
            count++;
        sum_days(house, days + first, count);
    }
    delete_old_sums(house, waits);
}

static const struct {
    Grouping by;
    const char *columns;
} groupings[] = {{BY_CLUSTER, "cluster, "},       {BY_USER, "uid, user, "}, {BY_ACCOUNT, "account, "},
                 {BY_PARTITION, "`partition`, "}, {BY_SIZE, "size, "},      {BY_NODES, "node_size, "}};

Cohort answer_cohort(Answer *answer, Grouping by)
{
    Cohort cohort = COHORT_ANY;
    cohort.cluster = by & BY_CLUSTER ? answer_text(answer) : NULL;
    cohort.uid = by & BY_USER ? answer_number(answer) : UNKNOWN;
    cohort.user = by & BY_USER ? answer_nullable(answer) : NULL;
    cohort.account = by & BY_ACCOUNT ? answer_nullable(answer) : NULL;
    cohort.partition = by & BY_PARTITION ? answer_nullable(answer) : NULL;
    cohort.size = by & BY_SIZE ? answer_number(answer) : UNKNOWN;
    cohort.nodes = by & BY_NODES ? answer_number(answer) : UNKNOWN;
    return cohort;
}

/* Weeks start on a Monday, and the first and the last month stand for all times beyond them. */
static char *period_keys(Period period, const char *day, const char *month)
{
    if (period == PERIOD_WEEK)
        return g_strdup_printf(", intDiv(%s + 700000003, 7)", day);
    if (period == PERIOD_MONTH)
        return g_strdup_printf(", %s, if(%s IN (%d, %d), %s, 0)", month, month, FIRST_MONTH, LAST_MONTH, day);
    return period == PERIOD_DAY ? g_strconcat(", ", day, NULL) : g_strdup("");
}

static Answer ask_sums(Client *client, const SumsQuestion *asked, const Source *columns, const char *jobs,
                       const char *from)
{
    g_autoptr(GString) cohort = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(groupings); i++)
        g_string_append(cohort, asked->by & groupings[i].by ? groupings[i].columns : "");
    g_autofree char *period = period_keys(asked->question->period, columns->day, columns->month);
    return client_ask(client, "SELECT %smax(%s), %s, %s, %s FROM %s GROUP BY %s%s%s", cohort->str,
                      columns->time, jobs, asked->columns, sources[asked->sums].sums, from, cohort->str,
                      asked->columns, period);
}

/* Old sums may have been deleted while they were read. */
static gboolean were_replaced(Client *client, const GArray *days)
{
    const Day *before = (Day *)days->data, *end = before + days->len;
    g_autoptr(GArray) now = read_days(client, before->day, end[-1].day);
    for (guint i = 0; i < now->len && before < end; i++) {
        const Day *day = &g_array_index(now, Day, i);
        if (day->day == before->day && before++->is_summed && day->nonce != before[-1].nonce)
            return TRUE;
    }
    return FALSE;
}

void rollups_ask(House *house, const SumsQuestion *asked, Answer answers[2])
{
    Client *client = &house->client;
    const Source *source = &sources[asked->sums];
    gint64 since_us = time_bounded(asked->question->since_us),
           until_us = asked->question->until_us == UNKNOWN ? G_MAXINT64 : asked->question->until_us;
    g_autoptr(GString) wanted = g_string_new(NULL);
    sql_require_visible(wanted, asked->viewer);
    sql_require_cohort(wanted, &asked->question->only);
    answers[0] = answers[1] = (Answer){client};
    g_autoptr(GArray) loose = g_array_new(FALSE, FALSE, sizeof(gint64));
    for (gboolean again = TRUE; again;) {
        g_autoptr(GArray) days = read_days(client, day_of(since_us), day_of(until_us));
        g_autoptr(GString) summed = g_string_new(NULL);
        g_array_set_size(loose, 0);
        for (const Day *day = (Day *)days->data, *end = day + days->len; day < end; day++) {
            if (day->is_summed && day->day > day_of(since_us - 1) && day->day < day_of(until_us))
                g_string_append_printf(summed, "(" NUMERAL ", " NUMERAL "), ", day->day, day->nonce);
            else
                g_array_append_val(loose, day->day);
        }
        g_autofree char *from = g_strdup_printf(
            "@%s WHERE day BETWEEN " NUMERAL " AND " NUMERAL " AND (day, nonce) IN (%s(0, 0))%s",
            source->table, day_of(since_us), day_of(until_us), summed->str, wanted->str);
        answer_clear(&answers[0]);
        answers[0] = summed->len > 0 ? ask_sums(client, asked, &sources[SUMS_SOFTWARE], "sum(jobs)", from)
                                     : (Answer){client};
        again = summed->len > 0 && were_replaced(client, days);
    }
    if (asked->question->since_us != UNKNOWN)
        g_string_append_printf(wanted, " AND %s >= " NUMERAL, source->time, since_us);
    g_string_append_printf(wanted, " AND %s < " NUMERAL, source->time, until_us);
    g_autofree char *jobs = loose->len > 0 ? jobs_of_days(source, loose, wanted->str) : NULL;
    if (jobs)
        answers[1] = ask_sums(client, asked, source, "count()", jobs);
}
