#include "api/question.h"
#include "base/error.h"
#include "base/log.h"
#include "cli/call.h"
#include "sink/finished_jobs.h"
#include "sink/sgas_record.h"

typedef struct {
    Call *call;
    const Rules *rules;
    const char *directory; /* NULL for standard output */
    GString *records;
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

static gboolean export_job(void *context, const Job *job, GError **error)
{
    Export *export = context;
    if (job_is_finished(job) &&
        sgas_append_record(export->records, job, export->rules, call_get(export->call, "machine")))
        return ++export->exported % SGAS_JOBS_PER_FILE != 0 || write_records(export, error);
    export->left_out++;
    return TRUE;
}

static gboolean check_format(const Call *call, GError **error)
{
    const char *format = call_get(call, "format");
    if (!format || g_ascii_strcasecmp(format, "sgas") != 0 || call->format != OUTPUT_TEXT)
        return fail(error, ERROR_USAGE,
                    "export writes the format sgas (write --format sgas, without --json or --csv)");
    return TRUE;
}

static gboolean perform(Call *call, GError **error)
{
    g_autoptr(GString) records = g_string_new(NULL);
    Export export = {call, NULL, call_get(call, "output"), records};
    JobFilter filter = JOB_FILTER_INIT;
    call_set(call, "job", call->operands[0]);
    call_set(call, "all-attempts", "true");
    if (!check_format(call, error) ||
        !request_read_filter(&(Request){.parameters = call->parameters}, &filter, error) ||
        !(export.rules = call_rules(call, error)) || !call_open_store(call, error))
        return FALSE;

    g_string_append(call->page->text, export.directory ? "" : sgas_opening);
    if (!store_visit_jobs(call->store, &call->viewer, &filter, JOB_PART_TOTALS | JOB_PART_SOFTWARE,
                          export_job, &export, error) ||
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

static const Option options[] = {
    {"format", "NAME", "sgas: software accounting records, as SAMS writes them"},
    {"output", "DIR", "write files of 1,000 jobs there (default: one document on stdout)"},
    {"machine", "NAME", "the cluster's name in SGAS (default: its own)"},
    {"user", "USER", "only this user's, by name or uid"},
    {"account", "NAME", "only this account's"},
    {"partition", "NAME", "only in this partition"},
    {"cluster", "NAME", "only on this cluster"},
    {"state", "STATE,...", "only in these states, such as completed,failed"},
    {"since", "TIME", "queued or running since a date (2026-01-05) or an age (2h, 7d)"},
    {"until", "TIME", "queued or running before a date or an age"},
    {0},
};

const Command command_export = {
    "export",         "write finished jobs in another system's format",
    OPERAND_OPTIONAL, "--format NAME [ID]",
    options,          perform,
};
