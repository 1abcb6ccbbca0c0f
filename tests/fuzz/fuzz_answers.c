/* What other servers answer to the sinks and to the command line. */
#include "cli/remote.h"
#include "fuzz.h"
#include "record/wire.h"
#include "sink/sink.h"

#define URL "url = http://127.0.0.1:1\n"

static RecordBatch *some_records(void)
{
#define JOB "{\"v\":1,\"cluster\":\"c\",\"job\":\"1\",\"time_us\":1799000000000000,"
#define STAY JOB "\"node\":\"n\",\"first_seen_us\":1798000000000000,"
    static const char lines[] = JOB "\"kind\":\"submission\",\"script\":\"true\"}\n" STAY
                                    "\"kind\":\"sample\",\"step\":\"0\",\"task\":0,\"cpu_us\":5}\n" STAY
                                    "\"kind\":\"sample\",\"cpu_us\":5}\n";
    RecordBatch *records = record_batch_new();
    REQUIRE(wire_decode_lines(lines, strlen(lines), records, NULL));
    return records;
}

/* A sink that does not deliver says why. */
static gboolean deliver(const char *settings, Input input)
{
    input_save((Input){"0123456789abcdef", 16}, "/token");
    g_autoptr(Config) config = fuzz_config(settings);
    const SinkType *type = sink_type_of(config, "sink.a", NULL);
    g_autoptr(GError) error = NULL;
    void *sink = type->open(&(SinkSettings){config, "sink.a", "/", "n"}, &error);
    if (!sink)
        g_error("%s", error->message);
    stand_ins_say(input);
    g_autoptr(RecordBatch) records = some_records();
    SinkResult result = type->deliver(sink, records, &error);
    REQUIRE((result == SINK_DELIVERED) == !error);
    type->close(sink);
    return result == SINK_DELIVERED;
}

static gboolean server(Input input)
{
    return deliver("[sink.a]\ntype = server\ntoken_file = /token\n" URL, input);
}

static gboolean influxdb(Input input)
{
    return deliver("[sink.a]\ntype = influxdb\ndatabase = a\ntoken_file = /token\n" URL, input);
}

static gboolean elasticsearch(Input input)
{
    return deliver("[sink.a]\ntype = elasticsearch\nrecords = submission\n" URL, input);
}

static gboolean command_line(Input input)
{
    Remote *remote = remote_new("unix:/socket", fuzz_default_config(), NULL);
    stand_ins_say(input);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) answer = remote_get(remote, "/api/v1/jobs", &error);
    REQUIRE(!answer != !error);
    remote_free(remote);
    return answer != NULL;
}

FUZZ_TARGET("answers", {"server", server}, {"influxdb", influxdb}, {"elasticsearch", elasticsearch},
            {"command-line", command_line})
