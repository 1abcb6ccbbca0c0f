#include "store/chunk.h"

#include <string.h>

#include "base/clock.h"
#include "base/compress.h"
#include "base/units.h"
#include "store/varint.h"

#define CHUNK_LIMIT (256 * MIB)

/* Time, then the metrics. */
enum {
    COLUMN_COUNT = 1 + METRIC_COUNT,
};

typedef enum {
    KNOWN_NONE,
    KNOWN_ALL,
    KNOWN_SOME, /* a byte for each row follows: 1 where it is known */
} Known;

/* Predicts each value from those before it. All arithmetic wraps, so every value survives. */
typedef struct {
    gboolean steady; /* it expects the last change again, instead of none */
    guint64 value;
    guint64 change;
    gboolean begun;
} Predictor;

static guint64 predict(const Predictor *predictor)
{
    return predictor->value + predictor->change;
}

static void learn(Predictor *predictor, guint64 value)
{
    if (predictor->steady && predictor->begun)
        predictor->change = value - predictor->value;
    predictor->value = value;
    predictor->begun = TRUE;
}

static gint64 *cell(const GArray *rows, guint row, guint column)
{
    ChunkRow *found = &g_array_index(rows, ChunkRow, row);
    return column == 0 ? &found->time_us : &found->values[column - 1];
}

gint64 chunk_hour(gint64 time_us)
{
    return time_us / HOUR_US - (time_us % HOUR_US < 0);
}

GArray *chunk_rows_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(ChunkRow));
}

/* Of two samples with one time, the larger holds. */
static gboolean replace_if_larger(ChunkRow *held, const ChunkRow *row)
{
    guint metric = 0;
    while (metric < METRIC_COUNT && held->values[metric] == row->values[metric])
        metric++;
    if (metric == METRIC_COUNT || held->values[metric] > row->values[metric])
        return FALSE;
    *held = *row;
    return TRUE;
}

gboolean chunk_rows_add(GArray *rows, const SampleRecord *sample)
{
    ChunkRow row = {.time_us = sample->head.time_us};
    memcpy(row.values, sample->values, sizeof row.values);
    guint place = rows->len;
    while (place > 0 && *cell(rows, place - 1, 0) > row.time_us)
        place--;
    if (place > 0 && *cell(rows, place - 1, 0) == row.time_us)
        return replace_if_larger(&g_array_index(rows, ChunkRow, place - 1), &row);
    g_array_insert_val(rows, place, row);
    return TRUE;
}

static void append_values(GString *out, const GArray *rows, guint column, guint shift, gboolean steady)
{
    Predictor predictor = {.steady = steady};
    varint_append(out, shift * 2 + steady);
    for (guint row = 0; row < rows->len; row++) {
        gint64 value = *cell(rows, row, column);
        if (value == UNKNOWN)
            continue;
        guint64 miss = ((guint64)value >> shift) - predict(&predictor);
        varint_append(out, (miss << 1) ^ -(miss >> 63));
        learn(&predictor, (guint64)value >> shift);
    }
}

/* Writes them with both predictors, and keeps the shorter. */
static void append_shortest(GString *out, const GArray *rows, guint column, guint shift)
{
    gsize start = out->len;
    append_values(out, rows, column, shift, FALSE);
    gsize middle = out->len;
    append_values(out, rows, column, shift, TRUE);
    if (out->len - middle < middle - start)
        g_string_erase(out, start, middle - start);
    else
        g_string_truncate(out, middle);
}

static void append_column(GString *out, const GArray *rows, guint column)
{
    guint count = 0;
    guint64 bits = 0;
    for (guint row = 0; row < rows->len; row++) {
        gint64 value = *cell(rows, row, column);
        count += value != UNKNOWN;
        bits |= value != UNKNOWN ? (guint64)value : 0;
    }
    Known known = count == 0 ? KNOWN_NONE : count == rows->len ? KNOWN_ALL : KNOWN_SOME;
    varint_append(out, known);
    for (guint row = 0; known == KNOWN_SOME && row < rows->len; row++)
        g_string_append_c(out, *cell(rows, row, column) != UNKNOWN);
    if (known != KNOWN_NONE) /* memory comes in pages, so its low bits need no room */
        append_shortest(out, rows, column, bits ? __builtin_ctzll(bits) : 0);
}

GBytes *chunk_encode(const GArray *rows)
{
    g_autoptr(GString) out = g_string_sized_new(32 * rows->len);
    varint_append(out, rows->len);
    varint_append(out, COLUMN_COUNT);
    for (guint column = 0; column < COLUMN_COUNT; column++)
        append_column(out, rows, column);
    return compress_bytes(out->str, out->len);
}

static void read_column(ByteReader *reader, GArray *rows, guint column)
{
    guint64 known = byte_reader_varint(reader);
    const guint8 *mask = known == KNOWN_SOME ? byte_reader_take(reader, rows->len) : NULL;
    guint64 form = known == KNOWN_NONE ? 0 : byte_reader_varint(reader);
    if (known > KNOWN_SOME || form / 2 > 63)
        reader->failed = TRUE;
    if (reader->failed || known == KNOWN_NONE)
        return;
    Predictor predictor = {.steady = form % 2};
    for (guint row = 0; row < rows->len; row++) {
        if (mask && !mask[row])
            continue;
        guint64 miss = byte_reader_varint(reader);
        learn(&predictor, predict(&predictor) + ((miss >> 1) ^ -(miss & 1)));
        *cell(rows, row, column) = (gint64)(predictor.value << form / 2);
    }
}

static GArray *unknown_rows(guint count)
{
    GArray *rows = g_array_set_size(chunk_rows_new(), count);
    for (guint row = 0; row < count; row++) {
        for (guint column = 0; column < COLUMN_COUNT; column++)
            *cell(rows, row, column) = UNKNOWN;
    }
    return rows;
}

GArray *chunk_decode(GBytes *chunk)
{
    g_autoptr(GBytes) plain =
        decompress_bytes(g_bytes_get_data(chunk, NULL), g_bytes_get_size(chunk), CHUNK_LIMIT, NULL);
    if (!plain)
        return NULL;
    ByteReader reader = byte_reader(plain);
    guint64 count = byte_reader_varint(&reader), columns = byte_reader_varint(&reader);
    if (reader.failed || columns == 0 || count > reader.left) /* each row's time takes a byte or more */
        return NULL;
    g_autoptr(GArray) rows = unknown_rows(count);
    for (guint column = 0; column < MIN(columns, COLUMN_COUNT); column++)
        read_column(&reader, rows, column);
    return reader.failed ? NULL : g_steal_pointer(&rows);
}
