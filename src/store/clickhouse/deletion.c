/* Deletes rows on every shard.
 *
 * Old replicas never change the last part that a quorum wrote to a partition, and so never finish a deletion.
 * Each partition therefore gets a filler afterwards: a row that no query takes, as its new last part. */
#include "store/clickhouse/private.h"

#define FIRST_POLL_US (20 * MILLISECOND_US)
#define FIRST_REFILL_US (15 * SECOND_US)
#define PATIENCE_US HOUR_US

typedef struct {
    const char *table;
    const char *columns; /* of its partitions, and then one in which each differs, so that none is taken for a
                            repeat */
    const char *between; /* the values of those two; an empty id adds 1 to a partition's month */
    const char *test;
} Filler;

static const Filler fillers[] = {{"records", "part, month, key", " - 1, ", "id = ''"},
                                 {"jobs", JOB_PARTITION ", slot", " - 1, ", "id = ''"},
                                 {"upkeep", "value", "", "name = ''"},
                                 {NULL, "month, nonce", ", ", "nonce < 0"}};

static const Filler *filler_of(const char *table)
{
    const Filler *filler = fillers;
    while (filler->table && !g_str_equal(filler->table, table))
        filler++;
    return filler;
}

static gint64 make_mark(void)
{
    return (gint64)g_random_int() << 31 | g_random_int() | 1;
}

/* One insert for each partition, so that other writers get their turns. One more has ClickHouse look for
 * work at once, and not after some seconds. */
static void fill_partitions(Client *client, const char *table)
{
    const Filler *filler = filler_of(table);
    g_autoptr(GPtrArray) partitions = client_ask_texts(
        client,
        "SELECT DISTINCT replaceRegexpAll(`partition`, '[^0-9,]', '') FROM system.parts WHERE "
        "concat(database, '.', table) = '@@%s' AND active",
        table);
    for (guint i = 0; partitions->len > 0 && i <= partitions->len; i++)
        client_repeat(client, "INSERT INTO @@%s (%s) VALUES (%s%s" NUMERAL ")", table, filler->columns,
                      (char *)partitions->pdata[i % partitions->len], filler->between, -make_mark());
}

/* A replica lists a deletion only some time after it has taken it. */
static gboolean is_done(Client *client, const char *table, gint64 mark)
{
    return client_ask_number(client,
                             "SELECT count() FROM system.mutations WHERE concat(database, '.', table) = "
                             "'@@%s' AND is_done AND position(command, '" NUMERAL "') > 0",
                             table, mark) != 0;
}

/* An insert that was under way may have come after a filler. */
static void await_deletion(Client *client, const char *table, gint64 mark)
{
    gint64 began_us = g_get_monotonic_time(), refill_us = FIRST_REFILL_US;
    while (!is_done(client, table, mark)) {
        gint64 waited_us = g_get_monotonic_time() - began_us;
        if (waited_us > PATIENCE_US)
            client_fail(client, ERROR_FAILED, "ClickHouse is still deleting from %s (see system.mutations)",
                        table);
        if (waited_us > refill_us && client_has_old_replicas(client)) {
            fill_partitions(client, table);
            refill_us = 2 * (g_get_monotonic_time() - began_us);
        }
        g_usleep(MIN(FIRST_POLL_US + waited_us / 10, SECOND_US));
    }
}

void house_delete(House *house, const char *table, const char *condition, gboolean waits)
{
    Client *client = &house->client;
    gboolean fills = client_has_old_replicas(client);
    gint64 mark = make_mark();
    for (guint shard = 0; format_next_shard(client, &shard);) {
        client_run(client, "ALTER TABLE @@%s DELETE WHERE (%s) AND " NUMERAL " != 0%s%s", table, condition,
                   mark, fills ? " OR " : "", fills ? filler_of(table)->test : "");
        if (fills)
            fill_partitions(client, table);
    }
    for (guint node = 0; waits && client_next_node(client, &node);)
        await_deletion(client, table, mark);
}

char *sql_partitions(const GPtrArray *partitions)
{
    GString *sql = g_string_new("(0");
    for (guint i = 0; i < partitions->len; i++) {
        char *rest;
        gint64 part = g_ascii_strtoll((char *)partitions->pdata[i] + 1, &rest, 10);
        g_string_append_printf(sql, " OR part = " NUMERAL " AND month = " NUMERAL, part,
                               *rest ? g_ascii_strtoll(rest + 1, NULL, 10) : 0);
    }
    return g_string_free(g_string_append_c(sql, ')'), FALSE);
}

/* Old replicas refuse every question from the dropping of a partition until the next insert into it, which a
 * writer that dies would never make. So there it is emptied. */
void house_drop_partitions(House *house, const GPtrArray *partitions)
{
    Client *client = &house->client;
    if (partitions->len > 0 && client_has_old_replicas(client)) {
        g_autofree char *condition = sql_partitions(partitions);
        house_delete(house, "records", condition, FALSE);
        return;
    }
    for (guint i = 0; i < partitions->len; i++) {
        for (guint shard = 0; format_next_shard(client, &shard);)
            client_run(client, "ALTER TABLE @@records DROP PARTITION %s", (char *)partitions->pdata[i]);
    }
}
