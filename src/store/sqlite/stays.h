/* A batch's records, grouped by stay, so that each stay is looked up once and its rows are written together.
 */
#pragma once

#include "store/sqlite/samples.h"

typedef struct {
    const Record *head; /* of its first record */
    GPtrArray *records; /* all but its samples */
    Block samples;

    /* From its row. */
    gint64 id;
    char *scheduler;
    gint64 uid;
    gint64 ended_us;
    gboolean is_new;
    gboolean runs; /* the reports list its job as running, and so need not hear of each change */
} StayPart;

/* For tables whose keys are records that have a stay. */
guint stay_hash(const void *record);
gboolean stay_equal(const void *first, const void *second);

/* Takes records that have a stay and a key. Adds the stays that are new, and returns a StayPart for each
 * stay, in order of id. */
GPtrArray *stays_group(Database *database, const GPtrArray *records);

/* For totals that were just written. Returns whether they changed what binding depends on. */
gboolean stays_sum_up(Database *database, StayPart *stay, const NodeTotalsRecord *totals);
