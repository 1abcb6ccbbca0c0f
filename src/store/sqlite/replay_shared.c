/* Gaps, links and mount health: records that several jobs may share, or that have no job. Each goes once. */
#include "base/list.h"
#include "record/wire.h"
#include "store/binding.h"
#include "store/sqlite/replay.h"
#include "store/sqlite/visible.h"

#define PAGE_ROWS 1000
#define PAGE "t.id > ?2 ORDER BY t.id LIMIT " G_STRINGIFY(PAGE_ROWS)
#define IN_SCOPE(since)                                                                                      \
    "coalesce(t.cluster = ?3, 1) AND coalesce(t.time_us >= ?4, 1) AND coalesce(" since " <= ?5, 1) "         \
    "AND " PAGE

/* The jobs that a gap without one belongs to depend on its first report too, of which the store keeps only
 * the time, and whether it counted several losses. */
static void add_first_report(Replay *replay, gint64 row, const GapRecord *gap)
{
    sqlite3_stmt *query = database_query(
        replay->database, "SELECT first_us, since_us FROM gaps WHERE id = ? AND first_us < time_us",
        VALUES(NUMBER(row)));
    if (gap->head.job || !database_next(replay->database, query))
        return;
    GapRecord *first = record_copy(gap);
    first->head.time_us = column_number(query, 0);
    first->count = MIN(gap->count, column_number(query, 1) < first->head.time_us ? 2 : 1);
    g_ptr_array_add(replay->read, first);
}

static void add_gap(Replay *replay, gint64 row, const GapRecord *gap)
{
    if (row != UNKNOWN && !gap->head.job && !replay_is_first(replay, "gaps", row))
        return;
    add_first_report(replay, row, gap);
    g_ptr_array_add(replay->read, record_ref(gap));
}

void replay_read_gaps(Replay *replay, gint64 attempt)
{
    g_autoptr(RecordBatch) gaps = record_batch_new();
    gaps_load(replay->database, replay->request->viewer, attempt, gaps);
    for (guint i = 0; i < gaps->len; i++) {
        sqlite3_stmt *found = table_find(replay->database, TABLE_GAPS, gaps->pdata[i], NO_VALUES);
        add_gap(replay, found ? table_row(TABLE_GAPS, found) : UNKNOWN, gaps->pdata[i]);
    }
}

static void add_once(Replay *replay, Table table, const char *name, sqlite3_stmt *query)
{
    if (replay_is_first(replay, name, table_row(table, query)))
        g_ptr_array_add(replay->read, table_record(table, query));
}

gboolean replay_takes_all_jobless(const Replay *replay)
{
    const JobFilter *filter = replay->request->filter;
    for (gsize i = 0; i < G_N_ELEMENTS(filter->used); i++) {
        if (filter->used[i])
            return FALSE;
    }
    return replay->request->viewer->administrator && !filter->job && !filter->user &&
           filter->uid == UNKNOWN && !filter->account && !filter->partition && !filter->name &&
           !filter->node && !filter->states && !filter->findings && filter->limit == UNKNOWN;
}

void replay_read_health(Replay *replay, gint64 attempt)
{
    const JobFilter *filter = replay->request->filter;
    if (replay_takes_all_jobless(replay) && filter->since_us == UNKNOWN && filter->until_us == UNKNOWN)
        return;
    sqlite3_stmt *query = table_select(
        replay->database, TABLE_MOUNT_HEALTH,
        "JOIN stays s ON s.node = t.node AND t.cluster IS s.cluster WHERE s.bound_to = ?1"
        " AND t.since_us BETWEEN s.first_seen_us - ?2 AND coalesce(s.ended_us, ?3) AND t.time_us >= "
        "s.first_seen_us - ?4",
        VALUES(NUMBER(attempt), NUMBER(DAY_US), NUMBER(G_MAXINT64), NUMBER(MOUNT_HEALTH_REFRESH_US)));
    while (database_next(replay->database, query))
        add_once(replay, TABLE_MOUNT_HEALTH, "mount_health", query);
}

