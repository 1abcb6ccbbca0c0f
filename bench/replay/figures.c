#include "figures.h"

#include "base/clock.h"
#include "record/schema.h"
#include "story.h"

/* A counter runs ahead by up to this much of its work, and a gauge is off by up to this share. */
#define COUNTER_NOISE_US (2 * SECOND_US)
#define GAUGE_NOISE 0.02

typedef enum {
    FIGURE_TIME,
    FIGURE_COUNTER,
    FIGURE_GAUGE,
} FigureType;

typedef struct {
    const Field *field;
    FigureType type;
    guint64 seed; /* the same for this field in all records with one key */
    gint64 step;
    double rate; /* per microsecond; for a gauge, not 0 if it moves */
} Figure;

static gboolean is_named(const Field *field, const char *const *names)
{
    return g_strv_contains(names, field->name);
}

static gboolean is_key(const Field *field)
{
    return field->type == FIELD_STRING ||
           is_named(field, (const char *const[]){"task", "source", "number", "is_directory", NULL});
}

gboolean have_one_key(const Record *a, const Record *b)
{
    if (a->kind != b->kind)
        return FALSE;
    for (const Field *field = record_schema(a->kind)->fields; field->name; field++) {
        if (is_key(field) &&
            (field_is_number(field) ? FIELD_NUMBER(a, field) != FIELD_NUMBER(b, field)
                                    : g_strcmp0(FIELD_TEXT(a, field), FIELD_TEXT(b, field)) != 0))
            return FALSE;
    }
    return TRUE;
}

static gboolean is_gauge(const Field *field)
{
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (g_str_equal(metric_info[metric].name, field->name))
            return !metric_info[metric].counter;
    }
    return strstr(field->name, "memory") != NULL;
}

static gboolean is_measured(const Record *record, const Field *field)
{
    return record->kind != RECORD_JOB_STATE && !is_key(field) && !g_str_has_suffix(field->name, "id") &&
           !is_named(field,
                     (const char *const[]){"parent_number", "process_number", "exit_code", "signal", NULL});
}

static gint64 common_divisor(gint64 a, gint64 b)
{
    return b == 0 ? a : common_divisor(b, a % b);
}

static gint64 find_step(const RecordBatch *records, const Record *record, const Field *field)
{
    gint64 step = 0;
    for (guint i = 0; i < records->len && step != 1; i++) {
        if (((const Record *)records->pdata[i])->kind == record->kind)
            step = common_divisor(step, MAX(FIELD_NUMBER(records->pdata[i], field), 0));
    }
    return common_divisor(step, 4096 * 10000);
}

/* From the last two records with its key. */
static double find_rate(const Record *earlier, const Record *later, const Field *field)
{
    if (!earlier || earlier->time_us == later->time_us || FIELD_NUMBER(earlier, field) == UNKNOWN ||
        FIELD_NUMBER(later, field) == UNKNOWN)
        return 0;
    return (double)(FIELD_NUMBER(later, field) - FIELD_NUMBER(earlier, field)) /
           (double)(later->time_us - earlier->time_us);
}

GArray *figures_find(const RecordBatch *records, guint index, gint64 until_us)
{
    const Record *record = records->pdata[index], *earlier = NULL, *later = NULL;
    guint key = index;
    for (guint i = 0; i < records->len && ((const Record *)records->pdata[i])->time_us < until_us; i++) {
        if (have_one_key(record, records->pdata[i])) {
            earlier = later;
            later = records->pdata[key = i];
        }
    }
    GArray *figures = g_array_new(FALSE, FALSE, sizeof(Figure));
    for (const Field *field = record_schema(record->kind)->fields; field->name; field++) {
        if (field->type != FIELD_INTEGER || FIELD_NUMBER(record, field) <= 0)
            continue;
        Figure figure = {field, FIGURE_TIME, scramble(key, field->offset)};
        if (ABS(FIELD_NUMBER(record, field) - record->time_us) > DAY_US) {
            if (!is_measured(record, field))
                continue;
            figure.type = is_gauge(field) ? FIGURE_GAUGE : FIGURE_COUNTER;
            figure.step = find_step(records, record, field);
            figure.rate = find_rate(earlier, later, field);
        }
        g_array_append_val(figures, figure);
    }
    return figures;
}

static double uniform(guint64 a, guint64 b)
{
    return (double)(scramble(a, b) >> 11) / (double)(G_MAXUINT64 >> 11);
}

static gint64 vary(const Figure *figure, const Variation *variation, const Record *captured)
{
    gint64 value = FIELD_NUMBER(captured, figure->field);
    if (figure->type == FIGURE_TIME)
        return value + variation->shift_us +
               (value >= variation->loop_start_us ? variation->delay_us + variation->jitter_us : 0);
    double noise = captured->time_us < variation->loop_start_us
                       ? 0
                       : uniform(variation->seed + figure->seed, captured->time_us + variation->delay_us);
    double varied =
        figure->type == FIGURE_COUNTER
            ? (double)value + figure->rate * ((double)variation->delay_us + noise * COUNTER_NOISE_US)
            : (double)value * (1 + (figure->rate != 0) * noise * GAUGE_NOISE);
    double level = 1 + uniform(variation->seed, figure->field->offset);
    return (gint64)(varied * level) / figure->step * figure->step;
}

void figures_vary(const GArray *figures, const Variation *variation, const Record *captured, Record *told)
{
    for (guint i = 0; i < figures->len; i++) {
        const Figure *figure = &g_array_index(figures, Figure, i);
        FIELD_NUMBER(told, figure->field) = vary(figure, variation, captured);
    }
}
