/* R reads PACKAGE/Meta/nsInfo.rds when it loads a namespace, and at no other time. */
#include <string.h>

#include "base/path.h"
#include "software/packages/language.h"
#include "software/packages/metadata.h"

#define EVIDENCE "/Meta/nsInfo.rds"

/* An installation tries the package out below 00LOCK, and then moves it. */
static json_t *note(Trail *trail, const char *path, gboolean mapped)
{
    if (mapped || !g_str_has_suffix(path, EVIDENCE) || strstr(path, "/00LOCK"))
        return NULL;
    g_autofree char *directory = g_strndup(path, strlen(path) - strlen(EVIDENCE));
    return trail_ask(trail, directory);
}

static PackageRecord *inspect(const char *directory, G_GNUC_UNUSED const json_t *question)
{
    g_autofree char *description = metadata_read(directory, "DESCRIPTION", METADATA_HEAD_BYTES);
    g_autofree char *version = metadata_field(description, "Version");
    return package_new(path_name(directory), version, directory);
}

const Language r_language = {"r", "^(R$|libR\\.so)", note, inspect};
