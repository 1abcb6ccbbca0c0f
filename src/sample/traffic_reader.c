#include "sample/traffic_reader.h"

#include <unistd.h>

#include "base/clock.h"

/* Far beyond any node's bytes or calls. */
static const guint64 most_per_second = G_GUINT64_CONSTANT(1) << 40;

/* The thread has a copy, so that it needs nothing of the reader. */
typedef struct {
    const TrafficType *type;
    char *root;
    GAsyncQueue *results;
} Errand;

typedef struct {
    GPtrArray *rows;
    gint64 time_us;
} Result;

struct TrafficReader {
    Errand errand;
    gint64 asked_us; /* 0 with no reading under way */
    gint64 took_us;
    gint64 taken_us;      /* the time of the last reading */
    GHashTable *counters; /* a row's key to a Counter for each column */
};

static void result_free(void *data)
{
    g_clear_pointer(&((Result *)data)->rows, g_ptr_array_unref);
    g_free(data);
}

static void errand_clear(Errand *errand)
{
    g_free(errand->root);
    g_async_queue_unref(errand->results);
}

static GHashTable *counters_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

TrafficReader *traffic_reader_new(const TrafficType *type, const char *root)
{
    TrafficReader *reader = g_new0(TrafficReader, 1);
    reader->errand = (Errand){type, g_strdup(root), g_async_queue_new_full(result_free)};
    reader->counters = counters_new();
    return reader;
}

void traffic_reader_free(TrafficReader *reader)
{
    errand_clear(&reader->errand);
    g_hash_table_unref(reader->counters);
    g_free(reader);
}

static void *run(void *data)
{
    g_autofree Errand *errand = data;
    Result *result = g_new(Result, 1);
    result->rows = traffic_rows_new();
    errand->type->read(errand->root, result->rows);
    result->time_us = clock_boot_us();
    g_async_queue_push(errand->results, result);
    errand_clear(errand);
    return NULL;
}

static gboolean is_present(const Errand *errand)
{
    for (const char *const *sign = errand->type->signs; *sign; sign++) {
        g_autofree char *path = g_build_filename(errand->root, *sign, NULL);
        if (access(path, F_OK) == 0)
            return TRUE;
    }
    return FALSE;
}

gboolean traffic_reader_ask(TrafficReader *reader)
{
    if (reader->asked_us || !is_present(&reader->errand))
        return reader->asked_us != 0;
    Errand *errand = g_new(Errand, 1);
    *errand = (Errand){reader->errand.type, g_strdup(reader->errand.root),
                       g_async_queue_ref(reader->errand.results)};
    gint64 now_us = clock_boot_us();
    GThread *thread = g_thread_try_new("traffic", run, errand, NULL);
    if (thread) {
        reader->asked_us = now_us;
        g_thread_unref(thread);
    } else {
        errand_clear(errand);
        g_free(errand);
    }
    return TRUE;
}

/* A mount that was made since the last reading has counted from 0. */
static void advance(const TrafficReader *reader, TrafficRow *row, Counter *counters, gint64 time_us)
{
    const TrafficColumn *columns = reader->errand.type->columns;
    const Counter *last = g_hash_table_lookup(reader->counters, row->key);
    gboolean is_new = row->age_us != UNKNOWN && row->age_us <= time_us - reader->taken_us;
    for (int i = 0; columns[i].scale; i++) {
        counters[i] = last ? last[i] : (Counter){.time_us = is_new ? reader->taken_us : 0};
        CounterLimits limits = {most_per_second / columns[i].scale};
        row->growths[i] = counter_advance(&counters[i], &limits, row->values[i], time_us);
        if (row->growths[i].amount != UNKNOWN)
            row->growths[i].amount *= columns[i].scale;
    }
}

GPtrArray *traffic_reader_take(TrafficReader *reader, gint64 patience_us, gint64 *time_us)
{
    if (!reader->asked_us)
        return NULL;
    gint64 left_us = reader->took_us > patience_us ? 0 : reader->asked_us + patience_us - clock_boot_us();
    g_autofree Result *result = left_us > 0 ? g_async_queue_timeout_pop(reader->errand.results, left_us)
                                            : g_async_queue_try_pop(reader->errand.results);
    if (!result)
        return NULL;
    GHashTable *counters = counters_new();
    for (guint i = 0; i < result->rows->len; i++) {
        TrafficRow *row = result->rows->pdata[i];
        Counter *kept = g_new0(Counter, TRAFFIC_COLUMNS);
        advance(reader, row, kept, result->time_us);
        g_hash_table_insert(counters, g_strdup(row->key), kept);
    }
    g_hash_table_unref(reader->counters);
    reader->counters = counters;
    reader->took_us = result->time_us - reader->asked_us;
    reader->asked_us = 0;
    *time_us = reader->taken_us = result->time_us;
    return result->rows;
}
