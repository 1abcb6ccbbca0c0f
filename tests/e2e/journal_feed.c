/* journal_feed DIRECTORY: puts the wire lines on standard input into that journal, and delivers none. */
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/units.h"
#include "journal/journal.h"
#include "record/wire.h"

static void *open_nothing(G_GNUC_UNUSED const SinkSettings *settings, G_GNUC_UNUSED GError **error)
{
    return NULL;
}

static void close_nothing(G_GNUC_UNUSED void *sink)
{
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    /* A sink that is never started keeps the records from being removed. */
    static const SinkType absent = {"absent", open_nothing, NULL, close_nothing};
    static const ConfigKey *const tables[] = {redact_keys, NULL};
    g_autoptr(GError) error = NULL;
    g_autoptr(Config) config = config_load(NULL, tables, NULL);
    g_autoptr(Redactor) redactor = redactor_new(config);
    g_autoptr(GBytes) lines = file_read_from(STDIN_FILENO, 64 * MIB);
    g_autoptr(RecordBatch) batch = record_batch_new();
    Journal *journal = journal_open(argv[1], 64 * MIB, redactor, &error);
    if (!journal)
        return error_report(error);
    gboolean fed = journal_add_sink(journal, "absent", &absent, NULL, &error) &&
                   wire_decode_lines(g_bytes_get_data(lines, NULL), g_bytes_get_size(lines), batch, &error) &&
                   journal_output(journal).append(journal, batch, &error);
    journal_close(journal, 0, NULL);
    return fed ? 0 : error_report(error);
}
