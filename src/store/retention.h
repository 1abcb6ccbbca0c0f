/* For how long each kind of data is kept. docs/keeping.md has the rules. */
#pragma once

#include "base/config.h"

/* [retention]. */
extern const ConfigKey retention_keys[];

/* Stores hold these numbers, so only add at the end. */
typedef enum {
    DATA_FULL_SAMPLES, /* after which they are thinned */
    DATA_SAMPLES,
    DATA_PROCESSES,
    DATA_FILES, /* with failed calls */
    DATA_ENVIRONMENTS,
    DATA_SCRIPTS,
    DATA_ERROR_OUTPUT,
    DATA_LINKS,
    DATA_MOUNT_HEALTH,
    DATA_JOBS,
    DATA_KIND_COUNT,
} DataKind;

typedef struct {
    gint64 keep_us[DATA_KIND_COUNT]; /* 0 for ever */
    gint64 thinned_interval_us;
} Retention;

Retention retention_read(const Config *config);

/* What is older than this time goes; UNKNOWN if nothing does. A job's parts go no later than the job. */
gint64 retention_cutoff(const Retention *retention, DataKind kind, gint64 now_us);

/* The rule of store_advance_clock. Returns what the store's clock is to be. */
gint64 retention_advance(gint64 clock_us, gint64 wall_us, gint64 most_us, gint64 *now_us);
