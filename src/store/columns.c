#include "store/columns.h"

G_STATIC_ASSERT(METRIC_COUNT <= 64);

enum {
    FORM_STEADY = 1 << 0,
    FORM_PARTIAL = 1 << 1,
    FORM_SCALED = 1 << 2,
};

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

static guint64 miss(Predictor *predictor, guint64 value)
{
    guint64 difference = zigzag(value - predict(predictor));
    learn(predictor, value);
    return difference;
}

static gboolean is_steady(const guint64 *values, guint count)
{
    Predictor still = {0}, steady = {.steady = TRUE};
    gint64 bits_saved = 0;
    for (guint i = 0; i < count; i++)
        bits_saved +=
            __builtin_clzll(miss(&steady, values[i]) | 1) - __builtin_clzll(miss(&still, values[i]) | 1);
    return bits_saved > 0;
}

/* Memory comes in pages, and some times in ticks. Returns their common divisor. */
static guint64 scale_down(guint64 *values, guint count)
{
    guint64 scale = 0;
    for (guint i = 0; i < count && scale != 1; i++) {
        for (guint64 other = i > 0 && values[i] == values[i - 1] ? 0 : values[i], rest; other; other = rest) {
            rest = scale % other;
            scale = other;
        }
    }
    for (guint i = 0; scale > 1 && i < count; i++)
        values[i] /= scale;
    return MAX(scale, 1);
}

/* `values` is room for `count` of them. */
static void append_metric(GString *out, const SampleRow *rows, guint count, Metric metric, guint64 *values)
{
    guint known = 0;
    for (guint row = 0; row < count; row++) {
        values[known] = rows[row].values[metric];
        known += rows[row].values[metric] != UNKNOWN;
    }
    guint64 scale = scale_down(values, known);
    Predictor predictor = {.steady = is_steady(values, known)};
    varint_append(out, (predictor.steady ? FORM_STEADY : 0) | (known < count ? FORM_PARTIAL : 0) |
                           (scale > 1 ? FORM_SCALED : 0));
    if (scale > 1)
        varint_append(out, scale);
    for (guint row = 0; known < count && row < count; row++)
        g_string_append_c(out, rows[row].values[metric] != UNKNOWN);
    for (guint i = 0; i < known; i++)
        varint_append(out, miss(&predictor, values[i]));
}

static guint64 known_metrics(const SampleRow *rows, guint count)
{
    guint64 metrics = 0;
    for (guint row = 0; row < count; row++) {
        for (Metric metric = 0; metric < METRIC_COUNT; metric++)
            metrics |= (guint64)(rows[row].values[metric] != UNKNOWN) << metric;
    }
    return metrics;
}

void columns_append(GString *out, const SampleRow *rows, guint count)
{
    Predictor clock = {.steady = TRUE};
    learn(&clock, rows[0].time_us);
    for (guint row = 1; row < count; row++)
        varint_append(out, miss(&clock, rows[row].time_us));

    guint64 metrics = known_metrics(rows, count);
    varint_append(out, metrics);
    g_autofree guint64 *values = count > 1 ? g_new(guint64, count) : NULL;
    for (; metrics; metrics &= metrics - 1) {
        Metric metric = __builtin_ctzll(metrics);
        if (values)
            append_metric(out, rows, count, metric, values);
        else
            varint_append(out, zigzag(rows[0].values[metric]));
    }
}

static guint64 read_value(ByteReader *reader, Predictor *predictor)
{
    learn(predictor, predict(predictor) + unzigzag(byte_reader_varint(reader)));
    return predictor->value;
}

static void read_metric(ByteReader *reader, SampleRow *rows, guint count, Metric metric)
{
    guint64 form = count > 1 ? byte_reader_varint(reader) : 0;
    guint64 scale = form & FORM_SCALED ? byte_reader_varint(reader) : 1;
    const guint8 *known = form & FORM_PARTIAL ? byte_reader_take(reader, count) : NULL;
    reader->failed |= form > (FORM_STEADY | FORM_PARTIAL | FORM_SCALED);
    Predictor predictor = {.steady = (form & FORM_STEADY) != 0};
    for (guint row = 0; row < count; row++) {
        if (!known || known[row])
            rows[row].values[metric] = (gint64)(read_value(reader, &predictor) * scale);
    }
}

void columns_read(ByteReader *reader, SampleRow *rows, guint count)
{
    Predictor clock = {.steady = TRUE};
    learn(&clock, rows[0].time_us);
    for (guint row = 0; row < count; row++) {
        if (row > 0)
            rows[row].time_us = (gint64)read_value(reader, &clock);
        for (Metric metric = 0; metric < METRIC_COUNT; metric++)
            rows[row].values[metric] = UNKNOWN;
    }
    guint64 metrics = byte_reader_varint(reader) & G_MAXUINT64 >> (64 - METRIC_COUNT);
    for (; metrics; metrics &= metrics - 1)
        read_metric(reader, rows, count, __builtin_ctzll(metrics));
}
