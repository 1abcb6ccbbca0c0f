/* Merges tombstones with what they bury, or else deletes that. */
#include "base/units.h"
#include "store/clickhouse/private.h"

#define LARGEST_DELETION (512 * KIB) /* a replicated table keeps the statement in ZooKeeper */
#define ROWS_PER_DELETION 10000
#define BURIED "buried:"

/* No writer that read a row before its tombstone came is still at work after this time. */
#define TOMBSTONE_LIFE_US DAY_US

gboolean house_rest(House *house, const Upkeep *upkeep)
{
    if (!house->client.error && upkeep->rest && !upkeep->rest(upkeep->context, 0))
        client_fail(&house->client, ERROR_FAILED, "the work on the ClickHouse database %s was stopped",
                    house->client.database);
    return !house->client.error;
}

void upkeep_put_row(GString *rows, const char *name, gint64 value, gint64 version)
{
    row_put_text(rows, name);
    row_put_number(rows, value);
    row_put_number(rows, version);
}

static void put_note(GString *rows, const char *partition, gint64 value, gint64 version)
{
    g_autofree char *name = g_strconcat(BURIED, partition, NULL);
    upkeep_put_row(rows, name, value, version);
}

void reclaim_note(House *house, GHashTable *partitions)
{
    g_autoptr(GString) rows = g_string_new(NULL);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, partitions);
    for (void *partition; g_hash_table_iter_next(&iterator, &partition, NULL);)
        put_note(rows, partition, TRUE, g_get_real_time());
    client_insert(&house->client, "upkeep", rows);
}

static gint64 ask_parts(Client *client, const char *number, const char *table, const char *partition)
{
    g_autofree char *id = g_strdelimit(g_strdup(partition), ",", '-');
    return client_ask_number(client,
                             "SELECT %s FROM system.parts WHERE concat(database, '.', table) = '@@%s' AND "
                             "active AND partition_id = replaceRegexpAll('%s', '[() ]', '')",
                             number, table, id);
}

/* Returns whether one part now has all that the partition had. ClickHouse declines without a word, as when
 * some of the parts are being merged already. Old replicas always do. */
static gboolean merge(Client *client, const char *table, const char *partition)
{
    if (partition[strspn(partition, "(0123456789, )")])
        client_damaged(client, "a note names no partition");
    gboolean merged = !client_has_old_replicas(client);
    for (guint shard = 0; !client_has_old_replicas(client) && format_next_shard(client, &shard);) {
        gint64 last = ask_parts(client, "max(max_block_number)", table, partition);
        client_run(client, "OPTIMIZE TABLE @@%s PARTITION %s FINAL", table, partition);
        merged &= ask_parts(client, "argMin(max_block_number, min_block_number)", table, partition) >= last;
    }
    return merged && !client->error;
}

/* The rows that lie beside a greater one of their key. */
typedef struct {
    const char *table;
    const char *key; /* the columns after the id, which are numbers */
    const char *rank;
    const char *partitions;
    const char *buried; /* only the ids that have such a row are looked at */
} Outranked;

/* A condition for as many of them as one deletion takes, or NULL if there are none. */
static char *find_outranked(Client *client, const Outranked *rows)
{
    g_auto(Answer) answer = client_ask(
        client,
        "SELECT id, arrayJoin(ranks), [%s] FROM (SELECT id, %s, arrayMap(each -> cityHash64(each), "
        "arrayPopBack(arraySort(groupUniqArray(%s)))) AS ranks FROM @%s WHERE %s AND id IN (SELECT id FROM "
        "@@%s WHERE id != '' AND %s AND %s) GROUP BY id, %s) LIMIT %d",
        rows->key, rows->key, rows->rank, rows->table, rows->partitions, rows->table, rows->partitions,
        rows->buried, rows->key, ROWS_PER_DELETION);
    g_autoptr(GString) list = g_string_new(NULL);
    while (list->len < LARGEST_DELETION && answer_next(&answer)) {
        g_autoptr(GString) row = g_string_new(NULL);
        sql_put_text(row, "(", answer_text(&answer));
        g_string_append_printf(row, ", %" G_GUINT64_FORMAT, (guint64)answer_number(&answer));
        for (guint count = answer_count(&answer); count > 0; count--)
            g_string_append_printf(row, ", " NUMERAL, answer_number(&answer));
        if (list->len == 0)
            g_string_printf(list, "%s)", row->str); /* or one alone would be read as a list of its values */
        g_string_append_printf(list, ", %s)", row->str);
    }
    return list->len > 0 ? g_strdup_printf("%s AND (id, cityHash64(%s), %s) IN (%s)", rows->partitions,
                                           rows->rank, rows->key, list->str)
                         : NULL;
}

