/* What of a GPU's figures is one job's. */
#pragma once

#include "sample/gpu_messages.h"

/* In place of a job: a process that is in none, and one that could not be found. */
extern const char gpu_outsider, gpu_unplaced;

typedef struct {
    const void *job;
    gboolean is_granted;        /* to this job, by the kernel */
    gboolean is_granted_others; /* to some other job */
} GpuTenant;

typedef struct {
    gboolean is_used;   /* it has a process there */
    gboolean is_shared; /* with someone else, or by MIG */
    gboolean is_whole;  /* all that the GPU does is this job's, so its power and energy are too */
    gint64 percent;     /* this and the next may be UNKNOWN */
    gint64 memory_bytes;
} GpuShare;

/* `owners` has the job of each of the reading's processes. */
GpuShare gpu_share(const GpuReading *reading, const void *const *owners, const GpuTenant *tenant);
