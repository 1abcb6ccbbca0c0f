#include "cli/csv.h"

#include <stdlib.h>
#include <string.h>

#include "api/api.h"
#include "cli/format.h"

static void put_text(Page *page, const char *text)
{
    if (page->terminal.interactive)
        text = page_printable(page, text);
    /* Spreadsheets take these as the start of a formula, even in quotes or behind spaces. */
    char first = text[strspn(text, " ")];
    gboolean formula = first && strchr("=+-@\t\r\n", first);
    /* In some locales they also split at semicolons and tabs. */
    gboolean quoted = strpbrk(text, "\",;\t\r\n") != NULL;
    g_string_append(page->text, quoted ? "\"" : "");
    g_string_append(page->text, formula ? "'" : "");
    for (; *text; text++) {
        if (*text == '"')
            g_string_append_c(page->text, '"');
        g_string_append_c(page->text, *text);
    }
    g_string_append(page->text, quoted ? "\"" : "");
}

static void put_field(Page *page, const json_t *object, const char *path)
{
    for (const char *dot; (dot = strchr(path, '.')); path = dot + 1) {
        g_autofree char *name = g_strndup(path, dot - path);
        object = json_object_get(object, name);
    }
    const json_t *value = json_object_get(object, path);
    if (json_is_string(value)) {
        put_text(page, json_string_value(value));
    } else if (json_is_array(value)) {
        const char *words = format_command(page, object, path);
        put_text(page, words ? page_keep(page, g_utf8_make_valid(words, -1)) : "");
    } else if (value && !json_is_null(value)) {
        char *text = json_dumps(value, API_DUMP_FLAGS | JSON_ENCODE_ANY);
        g_string_append(page->text, text);
        free(text);
    }
}

static void put_row(Page *page, const json_t *object, char **paths)
{
    for (; *paths; paths++) {
        put_field(page, object, *paths);
        g_string_append(page->text, paths[1] ? "," : "\r\n");
    }
}

void csv_render(Page *page, const json_t *document, const char *columns)
{
    g_auto(GStrv) paths = g_strsplit(columns, ",", -1);
    g_string_append_printf(page->text, "%s\r\n", columns);
    if (json_is_object(document))
        put_row(page, document, paths);
    for (gsize i = 0; i < json_array_size(document); i++)
        put_row(page, json_array_get(document, i), paths);
}
