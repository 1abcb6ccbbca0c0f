#include "cli/run_slot.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "record/wire.h"

static const gint64 closing_us = 30 * SECOND_US;

static gboolean open_pipeline(RunSlot *slot, const Config *config, const char *data_directory, GError **error)
{
    g_autofree char *journal = g_build_filename(slot->directory, "journal", NULL);
    return pipeline_open(&slot->pipeline,
                         &(PipelineSettings){config, data_directory, journal, PIPELINE_STORE_ONLY}, error);
}

static void slot_clear(RunSlot *slot)
{
    g_clear_pointer(&slot->job, g_free);
    g_clear_pointer(&slot->directory, g_free);
}

gboolean run_slot_close(RunSlot *slot, GError **error)
{
    gboolean delivered = pipeline_close(&slot->pipeline, closing_us, error);
    if (delivered)
        directory_remove(slot->directory);
    slot_clear(slot);
    return delivered;
}

void run_slot_note(const RunSlot *slot, const JobStateRecord *state)
{
    g_autofree char *path = g_build_filename(slot->directory, "job.json", NULL);
    g_autoptr(GString) line = g_string_new(NULL);
    wire_encode(state, line);
    file_replace(path, line->str, line->len, FILE_ATOMIC, NULL);
}

/* Its time is barely later than the note's, so that the run's own last word, if it had one, holds. */
static void end_noted_job(const RunSlot *slot)
{
    g_autofree char *path = g_build_filename(slot->directory, "job.json", NULL);
    g_autoptr(GBytes) note = file_read(AT_FDCWD, path, 64 * MIB);
    g_autoptr(RecordBatch) batch = record_batch_new();
    if (!note || !wire_decode_lines(g_bytes_get_data(note, NULL), g_bytes_get_size(note), batch, NULL) ||
        batch->len != 1 || ((Record *)batch->pdata[0])->kind != RECORD_JOB_STATE)
        return;
    JobStateRecord *state = batch->pdata[0];
    state->head.time_us++;
    state->state = JOB_UNKNOWN;
    g_free(state->reason);
    state->reason = g_strdup("jobtrail run was killed before the command ended");
    slot->pipeline.output.offer(slot->pipeline.output.context, batch);
}

/* The journal of a run that is still going is locked, and so does not open. */
static void finish_abandoned(const char *runs, const Config *config, const char *data_directory)
{
    g_autoptr(GDir) listing = g_dir_open(runs, 0, NULL);
    gint64 number;
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        RunSlot slot = {.directory = g_build_filename(runs, name, NULL)};
        if (text_to_integer(name, &number) && open_pipeline(&slot, config, data_directory, NULL)) {
            end_noted_job(&slot);
            run_slot_close(&slot, NULL);
        }
        slot_clear(&slot);
    }
}

static gboolean take_id(RunSlot *slot, int counter, const char *path, GError **error)
{
    char text[32] = "";
    gint64 last = 0;
    if (pread(counter, text, sizeof text - 1, 0) > 0 && !text_to_integer(g_strchomp(text), &last))
        return fail(error, ERROR_FAILED, "%s is damaged (write the last run's id in it, or remove it)", path);
    slot->job = g_strdup_printf("%" G_GINT64_FORMAT, known_sum(MAX(last, 0), 1));
    return (file_write_all(counter, slot->job, strlen(slot->job)) &&
            ftruncate(counter, (off_t)strlen(slot->job)) == 0) ||
           fail_errno(error, "cannot write %s", path);
}

/* The counter's lock keeps others from taking a slot for abandoned before its journal is open. */
gboolean run_slot_open(RunSlot *slot, const Config *config, const char *data_directory, GError **error)
{
    g_autofree char *runs = g_build_filename(data_directory, "runs", NULL);
    g_autofree char *path = g_build_filename(runs, "last", NULL);
    *slot = (RunSlot){0};
    if (!directory_make_private(runs, error))
        return error_advise(error, "name a directory that you can write to with --data");
    auto_descriptor counter = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (counter < 0 || TEMP_FAILURE_RETRY(flock(counter, LOCK_EX)) != 0) {
        fail_errno(error, "cannot lock %s", path);
        return error_advise(error, "name a directory that you can write to with --data");
    }
    finish_abandoned(runs, config, data_directory);
    if (take_id(slot, counter, path, error)) {
        slot->directory = g_build_filename(runs, slot->job, NULL);
        if (open_pipeline(slot, config, data_directory, error))
            return TRUE;
        directory_remove(slot->directory);
    }
    slot_clear(slot);
    return FALSE;
}
