#include "store/sqlite/reclaim.h"

#include "store/sqlite/months.h"

enum {
    LOG_PATIENCE_MS = 100, /* writers wait meanwhile */
};

#define UNUSED_BLOB                                                                                          \
    "NOT EXISTS (SELECT 1 FROM submissions WHERE script = t.id)"                                             \
    " AND NOT EXISTS (SELECT 1 FROM submissions WHERE environment = t.id)"                                   \
    " AND NOT EXISTS (SELECT 1 FROM environments WHERE base = t.id)"                                         \
    " AND NOT EXISTS (SELECT 1 FROM blobs WHERE base = t.id)"                                                \
    " AND NOT EXISTS (SELECT 1 FROM unplaced WHERE line = t.id)"

static const Sweep unused_blobs[] = {
    {ROWS_OF("blobs", "id", "t.base IS NOT NULL AND " UNUSED_BLOB),
     .statements = {"DELETE FROM blobs WHERE id = ?1"}},
    {ROWS_OF("blobs", "id", "t.base IS NULL AND " UNUSED_BLOB),
     .statements = {"DELETE FROM blobs WHERE id = ?1"}},
};

/* No index leads from a list or a program to its users, so those are all read, while writers go on. What
 * seems unused is first stamped as doomed, and a writer that takes it up clears the stamp. It goes if it
 * still has this collection's stamp, and a second reading finds no user either. */
typedef struct {
    GByteArray *lists; /* this and the next: a byte for each id, set if it is used */
    GByteArray *programs;
} Marks;

static void mark(GByteArray *marks, gint64 id)
{
    if (id >= 0 && id < marks->len)
        marks->data[id] = TRUE;
}

/* Rows that are newer than the marks count as used. */
static gboolean is_unmarked(const GByteArray *marks, gint64 id)
{
    return id < marks->len && !marks->data[id];
}

/* The marking sweeps take this many rows at each step. */
#define RUN " WHERE id BETWEEN ?1 AND ?1 | 1023"
#define RUNS_OF(table) "SELECT min(id) FROM " table " WHERE id >= (?1 + 1023) & ~1023", "SELECT ?1"

static gboolean mark_columns(Sweeper *sweeper, const char *sql, gint64 first)
{
    sqlite3_stmt *query = database_query(sweeper->database, sql, VALUES(NUMBER(first)));
    while (database_next(sweeper->database, query)) {
        for (int i = 0; i < sqlite3_column_count(query); i++)
            mark(((const Marks *)sweeper->context)->lists, column_number(query, i));
    }
    return FALSE;
}

static gboolean mark_uses(Sweeper *sweeper, gint64 first)
{
    return mark_columns(
        sweeper, "SELECT build_ids, libraries, modules, environments, scripts, containers FROM uses" RUN,
        first);
}

static gboolean mark_links(Sweeper *sweeper, gint64 first)
{
    return mark_columns(
        sweeper, "SELECT arguments, static_libraries, shared_libraries, functions, modules FROM links" RUN,
        first);
}

static gboolean mark_rollups(Sweeper *sweeper, gint64 first)
{
    const Marks *marks = sweeper->context;
    g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(Member));
    sqlite3_stmt *query =
        database_query(sweeper->database, "SELECT members FROM rollups" RUN, VALUES(NUMBER(first)));
    while (database_next(sweeper->database, query)) {
        members_read(sweeper->database, query, 0, members);
        for (guint i = 0; i < members->len; i++) {
            for (Topic topic = 0; topic < TOPIC_COUNT; topic++)
                mark(topic == TOPIC_PROGRAMS ? marks->programs : marks->lists,
                     g_array_index(members, Member, i).ids[topic]);
        }
    }
    return FALSE;
}

static gboolean mark_assessments(Sweeper *sweeper, gint64 first)
{
    sqlite3_stmt *query =
        database_query(sweeper->database, "SELECT program FROM assessments" RUN, VALUES(NUMBER(first)));
    while (database_next(sweeper->database, query))
        mark(((const Marks *)sweeper->context)->programs, column_number(query, 0));
    return FALSE;
}

static void mark_all(Sweeper *sweeper)
{
    sweep(sweeper, &(Sweep){RUNS_OF("uses"), mark_uses});
    sweep(sweeper, &(Sweep){RUNS_OF("links"), mark_links});
    sweep(sweeper, &(Sweep){RUNS_OF("rollups"), mark_rollups});
    sweep(sweeper, &(Sweep){RUNS_OF("assessments"), mark_assessments});
}

