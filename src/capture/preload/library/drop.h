/* Appends notes to the user's file in the drop directory. It never waits, and holds no descriptor between
 * calls. */
#pragma once

#include <stdbool.h>

#include "capture/preload/note.h"

typedef struct {
    NoteHead head;
    const char *parts[PART_COUNT];
} Draft;

/* Returns whether anybody collects. */
bool drop_start(char *const *environment);

/* Whether a program with that environment would write to the same directory. */
bool drop_is_shared_with(char *const *environment);

bool drop_watches(const char *path);

void drop_write(Draft *draft);
