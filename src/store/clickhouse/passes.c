/* Each use of a pass is a row of `upkeep`. The first is the one that finds no other after it has been stored.
 */
#include "store/passes.h"

#include "store/clickhouse/private.h"

#define SPENT "spent:"

/* Clocks differ, and each deletion should take many rows. */
#define KEPT_AFTER_EXPIRY_US DAY_US

static gint64 count_uses(Client *client, const char *id)
{
    g_autoptr(GString) range = g_string_new(NULL);
    sql_put_prefix(range, "name", SPENT, id, ":");
    return client_ask_number(client, "SELECT uniqExact(name) FROM @upkeep WHERE %s", range->str);
}

gboolean store_spend_pass(Store *store, const char *id, gint64 expiry_us, gboolean *first, GError **error)
{
    Client *client = &house_begin(store)->client;
    *first = count_uses(client, id) <= 0;
    if (*first) {
        g_autofree char *use = g_uuid_string_random(), *name = g_strconcat(SPENT, id, ":", use, NULL);
        g_autoptr(GString) row = g_string_new(NULL);
        upkeep_put_row(row, name, expiry_us, 0);
        client_insert(client, "upkeep", row);
        *first = count_uses(client, id) == 1;
    }
    return client_end(client, error);
}

gboolean store_check_pass(Store *store, const char *id, gboolean *spent, GError **error)
{
    Client *client = &house_begin(store)->client;
    *spent = count_uses(client, id) > 0;
    return client_end(client, error);
}

void passes_forget_expired(House *house)
{
    gint64 border_us = g_get_real_time() - KEPT_AFTER_EXPIRY_US;
    g_autofree char *old = g_strdup_printf("name LIKE '" SPENT "%%' AND value < " NUMERAL, border_us);
    if (client_ask_number(&house->client, "SELECT value FROM @upkeep WHERE %s - " NUMERAL " LIMIT 1", old,
                          KEPT_AFTER_EXPIRY_US) != UNKNOWN)
        house_delete(house, "upkeep", old, FALSE);
}
