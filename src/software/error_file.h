/* The file to which a process writes its errors. But for the question, this is only for a reader: see
 * inspector.h.
 *
 * A scheduler may move or remove that file as soon as the job ends. So a reader opens it while the job runs,
 * and holds it until it is asked for the tail. */
#pragma once

#include "record/record.h"

typedef struct {
    gint64 pid;
    gint64 start_ticks; /* as in /proc/PID/stat; UNKNOWN if the pid cannot have been used again */
    guint64 inode;      /* of the question's path, where the kernel has named the file; else 0 */
    gint64 from_bytes;  /* what lies before this offset is not the job's */
    gboolean wants_tail;
} ErrorFileQuestion;

/* Adds an ErrorOutputRecord. It has a size only for a regular file, and a tail only if that is wanted too.
 * Returns FALSE if the file is unknown or cannot be read. */
gboolean error_file_inspect(const char *path, const ErrorFileQuestion *question, RecordBatch *answer);

/* Waits for the next question, and returns TRUE if the job still runs and that is to go on. An open file
 * keeps its space, its mount and, on NFS, its directory, so this lets go of one that the job has done with,
 * whatever the agent does. */
gboolean error_file_wait(int socket, int longest_ms);

/* Of a text whose start was cut off: where to begin, so that no part of a secret has lost what marks it. */
const char *error_file_safe_start(const char *text, gsize size);
