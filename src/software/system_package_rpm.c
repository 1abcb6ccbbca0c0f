/* rpm's database has three formats, and its library a new ABI every few years, so rpm itself is asked. */
#include "software/system_package_sources.h"

#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/units.h"

#define FORMAT "%{NAME}\\n%|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}\\n"

gboolean rpm_package_of(const char *program, const char *database, const char *path, char **name,
                        char **version)
{
    if (*path != '/' || access(program, X_OK) != 0)
        return FALSE;
    /* With a home, rpm would run whatever the user's ~/.rpmmacros says. */
    const char *const environment[] = {"HOME=/nonexistent", "LC_ALL=C", "PATH=/usr/bin:/bin", NULL};
    const char *const arguments[] = {
        program,
        "--query",
        "--nodigest",
        "--nosignature",
        "--queryformat",
        FORMAT,
        "--file",
        path,
        database ? "--dbpath" : NULL,
        database,
        NULL,
    };
    ChildCommand command = {arguments, environment, 5 * SECOND_US, 64 * KIB, .cancel = -1};
    g_autoptr(GString) output = g_string_new(NULL);
    if (!child_run(&command, child_gather, output, NULL))
        return FALSE;
    g_auto(GStrv) lines = g_strsplit(output->str, "\n", 3);
    if (g_strv_length(lines) < 3)
        return FALSE;
    *name = g_strdup(lines[0]);
    *version = g_strdup(lines[1]);
    return TRUE;
}
