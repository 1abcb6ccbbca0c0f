#include "cli/call.h"

/* Keeps the layout, and escapes all else that a terminal would act on. */
static void put_escaped(Page *page, const char *data, gsize size)
{
    gsize start = 0;
    for (gsize i = 0; i <= size; i++) {
        if (i < size && data[i] != '\n' && data[i] != '\t' && data[i] != '\0')
            continue;
        g_autofree char *piece = g_strndup(data + start, i - start);
        g_string_append(page->text, page_printable(page, piece));
        if (i < size && data[i] == '\0')
            g_string_append(page->text, "\\x00");
        else if (i < size)
            g_string_append_c(page->text, data[i]);
        start = i + 1;
    }
    if (data[size - 1] != '\n')
        g_string_append_c(page->text, '\n');
}

static gboolean perform(Call *call, GError **error)
{
    g_autoptr(json_t) document = call_ask(call, "script", error);
    if (!document)
        return FALSE;
    if (call_put_data(call, document, "cluster,id,script"))
        return TRUE;
    g_autoptr(GBytes) script = json_dup_bytes(document, "script");
    gsize size = 0;
    const char *data = script ? g_bytes_get_data(script, &size) : NULL;
    if (size > 0 && call->page->terminal.interactive)
        put_escaped(call->page, data, size);
    else if (size > 0)
        g_string_append_len(call->page->text, data, (gssize)size);
    return TRUE;
}

const Command command_script = {
    "script", "print a job's script exactly as it was submitted", OPERAND_JOB, "JOB", NULL, perform,
};
