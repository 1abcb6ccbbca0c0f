/* Opening the store, and the calls that need no more than that. */
#include "store/clickhouse/private.h"

/* A server of a newer release may migrate the tables meanwhile. */
#define CHECK_INTERVAL_US (10 * SECOND_US)

#define CLICKHOUSE_MEMBER(name) clickhouse_##name,
static const StoreType clickhouse_type = {STORE_FUNCTIONS(CLICKHOUSE_MEMBER)};

gboolean clickhouse_check(const Config *config, GError **error)
{
    Client client;
    gboolean sound = client_init(&client, config, error);
    client_clear(&client);
    return sound;
}

House *house_begin(Store *store)
{
    House *house = (House *)store;
    gint64 now_us = g_get_monotonic_time();
    if (house->checked_us == UNKNOWN)
        format_prepare(&house->client, house->access);
    else if (now_us - house->checked_us > CHECK_INTERVAL_US)
        format_check(&house->client);
    else
        return house;
    house->checked_us = house->client.error ? UNKNOWN : now_us;
    return house;
}

/* A server must start while ClickHouse is down, to take records into its journal. */
Store *clickhouse_open(const Config *config, StoreAccess access, GError **error)
{
    House *house = g_new(House, 1);
    *house = (House){&clickhouse_type, .access = access, .checked_us = UNKNOWN, .fingerprint = UNKNOWN,
                     .stale = ids_new()};
    house->workspace = workspace_new(&house->client);
    g_autoptr(Store) store = (Store *)house;
    if (!client_init(&house->client, config, error))
        return NULL;
    house_begin(store);
    if (access == STORE_WRITE && house->client.unreachable) {
        log_line("the store must wait: %s", house->client.error->message);
        client_end(&house->client, NULL);
    }
    return client_end(&house->client, error) ? g_steal_pointer(&store) : NULL;
}

void clickhouse_close(Store *store)
{
    House *house = (House *)store;
    workspace_free(house->workspace);
    client_clear(&house->client);
    g_ptr_array_unref(house->stale);
    g_free(house->stale_after);
    g_free(house);
}

void clickhouse_set_deadline(Store *store, gint64 deadline_us)
{
    House *house = (House *)store;
    house->client.deadline_us = deadline_us;
    if (house->workspace->store)
        store_set_deadline(house->workspace->store, deadline_us);
}

gboolean clickhouse_back_up(Store *store, G_GNUC_UNUSED const char *directory, GError **error)
{
    return fail(error, ERROR_USAGE,
                "this store is the ClickHouse database %s, which jobtrail does not copy (use ClickHouse's "
                "BACKUP DATABASE, or ALTER TABLE"
                " ... FREEZE on each shard)",
                ((House *)store)->client.database);
}

gboolean clickhouse_note_clusters(Store *store, G_GNUC_UNUSED gint64 *mark, GHashTable *clusters,
                                  GError **error)
{
    Client *client = &house_begin(store)->client;
    g_auto(Answer) answer =
        client_ask(client, "SELECT DISTINCT name FROM @names WHERE name LIKE '" NAME_OF_CLUSTER "%%'");
    while (answer_next(&answer)) {
        const char *name = answer_text(&answer);
        if (g_str_has_prefix(name, NAME_OF_CLUSTER))
            g_hash_table_add(clusters, g_strdup(name + sizeof NAME_OF_CLUSTER - 1));
    }
    return client_end(client, error);
}
