/* Samples, as one chunk for each stay, series and hour. */
#include <string.h>

#include "store/chunk.h"
#include "store/facts.h"
#include "store/sqlite/private.h"

static int compare_chunks(const StaySample *a, const StaySample *b)
{
    return FIRST_DIFFERENCE(
        compare_numbers(a->stay, b->stay), g_strcmp0(a->record->step, b->record->step),
        compare_numbers(a->record->task, b->record->task),
        compare_numbers(a->record->source, b->record->source),
        g_strcmp0(a->record->subject, b->record->subject),
        compare_numbers(chunk_hour(a->record->head.time_us), chunk_hour(b->record->head.time_us)));
}

static int by_chunk_and_time(const void *first, const void *second)
{
    const StaySample *a = first, *b = second;
    int order = compare_chunks(a, b);
    return order ? order : compare_numbers(a->record->head.time_us, b->record->head.time_us);
}

static GArray *read_rows(Database *database, sqlite3_stmt *query, int column)
{
    g_autoptr(GBytes) chunk = column_bytes(query, column);
    GArray *rows = chunk ? chunk_decode(chunk) : NULL;
    if (!rows)
        database_damaged(database, "some samples cannot be unpacked");
    return rows ? rows : chunk_rows_new();
}

static void put_chunk(Database *database, const StaySample *samples, guint count)
{
    Value stay = NUMBER(samples->stay), step = TEXT(samples->record->step);
    Value task = NUMBER(samples->record->task), source = NUMBER(samples->record->source);
    Value subject = TEXT(samples->record->subject);
    Value hour = NUMBER(chunk_hour(samples->record->head.time_us));
    sqlite3_stmt *query =
        database_query(database,
                       "SELECT id, data FROM chunks WHERE stay = ? AND step IS ? AND hour = ?"
                       " AND task IS ? AND source IS ? AND subject IS ?",
                       VALUES(stay, step, hour, task, source, subject));
    gint64 id = database_next(database, query) ? column_number(query, 0) : UNKNOWN;
    g_autoptr(GArray) rows = id != UNKNOWN ? read_rows(database, query, 1) : chunk_rows_new();
    sqlite3_reset(query);

    gboolean changed = FALSE;
    for (guint i = 0; i < count; i++)
        changed |= chunk_rows_add(rows, samples[i].record);
    if (!changed)
        return;
    g_autoptr(GBytes) chunk = chunk_encode(rows);
    if (id != UNKNOWN)
        database_run(database, "UPDATE chunks SET data = ? WHERE id = ?", VALUES(BYTES(chunk), NUMBER(id)));
    else
        database_run(database,
                     "INSERT INTO chunks (stay, step, hour, task, source, subject, data)"
                     " VALUES (?, ?, ?, ?, ?, ?, ?)",
                     VALUES(stay, step, hour, task, source, subject, BYTES(chunk)));
}

void samples_put(Database *database, GArray *samples)
{
    g_array_sort(samples, by_chunk_and_time);
    for (guint first = 0, count; first < samples->len; first += count) {
        const StaySample *run = &g_array_index(samples, StaySample, first);
        for (count = 1; first + count < samples->len && compare_chunks(run, run + count) == 0;)
            count++;
        put_chunk(database, run, count);
    }
}

static SampleRecord *sample_from_row(sqlite3_stmt *query, const ChunkRow *row)
{
    SampleRecord *sample = record_new(RECORD_SAMPLE);
    sample->head.cluster = g_strdup(column_text(query, 0));
    sample->head.job = g_strdup(column_text(query, 1));
    sample->head.node = g_strdup(column_text(query, 2));
    sample->head.first_seen_us = column_number(query, 3);
    sample->head.time_us = row->time_us;
    sample->step = g_strdup(column_text(query, 4));
    sample->task = column_number(query, 6);
    sample->source = column_number(query, 7);
    sample->subject = g_strdup(column_text(query, 8));
    memcpy(sample->values, row->values, sizeof sample->values);
    return sample;
}

void samples_load(Database *database, gint64 job, RecordBatch *batch)
{
    sqlite3_stmt *query =
        database_query(database,
                       "SELECT cluster, job, node, first_seen_us, step, data, task, source, subject"
                       " FROM stays s JOIN chunks t ON t.stay = s.id WHERE s.bound_to = ?"
                       " ORDER BY node, first_seen_us, source, subject, step, task, hour",
                       VALUES(NUMBER(job)));
    while (database_next(database, query)) {
        g_autoptr(GArray) rows = read_rows(database, query, 5);
        for (guint i = 0; i < rows->len; i++)
            g_ptr_array_add(batch, sample_from_row(query, &g_array_index(rows, ChunkRow, i)));
    }
}
