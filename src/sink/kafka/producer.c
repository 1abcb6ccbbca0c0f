/* A message is handed to librdkafka once, and stays there for as long as the brokers are away. When its
 * document is offered again, the sink waits for that same message. So idempotence holds through an outage. */
#include "sink/kafka/producer.h"

#ifdef HAVE_LIBRDKAFKA

#include <librdkafka/rdkafka.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/library.h"
#include "base/log.h"
#include "sink/kafka/properties.h"

#define LIBRARY "librdkafka.so.1"
#define POLL_MS 100

enum {
    MOST_REMEMBERED = 100000,
    MESSAGE_BYTES = 512,
};

#define KAFKA_FUNCTIONS(each)                                                                                \
    each(conf_new) each(conf_set) each(conf_destroy) each(conf_set_opaque) each(conf_set_dr_msg_cb)          \
        each(conf_set_error_cb) each(conf_set_log_cb) each(new) each(destroy) each(producev) each(poll)      \
            each(err2str) each(fatal_error) each(opaque)

#define DECLARE(name) __typeof__ (&rd_kafka_##name)(name);
static struct {
    KAFKA_FUNCTIONS(DECLARE)
} kafka;

typedef struct {
    gboolean has_landed;
    gboolean is_alone; /* a broker refuses a whole set of messages for the fault of one */
    rd_kafka_resp_err_t result;
} Flight;

typedef struct {
    GArray *properties;
    char *topics[STREAM_COUNT];
    gint64 timeout_us;
    rd_kafka_t *handle;  /* NULL after a fatal error */
    GHashTable *flights; /* by their documents' digests */
    guint in_the_air;
    char *trouble; /* the latest that librdkafka told of */
} Producer;

#define FIND(name) {"rd_kafka_" #name, &kafka.name},
static const LibraryFunction functions[] = {KAFKA_FUNCTIONS(FIND){0}};

static void on_delivery(G_GNUC_UNUSED rd_kafka_t *handle, const rd_kafka_message_t *message, void *context)
{
    Flight *flight = message->_private;
    flight->has_landed = TRUE;
    flight->result = message->err;
    ((Producer *)context)->in_the_air--;
}

/* That all brokers are down follows the reason why, and says less. */
static void on_error(G_GNUC_UNUSED rd_kafka_t *handle, int code, const char *reason, void *context)
{
    Producer *producer = context;
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN && producer->trouble)
        return;
    g_free(producer->trouble);
    producer->trouble = g_strdup(reason);
    properties_hide(producer->properties, producer->trouble);
}

/* From librdkafka's threads. */
static void on_log(const rd_kafka_t *handle, G_GNUC_UNUSED int level, const char *facility, const char *text)
{
    const Producer *producer = handle ? kafka.opaque(handle) : NULL;
    if (!producer)
        return;
    g_autofree char *line = g_strdup(text);
    properties_hide(producer->properties, line);
    log_debug("librdkafka: %s: %s", facility, line);
}

static gboolean set_properties(const Producer *producer, rd_kafka_conf_t *settings, GError **error)
{
    for (guint i = 0; i < producer->properties->len; i++) {
        const Property *property = &g_array_index(producer->properties, Property, i);
        char fault[MESSAGE_BYTES];
        rd_kafka_conf_res_t result =
            kafka.conf_set(settings, property->name, property->value, fault, sizeof fault);
        if (result == RD_KAFKA_CONF_OK)
            continue;
        /* A line that it does not know may be part of a secret. */
        properties_hide(producer->properties, fault);
        return fail(error, ERROR_INVALID, "librdkafka does not take %s: %s (see its CONFIGURATION.md)",
                    property->origin, result == RD_KAFKA_CONF_UNKNOWN ? "there is no such property" : fault);
    }
    return TRUE;
}

static gboolean start(Producer *producer, GError **error)
{
    rd_kafka_conf_t *settings = kafka.conf_new();
    kafka.conf_set_opaque(settings, producer);
    kafka.conf_set_dr_msg_cb(settings, on_delivery);
    kafka.conf_set_error_cb(settings, on_error);
    kafka.conf_set_log_cb(settings, on_log);
    char fault[MESSAGE_BYTES];
    if (set_properties(producer, settings, error)) {
        if ((producer->handle = kafka.new(RD_KAFKA_PRODUCER, settings, fault, sizeof fault)))
            return TRUE;
        properties_hide(producer->properties, fault);
        fail(error, ERROR_FAILED, "librdkafka does not start: %s", fault);
    }
    kafka.conf_destroy(settings);
    return FALSE;
}

static void stop(Producer *producer)
{
    if (producer->handle)
        kafka.destroy(g_steal_pointer(&producer->handle));
    g_hash_table_remove_all(producer->flights);
    producer->in_the_air = 0;
}

static gboolean await_landings(Producer *producer, GError **error)
{
    gint64 deadline_us = g_get_monotonic_time() + producer->timeout_us;
    char fault[MESSAGE_BYTES];
    do {
        kafka.poll(producer->handle, producer->in_the_air > 0 ? POLL_MS : 0);
        if (kafka.fatal_error(producer->handle, fault, sizeof fault)) {
            stop(producer);
            properties_hide(producer->properties, fault);
            return fail(error, ERROR_FAILED, "the producer has to start anew: %s", fault);
        }
    } while (producer->in_the_air > 0 && g_get_monotonic_time() < deadline_us);
    if (producer->in_the_air > 0)
        return fail(
            error, ERROR_TIMEOUT, "the brokers have yet to acknowledge %u messages: %s", producer->in_the_air,
            producer->trouble ? producer->trouble : "they give no reason (check that the topics exist)");
    g_clear_pointer(&producer->trouble, g_free);
    return TRUE;
}

