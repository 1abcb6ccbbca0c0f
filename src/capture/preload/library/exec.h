/* What the library does when a process is about to run another program. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *file;
    bool searches; /* for a file without a slash, along PATH */
    char *const *arguments;
    char *const *environment;
} Exec;

/* Writes a note, and returns true, if the program is static or its environment lacks the library. */
bool exec_announce(const Exec *exec, const char *own_path);

/* After a change of root or user the library may be out of reach, and the loader would complain on stderr.
 * A seccomp filter outlives the exec, and the library's start in the next program would not know of it.
 * Returns the room, in pointers, that exec_leave_out needs, or 0 if the environment can stay as it is. */
size_t exec_room_to_leave_out(const Exec *exec, const char *own_path, bool confined);

/* Builds a copy of the environment whose LD_PRELOAD lacks the library. */
void exec_leave_out(const Exec *exec, const char *own_path, char **room);
