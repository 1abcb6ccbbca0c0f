/* What the recorder and jobtrail-gpu say to each other, one struct to a packet. Both come from one build. */
#pragma once

#include <limits.h>

#include "record/record.h"

enum {
    MOST_GPUS = 64,
    MOST_GPU_PROCESSES = 256,
    LINEAGE_LENGTH = 8,
    GPU_TEXT_BYTES = 96
};

typedef enum {
    GPU_ASK_READING, /* gets a GPU_ANSWER_READING for each GPU that can be read, and then GPU_ANSWER_END */
    GPU_ASK_GRANT,   /* gets GPU_ANSWER_GRANT */
    GPU_ASK_REST,    /* closes NVML until the next reading */
} GpuQuestionType;

typedef struct {
    GpuQuestionType type;
    guint64 token;    /* this and the rest are for a grant */
    gboolean unified; /* the cgroup is on v2 */
    char cgroup[PATH_MAX];
} GpuQuestion;

typedef struct {
    int pid;
    gint64 start_ticks;
} GpuPid;

/* Figures may be UNKNOWN, here and below. */
typedef struct {
    GpuPid lineage[LINEAGE_LENGTH]; /* it and its ancestors, then zeros. All zeros if it cannot be found */
    gint64 memory_bytes;
    gint64 percent;
    gboolean is_mps_server;
} GpuProcess;

typedef struct {
    char uuid[GPU_TEXT_BYTES];
    char model[GPU_TEXT_BYTES];
    gint64 index;
    gint64 minor;      /* N in /dev/nvidiaN */
    gint64 time_us;    /* on the boot clock */
    gboolean is_split; /* by MIG */
    gint64 percent, memory_bytes, capacity_bytes, power_mw;
    guint64 energy_mj;    /* a counter, or COUNTER_UNREAD */
    gint64 process_count; /* UNKNOWN if they cannot all be listed */
    GpuProcess processes[MOST_GPU_PROCESSES];
} GpuReading;

/* The GPUs that a device cgroup lets its processes use. */
typedef struct {
    guint64 token;
    gboolean is_known; /* FALSE where the cgroup does not restrict devices */
    guint64 minors;    /* a bit for each */
} GpuGrant;

typedef struct {
    enum {
        GPU_ANSWER_READING,
        GPU_ANSWER_END,
        GPU_ANSWER_GRANT,
    } type;
    union {
        GpuReading reading; /* sent without the processes that it does not have */
        char failure[512];  /* empty if every GPU was read */
        GpuGrant grant;
    };
} GpuAnswer;
