#include <errno.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/question.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/call.h"
#include "cli/source.h"
#include "import/waiting.h"
#include "program/paths.h"
#include "program/pipeline.h"

#define BATCH_BYTES (4 * MIB)
#define PATIENCE_US (2 * MINUTE_US)

typedef struct {
    PipelineSettings settings;
    const ImportFormat *format;
    Pipeline pipeline;
} Destination;

/* A full journal drops records, and files are read faster than the store takes them. So each batch waits
 * until the one before has arrived, which is what closing does. */
static gboolean settle(Destination *destination, GError **error)
{
    return pipeline_close(&destination->pipeline, PATIENCE_US, error) &&
           pipeline_open(&destination->pipeline, &destination->settings, error);
}

static gboolean deliver(void *context, RecordBatch *batch, GError **error)
{
    Destination *destination = context;
    Pipeline *pipeline = &destination->pipeline;
    if (!settle(destination, error))
        return FALSE;
    RecordOutput output =
        destination->format->filtered ? journal_output(pipeline->journal) : pipeline->output;
    return output.append(output.context, batch, error);
}

static int lock_directory(const char *path, GError **error)
{
    if (!directory_make_private(path, error)) {
        error_advise(error, "name a directory that you can write to with --data");
        return -1;
    }
    int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory >= 0 && flock(directory, LOCK_EX | LOCK_NB) == 0)
        return directory;
    if (errno == EWOULDBLOCK)
        fail(error, ERROR_FAILED, "another import is using %s (wait until it ends)", path);
    else
        fail_errno(error, "cannot lock %s", path);
    descriptor_clear(&directory);
    return -1;
}

/* Scripts find their owners by jobs, whichever of the two is imported first. */
static gboolean run(const ImportRequest *request, ImportSummary *summary, GError **error)
{
    if (!import_run(request, summary, error))
        return FALSE;
    if (request->format == &sarchive_format)
        return waiting_note(request, summary, error);
    return !request->format->stream || summary->imported == 0 ||
           (settle(request->context, error) && waiting_retry(request, summary, error));
}

static gboolean import_files(Call *call, ImportRequest request, ImportSummary *summary, GError **error)
{
    const Config *config = call_settings(call, error);
    g_autofree char *data = paths_data_directory(call->data);
    g_autofree char *scratch = g_build_filename(data, "import", NULL);
    g_autofree char *journal = g_build_filename(scratch, "journal", NULL);
    auto_descriptor lock =
        config && call_locate_store(call, data, error) ? lock_directory(scratch, error) : -1;
    Destination destination = {{config, data, journal, PIPELINE_STORE_ONLY}, request.format};
    if (lock < 0 || !pipeline_open(&destination.pipeline, &destination.settings, error))
        return FALSE;

    g_autoptr(Store) store = request.store = store_open(data, STORE_READ, error);
    request.scratch_directory = scratch;
    request.batch_bytes = MIN(BATCH_BYTES, config_number(config, "journal", "max_size") / 4);
    request.deliver = deliver;
    request.context = &destination;
    request.config = config;
    gboolean done = store && run(&request, summary, error);
    return pipeline_close(&destination.pipeline, PATIENCE_US, done ? error : NULL) && done;
}

static void put_summary(Call *call, const ImportFormat *format, const ImportSummary *summary)
{
    g_autoptr(json_t) document = json_object();
    json_put_number(document, "imported", summary->imported);
    json_put_number(document, "skipped", summary->skipped);
    json_put_number(document, "ignored", summary->ignored);
    if (format->takes_cluster) {
        json_put_number(document, "ownerless", summary->ownerless);
        json_put_number(document, "waiting", summary->waiting);
    }
    if (call_put_data(call, document,
                      format->takes_cluster ? "imported,skipped,ignored,ownerless,waiting"
                                            : "imported,skipped,ignored"))
        return;
    GString *text = call->page->text;
    g_string_append_printf(
        text, "%s: %" G_GINT64_FORMAT " imported, %" G_GINT64_FORMAT " skipped, %" G_GINT64_FORMAT " %s\n",
        format->unit ? format->unit : "Files", summary->imported, summary->skipped, summary->ignored,
        format->ignored ? format->ignored : "with other names ignored");
    if (summary->ownerless > 0)
        g_string_append_printf(
            text, "Scripts without an owner, which only administrators see: %" G_GINT64_FORMAT "\n",
            summary->ownerless);
    if (summary->waiting > 0)
        g_string_append_printf(text,
                               "Scripts not imported, for lack of one job that fits: %" G_GINT64_FORMAT
                               " (keep the files, and jobtrail import sacct will take them up; or "
                               "repeat this with --ownerless)\n",
                               summary->waiting);
}

static gboolean has_piped_input(void)
{
    struct stat status;
    return fstat(STDIN_FILENO, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISREG(status.st_mode));
}

static gboolean read_request(const Call *call, ImportRequest *request, GError **error)
{
    static char *const standard_input[] = {"-", NULL};
    const ImportFormat *format = import_format_find(call->operands[0], error);
    *request = (ImportRequest){format,
                               call->operands + 1,
                               .cluster = call_get(call, "cluster"),
                               .since_us = UNKNOWN,
                               .until_us = UNKNOWN,
                               .keeps_ownerless = call_get(call, "ownerless") != NULL};
    if (!format || !request_span(&(Request){.parameters = call->parameters}, &request->since_us,
                                 &request->until_us, error))
        return FALSE;
    gboolean has_span = request->since_us != UNKNOWN || request->until_us != UNKNOWN;
    if (!*request->paths && format->stream && !has_span && has_piped_input())
        request->paths = standard_input;
    if (!*request->paths && !format->fetch)
        return fail(error, ERROR_USAGE,
                    "import needs files or directories (write jobtrail import %s PATH...)", format->name);
    if (has_span && *request->paths)
        return fail(error, ERROR_USAGE,
                    "--since and --until choose what to ask sacct for (leave them out with files)");
    if (request->cluster && !format->takes_cluster)
        return fail(error, ERROR_USAGE, "the format %s takes no --cluster (leave it out)", format->name);
    if (request->keeps_ownerless && format != &sarchive_format)
        return fail(error, ERROR_USAGE, "--ownerless is for sarchive (leave it out)");
    return !request->cluster || *request->cluster || fail(error, ERROR_USAGE, "--cluster needs a name");
}

static gboolean perform(Call *call, GError **error)
{
    ImportRequest request;
    ImportSummary summary;
    if (!read_request(call, &request, error) || !import_files(call, request, &summary, error))
        return FALSE;
    put_summary(call, request.format, &summary);
    if (summary.imported + summary.skipped + summary.waiting == 0)
        log_line("found no %s of the format %s", request.format->stream ? "jobs" : "files",
                 request.format->name);
    call->status = summary.skipped > 0;
    return TRUE;
}

static const Option options[] = {
    {"cluster", "NAME", "for a scheduler's files (default: the one that they name, or else this host's)"},
    {"ownerless", NULL, "for sarchive, store scripts that fit no job as job.ID, for administrators alone"},
    {"since", "TIME", "run sacct for the jobs that ended since a date (2026-01-05) or an age (90d)"},
    {"until", "TIME", "and before this date or age (default: now)"},
    {0},
};

const Command command_import = {
    "import",
    "bring in history from sacct, sarchive, xalt or a scheduler's accounting log",
    OPERAND_WORDS,
    "FORMAT [PATH...]",
    options,
    perform,
    .local_only = TRUE,
};
