#include "store/sqlite/samples.h"

#include "base/clock.h"
#include "base/compress.h"
#include "base/units.h"
#include "store/facts.h"
#include "store/sqlite/private.h"
#include "store/thinning.h"

/* A stay is merged once its blocks span between one and two of these, so that stays that began together are
 * not merged together. Each merge rewrites the hour so far. */
#define MERGE_SPAN_US (10 * G_TIME_SPAN_MINUTE)
#define MOST_BLOCKS 256
#define MOST_BLOCK_BYTES (4 * MIB) /* of a stay's together */

#define SILENCE_US (3 * MERGE_SPAN_US)
#define SILENT_STAYS_PER_BATCH 100

/* Far beyond what an agent sends. They bound the memory of a merge. */
#define MOST_CHUNK_BYTES (64 * MIB) /* with a Piece for each series */
#define MOST_ROWS 16384             /* of one series in a chunk */

/* A row of block_chains. */
typedef struct {
    gint64 newest;
    gint64 blocks;
    gint64 bytes;
    gint64 first_us;
    gint64 last_us;
} Chain;

void block_add(Block *block, const SampleRecord *sample)
{
    gint64 time_us = sample->head.time_us;
    if (!block->packed)
        *block = (Block){g_string_sized_new(256), time_us, time_us};
    block->first_us = MIN(block->first_us, time_us);
    block->last_us = MAX(block->last_us, time_us);
    piece_append_sample(block->packed, sample);
}

void block_clear(Block *block)
{
    if (block->packed)
        g_string_free(g_steal_pointer(&block->packed), TRUE);
}

void samples_damaged(Database *database)
{
    database_damaged(database, "some samples cannot be unpacked");
}

PieceSet piece_set_new(void)
{
    return (PieceSet){g_array_new(FALSE, FALSE, sizeof(Piece)),
                      g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref)};
}

void piece_set_clear(PieceSet *set)
{
    g_array_unref(set->pieces);
    g_ptr_array_unref(set->packs);
}

static void take_pack(PieceSet *set, Database *database, GBytes *packed)
{
    g_ptr_array_add(set->packs, packed);
    if (!packed || !pieces_split(packed, set->pieces))
        samples_damaged(database);
}

gint64 piece_set_add_block(PieceSet *set, Database *database, gint64 block, gint64 since_us)
{
    sqlite3_stmt *query = database_query(
        database, "SELECT previous, last_us, data FROM blocks WHERE id = ?1 AND coalesce(previous < id, 1)",
        VALUES(NUMBER(block)));
    if (!database_next(database, query)) {
        samples_damaged(database);
        return UNKNOWN;
    }
    gboolean wanted = column_number(query, 1) >= since_us;
    gint64 previous = wanted ? column_number(query, 0) : UNKNOWN;
    if (wanted)
        take_pack(set, database, column_bytes(query, 2));
    sqlite3_reset(query);
    return previous;
}

void piece_set_add_chunk(PieceSet *set, Database *database, sqlite3_stmt *query, int column)
{
    const void *data = sqlite3_column_blob(query, column);
    take_pack(set, database,
              decompress_bytes(data, sqlite3_column_bytes(query, column), MOST_CHUNK_BYTES, NULL));
}

/* Leaves one piece for each series, thinned unless the interval is 0. Too much is cut and not refused, since
 * any later batch may be the one to merge this stay. */
