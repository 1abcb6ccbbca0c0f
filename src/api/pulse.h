/* What a running job is doing now: the latest figures of its series, summed over its nodes. */
#pragma once

#include "store/series.h"

/* Each is NAN where unknown. */
typedef enum {
    PULSE_READ, /* this and the next two are on files, in a second */
    PULSE_WRITE,
    PULSE_METADATA,
    PULSE_ALL_READ,
    PULSE_ALL_WRITE,
    PULSE_CPU,
    PULSE_MEMORY,
    PULSE_GPUS, /* how many it keeps busy */
    PULSE_GPU_MEMORY,
    PULSE_FIGURES,
} PulseFigure;

typedef struct {
    char *path;
    double figures[PULSE_METADATA + 1];
    gboolean estimated;
} MountPulse;

typedef struct {
    Job job; /* only its state and attempts */
    gint64 sampled_us;
    double figures[PULSE_FIGURES];
    gboolean estimated;
    GArray *mounts; /* MountPulse, of those in use */

    /* The latest interval of the stay whose series are coming; UNKNOWN if it has none or is stale. */
    gint64 first_seen_us, since_us, until_us;
    char *node;
} Pulse;

/* Which series pulse_add needs. */
SeriesFilter pulse_filter(void);

Pulse *pulse_new(const Job *job);
void pulse_free(Pulse *pulse);

/* Takes the series in the store's order. */
void pulse_add(Pulse *pulse, const Job *job, const Series *series, gint64 now_us);

/* Gives the job the figures on files that it has on that mount alone. Returns whether it is using it. */
gboolean pulse_narrow(Pulse *pulse, const char *mount);

/* A sum in which NAN yields to the other. */
double pulse_sum(double a, double b);
