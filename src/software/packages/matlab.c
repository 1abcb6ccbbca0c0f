/* A toolbox's Contents.m starts with its name, and then its version. */
#include <string.h>

#include "base/path.h"
#include "software/packages/language.h"
#include "software/packages/metadata.h"

#define ADD_ONS "/MATLAB Add-Ons/Toolboxes/"

/* `ver` and `help` read the Contents.m of toolboxes that are not in use. */
static gboolean is_code(const char *path, gboolean mapped)
{
    if (mapped)
        return g_str_has_suffix(path, ".mexa64");
    return (g_str_has_suffix(path, ".m") || g_str_has_suffix(path, ".p")) &&
           !g_str_has_suffix(path, "/Contents.m");
}

static json_t *note(Trail *trail, const char *path, gboolean mapped)
{
    static const char *const core[] = {"matlab", "local", "shared", NULL};
    if (!is_code(path, mapped))
        return NULL;
    const char *parent = strstr(path, ADD_ONS) ? ADD_ONS : "/toolbox/";
    const char *start = g_strrstr(path, parent);
    const char *end = start ? strchr(start + strlen(parent), '/') : NULL;
    if (!end)
        return NULL;
    g_autofree char *directory = g_strndup(path, end - path);
    return g_strv_contains(core, path_name(directory)) ? NULL : trail_ask(trail, directory);
}

static PackageRecord *read_contents(const char *toolbox, const char *below)
{
    g_autofree char *directory = g_build_filename(toolbox, below, NULL);
    g_autofree char *contents = metadata_read(directory, "Contents.m", 4096);
    g_autofree char *name = metadata_match(contents, "\\A%[ \\t]*([^\\r\\n]+)");
    g_autofree char *version = metadata_match(contents, "\\A[^\\n]*\\n%[ \\t]*Version[ \\t]+(\\S+)");
    return name && version ? package_new(g_strchomp(name), version, toolbox) : NULL;
}

static PackageRecord *inspect(const char *toolbox, G_GNUC_UNUSED const json_t *question)
{
    PackageRecord *package = read_contents(toolbox, path_name(toolbox));
    if (!package)
        package = read_contents(toolbox, NULL);
    if (!package && strstr(toolbox, ADD_ONS))
        package = package_new(path_name(toolbox), NULL, toolbox);
    return package;
}

const Language matlab_language = {"matlab", "^(MATLAB$|libmwmcr\\.so)", note, inspect};
