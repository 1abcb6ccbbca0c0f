#include "server/reception.h"

#include <string.h>
#include <sys/statvfs.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "server/admission.h"

enum {
    HEARTBEATS_PER_SILENCE = 5
};

/* After the journal refuses, requests are turned away unread for this long. */
#define CLOSED_US SECOND_US

/* The store needs room to take in what the journal holds, or a full disk would stay full. */
#define MOST_RESERVE_BYTES (256 * MIB)

/* Of decoded records that wait for the disk. */
#define MOST_WAITING_BYTES (64 * MIB)

struct Reception {
    Server *server;
    gsize most_bytes;
    gboolean filters;
    GThreadPool *decoder;
    gint64 measured_us; /* when the disk last was; the decoder's */

    GMutex lock; /* over the rest */
    GCond written;
    gsize waiting_bytes;
    RecordBatch *owed; /* what the filters added to refused batches; they make each once */
    ReceptionState state;
    gint64 closed_until_us;
    Refusal closed_as;
    char *closed_because;
    LogFault full_fault, token_fault, record_fault, withheld_fault;
};

/* One request on its way to the disk. */
typedef struct {
    Reception *reception;
    Exchange *exchange;
    guint received;
    guint added; /* the first of `records` */
    RecordBatch *records;
    gsize bytes;
    Grant grant;
    guint withheld;
} Parcel;

static void refuse_aloud(Reception *reception, LogFault *fault, Exchange *exchange, Refusal refusal,
                         const char *message)
{
    g_mutex_lock(&reception->lock);
    log_fault(fault, "refused records from %s: %s", exchange_peer(exchange), message);
    g_mutex_unlock(&reception->lock);
    exchange_refuse(exchange, refusal, "%s", message);
}

static void close_for_a_moment(Reception *reception, Refusal refusal, const char *reason)
{
    vigil_note_deafness(reception->server->vigil);
    g_mutex_lock(&reception->lock);
    reception->closed_until_us = g_get_monotonic_time() + CLOSED_US;
    reception->closed_as = refusal;
    g_free(reception->closed_because);
    reception->closed_because = g_strdup(reason);
    log_fault(&reception->full_fault, "agents must keep their records for now: %s", reason);
    g_mutex_unlock(&reception->lock);
}

static gboolean refuse_if_closed(Reception *reception, Exchange *exchange)
{
    g_mutex_lock(&reception->lock);
    gboolean closed = g_get_monotonic_time() < reception->closed_until_us;
    if (closed)
        exchange_refuse(exchange, reception->closed_as, "%s", reception->closed_because);
    g_mutex_unlock(&reception->lock);
    return closed;
}

static void measure_disk(Reception *reception)
{
    struct statvfs disk;
    gint64 now_us = g_get_monotonic_time();
    if (now_us < reception->measured_us + CLOSED_US / 10)
        return;
    reception->measured_us = now_us;
    if (statvfs(reception->server->data_directory, &disk) == 0 &&
        disk.f_bavail * disk.f_frsize < MIN(disk.f_blocks * disk.f_frsize / 8, (guint64)MOST_RESERVE_BYTES))
        close_for_a_moment(reception, REFUSAL_FULL,
                           "the server's disk is nearly full (make room for its data directory)");
}

static void acknowledge(const Server *server, Exchange *exchange, const Parcel *parcel)
{
    g_autoptr(json_t) receipt = json_object();
    json_put_number(receipt, "accepted", parcel->received);
    json_put_number(receipt, "time_us", roll_time_us(server->roll, exchange_parameter(exchange, "cluster")));
    json_put_number(receipt, "heartbeat_us", server->silent_after_us / HEARTBEATS_PER_SILENCE);
    json_put_text(receipt, "role", parcel->grant.role == ROLE_NODE ? "node" : "full");
    json_put_text(receipt, "cluster", parcel->grant.cluster);
    exchange_answer_json(exchange, 200, receipt);
}

