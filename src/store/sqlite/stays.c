#include "store/sqlite/stays.h"

#include "store/facts.h"

guint stay_hash(const void *record)
{
    const Record *head = record;
    return g_str_hash(head->job) * 31 + g_str_hash(head->node) + (guint)head->first_seen_us;
}

gboolean stay_equal(const void *first, const void *second)
{
    const Record *a = first, *b = second;
    return a->first_seen_us == b->first_seen_us && g_str_equal(a->job, b->job) &&
           g_str_equal(a->node, b->node) && g_str_equal(a->cluster, b->cluster);
}

static void stay_part_free(void *pointer)
{
    StayPart *stay = pointer;
    g_ptr_array_unref(stay->records);
    block_clear(&stay->samples);
    g_free(stay->scheduler);
    g_free(stay);
}

static void read_summary(StayPart *stay, sqlite3_stmt *query)
{
    g_free(stay->scheduler);
    stay->scheduler = g_strdup(column_text(query, 0));
    stay->uid = column_number(query, 1);
    stay->ended_us = column_number(query, 2);
}

static StayPart *find_or_add(Database *database, const Record *head)
{
    StayPart *stay = g_new(StayPart, 1);
    *stay = (StayPart){head, g_ptr_array_new(), .uid = UNKNOWN, .ended_us = UNKNOWN};
    Values key = VALUES(TEXT(head->cluster), TEXT(head->job), TEXT(head->node), NUMBER(head->first_seen_us));
    sqlite3_stmt *query =
        database_query(database,
                       "SELECT scheduler, uid, ended_us, id,"
                       " (SELECT rollup IS NULL FROM job_shares h WHERE h.job = s.bound_to)"
                       " FROM stays s WHERE cluster = ? AND job = ? AND node = ? AND first_seen_us = ?",
                       key);
    stay->is_new = !database_next(database, query);
    if (stay->is_new) {
        stay->id = database_insert(
            database, "INSERT INTO stays (cluster, job, node, first_seen_us) VALUES (?, ?, ?, ?)", key);
        return stay;
    }
    read_summary(stay, query);
    stay->id = column_number(query, 3);
    stay->runs = column_number(query, 4) == 1;
    sqlite3_reset(query);
    return stay;
}

static int by_id(const void *a, const void *b)
{
    return compare_numbers((*(StayPart *const *)a)->id, (*(StayPart *const *)b)->id);
}

/* A server's batch is far larger than the processor's cache. */
static void prefetch_after(const GPtrArray *records, guint index)
{
    if (index + 8 >= records->len)
        return;
    for (gsize offset = 0; offset < sizeof(SampleRecord); offset += 64)
        __builtin_prefetch((const char *)records->pdata[index + 8] + offset);
    const Record *near = records->pdata[index + 4];
    __builtin_prefetch(near->cluster);
    __builtin_prefetch(near->job);
    __builtin_prefetch(near->node);
}

GPtrArray *stays_group(Database *database, const GPtrArray *records)
{
    GPtrArray *stays = g_ptr_array_new_with_free_func(stay_part_free);
    g_autoptr(GHashTable) found = g_hash_table_new(stay_hash, stay_equal);
    StayPart *stay = NULL;
    for (guint i = 0; i < records->len; i++) {
        Record *record = records->pdata[i];
        prefetch_after(records, i);
        if ((!stay || !stay_equal(stay->head, record)) && !(stay = g_hash_table_lookup(found, record))) {
            stay = find_or_add(database, record);
            g_hash_table_insert(found, record, stay);
            g_ptr_array_add(stays, stay);
        }
        if (record->kind == RECORD_SAMPLE)
            block_add(&stay->samples, (SampleRecord *)record);
        else
            g_ptr_array_add(stay->records, record);
    }
    g_ptr_array_sort(stays, by_id);
    return stays;
}

#define LATEST(column, condition)                                                                            \
    "(SELECT " column " FROM node_totals WHERE stay = ?1 " condition                                         \
    " ORDER BY time_us DESC, run DESC LIMIT 1)"
#define LATEST_KNOWN(column) LATEST(column, "AND " column " IS NOT NULL")

static gboolean has_summary(const StayPart *stay, const char *scheduler, gint64 uid, gint64 ended_us)
{
    return g_strcmp0(stay->scheduler, scheduler) == 0 && stay->uid == uid && stay->ended_us == ended_us;
}

/* Running totals come again and again, and those that agree with the summary cannot change it. */
gboolean stays_sum_up(Database *database, StayPart *stay, const NodeTotalsRecord *totals)
{
    if (has_summary(stay, totals->scheduler, totals->uid, totals->ended_us))
        return FALSE;
    sqlite3_stmt *query = database_query(
        database, "SELECT " LATEST_KNOWN("scheduler") ", " LATEST_KNOWN("uid") ", " LATEST("ended_us", ""),
        VALUES(NUMBER(stay->id)));
    gboolean changed =
        database_next(database, query) &&
        !has_summary(stay, column_text(query, 0), column_number(query, 1), column_number(query, 2));
    if (changed)
        read_summary(stay, query);
    sqlite3_reset(query);
    if (changed)
        database_run(
            database, "UPDATE stays SET scheduler = ?, uid = ?, ended_us = ? WHERE id = ?",
            VALUES(TEXT(stay->scheduler), NUMBER(stay->uid), NUMBER(stay->ended_us), NUMBER(stay->id)));
    return changed;
}
