#include "store/clickhouse/format.h"

#include <string.h>

typedef struct {
    const char *name;
    ColumnType type;
} Column;

typedef struct {
    const char *name;
    const char *engine; /* what comes before "MergeTree" */
    const char *argument;
    const char *layout;
    const char *sharding;
    int granularity;
    const Column *columns;
} Layout;

#define COLUMNS(...)                                                                                         \
    (const Column[])                                                                                         \
    {                                                                                                        \
        __VA_ARGS__                                                                                          \
        {                                                                                                    \
            0                                                                                                \
        }                                                                                                    \
    }
#define JOB_COLUMN(name, type, outlives) {#name, COLUMN_##type},

/* clang-format off */
#define ROLLUP_COLUMNS \
    {"day"}, {"nonce"}, {"month"}, {"cluster", COLUMN_BYTES}, {"uid"}, {"user", COLUMN_NULLABLE}, \
    {"account", COLUMN_NULLABLE}, {"partition", COLUMN_NULLABLE}, {"size"}, {"node_size"}, {"jobs"}, \
    {"time_us"},
#define ROLLUP_LAYOUT "PARTITION BY month ORDER BY (day, nonce, uid)"

/* No id is empty. ClickHouse keeps each part's least and greatest value of the columns in this expression, and
 * without them it would read the last granule of every part with lesser ids. */
#define BOUNDING_IDS(column) column " + empty(id)"

static const Layout layouts[] = {
    {"records", "Aggregating", NULL, "PARTITION BY (part, " BOUNDING_IDS("month") ") ORDER BY (id, kind, key)", "id", 512,
     COLUMNS({"id", COLUMN_BYTES}, {"node", COLUMN_BYTES}, {"part"}, {"month"}, {"kind"}, {"key"}, {"anchor_us"},
             {"first_us"}, {"last_us"}, {"job_us"}, {"revision"}, {"value", COLUMN_GREATEST},)},
    {"jobs", "Replacing", "version",
     "PARTITION BY (stage, queued_month, left_month, " BOUNDING_IDS("month") ") ORDER BY (id, queued_us, slot)", "id", 2048,
     COLUMNS(JOB_COLUMNS(JOB_COLUMN))},
    {"names", "Replacing", NULL, "ORDER BY (name, id)", "id", 8192,
     COLUMNS({"name", COLUMN_BYTES}, {"id", COLUMN_BYTES},)},
    {"changes", "Summing", "changes", "ORDER BY day", "day", 8192, COLUMNS({"day"}, {"changes"}, {"nonce"},)},
    {"summed_days", "Replacing", "nonce", "ORDER BY day", "day", 8192,
     COLUMNS({"day"}, {"changes"}, {"nonce", COLUMN_VERSION},)},
    {"software_days", "", NULL, ROLLUP_LAYOUT, "day", 2048,
     COLUMNS(ROLLUP_COLUMNS {"programs", COLUMN_BYTES}, {"libraries", COLUMN_BYTES}, {"modules", COLUMN_BYTES},
             {"packages", COLUMN_BYTES}, {"build_ids", COLUMN_BYTES}, {"cpu_ms", COLUMN_NUMBERS},
             {"core_ms", COLUMN_NUMBERS},)},
    {"findings_days", "", NULL, ROLLUP_LAYOUT, "day", 8192,
     COLUMNS(ROLLUP_COLUMNS {"codes"}, {"failure"}, {"waste"}, {"node", COLUMN_NULLABLE},
             {"program", COLUMN_BYTES}, {"figures", COLUMN_NUMBERS},)},
    {"upkeep", "Replacing", "version", "ORDER BY name", "name", 8192,
     COLUMNS({"name", COLUMN_BYTES}, {"value"}, {"version", COLUMN_VERSION},)},
};
/* clang-format on */

static GString *describe_columns(const Client *client, const Layout *layout, gboolean stored)
{
    static const char *const types[] = {"Int64",
                                        "UInt64",
                                        "String",
                                        "Nullable(String)",
                                        "Array(Int64)",
                                        "Array(String)",
                                        "AggregateFunction(max, String)"};
    GString *sql = g_string_new(NULL);
    for (const Column *column = layout->columns; column->name; column++) {
        g_string_append_printf(sql, "%s`%s` %s", sql->len ? ", " : "", column->name, types[column->type]);
        if (stored && client->release >= 20)
            g_string_append(sql, g_str_has_suffix(column->name, "_us") ? " CODEC(Delta(8), ZSTD(3))"
                                                                       : " CODEC(ZSTD(3))");
    }
    return sql;
}

