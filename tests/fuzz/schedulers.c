#include "schedulers.h"

#include "base/files.h"

static void *restart(const AccountingFormat *format, void *parser)
{
    if (!format->open || !format->save || (format->is_amid_entry && format->is_amid_entry(parser)))
        return parser;
    g_autoptr(GString) saved = g_string_new(NULL);
    format->save(parser, saved);
    format->close(parser);
    parser = format->open();
    format->restore(parser, saved->str);
    return parser;
}

static gboolean check_entry(const AccountingFormat *format, const AccountingEntry *entry)
{
    if (!entry->state)
        return FALSE;
    REQUIRE(entry->state->head.job);
    accounting_complete(format, "test", entry->state);
    return check_record(entry->state);
}

gboolean read_accounting(const AccountingFormat *format, Input input)
{
    void *parser = format->open ? format->open() : NULL;
    gboolean understood = FALSE;
    for (gsize half = input.size / 2; input.size > 0;) {
        gboolean ended = memchr(input.text, '\n', input.size) != NULL;
        g_autofree char *line = g_strdup(input_take_line(&input));
        g_auto(AccountingEntry) entry = ACCOUNTING_ENTRY_INIT;
        g_autoptr(GError) error = NULL;
        if (line[strspn(line, " \t\r")] && format->parse(parser, line, ended, &entry, &error))
            understood |= check_entry(format, &entry);
        if (input.size < half) {
            parser = restart(format, parser);
            half = 0;
        }
    }
    g_auto(AccountingEntry) last = ACCOUNTING_ENTRY_INIT;
    if (format->finish_file && format->finish_file(parser, &last, NULL))
        understood |= check_entry(format, &last);
    if (format->close)
        format->close(parser);
    return understood;
}

gboolean read_spool(const SpoolLayout *layout, void *data, Input input)
{
    g_autofree char *path = g_strdup(input_make_files(input).text);
    if (layout->is_folder)
        layout->is_folder(path);
    g_autofree char *job = layout->job_of(path);
    if (!job)
        return FALSE;
    auto_descriptor spool = open("/spool", O_PATH | O_CLOEXEC);
    if (layout->version)
        layout->version(spool, path);
    g_autoptr(RecordBatch) records = record_batch_new();
    SpoolStatus status = layout->read(data, spool, path, records);
    return status <= SPOOL_SCRIPT_ONLY && check_records(records) && status == SPOOL_WHOLE;
}
