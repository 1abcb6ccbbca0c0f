/* Documents to Kafka. */
#include "base/error.h"
#include "sink/kafka/producer.h"

static const ConfigKey keys[] = {
    DOCUMENT_KEYS,
    {"sink.*", "brokers", CONFIG_TEXT},
    {"sink.*", "submission_topic", CONFIG_TEXT, "jobtrail-submissions"},
    {"sink.*", "job_topic", CONFIG_TEXT, "jobtrail-jobs"},
    {"sink.*", "record_topic", CONFIG_TEXT, "jobtrail-records"},
    {"sink.*", "security_protocol", CONFIG_CHOICE, NULL, "plaintext ssl sasl_plaintext sasl_ssl"},
    {"sink.*", "sasl_mechanism", CONFIG_CHOICE, NULL, "plain scram-sha-256 scram-sha-512 gssapi oauthbearer"},
    {"sink.*", "properties_file", CONFIG_TEXT},
    {0},
};

static void *open_sink(G_GNUC_UNUSED const SinkSettings *settings, GError **error)
{
#ifdef HAVE_LIBRDKAFKA
    return document_sink_open(settings, &kafka_producer, error);
#else
    fail(error, ERROR_INVALID, "this build has no kafka sink (install librdkafka's header, and build again)");
    return NULL;
#endif
}

const SinkType kafka_sink = {
    "kafka", open_sink, document_sink_deliver, document_sink_close, document_sink_idle, keys};
