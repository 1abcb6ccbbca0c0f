#include "program/rehearsal.h"

#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "base/listener.h"

RehearsalStage *rehearsal_stage_new(const char *parent, GError **error)
{
    g_autofree char *path = g_build_filename(parent, "jobtrail-check.XXXXXX", NULL);
    if (g_mkdtemp(path))
        return g_steal_pointer(&path);
    fail_errno(error, "cannot make a directory in %s to try the settings in", parent);
    return NULL;
}

void rehearsal_stage_free(RehearsalStage *scratch)
{
    directory_remove(scratch);
    g_free(scratch);
}

/* A failure is repeated with the address as it was written, for a message that names it. */
int rehearsal_listen(const char *address, gboolean loopback_only, GError **error)
{
    const char *colon = strrchr(address, ':');
    g_autofree char *bound = NULL;
    int listener = -1;
    if (colon && g_ascii_string_to_unsigned(colon + 1, 10, 0, G_MAXUINT16, NULL, NULL)) {
        g_autofree char *any_port = g_strdup_printf("%.*s:0", (int)(colon - address), address);
        listener = listener_open_tcp(any_port, loopback_only, &bound, NULL);
    }
    return listener >= 0 ? listener : listener_open_tcp(address, loopback_only, &bound, error);
}
