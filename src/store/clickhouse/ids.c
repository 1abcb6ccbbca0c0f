/* Work on many ids, a bounded number at a time. */
#include "base/log.h"
#include "base/order.h"
#include "store/clickhouse/private.h"

enum {
    PAGE_IDS = 50000
};

GPtrArray *ids_new(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

void ids_sort_unique(GPtrArray *ids)
{
    g_ptr_array_sort(ids, order_texts);
    guint kept = 0;
    for (guint i = 0; i < ids->len; i++) {
        char *id = g_steal_pointer(&ids->pdata[i]);
        if (kept > 0 && g_str_equal(id, ids->pdata[kept - 1]))
            g_free(id);
        else
            ids->pdata[kept++] = id;
    }
    g_ptr_array_set_size(ids, (int)kept);
}

guint ids_at_once(guint parts)
{
    guint light = PARTS_CORE | PART(PART_SOFTWARE) | PART(PART_TOTALS) | PART(DATA_SCRIPTS);
    return parts & ~light ? 256 : 4096;
}

gboolean house_forgive_size(House *house)
{
    return house->client.too_large && !client_end(&house->client, NULL);
}

gboolean house_passes_over(House *house, const GPtrArray *ids, const char *work)
{
    if (ids->len != 1 || !house_forgive_size(house))
        return FALSE;
    log_line("%s passes over %s, whose records are too large to be read at once", work,
             (const char *)ids->pdata[0]);
    return TRUE;
}

void ids_visit(House *house, const GPtrArray *ids, guint at_once, IdsVisitor *visit, void *context)
{
    for (guint first = 0, count = at_once; !house->client.error && first < ids->len;) {
        g_autoptr(GPtrArray) some = g_ptr_array_new();
        for (guint i = first; i < MIN(first + count, ids->len); i++)
            g_ptr_array_add(some, ids->pdata[i]);
        visit(house, some, context);
        gboolean again = some->len > 1 && house_forgive_size(house);
        first += again ? 0 : some->len;
        count = again ? MAX(some->len / 4, 1) : MIN(2 * count, at_once);
    }
}

GPtrArray *ids_read_page(House *house, const char *table, const char *condition, char **after)
{
    g_autoptr(GString) from = g_string_new(NULL);
    sql_put_text(from, "", *after);
    GPtrArray *ids =
        client_ask_texts(&house->client, "SELECT id FROM %s WHERE id > %s AND %s ORDER BY id LIMIT %d", table,
                         from->str, condition, PAGE_IDS);
    if (!house->client.error) {
        g_free(*after);
        *after = ids->len == PAGE_IDS ? g_strdup(ids->pdata[ids->len - 1]) : NULL;
    }
    ids_sort_unique(ids);
    return ids;
}

void ids_visit_where(House *house, const char *table, const char *condition, guint at_once, IdsVisitor *visit,
                     void *context)
{
    g_autofree char *after = g_strdup("");
    while (after && !house->client.error) {
        g_autoptr(GPtrArray) ids = ids_read_page(house, table, condition, &after);
        ids_visit(house, ids, at_once, visit, context);
    }
}

void links_visit(House *house, gint64 since_us, gint64 until_us, IdsVisitor *visit, void *context)
{
    g_autofree char *condition = g_strdup_printf(
        "part = %d AND kind = %d AND month BETWEEN " NUMERAL " AND " NUMERAL, DATA_LINKS, RECORD_LINK,
        month_of(since_us), until_us == UNKNOWN ? LAST_MONTH : month_of(until_us));
    ids_visit_where(house, "@records", condition, ids_at_once(PARTS_CORE), visit, context);
}
