/* The notes that a process writes about itself. Each function does nothing unless notes_start has found a
 * collector. */
#pragma once

#include <stdbool.h>

/* Returns whether anybody collects. */
bool notes_start(char *const *environment);

/* No more from this program or its forks. */
void notes_stop(void);
bool notes_are_wanted(void);

void notes_forked(void);
void notes_opened(int file, const char *path);

/* `file` is the open executable. */
void notes_exec(int file, char *const *arguments, char *const *environment);
void notes_exec_failed(void);

/* `wait_status` may be NOTE_UNKNOWN. Only an `orderly` end may take the loader's lock. */
void notes_end(int wait_status, bool orderly);

void notes_waited(int pid, int wait_status);