/* Of the node that the client is pinned to. */
#define OWN_SHARD "SELECT toInt64(shard_num) FROM system.clusters WHERE cluster = '%s' AND is_local"

/* Current releases want to be told that the other columns may come from any of the rows with one key. */
#define LOOSE_COLUMNS "allow_dimensions_outside_sorting_key"

static GString *describe_engine(Client *client, const Layout *layout)
{
    GString *sql = g_string_new(NULL);
    g_string_printf(sql, "%s%sMergeTree(", client->replicas > 1 ? "Replicated" : "", layout->engine);
    if (client->replicas > 1) {
        /* It names the replica, since 18.16 calls every node of its own shard local. */
        const char *origin = http_origin(client->servers->pdata[client->current]);
        gint64 shard = client_ask_number(client, OWN_SHARD, client->cluster);
        if (shard == UNKNOWN)
            client_fail(client, ERROR_FAILED,
                        "%s is no node of the ClickHouse cluster %s (correct url in [store])", origin,
                        client->cluster);
        g_string_append_printf(sql, "'/clickhouse/jobtrail/%s/" NUMERAL "/%s'", client->database, shard,
                               layout->name);
        sql_put_text(sql, ", ", strrchr(origin, '/') + 1);
        g_string_append(sql, layout->argument ? ", " : "");
    }
    g_string_append_printf(
        sql, "%s) %s SETTINGS index_granularity = %d%s", layout->argument ? layout->argument : "",
        layout->layout, layout->granularity,
        client->release >= 21
            ? ", fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1"
            : "");
    if (g_str_equal(layout->engine, "Aggregating") &&
        client_ask_number(
            client, "SELECT count() FROM system.merge_tree_settings WHERE name = '" LOOSE_COLUMNS "'") > 0)
        g_string_append(sql, ", " LOOSE_COLUMNS " = 1");
    return sql;
}

static void create_tables(Client *client)
{
    client_run(client, "CREATE DATABASE IF NOT EXISTS %s", client->database);
    for (const Layout *layout = layouts; layout < layouts + G_N_ELEMENTS(layouts); layout++) {
        g_autoptr(GString) stored = describe_columns(client, layout, TRUE);
        g_autoptr(GString) plain = describe_columns(client, layout, FALSE);
        g_autoptr(GString) engine = describe_engine(client, layout);
        client_run(client, "CREATE TABLE IF NOT EXISTS @@%s (%s) ENGINE = %s", layout->name, stored->str,
                   engine->str);
        if (client->cluster)
            client_run(client,
                       "CREATE TABLE IF NOT EXISTS @%s (%s) ENGINE = Distributed('%s', '%s', '%s_shard', "
                       "cityHash64(%s))",
                       layout->name, plain->str, client->cluster, client->database, layout->name,
                       layout->sharding);
    }
}

/* The step at index N takes one node from format N to N + 1. It must be safe to repeat, and once released it
 * never changes. */
static void (*const steps[])(Client *client) = {create_tables};
#define LATEST ((gint64)G_N_ELEMENTS(steps))

gint64 setting_get(Client *client, const char *name)
{
    return client_ask_number(
        client, "SELECT value FROM @upkeep WHERE name = '%s' ORDER BY version DESC LIMIT 1", name);
}

void setting_put(Client *client, const char *name, gint64 value)
{
    gint64 version = client_ask_number(client, "SELECT max(version) FROM @upkeep WHERE name = '%s'", name);
    g_autoptr(GString) row = g_string_new(NULL);
    row_put_text(row, name);
    row_put_number(row, value);
    row_put_number(row, MAX(version + 1, g_get_real_time()));
    client_insert(client, "upkeep", row);
}

