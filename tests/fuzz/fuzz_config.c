/* What people type: the configuration with its filters and rules, files beside it, and the command line. */
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/arguments.h"
#include "cli/declared.h"
#include "filter/filter.h"
#include "fuzz.h"
#include "program/settings.h"
#include "record/redact.h"
#include "record/wire.h"
#include "recorder/observers/allowance.h"
#include "sample/mounts.h"
#include "scheduler/login_cgroups.h"
#include "server/realms.h"
#include "sink/kafka/properties.h"
#include "sink/sink.h"
#include "sink/token_file.h"

static void filter_a_job(const Config *config)
{
#define STAY                                                                                                 \
    "{\"v\":1,\"cluster\":\"c\",\"job\":\"1\",\"node\":\"n\",\"first_seen_us\":1,\"time_us\":2,\"kind\":"
    static const char job[] = STAY
        "\"process\",\"number\":1,\"executable\":\"/usr/bin/a\",\"arguments\":[\"a\",\"LIC-1\"],"
        "\"started_us\":1,\"ended_us\":2}\n" STAY "\"environment\",\"environment\":[\"ACME_A=1\"]}\n" STAY
        "\"package\",\"language\":\"python\",\"name\":\"_a\"}\n" STAY "\"file\",\"path\":\"/w/a\"}\n";
    g_autoptr(RecordBatch) records = record_batch_new(), kept = record_batch_new(),
                           added = record_batch_new();
    REQUIRE(wire_decode_lines(job, strlen(job), records, NULL));
    g_autoptr(Filter) filter = filter_new(config, NULL);
    if (filter)
        filter_apply(filter, records, kept, added);
    g_autoptr(Redactor) redactor = redactor_new(config);
    for (guint i = 0; i < records->len; i++)
        redactor_apply(redactor, records->pdata[i]);
}

static void read_sinks(const Config *config)
{
    g_autofree const char **sections = config_sections(config, "sink.");
    for (const char **section = sections; *section; section++) {
        g_autoptr(GArray) properties = sink_type_of(config, *section, NULL) == &kafka_sink
                                           ? properties_read(config, *section, NULL)
                                           : NULL;
    }
}

static gboolean configuration(Input input)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Config) config = settings_load(input_save(input_make_files(input), "/site.conf"), &error);
    if (!config) {
        REQUIRE(strstr(error->message, "/site.conf"));
        return FALSE;
    }
    filter_a_job(config);
    read_sinks(config);
    g_autoptr(GPtrArray) realms = realms_load(config, NULL);
    g_autoptr(MountTable) mounts = mount_table_new(config, input_save((Input){0}, "/mounts"), NULL);
    g_autoptr(Rules) rules = rules_load(config, NULL);
    g_auto(SoftwareName) name = {0};
    if (rules)
        rules_identify(rules, &(SoftwareClue){"/chem/VASP_6_4/vasp", .user = "alice"}, &name);
    return rules && realms;
}

static gboolean value(Input input)
{
    gint64 number, again;
    gboolean understood = FALSE;
    if (units_parse_size(input.text, &number)) {
        REQUIRE(number >= 0);
        g_free(units_format_size(number));
        understood = TRUE;
    }
    if (units_parse_duration(input.text, &number)) {
        REQUIRE(number >= 0);
        g_free(units_format_duration(number));
    }
    g_autofree char *time =
        clock_parse(input.text, &number) ? clock_format(number, CLOCK_MILLISECONDS) : NULL;
    REQUIRE(!time || (clock_parse(time, &again) && ABS(again - number) < MILLISECOND_US));
    g_auto(GStrv) cgroups = login_cgroups_parse(input.text, NULL);
    double share;
    allowance_parse_share(input.text, &share);
    return understood;
}

static gboolean printable(Input input)
{
    g_autofree char *text = text_printable(input.text);
    REQUIRE(g_utf8_validate(text, -1, NULL));
    for (const char *at = text; *at; at = g_utf8_next_char(at))
        REQUIRE(!g_unichar_iscntrl(g_utf8_get_char(at)));
    return TRUE;
}

static gboolean tokens(Input input)
{
    g_autoptr(GArray) listed = token_file_read(input_save(input, "/tokens"), NULL);
    for (guint i = 0; listed && i < listed->len; i++)
        REQUIRE(*g_array_index(listed, Token, i).secret);
    return listed != NULL;
}

static gboolean declared(Input input)
{
    g_autoptr(GPtrArray) declarations = declared_read(input_save(input, "/declared.csv"), NULL);
    return declarations && declarations->len > 0;
}

static gboolean command_line(Input input)
{
    g_auto(GStrv) words = g_strsplit(input.text, "\n", -1);
    g_autoptr(Call) call = call_new();
    return arguments_parse(call, words, NULL);
}

FUZZ_TARGET("config", {"configuration", configuration}, {"value", value}, {"printable", printable},
            {"tokens", tokens}, {"declared", declared}, {"command-line", command_line})
