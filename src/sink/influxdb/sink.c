/* Samples as InfluxDB's line protocol. A batch goes in requests of bounded size, and the baselines move with
 * each, so that a batch that is offered again writes only what has not arrived. */
#include "base/error.h"
#include "base/units.h"
#include "sink/influxdb/endpoint.h"
#include "sink/influxdb/line.h"
#include "sink/influxdb/own_points.h"
#include "sink/influxdb/plugin_points.h"
#include "sink/notes.h"
#include "sink/outbound.h"

enum {
    DEFAULT_MOST_SERIES = 200000,
    MOST_ENDED_ON_NODE = 1000,
};

#define LARGEST_REQUEST_BYTES (512 * KIB)

static const ConfigKey keys[] = {
    {"sink.*", "database", CONFIG_TEXT},
    {"sink.*", "retention_policy", CONFIG_TEXT},
    {"sink.*", "org", CONFIG_TEXT},
    {"sink.*", "bucket", CONFIG_TEXT},
    {"sink.*", "dialect", CONFIG_CHOICE, "slurm", "slurm slurm-26.05 grouped"},
    {"sink.*", "flush_interval", CONFIG_DURATION, "5s", "0s"},
    {0},
};

typedef struct {
    Dialect dialect;
    RecordChoice choice;
    char *cluster; /* NULL for all */
    Endpoint *endpoint;
    Baselines *baselines;
    Redactor *redactor;
    gsize request_bytes; /* a request ends once it is this large; it halves at a 413, and creeps back */
} Influx;

static void close_influx(void *sink)
{
    Influx *influx = sink;
    g_clear_pointer(&influx->endpoint, endpoint_free);
    g_clear_pointer(&influx->baselines, baselines_close);
    redactor_free(influx->redactor);
    g_free(influx->cluster);
    g_free(influx);
}

static Baselines *open_baselines(const SinkSettings *settings, GError **error)
{
    gint64 wanted = config_number(settings->config, settings->section, "max_series");
    guint most = wanted ? (guint)MIN(wanted, G_MAXINT) : DEFAULT_MOST_SERIES;
    BaselineSettings limits = {NULL, most, settings->relays ? most / 10 : MOST_ENDED_ON_NODE};
    if (!settings->resumes)
        return baselines_open(&limits);
    g_autofree char *path = sink_note_path(settings, "baselines", error);
    limits.path = path;
    return path ? baselines_open(&limits) : NULL;
}

static void *open_influx(const SinkSettings *settings, GError **error)
{
    const char *dialect = config_text(settings->config, settings->section, "dialect");
    RecordChoice offered = CHOICE_OF(RECORD_SAMPLE) | own_points_kinds(), usual = CHOICE_OF(RECORD_SAMPLE);
    Influx *influx = g_new(Influx, 1);
    *influx = (Influx){g_str_equal(dialect, "slurm") ? DIALECT_SLURM : DIALECT_SLURM_2605,
                       .cluster = g_strdup(config_text(settings->config, settings->section, "cluster")),
                       .redactor = redactor_new(settings->config), .request_bytes = LARGEST_REQUEST_BYTES};
    if (g_str_equal(dialect, "grouped")) {
        influx->dialect = DIALECT_GROUPED;
        usual = offered & ~CHOICE_OF(RECORD_EXECUTABLE);
    }
    if ((influx->choice = record_choice_read(settings, offered, usual, error)) &&
        (influx->endpoint = endpoint_new(settings, error)) &&
        (influx->baselines = open_baselines(settings, error)))
        return influx;
    close_influx(influx);
    return NULL;
}

static gboolean takes(const Influx *influx, const Record *record)
{
    if (!record_choice_takes(influx->choice, record) ||
        (influx->cluster && g_strcmp0(influx->cluster, record->cluster) != 0))
        return FALSE;
    return record->kind != RECORD_SAMPLE || influx->dialect == DIALECT_GROUPED ||
           plugin_points_cover((const SampleRecord *)record);
}

static gint64 source_of(const Record *record)
{
    return record->kind == RECORD_SAMPLE ? ((const SampleRecord *)record)->source : UNKNOWN;
}

/* A series' start is made after its first sample, and the samples of one reading must lie together. */
static int compare(const void *left, const void *right)
{
    const Record *a = *(const Record *const *)left, *b = *(const Record *const *)right;
    int order = g_strcmp0(a->job, b->job);
    order = order ? order : g_strcmp0(a->node, b->node);
    order = order ? order : (source_of(a) > source_of(b)) - (source_of(a) < source_of(b));
    return order ? order : (a->time_us > b->time_us) - (a->time_us < b->time_us);
}

