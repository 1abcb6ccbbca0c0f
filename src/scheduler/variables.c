#include "scheduler/variables.h"

#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/units.h"

static void read_line(GHashTable *variables, char *line)
{
    char *equals = strchr(line, '=');
    if (!equals || *line == '#')
        return;
    *equals = '\0';
    char *value = g_strchug(equals + 1);
    gboolean quoted = *value == '"' || *value == '\'';
    value[quoted + strcspn(value + quoted, quoted ? (char[]){*value, '\0'} : "#")] = '\0';
    char *name = line + (g_str_has_prefix(line, "export ") ? strlen("export ") : 0);
    value += quoted;
    if (*g_strstrip(value))
        g_hash_table_insert(variables, g_strdup(g_strstrip(name)), g_strdup(value));
}

GHashTable *variables_load(const char *path, GError **error)
{
    g_autoptr(GBytes) content = file_read(AT_FDCWD, path, MIB);
    if (!content) {
        fail_errno(error, "cannot read %s", path);
        return NULL;
    }
    GHashTable *variables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_auto(GStrv) lines = g_strsplit(g_bytes_get_data(content, NULL), "\n", -1);
    for (char **line = lines; *line; line++)
        read_line(variables, g_strstrip(*line));
    return variables;
}

void variables_refuse(GError *fault, gboolean named, gboolean *told, GError **error)
{
    if (fault && named) {
        g_propagate_error(error, fault);
    } else if (fault) {
        if (!*told)
            log_line("passing over a scheduler: %s", fault->message);
        *told = TRUE;
        g_error_free(fault);
    }
}

const char *variables_find(const char *const *paths)
{
    while (*paths && !g_file_test(*paths, G_FILE_TEST_EXISTS))
        paths++;
    return *paths;
}
