#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "cli/export_sink.h"
#include "cli/export_store.h"
#include "cli/source.h"
#include "sink/sgas_record.h"

typedef struct {
    Call *call;
    const char *directory; /* NULL for standard output */
    GString *records;
    GRegex *stamps;
    gboolean opened;
    gint64 exported;
    gint64 left_out;
} Export;

static gboolean write_records(Export *export, GError **error)
{
    if (!export->directory)
        g_string_append(export->call->page->text, export->records->str);
    else if (export->records->len > 0 && !sgas_write_file(export->directory, export->records, error))
        return FALSE;
    g_string_truncate(export->records, 0);
    return call_flush(export->call, error);
}

/* A record's ids end in the job's start in local time, and a server's zone may not be the user's. */
#define STAMPS "( sa:recordId=\"[^\"]*:|<sa:JobRecordID>[^<]*:)\\d{14}(?=[\"<])"

static char *dup_record(const Export *export, const json_t *job)
{
    g_autofree char *record = json_dup_text(job, "record");
    g_autofree char *started = json_dup_text(job, "started");
    gint64 started_us;
    if (!record || export->call->local || !started || !clock_parse(started, &started_us) || started_us <= 0)
        return g_steal_pointer(&record);
    g_autoptr(GDateTime) start = g_date_time_new_from_unix_local(started_us / SECOND_US);
    g_autofree char *stamp = start ? g_date_time_format(start, "\\g<1>%Y%m%d%H%M%S") : NULL;
    return stamp ? g_regex_replace(export->stamps, record, -1, 0, stamp, 0, NULL) : g_steal_pointer(&record);
}

static gboolean export_page(void *context, json_t *jobs, GError **error)
{
    Export *export = context;
    if (!export->opened && !export->directory)
        g_string_append(export->call->page->text, sgas_opening);
    export->opened = TRUE;
    for (gsize i = 0; i < json_array_size(jobs); i++) {
        g_autofree char *record = dup_record(export, json_array_get(jobs, i));
        export->left_out += !record;
        if (!record)
            continue;
        g_string_append(export->records, record);
        if (++export->exported % SGAS_JOBS_PER_FILE == 0 && !write_records(export, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean check_format(const Call *call, GError **error)
{
    static const char *const of_sinks[] = {"retry-for", "node",    "name",    "software",
                                           "module",    "library", "package", "limit"};
    for (gsize i = 0; i < G_N_ELEMENTS(of_sinks); i++) {
        if (call_get(call, of_sinks[i]))
            return fail(error, ERROR_USAGE, "--%s goes only with --sink (leave it out, or name a sink)",
                        of_sinks[i]);
    }
    const char *format = call_get(call, "format");
    if (!format || g_ascii_strcasecmp(format, "sgas") != 0 || call->format != OUTPUT_TEXT)
        return fail(error, ERROR_USAGE,
                    "export writes the format sgas (write --format sgas, without --json or --csv; or else "
                    "--sink NAME or --store)");
    return TRUE;
}

static gboolean export_in_format(Call *call, GError **error)
{
    g_autoptr(GString) records = g_string_new(NULL);
    g_autofree char *directory = g_strdup(call_get(call, "output"));
    g_autoptr(GRegex) stamps = g_regex_new(STAMPS, G_REGEX_RAW, 0, NULL);
    Export export = {call, directory, records, stamps};
    if (!check_format(call, error))
        return FALSE;
    call_set(call, "job", call->operands[0]);
    call_set(call, "format", NULL);
    call_set(call, "output", NULL);
    if (!source_visit_pages(call, "sgas", call->parameters, export_page, &export, error) ||
        !write_records(&export, error))
        return FALSE;
    g_string_append(call->page->text, export.directory ? "" : sgas_closing);
    if (!call_flush(call, error))
        return FALSE;
    log_line("jobs: %" G_GINT64_FORMAT " exported, %" G_GINT64_FORMAT
             " left out as unfinished or without CPU time",
             export.exported, export.left_out);
    return TRUE;
}

static gboolean perform(Call *call, GError **error)
{
    if (call_get(call, "store"))
        return export_to_store(call, error);
    return call_get(call, "sink") ? export_to_sink(call, error) : export_in_format(call, error);
}

static const Option options[] = {
    {"sink", "NAME", "replay all records into the configuration's [sink.NAME]"},
    {"store", NULL, "move the SQLite store into the ClickHouse database of [store], and check the counts"},
    {"retry-for", "DURATION", "how long to try a sink that is down (default: 5m)"},
    {"format", "NAME", "sgas: software accounting records, as SAMS writes them"},
    {"output", "DIR", "write files of 1,000 jobs there (default: one document on stdout)"},
    {"machine", "NAME", "the cluster's name in SGAS (default: its own)"},
    OWNER_OPTIONS,
    {"state", "STATE,...", "only in these states, such as completed,failed"},
    {"since", "TIME", "queued or running since a date (2026-01-05) or an age (2h, 7d)"},
    {"until", "TIME", "queued or running before a date or an age"},
    PLACE_OPTIONS,
    SOFTWARE_OPTIONS,
    {"limit", "N", "only the latest N attempts' jobs"},
    {0},
};

const Command command_export = {
    "export",         "send stored jobs to a sink or ClickHouse, or write them for SGAS",
    OPERAND_OPTIONAL, "--store | --sink NAME | --format NAME [ID]",
    options,          perform,
};
