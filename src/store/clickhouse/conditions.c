/* Conditions on `jobs` and the roll-ups. */
#include <string.h>

#include "store/clickhouse/private.h"
#include "store/shares.h"

/* The rule of store/sqlite/visible.c, which is applied again to each job that is loaded. */
void sql_require_visible(GString *sql, const Viewer *viewer)
{
    if (viewer->administrator)
        return;
    if (viewer->cluster_administrator)
        g_string_append(sql, " AND (1");
    else
        g_string_append_printf(sql, " AND (uid = " NUMERAL " AND %d", viewer->uid, viewer->uid != UNKNOWN);
    if (viewer->clusters) {
        g_string_append(sql, " AND (0");
        for (const char *const *cluster = viewer->clusters; *cluster; cluster++)
            sql_put_text(sql, " OR cluster = ", *cluster);
        g_string_append_c(sql, ')');
    }
    for (const ClusterAccount *each = viewer->coordinated; each && each->account; each++) {
        g_string_append_printf(sql, " OR uid >= 0 AND %d", each->cluster != NULL);
        sql_require(sql, "cluster", each->cluster);
        sql_require(sql, "account", each->account);
    }
    g_string_append_c(sql, ')');
}

void sql_require_cohort(GString *sql, const Cohort *only)
{
    sql_require(sql, "cluster", only->cluster);
    sql_require(sql, "user", only->user);
    sql_require(sql, "account", only->account);
    sql_require(sql, "partition", only->partition);
    if (only->uid != UNKNOWN)
        g_string_append_printf(sql, " AND uid = " NUMERAL, only->uid);
}

void sql_put_prefix(GString *sql, const char *column, const char *first, const char *second, const char *end)
{
    g_autofree char *prefix = g_strconcat(first, second, end, NULL);
    g_string_append_printf(sql, "%s >= ", column);
    sql_put_text(sql, "", prefix);
    prefix[strlen(prefix) - 1]++;
    g_string_append_printf(sql, " AND %s < ", column);
    sql_put_text(sql, "", prefix);
}

void sql_put_named(GString *sql, const char *name, gboolean parts)
{
    g_string_append(sql, "(id IN (SELECT id FROM @@names WHERE ");
    if (parts) {
        sql_put_prefix(sql, "name", NAME_OF_ALIAS, name, "_");
        sql_put_prefix(g_string_append(sql, " OR "), "name", NAME_OF_ALIAS, name, "+");
        g_string_append(sql, "))");
        return;
    }
    g_autofree char *alias = g_strconcat(NAME_OF_ALIAS, name, NULL);
    g_autofree char *array = g_strndup(name, strchr(name, '_') ? strcspn(name, "_") + 1 : 0);
    g_autofree char *id = id_of_job(NULL, name);
    sql_put_text(sql, "name = ", alias);
    sql_put_prefix(g_string_append(sql, " OR "), "name", NAME_OF_ALIAS, array, "[");
    sql_put_prefix(g_string_append(sql, ") OR "), "id", id, "", "");
    g_string_append_c(sql, ')');
}

/* ClickHouse's patterns match only UTF-8, so this looks for the plain pieces. */
static void require_name(GString *sql, const char *pattern)
{
    if (!strpbrk(pattern, "*?")) {
        sql_require(sql, "name", pattern);
        return;
    }
    g_auto(GStrv) pieces = g_strsplit_set(pattern, "*?", -1);
    for (char **piece = pieces; *piece; piece++) {
        if (!**piece)
            continue;
        sql_put_text(sql, " AND position(name, ", *piece);
        g_string_append(sql, piece == pieces ? ") = 1" : ") > 0");
    }
}

static void require_times(GString *sql, const JobFilter *filter)
{
    if (filter->since_us != UNKNOWN)
        g_string_append_printf(sql, " AND left_month >= " NUMERAL " AND left_us >= " NUMERAL,
                               month_of(filter->since_us), filter->since_us);
    if (filter->until_us != UNKNOWN)
        g_string_append_printf(sql, " AND queued_us <= " NUMERAL, filter->until_us);
    if (filter->ended_before_us != UNKNOWN)
        g_string_append_printf(sql, " AND left_month <= " NUMERAL " AND left_us < " NUMERAL,
                               month_of(filter->ended_before_us), filter->ended_before_us);

    /* Until parts are merged, every job that has ended also has a row that says that it runs. */
    if (filter->since_us != UNKNOWN || filter->states)
        g_string_append_printf(sql,
                               " AND (left_month != %d OR id IN (SELECT id FROM @@jobs FINAL WHERE "
                               "left_month = %d AND status = 1))",
                               OPEN_MONTH, OPEN_MONTH);
}

/* The column has the count's size_class. */
static void require_size(GString *sql, const char *column, CountRange range)
{
    if (range.beyond != 0 && range.least > 0)
        g_string_append_printf(sql, " AND %s >= " NUMERAL, column, size_class(range.least));
    if (range.beyond > 0)
        g_string_append_printf(sql, " AND %s <= " NUMERAL, column, MAX(size_class(range.beyond - 1), 0));
}

void sql_require_filter(GString *sql, const JobFilter *filter)
{
    sql_require_cohort(
        sql, &(Cohort){filter->cluster, filter->uid, filter->user, filter->account, filter->partition});
    if (filter->job) {
        sql_put_named(g_string_append(sql, " AND ("), filter->job, FALSE);
        sql_put_named(g_string_append(sql, " OR "), filter->job, TRUE);
        g_string_append_c(sql, ')');
    }
    if (filter->name)
        require_name(sql, filter->name);
    if (filter->node) {
        sql_put_text(sql, " AND has(nodes, ", filter->node);
        g_string_append_c(sql, ')');
    }
    if (filter->states) {
        g_string_append(sql, " AND state IN (-1");
        for (guint states = filter->states; states; states &= states - 1)
            g_string_append_printf(sql, ", %d", __builtin_ctz(states));
        g_string_append_c(sql, ')');
    }
    if (filter->findings)
        g_string_append_printf(sql, " AND codes > 0 AND bitAnd(codes, toInt64(" NUMERAL ")) != 0",
                               filter->findings);
    if (!filter->all_attempts)
        g_string_append(sql, " AND is_latest = 1");
    require_size(sql, "size", filter->cpus);
    require_size(sql, "node_size", filter->nodes);
    require_times(sql, filter);
}

/* FINAL reads all that its partitions hold for the ids, so those are found first, without it. */
char *sql_current_jobs(const char *partitions, const char *condition)
{
    return g_strdup_printf("%s AND %s AND id IN (SELECT id FROM @@jobs WHERE %s AND %s)", partitions,
                           condition, partitions, condition);
}
