/* A jobtrail server as a sink. Each answer tells the right time, and an idle agent posts empty batches. */
#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "sink/choice.h"
#include "sink/server_link.h"
#include "sink/skew.h"

typedef struct {
    ServerLink *link;
    RecordChoice choice;
    Skew *skew;              /* NULL where the records are those of other hosts */
    SenderIdentity identity; /* its strings are interned */
    const gint *only_node;
    gboolean has_asked;       /* for the time, since that last changed */
    gint64 next_heartbeat_us; /* on the monotonic clock */
} Sender;

static void close_sender(void *sink)
{
    Sender *sender = sink;
    g_clear_pointer(&sender->link, server_link_free);
    g_clear_pointer(&sender->skew, skew_close);
    g_free(sender);
}

static Skew *open_skew(const SinkSettings *settings, GError **error)
{
    char boot_id[64] = "";
    file_read_small(AT_FDCWD, "/proc/sys/kernel/random/boot_id", boot_id, sizeof boot_id);
    g_autofree char *directory = g_build_filename(settings->data_directory, "state", "clock", NULL);
    g_autofree char *name = g_uri_escape_string(settings->section, NULL, FALSE);
    g_autofree char *path = g_strconcat(directory, "/", name, ".json", NULL);
    return directory_make_private(directory, error) ? skew_open(path, boot_id, clock_reading_now()) : NULL;
}

static void *open_sender(const SinkSettings *settings, GError **error)
{
    const char *host = g_get_host_name();
    Sender *sender = g_new0(Sender, 1);
    g_autofree char *short_name = g_strndup(host, strcspn(host, "."));
    sender->identity.node = g_intern_string(settings->node ? settings->node : short_name);
    sender->only_node = settings->only_node;
    if ((sender->choice = record_choice_read(settings, CHOICE_ALL_KINDS, CHOICE_ALL_KINDS, error)) &&
        (sender->link = server_link_new(settings, error)) &&
        (settings->relays || (sender->skew = open_skew(settings, error))))
        return sender;
    close_sender(sender);
    return NULL;
}

static gboolean post(Sender *sender, const RecordBatch *records, GError **error)
{
    ServerReceipt receipt;
    ClockReading before = clock_reading_now();
    sender->identity.only_node = sender->only_node && g_atomic_int_get(sender->only_node);
    if (!server_link_post(sender->link, &sender->identity, records, &receipt, error))
        return FALSE;
    if (sender->skew)
        skew_measure(sender->skew, before, receipt.time_us != UNKNOWN ? receipt.time_us : before.real_us,
                     clock_reading_now());
    gint64 pause_us = receipt.heartbeat_us > 0 ? MIN(receipt.heartbeat_us, HOUR_US) : MINUTE_US;
    sender->next_heartbeat_us =
        g_get_monotonic_time() + (gint64)((double)pause_us * g_random_double_range(0.5, 1));
    sender->has_asked = TRUE;
    return TRUE;
}

static gboolean post_nothing(Sender *sender, GError **error)
{
    g_autoptr(RecordBatch) nothing = record_batch_new();
    return post(sender, nothing, error);
}

/* The scheduler that a record names, if that runs batch jobs here. */
static const char *batch_scheduler_of(const Record *record)
{
    const char *name = NULL;
    if (record->kind == RECORD_NODE_TOTALS)
        name = ((const NodeTotalsRecord *)record)->scheduler;
    else if (record->kind == RECORD_JOB_STATE &&
             ((const JobStateRecord *)record)->source != STATE_FROM_IMPORT)
        name = ((const JobStateRecord *)record)->scheduler;
    return g_strcmp0(name, LOGIN_SCHEDULER) != 0 ? name : NULL;
}

static void learn_place(Sender *sender, const Record *record)
{
    gboolean from_scheduler = record->kind != RECORD_NODE_TOTALS;
    if (!record->cluster || (record->kind != RECORD_SUBMISSION && !batch_scheduler_of(record)))
        return;
    if (g_strcmp0(sender->identity.cluster, record->cluster) == 0 &&
        sender->identity.speaks_for_scheduler >= from_scheduler)
        return;
    sender->identity.cluster = g_intern_string(record->cluster);
    sender->identity.speaks_for_scheduler = from_scheduler;
    sender->has_asked = FALSE;
}

static gboolean send_corrected(Sender *sender, const RecordBatch *batch, GError **error)
{
    for (guint i = 0; i < batch->len; i++)
        learn_place(sender, batch->pdata[i]);
    if ((!skew_observe(sender->skew, clock_reading_now()) || !sender->has_asked) &&
        !post_nothing(sender, error)) {
        (*error)->code = ERROR_FAILED; /* which is no fault of the batch */
        return FALSE;
    }
    g_autoptr(RecordBatch) corrected = skew_correct(sender->skew, batch);
    return post(sender, corrected, error);
}

static SinkResult deliver(void *sink, const RecordBatch *batch, GError **error)
{
    Sender *sender = sink;
    g_autoptr(RecordBatch) chosen = record_choice_apply(sender->choice, batch);
    if (chosen->len == 0)
        return SINK_DELIVERED;
    GError *failure = NULL;
    gboolean sent = sender->skew ? send_corrected(sender, chosen, &failure) : post(sender, chosen, &failure);
    return sent ? SINK_DELIVERED : sink_result_of(failure, error);
}

static gboolean idle(void *sink, GError **error)
{
    Sender *sender = sink;
    gboolean clock_is_known = !sender->skew || skew_observe(sender->skew, clock_reading_now());
    return (clock_is_known && g_get_monotonic_time() < sender->next_heartbeat_us) ||
           post_nothing(sender, error);
}

const SinkType server_sink = {"server", open_sender, deliver, close_sender, idle};
