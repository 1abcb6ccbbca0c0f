#include "import/accounting.h"

#include "base/error.h"
#include "import/past_job.h"

/* So many lines at a file's start that cannot be read show that it is something else. */
#define MOST_BAD_FIRST_LINES 20

typedef struct {
    ImportFormat format;
    const AccountingFormat *accounting;
} LogFormat;

typedef struct {
    Import *import;
    const ImportRequest *request;
    const AccountingFormat *format;
    void *parser;
    char *local_cluster;
} Log;

static gboolean put_entry(Log *log, const AccountingEntry *entry, GError **error)
{
    JobStateRecord *state = entry->state;
    if (!state)
        return TRUE;
    if (state->ended_us == UNKNOWN) {
        import_summary(log->import)->ignored++;
        return TRUE;
    }
    if (log->request->cluster)
        g_clear_pointer(&state->head.cluster, g_free);
    accounting_complete(log->format, log->request->cluster ? log->request->cluster : log->local_cluster,
                        state);
    if (!state->head.cluster)
        return fail(error, ERROR_USAGE,
                    "the files do not name their cluster, and this host is in none (give --cluster)");
    import_summary(log->import)->imported++;
    g_autoptr(RecordBatch) records = record_batch_new();
    past_job_add_state(state, FALSE, records);
    past_job_add_usage(state, entry->cpu_us, entry->peak_memory_bytes, log->format->name, records);
    gboolean going = TRUE;
    for (guint i = 0; going && i < records->len; i++)
        going = import_put(log->import, record_ref(records->pdata[i]), error);
    return going;
}

static gboolean finish_file(Log *log, ImportLines *lines, gint64 last_number, GError **error)
{
    g_auto(AccountingEntry) entry = ACCOUNTING_ENTRY_INIT;
    g_autoptr(GError) fault = NULL;
    if (!log->format->finish_file || log->format->finish_file(log->parser, &entry, &fault))
        return put_entry(log, &entry, error);
    import_lines_skip(lines, last_number, fault->message);
    return TRUE;
}

static gboolean stream(void *state, ImportLines *lines, GError **error)
{
    Log *log = state;
    ImportLine line = {0};
    gint64 good = 0, bad = 0;
    while (import_lines_next(lines, &line)) {
        g_auto(AccountingEntry) entry = ACCOUNTING_ENTRY_INIT;
        g_autoptr(GError) fault = NULL;
        if (log->format->parse(log->parser, g_strchug(line.text), line.ended, &entry, &fault)) {
            good++;
            if (!put_entry(log, &entry, error))
                return FALSE;
        } else if (good > 0 || ++bad <= MOST_BAD_FIRST_LINES) {
            import_lines_skip(lines, line.number, fault->message);
        } else {
            import_summary(log->import)->skipped++;
        }
    }
    if (bad > MOST_BAD_FIRST_LINES)
        import_lines_tell(lines, bad - MOST_BAD_FIRST_LINES, log->format->name);
    return finish_file(log, lines, line.number, error);
}

static void *open_log(Import *import, const ImportRequest *request, G_GNUC_UNUSED GError **error)
{
    const AccountingFormat *format = ((const LogFormat *)request->format)->accounting;
    Log *log = g_new(Log, 1);
    *log = (Log){import, request, format, format->open ? format->open() : NULL};
    if (!request->cluster && format->local_cluster)
        log->local_cluster = format->local_cluster(request->config);
    return log;
}

static void close_log(void *state)
{
    Log *log = state;
    if (log->format->close)
        log->format->close(log->parser);
    g_free(log->local_cluster);
    g_free(log);
}

const ImportFormat *import_format_for(const AccountingFormat *accounting)
{
    static GSList *made;
    LogFormat *format = g_new(LogFormat, 1);
    *format = (LogFormat){{accounting->name, .open = open_log, .close = close_log, .stream = stream,
                           .unit = "Jobs", .ignored = "entries left out that tell of no end",
                           .takes_cluster = TRUE, .oldest_first = accounting->open != NULL},
                          accounting};
    made = g_slist_prepend(made, format);
    return &format->format;
}
