/* A scratch store, and records written as one line of text. */
#pragma once

#include "store_kind.h"

#include "base/clock.h"
#include "store/store.h"

/* The time that a record's text calls 0. */
#define STORY_START_US (G_GINT64_CONSTANT(1800000000) * SECOND_US)

/* Reads "KIND FIELD=VALUE ...", with the names of record/schema.c. A name may leave out its "_us", and is
 * then in seconds, from STORY_START_US if it is a time. Lists have commas, and "-" is unknown. The cluster
 * is "test", and a job's state comes from the queue, is attempt 0 and has its own submission, unless told. */
void *record_from_text(const char *format, ...) G_GNUC_PRINTF(1, 2);

typedef struct {
    char *directory;
    Store *store;
} StoreFixture;

StoreFixture store_fixture_new(void);
void store_fixture_clear(StoreFixture *fixture);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(StoreFixture, store_fixture_clear)

extern const Viewer store_administrator;
#define USER(number) (&(Viewer){.uid = (number)})
#define ALL_PARTS                                                                                            \
    (JOB_PART_SUBMISSION | JOB_PART_TOTALS | JOB_PART_PROCESSES | JOB_PART_ENVIRONMENTS | JOB_PART_SAMPLES | \
     JOB_PART_SOFTWARE | JOB_PART_ERROR_OUTPUT)

/* These fail the test if the store does. */
void must_apply(Store *store, const RecordBatch *batch);
void must_apply_texts(Store *store, const char *const *texts);
Job *must_load(Store *store, const Viewer *viewer, const char *job, gint64 attempt);

#define TEXTS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define APPLY(store, ...) must_apply_texts(store, TEXTS(__VA_ARGS__))

/* In seeded disorder: shuffled, with repeats, and in batches of any size up to `largest`. */
void must_apply_disordered(Store *store, const RecordBatch *records, GRand *random, guint largest);

/* Every field of every part, as lines of the wire form. */
void job_dump(const Job *job, GString *out);

/* The number that the SQL gives, over a connection of its own. */
gint64 store_file_query(const char *directory, const char *sql);
