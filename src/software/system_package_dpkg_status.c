/* dpkg's status file, which has a stanza for each package. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "software/system_package_sources.h"
#include "software/window.h"

#define MAX_STANZA_HEAD_BYTES (2 * KIB) /* from Package to Version */
#define PROBE_BYTES (4 * KIB)           /* longer than most stanzas */

static char *stanza_field(const char *stanza, const char *heading)
{
    const char *field = strstr(stanza, heading), *end = strstr(stanza, "\n\n");
    if (!field || (end && field > end))
        return NULL;
    field += strlen(heading);
    const char *field_end = strchr(field, '\n');
    return field_end ? g_strndup(field, field_end - field) : NULL;
}

static char *window_find_version(const Window *window, const char *heading, const char *architecture)
{
    for (const char *stanza = window->text; (stanza = strstr(stanza, heading));) {
        stanza++;
        g_autofree char *found = stanza_field(stanza, "\nArchitecture: ");
        if (!architecture || g_strcmp0(found, architecture) == 0)
            return stanza_field(stanza, "\nVersion: ");
    }
    return NULL;
}

/* dpkg sorts the stanzas by name. Returns an offset shortly before the package's, if that is so. */
static off_t bisect_status(int file, const char *name)
{
    off_t low = 0, high = lseek(file, 0, SEEK_END);
    while (high - low > WINDOW_BYTES / 2) {
        char text[PROBE_BYTES];
        off_t middle = low + (high - low) / 2;
        gssize size = pread(file, text, sizeof text - 1, middle);
        text[MAX(size, 0)] = '\0';
        const char *stanza = strstr(text, "\nPackage: ");
        g_autofree char *found = stanza ? stanza_field(stanza, "\nPackage: ") : NULL;
        *(found && strcmp(found, name) < 0 ? &low : &high) = middle;
    }
    return low;
}

static char *read_version_from(Window *window, off_t offset, const char *name, const char *architecture)
{
    g_autofree char *heading = g_strconcat("\nPackage: ", name, "\n", NULL);
    char *version = NULL;
    lseek(window->file, offset, SEEK_SET);
    window_empty(window, offset ? ' ' : '\n');
    while (!version && window_advance(window, MAX_STANZA_HEAD_BYTES))
        version = window_find_version(window, heading, architecture);
    return version;
}

char *dpkg_version_of(const char *database, const char *name, const char *architecture)
{
    Window window;
    if (!window_open(&window, database, "status"))
        return NULL;
    off_t near = bisect_status(window.file, name);
    char *version = read_version_from(&window, near, name, architecture);
    if (!version && near > 0)
        version = read_version_from(&window, 0, name, architecture);
    close(window.file);
    return version;
}

gboolean dpkg_is_used(const char *database)
{
    g_autofree char *path = g_build_filename(database, "status", NULL);
    struct stat status;
    return stat(path, &status) == 0 && status.st_size > 0;
}
