/* Reads one process from /proc. Each read is an errand, so none waits for long. */
#pragma once

#include "capture/proc_threads.h"

typedef enum {
    PROC_READ,
    PROC_ABSENT,
    PROC_STUCK,
} ProcResult;

/* Fills in an EVENT_ALIVE, but for its group. Its parent has no start time. */
ProcResult proc_read_usage(int pid, ProcessEvent *event);

/* Likewise, and with the threads that the ledger has seen end. */
ProcResult proc_follow_usage(int pid, ThreadLedger *ledger, ProcessEvent *event);

typedef struct {
    Program program;
    GBytes *environment; /* may be NULL */
    Identity identity;
    char *cgroups; /* the text of /proc/PID/cgroup */
} Description;

/* What the process runs now. NULL if it has ended or cannot be read. */
Description *proc_describe(ProcessId process);
void description_free(Description *description);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Description, description_free)

/* The text of /proc/PID/cgroup. NULL if it has ended or cannot be read. */
char *proc_read_cgroups(ProcessId process);

/* What tells whether a process belongs to a job. It has no arguments, and the program of none but root's. */
typedef struct {
    ProcessId process;
    int parent_pid;
    gboolean forked, has_exited;
    Identity identity; /* without its mount namespace */
    char *executable;  /* may be NULL */
} Pedigree;

ProcResult proc_read_pedigree(int pid, Pedigree **pedigree);
void pedigree_free(Pedigree *pedigree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pedigree, pedigree_free)

/* The files that it has mapped as code, its executable among them, as a list. NULL if it cannot be read.
 * `uid` is whose it was after that. */
GBytes *proc_read_libraries(ProcessId process, gint64 *uid);

/* Reads the text of /proc/PID/io into the usage, adding to what is known. */
void proc_add_io(Usage *usage, const char *text);

/* Reads the numbers in the text of /proc/PID/stat. They count from 1, and the first to be read is the fourth.
 */
gboolean proc_parse_stat(char *text, guint64 *fields, gsize count);
