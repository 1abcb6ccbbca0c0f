#include "program/export.h"

#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/units.h"
#include "journal/worker.h"
#include "record/schema.h"
#include "sink/documents/document_sink.h"
#include "store/replay.h"

#define SINK_PREFIX "sink."
#define BATCH_BYTES (2 * MIB)
#define PROGRESS_US (5 * SECOND_US)
#define MOST_BACKOFF_US (30 * SECOND_US)

enum {
    MOST_NAMED_REJECTIONS = 100
};

typedef struct {
    const ExportRequest *request;
    ExportSummary *summary;
    const SinkType *type;
    void *sink;
    gint64 resume_us; /* all jobs submitted before this have arrived; UNKNOWN if none has */
    gint64 told_us;
    LogFault fault;
} Export;

/* No records stand for the sink's idle turn, in which it sends what it has held back. */
static SinkResult offer(Export *export, gpointer *records, guint count, GError **error)
{
    if (count == 0)
        return export->type->idle(export->sink, error) ? SINK_DELIVERED : SINK_RETRY;
    g_autoptr(GPtrArray) batch = g_ptr_array_sized_new(count);
    for (guint i = 0; i < count; i++)
        g_ptr_array_add(batch, records[i]);
    return export->type->deliver(export->sink, batch, error);
}

static SinkResult offer_patiently(Export *export, gpointer *records, guint count, GError **error)
{
    gint64 began_us = g_get_monotonic_time();
    for (guint failures = 1;; failures++) {
        g_autoptr(GError) failure = NULL;
        SinkResult result = offer(export, records, count, &failure);
        if (result == SINK_DELIVERED) {
            log_recovery(&export->fault, "the sink takes records again");
            return result;
        }
        const char *reason = failure ? failure->message : "it gave no reason";
        gint64 left_us = export->request->patience_us - (g_get_monotonic_time() - began_us);
        if (result == SINK_REJECTED || left_us <= 0) {
            fail(error, ERROR_FAILED, "%s", reason);
            return result;
        }
        log_fault(&export->fault, "sink %s will be tried again: %s", export->request->sink, reason);
        g_usleep(MIN(left_us, worker_backoff_us(failures, MOST_BACKOFF_US)));
    }
}

static void note_rejection(Export *export, const Record *record, const char *reason)
{
    if (export->summary->rejected++ < MOST_NAMED_REJECTIONS)
        log_line("skipped a record of the kind %s, of job %s: %s", record_schema(record->kind)->name,
                 record->job ? record->job : "none", reason);
}

/* Sends half as many at once after each rejection, until the record at fault stands alone. */
static gboolean send_batch(Export *export, const RecordBatch *batch, GError **error)
{
    for (guint sent = 0, most = batch->len; sent < batch->len;) {
        guint count = MIN(most, batch->len - sent);
        SinkResult result = offer_patiently(export, batch->pdata + sent, count, error);
        if (result == SINK_RETRY)
            return FALSE;
        if (result == SINK_DELIVERED)
            export->summary->records += count;
        else if (count == 1)
            note_rejection(export, batch->pdata[sent], (*error)->message);
        g_clear_error(error);
        gboolean settled = result == SINK_DELIVERED || count == 1;
        sent += settled ? count : 0;
        most = settled ? 2 * count : count / 2;
    }
    return TRUE;
}

static void tell_progress(Export *export, const ReplayPlace *place)
{
    if (g_get_monotonic_time() - export->told_us < PROGRESS_US)
        return;
    export->told_us = g_get_monotonic_time();
    g_autofree char *time =
        export->resume_us == UNKNOWN ? NULL : clock_format(export->resume_us, CLOCK_SECONDS);
    log_line("%" G_GINT64_FORMAT " of %" G_GINT64_FORMAT " jobs and %" G_GINT64_FORMAT
             " records sent so far%s%s",
             export->summary->jobs, place->jobs, export->summary->records, time ? ", up to " : "",
             time ? time : "");
}

static gboolean deliver(void *context, const RecordBatch *batch, const ReplayPlace *place, GError **error)
{
    Export *export = context;
    if (!send_batch(export, batch, error) ||
        (place->whole && export->type->idle && offer_patiently(export, NULL, 0, error) != SINK_DELIVERED)) {
        g_prefix_error(error, "sink %s gave out after %" G_GINT64_FORMAT " of %" G_GINT64_FORMAT " jobs: ",
                       export->request->sink, export->summary->jobs, place->jobs);
        return FALSE;
    }
    if (place->whole) {
        export->summary->jobs = place->jobs_done;
        export->resume_us = place->next_us;
    }
    tell_progress(export, place);
    return TRUE;
}

static gboolean add_job(void *context, const Job *job, GError **error)
{
    return document_sink_add_job(((Export *)context)->sink, job, error);
}