static GBytes *pack_chunk(Database *database, gint64 stay, GArray *pieces, gint64 interval_us,
                          gint64 *last_us)
{
    g_autoptr(GString) packed = g_string_new(NULL);
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(SampleRow));
    gsize room = MOST_CHUNK_BYTES;
    gboolean cut = FALSE;
    pieces_sort(pieces);
    for (guint first = 0, count; !database->error && first < pieces->len; first += count) {
        const Piece *run = &g_array_index(pieces, Piece, first);
        count = pieces_of_series(pieces, first);
        if (!pieces_join(run, count, rows))
            samples_damaged(database);
        if (interval_us > 0)
            rows_thin(rows, interval_us);
        Series series = run->series;
        series.rows = (SampleRow *)rows->data;
        series.count = MIN(rows->len, MOST_ROWS);
        gsize before = packed->len;
        piece_append(packed, &series);
        gsize cost = packed->len - before + sizeof(Piece);
        cut |= cost > room || rows->len > MOST_ROWS;
        if (cost > room)
            g_string_truncate(packed, before);
        else
            room -= cost;
        *last_us = MAX(*last_us, series.rows[series.count - 1].time_us);
    }
    if (cut)
        gaps_put_of_stay(database, stay, "samples-cut", "too many samples in one hour on this node");
    return compress_bytes(packed->str, packed->len);
}

static gboolean is_of_task(const Piece *piece)
{
    return piece->series.task != UNKNOWN && piece->series.source == UNKNOWN;
}

static void merge_into_chunk(Database *database, gint64 stay, const Piece *pieces, guint count)
{
    Value tasks = NUMBER(is_of_task(pieces)), hour = NUMBER(chunk_hour(pieces->first_us));
    g_auto(PieceSet) set = piece_set_new();
    sqlite3_stmt *query =
        database_query(database, "SELECT id, data FROM chunks WHERE stay = ? AND of_tasks = ? AND hour = ?",
                       VALUES(NUMBER(stay), tasks, hour));
    gint64 id = database_next(database, query) ? column_number(query, 0) : UNKNOWN, last_us = UNKNOWN;
    if (id != UNKNOWN)
        piece_set_add_chunk(&set, database, query, 1);
    sqlite3_reset(query);

    g_autoptr(GBytes) chunk =
        pack_chunk(database, stay, g_array_append_vals(set.pieces, pieces, count), 0, &last_us);
    database_run(
        database,
        id != UNKNOWN
            ? "UPDATE chunks SET thinned = 0, last_us = ?2, data = ?3 WHERE id = ?1"
            : "INSERT INTO chunks (id, last_us, data, stay, of_tasks, hour) VALUES (?, ?, ?, ?, ?, ?)",
        VALUES(NUMBER(id), NUMBER(last_us), BYTES(chunk), NUMBER(stay), tasks, hour));
}

void samples_thin(Database *database, gint64 chunk, gint64 interval_us)
{
    g_auto(PieceSet) set = piece_set_new();
    sqlite3_stmt *query =
        database_query(database, "SELECT data, stay FROM chunks WHERE id = ?", VALUES(NUMBER(chunk)));
    gint64 stay = database_next(database, query) ? column_number(query, 1) : UNKNOWN;
    if (stay != UNKNOWN)
        piece_set_add_chunk(&set, database, query, 0);
    sqlite3_reset(query);
    gint64 last_us = UNKNOWN;
    g_autoptr(GBytes) packed = pack_chunk(database, stay, set.pieces, interval_us, &last_us);
    database_run(database, "UPDATE chunks SET thinned = 1, data = ? WHERE id = ?",
                 VALUES(BYTES(packed), NUMBER(chunk)));
}

static int by_chunk(const void *first, const void *second)
{
    const Piece *a = first, *b = second;
    int order = is_of_task(a) - is_of_task(b);
    return order ? order : compare_numbers(chunk_hour(a->first_us), chunk_hour(b->first_us));
}

/* A piece of a block is one row, so it lies in one hour. */
static void merge(Database *database, gint64 stay, gint64 newest, GBytes *more)
{
    g_auto(PieceSet) set = piece_set_new();
    if (more)
        take_pack(&set, database, g_bytes_ref(more));
    for (gint64 block = newest; block != UNKNOWN;)
        block = piece_set_add_block(&set, database, block, UNKNOWN);
    g_array_sort(set.pieces, by_chunk);
    for (guint first = 0, count; first < set.pieces->len; first += count) {
        const Piece *run = &g_array_index(set.pieces, Piece, first);
        for (count = 1; first + count < set.pieces->len && by_chunk(run, run + count) == 0;)
            count++;
        merge_into_chunk(database, stay, run, count);
    }
    if (newest != UNKNOWN)
        database_run(database, "DELETE FROM block_chains WHERE stay = ?", VALUES(NUMBER(stay)));
}

