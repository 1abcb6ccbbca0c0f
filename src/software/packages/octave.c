/* pkg installs into NAME-VERSION, with a description in packinfo. Compiled functions may be in a second
 * directory of that name, below lib instead of share. */
#include <string.h>

#include "base/path.h"
#include "software/packages/language.h"
#include "software/packages/metadata.h"

/* The dash before the version in the path's last part, or NULL. */
static const char *find_dash(const char *directory)
{
    const char *dash = strrchr(path_name(directory), '-');
    return dash && g_ascii_isdigit(dash[1]) ? dash : NULL;
}

static json_t *note(Trail *trail, const char *path, gboolean mapped)
{
    if (mapped ? !g_str_has_suffix(path, ".oct") && !g_str_has_suffix(path, ".mex")
               : !g_str_has_suffix(path, ".m") && !g_str_has_suffix(path, "/PKG_ADD"))
        return NULL;
    g_autofree char *directory = g_strdup(path);
    for (char *slash; (slash = strrchr(directory, '/'));) {
        *slash = '\0';
        if (find_dash(directory))
            return trail_ask(trail, directory);
    }
    return NULL;
}

static PackageRecord *read_description(const char *directory)
{
    g_autofree char *description = metadata_read(directory, "packinfo/DESCRIPTION", METADATA_HEAD_BYTES);
    g_autofree char *name = metadata_field(description, "Name");
    g_autofree char *version = metadata_field(description, "Version");
    g_autofree char *lowered = name ? g_ascii_strdown(name, -1) : NULL;
    return package_new(lowered, version, directory);
}

static PackageRecord *inspect(const char *directory, G_GNUC_UNUSED const json_t *question)
{
    g_autofree char *prefix =
        metadata_match(directory, "^(.*)/lib(?:64|exec)?/(?:[^/]+/)?octave/packages/[^/]+$");
    g_autofree char *shared =
        prefix ? g_strconcat(prefix, "/share/octave/packages/", path_name(directory), NULL) : NULL;
    PackageRecord *package = read_description(shared ? shared : directory);
    const char *dash = find_dash(directory);
    if (package || !dash)
        return package;
    g_autofree char *name = g_strndup(path_name(directory), dash - path_name(directory));
    g_autofree char *parent = metadata_match(directory, "/(octave|api-v\\d+)/packages/[^/]+$");
    return parent ? package_new(name, dash + 1, directory) : NULL;
}

const Language octave_language = {"octave", "^(octave(-cli|-gui)?(-[\\d.]+)?$|liboctinterp\\.so)", note,
                                  inspect};
