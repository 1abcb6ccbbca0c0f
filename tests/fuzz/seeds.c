#include "seeds.h"

#define START "=== "
#define INCLUDE "<<< "

static void append_file(GString *out, const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(TESTS, folder, name, NULL), *content = NULL;
    g_autoptr(GError) error = NULL;
    gsize size;
    if (!g_file_get_contents(path, &content, &size, &error))
        g_error("%s", error->message);
    g_string_append_len(out, content, (gssize)size);
}

static void append_unescaped(GString *seed, const char *line)
{
    for (; *line; line++) {
        if (g_str_has_prefix(line, "\\x") && g_ascii_isxdigit(line[2]) && g_ascii_isxdigit(line[3])) {
            g_string_append_c(seed, g_ascii_xdigit_value(line[2]) * 16 + g_ascii_xdigit_value(line[3]));
            line += 3;
        } else {
            g_string_append_c(seed, *line);
        }
    }
}

static GBytes *read_seed(const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    GString *seed = g_string_new(NULL);
    for (char **line = lines; *line; line++) {
        if (line > lines)
            g_string_append_c(seed, '\n');
        if (g_str_has_prefix(*line, INCLUDE))
            append_file(seed, "data", *line + strlen(INCLUDE));
        else
            append_unescaped(seed, *line);
    }
    return g_string_free_to_bytes(seed);
}

GPtrArray *seeds_load(const char *target, const Parser *parsers)
{
    g_autofree char *name = g_strconcat(target, ".txt", NULL);
    g_autoptr(GString) file = g_string_new("\n");
    append_file(file, "fuzz/seeds", name);
    g_string_truncate(file, file->len - 1);
    g_auto(GStrv) texts = g_strsplit(file->str, "\n" START, -1);
    GPtrArray *seeds = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    for (char **text = texts + 1; *text; text++)
        g_ptr_array_add(seeds, read_seed(*text));
    for (const Parser *parser = parsers; parser->name; parser++) {
        if (!parser->sow)
            continue;
        GString *seed = g_string_append_c(g_string_new(parser->name), '\n');
        parser->sow(seed);
        g_ptr_array_add(seeds, g_string_free_to_bytes(seed));
    }
    return seeds;
}
