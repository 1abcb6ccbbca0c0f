/* Runs another program, which may hang or print without end. */
#pragma once

#include <glib.h>

typedef struct {
    const char *const *arguments; /* the first is the program's whole path */
    const char *const *environment;
    gint64 timeout_us;
    gint64 max_output_bytes;
    int cancel; /* a descriptor that becomes readable to end it early, or -1 */
} ChildCommand;

/* Gets standard output piece by piece. Returning FALSE ends the command. */
typedef gboolean (*ChildReader)(void *data, const char *output, gsize size, GError **error);

/* Succeeds if the command exits with 0. Otherwise its process group is killed, and the error quotes the first
 * line of its standard error. */
gboolean child_run(const ChildCommand *command, ChildReader reader, void *data, GError **error);
