/* Finds the linker that would have run if the wrapper were not there. */
#pragma once

#include <limits.h>
#include <stdbool.h>

typedef struct {
    char path[PATH_MAX];
    bool nested; /* this very link has passed through the wrapper already */
} RealLinker;

/* `name` is such as "ld.gold". Notes its choice in the environment, so that if that is another wrapper which
 * calls this one again, the next choice is another. */
bool real_linker_find(RealLinker *linker, const char *name, char **arguments);