static gboolean replay(Export *export, const char *scratch, GError **error)
{
    const ExportRequest *request = export->request;
    gboolean takes_jobs = sink_takes_jobs(export->type);
    ReplayRequest replay = {
        request->viewer, request->filter, scratch, BATCH_BYTES, deliver, export, takes_jobs ? add_job : NULL};
    /* A summary from the store is an administrator's. */
    if (takes_jobs && request->viewer->administrator &&
        !document_sink_use_store(export->sink, request->data_directory, error))
        return FALSE;
    gboolean done = store_replay(request->store, &replay, error);
    export->summary->rejected += takes_jobs ? document_sink_refused_jobs(export->sink) : 0;
    return done;
}

static gboolean advise_resuming(const Export *export, GError **error)
{
    gboolean advanced = export->resume_us != UNKNOWN && export->resume_us > export->request->filter->since_us;
    g_autofree char *time = advanced ? clock_format(export->resume_us, CLOCK_SECONDS) : NULL;
    return time
               ? error_advise(error, "once that is mended, repeat the command with --since %s to go on", time)
               : error_advise(error, "once that is mended, repeat the command");
}

static const char *find_section(const ExportRequest *request, GError **error)
{
    g_autofree const char **sections = config_sections(request->config, SINK_PREFIX);
    g_autoptr(GString) known = g_string_new(NULL);
    for (const char **section = sections; *section; section++) {
        if (g_ascii_strcasecmp(*section + strlen(SINK_PREFIX), request->sink) == 0)
            return *section;
        g_string_append_printf(known, " %s", *section + strlen(SINK_PREFIX));
    }
    fail(error, ERROR_USAGE, "the configuration has no [" SINK_PREFIX "%s] (%s%s)", request->sink,
         known->len ? "choose from:" : "add one, or name another file with --config", known->str);
    return NULL;
}

static gboolean check_type(const Export *export, const char *section, GError **error)
{
    if (export->type == &prometheus_sink)
        return fail(error, ERROR_USAGE,
                    "Prometheus fetches what runs now, and takes no history (export to an influxdb sink)");
    if (export->type == &store_sink && !config_text(export->request->config, section, "path"))
        return fail(error, ERROR_USAGE,
                    "it is the store that the export reads (set path to another directory)");
    return TRUE;
}

/* The replay brings all that a job's nodes will ever report, so there is nothing to wait for. */
static gboolean open_sink(Export *export, const char *section, const char *scratch, GError **error)
{
    Config *config = export->request->config;
    export->type = sink_type_of(config, section, error);
    config_override(config, section, "wait", "0s");
    config_override(config, section, "interval", "0s");
    /* With a name, a server would count this host among its nodes, and miss it afterwards. */
    SinkSettings settings = {config, section, scratch, export->type == &server_sink ? "" : NULL,
                             .relays = TRUE};
    if (export->type && check_type(export, section, error) &&
        (export->sink = export->type->open(&settings, error)))
        return TRUE;
    g_prefix_error(error, "[%s]: ", section);
    return FALSE;
}

/* Each export holds a shared lock on the parent, so one that has it alone may remove what others left. */
static char *make_scratch(const char *data_directory, int *lock, GError **error)
{
    g_autofree char *parent = g_build_filename(data_directory, "export", NULL);
    if (directory_make_private(parent, NULL) && access(parent, W_OK) == 0)
        *lock = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    g_autoptr(GDir) left =
        *lock >= 0 && flock(*lock, LOCK_EX | LOCK_NB) == 0 ? g_dir_open(parent, 0, NULL) : NULL;
    for (const char *name; left && (name = g_dir_read_name(left));) {
        g_autofree char *path = g_build_filename(parent, name, NULL);
        directory_remove(path);
    }
    gboolean locked = *lock >= 0 && flock(*lock, LOCK_SH) == 0;
    g_autofree char *scratch =
        g_build_filename(locked ? parent : g_get_tmp_dir(), "jobtrail-export.XXXXXX", NULL);
    if (g_mkdtemp(scratch))
        return g_steal_pointer(&scratch);
    fail_errno(error, "cannot make %s", scratch);
    return NULL;
}

gboolean export_run(const ExportRequest *request, ExportSummary *summary, GError **error)
{
    *summary = (ExportSummary){0};
    Export export = {request, summary, .resume_us = UNKNOWN, .told_us = g_get_monotonic_time()};
    const char *section = find_section(request, error);
    auto_descriptor lock = -1;
    g_autofree char *scratch = section ? make_scratch(request->data_directory, &lock, error) : NULL;
    if (!scratch)
        return FALSE;
    gboolean done = open_sink(&export, section, scratch, error) &&
                    (replay(&export, scratch, error) || advise_resuming(&export, error));
    if (export.sink)
        export.type->close(export.sink);
    directory_remove(scratch);
    return done;
}
