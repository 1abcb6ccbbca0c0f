/* Reads one process from /proc. Some of those files wait for locks that a process holds while it hangs on a
 * file system, so every read runs in another thread, with a deadline. */
#pragma once

#include "capture/event.h"

typedef enum {
    PROC_READ,
    PROC_ABSENT,
    PROC_STUCK,
} ProcResult;

/* Fills in an EVENT_ALIVE, but for its group. Its parent has no start time. */
ProcResult proc_read_usage(int pid, ProcessEvent *event);

typedef struct {
    Program program;
    GBytes *environment; /* may be NULL */
    Identity identity;
} Description;

/* What the process runs now. NULL if it has ended or cannot be read. */
Description *proc_describe(ProcessId process);
void description_free(Description *description);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Description, description_free)

/* The files that it has mapped as code, its executable among them, as a list. NULL if it cannot be read. */
GBytes *proc_read_libraries(ProcessId process);

/* Reads the text of /proc/PID/io into the usage, adding to what is known. */
void proc_add_io(Usage *usage, const char *text);
