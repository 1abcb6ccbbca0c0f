#include "cli/export_sink.h"

#include "api/question.h"
#include "base/clock.h"
#include "base/error.h"
#include "program/export.h"
#include "program/paths.h"

#define PATIENCE_US (5 * MINUTE_US)

static void put_summary(Call *call, const ExportSummary *summary)
{
    g_autoptr(json_t) document = json_object();
    json_put_number(document, "jobs", summary->jobs);
    json_put_number(document, "records", summary->records);
    json_put_number(document, "rejected", summary->rejected);
    if (!call_put_data(call, document, "jobs,records,rejected"))
        g_string_append_printf(call->page->text,
                               "Jobs: %" G_GINT64_FORMAT "; records: %" G_GINT64_FORMAT
                               " sent, %" G_GINT64_FORMAT " rejected\n",
                               summary->jobs, summary->records, summary->rejected);
}

static gboolean check_options(const Call *call, GError **error)
{
    static const char *const of_formats[] = {"format", "output", "machine"};
    for (gsize i = 0; i < G_N_ELEMENTS(of_formats); i++) {
        if (call_get(call, of_formats[i]))
            return fail(error, ERROR_USAGE,
                        "--sink and --%s do not go together (the sink's section says all)", of_formats[i]);
    }
    return !call->server ||
           fail(error, ERROR_USAGE,
                "--sink reads a store on this host (leave out --server, and name one with --data)");
}

gboolean export_to_sink(Call *call, GError **error)
{
    call_set(call, "job", call->operands[0]);
    call_set(call, "all-attempts", "true");
    Request request = {.parameters = call->parameters};
    JobFilter filter = JOB_FILTER_INIT;
    gint64 patience_us = PATIENCE_US;
    if (!check_options(call, error) || !request_read_filter(&request, &filter, error) ||
        !request_duration(&request, "retry-for", &patience_us, error) ||
        !(request.rules = call_rules(call, error)) || !call_open_store(call, error))
        return FALSE;
    Namer namers[USE_FILTERS];
    request_read_uses(&request, &filter, namers);

    g_autofree char *data = paths_data_directory(call->data);
    ExportRequest export = {call->settings, call_get(call, "sink"), data, call->store, &call->viewer, &filter,
                            patience_us};
    ExportSummary summary;
    if (!export_run(&export, &summary, error))
        return FALSE;
    put_summary(call, &summary);
    call->status = summary.rejected > 0;
    return TRUE;
}
