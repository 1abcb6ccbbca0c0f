/* conda keeps PREFIX/conda-meta/NAME-VERSION-BUILD.json, with a list of the package's files near its start.
 * An environment has hundreds, often on shared storage, so only those named like the program are read. */
#include "software/system_package_sources.h"

#include <string.h>

#include "base/path.h"
#include "base/units.h"
#include "software/packages/metadata.h"
#include "software/rules/codes.h"
#include "software/user_file.h"

enum {
    MOST_CANDIDATES = 6,
    HEAD_BYTES = 256 * KIB,
    LIKENESS_BYTES = 3,
};

typedef enum {
    NAMED,
    ALIKE,
    UNLIKE,
} Likeness;

/* GROMACS has its programs in bin.AVX2_256 and the like, and R in lib/R/bin/exec. */
char *conda_prefix_of(const char *program)
{
    g_autofree char *directory = g_path_get_dirname(program);
    const char *r = strstr(directory, "/lib/R/bin/"), *name = path_name(directory);
    if (!r && !g_str_equal(name, "bin") && !g_str_has_prefix(name, "bin."))
        return NULL;
    g_autofree char *prefix = r ? g_strndup(directory, r - directory) : g_path_get_dirname(directory);
    g_autofree char *metadata = g_build_filename(prefix, "conda-meta", NULL);
    return g_file_test(metadata, G_FILE_TEST_IS_DIR) ? g_steal_pointer(&prefix) : NULL;
}

static Likeness compare(const char *package, gsize size, const char *file)
{
    const Code *code = code_of_executable(file);
    if (g_ascii_strncasecmp(package, file, size) == 0 || (code && code_named(package, size) == code))
        return NAMED;
    return g_ascii_strncasecmp(package, file, LIKENESS_BYTES) == 0 ? ALIKE : UNLIKE;
}

/* The hyphen behind the name, or NULL. */
static const char *find_name_end(const char *entry)
{
    const char *build = strrchr(entry, '-');
    const char *version = build ? memrchr(entry, '-', build - entry) : NULL;
    return version != entry ? version : NULL;
}

static gboolean lists_file(const char *directory, const char *entry, const char *relative)
{
    g_autofree char *path = g_build_filename(directory, entry, NULL);
    g_autofree char *quoted = g_strconcat("\"", relative, "\"", NULL);
    g_autoptr(GBytes) head = user_file_read(path, HEAD_BYTES);
    const char *text = head ? g_bytes_get_data(head, NULL) : NULL;
    return text && strstr(text, quoted);
}

gboolean conda_package_of(const char *prefix, const char *path, char **name, char **version)
{
    g_autofree char *directory = g_build_filename(prefix, "conda-meta", NULL);
    g_autoptr(GPtrArray) entries = metadata_list(directory, (const char *const[]){".json", NULL});
    const char *relative = path + strlen(prefix);
    relative += *relative == '/';
    int tries = 0;
    for (Likeness likeness = NAMED; likeness < UNLIKE; likeness++) {
        for (guint i = 0; i < entries->len && tries < MOST_CANDIDATES; i++) {
            const char *entry = entries->pdata[i], *end = find_name_end(entry);
            if (!end || compare(entry, end - entry, path_name(path)) != likeness)
                continue;
            tries++;
            if (!lists_file(directory, entry, relative))
                continue;
            *name = g_strndup(entry, end - entry);
            *version = g_strndup(end + 1, strlen(end + 1) - strlen(".json"));
            return TRUE;
        }
    }
    return FALSE;
}
