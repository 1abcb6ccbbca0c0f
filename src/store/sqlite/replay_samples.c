/* A stay's samples in order of time, which is not how they are stored. One hour of them is held at a time,
 * packed, and is unpacked a slice at a time. */
#include "base/clock.h"
#include "store/facts.h"
#include "store/sqlite/replay.h"
#include "store/sqlite/samples.h"

enum {
    SLICE_ROWS = 20000,
    SECONDS = HOUR_US / SECOND_US,
};

typedef struct {
    Replay *replay;
    const Job *job; /* only the head of its state is used */
    const Record *head;
    PieceSet set;
    GArray *rows;
} Hour;

/* Returns the first hour from `earliest` on that may have samples, or UNKNOWN. */
static gint64 read_hour(Database *database, gint64 stay, gint64 earliest, PieceSet *set)
{
    gint64 hour = database_run(database, "SELECT min(hour) FROM chunks WHERE stay = ? AND hour >= ?",
                               VALUES(NUMBER(stay), NUMBER(earliest)));
    gint64 block =
        database_run(database, "SELECT newest FROM block_chains WHERE stay = ?", VALUES(NUMBER(stay)));
    while (block != UNKNOWN)
        block = piece_set_add_block(set, database, block, UNKNOWN + 1);
    for (guint i = 0; i < set->pieces->len; i++) {
        gint64 of_block = chunk_hour(g_array_index(set->pieces, Piece, i).first_us);
        if (of_block >= earliest && (hour == UNKNOWN || of_block < hour))
            hour = of_block;
    }
    sqlite3_stmt *query = database_query(database, "SELECT data FROM chunks WHERE stay = ? AND hour = ?",
                                         VALUES(NUMBER(stay), NUMBER(hour)));
    while (database_next(database, query))
        piece_set_add_chunk(set, database, query, 0);
    pieces_sort(set->pieces);
    return hour;
}

/* Unpacks the series whose pieces start at `*next`, and moves that on. */
static gboolean next_series(Hour *hour, guint *next, Series *series)
{
    if (*next >= hour->set.pieces->len)
        return FALSE;
    const Piece *pieces = &g_array_index(hour->set.pieces, Piece, *next);
    guint count = pieces_of_series(hour->set.pieces, *next);
    *next += count;
    if (!pieces_join(pieces, count, hour->rows))
        samples_damaged(hour->replay->database);
    *series = pieces->series;
    series->node = hour->head->node;
    series->first_seen_us = hour->head->first_seen_us;
    series->rows = (SampleRow *)hour->rows->data;
    series->count = hour->rows->len;
    return !hour->replay->database->error;
}

static guint second_of(gint64 time_us)
{
    return (guint)((time_us % HOUR_US + HOUR_US) % HOUR_US / SECOND_US);
}

static int by_time(const void *a, const void *b)
{
    return compare_numbers((*(Record *const *)a)->time_us, (*(Record *const *)b)->time_us);
}

static void tell_slice(Hour *hour, gint64 number, guint first_second, guint last_second)
{
    Series series;
    for (guint next = 0; next_series(hour, &next, &series);) {
        for (const SampleRow *row = series.rows, *end = row + series.count; row < end; row++) {
            guint second = second_of(row->time_us);
            series.rows = row;
            series.count =
                chunk_hour(row->time_us) == number && second >= first_second && second <= last_second;
            series_to_records(hour->replay->read, hour->job, &series, NULL);
        }
    }
    g_ptr_array_sort(hour->replay->read, by_time);
    replay_end(hour->replay);
}

static void tell_hour(Hour *hour, gint64 number)
{
    g_autofree guint *counts = g_new0(guint, SECONDS);
    Series series;
    for (guint next = 0; next_series(hour, &next, &series);) {
        for (guint i = 0; i < series.count; i++)
            counts[second_of(series.rows[i].time_us)] += chunk_hour(series.rows[i].time_us) == number;
    }
    for (guint first = 0, last = 0, rows = 0; last < SECONDS && !hour->replay->error; last++) {
        rows += counts[last];
        if (rows >= SLICE_ROWS || (rows > 0 && last + 1 == SECONDS)) {
            tell_slice(hour, number, first, last);
            first = last + 1;
            rows = 0;
        }
    }
}

void replay_samples(Replay *replay, gint64 stay, const Record *head)
{
    g_autoptr(Job) job = job_new();
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(SampleRow));
    job->state = record_new_like(RECORD_JOB_STATE, head);
    for (gint64 number = UNKNOWN; replay_begin(replay);) {
        Hour hour = {replay, job, head, piece_set_new(), rows};
        number = read_hour(replay->database, stay, number + 1, &hour.set);
        if (replay_end(replay) && number != UNKNOWN)
            tell_hour(&hour, number);
        piece_set_clear(&hour.set);
        if (number == UNKNOWN)
            return;
    }
}
