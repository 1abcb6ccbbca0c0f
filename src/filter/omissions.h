/* Counts what a stay has had left out, each thing once however often its record comes, and makes the gaps. */
#pragma once

#include "record/record.h"

/* A set that only counts what is added once it is full. Starts zeroed. */
typedef struct {
    GHashTable *keys;
    gint64 count;
} Tally;

/* Returns whether the key is new. */
gboolean tally_add(Tally *tally, gsize key);
gboolean tally_has(const Tally *tally, gsize key);
void tally_remove(Tally *tally, gsize key);
void tally_clear(Tally *tally);

/* Roughly the memory that it holds. */
gsize tally_size(const Tally *tally);

/* A key for a text, which may be NULL. `seed` is 0, or the key of the text before it. */
gsize tally_key(gsize seed, const char *text);

typedef enum {
    OMITTED_PROCESSES,
    OMITTED_EXECUTABLES,
    OMITTED_PACKAGES,
    OMITTED_LINKS,
    OMITTED_VARIABLES,
    OMITTED_FILES,
    OMITTED_FAILED_CALLS,
    OMITTED_ERROR_OUTPUTS,
    OMITTED_BY_SAMPLING,
    OMISSION_COUNT,
} Omission;

/* Starts zeroed but for `run`, which no other count of the same stay may have. */
typedef struct {
    gint64 run;
    Tally tallies[OMISSION_COUNT];
    gint64 reported[OMISSION_COUNT];
    gint64 reported_us;
} Omissions;

void omissions_clear(Omissions *omissions);
void omissions_add_package(Omissions *omissions, const PackageRecord *package);

/* Adds to `gaps` one for each count that has changed, with the job, stay and time of `head`. */
void omissions_report(Omissions *omissions, const Record *head, RecordBatch *gaps);