static void launch(Producer *producer, const Document *document, gboolean is_alone)
{
    Flight *flight = g_new0(Flight, 1);
    g_hash_table_insert(producer->flights, g_strdup(document->digest), flight);
    flight->result =
        kafka.producev(producer->handle, RD_KAFKA_VTYPE_TOPIC, producer->topics[document->stream],
                       RD_KAFKA_VTYPE_MSGFLAGS, RD_KAFKA_MSG_F_COPY, RD_KAFKA_VTYPE_KEY, document->key,
                       strlen(document->key), RD_KAFKA_VTYPE_VALUE, document->text, document->size,
                       RD_KAFKA_VTYPE_HEADER, "kind", document->kind, (ssize_t)-1, RD_KAFKA_VTYPE_HEADER,
                       "id", document->id, (ssize_t)-1, RD_KAFKA_VTYPE_OPAQUE, flight, RD_KAFKA_VTYPE_END);
    flight->has_landed = flight->result != RD_KAFKA_RESP_ERR_NO_ERROR;
    flight->is_alone = is_alone || flight->has_landed;
    producer->in_the_air += !flight->has_landed;
}

static gboolean is_refusal(rd_kafka_resp_err_t result)
{
    /* 87 is INVALID_RECORD, which older headers lack. */
    return result == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE ||
           result == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE || (int)result == 87;
}

static gboolean retry_refused_alone(Producer *producer, const GPtrArray *documents, GError **error)
{
    for (guint i = 0; i < documents->len; i++) {
        const Document *document = documents->pdata[i];
        const Flight *flight = g_hash_table_lookup(producer->flights, document->digest);
        if (!is_refusal(flight->result) || flight->is_alone)
            continue;
        launch(producer, document, TRUE);
        if (!await_landings(producer, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean settle(Producer *producer, const GPtrArray *documents, GError **error)
{
    gboolean settled = TRUE;
    for (guint i = 0; i < documents->len; i++) {
        Document *document = documents->pdata[i];
        rd_kafka_resp_err_t result =
            ((Flight *)g_hash_table_lookup(producer->flights, document->digest))->result;
        if (result == RD_KAFKA_RESP_ERR_NO_ERROR)
            document->fate = DOCUMENT_ACCEPTED;
        else if (is_refusal(result))
            document_refuse(document, "%s (it has %zu bytes; see message.max.bytes, here and on the brokers)",
                            kafka.err2str(result), document->size);
        else if (settled)
            settled = fail(error, ERROR_FAILED, "cannot write to the topic %s: %s",
                           producer->topics[document->stream], kafka.err2str(result));
    }
    for (guint i = 0; i < documents->len; i++)
        g_hash_table_remove(producer->flights, ((const Document *)documents->pdata[i])->digest);
    return settled;
}

/* Nothing new is launched while anything is in the air, which bounds the memory. */
static gboolean send_all(void *outlet, const GPtrArray *documents, GError **error)
{
    Producer *producer = outlet;
    if ((!producer->handle && !start(producer, error)) || !await_landings(producer, error))
        return FALSE;
    if (g_hash_table_size(producer->flights) > MOST_REMEMBERED)
        g_hash_table_remove_all(producer->flights);
    for (guint i = 0; i < documents->len; i++) {
        const Document *document = documents->pdata[i];
        if (!g_hash_table_contains(producer->flights, document->digest))
            launch(producer, document, documents->len == 1);
    }
    return await_landings(producer, error) && retry_refused_alone(producer, documents, error) &&
           settle(producer, documents, error);
}

static void close_producer(void *outlet)
{
    Producer *producer = outlet;
    stop(producer);
    g_hash_table_unref(producer->flights);
    g_clear_pointer(&producer->properties, g_array_unref);
    for (Stream stream = 0; stream < STREAM_COUNT; stream++)
        g_free(producer->topics[stream]);
    g_free(producer->trouble);
    g_free(producer);
}

static gboolean read_topics(Producer *producer, const SinkSettings *settings, GError **error)
{
    static const char *const keys[STREAM_COUNT] = {"submission_topic", "job_topic", "record_topic"};
    for (Stream stream = 0; stream < STREAM_COUNT; stream++) {
        const char *topic = config_text(settings->config, settings->section, keys[stream]);
        if (!g_regex_match_simple("^[A-Za-z0-9._-]{1,249}$", topic, G_REGEX_RAW, 0))
            return fail(error, ERROR_INVALID, "%s cannot be \"%s\" (write letters, digits, . _ and -)",
                        keys[stream], topic);
        producer->topics[stream] = g_strdup(topic);
    }
    return TRUE;
}

static void *open_producer(const SinkSettings *settings, GError **error)
{
    Producer *producer = g_new(Producer, 1);
    *producer = (Producer){
        .properties = properties_read(settings->config, settings->section, error),
        .timeout_us = MIN(config_number(settings->config, settings->section, "timeout"), DAY_US),
        .flights = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    if (producer->properties && read_topics(producer, settings, error) &&
        library_load(LIBRARY, functions, "librdkafka 1.0 or later", error) && start(producer, error))
        return producer;
    close_producer(producer);
    return NULL;
}

const OutletType kafka_producer = {open_producer, send_all, close_producer};

#endif
