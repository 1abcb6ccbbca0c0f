#include "store_kind.h"

#include "store/clickhouse/private.h"
#include "store/location.h"

static GPtrArray *configs; /* each must outlast its store */

gboolean on_sqlite(void)
{
    return !g_getenv("JOBTRAIL_TEST_STORE");
}

Store *store_create_with(const char *directory, const char *keys_path)
{
    static const ConfigKey *const tables[] = {store_keys, NULL};
    g_autoptr(GError) error = NULL;
    g_autofree char *keys = NULL;
    if (keys_path && g_file_get_contents(keys_path, &keys, NULL, &error)) {
        g_autofree char *text =
            g_strdup_printf("[store]\n%sdatabase = test_%08x%08x\n", keys, g_random_int(), g_random_int());
        g_autofree char *path = scratch_write(directory, "store.conf", text, -1);
        Config *config = config_load(path, tables, &error);
        g_ptr_array_add(configs = configs ? configs : g_ptr_array_new(), config);
        if (config)
            store_locate(config, directory, &error);
    }
    assert_no_error(error);
    Store *store = store_open(directory, STORE_WRITE, &error);
    assert_no_error(error);
    return store;
}

Store *store_create(const char *directory)
{
    return store_create_with(directory, g_getenv("JOBTRAIL_TEST_STORE"));
}

void store_drop(Store *store)
{
    if (store && store->type->close == clickhouse_close) {
        Client *client = &((House *)store)->client;
        client->deadline_us = UNKNOWN;
        for (client->current = 0; client->current < client->servers->len; client->current++)
            client_run(client, "DROP DATABASE %s", client->database);
    }
    store_close(store);
}

gint64 store_server_query(Store *store, const char *sql)
{
    g_autoptr(GError) error = NULL;
    Client *client = &((House *)store)->client;
    gint64 number = client_ask_number(client, "%s", sql);
    client_end(client, &error);
    assert_no_error(error);
    return number;
}
