/* What all jobs on this machine have in common during one run of the agent. */
#pragma once

#include "capture/capture.h"
#include "record/output.h"
#include "sample/frequency.h"
#include "sample/mounts.h"
#include "software/inquiry.h"

typedef struct Observer Observer;

typedef struct {
    RecordOutput output;
    Capture capture;
    Desk *desk; /* NULL where software is not recorded */
    Observer *observers;
    MountTable *mounts;
    gint64 interval_us; /* between samples */
    gint64 run;         /* when it began */
    char *node;
    char *kernel;
    char *processor; /* may be NULL */
    char *boot_id;
    Frequencies *frequencies;
} Host;

/* Fills in `output` and all from `run` on. A NULL `node` means the host's short name. */
void host_init(Host *host, RecordOutput output, const char *node);
void host_clear(Host *host);

/* The model in the text of /proc/cpuinfo, or NULL. */
char *host_find_processor(const char *cpuinfo);
