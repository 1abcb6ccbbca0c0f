/* Merges tombstones with what they bury, and deletes what is of no more use. */
#include "store/clickhouse/private.h"

#define KEYS_PER_DELETION 5000 /* a replicated table keeps the statement in ZooKeeper */
#define BURIED "buried:"
#define POLL_US (20 * MILLISECOND_US)
#define DELETION_PATIENCE_US HOUR_US

/* No writer that read a row before its tombstone came is still at work after this time. */
#define TOMBSTONE_LIFE_US DAY_US

gboolean house_rest(House *house, const Upkeep *upkeep)
{
    if (!house->client.error && upkeep->rest && !upkeep->rest(upkeep->context, 0))
        client_fail(&house->client, ERROR_FAILED, "the work on the ClickHouse database %s was stopped",
                    house->client.database);
    return !house->client.error;
}

static void await_deletions(Client *client, const char *table)
{
    gint64 until_us = g_get_monotonic_time() + DELETION_PATIENCE_US;
    while (client_ask_number(client,
                             "SELECT count() FROM system.mutations WHERE concat(database, '.', table) = "
                             "'@@%s' AND NOT is_done",
                             table) > 0) {
        if (g_get_monotonic_time() > until_us)
            client_fail(client, ERROR_FAILED, "ClickHouse is still deleting from %s (see system.mutations)",
                        table);
        g_usleep(POLL_US);
    }
}

void house_delete(House *house, const char *table, const char *condition, gboolean waits)
{
    for (guint shard = 0; format_next_shard(&house->client, &shard);) {
        client_run(&house->client, "ALTER TABLE @@%s DELETE WHERE %s", table, condition);
        if (waits && !client_has_old_replicas(&house->client))
            await_deletions(&house->client, table);
    }
}