static gboolean are_one_reading(const Record *a, const Record *b)
{
    return source_of(a) != UNKNOWN && source_of(a) == source_of(b) && a->first_seen_us == b->first_seen_us &&
           ABS(b->time_us - a->time_us) < LONGEST_READING_US;
}

static void add_record(const Influx *influx, PluginPoints *points, const Record *record)
{
    if (record->kind != RECORD_SAMPLE) {
        auto_record Record *copy = record_for_outside(record, influx->redactor);
        own_points_add_record(points->body, copy);
        return;
    }
    Change changes[2];
    guint count = changes_find(influx->baselines, (const SampleRecord *)record, changes);
    for (guint i = 0; i < count; i++) {
        plugin_points_add(points, &changes[i]);
        if (influx->dialect == DIALECT_GROUPED)
            own_points_add_change(points->body, &changes[i]);
    }
}

/* Returns how many of the records it took: at least one, and no part of a reading without the rest. */
static guint fill_request(const Influx *influx, gpointer *records, guint count, GString *body)
{
    PluginPoints points = {influx->dialect, influx->baselines, body};
    guint taken = 0;
    do
        add_record(influx, &points, records[taken++]);
    while (taken < count &&
           (body->len < influx->request_bytes || are_one_reading(records[taken - 1], records[taken])));
    plugin_points_finish(&points);
    return taken;
}

/* A record that is refused alone is set aside, and the next is still measured from it. */
static SinkResult send_all(Influx *influx, const GPtrArray *records, gboolean is_alone, GError **error)
{
    for (guint sent = 0; sent < records->len;) {
        g_autoptr(GString) body = g_string_new(NULL);
        guint taken = fill_request(influx, records->pdata + sent, records->len - sent, body);
        WriteOutcome outcome = body->len ? endpoint_write(influx->endpoint, body, error) : WRITE_DONE;
        if (outcome == WRITE_DONE || (outcome != WRITE_LATER && is_alone))
            baselines_commit(influx->baselines);
        else
            baselines_roll_back(influx->baselines);
        if (outcome == WRITE_DONE) {
            sent += taken;
        } else if (outcome == WRITE_TOO_LARGE && taken > 1 && influx->request_bytes > KIB) {
            influx->request_bytes = MIN(influx->request_bytes, body->len) / 2;
            g_clear_error(error);
        } else {
            return outcome == WRITE_LATER ? SINK_RETRY : SINK_REJECTED;
        }
    }
    return SINK_DELIVERED;
}

static void end_stays(const Influx *influx, const RecordBatch *batch)
{
    for (guint i = 0; i < batch->len; i++) {
        const Record *record = batch->pdata[i];
        if (record->kind == RECORD_NODE_TOTALS && ((const NodeTotalsRecord *)record)->ended_us != UNKNOWN)
            baselines_end_stay(influx->baselines, record);
    }
    baselines_commit(influx->baselines);
}

static gboolean check_time(const Influx *influx, const Record *record, GError **error)
{
    if (record->time_us < 0 || record->time_us > LATEST_LINE_TIME_US)
        return fail(error, ERROR_INVALID, "its time is not between 1970 and 2262 (check the node's clock)");
    return record->time_us > endpoint_expired_us(influx->endpoint) ||
           fail(error, ERROR_INVALID, "it is too old for the database to keep (see its retention policy)");
}

static SinkResult deliver(void *sink, const RecordBatch *batch, GError **error)
{
    Influx *influx = sink;
    g_autoptr(GPtrArray) records = g_ptr_array_new();
    for (guint i = 0; i < batch->len; i++) {
        const Record *record = batch->pdata[i];
        if (!takes(influx, record))
            continue;
        if (!check_time(influx, record, error))
            return SINK_REJECTED;
        g_ptr_array_add(records, batch->pdata[i]);
    }
    g_ptr_array_sort(records, compare);
    SinkResult result = send_all(influx, records, batch->len == 1, error);
    if (result != SINK_DELIVERED)
        return result;
    end_stays(influx, batch);
    influx->request_bytes =
        MIN(influx->request_bytes + influx->request_bytes / 64, (gsize)LARGEST_REQUEST_BYTES);
    return result;
}

const SinkType influxdb_sink = {"influxdb", open_influx, deliver, close_influx, .keys = keys};
