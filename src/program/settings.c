#include "program/settings.h"

#include <errno.h>
#include <unistd.h>

#include "filter/filter.h"
#include "insight/finding.h"
#include "journal/journal.h"
#include "program/paths.h"
#include "recorder/recorder.h"
#include "software/rules.h"
#include "store/location.h"
#include "store/retention.h"

/* How agents and the command line reach the site's server. */
static const ConfigKey client_keys[] = {
    {"client", "url", CONFIG_TEXT},
    {"client", "token_file", CONFIG_TEXT},
    {"client", "ca_file", CONFIG_TEXT},
    {"client", "certificate_file", CONFIG_TEXT},
    {"client", "key_file", CONFIG_TEXT},
    {"client", "timeout", CONFIG_DURATION, "60s", "100ms"},
    {"client", "interval", CONFIG_DURATION, "5s", "0s"},
    {"client", "munge_socket", CONFIG_TEXT},
    {"client", "server_user", CONFIG_TEXT},
    {0},
};

/* They are here, and not with the server, because every program must accept the whole file. */
static const ConfigKey server_keys[] = {
    {"server", "listen", CONFIG_TEXT, "127.0.0.1:7788"},
    {"server", "socket", CONFIG_TEXT},
    {"server", "token_file", CONFIG_TEXT},
    {"server", "certificate_file", CONFIG_TEXT},
    {"server", "key_file", CONFIG_TEXT},
    {"server", "allow_plain_http", CONFIG_BOOLEAN, "no"},
    {"server", "public_metrics", CONFIG_BOOLEAN, "no"},
    {"server", "silent_after", CONFIG_DURATION, "5min", "1s"},
    {"server", "max_body_size", CONFIG_SIZE, "8M", "1K"},
    {"server", "max_decompressed_size", CONFIG_SIZE, "32M", "1K"},
    {"server", "max_connections", CONFIG_INTEGER, "20000", "1"},
    {"server", "max_connections_per_address", CONFIG_INTEGER, "512", "1"},
    {"server", "request_timeout", CONFIG_DURATION, "30s", "100ms"},
    {"server", "idle_timeout", CONFIG_DURATION, "2min", "100ms"},
    {"server", "query_threads", CONFIG_INTEGER, "4", "1"},
    {"server", "query_timeout", CONFIG_DURATION, "30s", "1ms"},
    {"server", "max_queries_per_user", CONFIG_INTEGER, "8", "1"},
    {"server", "max_answer_size", CONFIG_SIZE, "32M", "1K"},
    {"server", "urls", CONFIG_TEXT},
    {0},
};

/* Who the server's users are. */
static const ConfigKey access_keys[] = {
    {"access", "clusters", CONFIG_TEXT},
    {"access", "munge_socket", CONFIG_TEXT},
    {"access", "administrators", CONFIG_TEXT, "root"},
    {"access", "site_administrators", CONFIG_TEXT},
    {"access.*", "clusters", CONFIG_TEXT},
    {"access.*", "munge_socket", CONFIG_TEXT},
    {"access.*", "administrators", CONFIG_TEXT, "root"},
    {"access.*", "site_administrators", CONFIG_TEXT},
    {"coordinators.*", "cluster", CONFIG_TEXT},
    {"coordinators.*", "accounts", CONFIG_TEXT},
    {"coordinators.*", "users", CONFIG_TEXT},
    {0},
};

/* How browsers get in. */
static const ConfigKey web_keys[] = {
    {"web", "public_url", CONFIG_TEXT},
    {"web", "link_lifetime", CONFIG_DURATION, "5min", "1s"},
    {"web", "session_lifetime", CONFIG_DURATION, "12h", "1s"},
    {"web", "session_key_file", CONFIG_TEXT},
    {"web", "user_header", CONFIG_TEXT},
    {"web", "proxy_user", CONFIG_TEXT},
    {"web", "proxy_secret_file", CONFIG_TEXT},
    {0},
};

static const ConfigKey *const *all_tables(void)
{
    static GPtrArray *tables;
    if (!tables) {
        const ConfigKey *const modules[] = {capture_keys,   recorder_keys, redact_keys,   journal_keys,
                                            sink_keys,      filter_keys,   rules_keys,    mount_keys,
                                            client_keys,    server_keys,   access_keys,   web_keys,
                                            retention_keys, store_keys,    threshold_keys};
        tables = g_ptr_array_new();
        for (gsize i = 0; i < G_N_ELEMENTS(modules); i++)
            g_ptr_array_add(tables, (void *)modules[i]);
        for (const SchedulerType *const *type = scheduler_types; *type; type++)
            g_ptr_array_add(tables, (void *)(*type)->keys);
        for (const ObserverType *const *type = observer_types; *type; type++) {
            if ((*type)->keys)
                g_ptr_array_add(tables, (void *)(*type)->keys);
        }
        for (const SinkType *const *type = sink_types; *type; type++) {
            if ((*type)->keys)
                g_ptr_array_add(tables, (void *)(*type)->keys);
        }
        g_ptr_array_add(tables, NULL);
    }
    return (const ConfigKey *const *)tables->pdata;
}

Config *settings_read(const char *path, GError **error)
{
    if (!path && (access(DEFAULT_CONFIG_PATH, F_OK) == 0 || errno != ENOENT))
        path = DEFAULT_CONFIG_PATH;
    return config_load(path, all_tables(), error);
}

void settings_adopt(const Config *config)
{
    thresholds_configure(config);
    findings_configure(config);
}

Config *settings_load(const char *path, GError **error)
{
    Config *config = settings_read(path, error);
    if (config)
        settings_adopt(config);
    return config;
}
