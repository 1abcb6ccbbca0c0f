/* A filter made from a configuration's text, and records of one stay to feed it. */
#pragma once

#include "base/clock.h"
#include "filter/filter.h"

#define SIFTED_START_US (1000 * DAY_US)

/* NULL with an error if the text is wrong. */
Filter *sift_try(const char *config, GError **error);
Filter *sift_new(const char *config);

/* Takes over the records, as one batch. Returns what was added and then what was kept. */
RecordBatch *sift_all(Filter *filter, void *const *records);
#define SIFT(filter, ...) sift_all(filter, (void *const[]){__VA_ARGS__, NULL})

/* Each is later than the one before. */
void *sifted_record(RecordKind kind);

/* `command` is split at its spaces, and starts with the path. */
ProcessRecord *sifted_process(gint64 number, const char *command, ProcessOutcome outcome);
ExecutableRecord *sifted_executable(const char *path, gint64 runs, gint64 cpu_us);
NodeTotalsRecord *sifted_totals(gint64 uid);

/* The first of that kind, or NULL. */
const void *sifted_first(const RecordBatch *batch, RecordKind kind);

/* Checks the batch against words such as "gap:processes-filtered=2 process:3 executable:/bin/sh node_totals".
 */
#define assert_sifted(batch, expected)                                                                       \
    do {                                                                                                     \
        g_autoptr(RecordBatch) checked = (batch);                                                            \
        g_autofree char *summary = sifted_summary(checked);                                                  \
        assert_string_equal(summary, expected);                                                              \
    } while (0)
char *sifted_summary(const RecordBatch *batch);
