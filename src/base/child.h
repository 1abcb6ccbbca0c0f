/* Runs another program, which may hang or print without end. */
#pragma once

#include <glib.h>

typedef struct {
    const char *const *arguments; /* the first is the program's whole path */
    const char *const *environment;
    gint64 timeout_us;
    gint64 max_output_bytes;
    int cancel; /* a descriptor that becomes readable to end it early, or -1 */

    /* Optional: runs in a fork in place of the program, which then only lends its name to messages. It may
     * make system calls and nothing else, has no descriptor above 2, and returns the exit status. */
    int (*function)(const void *input);
    const void *input;
} ChildCommand;

/* Gets standard output piece by piece. Returning FALSE ends the command. */
typedef gboolean (*ChildReader)(void *data, const char *output, gsize size, GError **error);

/* A reader whose `data` is a GString, to which it appends. */
gboolean child_gather(void *data, const char *output, gsize size, GError **error);

/* Succeeds if the command exits with 0. Otherwise its process group is killed, and the error quotes the first
 * line of its standard error. */
gboolean child_run(const ChildCommand *command, ChildReader reader, void *data, GError **error);