static void learn_servers(Client *client)
{
    g_autoptr(GPtrArray) version = client_ask_texts(client, "SELECT version()");
    client->release = version->len > 0 ? g_ascii_strtoll(version->pdata[0], NULL, 10) : 0;
    client->shards = client->replicas = 1;
    if (!client->cluster)
        return;
    g_auto(Answer) answer = client_ask(client,
                                       "SELECT count(), uniqExact(shard_num), toInt64(max(replica_num)) FROM "
                                       "system.clusters WHERE cluster = '%s'",
                                       client->cluster);
    gint64 nodes = answer_next(&answer) ? answer_number(&answer) : 0;
    if (nodes == 0)
        client_fail(client, ERROR_FAILED,
                    "ClickHouse has no cluster %s (set cluster in [store] to a name in its remote_servers)",
                    client->cluster);
    client->shards = answer_number(&answer);
    client->replicas = answer_number(&answer);
    if (nodes != client->servers->len)
        client_fail(client, ERROR_FAILED,
                    "the ClickHouse cluster %s has " NUMERAL
                    " nodes, and url in [store] has %u (list each node there once)",
                    client->cluster, nodes, client->servers->len);
}

static void pin(Client *client, guint server)
{
    client->current = server;
    client->pinned = TRUE;
}

/* A node that is down is passed over, if the shard has another. */
gboolean format_next_shard(Client *client, guint *shard)
{
    client->pinned = FALSE;
    if (client->error || ++*shard > client->shards)
        return FALSE;
    for (guint server = 0; client->cluster && server < client->servers->len; server++) {
        pin(client, server);
        if (client_ask_number(client, OWN_SHARD, client->cluster) == *shard)
            return TRUE;
        client_end(client, NULL);
    }
    client->pinned = FALSE;
    if (client->cluster)
        client_fail(client, ERROR_FAILED,
                    "no node of ClickHouse's shard %u answers (start one, and check url in [store])", *shard);
    return !client->error;
}

static gint64 count_tables(Client *client, const char *name)
{
    return client_ask_number(client,
                             "SELECT count() FROM system.tables WHERE database = '%s' AND name = '%s'",
                             client->database, name);
}

/* 0 if there is none, or its making was cut short. */
static gint64 read_format(Client *client)
{
    if (count_tables(client, "upkeep") <= 0)
        return 0;
    gint64 shards = client->cluster ? client->shards : 0;
    if ((count_tables(client, "upkeep_shard") > 0) != (shards > 0))
        client_fail(
            client, ERROR_FAILED,
            "the ClickHouse database %s was made for %s (%s cluster in [store], or name another database)",
            client->database, shards ? "one node" : "a cluster", shards ? "remove" : "set");
    gint64 format = setting_get(client, "format");
    if (format == UNKNOWN && client->error && strstr(client->error->message, "upkeep_shard"))
        client_end(client, NULL); /* some node has yet to get its tables */
    return MAX(format, 0);
}

static void refuse_other_format(Client *client, gint64 format)
{
    if (format != LATEST)
        client_fail(client, ERROR_FAILED,
                    "the ClickHouse database %s has format " NUMERAL ", and this release uses " NUMERAL
                    " (%s)",
                    client->database, format, LATEST,
                    format > LATEST ? "use the newer jobtrail that wrote it"
                                    : "start this release's server to upgrade it");
}

/* Another number of shards would put an id's new rows away from its old ones. */
static void check_shards(Client *client)
{
    gint64 shards = client_ask_number(client, "SELECT max(value) FROM @upkeep WHERE name = 'shards'");
    if (shards > 0 && shards != client->shards)
        client_fail(client, ERROR_FAILED,
                    "the ClickHouse database %s was made for " NUMERAL " shards, not " NUMERAL
                    " (put the cluster back, or export into a new database)",
                    client->database, shards, client->shards);
}

/* From the first step, because a node may be new. */
static void migrate(Client *client)
{
    for (guint server = 0; !client->error && server < client->servers->len; server++) {
        pin(client, server);
        for (gint64 step = 0; step < LATEST; step++)
            steps[step](client);
    }
    client->pinned = FALSE;
    gint64 format = setting_get(client, "format");
    check_shards(client);
    if (format > LATEST)
        refuse_other_format(client, format);
    setting_put(client, "shards", client->shards);
    setting_put(client, "format", LATEST);
}

void format_prepare(Client *client, StoreAccess access)
{
    learn_servers(client);
    gint64 format = read_format(client);
    if (format == 0 && access != STORE_WRITE) {
        client_fail(client, ERROR_NOT_FOUND,
                    "there is no store in the ClickHouse database %s (start jobtrail-server, which makes it)",
                    client->database);
    } else if (format < LATEST && access != STORE_READ) {
        migrate(client);
    } else {
        refuse_other_format(client, format);
        if (client->cluster)
            check_shards(client);
    }
}

void format_check(Client *client)
{
    refuse_other_format(client, MAX(setting_get(client, "format"), 0));
}