static gboolean is_unused_list(Sweeper *sweeper, gint64 id)
{
    return is_unmarked(((const Marks *)sweeper->context)->lists, id);
}

static gboolean is_unused_program(Sweeper *sweeper, gint64 id)
{
    return is_unmarked(((const Marks *)sweeper->context)->programs, id);
}

static void doom_list(Sweeper *sweeper, gint64 id)
{
    database_run(sweeper->database, "UPDATE lists SET doomed = ? WHERE id = ?",
                 VALUES(sweeper->bounds[0], NUMBER(id)));
}

static void doom_program(Sweeper *sweeper, gint64 id)
{
    database_run(sweeper->database, "UPDATE programs SET doomed = ? WHERE id = ?",
                 VALUES(sweeper->bounds[0], NUMBER(id)));
}

static GByteArray *marks_new(Database *database, const char *last_id)
{
    guint size = MAX(database_run(database, last_id, NO_VALUES), 0) + 1;
    return g_byte_array_new_take(g_malloc0(size), size);
}

static void collect_lists_and_programs(Sweeper *sweeper)
{
    g_autoptr(GByteArray) lists = marks_new(sweeper->database, "SELECT max(id) FROM lists");
    g_autoptr(GByteArray) programs = marks_new(sweeper->database, "SELECT max(id) FROM programs");
    Marks marks = {lists, programs};
    sweeper_settle(sweeper);
    sweeper->context = &marks;
    sweeper->bounds[0] = NUMBER((gint64)g_random_int() << 30 ^ g_random_int());
    mark_all(sweeper);
    gint64 doomed =
        sweep(sweeper, &(Sweep){ROWS_OF("lists", "id", "1"), is_unused_list, .change = doom_list});
    doomed +=
        sweep(sweeper, &(Sweep){ROWS_OF("programs", "id", "1"), is_unused_program, .change = doom_program});
    if (doomed > 0) {
        mark_all(sweeper);
        sweep(sweeper, &(Sweep){ROWS_OF("lists", "id", "doomed = ?3"), is_unused_list,
                                .statements = {"DELETE FROM lists WHERE id = ?1"}});
        sweep(sweeper, &(Sweep){ROWS_OF("programs", "id", "doomed = ?3"), is_unused_program,
                                .statements = {"DELETE FROM programs WHERE id = ?1"}});
    }
    sweeper->context = NULL;
}

void reclaim_blobs(Sweeper *sweeper)
{
    for (gsize i = 0; i < G_N_ELEMENTS(unused_blobs); i++)
        sweep(sweeper, &unused_blobs[i]);
}

void reclaim_content(Sweeper *sweeper)
{
    months_close(sweeper);
    reclaim_blobs(sweeper);
    collect_lists_and_programs(sweeper);
}

gboolean reclaim_log(Sweeper *sweeper, int patience_ms)
{
    Database *database = sweeper->database;
    database_script(database, "PRAGMA wal_checkpoint(PASSIVE)");
    database_set_patience(database, patience_ms);
    gint64 busy = database_run(database, "PRAGMA wal_checkpoint(TRUNCATE)", NO_VALUES);
    database_set_patience(database, DATABASE_PATIENCE_MS);
    return sweeper_settle(sweeper) && busy == 0;
}

static void give_back_pages(Sweeper *sweeper)
{
    Database *database = sweeper->database;
    gint64 pages = database_run(database, "PRAGMA freelist_count", NO_VALUES);
    for (; sweeper_settle(sweeper) && pages > 0; pages -= 2048) {
        store_begin(sweeper->store, STORE_WRITE);
        database_script(database, "PRAGMA incremental_vacuum(2048)");
        sweeper_settle(sweeper);
        sweeper_rest(sweeper);
    }
}

gboolean sqlite_reclaim(Store *store, Upkeep *upkeep, GError **error)
{
    if (upkeep->dry_run)
        return TRUE;
    Sweeper sweeper = sweeper_new(store, upkeep);
    reclaim_content(&sweeper);
    give_back_pages(&sweeper);
    if (!sweeper.error)
        reclaim_log(&sweeper, LOG_PATIENCE_MS);
    return sweeper_finish(&sweeper, error);
}