/* Returns whether none is left. Unless it waits, it starts one deletion at most. */
static gboolean delete_outranked(House *house, const Upkeep *upkeep, const Outranked *rows, gboolean waits)
{
    do {
        g_autofree char *condition = find_outranked(&house->client, rows);
        if (!condition)
            return !house->client.error;
        house_delete(house, rows->table, condition, waits);
    } while (waits && house_rest(house, upkeep));
    return FALSE;
}

/* The column `revision` will not do, since a merge takes it from any of a key's rows. It is the third of the
 * value's packed numbers. */
#define VALUE "finalizeAggregation(value)"
#define TAG_AT(place) "reinterpretAsUInt8(substring(" VALUE ", " place ", 1))"
#define AFTER(place) "(" place " + if(" TAG_AT(place) " = 1, 9, greatest(" TAG_AT(place) " - 1, 1)))"
#define HAS_REVISION TAG_AT(AFTER(AFTER("1"))) " > 2"
#define IS_TOMBSTONE "length(" VALUE ") < " AFTER(AFTER(AFTER("1")))

static void reclaim_entries(House *house, const Upkeep *upkeep, gboolean waits)
{
    Client *client = &house->client;
    g_autoptr(GPtrArray) unmerged = g_ptr_array_new();
    g_autoptr(GString) merged_notes = g_string_new(NULL), other_notes = g_string_new(NULL);
    g_auto(Answer) answer =
        client_ask(client, "SELECT name, max(version) FROM @upkeep WHERE name LIKE '" BURIED
                           "(%%,%%)' GROUP BY name HAVING argMax(value, version) = 1");
    while (answer_next(&answer) && house_rest(house, upkeep)) {
        const char *name = answer_text(&answer), *partition = name + MIN(strlen(name), strlen(BURIED));
        gboolean merged = merge(client, "records", partition);
        put_note(merged ? merged_notes : other_notes, partition, FALSE, answer_number(&answer) + 1);
        client_insert(client, "upkeep", merged_notes);
        g_string_truncate(merged_notes, 0);
        if (!merged)
            g_ptr_array_add(unmerged, (char *)partition);
    }
    g_autofree char *partitions = sql_partitions(unmerged);
    Outranked rows = {"records", "part, month, kind, key", VALUE, partitions, HAS_REVISION};
    if (unmerged->len > 0 && (waits || client_has_old_replicas(client)) &&
        delete_outranked(house, upkeep, &rows, waits))
        client_insert(client, "upkeep", other_notes);
}

/* The partitions of `jobs` in which such a tombstone lies beside another row. */
static GPtrArray *find_unmerged(Client *client, const char *buried)
{
    return client_ask_texts(client,
                            "SELECT DISTINCT toString((" JOB_PARTITION ")) FROM @jobs WHERE id IN (SELECT id "
                            "FROM @@jobs WHERE %s) GROUP BY " JOB_PARTITION
                            ", id, queued_us, slot HAVING count() > 1 AND argMax(status, version) = 0",
                            buried);
}

static char *describe_tombstones(gint64 before_us)
{
    return g_strdup_printf("status = 0 AND id != '' AND changed_us < " NUMERAL, before_us);
}

/* Every job that ends leaves tombstones, which merges in the background mostly take care of. */
static void reclaim_jobs(House *house, const Upkeep *upkeep, gboolean waits)
{
    Client *client = &house->client;
    g_autofree char *all = describe_tombstones(g_get_real_time()),
                    *old = describe_tombstones(g_get_real_time() - TOMBSTONE_LIFE_US);
    g_autoptr(GPtrArray) partitions = find_unmerged(client, all);
    gboolean merged = TRUE;
    for (guint i = 0; i < partitions->len && house_rest(house, upkeep); i++)
        merged &= merge(client, "jobs", partitions->pdata[i]);
    Outranked rows = {"jobs", JOB_PARTITION ", queued_us, slot", "version", "1", waits ? all : old};
    if ((merged || delete_outranked(house, upkeep, &rows, waits)) &&
        client_ask_number(client, "SELECT changed_us FROM @jobs WHERE %s LIMIT 1", old) != UNKNOWN)
        house_delete(house, "jobs", old, FALSE);
}

void reclaim_buried(House *house, const Upkeep *upkeep, gboolean waits)
{
    reclaim_entries(house, upkeep, waits);
    reclaim_jobs(house, upkeep, waits);
}

gboolean clickhouse_reclaim(Store *store, Upkeep *upkeep, GError **error)
{
    House *house = house_begin(store);
    if (!upkeep->dry_run) {
        rollups_refresh(house, upkeep, FALSE);
        reclaim_buried(house, upkeep, FALSE);
        passes_forget_expired(house);
    }
    return client_end(&house->client, error);
}
