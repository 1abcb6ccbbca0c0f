/* The command that `jobtrail run` starts. It gets this process's descriptors, limits and signals. */
#pragma once

#include <glib.h>
#include <signal.h>

typedef struct {
    int pid;
    int signal_file;
    sigset_t inherited_mask;
    struct sigaction inherited_child_action;
    gboolean ended;
} Child;

/* Keeps standard error for the command alone: this process's lines go nowhere, unless it is being debugged.
 */
void child_keep_error_output(void);
void child_restore_error_output(void);

/* Becomes the command, unless that fails as child_start does. Not after child_prepare. */
gboolean child_replace_self(char **command, GError **error);

/* Right before the start, with no other thread that takes signals: takes over the signals that are passed on,
 * and adopts orphans. */
gboolean child_prepare(Child *child, GError **error);

/* Returns once it has exec'd. A command that does not exist is an ERROR_NOT_FOUND. */
gboolean child_start(Child *child, char **command, char **environment, GError **error);

/* Runs the main context until the command has ended, and leaves it to be collected. */
void child_wait(Child *child);
