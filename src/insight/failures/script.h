/* What a job's script says of the commands in it. It is read line by line, and no further than it is plain.
 */
#pragma once

#include "insight/failures/scene.h"

/* The submission's, or what a shell was given with -c. NULL if there is neither. */
char **script_read(const Scene *scene);

/* The line that has `command` and most of the actor's arguments, or NULL. `actor` may be NULL. */
const char *script_line(const Scene *scene, const char *command, const Actor *actor);

/* Whether the line tests or silences what it runs, and so expects that to fail at times. */
gboolean script_line_is_guarded(const Scene *scene, const char *line);

/* Whether `line`, which script_line gave, is followed by a test of its exit code. */
gboolean script_tests_status(const Scene *scene, const char *line);

/* The last line with a command, or NULL. */
const char *script_last_line(const Scene *scene);

/* The script's only command that no process ran, or NULL. */
const char *script_only_command_not_run(const Scene *scene);