static sqlite3_stmt *select_links(Replay *replay, const char *wanted, const char *also_visible, Value value)
{
    const Viewer *viewer = replay->request->viewer;
    g_autofree char *visible = visible_condition(viewer, VISIBLE_LINKS);
    g_autofree char *clauses = g_strdup_printf("WHERE %s AND (%s OR %s)", wanted, visible, also_visible);
    return table_select(replay->database, TABLE_LINKS, clauses, VALUES(NUMBER(viewer->uid), value));
}

/* Without its job, which would otherwise appear as one that runs. Should that job's turn come, its own record
 * takes this one's place. */
static void read_links_of_build(Replay *replay, const char *build_id)
{
    sqlite3_stmt *query = select_links(replay, "t.build_id = ?2", "0", TEXT(build_id));
    while (database_next(replay->database, query)) {
        if (!replay_is_first(replay, "links", table_row(TABLE_LINKS, query)))
            continue;
        Record *link = table_record(TABLE_LINKS, query);
        g_clear_pointer(&link->job, g_free);
        link->first_seen_us = UNKNOWN;
        g_ptr_array_add(replay->read, link);
    }
}

void replay_read_links(Replay *replay, gint64 stay)
{
    Database *database = replay->database;
    sqlite3_stmt *query = select_links(
        replay,
        "t.id IN (SELECT l.id FROM stays s JOIN links l USING (job, cluster, first_seen_us, node)"
        " WHERE s.id = ?2)",
        "t.uid IS NULL", NUMBER(stay));
    while (database_next(database, query)) {
        replay_is_first(replay, "links", table_row(TABLE_LINKS, query));
        g_ptr_array_add(replay->read, table_record(TABLE_LINKS, query));
    }
    query = database_query(database, "SELECT " LIST_CONTENT("t.build_ids") " FROM uses t WHERE stay = ?",
                           VALUES(NUMBER(stay)));
    while (database_next(database, query)) {
        g_autoptr(GBytes) build_ids = column_bytes(query, 0);
        for (const char *build_id = NULL; (build_id = list_next(build_ids, build_id));)
            read_links_of_build(replay, build_id);
    }
}

static void sweep(Replay *replay, Table table, const char *name, const char *clauses)
{
    const JobFilter *filter = replay->request->filter;
    gint64 row = 0;
    for (guint count = PAGE_ROWS; count == PAGE_ROWS && replay_begin(replay); replay_end(replay)) {
        sqlite3_stmt *query = table_select(replay->database, table, clauses,
                                           VALUES(NUMBER(UNKNOWN), NUMBER(row), TEXT(filter->cluster),
                                                  NUMBER(filter->since_us), NUMBER(filter->until_us)));
        for (count = 0; database_next(replay->database, query); count++) {
            row = table_row(table, query);
            auto_record GapRecord *gap = table == TABLE_GAPS ? table_record(table, query) : NULL;
            if (gap)
                add_gap(replay, row, gap);
            else
                add_once(replay, table, name, query);
        }
    }
}

/* They have no time or cluster that this release could read, so only a replay of everything has them. */
static void sweep_unplaced(Replay *replay)
{
    for (gint64 line = 0; line != UNKNOWN && replay_begin(replay); replay_end(replay)) {
        line = database_run(replay->database, "SELECT min(line) FROM unplaced WHERE line > ?",
                            VALUES(NUMBER(line)));
        g_autoptr(Blobs) blobs = blobs_new(replay->database);
        g_autoptr(GBytes) text = blobs_get(blobs, line);
        if (text)
            wire_decode_lines(g_bytes_get_data(text, NULL), g_bytes_get_size(text), replay->read,
                              &replay->database->error);
    }
}

void replay_jobless(Replay *replay)
{
    const JobFilter *filter = replay->request->filter;
    if (!replay_takes_all_jobless(replay))
        return;
    sweep(replay, TABLE_GAPS, "gaps", "NOT INDEXED WHERE t.job IS NULL AND " IN_SCOPE("t.since_us"));
    sweep(replay, TABLE_LINKS, "links", "NOT INDEXED WHERE t.job IS NULL AND " IN_SCOPE("t.time_us"));
    sweep(replay, TABLE_MOUNT_HEALTH, "mount_health", "NOT INDEXED WHERE " IN_SCOPE("t.since_us"));
    if (!filter->cluster && filter->since_us == UNKNOWN && filter->until_us == UNKNOWN)
        sweep_unplaced(replay);
}
