#include "store/chunk.h"

#include <string.h>

#include "base/clock.h"
#include "store/columns.h"
#include "store/facts.h"

enum {
    HAS_STEP = 1 << 0,
    HAS_TASK = 1 << 1,
    HAS_SOURCE = 1 << 2,
    HAS_SUBJECT = 1 << 3,
};

gint64 chunk_hour(gint64 time_us)
{
    return time_us / HOUR_US - (time_us % HOUR_US < 0);
}

static void append_text(GString *out, const char *text)
{
    if (text)
        g_string_append_len(out, text, (gssize)strlen(text) + 1);
}

static void append_number(GString *out, gint64 number)
{
    if (number != UNKNOWN)
        varint_append(out, zigzag(number));
}

/* The size of most bodies fits in the one byte that was left for it. */
static void set_size(GString *packed, gsize place)
{
    gsize size = packed->len - place - 1;
    if (size < 0x80) {
        packed->str[place] = (char)size;
        return;
    }
    g_autoptr(GString) number = g_string_new(NULL);
    varint_append(number, size);
    packed->str[place] = number->str[0];
    g_string_insert_len(packed, (gssize)place + 1, number->str + 1, (gssize)number->len - 1);
}

void piece_append(GString *packed, const Series *series)
{
    varint_append(packed, (series->step ? HAS_STEP : 0) | (series->task != UNKNOWN ? HAS_TASK : 0) |
                              (series->source != UNKNOWN ? HAS_SOURCE : 0) |
                              (series->subject ? HAS_SUBJECT : 0));
    append_text(packed, series->step);
    append_number(packed, series->task);
    append_number(packed, series->source);
    append_text(packed, series->subject);
    varint_append(packed, zigzag(series->rows[0].time_us));
    varint_append(packed, series->count);
    gsize size_place = packed->len;
    varint_append(packed, 0);
    columns_append(packed, series->rows, series->count);
    set_size(packed, size_place);
}

void piece_append_sample(GString *packed, const SampleRecord *sample)
{
    SampleRow row;
    row.time_us = sample->head.time_us;
    memcpy(row.values, sample->values, sizeof row.values);
    piece_append(packed, &(Series){NULL, UNKNOWN, sample->step, sample->task, sample->source, sample->subject,
                                   &row, 1});
}

static const char *read_text(ByteReader *reader)
{
    return (const char *)byte_reader_take(reader, strnlen((const char *)reader->next, reader->left) + 1);
}

static gint64 read_number(ByteReader *reader)
{
    return (gint64)unzigzag(byte_reader_varint(reader));
}

static Piece read_piece(ByteReader *reader)
{
    Piece piece = {0};
    guint64 has = byte_reader_varint(reader);
    piece.series.step = has & HAS_STEP ? read_text(reader) : NULL;
    piece.series.task = has & HAS_TASK ? read_number(reader) : UNKNOWN;
    piece.series.source = has & HAS_SOURCE ? read_number(reader) : UNKNOWN;
    piece.series.subject = has & HAS_SUBJECT ? read_text(reader) : NULL;
    piece.first_us = read_number(reader);
    guint64 count = byte_reader_varint(reader);
    piece.series.count = count;
    piece.size = byte_reader_varint(reader);
    piece.body = byte_reader_take(reader, piece.size);
    reader->failed |= count == 0 || count > piece.size; /* each row takes a byte or more */
    return piece;
}

gboolean pieces_split(GBytes *packed, GArray *pieces)
{
    for (ByteReader reader = byte_reader(packed); reader.left > 0;) {
        Piece piece = read_piece(&reader);
        if (reader.failed)
            return FALSE;
        g_array_append_val(pieces, piece);
    }
    return TRUE;
}

gboolean piece_unpack(const Piece *piece, GArray *rows)
{
    guint start = rows->len;
    SampleRow *first = &g_array_index(g_array_set_size(rows, start + piece->series.count), SampleRow, start);
    first->time_us = piece->first_us;
    ByteReader reader = {piece->body, piece->size};
    columns_read(&reader, first, piece->series.count);
    return !reader.failed;
}

static int compare_series(const Series *a, const Series *b)
{
    int order = compare_numbers(a->source, b->source);
    order = order ? order : g_strcmp0(a->subject, b->subject);
    order = order ? order : g_strcmp0(a->step, b->step);
    return order ? order : compare_numbers(a->task, b->task);
}

static int by_series_and_time(const void *first, const void *second)
{
    const Piece *a = first, *b = second;
    int order = compare_series(&a->series, &b->series);
    return order ? order : compare_numbers(a->first_us, b->first_us);
}

void pieces_sort(GArray *pieces)
{
    g_array_sort(pieces, by_series_and_time);
}

guint pieces_of_series(const GArray *pieces, guint first)
{
    const Piece *run = &g_array_index(pieces, Piece, first);
    guint count = 1;
    while (first + count < pieces->len && compare_series(&run->series, &run[count].series) == 0)
        count++;
    return count;
}

static int by_time_then_largest(const void *first, const void *second)
{
    const SampleRow *a = first, *b = second;
    int order = compare_numbers(a->time_us, b->time_us);
    for (Metric metric = 0; order == 0 && metric < METRIC_COUNT; metric++)
        order = compare_numbers(b->values[metric], a->values[metric]);
    return order;
}

static void put_in_order(GArray *rows)
{
    g_array_sort(rows, by_time_then_largest);
    SampleRow *row = (SampleRow *)rows->data;
    guint kept = 1;
    for (guint i = 1; i < rows->len; i++) {
        if (row[i].time_us != row[kept - 1].time_us)
            row[kept++] = row[i];
    }
    g_array_set_size(rows, kept);
}

gboolean pieces_join(const Piece *pieces, guint count, GArray *rows)
{
    g_array_set_size(rows, 0);
    gboolean in_order = TRUE;
    for (guint i = 0; i < count; i++) {
        in_order &= i == 0 || g_array_index(rows, SampleRow, rows->len - 1).time_us < pieces[i].first_us;
        if (!piece_unpack(&pieces[i], rows))
            return FALSE;
    }
    if (!in_order)
        put_in_order(rows);
    return TRUE;
}
