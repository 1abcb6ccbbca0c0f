/* Runs the linker so that whoever started the wrapper cannot tell the two apart. */
#pragma once

/* Becomes the linker. */
_Noreturn void stand_in_exec(const char *path, char **arguments);

/* Returns only if the linker has succeeded. Otherwise this process ends as the linker did. */
void stand_in_run(const char *path, char **arguments);
