/* A destination for records. The journal calls it, from a thread of the sink's own, and owns all retrying. */
#pragma once

#include "base/config.h"
#include "record/record.h"

typedef enum {
    SINK_DELIVERED,
    SINK_RETRY,    /* the destination is down or busy: offer the same batch later */
    SINK_REJECTED, /* it will never accept this batch: set it aside and go on */
} SinkResult;

typedef struct {
    const Config *config;
    const char *section; /* "sink.NAME", or NULL for the sink that a program has without being asked */
    const char *data_directory;
} SinkSettings;

typedef struct {
    const char *type; /* the value of `type` in a [sink.NAME] section */
    void *(*open)(const SinkSettings *settings, GError **error);
    SinkResult (*deliver)(void *sink, const RecordBatch *batch, GError **error);
    void (*close)(void *sink);
} SinkType;

/* The keys of [sink.NAME] sections. */
extern const ConfigKey sink_keys[];

/* The error lists the types that there are. */
const SinkType *sink_type_find(const char *type, GError **error);

/* The SQLite store, in `path` or else in the data directory. */
extern const SinkType store_sink;