/* A submission's gap is made afresh with each repeat, so only those of stays are owed. */
static void settle(Reception *reception, const Parcel *parcel, gboolean written)
{
    g_mutex_lock(&reception->lock);
    for (guint i = 0; i < parcel->records->len; i++) {
        const Record *record = parcel->records->pdata[i];
        if (written)
            reception->state.records[record->kind]++;
        else if (i < parcel->added && record->first_seen_us != UNKNOWN)
            g_ptr_array_add(reception->owed, record_ref(record));
    }
    reception->state.requests += written;
    reception->state.withheld += written ? parcel->withheld : 0;
    if (written && parcel->withheld > 0)
        log_fault(&reception->withheld_fault, "left out records from %s: " WITHHELD_BECAUSE,
                  exchange_peer(parcel->exchange));
    reception->state.body_bytes += written ? (gint64)exchange_body(parcel->exchange)->len : 0;
    if (written && parcel->records->len > 0)
        log_recovery(&reception->full_fault, "records are accepted again");
    reception->waiting_bytes -= parcel->bytes;
    g_cond_signal(&reception->written);
    g_mutex_unlock(&reception->lock);
}

static void on_written(void *context, const GError *error)
{
    g_autofree Parcel *parcel = context;
    Refusal refusal = g_error_matches(error, ERROR_DOMAIN, ERROR_TIMEOUT) ? REFUSAL_BUSY : REFUSAL_FULL;
    if (error)
        close_for_a_moment(parcel->reception, refusal, error->message);
    settle(parcel->reception, parcel, !error);
    g_ptr_array_unref(parcel->records);
    if (error)
        exchange_refuse(parcel->exchange, refusal, "%s", error->message);
    else
        acknowledge(parcel->reception->server, parcel->exchange, parcel);
}

static gboolean has_all_of(const RecordBatch *kept, const RecordBatch *given)
{
    g_autoptr(GHashTable) left = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < given->len; i++)
        g_hash_table_add(left, given->pdata[i]);
    for (guint i = 0; i < kept->len; i++)
        g_hash_table_remove(left, kept->pdata[i]);
    return g_hash_table_size(left) == 0;
}

/* The additions go first, so that a job has its gaps by the time that it has its last totals. Returns whether
 * the parcel still has just the records that came. */
static gboolean filter_parcel(Reception *reception, Parcel *parcel)
{
    g_autoptr(RecordBatch) given = parcel->records;
    g_autoptr(RecordBatch) kept = record_batch_new();
    g_mutex_lock(&reception->lock);
    parcel->records = reception->owed;
    reception->owed = record_batch_new();
    g_mutex_unlock(&reception->lock);
    filter_apply(reception->server->pipeline.filter, given, kept, parcel->records);
    parcel->added = parcel->records->len;
    for (guint i = 0; i < kept->len; i++)
        g_ptr_array_add(parcel->records, record_ref(kept->pdata[i]));
    return parcel->records->len == given->len && has_all_of(kept, given);
}

static void await_room(Reception *reception, gsize bytes)
{
    g_mutex_lock(&reception->lock);
    while (reception->waiting_bytes > MOST_WAITING_BYTES)
        g_cond_wait(&reception->written, &reception->lock);
    reception->waiting_bytes += bytes;
    g_mutex_unlock(&reception->lock);
}

/* Takes over the records. */
static void pass_on(Reception *reception, Exchange *exchange, const Admission *admission,
                    RecordBatch *records)
{
    Parcel *parcel = g_new(Parcel, 1);
    *parcel = (Parcel){reception, exchange, records->len, .records = records, .grant = admission->grant};
    gboolean placed = admission_place(&admission->grant, records);
    parcel->withheld = admission_withhold(&admission->grant, records);
    vigil_note_records(reception->server->vigil, records);
    gboolean as_sent = (!reception->filters || filter_parcel(reception, parcel)) && admission->compressed &&
                       parcel->withheld == 0 && !placed;
    for (guint i = parcel->added; i < parcel->records->len; i++) {
        admission_limit(&admission->grant, parcel->records->pdata[i]);
        parcel->bytes += record_size(parcel->records->pdata[i]);
    }
    await_room(reception, parcel->bytes);
    const GString *body = exchange_body(exchange);
    g_autoptr(GBytes) frame = as_sent ? g_bytes_new(body->str, body->len) : NULL;
    SentLines lines = {frame, admission->grant.role == ROLE_NODE};
    g_autoptr(RecordBatch) held = g_ptr_array_ref(parcel->records);
    journal_receive_later(reception->server->pipeline.journal, held, as_sent ? &lines : NULL, on_written,
                          parcel);
}

