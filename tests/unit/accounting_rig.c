#include "unit.h"

#include <string.h>

#include "accounting_rig.h"

AccountingRig accounting_rig_open(const AccountingFormat *format)
{
    return (AccountingRig){format, format->open(), ACCOUNTING_ENTRY_INIT};
}

void accounting_rig_clear(AccountingRig *rig)
{
    accounting_entry_clear(&rig->entry);
    g_clear_error(&rig->error);
    rig->format->close(rig->parser);
}

const JobStateRecord *accounting_rig_read(AccountingRig *rig, const char *line, gboolean ended)
{
    accounting_entry_clear(&rig->entry);
    g_clear_error(&rig->error);
    g_autofree char *copy = g_strdup(line);
    return rig->format->parse(rig->parser, copy, ended, &rig->entry, &rig->error) ? rig->entry.state : NULL;
}

void accounting_rig_restart(AccountingRig *rig)
{
    g_autoptr(GString) text = g_string_new(NULL);
    rig->format->save(rig->parser, text);
    rig->format->close(rig->parser);
    rig->parser = rig->format->open();
    rig->format->restore(rig->parser, text->str);
}

void assert_cuts_mislead_nobody(const AccountingFormat *format, const char *line)
{
    g_auto(AccountingRig) whole = accounting_rig_open(format);
    assert_non_null(accounting_rig_read(&whole, line, FALSE));
    for (gsize length = 1; length < strlen(line); length++) {
        g_auto(AccountingRig) rig = accounting_rig_open(format);
        g_autofree char *start = g_strndup(line, length);
        if (!accounting_rig_read(&rig, start, FALSE))
            continue;
        record_fill(rig.entry.state, whole.entry.state);
        if (!record_equal(rig.entry.state, whole.entry.state) ||
            (rig.entry.cpu_us != UNKNOWN && rig.entry.cpu_us != whole.entry.cpu_us) ||
            (rig.entry.peak_memory_bytes != UNKNOWN &&
             rig.entry.peak_memory_bytes != whole.entry.peak_memory_bytes))
            fail_msg("misread %s", start);
    }
}
