/* How one mount has been on each node, and the trouble that most needs explaining. */
#pragma once

#include "record/storage.h"

/* A node sends a change at once, so a state holds until this long after its last record. */
#define HEALTH_LASTS_US (MOUNT_HEALTH_REFRESH_US + 2 * G_TIME_SPAN_MINUTE)

/* By then a node without jobs has probed, waited in vain, and said so, at the default settings. */
#define HEALTH_SILENCE_US (75 * G_TIME_SPAN_SECOND)

typedef struct {
    MountHealth state;
    gint64 since_us, until_us;
    gint64 probed_us; /* the last probe that is on record */
    gint64 probes;
    double latency_us; /* their mean */
    gint64 worst_latency_us;
    char *error;
} Stretch;

typedef struct {
    char *node;
    GArray *stretches; /* in order, and never overlapping */
} NodeHealth;

/* An array of NodeHealth. */
GPtrArray *health_new(void);

/* Spans come by node and time. One without a state ends the one before it. Nothing is known beyond
 * `until_us`. */
void health_add(GPtrArray *nodes, const MountHealthRecord *span, gint64 until_us);

/* Of spans that come by path, node and time: until when the one at `index` is taken to hold. */
gint64 health_span_until(const RecordBatch *spans, guint index);

typedef struct {
    MountHealth state;
    gint64 since_us, until_us;
    gint64 state_since_us; /* when it got that bad */
    gboolean ongoing;
    double latency_us;   /* of the probes that were slow or hung; NAN if none was */
    const char *error;   /* of one that failed */
    GPtrArray *troubled; /* the nodes' names */
    guint fine;          /* other nodes that found it well meanwhile, or would have said otherwise by now */
    guint unheard;       /* others that found it well before, and may not have probed since */
} Episode;

/* The latest trouble in that time that reached at least half as many nodes as any. NULL if there was none.
 * It borrows from `nodes`. */
Episode *episode_find(const GPtrArray *nodes, gint64 since_us, gint64 until_us);
void episode_free(Episode *episode);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Episode, episode_free)

/* Of two states, the one that does more harm. */
MountHealth health_worse(MountHealth a, MountHealth b);
