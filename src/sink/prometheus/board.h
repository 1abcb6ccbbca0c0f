/* The latest figures of running jobs and of mounts. Belongs to one thread at a time. */
#pragma once

#include "record/storage.h"

/* One job on one node. */
typedef struct {
    Record *head;             /* of its latest record */
    GPtrArray *samples;       /* the latest of each series */
    NodeTotalsRecord *totals; /* may be NULL */
    gboolean ended;           /* it is kept empty, so that a late sample does not bring it back */
} Presence;

typedef struct {
    guint most_series; /* of samples and mounts; also the most of each other thing */
    gint64 expiry_us;  /* how long after its time a record still counts */
    GHashTable *presences;
    GHashTable *states; /* JobStateRecord, with only what labels need */
    GHashTable *mounts; /* MountHealthRecord */
    guint series;
    gint64 dropped; /* records that found no room */
} Board;

Board *board_new(guint most_series, gint64 expiry_us);
void board_free(Board *board);

void board_take(Board *board, const Record *record, gint64 now_us);
void board_expire(Board *board, gint64 now_us);

/* What the scheduler last said of that running job, or NULL. */
const JobStateRecord *board_state_of(const Board *board, const Presence *presence);
