/* The running jobs' latest figures, for Prometheus to scrape. */
#include "base/clock.h"
#include "base/log.h"
#include "sink/choice.h"
#include "sink/outbound.h"
#include "sink/prometheus/exporter.h"
#include "sink/prometheus/page.h"

enum {
    DEFAULT_MOST_SERIES = 20000
};

#define SWEEP_US (10 * SECOND_US)

static const ConfigKey keys[] = {
    {"sink.*", "listen", CONFIG_TEXT, "127.0.0.1:7789"},
    {"sink.*", "expire_after", CONFIG_DURATION, "5min", "1s"},
    {0},
};

typedef struct {
    RecordChoice choice;
    char *cluster; /* NULL for all */
    Exporter *exporter;
    Redactor *redactor;
    GMutex lock; /* over the board */
    Board *board;
    gint64 next_sweep_us; /* on the monotonic clock */
    LogFault room_fault;
} Prometheus;

static GString *make_page(void *sink)
{
    Prometheus *prometheus = sink;
    g_mutex_lock(&prometheus->lock);
    board_expire(prometheus->board, g_get_real_time());
    GString *page = board_page(prometheus->board);
    g_mutex_unlock(&prometheus->lock);
    return page;
}

static void close_prometheus(void *sink)
{
    Prometheus *prometheus = sink;
    g_clear_pointer(&prometheus->exporter, exporter_free);
    board_free(prometheus->board);
    g_mutex_clear(&prometheus->lock);
    redactor_free(prometheus->redactor);
    g_free(prometheus->cluster);
    g_free(prometheus);
}

static void *open_prometheus(const SinkSettings *settings, GError **error)
{
    const RecordChoice offered =
        CHOICE_OF(RECORD_SAMPLE) | CHOICE_OF(RECORD_JOB_STATE) | CHOICE_OF(RECORD_MOUNT_HEALTH);
    gint64 most = config_number(settings->config, settings->section, "max_series");
    Prometheus *prometheus = g_new0(Prometheus, 1);
    g_mutex_init(&prometheus->lock);
    prometheus->redactor = redactor_new(settings->config);
    prometheus->cluster = g_strdup(config_text(settings->config, settings->section, "cluster"));
    prometheus->board = board_new(most ? (guint)MIN(most, G_MAXINT) : DEFAULT_MOST_SERIES,
                                  config_number(settings->config, settings->section, "expire_after"));
    if ((prometheus->choice = record_choice_read(settings, offered, offered, error)) &&
        (prometheus->exporter = exporter_new(settings, make_page, prometheus, error))) {
        /* They tell when the samples' series end. */
        if (prometheus->choice & CHOICE_OF(RECORD_SAMPLE))
            prometheus->choice |= CHOICE_OF(RECORD_NODE_TOTALS);
        return prometheus;
    }
    close_prometheus(prometheus);
    return NULL;
}

static void take(Prometheus *prometheus, const Record *record, gint64 now_us)
{
    gboolean has_labels = record->kind == RECORD_JOB_STATE || record->kind == RECORD_NODE_TOTALS;
    auto_record Record *shown =
        has_labels ? record_for_outside(record, prometheus->redactor) : record_ref(record);
    board_take(prometheus->board, shown, now_us);
}

static SinkResult deliver(void *sink, const RecordBatch *batch, G_GNUC_UNUSED GError **error)
{
    Prometheus *prometheus = sink;
    gint64 now_us = g_get_real_time();
    g_mutex_lock(&prometheus->lock);
    if (g_get_monotonic_time() >= prometheus->next_sweep_us) {
        board_expire(prometheus->board, now_us);
        prometheus->next_sweep_us = g_get_monotonic_time() + SWEEP_US;
    }
    gint64 before = prometheus->board->dropped;
    for (guint i = 0; i < batch->len; i++) {
        const Record *record = batch->pdata[i];
        if (record_choice_takes(prometheus->choice, record) &&
            (!prometheus->cluster || g_strcmp0(prometheus->cluster, record->cluster) == 0))
            take(prometheus, record, now_us);
    }
    gboolean is_full = prometheus->board->dropped > before;
    g_mutex_unlock(&prometheus->lock);
    if (is_full)
        log_fault(&prometheus->room_fault,
                  "a prometheus sink has no room for some series (raise max_series)");
    return SINK_DELIVERED;
}

const SinkType prometheus_sink = {"prometheus", open_prometheus, deliver, close_prometheus, .keys = keys};