static void put_note(GString *rows, const char *partition, gint64 value, gint64 version)
{
    g_autofree char *name = g_strconcat(BURIED, partition, NULL);
    row_put_text(rows, name);
    row_put_number(rows, value);
    row_put_number(rows, version);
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

static void merge(Client *client, const char *table, const char *partition)
{
    if (partition[strspn(partition, "(0123456789, )")])
        client_damaged(client, "a note names no partition");
    for (guint shard = 0; format_next_shard(client, &shard);)
        client_run(client, "OPTIMIZE TABLE @@%s PARTITION %s FINAL", table, partition);
}

/* Whether no entry with a revision lies beside another row of its key. */
static gboolean is_merged(Client *client, const char *partition)
{
    gint64 part = g_ascii_strtoll(partition + 1, NULL, 10),
           month = g_ascii_strtoll(strchr(partition, ',') + 1, NULL, 10);
    return client_ask_number(client,
                             "SELECT toInt64(1) FROM @records WHERE part = " NUMERAL " AND month = " NUMERAL
                             " AND id IN (SELECT id FROM @@records WHERE part = " NUMERAL
                             " AND month = " NUMERAL " AND revision > 0)"
                             " GROUP BY id, kind, key HAVING count() > 1 AND max(revision) > 0 LIMIT 1",
                             part, month, part, month) == UNKNOWN;
}

static gboolean merge_entries(House *house, const Upkeep *upkeep)
{
    Client *client = &house->client;
    gboolean merged = TRUE;
    g_auto(Answer) answer =
        client_ask(client, "SELECT name, max(version) FROM @upkeep WHERE name LIKE '" BURIED
                           "(%%,%%)' GROUP BY name HAVING argMax(value, version) = 1");
    while (answer_next(&answer) && house_rest(house, upkeep)) {
        const char *name = answer_text(&answer), *partition = name + MIN(strlen(name), strlen(BURIED));
        g_autoptr(GString) done = g_string_new(NULL);
        put_note(done, partition, FALSE, answer_number(&answer) + 1);
        merge(client, "records", partition);
        if (!client->error && is_merged(client, partition))
            client_insert(client, "upkeep", done);
        else
            merged = FALSE;
    }
    return merged;
}

/* The partitions of `jobs` in which a tombstone lies beside another row, each with the age of the oldest
 * such. */
static Answer find_unmerged(Client *client)
{
    return client_ask(
        client, "SELECT place, min(buried_us) FROM (SELECT concat('(', toString(stage), ', ', "
                "toString(queued_month), ', ', toString(left_month), ', ', toString(month), ')') AS place,"
                " max(changed_us) AS buried_us FROM @jobs WHERE id IN (SELECT id FROM @@jobs WHERE status = "
                "0) GROUP BY place, id, queued_us, slot"
                " HAVING count() > 1 AND argMax(status, version) = 0) GROUP BY place");
}

static gboolean merge_jobs(House *house, const Upkeep *upkeep)
{
    Client *client = &house->client;
    gint64 start_us = g_get_real_time(), unmerged_us = G_MAXINT64;
    g_auto(Answer) before = find_unmerged(client);
    for (; answer_next(&before) && house_rest(house, upkeep); answer_number(&before))
        merge(client, "jobs", answer_text(&before));
    g_auto(Answer) after = find_unmerged(client);
    while (answer_next(&after)) {
        answer_text(&after);
        gint64 buried_us = answer_number(&after);
        unmerged_us = MIN(unmerged_us, buried_us);
    }
    g_autofree char *old = g_strdup_printf("status = 0 AND changed_us < " NUMERAL,
                                           MIN(unmerged_us, start_us) - TOMBSTONE_LIFE_US);
    if (client_ask_number(client, "SELECT changed_us FROM @jobs WHERE %s LIMIT 1", old) != UNKNOWN)
        house_delete(house, "jobs", old, FALSE);
    return unmerged_us >= start_us;
}

/* Deletes the rows that lie beside a later one of their key. `key` is the two columns after the id. */
static void delete_outranked(House *house, const char *table, const char *key, const char *rank,
                             const char *buried, const char *partition)
{
    for (guint count = KEYS_PER_DELETION; count == KEYS_PER_DELETION;) {
        g_auto(Answer) answer = client_ask(
            &house->client,
            "SELECT id, %s, arrayJoin(ranks) FROM (SELECT id, %s, "
            "arrayPopBack(arraySort(groupUniqArray(%s))) AS ranks"
            " FROM @%s WHERE %s AND id IN (SELECT id FROM @@%s WHERE %s) GROUP BY id, %s) LIMIT %d",
            key, key, rank, table, partition, table, buried, key, KEYS_PER_DELETION);
        g_autoptr(GString) rows = g_string_new(NULL);
        g_string_printf(rows, "%s AND (id, %s, %s) IN (('', 0, 0, 0)", partition, key, rank);
        for (count = 0; answer_next(&answer); count++) {
            sql_put_text(rows, ", (", answer_text(&answer));
            for (int i = 0; i < 3; i++)
                g_string_append_printf(rows, ", " NUMERAL, answer_number(&answer));
            g_string_append_c(rows, ')');
        }
        if (count > 0)
            house_delete(house, table, g_string_append_c(rows, ')')->str, TRUE);
        if (client_has_old_replicas(&house->client))
            return; /* it did not wait, and would find the same rows */
    }
}

void reclaim_by_deleting(House *house)
{
    g_auto(Answer) answer =
        client_ask(&house->client, "SELECT DISTINCT part, month FROM @records WHERE revision > 0");
    while (answer_next(&answer)) {
        gint64 part = answer_number(&answer);
        g_autofree char *partition =
            g_strdup_printf("part = " NUMERAL " AND month = " NUMERAL, part, answer_number(&answer));
        g_autofree char *buried = g_strconcat(partition, " AND revision > 0", NULL);
        delete_outranked(house, "records", "kind, key", "revision", buried, partition);
    }
    delete_outranked(house, "jobs", "queued_us, slot", "version", "status = 0", "1");
}

gboolean reclaim_buried(House *house, const Upkeep *upkeep)
{
    gboolean merged = merge_entries(house, upkeep);
    return merge_jobs(house, upkeep) && merged;
}

gboolean clickhouse_reclaim(Store *store, Upkeep *upkeep, GError **error)
{
    House *house = house_begin(store);
    if (!upkeep->dry_run) {
        rollups_refresh(house, upkeep, FALSE);
        reclaim_buried(house, upkeep);
    }
    return client_end(&house->client, error);
}
