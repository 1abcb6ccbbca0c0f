/* What was last written of each series, to measure the next sample from. Edits count only once they are
 * committed, so a request that is tried again has the same values. */
#pragma once

#include "record/record.h"

typedef struct {
    gint64 first_us; /* this and the next are UNKNOWN until it has had a sample */
    gint64 time_us;
    gint64 lacks_start; /* boolean: its latest sample had nothing to be measured from */
    gint64 missed;      /* a bit for each counter that the latest sample lacked, or in which it dipped */
    gint64 number;      /* a series' place among those of its source, or a source's count of them */
    gint64 members;     /* of a source: a bit for each series that is in the sum which `values` holds */
    gint64 values[METRIC_COUNT];
} Baseline;

typedef struct {
    const char *path; /* where they outlast a restart; may be NULL */
    guint most;       /* beyond this many, the stays that have been silent longest are forgotten */
    guint most_ended; /* of stays that have ended, which are kept in case their samples come again */
} BaselineSettings;

typedef struct Baselines Baselines;

/* A file that cannot be read or written is logged, and costs each series one interval at a restart. */
Baselines *baselines_open(const BaselineSettings *settings);
void baselines_close(Baselines *baselines);

/* The baseline of a series in the record's stay, new if there is none. `series` has no space or line end. The
 * result lasts until the next commit or rollback. */
Baseline *baselines_edit(Baselines *baselines, const Record *record, const char *series);

/* An edit too. */
void baselines_end_stay(Baselines *baselines, const Record *record);

void baselines_commit(Baselines *baselines);
void baselines_roll_back(Baselines *baselines);