static Chain read_chain(Database *database, gint64 stay)
{
    Chain chain = {.newest = UNKNOWN, .first_us = G_MAXINT64, .last_us = UNKNOWN};
    sqlite3_stmt *query = database_query(
        database, "SELECT newest, blocks, bytes, first_us, last_us FROM block_chains WHERE stay = ?",
        VALUES(NUMBER(stay)));
    if (database_next(database, query))
        chain = (Chain){column_number(query, 0), column_number(query, 1), column_number(query, 2),
                        column_number(query, 3), column_number(query, 4)};
    sqlite3_reset(query);
    return chain;
}

void samples_merge(Database *database, gint64 stay)
{
    merge(database, stay, read_chain(database, stay).newest, NULL);
}

static gboolean is_due(const Chain *chain, gint64 stay)
{
    guint64 span_us = MERGE_SPAN_US + (guint64)stay * 7919 * SECOND_US % MERGE_SPAN_US;
    return (guint64)chain->last_us - (guint64)chain->first_us >= span_us || chain->blocks > MOST_BLOCKS ||
           chain->bytes > MOST_BLOCK_BYTES;
}

static void append_block(Database *database, gint64 stay, const Chain *chain, GBytes *packed)
{
    gint64 id = database_insert(database, "INSERT INTO blocks (previous, last_us, data) VALUES (?, ?, ?)",
                                VALUES(NUMBER(chain->newest), NUMBER(chain->last_us), BYTES(packed)));
    database_run(
        database,
        chain->newest != UNKNOWN
            ? "UPDATE block_chains SET newest = ?2, blocks = ?3, bytes = ?4, first_us = ?5, last_us = ?6"
              " WHERE stay = ?1"
            : "INSERT INTO block_chains (stay, newest, blocks, bytes, first_us, last_us, oldest, begun_us)"
              " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?2, ?7)",
        VALUES(NUMBER(stay), NUMBER(id), NUMBER(chain->blocks), NUMBER(chain->bytes), NUMBER(chain->first_us),
               NUMBER(chain->last_us), NUMBER(g_get_real_time())));
}

void samples_put(Database *database, gint64 stay, const Block *block, gboolean ended)
{
    if (!block->packed) {
        if (ended)
            samples_merge(database, stay);
        return;
    }
    g_autoptr(GBytes) packed = g_bytes_new_static(block->packed->str, block->packed->len);
    Chain chain = read_chain(database, stay);
    chain.blocks++;
    chain.bytes += (gint64)block->packed->len;
    chain.first_us = MIN(chain.first_us, block->first_us);
    chain.last_us = MAX(chain.last_us, block->last_us);
    if (ended || is_due(&chain, stay))
        merge(database, stay, chain.newest, packed);
    else
        append_block(database, stay, &chain, packed);
}

/* Also one from the future, or a clock that was set back would hold the log for as long. */
static gint64 find_silent_stay(Database *database)
{
    return database_run(database,
                        "SELECT stay FROM (SELECT stay, begun_us FROM block_chains ORDER BY oldest LIMIT 1)"
                        " WHERE abs(? - begun_us) > ?",
                        VALUES(NUMBER(g_get_real_time()), NUMBER(SILENCE_US)));
}

void samples_tidy(Database *database)
{
    gint64 stay;
    for (int i = 0; i < SILENT_STAYS_PER_BATCH && (stay = find_silent_stay(database)) != UNKNOWN; i++)
        samples_merge(database, stay);
    database_run(database,
                 "DELETE FROM blocks WHERE id < coalesce((SELECT min(oldest) FROM block_chains), ?)",
                 VALUES(NUMBER(G_MAXINT64)));
}
