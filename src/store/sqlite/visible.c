#include "store/sqlite/visible.h"

#include <sqlite3.h>

enum {
    MOST_SOURCES = 64 /* beyond this, merging them is no quicker than walking all jobs */
};

static void append_literal(GString *sql, const char *before, const char *text)
{
    char *literal = sqlite3_mprintf("%Q", text);
    g_string_append(g_string_append(sql, before), literal);
    sqlite3_free(literal);
}

/* A row with no owner has a uid of NULL, and one whose owner is only claimed a negative one. */
char *visible_condition(const Viewer *viewer, VisibleKind kind)
{
    if (viewer->administrator)
        return g_strdup("1");
    GString *sql = g_string_new(viewer->cluster_administrator ? "(1" : "(uid = ?1");
    if (viewer->clusters) {
        g_string_append(sql, " AND coalesce(cluster, '') IN (");
        for (gsize i = 0; viewer->clusters[i]; i++)
            append_literal(sql, i > 0 ? ", " : "", viewer->clusters[i]);
        g_string_append_c(sql, ')');
    }
    const ClusterAccount *accounts = kind == VISIBLE_JOBS ? viewer->coordinated : NULL;
    for (gsize i = 0; accounts && accounts[i].account; i++) {
        append_literal(sql, i > 0 ? ", (" : " OR uid >= 0 AND (cluster, account) IN (VALUES (",
                       accounts[i].cluster);
        append_literal(sql, ", ", accounts[i].account);
        g_string_append(sql, accounts[i + 1].account ? ")" : "))");
    }
    return g_string_free(g_string_append_c(sql, ')'), FALSE);
}

GPtrArray *visible_sources(const Viewer *viewer)
{
    GPtrArray *sources = g_ptr_array_new_with_free_func(g_free);
    if (viewer->administrator || viewer->cluster_administrator)
        return sources;
    g_ptr_array_add(sources, g_strdup("INDEXED BY jobs_by_uid WHERE uid = ?1"));
    for (const ClusterAccount *each = viewer->coordinated; each && each->account; each++) {
        GString *source = g_string_new(NULL);
        append_literal(source, "INDEXED BY jobs_by_account WHERE account = ", each->account);
        g_ptr_array_add(sources, g_string_free(source, FALSE));
    }
    if (sources->len > MOST_SOURCES)
        g_ptr_array_set_size(sources, 0);
    return sources;
}
