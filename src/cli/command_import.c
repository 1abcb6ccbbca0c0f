#include <errno.h>
#include <sys/file.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/call.h"
#include "import/import.h"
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
static gboolean deliver(void *context, RecordBatch *batch, GError **error)
{
    Destination *destination = context;
    Pipeline *pipeline = &destination->pipeline;
    if (!pipeline_close(pipeline, PATIENCE_US, error) ||
        !pipeline_open(pipeline, &destination->settings, error))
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

static gboolean import_files(Call *call, const ImportFormat *format, ImportSummary *summary, GError **error)
{
    const Config *config = call_settings(call, error);
    g_autofree char *data = paths_data_directory(call->data);
    g_autofree char *scratch = g_build_filename(data, "import", NULL);
    g_autofree char *journal = g_build_filename(scratch, "journal", NULL);
    auto_descriptor lock = config ? lock_directory(scratch, error) : -1;
    Destination destination = {{config, data, journal, PIPELINE_STORE_ONLY}, format};
    if (lock < 0 || !pipeline_open(&destination.pipeline, &destination.settings, error))
        return FALSE;

    gsize batch_bytes = MIN(BATCH_BYTES, config_number(config, "journal", "max_size") / 4);
    ImportRequest request = {format, call->operands + 1, scratch, batch_bytes, deliver, &destination};
    gboolean done = import_run(&request, summary, error);
    return pipeline_close(&destination.pipeline, done ? PATIENCE_US : 0, done ? error : NULL) && done;
}

static void put_summary(Call *call, const ImportSummary *summary)
{
    g_autoptr(json_t) document = json_object();
    json_put_number(document, "imported", summary->imported);
    json_put_number(document, "skipped", summary->skipped);
    json_put_number(document, "ignored", summary->ignored);
    if (!call_put_data(call, document, "imported,skipped,ignored"))
        g_string_append_printf(call->page->text,
                               "Files: %" G_GINT64_FORMAT " imported, %" G_GINT64_FORMAT
                               " skipped, %" G_GINT64_FORMAT " with other names ignored\n",
                               summary->imported, summary->skipped, summary->ignored);
}

static gboolean perform(Call *call, GError **error)
{
    const ImportFormat *format = import_format_find(call->operands[0], error);
    if (!format)
        return FALSE;
    if (!call->operands[1])
        return fail(error, ERROR_USAGE,
                    "import needs files or directories (write jobtrail import %s PATH...)", format->name);
    ImportSummary summary;
    if (!import_files(call, format, &summary, error))
        return FALSE;
    put_summary(call, &summary);
    if (summary.imported + summary.skipped == 0)
        log_line("found no files of the format %s", format->name);
    call->status = summary.skipped > 0;
    return TRUE;
}

const Command command_import = {
    "import",
    "bring in another tool's records, such as xalt's",
    OPERAND_WORDS,
    "FORMAT PATH...",
    NULL,
    perform,
    .local_only = TRUE,
};
