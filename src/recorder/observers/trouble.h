/* Whether a job has ended badly, as far as one node can tell from the ends of its processes. */
#pragma once

#include "recorder/process.h"

/* Starts zeroed. */
typedef struct {
    gboolean certain;       /* a crash, or a kill from outside the job */
    gint64 failed_us;       /* when a program last failed under a shell; 0 if none has */
    gint64 heaviest_cpu_us; /* of those programs */
} Trouble;

typedef struct {
    const char *executable;
    const char *parent_executable; /* NULL for one that the scheduler started */
    GBytes *arguments;             /* may be NULL */
    gboolean forked;
    gint64 cpu_us;
} Ended;

void trouble_note(Trouble *trouble, const Ended *process, const RunEnd *end);

/* For a job whose script ended with that, after that much time and CPU time. */
gboolean trouble_is_bad(const Trouble *trouble, const RunEnd *end, gint64 lasted_us, gint64 cpu_us);
