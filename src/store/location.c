#include "store/location.h"

#include "store/type.h"

const ConfigKey store_keys[] = {
    {"store", "url", CONFIG_TEXT},
    {"store", "database", CONFIG_TEXT, "jobtrail"},
    {"store", "cluster", CONFIG_TEXT},
    {"store", "user", CONFIG_TEXT},
    {"store", "password_file", CONFIG_TEXT},
    {"store", "ca_file", CONFIG_TEXT},
    {"store", "certificate_file", CONFIG_TEXT},
    {"store", "key_file", CONFIG_TEXT},
    {"store", "timeout", CONFIG_DURATION, "5min", "100ms"},
    {0},
};

static GHashTable *configs; /* by data directory */

static const Config *config_of(const char *data_directory)
{
    return configs ? g_hash_table_lookup(configs, data_directory) : NULL;
}

gboolean store_locate(const Config *config, const char *data_directory, GError **error)
{
    if (!config_text(config, "store", "url") || config_of(data_directory) == config)
        return TRUE;
    if (!clickhouse_check(config, error))
        return config_blame(config, "store", "url", error);
    if (!configs)
        configs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_hash_table_insert(configs, g_strdup(data_directory), (void *)config);
    return TRUE;
}

gboolean store_is_remote(const char *data_directory)
{
    return config_of(data_directory) != NULL;
}

const char *store_location(const char *data_directory)
{
    const Config *config = config_of(data_directory);
    return config ? config_text(config, "store", "url") : data_directory;
}

Store *store_open(const char *data_directory, StoreAccess access, GError **error)
{
    const Config *config = config_of(data_directory);
    return config ? clickhouse_open(config, access, error) : sqlite_open(data_directory, access, error);
}
