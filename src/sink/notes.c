#include "sink/notes.h"

#include "base/files.h"

char *sink_note_path(const SinkSettings *settings, const char *ending, GError **error)
{
    g_autofree char *directory = g_build_filename(settings->data_directory, "state", NULL);
    g_autofree char *section = g_ascii_strdown(settings->section, -1);
    g_autofree char *name = g_uri_escape_string(section, NULL, FALSE);
    return directory_make_private(directory, error) ? g_strdup_printf("%s/%s.%s", directory, name, ending)
                                                    : NULL;
}