static gboolean find_grant(Reception *reception, Exchange *exchange, Grant *grant)
{
    if (!tokens_check(reception->server->tokens, exchange_header(exchange, "Authorization"), grant))
        refuse_aloud(reception, &reception->token_fault, exchange, REFUSAL_UNAUTHENTICATED,
                     "the token is missing or wrong (give the agent one from the server's token file)");
    else if (grant->role == ROLE_METRICS)
        refuse_aloud(reception, &reception->token_fault, exchange, REFUSAL_FORBIDDEN,
                     "a token with role=metrics writes nothing (give the agent another)");
    else
        return TRUE;
    return FALSE;
}

static gboolean has_encoding(const Exchange *exchange, const char *name)
{
    const char *encoding = exchange_header(exchange, "Content-Encoding");
    return g_ascii_strcasecmp(encoding ? encoding : "identity", name) == 0;
}

static void decode(void *exchange, void *data)
{
    Reception *reception = data;
    Admission admission = {.compressed = has_encoding(exchange, "zstd"),
                           .most_bytes = reception->most_bytes,
                           .only_node = g_strcmp0(exchange_parameter(exchange, "only-node"), "true") == 0};
    measure_disk(reception);
    if (!find_grant(reception, exchange, &admission.grant) || refuse_if_closed(reception, exchange))
        return;
    Refusal refusal;
    g_autoptr(GError) error = NULL;
    RecordBatch *records = admission_read(&admission, exchange_body(exchange), &refusal, &error);
    if (records)
        pass_on(reception, exchange, &admission, records);
    else
        refuse_aloud(reception, &reception->record_fault, exchange, refusal, error->message);
}

static void note_sender(Roll *roll, const Exchange *exchange, const Grant *grant)
{
    const char *node = exchange_parameter(exchange, "node");
    const char *cluster = exchange_parameter(exchange, "cluster");
    const char *clock = exchange_parameter(exchange, "scheduler-time-us");
    gint64 time_us;
    if (node)
        roll_note_node(roll, grant->cluster, node);
    if (cluster && clock && grant->role == ROLE_FULL &&
        (!grant->cluster || g_str_equal(grant->cluster, cluster)) && text_to_integer(clock, &time_us))
        roll_note_clock(roll, cluster, time_us);
}

void reception_admit(void *server, Exchange *exchange)
{
    Reception *reception = ((Server *)server)->reception;
    Grant grant;
    if (!find_grant(reception, exchange, &grant))
        return;
    note_sender(reception->server->roll, exchange, &grant);
    if (!has_encoding(exchange, "zstd") && !has_encoding(exchange, "identity"))
        exchange_refuse(exchange, REFUSAL_WRONG_ENCODING,
                        "records come plain or with Content-Encoding: zstd");
}

void reception_handle(void *server, Exchange *exchange)
{
    g_thread_pool_push(((Server *)server)->reception->decoder, exchange, NULL);
}

/* The journal drops a batch that it could never hold, and that must not have been acknowledged. */
static gint64 largest_batch(const Config *config)
{
    gint64 most_bytes = MIN(config_number(config, "server", "max_decompressed_size"), GIB);
    return MIN(most_bytes, pipeline_journal_bytes(config, PIPELINE_SERVER) / 2);
}

Reception *reception_new(Server *server)
{
    Reception *reception = g_new(Reception, 1);
    *reception = (Reception){
        .server = server,
        .most_bytes = largest_batch(server->config),
        .filters = !filter_is_empty(server->pipeline.filter),
        .owed = record_batch_new(),
    };
    g_mutex_init(&reception->lock);
    g_cond_init(&reception->written);
    reception->decoder = g_thread_pool_new(decode, reception, 1, TRUE, NULL);
    return reception;
}

void reception_free(Reception *reception)
{
    g_thread_pool_free(reception->decoder, FALSE, TRUE);
    RecordOutput journal = journal_output(reception->server->pipeline.journal);
    journal.offer(journal.context, reception->owed);
    g_ptr_array_unref(reception->owed);
    g_cond_clear(&reception->written);
    g_mutex_clear(&reception->lock);
    g_free(reception->closed_because);
    g_free(reception);
}

ReceptionState reception_state(Reception *reception)
{
    g_mutex_lock(&reception->lock);
    ReceptionState state = reception->state;
    state.refusing =
        reception->full_fault.failing && g_get_monotonic_time() < reception->closed_until_us + MINUTE_US;
    g_mutex_unlock(&reception->lock);
    return state;
}
